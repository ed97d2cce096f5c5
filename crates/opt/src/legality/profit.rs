//! Whether a rewrite that is allowed is also worth making.

use memopt_ir::Value;

use crate::body::Body;
use crate::rewrite::contents::Contents;

pub(crate) fn pays_to_reuse(_body: &mut Body<'_>, _contents: &Contents, _load: Value) -> bool {
    true
}

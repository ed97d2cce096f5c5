//! A list of passes, in the syntax of `opt -passes`.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

use super::table::{self, Action, Pass, Phase};
use crate::editor::Editor;
use crate::module_passes::plan::{AnyModulePass, ModulePass};

/// The adaptors of `opt`. Each pass has its own phase, so they merely group.
const ADAPTORS: [&str; 6] = ["module", "cgscc", "function", "loop", "loop-mssa", "function<eager-inv>"];

/// The passes to run on each function, in order.
///
/// ```
/// let pipeline: memopt_opt::Pipeline = "function(early-cse<memssa>,loop-mssa(licm))".parse()?;
/// assert_eq!(pipeline.to_string(), "early-cse,licm");
/// # Ok::<(), memopt_opt::PipelineError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub(crate) passes: Vec<Pass>,
}

/// A fault in a pipeline's text.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PipelineError(String);

impl Pipeline {
    /// How many passes at the start run before functions are summarized.
    fn early_count(&self) -> usize {
        self.passes.iter().take_while(|pass| matches!(pass.phase, Phase::Early | Phase::Plan)).count()
    }

    pub(crate) fn early_passes(&self) -> impl Iterator<Item = &Pass> {
        self.passes[..self.early_count()].iter().filter(|pass| pass.phase == Phase::Early)
    }

    pub(super) fn module_passes(&self) -> impl Iterator<Item = (&'static str, &dyn AnyModulePass)> {
        self.passes.iter().filter_map(|pass| match &pass.action {
            Action::Module(module_pass) => Some((pass.name, &**module_pass)),
            Action::BuiltInModule(module_pass) => Some((pass.name, *module_pass)),
            _ => None,
        })
    }

    /// The passes that run once functions know of each other, in the order in which they run.
    pub(crate) fn main_and_late_passes(&self) -> impl Iterator<Item = &Pass> {
        let rest = &self.passes[self.early_count()..];
        let [lowering, late] = [Phase::Lowering, Phase::Late].map(|phase| rest.iter().find(|pass| pass.phase == phase));
        rest.iter().filter(|pass| matches!(pass.phase, Phase::Early | Phase::Main)).chain(lowering).chain(late)
    }

    pub(super) fn needs_summaries(&self) -> bool {
        let uses_them = |pass: &Pass| pass.phase != Phase::Late && pass.changes_code();
        self.module_passes().next().is_some() || self.main_and_late_passes().any(uses_them)
    }

    /// Appends the passes of another pipeline.
    pub fn extend(&mut self, other: Self) {
        self.passes.extend(other.passes);
    }

    /// Appends a pass of your own. Like memopt's, it runs in parallel, is verified, and skips `optnone` functions.
    /// It may be a closure that holds state, which all threads share.
    ///
    /// ```
    /// use memopt_ir::{Flags, Module, Op, Ordering, Value};
    /// use memopt_opt::{Clobber, Editor, Options};
    ///
    /// /// Gives a load the value that was last stored through the same pointer.
    /// fn forward(f: &mut Editor) {
    ///     let is_plain = |f: &Editor, inst, op| {
    ///         f.op(inst) == op && !f.flags(inst).has(Flags::VOLATILE) && f.ordering(inst) == Ordering::NotAtomic
    ///     };
    ///     let insts = f.blocks().flat_map(|block| f.insts(block));
    ///     let loads: Vec<Value> = insts.filter(|&inst| is_plain(f, inst, Op::Load)).collect();
    ///     for load in loads {
    ///         if let Some(Clobber::Instruction(store)) = f.clobber(load)
    ///             && is_plain(f, store, Op::Store)
    ///             && let &[value, pointer] = f.operands(store)
    ///             && (pointer, f.ty(value)) == (f.operand(load, 0), f.ty(load))
    ///             && f.permit("loads forwarded", load)
    ///         {
    ///             f.replace_and_erase(load, value);
    ///         }
    ///     }
    /// }
    ///
    /// let mut options = Options::default();
    /// options.pipeline = "".parse()?;
    /// options.pipeline.push("forward", forward);
    /// let module = Module::parse(b"define i8 @f(ptr %p) { store i8 7, ptr %p  %v = load i8, ptr %p  ret i8 %v }")?;
    /// let text = memopt_opt::optimize(&module, &options)?.text(&module).concat();
    /// assert!(String::from_utf8(text)?.contains("ret i8 7"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn push(&mut self, name: &'static str, pass: impl Fn(&mut Editor<'_, '_>) + Send + Sync + 'static) {
        self.passes.push(Pass { name, aliases: &[], phase: Phase::Main, action: Action::Guest(Arc::new(pass)) });
    }

    /// Adds a module pass of your own. It plans after the early passes, and its edits are made before the others run.
    pub fn push_module_pass(&mut self, name: &'static str, pass: impl ModulePass) {
        self.passes.push(Pass { name, aliases: &[], phase: Phase::Plan, action: Action::Module(Arc::new(pass)) });
    }
}

impl Default for Pipeline {
    fn default() -> Self {
        table::DEFAULT.parse().expect("the default pipeline names known passes")
    }
}

impl Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.passes.iter().map(|pass| pass.name).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Pipeline {
    type Err = PipelineError;

    fn from_str(text: &str) -> Result<Self, PipelineError> {
        let (mut passes, mut depth, mut rest) = (Vec::new(), 0usize, text.trim());
        let fault = |rest: &str, cause: &str| {
            let column = text.trim_end().chars().count() - rest.chars().count() + 1;
            PipelineError(format!("{cause} at character {column} of the pipeline"))
        };
        while !rest.is_empty() {
            let (name, after) = rest.split_at(rest.find([',', '(', ')']).unwrap_or(rest.len()));
            let name = name.trim();
            if let Some(inside) = after.strip_prefix('(') {
                if !ADAPTORS.contains(&name) {
                    return Err(fault(rest, &format!("`{}` cannot hold other passes", name.escape_debug())));
                }
                (depth, rest) = (depth + 1, inside);
                continue;
            }
            match name {
                "" => return Err(fault(rest, "expected the name of a pass")),
                "default" => passes.extend(Self::default().passes),
                _ => passes.push(find(name)?.clone()),
            }
            rest = after;
            while let Some(outside) = rest.strip_prefix(')') {
                depth = depth.checked_sub(1).ok_or_else(|| fault(rest, "unmatched `)`"))?;
                rest = outside.trim_start();
            }
            if !rest.is_empty() {
                let next = rest.strip_prefix(',').ok_or_else(|| fault(rest, "expected `,`"))?;
                rest = Some(next).filter(|next| !next.is_empty()).ok_or_else(|| fault(rest, "trailing `,`"))?;
            }
        }
        if depth > 0 { Err(fault("", "expected `)`")) } else { Ok(Self { passes }) }
    }
}

/// The pass of this name. `opt`'s tuning parameters, such as `<memssa>`, are accepted and have no effect.
pub(crate) fn find(name: &str) -> Result<&'static Pass, PipelineError> {
    let named = |name: &str| table::ALL.iter().find(|pass| pass.name == name || pass.aliases.contains(&name));
    let bare = name.strip_suffix('>').and_then(|name| name.split_once('<')).map(|(bare, _)| bare);
    named(name).or_else(|| named(bare?)).ok_or_else(|| {
        let known: Vec<_> =
            table::ALL.iter().flat_map(|pass| [pass.name].into_iter().chain(pass.aliases.iter().copied())).collect();
        PipelineError(format!(
            "unknown pass `{}`. The known passes are: default, {}",
            name.escape_debug(),
            known.join(", ")
        ))
    })
}

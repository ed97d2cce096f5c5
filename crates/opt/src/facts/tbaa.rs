//! TBAA tags. A tag is a type and an offset, and has one parent: the field at that offset, or the more
//! general scalar type. Two tags may alias if one is an ancestor of the other, or if their roots differ.

use std::sync::{Arc, Mutex, PoisonError};

use memopt_ir::{Error, Metadata, MetadataOperand, Module};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TbaaTag(u32);

impl TbaaTag {
    /// Aliases everything.
    pub const ANY: Self = Self(0);
}

#[derive(Clone, Copy, Default)]
struct Node {
    parent: u32,
    root: u32,
    depth: u32,
}

/// The type and offset of each field, in order of offset.
type Fields = Vec<(Option<Metadata>, i64)>;

/// The fields of each type that has been read, or None for what is not understood, such as the format with sizes. All
/// analyses of a module share them, since a struct may have thousands of fields and as many functions.
#[derive(Clone, Default)]
pub(crate) struct TypeFields(Arc<Mutex<FxHashMap<Metadata, Option<Fields>>>>);

/// The tags of one module that have been read so far.
pub(crate) struct TbaaTags {
    nodes: Vec<Node>,
    by_place: FxHashMap<(Metadata, i64), u32>,
    /// Each access tag, and whether it says that the memory never changes.
    by_access: FxHashMap<Metadata, (TbaaTag, bool)>,
    fields: TypeFields,
}

impl TbaaTags {
    pub fn new(fields: TypeFields) -> Self {
        Self { nodes: vec![Node::default()], by_place: FxHashMap::default(), by_access: FxHashMap::default(), fields }
    }

    /// The tag of a `!tbaa` node, and whether it marks constant memory.
    #[inline]
    pub fn read(&mut self, module: &Module<'_>, access: Metadata) -> Result<(TbaaTag, bool), Error> {
        self.by_access.get(&access).copied().map_or_else(|| self.read_anew(module, access), Ok)
    }

    #[cold]
    fn read_anew(&mut self, module: &Module<'_>, access: Metadata) -> Result<(TbaaTag, bool), Error> {
        use MetadataOperand::{Int, Node, String};
        let elements = module.tuple(access);
        let tag = match elements[..] {
            [Node(base), Node(_), Int(offset)] => (self.intern(module, base, offset)?, false),
            [Node(base), Node(_), Int(offset), Int(constant)] => {
                let tag = self.intern(module, base, offset)?;
                (tag, constant == 1 && tag != TbaaTag::ANY)
            }
            [String(_), Node(_)] => (self.intern(module, access, 0)?, false),
            _ => (TbaaTag::ANY, false),
        };
        self.by_access.insert(access, tag);
        Ok(tag)
    }

    fn intern(&mut self, module: &Module<'_>, ty: Metadata, offset: i64) -> Result<TbaaTag, Error> {
        // Climbs to a place that has a tag already, and then gives one to each place on the way back down.
        let mut path = Vec::new();
        let mut seen = FxHashSet::default();
        let mut place = Some((ty, offset));
        while let Some(current) = place.filter(|place| !self.by_place.contains_key(place)) {
            if !seen.insert(current.0) {
                return Err(Error::new(module.node_offset(current.0), "this TBAA type contains itself"));
            }
            path.push(current);
            let mut known = self.fields.0.lock().unwrap_or_else(PoisonError::into_inner);
            let fields = known.entry(current.0).or_insert_with(|| fields_of(module, current.0));
            let Some(next) = fields.as_ref().and_then(|fields| parent_at(fields, current.1)) else {
                return Ok(TbaaTag::ANY);
            };
            place = next;
        }
        let mut above = place.map(|place| self.by_place[&place]);
        for place in path.into_iter().rev() {
            let index = self.nodes.len() as u32;
            self.nodes.push(above.map_or(Node { parent: index, root: index, depth: 0 }, |parent| {
                let node = self.nodes[parent as usize];
                Node { parent, root: node.root, depth: node.depth + 1 }
            }));
            self.by_place.insert(place, index);
            above = Some(index);
        }
        Ok(above.map_or(TbaaTag::ANY, TbaaTag))
    }

    pub fn root(&self, tag: TbaaTag) -> TbaaTag {
        TbaaTag(self.nodes[tag.0 as usize].root)
    }

    /// The tag, its parent, and so on up to its root.
    pub fn ancestors(&self, tag: TbaaTag) -> impl Iterator<Item = TbaaTag> + '_ {
        let parent = |tag: &TbaaTag| Some(TbaaTag(self.nodes[tag.0 as usize].parent)).filter(|parent| parent != tag);
        std::iter::successors(Some(tag), parent)
    }

    #[inline]
    pub fn may_alias(&self, a: TbaaTag, b: TbaaTag) -> bool {
        let node = |index: u32| &self.nodes[index as usize];
        if a == b || node(a.0).root != node(b.0).root {
            return true;
        }
        let (mut lower, upper) = if node(a.0).depth > node(b.0).depth { (a.0, b.0) } else { (b.0, a.0) };
        while node(lower).depth > node(upper).depth {
            lower = node(lower).parent;
        }
        lower == upper
    }
}

/// Whether a type node is clang's for `char`, which it also gives to the members of unions.
pub(crate) fn is_char(module: &Module<'_>, ty: Metadata) -> bool {
    matches!(module.first_element(ty), Some(MetadataOperand::String(name)) if name.as_ref() == b"omnipotent char")
}

fn fields_of(module: &Module<'_>, ty: Metadata) -> Option<Fields> {
    let operands = module.tuple(ty);
    let [MetadataOperand::String(_), fields @ ..] = &operands[..] else { return None };
    let offset = |field: &[MetadataOperand<'_>]| field.get(1).map_or(Some(0), MetadataOperand::int);
    let fields: Fields =
        fields.chunks(2).map(|field| Some((field[0].node(), offset(field)?))).collect::<Option<_>>()?;
    fields.is_sorted_by_key(|field| field.1).then_some(fields)
}

/// The parent of a place in a type, which a root lacks. None if the type has no such place.
fn parent_at(fields: &Fields, offset: i64) -> Option<Option<(Metadata, i64)>> {
    if fields.is_empty() {
        return (offset == 0).then_some(None);
    }
    let &(ty, start) = fields[..fields.partition_point(|field| field.1 <= offset)].last()?;
    Some(Some((ty?, offset.checked_sub(start)?)))
}

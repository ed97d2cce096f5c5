//! Finds the members of a struct, class or union that hold a byte. Each type is read once, however many fields it has.

use std::sync::{Arc, PoisonError};

use memopt_ir::Metadata;

use super::Debug;

/// A field or a base class.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub node: Metadata,
    pub ty: Metadata,
    /// Its first byte.
    pub start: u64,
    end: u64,
    /// The furthest end among the sized members that start no later.
    furthest_end: u64,
    /// Its place in the declaration.
    position: usize,
}

#[derive(Default)]
pub(super) struct Members {
    /// In order of their starts.
    sized: Vec<Member>,
    /// A flexible array and a base class state no size, so they may hold any byte after their start.
    open_ended: Vec<Member>,
}

impl Debug<'_> {
    /// The members that may hold the byte at `offset`, in the order of their declaration.
    pub(super) fn members_at(&self, ty: Metadata, offset: u64) -> Vec<Member> {
        let members = {
            let mut known = self.members.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(known.entry(ty).or_insert_with(|| Arc::new(self.read_members(ty))))
        };
        let started = &members.sized[..members.sized.partition_point(|member| member.start <= offset)];
        let near = started.iter().rev().take_while(|member| member.furthest_end > offset);
        let holds = |member: &&Member| (member.start..member.end).contains(&offset);
        let mut found: Vec<Member> = near.chain(&members.open_ended).filter(holds).copied().collect();
        found.sort_unstable_by_key(|member| member.position);
        found
    }

    fn read_members(&self, ty: Metadata) -> Members {
        let mut members = Members::default();
        for (position, node) in self.elements(ty).enumerate() {
            let is_field = matches!(self.keyword(node, "tag"), b"DW_TAG_member" | b"DW_TAG_inheritance");
            let Some(ty) = self.node(node, "baseType").filter(|_| is_field) else { continue };
            let start = self.number(node, "offset").unwrap_or(0) / 8;
            let member = Member { node, ty, start, end: u64::MAX, furthest_end: 0, position };
            match self.number(node, "size") {
                Some(bits) => members.sized.push(Member { end: start + bits.div_ceil(8), ..member }),
                None => members.open_ended.push(member),
            }
        }
        members.sized.sort_by_key(|member| member.start);
        let mut furthest_end = 0;
        for member in &mut members.sized {
            furthest_end = furthest_end.max(member.end);
            member.furthest_end = furthest_end;
        }
        members
    }
}

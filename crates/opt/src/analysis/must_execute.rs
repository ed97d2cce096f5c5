//! Which instructions are sure to run once a block is entered, without going round a loop that both are in.
//!
//! It is post-dominance on a graph with no back edges. A call that may not return leads to the exit, and so does the
//! back edge of a loop that may be endless. The back edge of any other loop leads to where the loop is left.

use memopt_cfg::{Block, Dominators, EdgeList, Graph, Loops};
use memopt_ir::{FnFlags, Function, Op, Value};
use smallvec::{SmallVec, smallvec};

use crate::facts::Program;
use crate::facts::effects;
use crate::facts::loop_hints;

/// How many instructions [`reaches_nearby`] looks at before it gives up.
const MOST_NEARBY: usize = 192;

pub(crate) struct MustExecute {
    post_dominators: Dominators,
    /// By block, the first instruction that [guards what follows](effects::guards_what_follows).
    barriers: Vec<Option<Value>>,
}

impl MustExecute {
    pub fn new(program: &Program<'_>, f: &Function<'_>, dominators: &Dominators, loops: &Loops) -> Self {
        let exit = Block::new(f.block_count());
        let mut barriers = vec![None; f.block_count()];
        let mut after_loop = vec![exit; loops.len()];
        let mut interacts = vec![false; loops.len()];
        for inst in (0..f.value_count()).map(Value::new).filter(|&inst| may_matter(f, inst)) {
            let block = f.block_of(inst);
            let barrier = &mut barriers[block.index()];
            if barrier.is_none_or(|first| f.comes_before(inst, first)) && effects::guards_what_follows(program, f, inst)
            {
                *barrier = Some(inst);
            }
            if let Some(inner) = loops.innermost(block).filter(|inner| !interacts[inner.index()]) {
                interacts[inner.index()] = effects::may_interact(program, f, inst);
            }
        }
        for &block in dominators.rpo() {
            let Some(inner) = loops.innermost(block) else { continue };
            if let Some(&target) = f.successors(block).iter().find(|&&target| !loops.contains(inner, target)) {
                // An exit that is a back edge of an outer loop would close a cycle.
                if dominators.rpo_index(target) > dominators.rpo_index(block) {
                    after_loop[inner.index()] = target;
                }
            }
        }
        for (inner, outer) in loops.iter().rev().filter_map(|inner| Some((inner, loops.parent(inner)?))) {
            interacts[outer.index()] |= interacts[inner.index()];
        }
        let mut reversed = Vec::with_capacity(3 * f.block_count());
        for &block in dominators.rpo() {
            if barriers[block.index()].is_some() || f.successors(block).is_empty() {
                reversed.push((exit, block));
            }
            for &target in f.successors(block) {
                let is_forward = dominators.rpo_index(target) > dominators.rpo_index(block);
                if is_forward {
                    reversed.push((target, block));
                    continue;
                }
                let finite = loops.innermost(target).filter(|&l| {
                    loops.header(l) == target
                        && loops.contains(l, block)
                        && !loops.in_irreducible_cycle(block)
                        && !interacts[l.index()]
                        && must_progress(f, loops, block)
                });
                reversed.push((finite.map_or(exit, |l| after_loop[l.index()]), block));
            }
        }
        Self { post_dominators: Dominators::new(&EdgeList::new(f.block_count() + 1, exit, &reversed)), barriers }
    }

    /// Whether `inst` is sure to be reached from the start of `from`. Every loop around `from` must contain `inst`.
    pub fn reaches(&self, f: &Function<'_>, from: Block, inst: Value) -> bool {
        let block = f.block_of(inst);
        self.post_dominators.dominates(block, from)
            && self.barriers[block.index()].is_none_or(|barrier| !f.comes_before(barrier, inst))
    }
}

#[inline]
fn may_matter(f: &Function<'_>, inst: Value) -> bool {
    f.op(inst).may_have_effects() && f.op(inst) != Op::Br && !effects::is_plain_access(f, inst)
}

/// The answer of [`MustExecute::reaches`], if a short search from `from` can give it. It can unless the way is long, or
/// goes through a loop. Most functions ask nothing else, and so never need their post-dominators.
pub(crate) fn reaches_nearby(
    program: &Program<'_>,
    f: &Function<'_>,
    (dominators, loops): (&Dominators, &Loops),
    from: Block,
    inst: Value,
) -> Option<bool> {
    let goal = f.block_of(inst);
    let is_in_other_loop = |block| loops.innermost(block).is_some_and(|l| !loops.contains(l, goal));
    let mut blocks: SmallVec<[Block; 16]> = smallvec![from];
    let mut insts_left = MOST_NEARBY;
    let mut meets_loop = false;
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        next += 1;
        for passed in f.insts(block).take_while(|&passed| passed != inst) {
            insts_left = insts_left.checked_sub(1)?;
            if may_matter(f, passed) && effects::guards_what_follows(program, f, passed) {
                return Some(false);
            }
        }
        if block == goal {
            continue;
        }
        if f.successors(block).is_empty() {
            return Some(false);
        }
        insts_left = insts_left.checked_sub(f.successors(block).len())?;
        for &target in f.successors(block) {
            let place = dominators.rpo_index(target);
            let is_back_edge = place <= dominators.rpo_index(block);
            // Only the exit of another loop can lead from such an edge to the goal.
            if (is_back_edge || place > dominators.rpo_index(goal)) && !is_in_other_loop(target) {
                return Some(false);
            }
            meets_loop |= is_back_edge;
            if !is_back_edge && !blocks.contains(&target) {
                blocks.push(target);
            }
        }
    }
    (!meets_loop).then_some(true)
}

/// Whether the loop that this latch closes must end unless it interacts with the world.
pub(crate) fn must_progress(f: &Function<'_>, loops: &Loops, latch: Block) -> bool {
    // If one branch closes two loops, its metadata does not say which it means.
    let is_closed =
        |&&to: &&Block| loops.innermost(to).is_some_and(|l| loops.header(l) == to && loops.contains(l, latch));
    f.header().attrs.flags.any(FnFlags::MUSTPROGRESS | FnFlags::WILLRETURN)
        || f.successors(latch).iter().filter(is_closed).count() == 1
            && loop_hints::has_loop_property(f, latch, &["llvm.loop.mustprogress"])
}

#[cfg(test)]
mod tests {
    use memopt_ir::Module;

    use super::*;
    use crate::facts::Link;

    #[test]
    fn a_nearby_answer_is_that_of_the_post_dominators() {
        let source = b"declare void @may_exit()
            define void @f(i1 %c, ptr %p) mustprogress {
            entry:  br i1 %c, label %arm, label %outer
            arm:    store i8 0, ptr %p  br label %outer
            outer:  br i1 %c, label %side, label %inner
            side:   br label %inner
            inner:  br i1 %c, label %inner, label %latch
            latch:  br i1 %c, label %outer, label %after
            after:  store i8 1, ptr %p  call void @may_exit()  br i1 %c, label %left, label %right
            left:   br i1 %c, label %right, label %done
            right:  br i1 %c, label %left, label %done
            done:   ret void }";
        let module = Module::parse(source).unwrap();
        let program = Program::new(&module, Link::default());
        let f = Function::parse(&module, module.definitions()[0]).unwrap();
        let dominators = Dominators::new(&f);
        let loops = Loops::new(&f, &dominators);
        let exact = MustExecute::new(&program, &f, &dominators, &loops);
        let mut answers = Vec::new();
        for (from, inst) in
            f.blocks().flat_map(|from| f.blocks().flat_map(|to| f.insts(to)).map(move |inst| (from, inst)))
        {
            if loops.innermost(from).is_none_or(|l| loops.contains(l, f.block_of(inst))) {
                let answer = reaches_nearby(&program, &f, (&dominators, &loops), from, inst);
                assert!(answer.is_none_or(|answer| answer == exact.reaches(&f, from, inst)), "{from:?} to {inst:?}");
                answers.push(answer);
            }
        }
        assert!([None, Some(false), Some(true)].iter().all(|kind| answers.contains(kind)));
    }
}

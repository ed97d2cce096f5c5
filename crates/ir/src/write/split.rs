//! Writes a function whose later parts are functions of their own, which it enters by tail calls.

use std::io::Write;

use memopt_cfg::{Block, Dominators};

use super::Written;
use super::header::Heritage;
use super::names::Writer;
use crate::{Error, Function, MetadataKind, Op, Position, Type, Value};

/// All that can run from some block on.
#[derive(Debug)]
pub struct Continuation<'m> {
    start: Block,
    arguments: Vec<Value>,
    function: Function<'m>,
    parameters: Vec<Value>,
}

impl<'m> Function<'m> {
    /// Copies the code from `start` on. It may use only `arguments`, which include the phis of `start`, and
    /// `recomputed`, which are in order. It must not lead back to any of them.
    #[doc(hidden)]
    pub fn continuation(
        &self,
        start: Block,
        arguments: &[Value],
        recomputed: &[Value],
    ) -> Result<Continuation<'m>, Error> {
        let (mut f, entry) = (self.clone(), self.entry());
        f.keep_lasting_records(entry);
        let parameters: Vec<Value> = arguments.iter().map(|&value| f.push_node(Op::Argument, self.ty(value))).collect();
        for (&argument, &parameter) in arguments.iter().zip(&parameters) {
            f.replace_uses(argument, parameter);
        }
        self.phis(start).for_each(|phi| f.erase(phi));
        let old_entry = f.split_block(f.terminator(entry));
        let jump = f.append_branch(entry, None, &[start]);
        for inst in self.insts(entry).filter(|&inst| inst != self.terminator(entry) && !recomputed.contains(&inst)) {
            f.move_to(inst, Position::Before(f.terminator(old_entry)));
        }
        for &inst in recomputed.iter().filter(|&&inst| self.block_of(inst) != entry) {
            f.move_to(inst, Position::Before(jump));
        }
        self.arguments().for_each(|argument| f.node_mut(argument).op = Op::Absent);
        let dominators = Dominators::new(&f);
        let is_cut_off = |value| f.op(value) == Op::Absent || !dominators.is_reachable(f.block_of(value));
        for inst in dominators.rpo().iter().flat_map(|&block| f.insts(block)) {
            let is_used =
                |index: usize| f.op(inst) != Op::Phi || dominators.is_reachable(f.incoming_blocks(inst)[index]);
            if f.operands(inst).iter().enumerate().any(|(index, &operand)| is_cut_off(operand) && is_used(index)) {
                return Err(Error::new(f.offset(inst), "a continuation uses a value that it is not given"));
            }
        }
        f.remove_unreached(&dominators);
        f.verify_edits()?;
        Ok(Continuation { start, arguments: arguments.to_vec(), function: f, parameters })
    }

    fn remove_unreached(&mut self, dominators: &Dominators) {
        let unreached: Vec<Block> = self.blocks().filter(|&block| !dominators.is_reachable(block)).collect();
        unreached.into_iter().for_each(|block| self.remove_block(block));
    }

    /// Replaces the code from each continuation's start on by a call to it, and writes them all. Each start must end
    /// with a jump, and allocas must be left only to continuations.
    #[doc(hidden)]
    pub fn write_split(&mut self, heritage: &Heritage, continuations: &[Continuation<'m>]) -> Written {
        let mut written = self.unwritten();
        let names = &heritage.names;
        for (continuation, name) in continuations.iter().zip(names) {
            let mut writer = Writer::new(&continuation.function, self.header.text_size());
            writer.text("\ndefine internal ");
            writer.signature(heritage, name, &continuation.parameters);
            writer.text(" unnamed_addr noinline");
            written.appendix.text.append(&mut writer.out);
            written.appendix.text.extend(&heritage.trailer);
            writer.body(|_, _, _| {}, |_, _| false);
            match heritage.subprogram {
                Some(original) => written.appendix.add_inlined_body(self.module, original, name, &writer.out),
                None => [b" ", &writer.out[..], b"\n"].into_iter().for_each(|text| written.appendix.text.extend(text)),
            }
            let jump = self.terminator(continuation.start);
            self.remove_phi_inputs(self.blocks[continuation.start.index()].successors[0], continuation.start);
            self.set_successors(continuation.start, &[]);
            self.node_mut(jump).op = Op::Unreachable;
        }
        self.remove_unreached(&Dominators::new(self));
        let mut writer = Writer::new(self, 0);
        writer.body(
            |_, _, _| {},
            |writer, inst| {
                let is_own = |continuation: &Continuation<'_>| writer.function.terminator(continuation.start) == inst;
                let found = continuations.iter().position(is_own);
                found.map(|index| writer.tail_call(heritage, &names[index], &continuations[index])).is_some()
            },
        );
        written.body = Some(writer.out);
        written
    }
}

impl Writer<'_, '_> {
    fn signature(&mut self, heritage: &Heritage, name: &str, values: &[Value]) {
        self.out.extend(&heritage.convention);
        self.ty(self.function.header.ty);
        drop(write!(self.out, " @{name}("));
        self.typed_list(values);
        self.text(")");
    }

    fn tail_call(&mut self, heritage: &Heritage, name: &str, continuation: &Continuation<'_>) {
        let (f, result) = (self.function, format!("%{}r{}", self.prefix, continuation.start.index()));
        let location = match (f.metadata(f.terminator(continuation.start), MetadataKind::Dbg), heritage.subprogram) {
            (Some(node), _) => format!(", !dbg !{}", node.0),
            (None, Some(scope)) => format!(", !dbg !DILocation(line: 0, scope: !{})", scope.0),
            (None, None) => String::new(),
        };
        let has_result = f.header.ty != Type::VOID;
        self.text(&if has_result { format!("{result} = tail call ") } else { "tail call ".into() });
        self.signature(heritage, name, &continuation.arguments);
        drop(write!(self.out, "{location}\n  ret "));
        self.ty(f.header.ty);
        self.text(&if has_result { format!(" {result}{location}") } else { location });
    }
}

//! Writes the statements that stay within a block, and their operands.

use super::{Writer, global_name};
use crate::generated::tags::SCOPES;
use crate::generated::tree::*;
use crate::generated::types::Type;

impl Writer<'_> {
    pub fn instruction(&mut self, action: &Action) {
        if let Some(var) = action.assigns() {
            let value = self.result(self.code.types[var], action);
            return self.code.set(var, value);
        }
        let text = match *action {
            Action::Store(ty, value, ref access) => {
                let (value, address) = (self.operand(ty, value), self.address(&access.address));
                let (prefix, order) = order(access.order, "release");
                format!("store{prefix} {ty} {value}, ptr {address}{order}{}", self.suffix(access))
            }
            Action::Fence => "fence seq_cst".into(),
            Action::Synchronize => "call void @synchronize()".into(),
            Action::Copy { ref to, ref from, length, ref may_overlap } => {
                let name = if may_overlap.get() { "memmove" } else { "memcpy" };
                let operands = format!("{}, {}, i64 {}", self.aligned(to), self.aligned(from), self.amount(length));
                format!("call void @llvm.{name}.p0.p0.i64({operands}, i1 {})", to.order == Order::Volatile)
            }
            Action::Fill { ref to, byte, length } => {
                let byte = self.operand(Type::I8, byte);
                let operands = format!("{}, i8 {byte}, i64 {}", self.aligned(to), self.amount(length));
                format!("call void @llvm.memset.p0.i64({operands}, i1 {})", to.order == Order::Volatile)
            }
            Action::Assume(condition) => format!("call void @llvm.assume(i1 {})", self.condition(condition)),
            Action::Free(ref address) => format!("call void @free(ptr {})", self.address(address)),
            Action::Publish(ref address) => format!("call void @publish(ptr {})", self.address(address)),
            Action::Lifetime { slot, starts } => {
                format!("call void @llvm.lifetime.{}.p0(ptr %s{slot})", if starts { "start" } else { "end" })
            }
            Action::Print => format!("call void @print(i64 {})", self.code.get(SUM)),
            Action::Show(ref address, ref mask) => {
                format!("call void @show(ptr {}, i64 {})", self.address(address), mask.get() as i64)
            }
            Action::ExitIf(condition) => format!("call void @exit_if(i1 zeroext {})", self.condition(condition)),
            Action::Callback => "call void @callback()".into(),
            _ => unreachable!("`statement` writes the others"),
        };
        self.code.line(text);
    }

    /// Computes what a statement assigns to its variable, which is of type `ty`.
    fn result(&mut self, ty: Type, action: &Action) -> String {
        let text = match *action {
            Action::Load(_, ref access, ref facts) => {
                let (address, (prefix, order)) = (self.address(&access.address), order(access.order, "acquire"));
                format!("load{prefix} {ty}, ptr {address}{order}{}{}", self.suffix(access), self.facts(ty, facts.get()))
            }
            Action::Update { ref access, value, expected, .. } => {
                let (address, value) = (self.address(&access.address), self.operand(ty, value));
                let (order, suffix) = (order(access.order, "acq_rel").1, self.suffix(access));
                match expected.map(|expected| self.operand(ty, expected)) {
                    None => format!("atomicrmw add ptr {address}, {ty} {value}{order}{suffix}"),
                    Some(expected) => {
                        let text =
                            format!("cmpxchg ptr {address}, {ty} {expected}, {ty} {value}{order} monotonic{suffix}");
                        format!("extractvalue {{ {ty}, i1 }} {}, 0", self.code.value(text))
                    }
                }
            }
            Action::Compute(_, operator, left, right) => {
                let name = match operator {
                    Operator::Add => "add",
                    Operator::Sub => "sub",
                    Operator::Mul => "mul",
                    Operator::And => "and",
                    Operator::Or => "or",
                    Operator::Xor => "xor",
                    Operator::Divide => "udiv",
                };
                format!("{name} {ty} {}, {}", self.code.get(left), self.operand(ty, right))
            }
            Action::Convert(_, from) => {
                let bits = self.bits(from);
                return self.reinterpret(bits, 8 * self.code.types[from].size(), ty);
            }
            Action::Select(_, condition, choices) => {
                let [first, second] = choices.map(|choice| self.code.get(choice));
                format!("select i1 {}, {ty} {first}, {ty} {second}", self.condition(condition))
            }
            Action::Point(_, ref address) => return self.address(address),
            Action::Launder(_, from) => {
                let pointer = self.code.get(from);
                format!("inttoptr i64 {} to ptr", self.code.value(format_args!("ptrtoint ptr {pointer} to i64")))
            }
            Action::Mix(var) => {
                let (mut bits, width) = (self.bits(var), 8 * self.code.types[var].size());
                if width > 64 {
                    let high = self.code.value(format_args!("lshr i128 {bits}, 64"));
                    bits = self.code.value(format_args!("xor i128 {bits}, {high}"));
                }
                let (bits, sum) = (self.resize(bits, width, 64), self.code.get(SUM));
                format!("add i64 {}, {bits}", self.code.value(format_args!("mul i64 {sum}, 33")))
            }
            Action::Allocate { size, zeroed: true, .. } => format!("call ptr @calloc(i64 1, i64 {size})"),
            Action::Allocate { size, .. } => format!("call ptr @malloc(i64 {size})"),
            _ => unreachable!("`statement` writes the others"),
        };
        self.code.value(text)
    }

    fn operand(&mut self, ty: Type, operand: Operand) -> String {
        match operand {
            Operand::Var(var) => self.code.get(var),
            Operand::Const(bits) => ty.constant(bits),
        }
    }

    fn masked(&mut self, var: Var, mask: Option<u8>) -> String {
        let (value, ty) = (self.code.get(var), self.code.types[var]);
        match mask {
            Some(mask) => self.code.value(format_args!("and {ty} {value}, {mask}")),
            None => value,
        }
    }

    pub fn amount(&mut self, amount: Amount) -> String {
        let Some(var) = amount.var else { return amount.add.to_string() };
        let (mut value, ty) = (self.masked(var, amount.mask), self.code.types[var]);
        if ty != Type::I64 {
            let extend = if amount.mask.is_some() { "zext" } else { "sext" };
            value = self.code.value(format_args!("{extend} {ty} {value} to i64"));
        }
        if amount.add == 0 { value } else { self.code.value(format_args!("add nsw i64 {value}, {}", amount.add)) }
    }

    pub fn condition(&mut self, condition: Condition) -> String {
        let ty = self.code.types[condition.var];
        let (left, right) = (self.masked(condition.var, condition.mask), self.operand(ty, condition.with));
        let compare = match (ty, condition.predicate) {
            (Type::F32 | Type::F64, Predicate::Equal) => "fcmp oeq",
            (Type::F32 | Type::F64, _) => "fcmp une",
            (_, Predicate::Equal) => "icmp eq",
            (_, Predicate::Unequal) => "icmp ne",
            (_, Predicate::Below) => "icmp ult",
            (_, Predicate::Less) => "icmp slt",
        };
        self.code.value(format_args!("{compare} {ty} {left}, {right}"))
    }

    pub fn address(&mut self, address: &Address) -> String {
        let mut pointer = match address.base {
            Base::Var(var) => self.code.get(var),
            Base::Global(global) => {
                self.uses.globals.insert(global);
                global_name(self.tree, global, self.prefix)
            }
            Base::Slot(slot) => format!("%s{slot}"),
        };
        let gep = if address.inbounds.get() { "getelementptr inbounds" } else { "getelementptr" };
        if let Some((index, element)) = address.index {
            let index = self.amount(index);
            pointer = self.code.value(format_args!("{gep} {element}, ptr {pointer}, i64 {index}"));
        }
        match address.offset {
            0 => pointer,
            offset @ 8..72 if address.typed && offset % 4 == 0 => {
                let element = (offset - 8) / 4;
                self.code
                    .value(format_args!("{gep} {{ i8, i32, [16 x i32] }}, ptr {pointer}, i64 0, i32 2, i64 {element}"))
            }
            offset @ -64..64 if address.typed && offset % 2 == 0 => {
                self.code.value(format_args!("{gep} i16, ptr {pointer}, i32 {}", offset / 2))
            }
            offset if address.index.is_none() && matches!(address.base, Base::Global(_)) => {
                format!("{gep} (i8, ptr {pointer}, i64 {offset})")
            }
            offset => {
                let nuw = if address.inbounds.get() && offset > 0 { " nuw" } else { "" };
                self.code.value(format_args!("{gep}{nuw} i8, ptr {pointer}, i64 {offset}"))
            }
        }
    }

    fn aligned(&mut self, access: &Access) -> String {
        format!("ptr align {} {}", access.align.get(), self.address(&access.address))
    }

    /// An access's alignment and alias metadata.
    fn suffix(&mut self, access: &Access) -> String {
        let mut text = format!(", align {}", access.align.get());
        if let Some(tag) = access.tbaa.get() {
            text += &format!(", !tbaa {}", self.metadata.tbaa(tag));
        }
        let (scopes, noalias) = access.scopes.get().map_or((0, 0), |choice| SCOPES[choice]);
        for (name, set) in [("alias.scope", scopes), ("noalias", noalias)] {
            if set != 0 {
                text += &format!(", !{name} {}", self.metadata.scope_list(self.domain, set));
            }
        }
        text
    }

    fn facts(&mut self, ty: Type, facts: LoadFacts) -> String {
        let range = facts.greatest.filter(|&greatest| greatest < ty.mask());
        let nodes = [
            ("range", range.map(|greatest| format!("{ty} 0, {ty} {}", ty.constant(greatest + 1)))),
            ("invariant.load", facts.invariant.then(String::new)),
            ("noundef", facts.noundef.then(String::new)),
        ];
        nodes.into_iter().filter_map(|(name, node)| Some(format!(", !{name} {}", self.metadata.node(node?)))).collect()
    }

    pub fn resize(&mut self, value: String, from: u64, to: u64) -> String {
        let cast = if from < to { "zext" } else { "trunc" };
        if from == to { value } else { self.code.value(format_args!("{cast} i{from} {value} to i{to}")) }
    }

    /// A variable as an integer of the same size, with zeros for padding.
    fn bits(&mut self, var: Var) -> String {
        let (value, ty) = (self.code.get(var), self.code.types[var]);
        let width = 8 * ty.size();
        match ty.fields() {
            Some(fields) => {
                let [low, high] = [0, 1].map(|index| {
                    let field = self.code.value(format_args!("extractvalue {ty} {value}, {index}"));
                    self.resize(field, 8 * fields[index].0.size(), width)
                });
                let high = self.code.value(format_args!("shl i{width} {high}, {}", 8 * fields[1].1));
                self.code.value(format_args!("or i{width} {low}, {high}"))
            }
            None if ty.is_integer() => value,
            None => self.code.value(format_args!("bitcast {ty} {value} to i{width}")),
        }
    }

    /// The low bits of an integer, as a value of any type.
    fn reinterpret(&mut self, bits: String, from: u64, ty: Type) -> String {
        let width = 8 * ty.size();
        let bits = self.resize(bits, from, width);
        match ty.fields() {
            Some(fields) => fields.iter().enumerate().fold("poison".into(), |whole, (index, (field, offset))| {
                let shifted = self.code.value(format_args!("lshr i{width} {bits}, {}", 8 * offset));
                let part = self.resize(shifted, width, 8 * field.size());
                self.code.value(format_args!("insertvalue {ty} {whole}, {field} {part}, {index}"))
            }),
            None if ty.is_integer() => bits,
            None => self.code.value(format_args!("bitcast i{width} {bits} to {ty}")),
        }
    }
}

/// The words before an access's type and after its address.
fn order(order: Order, paired: &str) -> (&'static str, String) {
    match order {
        Order::Plain => ("", String::new()),
        Order::Volatile => (" volatile", String::new()),
        Order::Unordered => (" atomic", " unordered".into()),
        Order::Monotonic => (" atomic", " monotonic".into()),
        Order::Paired => (" atomic", format!(" {paired}")),
        Order::Sequential => (" atomic", " seq_cst".into()),
    }
}

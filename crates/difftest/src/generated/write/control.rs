//! Writes branches, loops, calls and exception handling.

use super::{Writer, attributes, return_type};
use crate::generated::ssa::Label;
use crate::generated::tree::*;

impl Writer<'_> {
    pub fn block(&mut self, block: &Block) {
        for statement in block {
            if self.code.is_reachable() {
                self.statement(&statement.action);
            }
        }
    }

    pub fn leave(&mut self) {
        if self.code.is_reachable() {
            let value = match self.function.returns {
                Returns::Nothing => "void".into(),
                Returns::Sum => format!("i64 {}", self.code.get(SUM)),
                Returns::Pointer(var) => format!("ptr {}", self.code.get(var)),
            };
            self.code.terminate(format_args!("ret {value}"));
        }
    }

    fn statement(&mut self, action: &Action) {
        match action {
            Action::If(condition, arms) => {
                let (condition, after) = (self.condition(*condition), self.code.label());
                let shortcuts = arms.each_ref().map(|arm| self.shortcut(arm, after));
                let targets = shortcuts.map(|shortcut| shortcut.unwrap_or_else(|| self.code.label()));
                self.code.branch(&condition, targets);
                for arm in (0..2).filter(|&arm| shortcuts[arm].is_none()) {
                    self.code.join(targets[arm]);
                    self.block(&arms[arm]);
                    self.code.jump(after);
                }
                self.code.join(after);
            }
            Action::Switch(value, arms) => self.switch(*value, arms),
            Action::Loop(repeated) => self.repeat(repeated),
            Action::Jump { .. } => self.jump_target(action).into_iter().for_each(|target| self.code.jump(target)),
            Action::Return => self.leave(),
            Action::Try { blocks: [body, handler], catches } => self.protect(body, handler, *catches),
            Action::Scoped(body) => {
                let outer = std::mem::replace(&mut self.domain, self.metadata.new_domain());
                for scope in [1, 2, 4] {
                    let list = self.metadata.scope_list(self.domain, scope);
                    self.code.line(format_args!("call void @llvm.experimental.noalias.scope.decl(metadata {list})"));
                }
                self.block(body);
                self.domain = outer;
            }
            Action::Call { callee, pointers, number, result } => self.call(*callee, pointers, *number, *result),
            Action::Raise => {
                self.call_or_invoke("void @raise_if(i1 zeroext true)".into(), None);
                self.code.terminate("unreachable");
            }
            Action::RaiseIf(condition) => {
                let condition = self.condition(*condition);
                self.call_or_invoke(format!("void @raise_if(i1 zeroext {condition})"), None);
            }
            _ => self.instruction(action),
        }
    }

    fn jump_target(&self, action: &Action) -> Option<Label> {
        let &Action::Jump { depth, continues } = action else { return None };
        self.loops.iter().rev().nth(depth).map(|labels| labels[usize::from(continues)])
    }

    /// Where an arm that does nothing but jump leads. Branching straight there makes a critical edge.
    fn shortcut(&self, arm: &Block, next: Label) -> Option<Label> {
        arm.first().map_or(Some(next), |first| self.jump_target(&first.action))
    }

    fn switch(&mut self, value: Amount, arms: &[Arm]) {
        let (value, after) = (self.amount(value), self.code.label());
        let shortcuts: Vec<_> =
            arms.iter().map(|arm| self.shortcut(&arm.body, after).filter(|_| !arm.falls_through)).collect();
        let mut targets: Vec<_> = shortcuts.iter().map(|known| known.unwrap_or_else(|| self.code.label())).collect();
        let mut text = format!("switch i64 {value}, {} [", self.code.edge(targets[arms.len() - 1]));
        for (arm, &target) in arms.iter().zip(&targets) {
            text.extend(arm.cases.iter().map(|case| format!("\n    i64 {case}, {}", self.code.edge(target))));
        }
        self.code.terminate(text + "\n  ]");
        targets.push(after);
        for (index, arm) in arms.iter().enumerate().filter(|(index, _)| shortcuts[*index].is_none()) {
            self.code.join(targets[index]);
            self.block(&arm.body);
            self.code.jump(if arm.falls_through { targets[index + 1] } else { after });
        }
        self.code.join(after);
    }

    fn repeat(&mut self, repeated: &Loop) {
        let Loop { counter, halves, .. } = repeated;
        let [header, body, middle, latch, exit] = [(); 5].map(|()| self.code.label());
        let (trips, ty) = (self.amount(repeated.trips), self.code.types[*counter]);
        let trips = self.resize(trips, 64, 8 * ty.size());
        self.code.set(*counter, "0".into());
        match repeated.side_entry.map(|condition| self.condition(condition)) {
            Some(condition) => self.code.branch(&condition, [middle, header]),
            None => self.code.jump(header),
        }
        let assigned: Vec<_> = halves.iter().flat_map(statements).filter_map(|inner| inner.action.assigns()).collect();
        self.code.start(header, |var| repeated.needless_phis || var == *counter || assigned.contains(&var));
        let test = |writer: &mut Self, again: Label| {
            let count = writer.code.get(*counter);
            let condition = writer.code.value(format_args!("icmp slt {ty} {count}, {trips}"));
            writer.code.branch(&condition, [again, exit]);
        };
        if repeated.tested_at_top {
            test(self, body);
            self.code.join(body);
        }
        self.loops.push([exit, latch]);
        for (half, end) in halves.iter().zip([middle, latch]) {
            self.block(half);
            self.code.join(end);
        }
        self.loops.pop();
        if self.code.is_reachable() {
            let count = self.code.get(*counter);
            let next = self.code.value(format_args!("add nuw nsw {ty} {count}, 1"));
            self.code.set(*counter, next);
            if repeated.tested_at_top { self.code.jump(header) } else { test(self, header) }
        }
        self.code.join(exit);
    }

    fn protect(&mut self, body: &Block, handler: &Block, catches: bool) {
        let [pad, after] = [(); 2].map(|()| self.code.label());
        let outer = self.handler.replace(pad);
        self.block(body);
        self.handler = outer;
        self.code.jump(after);
        self.code.join(pad);
        if self.code.is_reachable() {
            let clause = if catches { "catch ptr null" } else { "cleanup" };
            let exception = self.code.value(format_args!("landingpad {{ ptr, i32 }}\n          {clause}"));
            self.block(handler);
            if !catches && self.code.is_reachable() {
                self.code.terminate(format_args!("resume {{ ptr, i32 }} {exception}"));
            }
        }
        self.code.join(after);
    }

    fn call(&mut self, callee: Callee, pointers: &[Address], number: Amount, result: Option<Var>) {
        let (prefix, functions) = (self.prefix, &self.tree.functions);
        let (function, target, promises) = match callee {
            Callee::Direct(index) => (index, format!("{prefix}f{index}"), String::new()),
            Callee::Loaded(index) => {
                self.uses.function_pointers.insert(index);
                let target = self.code.value(format_args!("load ptr, ptr {prefix}to.f{index}, align 8"));
                (index, target, attributes::of_function(&functions[index]))
            }
            Callee::Selected(condition, first, second) => {
                let condition = self.condition(condition);
                let select = format!("select i1 {condition}, ptr {prefix}f{first}, ptr {prefix}f{second}");
                (first, self.code.value(select), String::new())
            }
        };
        let function = &functions[function];
        let mut arguments = String::new();
        for (param, address) in function.params.iter().zip(pointers) {
            arguments += &format!("ptr{} {}, ", attributes::of_argument(param.passing), self.address(address));
        }
        let number = self.amount(number);
        self.call_or_invoke(format!("{} {target}({arguments}i64 {number}){promises}", return_type(function)), result);
    }

    fn call_or_invoke(&mut self, call: String, result: Option<Var>) {
        let normal = self.handler.map(|pad| (self.code.label(), pad));
        let text = match normal {
            Some((normal, pad)) => {
                format!("invoke {call}\n          to {} unwind {}", self.code.edge(normal), self.code.edge(pad))
            }
            None => format!("call {call}"),
        };
        let value = match result {
            Some(var) => Some((var, self.code.value(text))),
            None => {
                self.code.line(text);
                None
            }
        };
        if let Some((normal, _)) = normal {
            self.code.start(normal, |_| false);
        }
        if let Some((var, value)) = value {
            self.code.set(var, value);
        }
    }
}

//! Instructions that end a block, and the block arguments that they pass.

use super::number::{push_signed, scalar_bits};
use super::writer::{Label, TypeOf, Writer, put};
use crate::ir::{BlockId, ConstId, Entity, Inst, InstId, Op, Value};
use crate::vocabulary::MdKind;
use crate::vocabulary::release::Feature;

impl<'c> Writer<'c> {
    pub fn terminator(&mut self, block: BlockId, id: InstId, inst: &'c Inst) {
        match (inst.op, self.body.operands(inst)) {
            (Op::Invoke(call), _) => return self.call(block, id, inst, call),
            (Op::Ret, []) => put!(self, "    llvm.return"),
            (Op::Ret, &[value]) => put!(self, "    llvm.return ", value, " : ", TypeOf(value)),
            (Op::Resume, &[value]) => put!(self, "    llvm.resume ", value, " : ", TypeOf(value)),
            (Op::Unreachable, _) => put!(self, "    llvm.unreachable"),
            (Op::Br, &[Value::Block(to)]) => {
                self.put_branch(block, to);
                self.put_loop_annotation();
            }
            (Op::CondBr, &[condition, Value::Block(if_true), Value::Block(if_false)]) => {
                put!(self, "    llvm.cond_br ", condition);
                if let Some(weights) = self.take_weights(2) {
                    put!(self, " weights([", weights[0], ", ", weights[1], "])");
                }
                for to in [if_true, if_false] {
                    put!(self, ", ");
                    self.put_successor(block, to);
                }
                self.put_loop_annotation();
            }
            (Op::Switch, &[value, Value::Block(default), ref cases @ ..]) => {
                self.switch(block, inst, value, default, cases)
            }
            (Op::IndirectBr, &[address, ref targets @ ..]) => {
                self.indirect_branch(block, inst, address, targets)
            }
            (op, _) => self.refuse(format!("`{}`", op.ll())),
        }
        self.end_line(inst.location);
    }

    /// Writes `^to(%a, %b : i32, f64)`.
    pub fn put_successor(&mut self, from: BlockId, to: BlockId) {
        put!(self, to);
        let arguments = self.edges.arguments(from, to).range();
        if !arguments.is_empty() {
            put!(self, "(");
            self.put_each(arguments.clone(), |w, index| put!(w, w.edges.value(index)));
            put!(self, " : ");
            self.put_each(arguments, |w, index| put!(w, TypeOf(w.edges.value(index))));
            put!(self, ")");
        }
    }

    pub fn put_branch(&mut self, from: BlockId, to: BlockId) {
        put!(self, "    llvm.br ");
        self.put_successor(from, to);
    }

    fn put_loop_annotation(&mut self) {
        self.take_metadata(MdKind::Loop, "loop_annotation");
        self.put_dict();
    }

    fn switch(
        &mut self,
        block: BlockId,
        inst: &Inst,
        value: Value,
        default: BlockId,
        cases: &[Value],
    ) {
        let module = self.module;
        let cases = cases
            .chunks_exact(2)
            .filter_map(|case| Some((case[0].as_const()?, case[1].as_block()?)));
        // MLIR reads a case as 64 signed bits, and exports it as 64 unsigned ones.
        let fits = |&(case, _): &(ConstId, BlockId)| {
            let case = &module.constants[case];
            case.as_int().is_some()
                || scalar_bits(&case.kind).is_some_and(|bits| bits <= i64::MAX as u128)
        };
        for (case, to) in cases.clone().filter(|case| !fits(case)) {
            let (is_equal, rest) = (self.values.fresh(), Label(self.values.fresh()));
            put!(
                self,
                "    ",
                is_equal,
                " = llvm.icmp \"eq\" ",
                value,
                ", ",
                Value::Const(case),
                " : ",
                TypeOf(value)
            );
            self.end_line(inst.location);
            put!(self, "    llvm.cond_br ", is_equal, ", ");
            self.put_successor(block, to);
            put!(self, ", ", rest);
            self.end_line(inst.location);
            put!(self, "  ", rest, ":\n");
        }
        if !cases.clone().any(|case| fits(&case)) && self.edges.arguments(block, default).len > 0 {
            // The exporter crashes on a switch that has no cases and passes arguments.
            self.lose("switch", None);
            return self.put_branch(block, default);
        }
        put!(self, "    llvm.switch ", value, " : ", TypeOf(value));
        self.put_cases(block, default, cases.clone().filter(fits), |w, case| {
            match module.constants[case].as_int() {
                Some(bits) if !w.cx.has(Feature::SignedCases) => put!(w, bits),
                _ => push_signed(&mut w.text, module, case),
            }
        });
        self.take_weights_entry(1 + cases.filter(fits).count());
        self.put_dict();
    }

    fn put_cases<C>(
        &mut self,
        block: BlockId,
        default: BlockId,
        cases: impl Iterator<Item = (C, BlockId)>,
        put_case: impl Fn(&mut Self, C),
    ) {
        put!(self, ", ");
        self.put_successor(block, default);
        put!(self, " [");
        for (index, (case, to)) in cases.enumerate() {
            put!(self, if index == 0 { "\n      " } else { ",\n      " });
            put_case(self, case);
            put!(self, ": ");
            self.put_successor(block, to);
        }
        put!(self, "\n    ]");
    }

    fn indirect_branch(&mut self, block: BlockId, inst: &Inst, address: Value, targets: &[Value]) {
        let mut targets: Vec<BlockId> =
            targets.iter().filter_map(|target| target.as_block()).collect();
        if self.cx.has(Feature::BlockAddresses) {
            put!(self, "    llvm.indirectbr ", address, " : ", TypeOf(address), ", [");
            for (index, to) in targets.into_iter().enumerate() {
                put!(self, if index == 0 { "\n    " } else { ",\n    " });
                self.put_successor(block, to);
            }
            return put!(self, "\n    ]");
        }
        self.lose("indirectbr", None);
        targets.sort_unstable();
        targets.dedup();
        // Any other address is undefined behaviour, so one target can serve as the default.
        let Some(default) = targets.pop() else { return put!(self, "    llvm.unreachable") };
        if targets.is_empty() {
            return self.put_branch(block, default);
        }
        let number = self.values.fresh();
        put!(self, "    ", number, " = llvm.ptrtoint ", address, " : ", TypeOf(address), " to i64");
        self.end_line(inst.location);
        put!(self, "    llvm.switch ", number, " : i64");
        self.put_cases(
            block,
            default,
            targets.into_iter().map(|to| (to.index(), to)),
            |w, case| put!(w, case),
        );
    }
}

//! Instructions: the dispatch, and those that neither touch memory nor transfer control.

use smallvec::SmallVec;

use super::leftovers::Leftovers;
use super::writer::{TypeOf, Writer, put};
use crate::ir::{BlockId, ConstKind, Inst, InstId, Op, Type, TypeId, Value, sign_extend};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{BinaryOp, CastOp, Flags};

/// The dialect keeps a constant `getelementptr` index in this many bits.
const INLINE_INDEX_BITS: u32 = 29;

impl<'c> Writer<'c> {
    /// Writes the lines of one instruction of `block`, other than a phi or a debug record.
    pub fn instruction(&mut self, block: BlockId, id: InstId, inst: &'c Inst) {
        let operands = self.body.operands(inst);
        self.left =
            Leftovers::new("instruction", inst.offset, inst.flags, self.body.attachments(inst));
        match inst.op {
            Op::Call(call) => self.call(block, id, inst, call),
            op if op.is_terminator() => self.terminator(block, id, inst),
            op => {
                self.start_line(self.values.result(id));
                match op {
                    Op::Alloca { element, align } => {
                        self.alloca(inst.ty, element, align, operands[0])
                    }
                    Op::Load(access) => self.load(inst.ty, access, operands[0]),
                    Op::Store(access) => self.store(access, operands[0], operands[1]),
                    Op::CmpXchg(access) => self.compare_exchange(access, operands),
                    Op::AtomicRmw(access) => self.read_modify_write(access, operands),
                    Op::Fence(access) => self.fence(access),
                    Op::LandingPad => self.landing_pad(inst.ty, operands),
                    Op::VaArg if self.cx.has(Feature::VaArg) && self.is_pointer(operands[0]) => {
                        put!(
                            self,
                            "llvm.va_arg ",
                            operands[0],
                            " : (",
                            TypeOf(operands[0]),
                            ") -> ",
                            inst.ty
                        );
                    }
                    _ => self.pure_operation(op, inst.ty, operands),
                }
                self.end_line(inst.location);
            }
        }
        self.count_leftovers();
    }

    fn is_pointer(&self, value: Value) -> bool {
        let module = self.cx.module;
        matches!(module.types[module.type_of(self.body, value)], Type::Ptr(_))
    }

    /// Writes, from its name to its types, an operation that a constant expression could be too.
    pub fn pure_operation(&mut self, op: Op, ty: TypeId, operands: &[Value]) {
        match (op, operands) {
            (Op::Binary(op), &[left, right]) => self.binary(op, ty, left, right),
            (Op::Cast(op), &[value]) => self.cast(op, ty, value),
            (Op::Gep { element }, &[base, ref indices @ ..]) => {
                self.element_pointer(ty, element, base, indices)
            }
            (Op::ICmp(predicate), &[left, right]) => {
                put!(
                    self,
                    "llvm.icmp \"",
                    predicate.mlir(),
                    "\" ",
                    left,
                    ", ",
                    right,
                    " : ",
                    TypeOf(left)
                );
            }
            (Op::FCmp(predicate), &[left, right]) => {
                put!(self, "llvm.fcmp \"", predicate.mlir(), "\" ", left, ", ", right);
                self.put_fast_math();
                put!(self, " : ", TypeOf(left));
            }
            (Op::FNeg, &[value]) => {
                put!(self, "llvm.fneg ", value);
                self.put_fast_math();
                put!(self, " : ", ty);
            }
            (Op::Freeze, &[value]) => put!(self, "llvm.freeze ", value, " : ", ty),
            (Op::Select, &[condition, if_true, if_false]) => {
                put!(self, "llvm.select ", condition, ", ", if_true, ", ", if_false);
                self.put_fast_math();
                put!(self, " : ", TypeOf(condition), ", ", ty);
            }
            (Op::ExtractElement, &[vector, index]) => {
                put!(
                    self,
                    "llvm.extractelement ",
                    vector,
                    "[",
                    index,
                    " : ",
                    TypeOf(index),
                    "] : ",
                    TypeOf(vector)
                );
            }
            (Op::InsertElement, &[vector, element, index]) => {
                // Constants are made in the order of LLVM's operands.
                let (vector, element) = (self.name_of(vector), self.name_of(element));
                put!(
                    self,
                    "llvm.insertelement ",
                    element,
                    ", ",
                    vector,
                    "[",
                    index,
                    " : ",
                    TypeOf(index),
                    "] : ",
                    ty
                );
            }
            (Op::ShuffleVector, &[first, second, mask]) => {
                put!(self, "llvm.shufflevector ", first, ", ", second, " ");
                self.put_mask(ty, mask);
                put!(self, " : ", TypeOf(first));
            }
            (Op::ExtractValue, &[aggregate, ref position @ ..]) => {
                put!(self, "llvm.extractvalue ", aggregate);
                self.put_position(position, aggregate);
            }
            (Op::InsertValue, &[aggregate, value, ref position @ ..]) => {
                put!(self, "llvm.insertvalue ", value, ", ", aggregate);
                self.put_position(position, aggregate);
            }
            _ => self.refuse(format!("`{}`", op.ll())),
        }
    }

    fn put_fast_math(&mut self) {
        self.take_fast_math();
        self.put_dict();
    }

    /// Takes flags that the oldest release lacks.
    fn take_newer_flags(&mut self, wanted: Flags) -> Flags {
        self.left.take_flags(if self.cx.has(Feature::MoreIntegerFlags) {
            wanted
        } else {
            Flags::empty()
        })
    }

    /// Writes the one flag, such as `exact`, that goes before an operation's operands.
    fn put_leading_flag(&mut self, wanted: Flags) {
        let flag = self.take_newer_flags(wanted);
        if !flag.is_empty() {
            flag.words().for_each(|word| put!(self, word, " "));
        }
    }

    fn put_overflow(&mut self, flags: Flags) {
        match (flags.contains(Flags::NSW), flags.contains(Flags::NUW)) {
            (true, true) => put!(self, " overflow<nsw, nuw>"),
            (true, false) => put!(self, " overflow<nsw>"),
            (false, true) => put!(self, " overflow<nuw>"),
            (false, false) => {}
        }
    }

    fn binary(&mut self, op: BinaryOp, ty: TypeId, left: Value, right: Value) {
        put!(self, "llvm.", op.mlir(), " ");
        self.put_leading_flag(Flags::EXACT | Flags::DISJOINT);
        put!(self, left, ", ", right);
        let overflow = self.left.take_flags(Flags::NSW | Flags::NUW);
        self.put_overflow(overflow);
        self.put_fast_math();
        put!(self, " : ", ty);
    }

    fn cast(&mut self, mut op: CastOp, ty: TypeId, value: Value) {
        let types = &self.module.types;
        let is_vector = |ty| matches!(types[ty], Type::Vector { .. });
        if op == CastOp::PtrToAddr {
            // The same number; `ptrtoint` only lets the pointer escape as well.
            self.lose(op.ll(), None);
            op = CastOp::PtrToInt;
        } else if op == CastOp::BitCast
            && matches!(types[types.scalar(ty)], Type::Ptr(_))
            && is_vector(ty) != is_vector(self.type_of(value))
        {
            self.refuse("`bitcast` between a pointer and a vector of one");
        }
        put!(self, "llvm.", op.mlir(), " ");
        self.put_leading_flag(Flags::NNEG);
        put!(self, value);
        let overflow = self.take_newer_flags(Flags::NSW | Flags::NUW);
        self.put_overflow(overflow);
        if op == CastOp::IntToPtr && !is_vector(ty) {
            self.put_dereferenceable();
        }
        put!(self, " : ", TypeOf(value), " to ", ty);
    }

    /// For each index, its value if it is written as a number rather than as an operand.
    ///
    /// A field number must be. Another index may be if it is an `i32`, as the exporter makes it.
    pub fn inline_indices(&self, element: TypeId, indices: &[Value]) -> SmallVec<[Option<i64>; 4]> {
        let module = self.module;
        // What the next index selects in; the first steps over whole elements.
        let mut container: Option<TypeId> = None;
        let inline = |&index: &Value| {
            let constant = index.as_const().map(|constant| &module.constants[constant]);
            let number = constant.and_then(|constant| match constant.kind {
                ConstKind::Splat(element) => module.constants[element].as_int(),
                ConstKind::Zero => Some(0),
                _ => constant.as_int(),
            });
            let is_field = container.is_some_and(|ty| module.types.fields(ty).is_some());
            container =
                container.map_or(Some(element), |ty| module.types.member(ty, number.unwrap_or(0)));
            let value = sign_extend(number?, 32);
            let fits = constant?.ty == TypeId::I32
                && sign_extend(value as u64, INLINE_INDEX_BITS) == value;
            (is_field || (fits && !self.cx.stock)).then_some(value)
        };
        indices.iter().map(inline).collect()
    }

    fn element_pointer(&mut self, ty: TypeId, element: TypeId, base: Value, indices: &[Value]) {
        let wrap = if self.cx.has(Feature::GepWrapFlags) {
            Flags::NUSW | Flags::NUW
        } else {
            Flags::empty()
        };
        let flags = self.left.take_flags(Flags::INBOUNDS | wrap);
        let signed = if flags.contains(Flags::INBOUNDS) {
            "inbounds"
        } else if flags.contains(Flags::NUSW) {
            "nusw"
        } else {
            ""
        };
        put!(self, "llvm.getelementptr ", signed);
        match (signed, flags.contains(Flags::NUW)) {
            ("", false) => {}
            ("", true) => put!(self, "nuw "),
            (_, false) => put!(self, " "),
            (_, true) => put!(self, "|nuw "),
        }
        let inline = self.inline_indices(element, indices);
        // MLIR wants at least one index.
        put!(self, base, if indices.is_empty() { "[0" } else { "[" });
        self.put_each(indices.iter().zip(&inline), |w, (&index, number)| match *number {
            Some(number) => put!(w, number),
            None => put!(w, index),
        });
        put!(self, "] : (", TypeOf(base));
        let is_vector = |ty| self.module.types.scalar(ty) != ty;
        let mut has_vector_operand = is_vector(self.type_of(base));
        for (&index, _) in indices.iter().zip(&inline).filter(|(_, number)| number.is_none()) {
            has_vector_operand |= is_vector(self.type_of(index));
            put!(self, ", ", TypeOf(index));
        }
        if is_vector(ty) && !has_vector_operand {
            self.refuse("`getelementptr` whose only vector is a field number");
        }
        put!(self, ") -> ", ty, ", ", element);
    }

    fn put_position(&mut self, position: &[Value], aggregate: Value) {
        put!(self, "[");
        self.put_each(position, |w, &index| put!(w, w.module.as_int(index).unwrap_or(0)));
        put!(self, "] : ", TypeOf(aggregate));
    }

    /// Writes the mask of a shuffle whose result has type `ty`; -1 selects nothing.
    fn put_mask(&mut self, ty: TypeId, mask: Value) {
        let constants = &self.module.constants;
        let lane = |element| constants[element].as_int().map_or(-1, |lane| lane as i64);
        let scalable = matches!(self.module.types[ty], Type::Vector { scalable: true, .. });
        match mask.as_const().map(|mask| &constants[mask].kind) {
            Some(ConstKind::Aggregate(elements)) => {
                put!(self, "[");
                self.put_each(elements, |w, &element| put!(w, lane(element)));
                put!(self, "]");
            }
            Some(ConstKind::Splat(element)) => self.put_uniform_mask(ty, lane(*element)),
            Some(ConstKind::Zero) => self.put_uniform_mask(ty, 0),
            _ if scalable => self.refuse("a scalable `shufflevector` with an undefined mask"),
            _ => self.put_uniform_mask(ty, -1),
        }
    }

    pub fn put_uniform_mask(&mut self, ty: TypeId, lane: i64) {
        /// A mask is spelled lane by lane, however short the input's `zeroinitializer` is.
        const MOST_LANES: u32 = 1 << 16;
        let Type::Vector { len: len @ ..=MOST_LANES, .. } = self.module.types[ty] else {
            return self.refuse(format!("a uniform shuffle of more than {MOST_LANES} lanes"));
        };
        put!(self, "[");
        self.put_each(0..len, |w, _| put!(w, lane));
        put!(self, "]");
    }

    fn landing_pad(&mut self, ty: TypeId, clauses: &[Value]) {
        put!(self, "llvm.landingpad");
        if !self.left.take_flags(Flags::CLEANUP).is_empty() {
            put!(self, " cleanup");
        }
        for &clause in clauses {
            let is_filter = matches!(self.module.types[self.type_of(clause)], Type::Array { .. });
            let aliases =
                self.module.as_global(clause).into_iter().flat_map(|id| self.cx.alias_chain(id));
            let written =
                aliases.map_while(|id| self.cx.replaced_alias(id)).last().or(clause.as_const());
            let kind = written.map(|clause| &self.module.constants[clause].kind);
            if !is_filter && !matches!(kind, Some(ConstKind::Global(_) | ConstKind::Zero)) {
                self.refuse("a `catch` clause that is neither a global nor null");
            }
            put!(
                self,
                if is_filter { " (filter " } else { " (catch " },
                clause,
                " : ",
                TypeOf(clause),
                ")"
            );
        }
        put!(self, " : ", ty);
    }
}

//! Constant expressions, those that LLVM has since removed included.

use nom::Parser;
use nom::combinator::cut;
use nom::sequence::{preceded, separated_pair, terminated};

use super::error::{Parsed, expected};
use super::instruction::{flags, float_predicate, int_predicate};
use super::number::int64;
use super::state::Reader;
use super::token::{Input, after, clause, comma, flag, keyword, parens, punct, uint32, word};
use crate::diag::Code;
use crate::ir::fold::Folder;
use crate::ir::{ConstExpr, ConstId, Op, Type, TypeId};
use crate::llvm::upgrade::old_in_range;
use crate::vocabulary::{BinaryOp, CastOp, Flags, FloatPredicate, GEP_FLAGS, IntPredicate};

/// The operation that `word` names. A predicate or element type in it is yet to be read.
pub fn expression_op(word: &[u8]) -> Option<Op> {
    Some(match word {
        b"getelementptr" => Op::Gep { element: TypeId::I8 },
        b"icmp" => Op::ICmp(IntPredicate::Eq),
        b"fcmp" => Op::FCmp(FloatPredicate::False),
        b"fneg" => Op::FNeg,
        b"select" => Op::Select,
        b"extractelement" => Op::ExtractElement,
        b"insertelement" => Op::InsertElement,
        b"shufflevector" => Op::ShuffleVector,
        b"extractvalue" => Op::ExtractValue,
        b"insertvalue" => Op::InsertValue,
        _ => CastOp::from_ll(word).map(Op::Cast).or(BinaryOp::from_ll(word).map(Op::Binary))?,
    })
}

impl<'a> Reader<'a> {
    /// Rule `expression`.
    pub fn expression(&mut self, start: Input<'a>) -> Parsed<'a, ConstId> {
        let (i, word) = word(start);
        let Some(op) = expression_op(word) else { return expected(start, "a constant expression") };
        let (i, (ty, expression)) = self.nested(i, |reader, i| match op {
            Op::Gep { .. } => reader.gep_expression(i),
            Op::Cast(_) => reader.cast_expression(i, op),
            Op::ExtractValue | Op::InsertValue => reader.member_expression(i, op),
            _ => reader.plain_expression(i, op),
        })?;
        let module = &mut self.unit.module;
        Ok((i, Folder::new(&module.types, &mut module.constants).expression(ty, expression)))
    }

    fn cast_expression(&mut self, i: Input<'a>, op: Op) -> Parsed<'a, (TypeId, ConstExpr)> {
        let (i, value) = preceded(punct(b'('), |i| self.typed_constant(i)).parse(i)?;
        let (i, ty) = preceded(keyword("to"), terminated(|i| self.ty(i), punct(b')'))).parse(i)?;
        Ok((i, (ty, ConstExpr::new(op, &[value]))))
    }

    fn plain_expression(&mut self, at: Input<'a>, op: Op) -> Parsed<'a, (TypeId, ConstExpr)> {
        let (i, (op, flags)) = match op {
            Op::ICmp(_) => int_predicate.map(|p| (Op::ICmp(p), Flags::empty())).parse(at)?,
            Op::FCmp(_) => float_predicate.map(|p| (Op::FCmp(p), Flags::empty())).parse(at)?,
            Op::Binary(binary) => {
                let (i, flags) = flags(binary.flags(), at);
                (i, (op, flags))
            }
            _ => (at, (op, Flags::empty())),
        };
        let (i, operands) = self.constant_operands(i)?;
        let types: Vec<TypeId> = operands.iter().map(|&operand| self.type_of(operand)).collect();
        let ty = match (op, &types[..]) {
            (Op::FNeg, &[ty]) | (Op::Binary(_), &[ty, _]) => ty,
            (Op::Select, &[_, ty, _]) | (Op::InsertElement, &[ty, _, _]) => ty,
            (Op::ICmp(_) | Op::FCmp(_), &[ty, _]) => self.comparison_type(ty),
            (Op::ExtractElement, &[vector, _]) => self.types().scalar(vector),
            (Op::ShuffleVector, &[vector, _, mask]) => self.shuffle_type(vector, mask),
            _ => {
                self.invalid(at, format!("`{}` cannot take {} operands", op.ll(), types.len()));
                TypeId::I1
            }
        };
        Ok((i, (ty, ConstExpr { flags, ..ConstExpr::new(op, &operands) })))
    }

    fn member_expression(&mut self, at: Input<'a>, op: Op) -> Parsed<'a, (TypeId, ConstExpr)> {
        let (mut i, aggregate) = preceded(punct(b'('), |i| self.typed_constant(i)).parse(at)?;
        let mut operands = vec![aggregate];
        if op == Op::InsertValue {
            let (rest, value) = preceded(comma, |i| self.typed_constant(i)).parse(i)?;
            operands.push(value);
            i = rest;
        }
        let whole = self.type_of(aggregate);
        let mut member = whole;
        comma(i)?;
        while let Some(at) = after(b',', i) {
            let index;
            (i, index) = uint32(at)?;
            member = self.member_type(at, member, index);
            operands.push(self.int(TypeId::I32, index.into()));
        }
        let (i, ()) = punct(b')')(i)?;
        let ty = if op == Op::InsertValue { whole } else { member };
        Ok((i, (ty, ConstExpr::new(op, &operands))))
    }

    fn gep_expression(&mut self, start: Input<'a>) -> Parsed<'a, (TypeId, ConstExpr)> {
        let (i, flags) = flags(GEP_FLAGS, start);
        let (i, mut in_range) =
            clause("inrange", parens(separated_pair(int64, comma, int64))).parse(i)?;
        if in_range.is_some_and(|(low, high)| low >= high) {
            self.invalid(start, "`inrange` must end after it starts");
        }
        let (i, element) =
            preceded(punct(b'('), cut(terminated(|i| self.ty(i), comma))).parse(i)?;
        let (mut i, base) = self.typed_constant(i)?;
        let mut ty = self.type_of(base);
        let mut operands = vec![base];
        let mut marked = None;
        while let Some(rest) = after(b',', i) {
            let (rest, is_marked) = flag("inrange", rest);
            if is_marked {
                marked = Some(operands.len() - 1);
            }
            let index;
            (i, index) = self.typed_constant(rest)?;
            ty = self.gep_type(ty, self.type_of(index));
            operands.push(index);
        }
        let (i, ()) = punct(b')')(i)?;
        if let Some(marked) = marked {
            in_range =
                old_in_range(&self.unit.module, &mut self.layout, element, &operands[1..], marked);
            if in_range.is_none() {
                let offset = self.offset(start);
                self.unit.findings.ledger.lose("inrange", "constant", offset);
            }
        }
        if !matches!(self.types()[self.types().scalar(ty)], Type::Ptr(_)) {
            self.error(Code::TypeMismatch, start, "the base of `getelementptr` must be a pointer");
        }
        let op = Op::Gep { element };
        Ok((i, (ty, ConstExpr { op, flags, operands: operands.into(), in_range })))
    }
}

//! Turns one use of a slot into loads and stores of its pieces.

use num_bigint::{BigInt, Sign};

use super::partition::{Leaf, Piece, leaves};
use crate::ir::{Access, Align, AttrValue, ConstKind, InstId, Op, Type, TypeId, Value};
use crate::passes::Context;
use crate::passes::edit::Editor;
use crate::passes::losses::is_one_of;
use crate::passes::pointers::{Use, UseKind, emit_offset};
use crate::vocabulary::{AttrKind, BinaryOp, CastOp, MdKind};

/// The attachments of a copy that hold of each load or store that it becomes.
const TRUE_OF_PARTS: [MdKind; 8] = [
    MdKind::AccessGroup,
    MdKind::MemParallelLoopAccess,
    MdKind::AliasScope,
    MdKind::Noalias,
    MdKind::Nosanitize,
    MdKind::Annotation,
    MdKind::Pcsections,
    MdKind::AssignId,
];

pub struct Rewriter<'r, 'm, 'a> {
    pub context: &'r mut Context<'m, 'a>,
    pub editor: &'r mut Editor<'a>,
    /// In order, each with its new slot.
    pub pieces: &'r [(Piece, Value)],
    /// New instructions go before this one.
    pub user: InstId,
}

impl<'r> Rewriter<'r, '_, '_> {
    pub fn rewrite(&mut self, it: Use) {
        let start = it.offset as u64;
        match it.kind {
            UseKind::Load(ty) => {
                let value = self.load(ty, start);
                let body = &self.editor.body;
                self.context.lose_value_facts(body, &body.insts[self.user]);
                return self.editor.replace(self.user, value);
            }
            UseKind::Store(ty) => self.store(ty, start),
            UseKind::Fill(len) => self.fill(start, len),
            UseKind::CopyTo(len) => self.copy(start, len, 1),
            UseKind::CopyFrom(len) => self.copy(start, len, 0),
            UseKind::Derive | UseKind::Lifetime | UseKind::Escape => {}
        }
        self.editor.remove(self.user);
    }

    fn emit(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        Value::Inst(self.editor.emit(self.user, op, ty, operands))
    }

    fn within(&self, start: u64, end: u64) -> &'r [(Piece, Value)] {
        let pieces = self.pieces;
        let pieces = &pieces[pieces.partition_point(|(piece, _)| piece.start < start)..];
        &pieces[..pieces.partition_point(|(piece, _)| piece.end <= end)]
    }

    fn read(&mut self, (piece, slot): (Piece, Value)) -> Value {
        self.emit(Op::Load(Access::plain(piece.align(self.context))), piece.ty, &[slot])
    }

    fn write(&mut self, (piece, slot): (Piece, Value), value: Value) {
        let value = self.convert(value, piece.ty, piece.size());
        self.emit(
            Op::Store(Access::plain(piece.align(self.context))),
            TypeId::VOID,
            &[value, slot],
        );
    }

    fn integer(&mut self, size: u64) -> TypeId {
        self.context.module.types.intern(Type::Int(size as u32 * 8))
    }

    /// The same `size` bytes as another type.
    fn convert(&mut self, value: Value, to: TypeId, size: u64) -> Value {
        let from = self.context.module.type_of(&self.editor.body, value);
        if from == to {
            return value;
        }
        let integer = self.integer(size);
        let cast = match (from, to) {
            (TypeId::PTR, _) if to == integer => CastOp::PtrToInt,
            (_, TypeId::PTR) if from == integer => CastOp::IntToPtr,
            (TypeId::PTR, _) | (_, TypeId::PTR) => {
                let bits = self.convert(value, integer, size);
                return self.convert(bits, to, size);
            }
            _ => CastOp::BitCast,
        };
        self.emit(Op::Cast(cast), to, &[value])
    }

    /// Shifts `value`, an integer that is loaded or stored as `whole`, by the place of `part` in it.
    fn shift(&mut self, op: BinaryOp, value: Value, whole: Piece, part: Piece) -> Value {
        let is_big_endian = self.context.is_big_endian();
        match if is_big_endian { whole.end - part.end } else { part.start - whole.start } {
            0 => value,
            bytes => {
                let amount = self.context.int(whole.ty, bytes as i64 * 8);
                self.emit(Op::Binary(op), whole.ty, &[value, amount])
            }
        }
    }

    /// The operands of an `insertvalue` or `extractvalue`.
    fn indexed(&mut self, values: &[Value], leaf: &Leaf) -> Vec<Value> {
        let indices = leaf.path.iter().map(|&index| self.context.int(TypeId::I32, index.into()));
        values.iter().copied().chain(indices).collect()
    }

    fn load(&mut self, ty: TypeId, start: u64) -> Value {
        let mut result = self.context.constant(ty, ConstKind::Poison);
        for leaf in leaves(self.context, ty, start).unwrap_or_default() {
            let value = self.load_leaf(leaf.piece);
            if leaf.path.is_empty() {
                return value;
            }
            let operands = self.indexed(&[result, value], &leaf);
            result = self.emit(Op::InsertValue, ty, &operands);
        }
        result
    }

    fn load_leaf(&mut self, leaf: Piece) -> Value {
        let parts = self.within(leaf.start, leaf.end);
        if let [only] = *parts {
            let value = self.read(only);
            return self.convert(value, leaf.ty, leaf.size());
        }
        let mut result = None;
        for &part in parts {
            let (value, size) = (self.read(part), part.0.size());
            let integer = self.integer(size);
            let bits = self.convert(value, integer, size);
            let wide = self.emit(Op::Cast(CastOp::ZExt), leaf.ty, &[bits]);
            let placed = self.shift(BinaryOp::Shl, wide, leaf, part.0);
            result = Some(result.map_or(placed, |rest| {
                self.emit(Op::Binary(BinaryOp::Or), leaf.ty, &[rest, placed])
            }));
        }
        result.unwrap_or_else(|| self.context.constant(leaf.ty, ConstKind::Undef))
    }

    fn store(&mut self, ty: TypeId, start: u64) {
        let stored = self.editor.operands(self.user)[0];
        for leaf in leaves(self.context, ty, start).unwrap_or_default() {
            let value = if leaf.path.is_empty() {
                stored
            } else {
                let operands = self.indexed(&[stored], &leaf);
                self.emit(Op::ExtractValue, leaf.piece.ty, &operands)
            };
            match *self.within(leaf.piece.start, leaf.piece.end) {
                [only] => self.write(only, value),
                ref parts => {
                    for &part in parts {
                        let shifted = self.shift(BinaryOp::LShr, value, leaf.piece, part.0);
                        let integer = self.integer(part.0.size());
                        let bits = self.emit(Op::Cast(CastOp::Trunc), integer, &[shifted]);
                        self.write(part, bits);
                    }
                }
            }
        }
    }

    fn fill(&mut self, start: u64, len: u64) {
        let byte =
            self.context.module.as_int(self.editor.operands(self.user)[2]).unwrap_or(0) as u8;
        for &(piece, slot) in self.within(start, start + len) {
            let integer = self.integer(piece.size());
            let module = &mut *self.context.module;
            let constant = if byte == 0 {
                module.constants.zero(&module.types, piece.ty)
            } else {
                let bits = BigInt::from_bytes_le(Sign::Plus, &vec![byte; piece.size() as usize]);
                module.constants.big_int(&module.types, integer, &bits)
            };
            self.write((piece, slot), Value::Const(constant));
        }
    }

    /// `other` is the argument of the copy, 0 or 1, that points outside this slot.
    fn copy(&mut self, start: u64, len: u64, other: usize) {
        let (base, base_align) =
            (self.editor.operands(self.user)[1 + other], self.argument_align(other));
        let body = &self.editor.body;
        let mut kept = self.context.keep_only(body, &body.insts[self.user], &TRUE_OF_PARTS);
        // A `#dbg_assign` without a store says that the store was removed as dead.
        kept.retain(|attachment| other == 0 || !is_one_of(attachment, &[MdKind::AssignId]));
        for &part in self.within(start, start + len) {
            let offset = part.0.start - start;
            let address = emit_offset(self.context, self.editor, self.user, base, offset as i64);
            let access = Access::plain(base_align.min(Align(offset.trailing_zeros() as u8)));
            if other == 0 {
                let value = self.read(part);
                let operands = [value, address];
                let store = self.editor.emit(self.user, Op::Store(access), TypeId::VOID, &operands);
                self.editor.set_attachments(store, &kept);
            } else {
                let load = self.editor.emit(self.user, Op::Load(access), part.0.ty, &[address]);
                self.editor.set_attachments(load, &kept);
                self.write(part, Value::Inst(load));
            }
        }
    }

    fn argument_align(&self, index: usize) -> Align {
        let (body, attributes) = (&self.editor.body, &self.context.module.attributes);
        let set = body.insts[self.user]
            .op
            .call()
            .map(|call| attributes[body.calls[call].attributes].param(index));
        match set.and_then(|set| attributes.get(set, AttrKind::Align)) {
            Some(&AttrValue::Int(bytes)) => Align::from_bytes(bytes).unwrap_or(Align(0)),
            _ => Align(0),
        }
    }
}

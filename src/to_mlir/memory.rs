//! Instructions that allocate, access or order memory.

use super::writer::{TypeOf, Writer, put};
use crate::diag::printable;
use crate::emit::text::{Quoted, append};
use crate::ir::{Access, Align, Type, TypeId, Value};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{Flags, MdKind, Ordering, RmwOp};

impl Writer<'_> {
    pub fn alloca(&mut self, ty: TypeId, element: TypeId, align: Align, count: Value) {
        self.check_storable(element);
        put!(self, "llvm.alloca ");
        self.put_flag(Flags::INALLOCA, "inalloca ");
        put!(self, count, " x ", element);
        self.take_alignment(align);
        self.put_dict();
        put!(self, " : (", TypeOf(count), ") -> ", ty);
    }

    pub fn load(&mut self, ty: TypeId, access: Access, address: Value) {
        put!(self, "llvm.load ");
        self.put_flag(Flags::VOLATILE, "volatile ");
        put!(self, address);
        self.put_atomic(access, ty);
        if self.left.has_attachments() {
            if self.left.take_mark(MdKind::InvariantLoad) {
                put!(self, " invariant");
            }
            self.take_access_marks();
            self.put_dereferenceable();
        }
        self.put_access_dict(access);
        put!(self, " : ", TypeOf(address), " -> ", ty);
    }

    pub fn store(&mut self, access: Access, value: Value, address: Value) {
        put!(self, "llvm.store ");
        self.put_flag(Flags::VOLATILE, "volatile ");
        put!(self, value, ", ", address);
        self.put_atomic(access, self.type_of(value));
        if self.left.has_attachments() {
            self.take_access_marks();
        }
        self.put_access_dict(access);
        put!(self, " : ", TypeOf(value), ", ", TypeOf(address));
    }

    pub fn compare_exchange(&mut self, access: Access, operands: &[Value]) {
        put!(self, "llvm.cmpxchg ");
        self.put_flag(Flags::WEAK, "weak ");
        self.put_flag(Flags::VOLATILE, "volatile ");
        self.put_atomic_operands(access, operands);
    }

    pub fn read_modify_write(&mut self, access: Access, operands: &[Value]) {
        let op = access.rmw.unwrap_or(RmwOp::Xchg);
        let is_wide =
            self.module.types.int_bits(self.type_of(operands[1])).is_some_and(|bits| bits > 64);
        if !self.cx.options.mlir_version.has_rmw(op) {
            self.refuse(format!("`atomicrmw {}`", op.ll()));
        } else if is_wide && op != RmwOp::Xchg {
            self.refuse(format!("`atomicrmw {}` of more than 64 bits", op.ll()));
        }
        put!(self, "llvm.atomicrmw ");
        self.put_flag(Flags::VOLATILE, "volatile ");
        put!(self, op.mlir(), " ");
        self.put_atomic_operands(access, operands);
    }

    pub fn fence(&mut self, access: Access) {
        put!(self, "llvm.fence");
        self.put_orderings(access);
        self.take_mmra();
        self.put_dict();
    }

    fn put_atomic_operands(&mut self, access: Access, operands: &[Value]) {
        self.put_values(operands);
        self.put_orderings(access);
        self.put_access_dict(access);
        put!(self, " : ");
        self.put_types_of(&operands[..2]);
    }

    #[inline]
    fn put_flag(&mut self, flag: Flags, word: &str) {
        if !self.left.take_flags(flag).is_empty() {
            put!(self, word);
        }
    }

    /// Writes the `atomic` clause of a load or store of `ty`, if it has one.
    #[inline]
    fn put_atomic(&mut self, access: Access, ty: TypeId) {
        self.check_storable(ty);
        if access.ordering.is_some() {
            if matches!(self.module.types[ty], Type::Vector { .. }) {
                self.refuse("an atomic load or store of a vector");
            }
            put!(self, " atomic");
            self.put_orderings(access);
        }
    }

    fn put_orderings(&mut self, access: Access) {
        if let Some(scope) = access.sync_scope {
            put!(self, " syncscope(", Quoted(&self.module.texts[scope]), ")");
        }
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            put!(self, " ", Ordering::mlir(ordering));
        }
    }

    fn take_access_marks(&mut self) {
        if self.cx.has(Feature::InvariantGroup) && self.left.take_mark(MdKind::InvariantGroup) {
            put!(self, " invariant_group");
        }
        if self.left.take_mark(MdKind::Nontemporal) {
            self.dict.unit("nontemporal");
        }
    }

    #[inline]
    pub fn take_alignment(&mut self, align: Align) {
        self.dict.entry("alignment", |out| append!(out, align.bytes(), self.cx.i64_suffix()));
    }

    #[inline]
    fn put_access_dict(&mut self, access: Access) {
        // A third of all instructions come here, most with nothing to sort.
        if !self.left.has_attachments() && !self.cx.stock {
            return put!(self, " {alignment = ", access.align.bytes(), "}");
        }
        self.take_alignment(access.align);
        self.take_alias_metadata();
        self.take_mmra();
        self.put_dict();
    }

    /// The dialect knows of only two families of target types that they can be in memory.
    #[inline]
    fn check_storable(&mut self, ty: TypeId) {
        if let Some(name) = self.cx.unknown_target(ty).filter(|&name| name != b"aarch64.svcount") {
            self.refuse(format!("a value of type `target(\"{}\")` in memory", printable(name)));
        }
    }
}

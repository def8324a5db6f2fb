//! Guards against stock MLIR passes that would turn a valid module into another program.
//!
//! A guard either leaves no trace in the exported IR, as a call through an address does, or its
//! operation has the attribute [`GUARD`], so that `export` takes it away again.

mod inlining;
mod padding;

use bstr::ByteSlice;

use self::inlining::Inlining;
use self::padding::Padding;
use super::call::Call;
use super::writer::Writer;
use crate::analysis::Interposition;
use crate::ir::{Entity, Global, GlobalId, GlobalKind, InlineAsm, Module};
use crate::mlir::dialect::discardable::GUARD;
use crate::mlir::dialect::{Key, llvm};
use crate::mlir::op::{Attr, Op};
use crate::vocabulary::release::LlvmVersion;
use crate::vocabulary::{AttrKind, TailKind};

pub struct Guards {
    interposition: Interposition,
    inlining: Inlining,
    padding: Padding,
}

/// What a direct call of a definition needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallGuard {
    None,
    NoInline,
    /// It goes through the callee's address, which no pass follows and the exporter folds away.
    ByAddress,
}

impl Guards {
    pub fn new(module: &Module<'_>) -> Self {
        Self {
            interposition: Interposition::of(module),
            inlining: Inlining::new(module),
            padding: Padding::new(module),
        }
    }
}

impl<'c> Writer<'c> {
    #[inline]
    pub fn call_guard(&self, call: &Call<'c>, callee: GlobalId) -> CallGuard {
        let (module, global) = (self.module, &self.module.globals[callee]);
        let Some(guards) = self.cx.guards.as_ref().filter(|_| global.body().is_some()) else {
            return CallGuard::None;
        };
        // `--sccp` puts what the body returns in place of the result, whatever `no_inline` says.
        if guards.interposition.may_replace(global) || call.details.tail == Some(TailKind::MustTail)
        {
            return CallGuard::ByAddress;
        }
        let has = |kind| module.attributes.has(call.attributes.function, kind);
        let can_be_marked = Key::NO_INLINE.is_on_calls(self.cx.release);
        let stays = call.inst.op.is_terminator() || can_be_marked && has(AttrKind::NoInline);
        let is_at_risk = !stays
            && guards.inlining.may_be_inlined(module, callee)
            && (guards.inlining.is_wrong(module, call, callee)
                || guards.padding.is_passed(module, callee));
        match is_at_risk {
            false => CallGuard::None,
            true if can_be_marked && !has(AttrKind::AlwaysInline) => CallGuard::NoInline,
            true => CallGuard::ByAddress,
        }
    }

    /// Sets a unit property that the input does not ask for.
    pub fn guard_with(&mut self, key: Key) {
        self.ops.set(key, Attr::Unit);
        self.ops.annotate(GUARD, Attr::Unit);
    }

    /// MLIR takes assembly without `has_side_effects` for pure, even if it reads or writes memory.
    pub fn guard_assembly(&mut self, asm: &InlineAsm<'_>) {
        let mut constraints = asm.constraints.split_str(",");
        let is_in_memory =
            |constraint: &[u8]| constraint.contains(&b'*') || constraint == b"~{memory}";
        if self.cx.guards.is_some() && !asm.side_effects && constraints.any(is_in_memory) {
            self.guard_with(Key::HasSideEffects);
        }
    }

    /// MLIR takes a constrained cast for pure. A number of its own keeps it from being merged with
    /// another across a change of the rounding mode, and a use keeps its exceptions.
    pub fn guard_constrained(&mut self, call: &Call<'c>, may_trap: bool) {
        /// The first to have `llvm.fake.use`.
        const FAKE_USE: LlvmVersion = LlvmVersion(20);
        if self.cx.guards.is_none() {
            return;
        }
        if may_trap && self.cx.release.llvm() >= FAKE_USE {
            self.set_string(Key::Intrin, b"llvm.fake.use");
            self.ops.annotate(GUARD, Attr::Unit);
            let (operands, location) =
                (self.ops.new_list(self.result(call.id)), self.location(call.inst.location));
            let user = self.ops.push(Op { operands, location, ..Op::new(&llvm::CALL_INTRINSIC) });
            self.values.followers.insert(call.id, user);
        }
        self.ops.annotate(GUARD, Attr::I64(call.id.index() as i64));
    }

    /// Whether `--sroa` would copy only the fields, where `call` is a `memcpy` or `memmove`.
    pub fn copies_padding(&self, call: &Call<'c>) -> bool {
        let guards = self.cx.guards.as_ref();
        guards.is_some_and(|guards| guards.padding.is_copied(self.module, self.body, call))
    }

    /// Lets MLIR's passes remove or specialize a symbol that no other module can see.
    pub fn make_private(&mut self, global: &Global<'_>) {
        if self.cx.guards.is_none() || !global.properties.linkage.is_local() {
            return;
        }
        let (sets, private) = (&self.module.attributes, self.ops.pool.string(&b"private"[..]));
        // `--sccp` would put a constant address in place of the callee's own copy.
        let is_copy = |&set: &_| {
            [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated]
                .iter()
                .any(|&it| sets.has(set, it))
        };
        match &global.kind {
            GlobalKind::Function(function)
                if sets[function.attributes].params.iter().any(is_copy) => {}
            GlobalKind::Function(_) => self.ops.set(Key::SymVisibility, private),
            _ => self.ops.annotate(Key::SymVisibility.name(), private),
        }
    }
}

//! The attachments that LLVM defines, other than debug info: what they stand on, and their shape.

use std::sync::RwLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use num_bigint::BigInt;
use rustc_hash::FxHashSet;

use super::{Check, Verifier, ensure, fault};
use crate::ir::{
    Arena, AttachmentKind, Body, ConstKind, Constant, Global, Inst, MdId, MdValue, Module, Op,
    TypeId,
};
use crate::vocabulary::{CastOp, MdKind};

/// A role in which many instructions share one node.
#[derive(Clone, Copy)]
pub enum Role {
    TbaaTag = 1,
    TbaaType = 2,
    TbaaScalar = 4,
    ScopeList = 8,
    AccessGroups = 16,
}

/// The roles in which each node has passed. Failures are not kept, so threads cannot change what
/// is reported.
pub struct Passed {
    roles: Arena<MdId, AtomicU8>,
    /// The long tuples that have passed as any other attachment, with the type that they describe.
    long: RwLock<FxHashSet<(MdId, MdKind, TypeId)>>,
}

/// A shorter tuple is checked faster than it is looked up.
const LONG: usize = 16;

impl Passed {
    pub fn new(module: &Module<'_>) -> Self {
        Self {
            roles: module.metadata.ids().map(|_| AtomicU8::new(0)).collect(),
            long: RwLock::default(),
        }
    }

    pub fn has(&self, node: MdId, role: Role) -> bool {
        self.roles[node].load(Relaxed) & role as u8 != 0
    }

    pub fn mark(&self, node: MdId, role: Role) {
        self.roles[node].fetch_or(role as u8, Relaxed);
    }

    #[inline(always)]
    pub fn once(&self, node: MdId, role: Role, check: impl FnOnce() -> Check) -> Check {
        if !self.has(node, role) {
            check()?;
            self.mark(node, role);
        }
        Ok(())
    }
}

impl Verifier<'_, '_> {
    #[inline(always)]
    pub(super) fn instruction_attachments(&self, body: &Body<'_>, inst: &Inst) -> Check {
        if inst.attachments.len == 0 { Ok(()) } else { self.some_attachments(body, inst) }
    }

    fn some_attachments(&self, body: &Body<'_>, inst: &Inst) -> Check {
        for attachment in body.attachments(inst) {
            let AttachmentKind::Known(kind) = attachment.kind else { continue };
            ensure!(
                self.may_stand_on(kind, inst),
                "`!{}` cannot be on this `{}`",
                kind.ll(),
                inst.op.ll()
            );
            if let Some(node) = attachment.value.as_node() {
                self.attachment(body, inst, kind, node)?;
            }
        }
        Ok(())
    }

    fn may_stand_on(&self, kind: MdKind, inst: &Inst) -> bool {
        use MdKind::*;
        let (op, is_call) = (inst.op, inst.op.call().is_some());
        let is_load = matches!(op, Op::Load(_));
        let is_access = is_load || matches!(op, Op::Store(_) | Op::AtomicRmw(_) | Op::CmpXchg(_));
        let is_from_integer = matches!(op, Op::Cast(CastOp::IntToPtr));
        match kind {
            Tbaa => is_access || matches!(op, Op::Call(_) | Op::VaArg),
            Range => is_load || is_call,
            NoaliasAddrspace => is_access || is_call,
            Mmra => is_access || is_call || matches!(op, Op::Fence(_)),
            InvariantGroup => is_load || matches!(op, Op::Store(_)),
            Nonnull | Align => is_load && self.is_pointer(inst.ty),
            Dereferenceable | DereferenceableOrNull => {
                (is_load || is_from_integer) && self.is_pointer(inst.ty)
            }
            NoFpClass => is_load && self.holds_floats(inst.ty),
            InlineHistory => is_call,
            MemCacheHint => is_access || is_call,
            Nofree => is_from_integer,
            Fpmath => self.holds_floats(inst.ty),
            Memprof | Callsite | CalleeType | AllocToken => is_call,
            Captures => matches!(op, Op::Store(_)),
            _ => true,
        }
    }

    fn attachment(&self, body: &Body<'_>, inst: &Inst, kind: MdKind, node: MdId) -> Check {
        let items = || self.module.metadata.tuple(MdValue::Node(node));
        let once = |role, check: &dyn Fn(&[MdValue]) -> Check| {
            self.passed.once(node, role, || items().map_or(Ok(()), check))
        };
        match kind {
            MdKind::Tbaa => once(Role::TbaaTag, &|items| self.tbaa_tag(items)),
            MdKind::AliasScope | MdKind::Noalias => {
                once(Role::ScopeList, &|items| self.alias_scopes(items))
            }
            MdKind::AccessGroup => {
                once(Role::AccessGroups, &|items| self.access_groups(node, items))
            }
            MdKind::Prof => items().map_or(Ok(()), |items| self.profile(body, inst, items)),
            MdKind::AssignId | MdKind::Loop | MdKind::Noundef => Ok(()),
            _ => {
                let Some(items) = items() else { return Ok(()) };
                let (ty, long) = (self.module.types.scalar(inst.ty), &self.passed.long);
                let key = (node, kind, if kind == MdKind::Range { ty } else { TypeId::VOID });
                if items.len() < LONG {
                    return self.shape_of_attachment(kind, items, ty);
                } else if !long.read().is_ok_and(|long| long.contains(&key)) {
                    self.shape_of_attachment(kind, items, ty)?;
                    let _ = long.write().map(|mut long| long.insert(key));
                }
                Ok(())
            }
        }
    }

    /// `ty` is the scalar type of the instruction.
    fn shape_of_attachment(&self, kind: MdKind, items: &[MdValue], ty: TypeId) -> Check {
        let metadata = &self.module.metadata;
        let is_text = |item: &MdValue| matches!(item, MdValue::Text(_));
        let is_stack =
            |items: &[MdValue]| !items.is_empty() && items.iter().all(|&item| self.is_md_int(item));
        let (is_valid, shape) = match kind {
            MdKind::Range => return self.ranges(kind, items, ty),
            MdKind::NoaliasAddrspace => return self.ranges(kind, items, TypeId::I32),
            MdKind::Nonnull | MdKind::Nofree => (items.is_empty(), "nothing"),
            MdKind::Dereferenceable | MdKind::DereferenceableOrNull => {
                (self.lone_int(items, TypeId::I64).is_some(), "one `i64`")
            }
            MdKind::Align => {
                let align =
                    self.lone_int(items, TypeId::I64).and_then(crate::ir::Align::from_bytes);
                (align.is_some(), "one `i64` that is a power of two")
            }
            MdKind::Fpmath => {
                let is_accuracy = |id| match &self.module.constants[id] {
                    Constant { ty: TypeId::FLOAT, kind: ConstKind::Float([bits, _]) } => {
                        let accuracy = f32::from_bits(*bits as u32);
                        accuracy.is_finite() && accuracy > 0.0
                    }
                    _ => false,
                };
                (matches!(*items, [MdValue::Const(id)] if is_accuracy(id)), "one positive `float`")
            }
            MdKind::Annotation => {
                let is_note = |item: &MdValue| {
                    is_text(item)
                        || metadata.tuple(*item).is_some_and(|parts| parts.iter().all(is_text))
                };
                (!items.is_empty() && items.iter().all(is_note), "strings, or tuples of strings")
            }
            MdKind::NoFpClass => {
                let mask = self.lone_int(items, TypeId::I32);
                (mask.is_some_and(|mask| (1..=0x3ff).contains(&mask)), "one `i32` mask of classes")
            }
            MdKind::Callsite => (is_stack(items), "integers"),
            MdKind::Memprof => {
                let is_block = |item: &MdValue| match metadata.tuple(*item) {
                    Some([stack, MdValue::Text(_), sizes @ ..]) => {
                        metadata.tuple(*stack).is_some_and(is_stack)
                            && sizes
                                .iter()
                                .all(|&pair| matches!(metadata.tuple(pair), Some([_, _])))
                    }
                    _ => false,
                };
                (
                    !items.is_empty() && items.iter().all(is_block),
                    "tuples of a stack, a string and pairs",
                )
            }
            _ => return Ok(()),
        };
        ensure!(is_valid, "`!{}` must hold {shape}", kind.ll());
        Ok(())
    }

    /// Whether a tuple's operand is an integer constant.
    pub(super) fn is_md_int(&self, item: MdValue) -> bool {
        matches!(item, MdValue::Const(id)
            if matches!(self.module.constants[id].kind, ConstKind::Int(_) | ConstKind::WideInt(_)))
    }

    fn lone_int(&self, items: &[MdValue], ty: TypeId) -> Option<u64> {
        let &[MdValue::Const(id)] = items else { return None };
        let constant = &self.module.constants[id];
        constant.as_int().filter(|_| constant.ty == ty)
    }

    /// Checks half-open ranges that may wrap: they are not empty, in signed order, and apart.
    fn ranges(&self, kind: MdKind, items: &[MdValue], ty: TypeId) -> Check {
        let name = kind.ll();
        let bits = self.module.types.int_bits(ty).unwrap_or(0);
        let bound = |item: &MdValue| {
            let &MdValue::Const(id) = item else { return None };
            let constant = &self.module.constants[id];
            (constant.ty == ty && self.is_md_int(*item)).then_some(id)
        };
        ensure!(
            !items.is_empty()
                && items.len().is_multiple_of(2)
                && items.iter().all(|item| bound(item).is_some()),
            "`!{name}` must hold pairs of integers of type `{}`",
            self.spell(ty)
        );
        ensure!(items.chunks(2).all(|pair| pair[0] != pair[1]), "a range of `!{name}` is empty");
        if items.len() == 2 {
            return Ok(());
        }
        let signed = |id| {
            let unsigned: BigInt = match &self.module.constants[id].kind {
                ConstKind::WideInt(wide) => (**wide).clone().into(),
                _ => self.module.constants[id].as_int().unwrap_or(0).into(),
            };
            if unsigned.bit(u64::from(bits) - 1) {
                unsigned - (BigInt::from(1) << bits)
            } else {
                unsigned
            }
        };
        let mut bounds: Vec<BigInt> = items.iter().filter_map(bound).map(signed).collect();
        // Only the last range can wrap, and it must then end before the first starts.
        if bounds[bounds.len() - 1] < bounds[bounds.len() - 2] {
            bounds.rotate_right(1);
        }
        ensure!(
            bounds.is_sorted_by(|a, b| a < b),
            "the ranges of `!{name}` must be in order and apart"
        );
        Ok(())
    }

    fn profile(&self, body: &Body<'_>, inst: &Inst, items: &[MdValue]) -> Check {
        let name = items.first().and_then(|&name| self.module.md_text(name));
        let name = name.ok_or_else(|| fault!("`!prof` must start with its name"))?;
        match name {
            b"branch_weights" => {}
            b"VP" | b"unknown" => return Ok(()),
            _ => {
                return Err(fault!(
                    "`!prof` on an instruction is \"branch_weights\", \"VP\" or \"unknown\""
                ));
            }
        }
        let has_origin = matches!(items.get(1), Some(MdValue::Text(_)));
        let weights = &items[1 + usize::from(has_origin)..];
        let edges = body.operands(inst).iter().filter_map(|value| value.as_block()).count();
        let fits = match inst.op {
            Op::Invoke(_) => matches!(weights.len(), 1 | 2),
            Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr | Op::CallBr(_) => {
                weights.len() == edges
            }
            Op::Call(_) => weights.len() == 1,
            Op::Select => weights.len() == 2,
            _ => false,
        };
        ensure!(fits, "this `{}` cannot have {} branch weights", inst.op.ll(), weights.len());
        ensure!(
            weights.iter().all(|&weight| self.is_md_int(weight)),
            "a branch weight must be an integer"
        );
        Ok(())
    }

    fn alias_scopes(&self, scopes: &[MdValue]) -> Check {
        let metadata = &self.module.metadata;
        // A scope or a domain is known by a string or by itself, and may end in a description.
        let fields = |node: MdValue, count: usize| {
            let items = metadata.tuple(node)?;
            let is_identified = matches!(items.first()?, MdValue::Text(_)) || items[0] == node;
            let (fields, rest) = items.split_at_checked(count)?;
            (is_identified && matches!(rest, [] | [MdValue::Text(_)])).then_some(fields)
        };
        for &scope in scopes {
            let scope = fields(scope, 2).ok_or_else(|| {
                fault!("an alias scope must hold itself or a string, a domain, and at most a name")
            })?;
            // After LLVM 23, a flag may say that the scopes of a domain are disjoint.
            let is_flag = |item| matches!(item, MdValue::Const(id) if self.module.constants[id].ty == TypeId::I1);
            ensure!(
                fields(scope[1], 1).is_some()
                    || fields(scope[1], 2).is_some_and(|domain| is_flag(domain[1])),
                "an alias domain must hold itself or a string, and at most a name"
            );
        }
        Ok(())
    }

    fn access_groups(&self, node: MdId, items: &[MdValue]) -> Check {
        let metadata = &self.module.metadata;
        let is_group = |group: MdValue| {
            matches!(metadata.tuple(group), Some([]))
                && group.as_node().is_some_and(|id| metadata.is_distinct(id))
        };
        ensure!(
            is_group(MdValue::Node(node)) || items.iter().all(|&item| is_group(item)),
            "an access group must be an empty `distinct` node"
        );
        Ok(())
    }

    pub(super) fn global_attachments(&self, global: &Global<'_>) -> Check {
        let is_function = global.function().is_some();
        for attachment in &global.attachments {
            let AttachmentKind::Known(kind) = attachment.kind else { continue };
            let items = self.module.metadata.tuple(attachment.value).unwrap_or_default();
            match kind {
                MdKind::Prof if is_function => {
                    ensure!(global.body().is_some(), "a declaration cannot have `!prof`");
                    let name = items.first().and_then(|&name| self.module.md_text(name));
                    let is_valid = match (name, items.get(1)) {
                        (Some(b"unknown"), _) => true,
                        (
                            Some(b"function_entry_count" | b"synthetic_function_entry_count"),
                            count,
                        ) => {
                            matches!(count, Some(MdValue::Const(_)))
                        }
                        _ => false,
                    };
                    ensure!(is_valid, "`!prof` on a function must hold an entry count");
                }
                MdKind::KcfiType if is_function => {
                    ensure!(
                        self.lone_int(items, TypeId::I32).is_some(),
                        "`!kcfi_type` must hold one `i32`"
                    );
                }
                MdKind::Associated => {
                    ensure!(
                        matches!(*items, [MdValue::Const(id)] if self.is_pointer(self.module.constants[id].ty)),
                        "`!associated` must hold one pointer"
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }
}

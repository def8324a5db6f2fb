//! Follows stack slots and pointer arguments through constant offsets, and sorts their uses.

use super::Context;
use super::edit::Editor;
use crate::analysis::Cfg;
use crate::ir::{
    Arena, BlockId, Body, Entity, Inst, InstId, MetaOperand, Module, Op, Type, TypeId, Value,
    sign_extend,
};
use crate::vocabulary::{CastOp, Flags};

#[derive(Clone, Copy, PartialEq)]
pub struct Address {
    /// An argument, or an `alloca`.
    pub root: Value,
    pub offset: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum UseKind {
    /// Not volatile.
    Load(TypeId),
    /// Not volatile; the pointer is the address.
    Store(TypeId),
    /// Makes another pointer at a constant offset.
    Derive,
    Lifetime,
    /// The destination of a `memset` of this many constant bytes.
    Fill(u64),
    /// The destination of a `memcpy` or `memmove` of this many bytes.
    CopyTo(u64),
    /// The source of one.
    CopyFrom(u64),
    /// Anything else.
    Escape,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub user: InstId,
    pub offset: i64,
    pub kind: UseKind,
}

pub struct Pointers {
    addresses: Arena<InstId, Option<Address>>,
    /// The uses of each `alloca`, and then of each argument, in source order. Records are no uses.
    uses: Vec<Vec<Use>>,
}

impl Pointers {
    pub fn new(context: &Context<'_, '_>, body: &Body<'_>, cfg: &Cfg) -> Self {
        let mut pointers = Self {
            addresses: Arena::filled(None, body.insts.len()),
            uses: vec![Vec::new(); body.insts.len() + body.args.len()],
        };
        for (id, inst) in cfg.reverse_postorder().iter().flat_map(|&block| body.block_insts(block))
        {
            pointers.addresses[id] = match inst.op {
                Op::Alloca { .. } => Some(Address { root: Value::Inst(id), offset: 0 }),
                _ => pointers.derive(context, body, inst),
            };
        }
        for (user, inst) in body.insts.iter().filter(|(_, inst)| !matches!(inst.op, Op::Record(_)))
        {
            for (position, &operand) in body.operands(inst).iter().enumerate() {
                let (operand, is_wrapped) = match operand {
                    Value::Meta(id) => match body.meta_operands[id] {
                        MetaOperand::Local(value) => (value, true),
                        MetaOperand::Node(_) => continue,
                    },
                    _ => (operand, false),
                };
                let Some(Address { root, offset }) = pointers.address(operand) else { continue };
                let kind = match pointers.addresses[user] {
                    _ if is_wrapped => UseKind::Escape,
                    Some(derived) if derived.root == root => UseKind::Derive,
                    _ => use_kind(context, body, inst, position).unwrap_or(UseKind::Escape),
                };
                let index = pointers.index(root);
                pointers.uses[index].push(Use { user, offset, kind });
            }
        }
        pointers
    }

    fn index(&self, root: Value) -> usize {
        match root {
            Value::Arg(index) => self.addresses.len() + index as usize,
            _ => root.as_inst().map_or(0, Entity::index),
        }
    }

    /// Where a value of the studied body points, if that is known.
    pub fn address(&self, value: Value) -> Option<Address> {
        match value {
            Value::Inst(id) => self.addresses[id],
            Value::Arg(_) => Some(Address { root: value, offset: 0 }),
            _ => None,
        }
    }

    pub fn uses(&self, root: Value) -> &[Use] {
        &self.uses[self.index(root)]
    }

    fn derive(&self, context: &Context<'_, '_>, body: &Body<'_>, inst: &Inst) -> Option<Address> {
        let module = &*context.module;
        let Type::Ptr(_) = module.types[inst.ty] else { return None };
        let (&base, indices) = body.operands(inst).split_first()?;
        let mut address = self.address(base)?;
        let mut ty = match inst.op {
            Op::Gep { element } => element,
            Op::Cast(CastOp::BitCast) if module.type_of(body, base) == inst.ty => {
                return Some(address);
            }
            // Only a slot is sure to be the same memory in both spaces.
            Op::Cast(CastOp::AddrSpaceCast) => return address.root.as_inst().map(|_| address),
            _ => return None,
        };
        for (depth, &index) in indices.iter().enumerate() {
            let number = module.as_int(index)?;
            let step = if depth > 0 && module.types.fields(ty).is_some() {
                let offset = context.field_offset(ty, number as usize)?;
                ty = module.types.member(ty, number)?;
                i64::try_from(offset).ok()?
            } else {
                if depth > 0 {
                    let Type::Array { element, .. } = module.types[ty] else { return None };
                    ty = element;
                }
                let count =
                    sign_extend(number, module.types.int_bits(module.type_of(body, index))?);
                count.checked_mul(context.alloc_size(ty)?.try_into().ok()?)?
            };
            address.offset = address.offset.checked_add(step)?;
        }
        // Larger offsets wrap on some targets.
        i32::try_from(address.offset).is_ok().then_some(address)
    }
}

/// The `alloca`s of the entry block that hold one value, with its type. Those of other blocks may
/// run many times.
pub fn entry_slots<'b>(
    module: &'b Module<'_>,
    body: &'b Body<'_>,
) -> impl Iterator<Item = (InstId, TypeId)> + 'b {
    let is_single = |slot: &Inst| module.as_int(body.operands(slot)[0]) == Some(1);
    body.block_insts(BlockId::ENTRY).filter_map(move |(id, inst)| match inst.op {
        Op::Alloca { element, .. } if inst.flags.is_empty() && is_single(inst) => {
            Some((id, element))
        }
        _ => None,
    })
}

/// What the operand at `position` is to `inst`; `None` if it escapes there.
fn use_kind(
    context: &Context<'_, '_>,
    body: &Body<'_>,
    inst: &Inst,
    position: usize,
) -> Option<UseKind> {
    let module = &*context.module;
    let operands = body.operands(inst);
    match inst.op {
        _ if inst.flags.contains(Flags::VOLATILE) => None,
        Op::Load(_) => Some(UseKind::Load(inst.ty)),
        Op::Store(_) if position == 1 => Some(UseKind::Store(module.type_of(body, operands[0]))),
        Op::Call(call) if body.calls[call].bundles.len == 0 => {
            if is_lifetime_marker(module, operands[0]) {
                return Some(UseKind::Lifetime);
            }
            let name = module.intrinsic_name(operands[0])?;
            let &[_, _, source, len, is_volatile] = operands else { return None };
            let len = module.as_int(len).filter(|_| module.as_int(is_volatile) == Some(0))?;
            let is = |family: &str| {
                (name.strip_prefix(family.as_bytes())).is_some_and(|rest| {
                    rest.strip_prefix(b"inline.").unwrap_or(rest).starts_with(b"p")
                })
            };
            match position {
                1 if is("llvm.memset.") => module.as_int(source).map(|_| UseKind::Fill(len)),
                _ if !is("llvm.memcpy.") && !is("llvm.memmove.") => None,
                1 => Some(UseKind::CopyTo(len)),
                2 => Some(UseKind::CopyFrom(len)),
                _ => None,
            }
        }
        _ => None,
    }
}

pub fn is_lifetime_marker(module: &Module<'_>, callee: Value) -> bool {
    module.intrinsic_name(callee).is_some_and(|name| name.starts_with(b"llvm.lifetime."))
}

impl Use {
    /// Whether it is an atomic load or store.
    pub fn is_atomic(&self, body: &Body<'_>) -> bool {
        matches!(body.insts[self.user].op, Op::Load(access) | Op::Store(access) if access.ordering.is_some())
    }
}

/// Makes the pointer that is `offset` bytes past `base`, right before `anchor`.
pub fn emit_offset(
    context: &mut Context<'_, '_>,
    editor: &mut Editor<'_>,
    anchor: InstId,
    base: Value,
    offset: i64,
) -> Value {
    if offset == 0 {
        return base;
    }
    let ty = context.module.type_of(&editor.body, base);
    let operands = [base, context.int(TypeId::I64, offset)];
    Value::Inst(editor.emit(anchor, Op::Gep { element: TypeId::I8 }, ty, &operands))
}

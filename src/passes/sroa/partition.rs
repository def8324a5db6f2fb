//! Chooses the pieces of a slot, so that each access covers whole pieces.

use crate::ir::{Align, Body, Type, TypeId};
use crate::passes::pointers::{Use, UseKind};
use crate::passes::{Context, mem2reg};
use crate::stable_sort::Arrange;
use crate::vocabulary::FloatKind;

/// A slot with more pieces is better left in memory.
const MAX_PIECES: usize = 64;
/// The size of the largest integer that is made up for bytes of no known type.
const MAX_FILLER: u64 = 8;
/// The size of the largest scalar or vector that becomes a piece.
const MAX_LEAF: u64 = 256;

/// The bytes `start..end` of a slot, which hold a scalar or a vector.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    pub start: u64,
    pub end: u64,
    pub ty: TypeId,
}

impl Piece {
    pub fn size(self) -> u64 {
        self.end - self.start
    }

    pub fn align(self, context: &Context<'_, '_>) -> Align {
        context.abi_align(self.ty)
    }

    pub fn is_within(self, start: u64, end: u64) -> bool {
        start <= self.start && self.end <= end
    }

    fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// A scalar or vector in a value, with the indices that lead to it.
pub struct Leaf {
    pub piece: Piece,
    pub path: Vec<u32>,
}

/// The leaves of a `ty` at `start`; `None` if there are too many, or one has no fixed size.
pub fn leaves(context: &Context<'_, '_>, ty: TypeId, start: u64) -> Option<Vec<Leaf>> {
    let types = &context.module.types;
    let mut leaves = Vec::new();
    let mut pending = vec![(ty, start, Vec::new())];
    // Empty and nested aggregates cost steps without giving leaves.
    for _ in 0..4 * MAX_PIECES {
        let Some((ty, start, path)) = pending.pop() else { return Some(leaves) };
        let count = match (&types[ty], types.fields(ty)) {
            (_, Some(fields)) => fields.types.len(),
            (&Type::Array { len, .. }, _) => len.try_into().ok()?,
            (Type::Int(_) | Type::Float(_) | Type::Ptr(_) | Type::Vector { .. }, _) => {
                let size = context.store_size(ty).filter(|&size| size <= MAX_LEAF)?;
                let end = start.checked_add(size)?;
                leaves.push(Leaf { piece: Piece { start, end, ty }, path });
                continue;
            }
            _ => return None,
        };
        if leaves.len() + pending.len() + count.min(MAX_PIECES + 1) > MAX_PIECES {
            return None;
        }
        for index in (0..count).rev() {
            let member = types.member(ty, index as u64)?;
            let offset = match types[ty] {
                Type::Array { .. } => context.alloc_size(member)?.checked_mul(index as u64)?,
                _ => context.field_offset(ty, index)?,
            };
            pending.push((
                member,
                start.checked_add(offset)?,
                [&path[..], &[index as u32]].concat(),
            ));
        }
    }
    None
}

/// How a slot is used.
#[derive(Default)]
struct Accesses {
    /// The leaves of loads and stores.
    typed: Vec<Piece>,
    /// The ranges of `memset`, `memcpy` and `memmove`, and whether each is read.
    blocks: Vec<(u64, u64, bool)>,
    /// Whether a `memset` writes bytes other than zero.
    has_pattern: bool,
}

/// The pieces of a slot of type `ty`, in order; `None` if it is to stay as it is.
pub fn choose(
    context: &mut Context<'_, '_>,
    body: &Body<'_>,
    ty: TypeId,
    uses: &[Use],
) -> Option<Vec<Piece>> {
    let types = &context.module.types;
    if !types.is_aggregate(ty) && mem2reg::is_promotable(ty, uses) {
        return None;
    }
    let accesses = gather(context, body, context.alloc_size(ty)?, uses)?;
    let fields = untouched_fields(context, ty, &accesses);
    let mut cuts: Vec<u64> = (accesses.typed.iter().chain(&fields))
        .flat_map(|piece| [piece.start, piece.end])
        .chain(accesses.blocks.iter().flat_map(|&(start, end, _)| [start, end]))
        .collect();
    cuts.arrange();
    cuts.dedup();
    if cuts.len() > 2 * MAX_PIECES {
        return None;
    }
    let mut pieces = Vec::new();
    for range in cuts.windows(2) {
        let (start, end) = (range[0], range[1]);
        let around = |piece: &&Piece| piece.start <= start && end <= piece.end;
        let typed: Vec<Piece> = accesses.typed.iter().filter(around).copied().collect();
        let in_block = |read| {
            accesses
                .blocks
                .iter()
                .any(|block| block.0 <= start && end <= block.1 && block.2 == read)
        };
        let is_copied = in_block(true) || in_block(false);
        let field = fields.iter().find(around).filter(|_| is_copied);
        if !typed.is_empty() {
            pieces.push(unify(context, start, end, &typed, is_copied)?);
        } else if let Some(&field) = field.filter(|field| field.is_within(start, end)) {
            pieces.push(field);
        } else if field.is_some() || in_block(true) && in_block(false) {
            // Bytes that look like padding may be data of a union, on their way through.
            for start in (start..end).step_by(MAX_FILLER as usize).take(MAX_PIECES + 1) {
                pieces.push(integer(context, start, end.min(start + MAX_FILLER)));
            }
        }
    }
    (pieces.len() <= MAX_PIECES && keeps_pointers(context, ty, &accesses, &pieces))
        .then_some(pieces)
}

/// Whether no pointer outside address space 0 would be made from other bits, and none that is
/// more than its bits would be copied as something else.
fn keeps_pointers(
    context: &Context<'_, '_>,
    ty: TypeId,
    accesses: &Accesses,
    pieces: &[Piece],
) -> bool {
    let types = &context.module.types;
    if accesses.has_pattern && pieces.iter().any(|piece| is_other_pointer(context, piece.ty)) {
        return false;
    }
    let layout = context.layout.borrow();
    let (spaces, is_tagged) = (layout.non_integral_spaces.clone(), layout.has_tagged_memory);
    drop(layout);
    if spaces.is_empty() || accesses.blocks.is_empty() {
        return true;
    }
    let is_non_integral = |piece: &Piece| matches!(types[types.scalar(piece.ty)], Type::Ptr(space) if spaces.contains(&space));
    let is_copied = |piece: &Piece, read| {
        (accesses.blocks.iter()).any(|it| it.0 < piece.end && piece.start < it.1 && it.2 == read)
    };
    // In tagged memory, any bytes that pass through may be those of a pointer.
    let passes_through = |piece: &Piece| is_copied(piece, true) && is_copied(piece, false);
    if is_tagged && pieces.iter().any(|piece| passes_through(piece) && !is_non_integral(piece)) {
        return false;
    }
    leaves(context, ty, 0).is_some_and(|leaves| {
        let mut pointers = leaves.iter().map(|leaf| leaf.piece).filter(is_non_integral);
        pointers.all(|pointer| pieces.iter().all(|&it| it == pointer || !it.overlaps(pointer)))
    })
}

/// Whether it is a pointer outside address space 0. It can be copied as itself, but is never cast.
fn is_other_pointer(context: &Context<'_, '_>, ty: TypeId) -> bool {
    matches!(context.module.types[ty], Type::Ptr(1..))
}

fn gather(context: &Context<'_, '_>, body: &Body<'_>, size: u64, uses: &[Use]) -> Option<Accesses> {
    let mut accesses = Accesses::default();
    for (index, it) in uses.iter().enumerate() {
        let start = u64::try_from(it.offset).ok();
        match it.kind {
            UseKind::Derive | UseKind::Lifetime => {}
            UseKind::Load(ty) | UseKind::Store(ty) if !it.is_atomic(body) => {
                for Leaf { piece, .. } in leaves(context, ty, start?)? {
                    if piece.end > size || accesses.typed.len() > 4 * MAX_PIECES {
                        return None;
                    }
                    if !accesses.typed.contains(&piece) {
                        accesses.typed.push(piece);
                    }
                }
            }
            UseKind::Fill(len) | UseKind::CopyTo(len) | UseKind::CopyFrom(len) => {
                let is_within_slot = index > 0 && uses[index - 1].user == it.user;
                let end = start?.checked_add(len).filter(|&end| end <= size && !is_within_slot)?;
                let byte = body.operands(&body.insts[it.user])[2];
                accesses.has_pattern |= context.module.as_int(byte).is_some_and(|byte| byte != 0);
                accesses.blocks.push((start?, end, matches!(it.kind, UseKind::CopyFrom(_))));
            }
            _ => return None,
        }
    }
    accesses.blocks.arrange();
    accesses.blocks.dedup();
    Some(accesses)
}

/// The fields of the slot's type that only block operations reach. They give pieces their types.
fn untouched_fields(context: &Context<'_, '_>, ty: TypeId, accesses: &Accesses) -> Vec<Piece> {
    let fields = leaves(context, ty, 0).unwrap_or_default().into_iter().map(|leaf| leaf.piece);
    let is_untouched = |field: &Piece| !accesses.typed.iter().any(|access| access.overlaps(*field));
    let can_copy = |it: &Piece| is_plain_bits(context, it.ty) || is_other_pointer(context, it.ty);
    fields.filter(can_copy).filter(is_untouched).collect()
}

/// The piece `start..end`, which each of `accesses` covers, with a type that serves them all.
fn unify(
    context: &mut Context<'_, '_>,
    start: u64,
    end: u64,
    accesses: &[Piece],
    is_copied: bool,
) -> Option<Piece> {
    let types = &context.module.types;
    if let [only] = *accesses
        && only.is_within(start, end)
        && (!is_copied || is_other_pointer(context, only.ty))
    {
        return Some(only);
    }
    // Only integers are cut up. The other types would lose their provenance or their poison lanes.
    let (whole, wider): (Vec<Piece>, Vec<Piece>) =
        accesses.iter().partition(|it| it.is_within(start, end));
    let mut special =
        whole.iter().filter(|it| matches!(types[it.ty], Type::Ptr(_) | Type::Vector { .. }));
    let first_special = special.next();
    if special.next().is_some()
        || !accesses.iter().all(|it| is_plain_bits(context, it.ty))
        || !wider.iter().all(|it| types.int_bits(it.ty).is_some_and(|bits| bits <= 128))
    {
        return None;
    }
    Some(first_special.or(whole.first()).copied().unwrap_or_else(|| integer(context, start, end)))
}

/// Whether it fills whole bytes, and can be cast to an integer and back.
fn is_plain_bits(context: &Context<'_, '_>, ty: TypeId) -> bool {
    let types = &context.module.types;
    match types[types.scalar(ty)] {
        Type::Int(bits) => bits % 8 == 0,
        Type::Float(kind) => kind != FloatKind::PpcFp128,
        _ => ty == TypeId::PTR,
    }
}

fn integer(context: &mut Context<'_, '_>, start: u64, end: u64) -> Piece {
    Piece { start, end, ty: context.module.types.intern(Type::Int((end - start) as u32 * 8)) }
}

//! Attributes: where each may stand, on which types, and beside which others.

use super::{Check, Verifier, ensure, fault};
use crate::diag::printable;
use crate::ir::layout::{DataLayout, TypeLayout};
use crate::ir::{Arena, AttrList, AttrSetId, AttrValue, Attribute, Signature, Type, TypeId};
use crate::vocabulary::AttrKind::{self, *};
use crate::vocabulary::AttrPlaces;

/// A set of attribute kinds.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Kinds(u128);

const _: () = assert!(AttrKind::ALL.len() <= 128);

impl Kinds {
    pub const fn of(mut kinds: &[AttrKind]) -> Self {
        let mut bits = 0;
        while let [kind, rest @ ..] = kinds {
            bits |= 1 << *kind as u32;
            kinds = rest;
        }
        Self(bits)
    }

    pub fn has(self, kind: AttrKind) -> bool {
        self.0 >> kind as u32 & 1 != 0
    }

    /// The first kind that is in both sets.
    #[inline]
    pub fn shared(self, other: Self) -> Option<AttrKind> {
        AttrKind::ALL.get((self.0 & other.0).trailing_zeros() as usize).copied()
    }
}

const EXTENSIONS: Kinds = Kinds::of(&[SExt, ZExt]);

#[rustfmt::skip]
const ON_POINTERS: Kinds = Kinds::of(&[
    AllocatedPointer, ByRef, ByVal, Captures, DeadOnReturn, DeadOnReturnBytes, DeadOnUnwind,
    Dereferenceable, DereferenceableOrNull, ElementType, InAlloca, Initializes, Nest, NoAlias,
    NonNull, Preallocated, ReadNone, ReadOnly, StructRet, SwiftError, Writable,
]);
/// At most one parameter has each of these.
const UNIQUE: Kinds = Kinds::of(&[Nest, Returned, StructRet, SwiftSelf, SwiftAsync, SwiftError]);

/// A set holds at most one attribute of each row.
const EXCLUSIVE: &[&[AttrKind]] = &[
    &[ByVal, InAlloca, Preallocated, StructRet, Nest, ByRef],
    &[ByVal, InAlloca, Preallocated, InReg, Nest, ByRef],
    &[InAlloca, ReadOnly],
    &[StructRet, Returned],
    &[ZExt, SExt],
    &[ReadNone, ReadOnly, WriteOnly],
    &[Writable, ReadNone, ReadOnly],
    &[NoInline, AlwaysInline],
    &[OptimizeNone, OptimizeForDebugging, OptimizeForSize],
    &[OptimizeNone, OptimizeForDebugging, MinSize],
    &[SanitizeRealtime, SanitizeRealtimeBlocking],
];

struct Facts {
    kinds: Kinds,
    /// Where all its attributes may stand.
    places: AttrPlaces,
    /// The rules that hold wherever the set stands.
    anywhere: Check,
    /// The rules for the attributes of a function or call itself.
    on_function: Check,
    /// Whether it may stand on a `ptr`, as most sets do.
    suits_pointers: bool,
}

#[derive(Default)]
pub struct SetFacts(Arena<AttrSetId, Facts>);

impl SetFacts {
    pub fn kinds(&self, set: AttrSetId) -> Kinds {
        self.0[set].kinds
    }
}

impl Verifier<'_, '_> {
    pub(super) fn study_attribute_sets(&self) -> SetFacts {
        let mut layout = self.layout.clone();
        let mut study = |set: &[Attribute<'_>]| {
            let (mut kinds, mut places) = (Kinds::default(), AttrPlaces::all());
            for (kind, _) in known(set) {
                kinds.0 |= Kinds::of(&[kind]).0;
                places &= kind.places();
            }
            let anywhere = exclusions(kinds).and_then(|()| {
                known(set).try_for_each(|(kind, value)| self.argument(&mut layout, kind, value))
            });
            let suits_pointers = self.misfit(set, kinds, TypeId::PTR).is_none();
            Facts {
                kinds,
                places,
                anywhere,
                on_function: set.iter().try_for_each(custom_value).and_then(|()| sme_states(set)),
                suits_pointers,
            }
        };
        SetFacts(self.module.attributes.sets.iter().map(|(_, set)| study(set)).collect())
    }

    fn argument(&self, layout: &mut DataLayout, kind: AttrKind, value: &AttrValue) -> Check {
        match (kind, value) {
            (ByVal | ByRef | InAlloca | Preallocated, &AttrValue::Type(ty)) => {
                let name = kind.ll();
                ensure!(self.types.is_sized(ty), "`{name}` needs a type with a size");
                let size = layout.layout(&self.module.types, ty).map_or(0, TypeLayout::size);
                ensure!(size < 1 << 32, "a `{name}` argument must be smaller than 4 GiB");
            }
            (Initializes, AttrValue::Ranges(ranges)) => {
                ensure!(
                    !ranges.is_empty()
                        && ranges.iter().all(|range| range.0 < range.1)
                        && ranges.is_sorted_by(|a, b| a.1 < b.0),
                    "`initializes` needs ranges that are in order, apart and not empty"
                );
            }
            (NoFpClass, &AttrValue::Int(mask)) => {
                ensure!((1..=0x3ff).contains(&mask), "`nofpclass` has an invalid mask");
            }
            (AllocKind, &AttrValue::Int(bits)) => {
                let (action, modifiers) = (bits & 7, bits >> 3);
                ensure!(
                    action.is_power_of_two(),
                    "`allockind` needs one of alloc, realloc and free"
                );
                ensure!(action != 4 || modifiers == 0, "`allockind(\"free\")` takes no modifiers");
                ensure!(modifiers & 3 != 3, "`allockind` cannot be zeroed and uninitialized");
            }
            (VScaleRange, &AttrValue::Int(bits)) => {
                let (least, most) = ((bits >> 32) as u32, bits as u32);
                ensure!(
                    least.is_power_of_two()
                        && (most == 0 || most.is_power_of_two() && least <= most),
                    "`vscale_range` needs powers of two, the smaller first"
                );
            }
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn placed(&self, set: AttrSetId, place: AttrPlaces, what: &str) -> Check {
        let facts = &self.attributes.0[set];
        if facts.places.contains(place) && facts.anywhere.is_ok() {
            return Ok(());
        }
        self.misplaced(set, place, what)
    }

    #[cold]
    fn misplaced(&self, set: AttrSetId, place: AttrPlaces, what: &str) -> Check {
        match known(&self.module.attributes[set]).find(|(kind, _)| !kind.places().contains(place)) {
            Some((kind, _)) => {
                Err(fault!("the attribute `{}` does not apply to {what}", kind.ll()))
            }
            None => self.attributes.0[set].anywhere.clone(),
        }
    }

    /// Checks the attributes of a parameter or result against its type.
    fn typed(&self, set: AttrSetId, ty: TypeId) -> Check {
        let misfit = self.misfit(&self.module.attributes[set], self.attributes.kinds(set), ty);
        misfit.map_or(Ok(()), |kind| {
            let (name, ty) = (kind.ll(), self.spell(ty));
            Err(fault!(TypeMismatch: "the attribute `{name}` does not apply to `{ty}`"))
        })
    }

    /// The first of `kinds`, which are those of `set`, that does not apply to `ty`.
    fn misfit(&self, set: &[Attribute<'_>], kinds: Kinds, ty: TypeId) -> Option<AttrKind> {
        let unless = |fits: bool, needing: Kinds| kinds.shared(needing).filter(|_| !fits);
        let lone = |kind, fits: &dyn Fn() -> bool| (kinds.has(kind) && !fits()).then_some(kind);
        unless(self.module.types.int_or_byte_bits(ty).is_some(), EXTENSIONS)
            .or_else(|| lone(AllocAlign, &|| self.is_integer(ty)))
            .or_else(|| unless(self.is_pointer(ty), ON_POINTERS))
            .or_else(|| lone(NoUndef, &|| ty != TypeId::VOID))
            .or_else(|| lone(Align, &|| matches!(self.scalar(ty), Type::Ptr(_))))
            .or_else(|| lone(NoFpClass, &|| self.holds_floats(ty)))
            .or_else(|| {
                lone(Range, &|| match known(set).find(|(kind, _)| *kind == Range) {
                    Some((_, &AttrValue::Range(low, _))) => {
                        self.module.constants[low].ty == self.module.types.scalar(ty)
                    }
                    _ => false,
                })
            })
    }

    pub(super) fn holds_floats(&self, mut ty: TypeId) -> bool {
        let types = &self.module.types;
        if let Type::Struct(fields) = &types[ty]
            && let Some(&first) = fields.types.first()
            && fields.types.iter().all(|&field| field == first)
        {
            ty = first;
        }
        while let Type::Array { element, .. } = types[ty] {
            ty = element;
        }
        matches!(self.scalar(ty), Type::Float(_))
    }

    /// Checks the attributes of a function or call that has `count` parameters or arguments.
    pub(super) fn attribute_list(
        &self,
        list: &AttrList,
        signature: &Signature,
        count: usize,
        param_type: impl Fn(usize) -> TypeId,
        is_intrinsic: bool,
    ) -> Check {
        let result = signature.result;
        ensure!(list.params.len() <= count, "there are attributes after the last parameter");
        if list.result != AttrSetId::EMPTY {
            self.placed(list.result, AttrPlaces::RESULT, "a result")?;
            self.typed(list.result, result)?;
        }
        let mut seen = Kinds::default();
        for (index, &set) in list.params.iter().enumerate() {
            if set == AttrSetId::EMPTY {
                continue;
            }
            let (kinds, ty) = (self.attributes.kinds(set), param_type(index));
            self.placed(set, AttrPlaces::PARAM, "a parameter")?;
            if ty != TypeId::PTR || !self.attributes.0[set].suits_pointers {
                self.typed(set, ty)?;
            }
            if let Some(kind) = kinds.shared(Kinds(seen.0 & UNIQUE.0)) {
                return Err(fault!("only one parameter can be `{}`", kind.ll()));
            }
            seen.0 |= kinds.0;
            ensure!(
                !kinds.has(StructRet) || index < 2,
                "`sret` must be on one of the first two parameters"
            );
            ensure!(
                !kinds.has(InAlloca) || [signature.params.len(), count].contains(&(index + 1)),
                "`inalloca` must be on the last parameter"
            );
            ensure!(!kinds.has(ImmArg) || is_intrinsic, "`immarg` applies only to intrinsics");
            ensure!(
                !kinds.has(Returned) || self.casts_losslessly(ty, result),
                TypeMismatch: "a `returned` parameter must have the type of the result"
            );
        }
        self.placed(list.function, AttrPlaces::FUNCTION, "a function")?;
        let facts = &self.attributes.0[list.function];
        facts.on_function.clone()?;
        let number = |kind| match self.module.attributes.get(list.function, kind) {
            Some(&AttrValue::Int(bits)) => Some(bits),
            _ => None,
        };
        ensure!(
            !facts.kinds.has(OptimizeNone) || facts.kinds.has(NoInline),
            "`optnone` needs `noinline`"
        );
        // Bit 1 says that the memory of arguments may be written.
        ensure!(
            !seen.has(Writable) || number(Memory).is_none_or(|effects| effects & 2 != 0),
            "`writable` needs a `memory` attribute that allows `argmem: write`"
        );
        if facts.kinds.has(AllocSize) {
            let bits = number(AllocSize).unwrap_or(0);
            let is_size = |index: u32| {
                (index as usize) < count && self.is_integer(param_type(index as usize))
            };
            ensure!(
                is_size((bits >> 32) as u32) && (bits as u32 == u32::MAX || is_size(bits as u32)),
                "`allocsize` must name integer parameters"
            );
        }
        Ok(())
    }

    fn casts_losslessly(&self, from: TypeId, to: TypeId) -> bool {
        let is_register = |ty| self.shape(ty).is_some() || self.module.types[ty] == Type::X86Amx;
        from == to || is_register(from) && is_register(to) && self.bits(from) == self.bits(to)
    }
}

fn known<'s>(set: &'s [Attribute<'_>]) -> impl Iterator<Item = (AttrKind, &'s AttrValue)> {
    set.iter().filter_map(|attribute| match attribute {
        Attribute::Known(kind, value) => Some((*kind, value)),
        Attribute::Custom(..) => None,
    })
}

fn exclusions(kinds: Kinds) -> Check {
    for row in EXCLUSIVE {
        let mut present = row.iter().filter(|&&kind| kinds.has(kind));
        if let (Some(a), Some(b)) = (present.next(), present.next()) {
            return Err(fault!("the attributes `{}` and `{}` exclude each other", a.ll(), b.ll()));
        }
    }
    Ok(())
}

/// A function treats each part of the state of Arm's matrix extension in one way.
fn sme_states(set: &[Attribute<'_>]) -> Check {
    const WAYS: [&str; 3] = [
        "pstate_sm_enabled pstate_sm_compatible",
        "new_za in_za out_za inout_za preserves_za za_state_agnostic",
        "new_zt0 in_zt0 out_zt0 inout_zt0 preserves_zt0 za_state_agnostic",
    ];
    let marks = Vec::from_iter(set.iter().filter_map(|it| it.name().strip_prefix(b"aarch64_")));
    for ways in WAYS.iter().filter(|_| marks.len() > 1) {
        let mut present = ways.split(' ').filter(|way| marks.contains(&way.as_bytes()));
        if let (Some(a), Some(b)) = (present.next(), present.next()) {
            return Err(fault!(
                "the attributes \"aarch64_{a}\" and \"aarch64_{b}\" exclude each other"
            ));
        }
    }
    Ok(())
}

/// Checks the string attributes whose values LLVM defines.
fn custom_value(attribute: &Attribute<'_>) -> Check {
    let Attribute::Custom(key, value) = attribute else { return Ok(()) };
    let text = str::from_utf8(value).unwrap_or("?");
    let is_valid = match &**key {
        b"frame-pointer" => {
            matches!(text, "all" | "non-leaf" | "non-leaf-no-reserve" | "none" | "reserved")
        }
        b"sign-return-address" => matches!(text, "none" | "all" | "non-leaf"),
        b"sign-return-address-key" => matches!(text, "a_key" | "b_key"),
        b"patchable-function-prefix" | b"patchable-function-entry" | b"warn-stack-size" => {
            text.parse::<u32>().is_ok()
        }
        b"less-precise-fpmad"
        | b"no-infs-fp-math"
        | b"no-inline-line-tables"
        | b"no-jump-tables"
        | b"no-nans-fp-math"
        | b"no-signed-zeros-fp-math"
        | b"profile-sample-accurate"
        | b"use-sample-profile" => matches!(text, "" | "true" | "false"),
        b"denormal-fp-math" | b"denormal-fp-math-f32" => text.splitn(2, ',').all(|mode| {
            matches!(mode, "" | "ieee" | "preserve-sign" | "positive-zero" | "dynamic")
        }),
        b"target-features" => text.split_terminator(',').all(|name| name.starts_with(['+', '-'])),
        _ => true,
    };
    ensure!(is_valid, "`{}` is not a value of \"{}\"", printable(value), printable(key));
    Ok(())
}

//! What each type may hold, and what the other checks ask about types.

use super::{Check, Errors, Verifier, ensure, fault};
use crate::ir::{Arena, MAX_INT_BITS, Module, Offset, Op, Type, TypeId, Types};

#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    Unseen,
    Open,
    Done,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    progress: Progress,
    sized: bool,
    scalable: bool,
    /// A malformed type that it holds, or is.
    culprit: Option<TypeId>,
}

pub struct TypeFacts(Arena<TypeId, Facts>);

impl TypeFacts {
    /// Fails if any type is malformed.
    pub fn new(module: &Module<'_>) -> Result<Self, Errors> {
        let types = &module.types;
        let mut facts = Self(Arena::filled(Facts::default(), types.table.len()));
        let mut faults = Vec::new();
        // Depth first with a stack of its own, since named structs chain to any length.
        let mut stack = Vec::new();
        for (root, _) in types.table.iter() {
            stack.push((root, false));
            while let Some((ty, parts_done)) = stack.pop() {
                if parts_done {
                    if let Err(fault) = facts.finish(module, ty) {
                        facts.0[ty].culprit = Some(ty);
                        faults.push((ty, fault));
                    }
                } else if facts.0[ty].progress == Progress::Unseen {
                    facts.0[ty].progress = Progress::Open;
                    stack.push((ty, true));
                    stack.extend(parts(types, ty).map(|part| (part, false)));
                }
            }
        }
        if faults.is_empty() {
            return Ok(facts);
        }
        let uses = facts.first_uses(module);
        Err(Errors(faults.into_iter().map(|(ty, fault)| fault.at(uses[ty].unwrap_or(0))).collect()))
    }

    fn finish(&mut self, module: &Module<'_>, ty: TypeId) -> Check {
        let types = &module.types;
        let held = || parts(types, ty).map(|part| self.0[part]);
        let is_recursive = held().any(|part| part.progress == Progress::Open);
        let holds_scalable = held().any(|part| part.scalable);
        let (sized, scalable) = match &types[ty] {
            Type::Int(_) | Type::Float(_) | Type::Ptr(_) | Type::X86Amx => (true, false),
            Type::Byte(_) | Type::Target(_) => (true, false),
            Type::Vector { scalable, .. } => (true, *scalable),
            Type::Array { element, .. } => (self.0[*element].sized, holds_scalable),
            Type::Struct(_) | Type::Named(_) => {
                let sized = types.fields(ty).is_some_and(|fields| {
                    let is_uniform = || fields.types.iter().all(|&field| field == fields.types[0]);
                    held().all(|field| field.sized) && (!holds_scalable || is_uniform())
                });
                (sized, holds_scalable)
            }
            _ => (false, false),
        };
        let culprit = held().find_map(|part| part.culprit);
        self.0[ty] = Facts { progress: Progress::Done, sized, scalable, culprit };
        ensure!(!is_recursive, "`{}` contains itself", types.describe(ty));
        check_parts(module, ty)
    }

    /// Where each malformed type is first used. Types have no place of their own.
    fn first_uses(&self, module: &Module<'_>) -> Arena<TypeId, Option<Offset>> {
        let mut uses: Arena<TypeId, _> = Arena::filled(None, self.0.len());
        let mut note = |ty: TypeId, offset| {
            if let Some(culprit) = self.0[ty].culprit {
                uses[culprit].get_or_insert(offset);
            }
        };
        for global in &module.globals.items {
            note(global.value_type, global.offset);
            for inst in global.body().into_iter().flat_map(|body| &body.insts.items) {
                match inst.op {
                    Op::Alloca { element, .. } | Op::Gep { element } => note(element, inst.offset),
                    _ => note(inst.ty, inst.offset),
                }
            }
        }
        uses
    }

    pub fn is_sized(&self, ty: TypeId) -> bool {
        self.0[ty].sized
    }

    /// Whether it is, or holds, a scalable vector.
    pub fn is_scalable(&self, ty: TypeId) -> bool {
        self.0[ty].scalable
    }
}

fn parts<'t>(types: &'t Types<'_>, ty: TypeId) -> impl Iterator<Item = TypeId> + 't {
    let (first, rest): (_, &[TypeId]) = match &types[ty] {
        Type::Array { element, .. } | Type::Vector { element, .. } => (Some(*element), &[]),
        Type::Function(signature) => (Some(signature.result), &signature.params),
        Type::Target(target) => (None, &target.types),
        _ => (None, types.fields(ty).map_or(&[], |fields| &fields.types)),
    };
    first.into_iter().chain(rest.iter().copied())
}

fn check_parts(module: &Module<'_>, ty: TypeId) -> Check {
    use Type::*;
    let types = &module.types;
    let is_data = |part| !matches!(types[part], Void | Label | Metadata | Token | Function(_));
    let misfit = match &types[ty] {
        Int(bits) | Byte(bits) => {
            ensure!((1..=MAX_INT_BITS).contains(bits), "an integer cannot have {bits} bits");
            None
        }
        &Vector { len, element, .. } => {
            ensure!(len > 0, "a vector needs at least one element");
            (!matches!(types[element], Int(_) | Byte(_) | Float(_) | Ptr(_) | Target(_)))
                .then_some(element)
        }
        &Array { element, .. } => {
            (!is_data(element) || types[element] == X86Amx).then_some(element)
        }
        Struct(_) | Named(_) => parts(types, ty).find(|&field| !is_data(field)),
        Function(signature) => match types[signature.result] {
            Label | Metadata | Function(_) => Some(signature.result),
            _ => (signature.params.iter().copied())
                .find(|&param| matches!(types[param], Void | Label | Function(_))),
        },
        _ => None,
    };
    misfit.map_or(Ok(()), |part| {
        Err(fault!("`{}` cannot be a part of `{}`", types.describe(part), types.describe(ty)))
    })
}

impl Verifier<'_, '_> {
    pub(super) fn spell(&self, ty: TypeId) -> String {
        self.module.types.describe(ty)
    }

    /// `what` names the value that has the type `found`.
    #[inline]
    pub(super) fn expect_type(&self, what: &str, found: TypeId, wanted: TypeId) -> Check {
        ensure!(
            found == wanted,
            TypeMismatch: "{what} has type `{}`, but must have type `{}`",
            self.spell(found),
            self.spell(wanted)
        );
        Ok(())
    }

    pub(super) fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Ptr(_))
    }

    pub(super) fn is_integer(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Int(_))
    }

    /// The type itself, or its element if it is a vector.
    pub(super) fn scalar(&self, ty: TypeId) -> &Type<'_> {
        let types = &self.module.types;
        match &types[ty] {
            Type::Vector { element, .. } => &types[*element],
            scalar => scalar,
        }
    }

    pub(super) fn shape(&self, ty: TypeId) -> Option<(u32, bool)> {
        self.module.types.vector_shape(ty)
    }
}

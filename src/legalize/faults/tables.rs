//! The types and constants that have no form, and those that contain one.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::code;
use super::formless::changes_shape;
use crate::analysis::{AddressedBlocks, Cfg};
use crate::intrinsic::{Intrinsic, Standing};
use crate::ir::{
    Arena, AttrListId, AttrValue, Attribute, ConstId, ConstKind, Constant, GlobalId, GlobalKind,
    Module, Op, Type, TypeId, Value,
};
use crate::legalize::context::Context;
use crate::options::MlirVersion;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{FloatKind, Linkage};

/// A mask is spelled lane by lane, however short the input's `zeroinitializer` is.
pub const MOST_LANES: u32 = 1 << 16;
pub const TOO_MANY_LANES: &str = "a uniform shuffle of more than 65536 lanes";

const SCOPE_DECLARATION: &[u8] = b"llvm.experimental.noalias.scope.decl";

/// Each table is sparse, and most often empty.
#[derive(Default)]
pub struct Tables {
    types: FxHashMap<TypeId, &'static str>,
    constants: FxHashMap<ConstId, &'static str>,
    /// The constants that hold the address of an ifunc.
    ifuncs: FxHashSet<ConstId>,
    has_unknown_targets: bool,
    pub addressed: AddressedBlocks,
    /// The intrinsics of which a call may have no form.
    doubtful: Arena<GlobalId, bool>,
    scope_declaration: Option<GlobalId>,
    pub(super) listed: OnceLock<FxHashSet<GlobalId>>,
}

/// The name of `ty`, if it is a target type of which the dialect assumes nothing.
pub fn unknown_target<'m>(module: &'m Module<'_>, ty: TypeId) -> Option<&'m [u8]> {
    let Type::Target(target) = &module.types[ty] else { return None };
    (!target.name.starts_with(b"spirv.")).then_some(&target.name)
}

impl Tables {
    pub fn new(cx: &Context<'_, '_>) -> Self {
        let mut tables = Self { addressed: AddressedBlocks::new(cx.module), ..Self::default() };
        tables.check_types(cx);
        tables.check_constants(cx);
        for (id, global) in cx.module.globals.iter() {
            let name = global.intrinsic_name();
            let (types, llvm) = (&cx.module.types, cx.release.llvm());
            let is_doubtful = |name| {
                let standing = types
                    .signature(global.value_type)
                    .map(|it| Standing::of(types, name, it, llvm));
                cx.release < MlirVersion::V22
                    || matches!(standing, Some(Standing::TooNew | Standing::OtherType))
                    || Intrinsic::find(name).is_some_and(|it| it.family.since > cx.release.llvm())
            };
            tables.doubtful.push(name.is_some_and(is_doubtful));
            tables.scope_declaration = tables
                .scope_declaration
                .or(name.filter(|&it| it == SCOPE_DECLARATION).and(Some(id)));
        }
        tables
    }

    /// Whether any instruction may be at fault, whatever it does.
    pub fn has_faults(&self) -> bool {
        !self.types.is_empty() || !self.constants.is_empty() || self.has_unknown_targets
    }

    #[inline]
    pub fn is_doubtful(&self, callee: GlobalId) -> bool {
        self.doubtful[callee]
    }

    /// Whether it is the one common intrinsic with a metadata operand, which always has a form.
    #[inline]
    pub fn takes_scopes(&self, callee: GlobalId) -> bool {
        self.scope_declaration == Some(callee)
    }

    pub fn of_type(&self, ty: TypeId) -> Option<&'static str> {
        self.types.get(&ty).copied()
    }

    pub fn of_constant(&self, constant: ConstId) -> Option<&'static str> {
        self.constants.get(&constant).copied()
    }

    /// The exporter makes ifuncs after it has evaluated initializers, and crashes on one there.
    pub fn of_initializer(&self, value: ConstId) -> Option<&'static str> {
        let ifunc =
            self.ifuncs.contains(&value).then_some("the address of an ifunc in an initializer");
        self.of_constant(value).or(ifunc)
    }

    /// Of the types that attributes name.
    pub fn of_list(&self, module: &Module<'_>, list: AttrListId) -> Option<&'static str> {
        let sets = module.attributes[list].params.iter().filter(|_| !self.types.is_empty());
        sets.flat_map(|&set| &module.attributes[set]).find_map(|attribute| match attribute {
            Attribute::Known(_, AttrValue::Type(ty)) => self.of_type(*ty),
            _ => None,
        })
    }

    fn check_types(&mut self, cx: &Context<'_, '_>) {
        let types = &cx.module.types;
        let mut pending = Vec::new();
        for (id, ty) in types.table.iter() {
            self.has_unknown_targets |= unknown_target(cx.module, id).is_some();
            let construct = match (ty, &types[types.scalar(id)]) {
                (Type::X86Amx, _) if !cx.has(Feature::X86Amx) => "the type `x86_amx`",
                (Type::Byte(_), _) if cx.options.lossless => "a byte type",
                (Type::Vector { .. }, Type::Target(_)) => "a vector of a target type",
                (Type::Vector { .. }, Type::Float(FloatKind::PpcFp128))
                    if cx.has(Feature::BuiltinVectors) =>
                {
                    "a vector of `ppc_fp128`"
                }
                _ => continue,
            };
            pending.push((id, construct));
        }
        if pending.is_empty() {
            return;
        }
        let mut holders = FxHashMap::<_, Vec<_>>::default();
        for (id, ty) in types.table.iter() {
            let parts = match ty {
                Type::Function(signature) => [&signature.params[..], &[signature.result]].concat(),
                Type::Target(target) => target.types.to_vec(),
                _ => types.members(id).to_vec(),
            };
            parts.into_iter().for_each(|part| holders.entry(part).or_default().push(id));
        }
        while let Some((id, construct)) = pending.pop() {
            self.types.entry(id).or_insert(construct);
            pending.extend(
                holders.remove(&id).into_iter().flatten().map(|holder| (holder, construct)),
            );
        }
    }

    fn check_constants(&mut self, cx: &Context<'_, '_>) {
        let module = &*cx.module;
        let has_ifuncs =
            module.globals.items.iter().any(|it| matches!(it.kind, GlobalKind::IFunc(_)));
        let (mut has_indirect_branch, mut graphs) = (FxHashMap::default(), FxHashMap::default());
        for (id, constant) in module.constants.table.iter() {
            let mut fault = own_fault(cx, constant);
            if let ConstKind::BlockAddress(function, block) = constant.kind {
                let body = module.globals[function].body().into_iter();
                let branches =
                    || body.flat_map(|it| &it.insts.items).any(|it| it.op == Op::IndirectBr);
                // A number can stand for an address only if that is all that it is used for.
                if !cx.has(Feature::BlockAddresses)
                    && (cx.options.lossless
                        || !*has_indirect_branch.entry(function).or_insert_with(branches))
                {
                    fault = Some("`blockaddress` of a function without `indirectbr`");
                }
                // MLIR's passes delete such a block, and then reject its address unless that is carried.
                if let Some(body) = module.globals[function].body().filter(|_| cx.options.lossless)
                    && !graphs.entry(function).or_insert_with(|| Cfg::new(body)).is_reachable(block)
                {
                    fault = Some("`blockaddress` of an unreachable block");
                }
            }
            if !self.types.is_empty() {
                let element = match &constant.kind {
                    ConstKind::Expr(expr) => code::element_type(expr.op),
                    _ => None,
                };
                fault = fault
                    .or([constant.ty].into_iter().chain(element).find_map(|it| self.of_type(it)));
            }
            if !self.constants.is_empty() {
                fault = fault.or(constant.parts().iter().find_map(|&part| self.of_constant(part)));
            }
            self.constants.extend(fault.map(|fault| (id, fault)));
            let is_ifunc =
                |global: GlobalId| matches!(module.globals[global].kind, GlobalKind::IFunc(_));
            if has_ifuncs
                && (constant.kind.global().is_some_and(is_ifunc)
                    || constant.parts().iter().any(|part| self.ifuncs.contains(part)))
            {
                self.ifuncs.insert(id);
            }
        }
    }
}

fn own_fault(cx: &Context<'_, '_>, constant: &Constant<'_>) -> Option<&'static str> {
    let (module, layout) = (&*cx.module, &cx.layout);
    Some(match constant.kind {
        _ if cx.options.lossless && changes_shape(module, constant) => "this shape of constant",
        ConstKind::NoCfi(_) => "`no_cfi`",
        ConstKind::PtrAuth(_) => "`ptrauth`",
        ConstKind::Zero if unknown_target(module, constant.ty).is_some() => {
            "`zeroinitializer` of this target type"
        }
        ConstKind::Splat(element) if module.constants[element].bits().is_none() => {
            module.types.vector_shape(constant.ty).filter(|&(len, _)| len > MOST_LANES)?;
            TOO_MANY_LANES
        }
        ConstKind::DsoLocalEquivalent(function) => match &module.globals[function] {
            _ if !cx.has(Feature::DsoLocalEquivalent) => "`dso_local_equivalent`",
            _ if cx.is_displaced(function) => {
                "`dso_local_equivalent` outside the program's address space"
            }
            global
                if matches!(global.kind, GlobalKind::IFunc(_))
                    || global.properties.linkage == Linkage::ExternWeak =>
            {
                "`dso_local_equivalent` of an ifunc or an `extern_weak` function"
            }
            _ => return None,
        },
        ConstKind::BlockAddress(function, _) if cx.is_displaced(function) => {
            "`blockaddress` outside the program's address space"
        }
        // The exporter holds its place with a global variable, which must have its type.
        ConstKind::BlockAddress(..)
            if cx.has(Feature::BlockAddresses)
                && layout.global_address_space != layout.program_address_space =>
        {
            "`blockaddress` where variables have another address space than code"
        }
        ConstKind::Expr(ref expr) => {
            let operands =
                expr.operands.iter().map(|&id| (Value::Const(id), module.constants[id].ty));
            code::pure_fault(module, expr.op, constant.ty, operands)?
        }
        _ => return None,
    })
}

//! Linkage, initializers, aliases, ifuncs, and the variables that LLVM itself reads.

use super::{Check, Errors, Verifier, ensure, fault};
use crate::ir::{
    Arena, ConstId, ConstKind, Global, GlobalId, GlobalKind, Module, Op, Type, TypeId, Variable,
};
use crate::vocabulary::{DllStorage, Linkage, Visibility};

/// Whether it is one of the lists of constructors or of used symbols.
pub fn is_list_for_llvm(global: &Global<'_>) -> bool {
    matches!(global.kind, GlobalKind::Variable(_))
        && matches!(
            global.name.text(),
            Some(
                b"llvm.global_ctors" | b"llvm.global_dtors" | b"llvm.used" | b"llvm.compiler.used"
            )
        )
}

fn is_declaration(global: &Global<'_>) -> bool {
    match &global.kind {
        GlobalKind::Variable(variable) => variable.initializer.is_none(),
        GlobalKind::Function(function) => function.body.is_none(),
        GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
    }
}

/// Whether the linker must find its definition elsewhere.
fn is_defined_elsewhere(global: &Global<'_>) -> bool {
    is_declaration(global) || global.properties.linkage == Linkage::AvailableExternally
}

/// The global that a constant address is based on.
fn base_global(module: &Module<'_>, mut address: ConstId) -> Option<GlobalId> {
    loop {
        match &module.constants[address].kind {
            ConstKind::Global(global) => return Some(*global),
            ConstKind::Expr(expr)
                if matches!(expr.op, Op::Cast(_) | Op::Gep { .. } | Op::Binary(_)) =>
            {
                address = *expr.operands.first()?;
            }
            _ => return None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Unseen,
    Cycle,
    /// `None` if the address is not based on a global.
    Object(Option<GlobalId>),
}

/// What each global stands for, once aliases are followed.
pub struct AliasFacts(Arena<GlobalId, Target>);

impl AliasFacts {
    pub fn new(module: &Module<'_>) -> Self {
        let mut targets: Arena<GlobalId, _> = Arena::filled(Target::Unseen, module.globals.len());
        let mut chain = Vec::new();
        for mut id in module.globals.ids() {
            let target = loop {
                if targets[id] != Target::Unseen {
                    break targets[id];
                }
                // This is what the walk finds if it comes back here.
                targets[id] = Target::Cycle;
                chain.push(id);
                let GlobalKind::Alias(aliasee) = module.globals[id].kind else {
                    break Target::Object(Some(id));
                };
                let Some(next) = base_global(module, aliasee) else { break Target::Object(None) };
                id = next;
            };
            chain.drain(..).for_each(|link| targets[link] = target);
        }
        Self(targets)
    }
}

impl Verifier<'_, '_> {
    pub(super) fn global(&self, id: GlobalId) -> Errors {
        let global = &self.module.globals[id];
        let mut errors = Errors::default();
        errors.note(global.offset, linkage(global));
        errors.note(global.offset, self.global_attachments(global));
        let check = match &global.kind {
            GlobalKind::Variable(variable) => self.variable(global, variable),
            GlobalKind::Alias(aliasee) => self.alias(id, *aliasee),
            GlobalKind::IFunc(resolver) => self.ifunc(*resolver),
            GlobalKind::Function(function) => self.function(global, function, &mut errors),
        };
        errors.note(global.offset, check);
        errors
    }

    fn variable(&self, global: &Global<'_>, variable: &Variable<'_>) -> Check {
        use Type::*;
        let ty = global.value_type;
        ensure!(
            !matches!(self.module.types[ty], Void | Label | Metadata | Token | X86Amx | Function(_))
                && !self.types.is_scalable(ty),
            TypeMismatch: "a global variable cannot have type `{}`", self.spell(ty)
        );
        ensure!(
            global.properties.linkage != Linkage::Appending
                || matches!(self.module.types[ty], Array { .. }),
            "only an array can have `appending` linkage"
        );
        let Some(id) = variable.initializer else { return Ok(()) };
        let initializer = &self.module.constants[id];
        self.expect_type("the initializer", initializer.ty, ty)?;
        ensure!(self.types.is_sized(ty), "an initializer needs a type with a size");
        if global.properties.linkage == Linkage::Common {
            ensure!(
                initializer.is_zero() && !variable.constant && global.properties.comdat.is_none(),
                "a `common` variable must be zero, not `constant`, and in no comdat"
            );
        }
        self.constants.check_value(id)?;
        if is_list_for_llvm(global) { self.list_for_llvm(global, id) } else { Ok(()) }
    }

    fn list_for_llvm(&self, global: &Global<'_>, initializer: ConstId) -> Check {
        let (module, name) = (self.module, &global.name);
        ensure!(global.properties.linkage == Linkage::Appending, "`@{name}` must be `appending`");
        let Type::Array { len, element } = module.types[global.value_type] else { return Ok(()) };
        if name.text().is_some_and(|name| name.ends_with(b"tors")) {
            let fits = matches!(
                module.types.fields(element).map(|fields| &*fields.types),
                Some(&[TypeId::I32, function, data]) if self.is_pointer(function) && self.is_pointer(data)
            );
            ensure!(fits, TypeMismatch: "`@{name}` must be an array of `{{ i32, ptr, ptr }}`");
            return Ok(());
        }
        ensure!(self.is_pointer(element), TypeMismatch: "`@{name}` must be an array of pointers");
        let members = module.constants[initializer].parts();
        let is_named = |&member: &ConstId| {
            base_global(module, member).is_some_and(|id| module.globals[id].name.text().is_some())
        };
        ensure!(
            members.len() as u64 == len && members.iter().all(is_named),
            "each member of `@{name}` must be a global with a name"
        );
        Ok(())
    }

    fn alias(&self, id: GlobalId, aliasee: ConstId) -> Check {
        let module = self.module;
        let (alias, constant) = (&module.globals[id], &module.constants[aliasee]);
        self.constants.check_value(aliasee)?;
        ensure!(
            module.types[constant.ty] == Type::Ptr(alias.properties.address_space),
            TypeMismatch: "an alias and its target must be pointers into one address space"
        );
        ensure!(
            matches!(constant.kind, ConstKind::Global(_) | ConstKind::Expr(_)),
            "an alias must point to a global or a constant expression"
        );
        ensure!(self.aliases.0[id] != Target::Cycle, "aliases cannot form a cycle");
        let Some(target) = base_global(module, aliasee) else { return Ok(()) };
        let target = &module.globals[target];
        if alias.properties.linkage == Linkage::AvailableExternally {
            ensure!(
                target.properties.linkage == Linkage::AvailableExternally,
                "an `available_externally` alias must point to a global that is so too"
            );
        } else {
            ensure!(!is_defined_elsewhere(target), "an alias must point to a definition");
        }
        ensure!(
            !matches!(target.kind, GlobalKind::Alias(_))
                || !target.properties.linkage.is_replaceable(),
            "an alias cannot point to an alias that the linker may replace"
        );
        Ok(())
    }

    fn ifunc(&self, resolver: ConstId) -> Check {
        let module = self.module;
        self.constants.check_value(resolver)?;
        let resolver = match base_global(module, resolver).map(|base| self.aliases.0[base]) {
            Some(Target::Object(Some(object))) => Some(&module.globals[object]),
            _ => None,
        };
        let resolver = resolver
            .filter(|resolver| resolver.function().is_some() && !is_defined_elsewhere(resolver))
            .ok_or_else(|| fault!("the resolver of an ifunc must be a function definition"))?;
        let signature = module.types.signature(resolver.value_type);
        ensure!(
            signature.is_some_and(|signature| self.is_pointer(signature.result)),
            TypeMismatch: "the resolver of an ifunc must return a pointer"
        );
        Ok(())
    }
}

fn linkage(global: &Global<'_>) -> Check {
    use Linkage::*;
    let properties = &global.properties;
    let (linkage, visibility) = (properties.linkage, properties.visibility);
    let (what, is_allowed) = match &global.kind {
        _ if is_declaration(global) => ("a declaration", matches!(linkage, External | ExternWeak)),
        GlobalKind::Variable(_) => ("a variable", true),
        GlobalKind::Function(_) => {
            ("a function", !matches!(linkage, Appending | Common | ExternWeak))
        }
        GlobalKind::Alias(_) => ("an alias", !matches!(linkage, Appending | Common | ExternWeak)),
        GlobalKind::IFunc(_) => {
            ("an ifunc", !matches!(linkage, Appending | Common | ExternWeak | AvailableExternally))
        }
    };
    ensure!(is_allowed, "{what} cannot have `{}` linkage", linkage.ll());
    ensure!(
        !linkage.is_local()
            || visibility == Visibility::Default && properties.dll_storage.is_none(),
        "a symbol with `{}` linkage can have no visibility or DLL storage",
        linkage.ll()
    );
    ensure!(
        properties.comdat.is_none() || !is_defined_elsewhere(global),
        "a declaration cannot be in a comdat"
    );
    match properties.dll_storage {
        Some(DllStorage::Export) => {
            ensure!(visibility != Visibility::Hidden, "a `dllexport` symbol cannot be `hidden`");
        }
        Some(DllStorage::Import) => {
            ensure!(
                visibility == Visibility::Default
                    && !properties.dso_local
                    && is_defined_elsewhere(global),
                "a `dllimport` symbol must be a declaration, visible and not `dso_local`"
            );
        }
        None => {}
    }
    Ok(())
}

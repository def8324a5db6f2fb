//! Finds what has no form in a release of the dialect, once every lowering has been tried.

mod code;
mod formless;
mod losses;
mod tables;

pub use code::exception_fault;
pub use formless::Formless;
pub use losses::{declaration_loss, first_loss};
pub use tables::Tables;

use super::aliases::{is_overridable, listed_as_used};
use super::context::{Context, own_constants};
use crate::diag::{Code, Problem, Site};
use crate::ir::Entity;
use crate::ir::{Global, GlobalId, GlobalKind, Module, Offset, Value};
use crate::options::MlirVersion;
use crate::parallel;
use crate::vocabulary::release::Feature;

/// A construct that has no form.
#[derive(Clone, Debug)]
pub struct Fault {
    pub global: GlobalId,
    pub offset: Offset,
    pub construct: String,
}

impl Fault {
    pub fn new(module: &Module<'_>, global: GlobalId, site: Site, construct: String) -> Self {
        Self { global, offset: site.offset(module), construct }
    }

    fn message(&self, module: &Module<'_>, release: MlirVersion) -> String {
        let Global { kind, name, .. } = &module.globals[self.global];
        let kind = match kind {
            GlobalKind::Variable(_) => "variable",
            GlobalKind::Function(_) => "function",
            GlobalKind::Alias(_) => "alias",
            GlobalKind::IFunc(_) => "ifunc",
        };
        format!("{} has no form in MLIR {}, in {kind} `@{name}`", self.construct, release as u32)
    }

    pub fn error(&self, module: &Module<'_>, release: MlirVersion) -> Problem {
        Problem::error(Code::Unsupported, self.offset, self.message(module, release))
            .with_help("`--lossless` carries it for `export`; `--unsupported declare` keeps it as a declaration and translates the rest")
    }

    /// `outcome` continues "which is".
    pub fn warning(&self, module: &Module<'_>, release: MlirVersion, outcome: &str) -> Problem {
        let message = format!("{}, which is {outcome}", self.message(module, release));
        Problem::warning(Code::DeclaredOnly, self.offset, message)
    }
}

/// The first fault of each global that has one. Of code, it looks at that of `functions`, sorted.
pub fn find(cx: &Context<'_, '_>, tables: &Tables, functions: &[GlobalId]) -> Vec<Fault> {
    let checker = code::Checker::new(cx, tables);
    let first = |id: GlobalId| {
        let (site, construct) = match in_header(cx, tables, id) {
            Some(construct) => (Site::Global(id), construct),
            None => functions.binary_search(&id).ok().and_then(|_| checker.first_fault(id))?,
        };
        Some(Fault::new(cx.module, id, site, construct))
    };
    parallel::filter_map(cx.module.globals.len(), |index| first(GlobalId::new(index)))
}

/// What a global lacks apart from its code.
pub fn in_header(cx: &Context<'_, '_>, tables: &Tables, id: GlobalId) -> Option<String> {
    let (module, global) = (&*cx.module, &cx.module.globals[id]);
    let construct = match global.kind {
        // The call of an intrinsic answers for its types.
        GlobalKind::Function(_) if global.intrinsic_name().is_some() => return None,
        GlobalKind::Function(ref function) => {
            return tables
                .of_type(global.value_type)
                .or(tables.of_list(module, function.attributes))
                .map(Into::into);
        }
        GlobalKind::Variable(_) if tables::unknown_target(module, global.value_type).is_some() => {
            "a global of this target type"
        }
        GlobalKind::Alias(aliasee) if !cx.has(Feature::Aliases) => {
            match global.properties.linkage {
                linkage if !linkage.is_local() => "an `alias` that other modules can see",
                _ if is_overridable(module, aliasee) => "an `alias` of a weak symbol",
                _ if tables.listed.get_or_init(|| listed_as_used(module)).contains(&id) => {
                    "an alias that must be kept"
                }
                _ => "a long chain of aliases",
            }
        }
        GlobalKind::IFunc(resolver) => match module.as_global(Value::Const(resolver)) {
            None => "an `ifunc` whose resolver is not a defined symbol",
            Some(resolver) if cx.is_displaced(resolver) => {
                "an `ifunc` whose resolver is outside the program's address space"
            }
            Some(_) if !cx.has(Feature::IFuncs) => "`ifunc`",
            Some(_) => tables.of_type(global.value_type)?,
        },
        _ => {
            let value = own_constants(global).next();
            (tables.of_type(global.value_type))
                .or_else(|| value.and_then(|value| tables.of_initializer(value)))?
        }
    };
    Some(construct.into())
}

//! Turns metadata into the records of MLIR attributes and locations.
//!
//! A [`Plan`] finds what the written code uses and gives each piece an alias. The aliases are
//! defined before the module, on all cores, from their [`Sources`]. Those are then freed, and the
//! converter only asks the plan for names.

mod anchors;
mod debug;
mod definitions;
mod hints;
mod location;
mod loops;
mod named;
mod separator;
mod usage;

use rustc_hash::FxHashSet;

use crate::diag::{Ledger, Lost, Site};
use crate::ir::{Arena, AttachmentKind, Entity, ExprId, GlobalId, MdId, MdValue, Module};
use crate::mlir::metadata::{Alias, Family, Names};
use crate::options::Options;
use crate::parallel;
use crate::verify::is_definition;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{DiField, DiKind, MdKind, Weight};
pub use anchors::Anchor;
pub use debug::Forms;
use debug::{DebugInfo, Roots, Survey};
use hints::{Hints, Role};
use location::{Locations, separate_calls};
use loops::scopes_in_loops;
use named::ModuleLevel;
use separator::Separators;
use usage::{Usage, Uses, debug_attachments};

pub struct Plan<'m> {
    module: &'m Module<'m>,
    options: &'m Options,
    /// The subprogram of each function, and the expressions of each variable.
    attached: Vec<(GlobalId, MdId)>,
    locations: Locations,
    roots: Roots,
    hints: Hints<'m>,
    pub module_level: ModuleLevel<'m>,
    pub names: Names,
}

/// What only the definitions of the aliases need: about a sixth of the heap.
pub struct Sources<'m> {
    /// Those of records, but for the empty one.
    expressions: Vec<ExprId>,
    /// Each comes after the one that it is inlined at.
    locations: Vec<MdId>,
    separated_calls: Separators,
    debug: DebugInfo<'m>,
    /// What the stock style loses, which is known before anything is written.
    early_losses: Ledger,
}

impl<'m> Plan<'m> {
    /// `written` are the functions whose bodies are written. Unrolling debug info takes one thread
    /// only, so the caller can have other work done `meanwhile`.
    pub fn new<T: Send>(
        module: &'m Module<'m>,
        options: &'m Options,
        written: &[GlobalId],
        meanwhile: impl FnOnce() -> T + Send,
    ) -> (Self, Sources<'m>, T) {
        let usage = Usage::new(module, written);
        let mut module_level = ModuleLevel::new(module, options.mlir_version);
        let attached = find_attached(module, options, written, &mut module_level);
        let locate = || {
            let (locations, order, scopes) = Locations::new(&module.metadata, &usage);
            let attached = attached.iter().map(|&(_, node)| node);
            let roots = attached.chain(scopes).chain(usage.subjects());
            (Vec::from_iter(roots), locations, order)
        };
        let ((roots, locations, order), survey) =
            parallel::join(locate, || Survey::new(module, options));
        let mut early_losses = Ledger::default();
        if !options.conventions.locations {
            let mut lose =
                |what, node| early_losses.lose(what, "module", module.metadata.offset(node));
            let named = FxHashSet::from_iter(usage.locations());
            named.into_iter().for_each(|node| lose("DILocation", node));
            let functions = attached.iter().filter(|it| module.globals[it.0].function().is_some());
            functions.for_each(|&(_, node)| lose("DISubprogram", node));
        }
        let describe =
            || DebugInfo::new(survey, options, &roots, &scopes_in_loops(module, options, &usage));
        let others = || {
            let separate = || match options.lossless {
                true => Separators::default(),
                false => separate_calls(&module.metadata, &order),
            };
            parallel::join(meanwhile, || {
                parallel::join(|| Hints::new(module, options, &usage), separate)
            })
        };
        let (debug, (done, (hints, separated_calls))) = parallel::join(describe, others);
        let expressions = usage.expressions();
        // Unless it is still needed, it makes room for what follows.
        let usage = Some(usage).filter(|_| options.conventions.stock_style);
        let (roots, names) = (debug.roots(), Names::default());
        let mut plan =
            Self { module, options, attached, locations, roots, hints, module_level, names };
        let mut sources =
            Sources { expressions, locations: order, separated_calls, debug, early_losses };
        if let Some(usage) = usage {
            plan.names = sources.follow_stock_printer(&plan, &usage);
        }
        (plan, sources, done)
    }

    fn attached_to(&self, global: GlobalId) -> impl Iterator<Item = MdId> {
        let first = self.attached.partition_point(|&(other, _)| other < global);
        self.attached[first..]
            .iter()
            .take_while(move |(id, _)| *id == global)
            .map(|&(_, node)| node)
    }

    /// The location for a `!dbg`. Without one, only MLIR's own conventions name any.
    #[inline(always)]
    pub fn location_of(&self, location: Option<MdId>) -> Option<Alias> {
        let conventions = self.options.conventions;
        match location.filter(|&id| self.locations.is_written(id)) {
            _ if !conventions.locations => None,
            Some(id) => Some(alias(Family::Location, id)),
            None => conventions.location_aliases.then_some(Alias::UNKNOWN),
        }
    }

    /// The location that holds a function's subprogram.
    pub fn location_of_function(&self, function: GlobalId) -> Option<Alias> {
        match self.attached_to(function).next().filter(|_| self.options.conventions.locations) {
            Some(_) => Some(alias(Family::Function, function)),
            None => self.location_of(None),
        }
    }

    /// The file and line where a global variable is declared, if they are to be its location.
    pub fn declaration_of(&self, global: GlobalId) -> Option<(&'m [u8], u32)> {
        let metadata = &self.module.metadata;
        let follow = |id: MdId, field| metadata.di(id)?.node(field);
        let expression =
            self.attached_to(global).find(|_| self.options.conventions.global_locations)?;
        let variable = follow(expression, DiField::Var)?;
        let file = metadata.di(follow(variable, DiField::File)?)?.get(DiField::Filename);
        Some((self.module.md_text(file)?, metadata.di(variable)?.small(DiField::Line)))
    }

    /// The debug expressions of a global variable; at most one, if the release takes no more.
    pub fn expressions_of(&self, global: GlobalId) -> impl Iterator<Item = Alias> {
        self.attached_to(global).filter_map(|node| self.subject(node))
    }

    /// The attribute for `!tbaa`, `!alias.scope`, `!noalias`, `!llvm.access.group` or `!llvm.loop`,
    /// if it has a form. That of `!tbaa` is one tag, not a list.
    #[inline]
    pub fn attribute_of(&self, kind: MdKind, value: MdValue) -> Option<Alias> {
        let (role, id) = (Role::of_use(Uses::of_attachment(kind))?, value.as_node()?);
        self.hints.has(role, id).then(|| role.alias(id))
    }

    /// The scope that a declaration names, if that declaration is written.
    pub fn declared_scope(&self, list: MdValue) -> Option<Alias> {
        self.hints.declared_scope(list).map(|scope| Role::Scope.alias(scope))
    }

    /// The variable or label of a record.
    #[inline]
    pub fn subject(&self, node: MdId) -> Option<Alias> {
        self.roots.alias(&self.module.metadata, node)
    }

    /// The expression of a record, unless it is empty.
    #[inline]
    pub fn expression(&self, id: ExprId) -> Option<Alias> {
        (id != ExprId::EMPTY).then(|| alias(Family::Expression, id))
    }
}

/// The `!dbg` attachments of globals that can be kept, sorted.
fn find_attached(
    module: &Module<'_>,
    options: &Options,
    written: &[GlobalId],
    module_level: &mut ModuleLevel<'_>,
) -> Vec<(GlobalId, MdId)> {
    let mut is_written: Arena<GlobalId, bool> = Arena::filled(false, module.globals.len());
    written.iter().for_each(|&function| is_written[function] = true);
    let has_many = options.mlir_version.has(Feature::ManyGlobalExpressions);
    let mut attached = Vec::new();
    for (id, global) in module.globals.iter() {
        let (kind, has_many) = match global.function() {
            Some(_) => (DiKind::Subprogram, false),
            None => (DiKind::GlobalVariableExpression, has_many),
        };
        // A declaration cannot have the subprogram of a definition.
        let is_as_given = global.body().is_none() || is_written[id];
        for (index, node) in debug_attachments(global).enumerate() {
            // The exporter makes a subprogram `distinct`, as a body needs it, only if it is a definition.
            let suits_body = |node| global.body().is_none() || is_definition(node);
            let fits =
                module.metadata.di(node).is_some_and(|node| node.kind == kind && suits_body(node));
            if fits && is_as_given && (index == 0 || has_many) {
                attached.push((id, node));
            } else {
                let lost = Lost::Attachment(AttachmentKind::Known(MdKind::Dbg));
                module_level.lose(module, lost, Site::Global(id), Weight::Degrades);
            }
        }
    }
    attached
}

#[inline]
fn alias(family: Family, id: impl Entity) -> Alias {
    Alias { family, number: id.index() as u32 }
}

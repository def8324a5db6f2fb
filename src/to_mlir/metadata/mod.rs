//! Writes metadata as MLIR attributes and locations.
//!
//! A [`Plan`] finds what the written code uses and gives each piece an alias. The aliases are
//! defined before the module, on all cores; the converter then only asks for their names.

mod debug;
mod definitions;
mod expression;
mod hints;
mod location;
mod loops;
mod named;
mod separator;
mod stock;
mod usage;

pub use separator::without_separator;

use crate::diag::{Code, Ledger};
use crate::emit::text::{push_int, push_string};
use crate::ir::{Arena, Body, Entity, ExprId, GlobalId, MdId, MdValue, Module, Op};
use crate::options::Options;
use crate::to_mlir::placement::{Expression, Placed, PlacedKind};
use crate::verify::is_definition;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{DiField, DiKind, MdKind};
use debug::{DebugInfo, Survey};
use hints::{Hints, Role};
use location::Locations;

use loops::scopes_in_loops;
use named::ModuleLevel;
use separator::Separators;
use stock::StockAliases;
use usage::{Usage, Uses, debug_attachments};

/// Tells, without a whole [`Plan`], whether the declaration of a list's scope is written.
pub fn written_scopes<'m>(
    module: &'m Module<'m>,
    options: &'m Options,
    written: &[GlobalId],
) -> impl Fn(MdValue) -> bool + use<'m> {
    let hints = Hints::new(module, options, &Usage::new(module, written));
    move |list| hints.declared_scope(list).is_some()
}

pub struct Plan<'m> {
    module: &'m Module<'m>,
    options: &'m Options,
    usage: Usage,
    /// The subprogram of each function, and the expressions of each variable.
    attached: Vec<(GlobalId, MdId)>,
    locations: Locations,
    separated_calls: Separators,
    debug: DebugInfo<'m>,
    hints: Hints<'m>,
    module_level: ModuleLevel,
    stock: Option<StockAliases>,
}

impl<'m> Plan<'m> {
    /// `written` are the functions whose bodies are written. Unrolling debug info takes one thread
    /// only, so the caller can have other work done `meanwhile`.
    pub fn new<T: Send>(
        module: &'m Module<'m>,
        options: &'m Options,
        written: &[GlobalId],
        meanwhile: impl FnOnce() -> T + Send,
    ) -> (Self, T) {
        let usage = Usage::new(module, written);
        let mut module_level = ModuleLevel::new(module, options.mlir_version);
        let attached = find_attached(module, options, written, &mut module_level.ledger);
        let locate = || {
            let locations = Locations::new(&module.metadata, &usage);
            let attached = attached.iter().map(|&(_, node)| node);
            let roots =
                attached.chain(locations.scopes.iter().copied()).chain(usage.nodes(Uses::SUBJECT));
            (Vec::from_iter(roots), locations)
        };
        let ((roots, locations), survey) = rayon::join(locate, || Survey::new(module, options));
        if !options.conventions.locations {
            let mut lose =
                |what, node| module_level.ledger.lose(what, "module", module.metadata.offset(node));
            usage.nodes(Uses::LOCATION).for_each(|node| lose("DILocation", node));
            let functions = attached.iter().filter(|it| module.globals[it.0].function().is_some());
            functions.for_each(|&(_, node)| lose("DISubprogram", node));
        }
        let describe =
            || DebugInfo::new(survey, options, &roots, &scopes_in_loops(module, options, &usage));
        let others = || {
            let separate = || locations.separate_calls(&module.metadata);
            rayon::join(meanwhile, || rayon::join(|| Hints::new(module, options, &usage), separate))
        };
        let (debug, (done, (hints, separated_calls))) = rayon::join(describe, others);
        let mut plan = Self {
            module,
            options,
            usage,
            attached,
            locations,
            separated_calls,
            debug,
            hints,
            module_level,
            stock: None,
        };
        if options.conventions.stock {
            plan.follow_stock_printer();
        }
        (plan, done)
    }

    /// Runs `write`, and gives the aliases that it appends their final names.
    #[inline]
    fn naming<T>(&self, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = out.len();
        let result = write(out);
        if let Some(stock) = &self.stock {
            stock.rename(out, start);
        }
        result
    }

    fn attached_to(&self, global: GlobalId) -> impl Iterator<Item = MdId> {
        let first = self.attached.partition_point(|&(other, _)| other < global);
        self.attached[first..]
            .iter()
            .take_while(move |(id, _)| *id == global)
            .map(|&(_, node)| node)
    }

    /// Appends ` loc(...)` for a `!dbg`. Without one, only MLIR's own conventions write anything.
    #[inline]
    pub fn location(&self, out: &mut Vec<u8>, location: Option<MdId>) {
        if !self.options.conventions.locations {
            return;
        }
        self.naming(out, |out| match location.filter(|&id| self.locations.is_written(id)) {
            Some(id) => {
                push_alias(out, " loc(#l", id);
                out.push(b')');
            }
            None if self.stock.is_some() => push(out, " loc(#unknown)"),
            None => {}
        });
    }

    /// Appends the location that holds a function's subprogram.
    pub fn function_location(&self, out: &mut Vec<u8>, function: GlobalId) {
        let subprogram = self.attached_to(function).next();
        match subprogram.filter(|_| self.options.conventions.locations) {
            Some(_) => self.naming(out, |out| {
                push_alias(out, " loc(#fn", function);
                out.push(b')');
            }),
            None => self.location(out, None),
        }
    }

    /// Appends the place where a global variable is declared.
    pub fn global_location(&self, out: &mut Vec<u8>, global: GlobalId) {
        let metadata = &self.module.metadata;
        let follow = |id: MdId, field| metadata.di(id)?.node(field);
        let declaration = self.attached_to(global).next().and_then(|expression| {
            let variable = follow(expression, DiField::Var)?;
            let file = metadata.di(follow(variable, DiField::File)?)?.get(DiField::Filename);
            Some((self.module.md_text(file)?, metadata.di(variable)?.small(DiField::Line)))
        });
        match declaration.filter(|_| self.stock.is_none()) {
            Some((file, line)) => {
                push(out, " loc(");
                push_string(out, file);
                location::push_position(out, b"", line, 0);
                out.push(b')');
            }
            None => self.location(out, None),
        }
    }

    /// Appends the value of a global variable's `dbg_exprs`, if it has any.
    pub fn global_expressions(&self, out: &mut Vec<u8>, global: GlobalId) -> bool {
        let is_array = self.options.mlir_version.has(Feature::ManyGlobalExpressions);
        self.naming(out, |out| {
            let start = out.len();
            for attribute in self.attached_to(global).filter_map(|node| self.debug.attribute(node))
            {
                push(
                    out,
                    if out.len() > start {
                        ", "
                    } else if is_array {
                        "["
                    } else {
                        ""
                    },
                );
                self.debug.push_alias(out, attribute);
            }
            let has_any = out.len() > start;
            push(out, if has_any && is_array { "]" } else { "" });
            has_any
        })
    }

    /// Appends the value for `!tbaa`, `!alias.scope`, `!noalias`, `!llvm.access.group` or
    /// `!llvm.loop`, if it has a form.
    #[inline]
    pub fn attachment(&self, out: &mut Vec<u8>, kind: MdKind, value: MdValue) -> bool {
        value
            .as_node()
            .is_some_and(|id| self.naming(out, |out| self.hints.push_attachment(out, kind, id)))
    }

    /// Appends the scope that a declaration names, if that declaration is written.
    pub fn alias_scope(&self, out: &mut Vec<u8>, list: MdValue) -> bool {
        let Some(scope) = self.hints.declared_scope(list) else { return false };
        self.naming(out, |out| push_alias(out, Role::Scope.prefix(), scope));
        true
    }

    /// Appends a debug intrinsic up to its operand.
    #[inline]
    pub fn record(&self, out: &mut Vec<u8>, body: &Body<'_>, placed: &Placed) {
        let Op::Record(record) = body.insts[placed.source].op else { return };
        self.naming(out, |out| {
            push(
                out,
                match placed.kind {
                    PlacedKind::Value => "llvm.intr.dbg.value ",
                    PlacedKind::Declare => "llvm.intr.dbg.declare ",
                    PlacedKind::Label => "llvm.intr.dbg.label ",
                },
            );
            if let Some(subject) = self.debug.attribute(body.records[record].variable) {
                self.debug.push_alias(out, subject);
            }
            match &placed.expression {
                Expression::Original(ExprId::EMPTY) => {}
                Expression::Original(id) => push_alias(out, " #e", *id),
                Expression::Rewritten(operations) if operations.is_empty() => {}
                Expression::Rewritten(operations) => {
                    out.push(b' ');
                    expression::push_expression(out, operations);
                }
            }
            if placed.kind != PlacedKind::Label {
                push(out, " = ");
            }
        });
    }

    /// Appends entries of the module's dictionary, each after a comma.
    pub fn module_attributes(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.module_level.attributes);
    }

    /// Appends the lines for module flags and linker options.
    pub fn module_ops(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.module_level.operations);
    }
}

/// The `!dbg` attachments of globals that can be kept, sorted.
fn find_attached(
    module: &Module<'_>,
    options: &Options,
    written: &[GlobalId],
    ledger: &mut Ledger,
) -> Vec<(GlobalId, MdId)> {
    let mut is_written: Arena<GlobalId, bool> = Arena::filled(false, module.globals.len());
    written.iter().for_each(|&function| is_written[function] = true);
    let has_many = options.mlir_version.has(Feature::ManyGlobalExpressions);
    let mut attached = Vec::new();
    for (id, global) in module.globals.iter() {
        let (kind, on, has_many) = match global.function() {
            Some(_) => (DiKind::Subprogram, "function", false),
            None => (DiKind::GlobalVariableExpression, "global", has_many),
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
                ledger.warn(Code::LostDebugInfo, "!dbg", on, global.offset);
            }
        }
    }
    attached
}

#[inline]
fn push(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}

/// Appends `prefix` and the number of `id`.
#[inline]
fn push_alias(out: &mut Vec<u8>, prefix: &str, id: impl Entity) {
    push(out, prefix);
    push_int(out, id.index() as u32);
}

fn push_distinct(out: &mut Vec<u8>, number: usize) {
    push(out, "distinct[");
    push_int(out, number);
    push(out, "]<>");
}

//! `--lossless`: writes beside the dialect all that it cannot hold, as `docs/lossless.md` says.
//!
//! Nothing is lowered. Each construct is converted as ever, but its loss records are held back:
//!
//! - what they name becomes discardable attributes of its operation (`cargo`);
//! - a construct that has no form, or would lose meaning, gets a stand-in (`instruction`, `global`);
//! - `body` keeps records where they are, and notes what block arguments cannot say of phis;
//! - `table` lists the metadata nodes that all this names, after the last global.

mod body;
mod cargo;
mod encode;
mod global;
mod instruction;
mod table;

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashSet;

pub use self::table::write_table;
use super::context::Context;
use super::metadata::{Anchor, Sources};
use super::types::{is_lacking, ty};
use super::writer::Writer;
use crate::diag::{Findings, Lost};
use crate::ir::{
    Arena, Entity, Location, MdId, MdValue, Module, NamedMetadata, Symbol, Type, TypeId,
};
use crate::legalize::Formless;
use crate::mlir::dialect::carrier::{LOCATION_MARK, PREFIX, VERSION, key, operation, word};
use crate::mlir::lexical::append;
use crate::mlir::op::{self, Attr, OpId};
use crate::options::Options;
use crate::vocabulary::dialect_metadata::NamedMd;

/// What the writers of all globals share.
pub struct Carrier {
    formless: Formless,
    /// Whether the data layout is only the one that the triple implies.
    has_inferred_layout: bool,
    anchors: Arena<MdId, Option<Anchor>>,
    /// The variables and labels that may have the same attribute as an earlier one.
    twins: FxHashSet<MdId>,
    /// The nodes that have been named by their number.
    named: Arena<MdId, AtomicBool>,
}

/// The state of carrying one global.
#[derive(Default)]
pub struct Carrying {
    /// The operation that goes after the global's own.
    pub companion: Option<OpId>,
    /// Whether an operation has hints that hold only in this function.
    is_owner: bool,
}

/// As [`super::write`], for a module that is verified and not legalized. It is left as it was.
pub fn write(
    module: &mut Module<'_>,
    options: &Options,
    out: &mut (dyn Write + Send),
    findings: &mut Findings,
) -> io::Result<()> {
    let layout = module.data_layout.clone();
    module.settle_layout();
    let has_inferred_layout = module.data_layout != layout;
    let formless = Formless::find(module, options);
    let written = {
        let (mut cx, sources) = Context::new(module, options);
        cx.carry(&sources, formless, has_inferred_layout);
        super::write_in(&cx, sources, None, out, findings)
    };
    module.data_layout = layout;
    written
}

/// The string that the place of a location is fused with, if that has more than a place.
#[inline]
pub fn location_mark(module: &Module<'_>, id: MdId, location: &Location) -> Option<Vec<u8>> {
    let is_distinct = module.metadata.is_distinct(id);
    let has_atom = location.atom_group != 0 || location.atom_rank != 0;
    if !is_distinct && !has_atom && !location.is_implicit_code {
        return None;
    }
    let mut mark = Vec::with_capacity(48);
    let out = &mut mark;
    append!(out, LOCATION_MARK);
    if is_distinct {
        append!(out, " ", word::DISTINCT, " ", id.index() as u32);
    }
    if has_atom {
        append!(out, " ", word::ATOM, " ", location.atom_group, " ", u32::from(location.atom_rank));
    }
    if location.is_implicit_code {
        append!(out, " ", word::IMPLICIT);
    }
    Some(mark)
}

impl Context<'_> {
    fn carry(&mut self, sources: &Sources<'_>, formless: Formless, has_inferred_layout: bool) {
        let module = self.module;
        for (id, own) in module.types.table.iter() {
            self.rename_type(&formless, id, own);
        }
        let is_intrinsic = |&id: &_| module.globals[id].intrinsic_name().is_some();
        self.callees.declared.extend(module.globals.ids().filter(is_intrinsic));
        let anchors = self.meta.anchors(sources);
        let twins = table::twins(module, &anchors);
        let named = module.metadata.ids().map(|_| AtomicBool::new(false)).collect();
        self.carrier = Some(Carrier { formless, has_inferred_layout, anchors, twins, named });
    }

    /// Gives a type that would come back as another a struct whose name tells which it is.
    fn rename_type(&mut self, formless: &Formless, id: TypeId, own: &Type<'_>) {
        let (types, number) = (&self.module.types, id.index());
        let name = |kind: &str, rest: &[u8]| [PREFIX.as_bytes(), kind.as_bytes(), rest].concat();
        let written = &mut self.tables.types.table[ty(id)];
        let (name, element) = match (own, &mut *written) {
            (&Type::Named(named), op::Type::Struct { name: Some(written), .. }) => {
                *written = match &types.structs[named].name {
                    Symbol::Numbered(number) => {
                        name(word::NAMELESS, format!(".{number}").as_bytes())
                    }
                    Symbol::Named(own) if own.starts_with(PREFIX.as_bytes()) => {
                        name(word::NAMED, &[b".", &own[..]].concat())
                    }
                    Symbol::Named(_) => return,
                }
                .into();
                return;
            }
            (Type::Byte(bits), _) => (name(word::BYTE, format!(".{bits}").as_bytes()), None),
            (Type::X86Amx, _) if is_lacking(types, id, self.options) => {
                (name(word::X86_AMX, b""), None)
            }
            (&Type::Vector { len, scalable, element }, _) if formless.has_type(id) => {
                let kind = if scalable { word::SCALABLE } else { word::VECTOR };
                (name(kind, format!(".{len}.{number}").as_bytes()), Some(ty(element)))
            }
            _ => return,
        };
        let fields = Some(element.into_iter().collect());
        *written = op::Type::Struct { name: Some(name.into()), fields, packed: false };
    }
}

impl<'c> Writer<'c> {
    /// The operation that holds the format's version, and what the module's own cannot.
    pub fn needs_export(&mut self, carrier: &'c Carrier) -> OpId {
        let (cx, module) = (self.cx, self.module);
        let op = self.ops.unlisted(operation::NEEDS_EXPORT);
        let mut to = self.encoder(carrier);
        to.put(key::VERSION, Attr::I64(VERSION));
        to.put_text(key::SOURCE_FILENAME, module.source_filename.as_deref());
        to.put_unit(key::INFERRED_LAYOUT, carrier.has_inferred_layout);
        let targets = to.list(&module.asm_targets, |to, target| {
            let lines = [target.lines.first, target.lines.len].map(|it| Attr::I64(it.into()));
            let texts = [to.string(&target.features), to.string(&target.cpu)];
            to.array(lines.into_iter().chain(texts))
        });
        to.put_unless_empty(key::ASM_TARGETS, targets);

        let losses = &cx.meta.module_level.losses;
        let is_carried = |&(index, named): &(u32, &NamedMetadata<'_>)| {
            matches!(NamedMd::from_ll(&named.name), None | Some(NamedMd::ModuleFlags))
                || named.operands.is_empty()
                || losses.iter().any(|record| record.lost == Lost::NamedMetadata(index))
        };
        let named = to.list((0..).zip(&module.metadata.named).filter(is_carried), |to, (_, it)| {
            let are_held = NamedMd::from_ll(&it.name) == Some(NamedMd::ModuleFlags)
                && cx.release >= NamedMd::ModuleFlags.since();
            let mut items = vec![to.string(&it.name)];
            for &operand in &it.operands {
                let key = plain_flag(module, operand).filter(|_| are_held);
                items.push(to.metadata(key.unwrap_or(operand)));
            }
            to.array(items)
        });
        to.put_unless_empty(key::NAMED, named);
        self.ops.push(op)
    }
}

/// The key of a module flag that the dialect holds just as it is.
fn plain_flag(module: &Module<'_>, flag: MdValue) -> Option<MdValue> {
    let &[behaviour, key, value] = module.metadata.tuple(flag)? else { return None };
    let is_i32 = |it| {
        matches!(it, MdValue::Const(id)
            if module.constants[id].ty == TypeId::I32 && module.constants[id].as_int().is_some())
    };
    let is_plain = is_i32(behaviour)
        && (is_i32(value) || matches!(value, MdValue::Text(_)))
        && !matches!(module.md_text(key)?, b"CG Profile" | b"ProfileSummary")
        && !module.metadata.is_distinct(flag.as_node()?);
    is_plain.then_some(key)
}

//! Named metadata: module flags, linker options, and the module's own attributes.

use std::cell::LazyCell;

use super::push;
use crate::diag::{Code, Ledger};
use crate::emit::text::{append, push_int, push_list, push_string, push_symbol};
use crate::ir::{
    Arena, ConstKind, GlobalId, MdValue, Module, NamedMetadata, Text, TypeId, sign_extend,
};
use crate::options::MlirVersion;
use crate::to_mlir::symbol_names;
use crate::vocabulary::dialect_metadata::{FLAG_BEHAVIOURS, NamedMd, PROFILE_COUNTS};

/// Named metadata that a back end acts on.
const SIGNIFICANT: [&str; 7] = [
    "llvm.dependent-libraries",
    "llvm.embedded.objects",
    "llvm.linker.options",
    "llvm.printf.fmts",
    "nvvm.annotations",
    "omp_offload.info",
    "wasm.custom_sections",
];

/// Module flags that only guide optimization, or that the exporter puts back.
const HARMLESS_FLAGS: [&str; 7] = [
    "CG Profile",
    "Debug Info Version",
    "EnableSplitLTOUnit",
    "ProfileSummary",
    "ThinLTO",
    "UnifiedLTO",
    "debug-info-assignment-tracking",
];

/// The text for all of a module's named metadata.
#[derive(Default)]
pub struct ModuleLevel {
    /// Entries of the module's dictionary, each after a comma.
    pub attributes: Vec<u8>,
    pub operations: Vec<u8>,
    pub ledger: Ledger,
}

impl ModuleLevel {
    pub fn new(module: &Module<'_>, version: MlirVersion) -> Self {
        let mut all = Self::default();
        let mut named = Vec::from_iter(&module.metadata.named);
        named.sort_by_key(|named| NamedMd::from_ll(&named.name));
        for named in named.into_iter().filter(|named| !named.operands.is_empty()) {
            let is_whole = match NamedMd::from_ll(&named.name) {
                Some(NamedMd::ModuleFlags) => {
                    all.flags(module, named, version >= NamedMd::ModuleFlags.since());
                    true
                }
                Some(kind) => version >= kind.since() && all.strings(module, kind, &named.operands),
                // The exporter lists the units again; one that nothing names is a lost node.
                None => *named.name == *b"llvm.dbg.cu",
            };
            if !is_whole {
                let matters = SIGNIFICANT.iter().any(|name| *name.as_bytes() == *named.name);
                let what = [b"!", &*named.name].concat();
                all.ledger.add(
                    &what,
                    "module",
                    matters.then_some(Code::LostMetadata),
                    1,
                    named.offset,
                );
            }
        }
        all
    }

    /// Writes metadata whose operands are tuples of strings, and returns whether all of it fits.
    fn strings(&mut self, module: &Module<'_>, kind: NamedMd, operands: &[MdValue]) -> bool {
        let rows: Vec<Vec<&[u8]>> = (operands.iter())
            .filter_map(|&row| {
                module.metadata.tuple(row)?.iter().map(|&s| module.md_text(s)).collect()
            })
            .filter(|row: &Vec<_>| {
                row.len() == 1 || kind == NamedMd::LinkerOptions && !row.is_empty()
            })
            .collect();
        let is_whole = rows.len() == operands.len();
        if kind == NamedMd::LinkerOptions {
            for row in &rows {
                push(&mut self.operations, "  llvm.linker_options ");
                push_list(&mut self.operations, row.iter().copied(), push_string);
                self.operations.push(b'\n');
            }
            return is_whole;
        }
        let Some(first) = rows.first() else { return false };
        append!(&mut self.attributes, ", ", kind.mlir(), " = ");
        if kind == NamedMd::DependentLibraries {
            push_list(&mut self.attributes, rows.concat(), push_string);
            return is_whole;
        }
        push_string(&mut self.attributes, first[0]);
        is_whole && rows.len() == 1
    }

    fn flags(&mut self, module: &Module<'_>, named: &NamedMetadata<'_>, has_operation: bool) {
        let names = LazyCell::new(|| symbol_names(module));
        let mut kept = Vec::new();
        for &operand in &named.operands {
            let flag = module.metadata.tuple(operand).unwrap_or_default();
            let text = has_operation.then(|| module_flag(module, flag, || &names)).flatten();
            if text.is_none() {
                let key = flag.get(1).and_then(|&key| module.md_text(key)).unwrap_or(b"operand");
                let code = match key {
                    _ if HARMLESS_FLAGS.iter().any(|name| name.as_bytes() == key) => None,
                    b"Dwarf Version" | b"CodeView" | b"DWARF64" => Some(Code::LostDebugInfo),
                    _ => Some(Code::LostMetadata),
                };
                let offset =
                    operand.as_node().map_or(named.offset, |id| module.metadata.offset(id));
                self.ledger.add(key, "!llvm.module.flags", code, 1, offset);
            }
            kept.extend(text);
        }
        if !kept.is_empty() {
            push(&mut self.operations, "  llvm.module_flags [");
            self.operations.extend(kept.join(&b", "[..]));
            push(&mut self.operations, "]\n");
        }
    }
}

type Names<'m> = Arena<GlobalId, Text<'m>>;

fn module_flag<'n>(
    module: &Module<'_>,
    flag: &[MdValue],
    names: impl Fn() -> &'n Names<'n>,
) -> Option<Vec<u8>> {
    let &[behaviour, key, value] = flag else { return None };
    let behaviour = FLAG_BEHAVIOURS.get(usize::try_from(module.md_int(behaviour)? - 1).ok()?)?;
    let key = module.md_text(key)?;
    let mut out = format!("#llvm.mlir.module_flag<{behaviour}, ").into_bytes();
    push_string(&mut out, key);
    push(&mut out, ", ");
    match (key, value) {
        (b"CG Profile", _) => call_graph(&mut out, module, value, names())?,
        (b"ProfileSummary", _) => profile_summary(&mut out, module, value)?,
        (_, MdValue::Text(text)) => push_string(&mut out, &module.texts[text]),
        (_, MdValue::Const(id)) => {
            let constant = &module.constants[id];
            let (bits, width) = (constant.as_int()?, module.types.int_bits(constant.ty)?);
            // The exporter makes an `i32` of every flag, and LLVM reads them as unsigned.
            let number = u32::try_from(bits).ok()? as i32;
            let is_negative = i64::from(number) != sign_extend(bits, width);
            push_int(&mut out, number);
            push(&mut out, " : i");
            push_int(&mut out, if is_negative { 32 } else { width });
        }
        _ => return None,
    }
    out.push(b'>');
    Some(out)
}

fn call_graph(
    out: &mut Vec<u8>,
    module: &Module<'_>,
    value: MdValue,
    names: &Names<'_>,
) -> Option<()> {
    out.push(b'[');
    for (index, &edge) in module.metadata.tuple(value)?.iter().enumerate() {
        let &[from, to, count] = module.metadata.tuple(edge)? else { return None };
        push(out, if index == 0 { "#llvm.cgprofile_entry<" } else { ", #llvm.cgprofile_entry<" });
        for (name, end) in [("from = ", from), ("to = ", to)] {
            let MdValue::Const(end) = end else { continue };
            let ConstKind::Global(function) = module.constants[end].kind else { return None };
            // An intrinsic has no symbol in the output.
            let global = &module.globals[function];
            global.function().filter(|_| global.intrinsic_name().is_none())?;
            push(out, name);
            push_symbol(out, &names[function]);
            push(out, ", ");
        }
        push(out, "count = ");
        push_int(out, module.md_int(count)?);
        out.push(b'>');
    }
    out.push(b']');
    Some(())
}

fn profile_summary(out: &mut Vec<u8>, module: &Module<'_>, value: MdValue) -> Option<()> {
    let metadata = &module.metadata;
    let mut rows = metadata.tuple(value)?.iter().map(|&row| metadata.tuple(row)).peekable();
    let mut take = |key: &str| {
        let is_wanted = |name| module.md_text(name) == Some(key.as_bytes());
        let row = rows.next_if(|row| matches!(*row, Some(&[name, _]) if is_wanted(name)));
        row.flatten().map(|row| row[1])
    };
    let format = module.md_text(take("ProfileFormat")?)?;
    let known = ["SampleProfile", "InstrProf", "CSInstrProf"];
    push(out, "#llvm.profile_summary<format = ");
    push(out, known.into_iter().find(|name| name.as_bytes() == format)?);
    for (key, parameter, is_required) in PROFILE_COUNTS {
        let Some(count) = take(key) else { if is_required { return None } else { continue } };
        append!(out, ", ", parameter, " = ");
        push_int(out, module.md_int(count)?);
    }
    if let Some(ratio) = take("PartialProfileRatio") {
        let MdValue::Const(ratio) = ratio else { return None };
        let ratio = Some(&module.constants[ratio]).filter(|ratio| ratio.ty == TypeId::DOUBLE)?;
        let ConstKind::Float([bits, _]) = ratio.kind else { return None };
        let ratio = if bits == 0 { "0.000000e+00".into() } else { format!("0x{bits:016X}") };
        push(out, &format!(", partial_profile_ratio = {ratio} : f64"));
    }
    let details = metadata.tuple(take("DetailedSummary")?).filter(|rows| !rows.is_empty())?;
    for (index, &row) in details.iter().enumerate() {
        let &[cut_off, min_count, num_counts] = metadata.tuple(row)? else { return None };
        push(out, if index == 0 { ", detailed_summary = <cut_off = " } else { ", <cut_off = " });
        push_int(out, u32::try_from(module.md_int(cut_off)?).ok()?);
        push(out, ", min_count = ");
        push_int(out, module.md_int(min_count)?);
        push(out, ", num_counts = ");
        push_int(out, u32::try_from(module.md_int(num_counts)?).ok()?);
        out.push(b'>');
    }
    out.push(b'>');
    rows.next().is_none().then_some(())
}

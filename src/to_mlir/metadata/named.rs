//! Named metadata: module flags, linker options, and the module's own attributes.

use std::cell::LazyCell;

use crate::diag::{LossRecord, Lost, Site};
use crate::ir::{
    Arena, ConstKind, GlobalId, MdValue, Module, NamedMetadata, Text, TypeId, sign_extend,
};
use crate::mlir::metadata::{Record, Value};
use crate::options::MlirVersion;
use crate::stable_sort::Arrange;
use crate::to_mlir::symbol_names;
use crate::vocabulary::Weight;
use crate::vocabulary::dialect_metadata::rows::{
    array, cgprofile_entry, module_flag, profile_summary, profile_summary_detailed,
};
use crate::vocabulary::dialect_metadata::{FLAG_BEHAVIOURS, NamedMd, PROFILE_COUNTS};

/// What is kept of a module's named metadata.
#[derive(Default)]
pub struct ModuleLevel<'m> {
    /// Attributes of the module, sorted. Only `DependentLibraries` has other than one string.
    pub attributes: Vec<(NamedMd, Vec<&'m [u8]>)>,
    /// The strings of each `llvm.linker_options`.
    pub linker_options: Vec<Vec<&'m [u8]>>,
    pub flags: Vec<Record<'m>>,
    pub losses: Vec<LossRecord>,
}

impl<'m> ModuleLevel<'m> {
    pub fn new(module: &'m Module<'_>, version: MlirVersion) -> Self {
        let mut all = Self::default();
        let mut named = Vec::from_iter((0..).zip(&module.metadata.named));
        named.arrange_by_key(|(_, named)| NamedMd::from_ll(&named.name));
        for (index, named) in named.into_iter().filter(|(_, named)| !named.operands.is_empty()) {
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
                all.lose(module, Lost::NamedMetadata(index), Site::Module, Weight::Meaning);
            }
        }
        all
    }

    /// Notes a loss at the weight of its row, but no more than `most`.
    pub fn lose(&mut self, module: &Module<'_>, lost: Lost, site: Site, most: Weight) {
        self.losses.push(LossRecord::new(lost, site, lost.weight(module, site).min(most)));
    }

    /// Takes metadata whose operands are tuples of strings, and returns whether all of it fits.
    fn strings(&mut self, module: &'m Module<'_>, kind: NamedMd, operands: &[MdValue]) -> bool {
        let rows: Vec<Vec<&[u8]>> = (operands.iter())
            .filter_map(|&row| {
                module.metadata.tuple(row)?.iter().map(|&s| module.md_text(s)).collect()
            })
            .filter(|row: &Vec<_>| {
                row.len() == 1 || kind == NamedMd::LinkerOptions && !row.is_empty()
            })
            .collect();
        let is_whole = rows.len() == operands.len();
        match (kind, &rows[..]) {
            (NamedMd::LinkerOptions, _) => self.linker_options = rows,
            (_, []) => return false,
            (NamedMd::DependentLibraries, _) => self.attributes.push((kind, rows.concat())),
            (_, [first, rest @ ..]) => {
                self.attributes.push((kind, first.clone()));
                return is_whole && rest.is_empty();
            }
        }
        is_whole
    }

    fn flags(&mut self, module: &'m Module<'_>, named: &NamedMetadata<'_>, has_operation: bool) {
        let names = LazyCell::new(|| symbol_names(module));
        for &operand in &named.operands {
            let flag = module.metadata.tuple(operand).unwrap_or_default();
            let record = has_operation.then(|| describe_flag(module, flag, || &names)).flatten();
            let site = operand.as_node().map_or(Site::Module, Site::Node);
            if record.is_none() {
                self.lose(module, Lost::ModuleFlag, site, Weight::Meaning);
            } else if matches!(*flag, [_, _, MdValue::Const(id)] if module.constants[id].ty != TypeId::I32)
            {
                // It comes back with its value, but as an `i32`.
                self.lose(module, Lost::ModuleFlag, site, Weight::Degrades);
            }
            self.flags.extend(record);
        }
    }
}

type Names<'m> = Arena<GlobalId, Text<'m>>;

fn describe_flag<'m, 'n>(
    module: &'m Module<'_>,
    flag: &[MdValue],
    names: impl Fn() -> &'n Names<'n>,
) -> Option<Record<'m>> {
    let &[behaviour, key, value] = flag else { return None };
    let behaviour = u32::try_from(module.md_int(behaviour)?).ok()?;
    let behaviour =
        Value::Case(FLAG_BEHAVIOURS.get(behaviour.checked_sub(1)? as usize)?, behaviour);
    let key = module.md_text(key)?;
    let mut record = Record::default();
    record.start(module_flag::ROW).add(module_flag::behavior, behaviour);
    record.add(module_flag::key, Value::Text(key));
    match (key, value) {
        (b"CG Profile", _) => add_call_graph(&mut record, module, value, names())?,
        (b"ProfileSummary", _) => add_profile_summary(&mut record, module, value)?,
        (_, MdValue::Text(text)) => {
            _ = record.add(module_flag::value, Value::Text(&module.texts[text]))
        }
        (_, MdValue::Const(id)) => {
            let constant = &module.constants[id];
            let (bits, width) = (constant.as_int()?, module.types.int_bits(constant.ty)?);
            // The exporter makes an `i32` of every flag, and LLVM reads them as unsigned.
            let number = i64::from(u32::try_from(bits).ok()? as i32);
            let width = if number == sign_extend(bits, width) { width } else { 32 };
            record.add(module_flag::value, Value::Integer(number, width));
        }
        _ => return None,
    }
    Some(record)
}

fn count<T: TryFrom<i128> + Into<u64>>(
    module: &Module<'_>,
    value: MdValue,
) -> Option<Value<'static>> {
    Some(Value::Unsigned(T::try_from(module.md_int(value)?).ok()?.into()))
}

fn add_call_graph(
    record: &mut Record<'_>,
    module: &Module<'_>,
    value: MdValue,
    names: &Names<'_>,
) -> Option<()> {
    let list = record.open(module_flag::value, array::ROW);
    for &edge in module.metadata.tuple(value)? {
        let &[from, to, calls] = module.metadata.tuple(edge)? else { return None };
        let entry = record.open(array::items, cgprofile_entry::ROW);
        for (key, end) in [(cgprofile_entry::from, from), (cgprofile_entry::to, to)] {
            let MdValue::Const(end) = end else { continue };
            let ConstKind::Global(function) = module.constants[end].kind else { return None };
            // An intrinsic has no symbol in the output.
            let global = &module.globals[function];
            global.function().filter(|_| global.intrinsic_name().is_none())?;
            record.add_symbol(key, &names[function]);
        }
        record.add(cgprofile_entry::count, count::<u64>(module, calls)?).close(entry);
    }
    record.close(list);
    Some(())
}

fn add_profile_summary(record: &mut Record<'_>, module: &Module<'_>, value: MdValue) -> Option<()> {
    const FORMATS: [&str; 3] = ["SampleProfile", "InstrProf", "CSInstrProf"];
    let metadata = &module.metadata;
    let mut rows = metadata.tuple(value)?.iter().map(|&row| metadata.tuple(row)).peekable();
    let mut take = |key: &str| {
        let is_wanted = |name| module.md_text(name) == Some(key.as_bytes());
        let row = rows.next_if(|row| matches!(*row, Some(&[name, _]) if is_wanted(name)));
        row.flatten().map(|row| row[1])
    };
    let format = module.md_text(take("ProfileFormat")?)?;
    let (number, format) = (0..).zip(FORMATS).find(|(_, name)| name.as_bytes() == format)?;
    let summary = record.open(module_flag::value, profile_summary::ROW);
    record.add(profile_summary::format, Value::Case(format, number));
    for (key, parameter, is_required) in PROFILE_COUNTS {
        let Some(value) = take(key) else { if is_required { return None } else { continue } };
        record.add(profile_summary::ROW.key(parameter), count::<u64>(module, value)?);
    }
    if let Some(ratio) = take("PartialProfileRatio") {
        let MdValue::Const(ratio) = ratio else { return None };
        let ratio = Some(&module.constants[ratio]).filter(|ratio| ratio.ty == TypeId::DOUBLE)?;
        let ConstKind::Float([bits, _]) = ratio.kind else { return None };
        record.add(profile_summary::partial_profile_ratio, Value::Double(bits));
    }
    for &row in metadata.tuple(take("DetailedSummary")?).filter(|rows| !rows.is_empty())? {
        let &[cut_off, min_count, num_counts] = metadata.tuple(row)? else { return None };
        let arguments = [
            (profile_summary_detailed::cut_off, count::<u32>(module, cut_off)?),
            (profile_summary_detailed::min_count, count::<u64>(module, min_count)?),
            (profile_summary_detailed::num_counts, count::<u32>(module, num_counts)?),
        ];
        record.nest(profile_summary::detailed_summary, profile_summary_detailed::ROW, &arguments);
    }
    record.close(summary);
    rows.next().is_none().then_some(())
}

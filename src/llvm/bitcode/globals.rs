//! The records of variables, functions, aliases, ifuncs and comdats.

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::codes::module as code;
use super::fault::{Result, decode, fail, narrow, pick};
use super::operators::alignment;
use super::reader::{Reader, Typed};
use super::stream::{Fields, offset};
use super::types::address_space;
use crate::ir::{
    Comdat, ComdatId, ConstId, ConstKind, Entity, Function, Global, GlobalId, GlobalKind,
    Properties, Run, Symbol, Text, Type, TypeId, Value, Variable, printable,
};
use crate::llvm::upgrade::DebugIntrinsic;
use crate::vocabulary::{
    CallingConv, ComdatKind, DllStorage, Linkage, Sanitizer, ThreadLocal, UnnamedAddr, Visibility,
};

/// The records of a module that wait for its types and attributes.
#[derive(Default)]
pub struct GlobalRecords<'a> {
    /// Each with its code, and the bit at which it starts.
    pub records: Vec<(u64, Run, usize)>,
    pub fields: Vec<u64>,
    pub sections: Vec<Vec<u8>>,
    pub collectors: Vec<Vec<u8>>,
    /// The file's table of names.
    pub strings: &'a [u8],
}

impl<'a> GlobalRecords<'a> {
    /// The string whose start and length are next.
    fn string(&self, fields: &mut Fields<'_>) -> Result<&'a [u8]> {
        let (start, len) = (narrow(fields.or_zero())?, narrow(fields.or_zero())?);
        let found = self.strings.get(start..).and_then(|rest: &[u8]| rest.get(..len));
        found.map_or_else(|| fail!("a name lies outside the table of strings"), Ok)
    }

    fn names(&self) -> impl Iterator<Item = (u64, &'a [u8], usize)> {
        self.records.iter().filter_map(|&(code, run, at)| {
            Some((code, self.string(&mut Fields(&self.fields[run.range()])).ok()?, at))
        })
    }

    /// Names may overlap in their table, so this may be far more than the file has.
    pub fn names_len(&self) -> usize {
        self.names().fold(0, |sum, (_, name, _)| sum.saturating_add(name.len()))
    }

    /// Checks that no two globals have one name, and no two comdats.
    pub fn check_names(&self) -> Result {
        let mut seen = FxHashSet::with_capacity_and_hasher(self.records.len(), FxBuildHasher);
        for (code, name, at) in self.names() {
            let is_comdat = code == code::COMDAT;
            if (is_comdat || !name.is_empty()) && !seen.insert((is_comdat, name)) {
                let start = if is_comdat { "the comdat `$" } else { "`@" };
                return fail!("{start}{}` is defined twice", printable(name))
                    .map_err(|fault| fault.at(at));
            }
        }
        Ok(())
    }

    fn of(&self, wanted: u64) -> impl Iterator<Item = (usize, Fields<'_>, usize)> {
        let values = self
            .records
            .iter()
            .filter(move |record| (record.0 == code::COMDAT) == (wanted == code::COMDAT));
        let numbered = values.enumerate().filter(move |(_, record)| record.0 == wanted);
        numbered.map(|(number, &(_, run, at))| (number, Fields(&self.fields[run.range()]), at))
    }
}

/// LLVM still reads the numbers that it no longer writes, and Zig writes some of them.
fn linkage(code: u64) -> Result<Linkage> {
    Ok(match code {
        0 | 5 | 6 | 15 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 | 13 | 14 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        1 | 16 => Linkage::Weak,
        10 | 17 => Linkage::WeakOdr,
        4 | 18 => Linkage::Linkonce,
        11 | 19 => Linkage::LinkonceOdr,
        _ => return fail!(Unknown: "linkage ({code})"),
    })
}

/// Zero stands for none.
fn optional<T: Copy>(table: &[T], code: u64, what: &str) -> Result<Option<T>> {
    code.checked_sub(1).map(|code| decode(table, code, what)).transpose()
}

fn visibility(code: u64) -> Result<Visibility> {
    decode(&[Visibility::Default, Visibility::Hidden, Visibility::Protected], code, "visibility")
}

fn thread_local(code: u64) -> Result<Option<ThreadLocal>> {
    use ThreadLocal::*;
    optional(&[GeneralDynamic, LocalDynamic, InitialExec, LocalExec], code, "thread-local model")
}

fn unnamed_addr(code: u64) -> Result<Option<UnnamedAddr>> {
    optional(&[UnnamedAddr::Global, UnnamedAddr::Local], code, "kind of `unnamed_addr`")
}

fn dll_storage(code: u64) -> Result<Option<DllStorage>> {
    optional(&[DllStorage::Import, DllStorage::Export], code, "DLL storage class")
}

pub fn calling_convention(number: u64) -> Result<CallingConv> {
    if number < 1024 {
        Ok(CallingConv(number as u16))
    } else {
        fail!("a calling convention is too high")
    }
}

/// Until [`Reader::finish_globals`], a global holds the number of a constant in place of its id.
fn later(number: u64) -> Result<ConstId> {
    narrow(number).map(ConstId::at)
}

fn later_if_any(code: u64) -> Result<Option<ConstId>> {
    code.checked_sub(1).map(later).transpose()
}

fn comdat(code: u64) -> Result<Option<ComdatId>> {
    Ok(narrow::<u32>(code)?.checked_sub(1).map(ComdatId::at))
}

impl<'a> Reader<'a> {
    /// Makes the globals in the order in which text has them, so that both give the same output.
    /// Yields the functions that have a body, in the order of their blocks.
    pub fn globals(&mut self, records: &GlobalRecords<'a>) -> Result<Vec<GlobalId>> {
        let mut defined = Vec::new();
        let count = records.records.iter().filter(|record| record.0 != code::COMDAT).count();
        self.tables.values.resize(count, Typed::debug_intrinsic(0));
        self.module.globals.items.reserve_exact(count);
        self.module.constants.table.reserve(2 * count);
        let mut numbers = (0..).map(Symbol::Numbered);
        for code in [code::VARIABLE, code::ALIAS, code::IFUNC, code::FUNCTION] {
            for (number, mut fields, at) in records.of(code) {
                let mut read = || -> Result {
                    let name = match records.string(&mut fields)? {
                        [] => numbers.next().unwrap_or(Symbol::Numbered(0)),
                        name => Symbol::Named(name.into()),
                    };
                    let (global, has_body) = self.global(records, code, name, fields, at)?;
                    self.tables.values[number] = self.define(global, has_body, &mut defined);
                    Ok(())
                };
                read().map_err(|fault| fault.at(at))?;
            }
        }
        self.comdats(records)?;
        Ok(defined)
    }

    fn define(&mut self, global: Global<'a>, has_body: bool, defined: &mut Vec<GlobalId>) -> Typed {
        if let Some(intrinsic) = global.intrinsic_name().and_then(DebugIntrinsic::named)
            && !has_body
        {
            self.tables.debug_intrinsics.push(intrinsic);
            return Typed::debug_intrinsic(self.tables.debug_intrinsics.len() - 1);
        }
        let ty = match global.properties.address_space {
            0 => TypeId::PTR,
            space => self.module.types.intern(Type::Ptr(space)),
        };
        let id = self.module.globals.push(global);
        defined.extend(has_body.then_some(id));
        Typed { value: Value::Const(self.module.constants.intern(ty, ConstKind::Global(id))), ty }
    }

    /// Also says whether it has a body.
    fn global(
        &mut self,
        records: &GlobalRecords<'a>,
        code: u64,
        name: Symbol<'a>,
        mut fields: Fields<'_>,
        at: usize,
    ) -> Result<(Global<'a>, bool)> {
        let value_type = self.tables.ty(fields.next()?)?;
        let mut properties = Properties::default();
        let (kind, has_body) = match (code, &self.module.types[value_type]) {
            (_, Type::Void | Type::Label | Type::Metadata | Type::Token) => {
                return fail!("a global has a type that no value in memory has");
            }
            (code::FUNCTION, Type::Function(_)) => {
                self.function(records, &mut fields, &mut properties)?
            }
            (code::FUNCTION, _) | (code::VARIABLE, Type::Function(_) | Type::X86Amx) => {
                return fail!("the type of a global does not suit its kind");
            }
            (code::VARIABLE, _) => (self.variable(records, &mut fields, &mut properties)?, false),
            _ => (indirect_symbol(records, code, &mut fields, &mut properties)?, false),
        };
        fields.end("a global")?;
        self.spend(properties.partition.as_ref().map_or(0, |text| text.len()))?;
        // The IR has the keyword only where text would.
        let is_implied = properties.linkage.is_local()
            || properties.visibility != Visibility::Default
                && properties.linkage != Linkage::ExternWeak;
        properties.dso_local &= !is_implied;
        let attachments = Vec::new();
        Ok((
            Global { name, offset: offset(at), value_type, properties, attachments, kind },
            has_body,
        ))
    }

    fn copy_of(&mut self, table: &[Vec<u8>], code: u64) -> Result<Option<Text<'a>>> {
        let Some(index) = narrow::<usize>(code)?.checked_sub(1) else { return Ok(None) };
        let Some(text) = table.get(index) else {
            return fail!("there is no section or collector {code}");
        };
        self.spend(text.len())?;
        Ok((!text.is_empty()).then(|| text.clone().into()))
    }

    fn variable(
        &mut self,
        records: &GlobalRecords<'a>,
        fields: &mut Fields<'_>,
        properties: &mut Properties<'a>,
    ) -> Result<GlobalKind<'a>> {
        use Sanitizer::*;
        const MODELS: [&[u8]; 5] = [b"tiny", b"small", b"kernel", b"medium", b"large"];
        let bits = fields.next()?;
        if bits & 2 == 0 {
            return fail!(Unknown: "form of variable");
        }
        properties.address_space = address_space(bits >> 2)?;
        let initializer = later_if_any(fields.next()?)?;
        properties.linkage = linkage(fields.next()?)?;
        properties.align = alignment(fields.next()?)?;
        properties.section = self.copy_of(&records.sections, fields.next()?)?;
        properties.visibility = visibility(fields.or_zero())?;
        properties.thread_local = thread_local(fields.or_zero())?;
        properties.unnamed_addr = unnamed_addr(fields.or_zero())?;
        let externally_initialized = fields.or_zero() != 0;
        properties.dll_storage = dll_storage(fields.or_zero())?;
        properties.comdat = comdat(fields.or_zero())?;
        let attributes =
            self.module.attributes[self.tables.attribute_list(fields.or_zero())?].function;
        properties.dso_local = fields.or_zero() != 0;
        properties.partition = partition(records, fields)?;
        let sanitizers = fields.or_zero();
        let sanitizers = (0..64).filter(|bit| sanitizers >> bit & 1 != 0).map(|bit| {
            decode(&[NoAddress, NoHwAddress, Memtag, AddressDynInit], bit, "sanitizer flag")
        });
        Ok(GlobalKind::Variable(Variable {
            constant: bits & 1 != 0,
            externally_initialized,
            initializer,
            sanitizers: sanitizers.collect::<Result<_>>()?,
            code_model: optional(&MODELS, fields.or_zero(), "code model")?.map(Text::from),
            attributes,
        }))
    }

    fn function(
        &mut self,
        records: &GlobalRecords<'a>,
        fields: &mut Fields<'_>,
        properties: &mut Properties<'a>,
    ) -> Result<(GlobalKind<'a>, bool)> {
        let mut function = Function::declared();
        function.calling_conv = calling_convention(fields.next()?)?;
        let has_body = fields.next()? == 0;
        properties.linkage = linkage(fields.next()?)?;
        function.attributes = self.tables.attribute_list(fields.next()?)?;
        properties.align = alignment(fields.next()?)?;
        properties.section = self.copy_of(&records.sections, fields.next()?)?;
        properties.visibility = visibility(fields.next()?)?;
        function.gc = self.copy_of(&records.collectors, fields.or_zero())?;
        properties.unnamed_addr = unnamed_addr(fields.or_zero())?;
        function.prologue = later_if_any(fields.or_zero())?;
        properties.dll_storage = dll_storage(fields.or_zero())?;
        properties.comdat = comdat(fields.or_zero())?;
        function.prefix = later_if_any(fields.or_zero())?;
        function.personality = later_if_any(fields.or_zero())?;
        properties.dso_local = fields.or_zero() != 0;
        properties.address_space = fields
            .0
            .split_off_first()
            .map_or(Ok(self.layout.program_address_space), |&n| address_space(n))?;
        properties.partition = partition(records, fields)?;
        properties.preferred_align = alignment(fields.or_zero())?;
        Ok((GlobalKind::Function(Box::new(function)), has_body))
    }

    /// Keeps those that are used, in the order in which text has them: those of functions first.
    fn comdats(&mut self, records: &GlobalRecords<'a>) -> Result {
        use ComdatKind::*;
        const KINDS: [ComdatKind; 5] = [Any, ExactMatch, Largest, NoDeduplicate, SameSize];

        let mut written = Vec::new();
        for (_, mut fields, at) in records.of(code::COMDAT) {
            let name = records.string(&mut fields)?;
            let kind = decode(&KINDS, fields.next()?.wrapping_sub(1), "kind of comdat")?;
            written.push((name, kind, offset(at)));
        }
        let mut ids = vec![None; written.len()];
        let globals = &mut self.module.globals.items;
        let first_function = globals.partition_point(|global| global.function().is_none());
        let (others, functions) = globals.split_at_mut(first_function);
        for used in functions.iter_mut().chain(others).filter_map(|g| g.properties.comdat.as_mut())
        {
            let (name, kind, offset) = pick(&written, used.index() as u64, "comdat")?;
            let comdat = Comdat { name: name.into(), kind, offset };
            *used = *ids[used.index()].get_or_insert_with(|| self.module.comdats.push(comdat));
        }
        Ok(())
    }

    /// Gives the globals their constants, once the module's are read.
    pub fn finish_globals(&mut self) -> Result {
        for global in &mut self.module.globals.items {
            for constant in global.constants_mut() {
                *constant = self.tables.constant(constant.index() as u64)?;
            }
            let fits = match global.kind {
                GlobalKind::Variable(Variable { initializer: Some(value), .. }) => {
                    self.module.constants[value].ty == global.value_type
                }
                GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                    match self.module.types[self.module.constants[target].ty] {
                        Type::Ptr(space) => space == global.properties.address_space,
                        _ => false,
                    }
                }
                _ => true,
            };
            if !fits {
                return fail!("the constant of `@{}` has another type than it", global.name);
            }
        }
        Ok(())
    }
}

fn partition<'a>(records: &GlobalRecords<'a>, fields: &mut Fields<'_>) -> Result<Option<Text<'a>>> {
    if let [_, 0, ..] = fields.0 {
        return fields.take(2).map(|_| None);
    }
    Ok(Some(records.string(fields)?).filter(|name| !name.is_empty()).map(Text::from))
}

fn indirect_symbol<'a>(
    records: &GlobalRecords<'a>,
    code: u64,
    fields: &mut Fields<'_>,
    properties: &mut Properties<'a>,
) -> Result<GlobalKind<'a>> {
    properties.address_space = address_space(fields.next()?)?;
    let target = later(fields.next()?)?;
    properties.linkage = linkage(fields.next()?)?;
    properties.visibility = visibility(fields.or_zero())?;
    if code == code::ALIAS {
        properties.dll_storage = dll_storage(fields.or_zero())?;
        properties.thread_local = thread_local(fields.or_zero())?;
        properties.unnamed_addr = unnamed_addr(fields.or_zero())?;
    }
    properties.dso_local = fields.or_zero() != 0;
    properties.partition = partition(records, fields)?;
    Ok(if code == code::ALIAS { GlobalKind::Alias(target) } else { GlobalKind::IFunc(target) })
}

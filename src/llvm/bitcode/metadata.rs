//! Blocks of metadata: the module's, which is cut into stretches for the threads, and each body's.

use rustc_hash::FxHashSet;

use super::bits::Bits;
use super::codes::md;
use super::fault::{Result, fail, narrow, pick};
use super::part::{Owner, Part, Slot};
use super::reader::{Reader, Tables, Typed, global_of};
use super::stream::{Block, Fields, Item, Record, Span, Stream, offset};
use crate::ir::{
    Attachment, Field, GlobalId, Location, MdId, MdValue, Module, NamedMetadata, Node, Offset, Run,
    TypeId, Value,
};
use crate::parallel;

/// Fewer records than this are not worth another thread.
const STRETCH_LEN: usize = 2048;

/// Fragments have had their present form since LLVM 4, and `DW_OP_plus` its meaning since LLVM 5.
const EXPRESSION_VERSION: u64 = 3;

/// What is kept from one record to the next, for its room.
#[derive(Default)]
pub struct Scratch {
    items: Vec<MdValue>,
    pub fields: Vec<Field>,
    /// For the next list of nodes.
    name: Option<Vec<u8>>,
}

pub struct MetadataReader<'r, 'a> {
    pub module: &'r Module<'a>,
    pub tables: &'r Tables,
    /// The arguments and constants of the function. `None` outside one.
    pub locals: Option<&'r [Typed]>,
    pub part: &'r mut Part<'a>,
    pub scratch: &'r mut Scratch,
}

/// A location from its line, its column, and the fields that follow its nodes.
#[inline(always)]
pub fn location(
    [line, column]: [u64; 2],
    scope: MdId,
    inlined_at: Option<MdId>,
    mut rest: Fields<'_>,
) -> Result<Location> {
    Ok(Location {
        line: narrow(line)?,
        // As in LLVM, a column that is too large is not known.
        column: u16::try_from(column).unwrap_or(0),
        scope,
        inlined_at,
        is_implicit_code: rest.or_zero() != 0,
        atom_group: u32::try_from(rest.or_zero()).unwrap_or(u32::MAX),
        atom_rank: narrow(rest.or_zero())?,
    })
}

impl<'a> MetadataReader<'_, 'a> {
    /// Reads up to the bit `until`, or to the end of the block.
    pub fn read(
        &mut self,
        block: &mut Block<'_, 'a>,
        until: usize,
        buffer: &mut Vec<u64>,
    ) -> Result {
        while block.bits.at < until
            && let Some(item) = block.next_inlined(buffer)?
        {
            if let Item::Record(record) = item {
                self.record(record).map_err(|fault| fault.at(record.at))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn nullable(&mut self, code: u64) -> Result<MdValue> {
        self.part.nullable(&self.tables.slots, code)
    }

    #[inline]
    fn record(&mut self, Record { code, mut fields, blob, at }: Record<'_, 'a>) -> Result {
        let offset = offset(at);
        let is_local = self.locals.is_some();
        let slot = match code {
            md::STRINGS => return self.strings(fields.next()?, fields.next()?, blob),
            md::INDEX_OFFSET | md::INDEX => return Ok(()),
            md::NAME => {
                self.scratch.name = Some(fields.text());
                return Ok(());
            }
            md::NAMED if !is_local => return self.named(fields.0, offset),
            md::GLOBAL_ATTACHMENTS if !is_local => {
                return match pick(&self.tables.values, fields.next()?, "global")? {
                    Typed { ty: TypeId::VOID, .. } => Ok(()),
                    global => self.attach(global_of(self.module, global.constant()?)?, fields.0),
                };
            }
            md::VALUE => self.value(fields.next()?, fields.next()?)?,
            md::ARG_LIST if is_local => {
                self.part.lists.push(Run::copy(&mut self.part.listed, fields.0));
                Slot::List(self.part.lists.len() as u32 - 1)
            }
            md::EXPRESSION => match fields.next()? >> 1 {
                EXPRESSION_VERSION => Slot::Metadata(MdValue::Expr(self.part.expression(fields.0))),
                version => return fail!(Unknown: "version of `!DIExpression` ({version})"),
            },
            md::TUPLE | md::DISTINCT_TUPLE => {
                Slot::Metadata(self.tuple(fields.0, code == md::DISTINCT_TUPLE, offset)?)
            }
            md::LOCATION => Slot::Metadata(MdValue::Node(self.location(fields, offset)?)),
            _ => Slot::Metadata(self.debug_node(code, fields, offset)?),
        };
        self.part.slots.push(slot);
        Ok(())
    }

    /// The blob has their lengths, and from the byte `split` on their characters.
    fn strings(&mut self, count: u64, split: u64, blob: &'a [u8]) -> Result {
        let Some((lengths, mut rest)) = blob.split_at_checked(narrow(split)?) else {
            return fail!("a table of strings is cut short");
        };
        let mut bits = Bits::new(lengths);
        self.part.slots.reserve(lengths.len().min(narrow(count)?));
        for _ in 0..count {
            let string = rest.split_off(..narrow(bits.vbr6())?);
            let Some(string) = string.filter(|_| bits.at <= lengths.len() * 8) else {
                return fail!("a table of strings is cut short");
            };
            let text = self.part.text(string.into());
            self.part.slots.push(Slot::Metadata(MdValue::Text(text)));
        }
        Ok(())
    }

    fn value(&self, _ty: u64, number: u64) -> Result<Slot> {
        let shared = &self.tables.values;
        let constant = match (number.checked_sub(shared.len() as u64), self.locals) {
            (Some(index), Some(locals)) => match locals.get(narrow::<usize>(index)?) {
                Some(&Typed { value: Value::Const(constant), .. }) => constant,
                _ => return Ok(Slot::Local(narrow(number)?)),
            },
            _ => self.tables.constant(number)?,
        };
        Ok(Slot::Metadata(MdValue::Const(constant)))
    }

    pub fn tuple(&mut self, codes: &[u64], distinct: bool, offset: Offset) -> Result<MdValue> {
        self.scratch.items.clear();
        for &code in codes {
            let item = self.nullable(code)?;
            self.scratch.items.push(item);
        }
        Ok(MdValue::Node(self.part.node(Node::Tuple(&self.scratch.items), distinct, offset)))
    }

    #[inline]
    fn location(&mut self, mut fields: Fields<'_>, offset: Offset) -> Result<MdId> {
        let (distinct, place) = (fields.next()? != 0, [fields.next()?, fields.next()?]);
        let scope = self.part.reference(&self.tables.slots, fields.next()?)?;
        let (MdValue::Node(scope), inlined_at @ (MdValue::Node(_) | MdValue::Null)) =
            (scope, self.nullable(fields.next()?)?)
        else {
            return Ok(self
                .part
                .debug_fault(offset, "a location refers to something that is not a node"));
        };
        let location = location(place, scope, inlined_at.as_node(), fields)?;
        Ok(self.part.node(Node::Location(&location), distinct, offset))
    }

    fn named(&mut self, numbers: &[u64], offset: Offset) -> Result {
        let Some(name) = self.scratch.name.take().filter(|name| !name.is_empty()) else {
            return fail!("named metadata lacks its name");
        };
        let operands =
            numbers.iter().map(|&number| self.part.reference(&self.tables.slots, number));
        let operands = operands.collect::<Result<_>>()?;
        self.part.metadata.named.push(NamedMetadata { name: name.into(), operands, offset });
        Ok(())
    }

    /// `pairs` are each a kind and a node.
    pub fn attach(&mut self, global: GlobalId, pairs: &[u64]) -> Result {
        for pair in pairs.chunks_exact(2) {
            let kind = self.tables.attachment_kind(pair[0])?;
            let value = self.part.reference(&self.tables.slots, pair[1])?;
            self.part.attachments.push((global, Attachment { kind, value }));
        }
        Ok(())
    }
}

/// Some of the bits at which records start, from the index that LLVM writes behind the nodes of a
/// large module. `block` stands behind the record that says how far away that index is.
fn cuts(block: &Block<'_, '_>, distance: &[u64]) -> Option<Vec<usize>> {
    let &[low, high] = distance else { return None };
    let mut index = block.clone();
    index.bits.at = index.bits.at.checked_add(usize::try_from(high << 32 | low).ok()?)?;
    if index.bits.at >= block.end {
        return None;
    }
    let mut buffer = Vec::new();
    let Item::Record(Record { code: md::INDEX, fields, .. }) = index.next(&mut buffer).ok()??
    else {
        return None;
    };
    let starts = fields.0.iter().scan(block.bits.at, |at, &step| {
        *at = at.saturating_add(step as usize).min(block.end);
        Some(*at)
    });
    Some(starts.step_by(STRETCH_LEN).collect())
}

impl<'a> Reader<'a> {
    pub fn module_metadata(&mut self, stream: &Stream<'a>, span: Span) -> Result {
        let (mut block, mut buffer) = (stream.open(span), Vec::new());
        let (mut head, mut scratch) = (self.new_part(Some(0)), Scratch::default());
        let (module, tables) = (&self.module, &self.tables);
        let mut reader =
            MetadataReader { module, tables, locals: None, part: &mut head, scratch: &mut scratch };
        // Strings and constants come first. Joined at once, they are known to every stretch.
        let mut found = Vec::new();
        loop {
            let start = block.clone();
            match block.next(&mut buffer)? {
                Some(Item::Record(Record { code: md::INDEX_OFFSET, fields, .. }))
                    if found.is_empty() =>
                {
                    found = cuts(&block, fields.0).unwrap_or(vec![0]);
                }
                Some(Item::Record(record @ Record { code: md::STRINGS | md::VALUE, .. })) => {
                    reader.record(record).map_err(|fault| fault.at(record.at))?;
                }
                _ => break block = start,
            }
        }
        drop(buffer);
        self.join(vec![head], Owner::Module)?;
        found.retain(|&cut| cut > block.bits.at);
        let parts = match self.stretches(&block, &found) {
            Some(parts) => parts,
            None => vec![self.stretch(&mut block, usize::MAX, &mut self.new_part(Some(0)))?],
        };
        self.join(parts, Owner::Module)?;
        let mut names = FxHashSet::default();
        match self.module.metadata.named.iter().all(|named| names.insert(&named.name)) {
            true => Ok(()),
            false => fail!("two lists of metadata have one name"),
        }
    }

    /// `None` unless the result is sure to be that of reading from start to end.
    fn stretches(&self, block: &Block<'_, 'a>, cuts: &[usize]) -> Option<Vec<Part<'a>>> {
        let read = |part: &mut Part<'a>, index: usize| {
            let mut own = block.clone();
            own.bits.at = index.checked_sub(1).map_or(block.bits.at, |before| cuts[before]);
            let cut = cuts.get(index).copied();
            let part = self.stretch(&mut own, cut.unwrap_or(usize::MAX), part).ok()?;
            let is_exact = |cut| own.bits.at == cut && own.abbreviations() == block.abbreviations();
            cut.is_none_or(is_exact).then_some(part)
        };
        cuts.first()?;
        parallel::map_with(0..cuts.len() + 1, || self.new_part(None), read).0.into_iter().collect()
    }

    /// `part` is the thread's own, and is empty again afterwards.
    fn stretch(
        &self,
        block: &mut Block<'_, 'a>,
        until: usize,
        part: &mut Part<'a>,
    ) -> Result<Part<'a>> {
        let (module, tables, scratch) = (&self.module, &self.tables, &mut Scratch::default());
        let read = MetadataReader { module, tables, locals: None, part, scratch }.read(
            block,
            until,
            &mut Vec::new(),
        );
        read.and(Ok(part.take()))
    }

    fn new_part(&self, first_slot: Option<usize>) -> Part<'a> {
        Part::new(first_slot, &self.module, &self.findings)
    }
}

//! A function's block: its values and basic blocks, and what is said of instructions afterwards.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::bodies::{Access, Source};
use super::codes::{block, inst as code};
use super::fault::{Result, fail, narrow, pick};
use super::metadata::{MetadataReader, Scratch, location};
use super::part::{Part, Slot};
use super::reader::{Tables, Typed};
use super::stream::{Fields, Item, Record, Span, Stream, offset};
use crate::diag::Findings;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arg, Attachment, AttachmentKind, Block, BlockId, Body, Entity, GlobalId, Inst, InstId,
    Location, MdId, MdValue, Node, NodeKind, Offset, Op, Run, TypeId, Value,
};
use crate::vocabulary::{Flags, MdKind};

/// `Value::Arg` from here on indexes [`BodyReader::forwards`].
const FORWARD: u32 = 1 << 31;

pub struct BodyReader<'r, 'a> {
    stream: &'r Stream<'a>,
    pub module: Access<'r, 'a>,
    pub tables: &'r Tables,
    pub part: Part<'a>,
    /// Its vectors are reused, and copied out at their exact size.
    pub body: Body<'a>,
    /// Arguments, constants and results, in the order of their numbers.
    pub values: Vec<Typed>,
    /// The values that were used before their definition, with the type that each must have.
    forwards: Vec<(u32, Option<TypeId>)>,
    /// The instructions that the file counts, which are all but the debug records.
    pub counted: Vec<InstId>,
    /// How many blocks the function says that it has.
    block_count: u32,
    /// The first instruction of the block that is being read.
    pub block_start: usize,
    /// That of the first instruction. The others count on from it, so each tells its place.
    pub first_offset: Offset,
    /// The records of operand bundles that wait for their call, each behind its length.
    pub bundles: Vec<u64>,
    /// Equal locations are one node, as they are in text.
    locations: FxHashMap<Location, MdId>,
    last_location: Option<MdId>,
    hashes: FxHashMap<u64, ()>,
    scratch: Scratch,
    /// Made for the first access that states no alignment.
    pub layout: Option<DataLayout>,
}

impl<'r, 'a> BodyReader<'r, 'a> {
    pub fn new(
        stream: &'r Stream<'a>,
        module: Access<'r, 'a>,
        tables: &'r Tables,
        findings: &Findings,
    ) -> Self {
        let part = Part::new(Some(0), &module, findings);
        let (body, values, forwards, counted, bundles) = Default::default();
        let (locations, hashes, scratch) = Default::default();
        let (block_count, block_start, first_offset, last_location) = (0, 0, 0, None);
        Self {
            stream,
            module,
            tables,
            part,
            body,
            values,
            forwards,
            counted,
            block_count,
            block_start,
            first_offset,
            bundles,
            locations,
            last_location,
            hashes,
            scratch,
            layout: None,
        }
    }

    /// `constants` are those of all functions.
    pub fn read_all(&mut self, sources: &[Source], constants: &[Typed]) -> Result<Part<'a>> {
        let mut buffer = Vec::new();
        let read = sources.iter().try_for_each(|source| {
            let body = self.read(source, &constants[source.constants.clone()], &mut buffer);
            let name = &self.module.globals[source.function].name;
            self.part
                .bodies
                .push((source.function, body.map_err(|fault| fault.in_function(name))?));
            Ok(())
        });
        if read.is_err() {
            (self.body, self.forwards) = Default::default();
        }
        read.and(Ok(self.part.take()))
    }

    fn read(
        &mut self,
        source: &Source,
        constants: &[Typed],
        buffer: &mut Vec<u64>,
    ) -> Result<Body<'a>> {
        self.start(source.function, constants);
        let mut block = self.stream.open(source.span);
        let mut may_have_constants = true;
        while let Some(item) = block.next_inlined(buffer)? {
            match item {
                Item::Record(record) => {
                    may_have_constants &= record.code == code::BLOCK_COUNT;
                    self.record(record).map_err(|fault| fault.at(record.at))?;
                }
                Item::Block(Span { id: block::CONSTANTS, .. }) if may_have_constants => {
                    may_have_constants = false;
                }
                Item::Block(span) => {
                    may_have_constants = false;
                    self.inner_block(source.function, span, buffer)
                        .map_err(|fault| fault.at(span.start))?;
                }
            }
        }
        self.finish()
    }

    fn start(&mut self, function: GlobalId, constants: &[Typed]) {
        self.values.clear();
        self.counted.clear();
        self.bundles.clear();
        reset(&mut self.locations);
        (self.block_count, self.block_start, self.last_location) = (0, 0, None);
        self.part.first_slot = Some(self.part.slots.len());
        let signature = self.module.types.signature(self.module.globals[function].value_type);
        for (index, &ty) in (0..).zip(signature.map_or(&[][..], |signature| &signature.params)) {
            self.body.args.push(Arg { ty, name: None });
            self.values.push(Typed { value: Value::Arg(index), ty });
        }
        self.values.extend_from_slice(constants);
    }

    fn finish(&mut self) -> Result<Body<'a>> {
        let count = self.body.blocks.len();
        if count == 0
            || count != self.block_count as usize
            || self.block_start < self.body.insts.len()
        {
            return fail!("a function does not have the blocks that it says");
        }
        if !self.forwards.is_empty() {
            for value in self.body.values_mut() {
                let Value::Arg(index @ FORWARD..) = *value else { continue };
                let (number, wanted) = self.forwards[(index - FORWARD) as usize];
                let found = (number as usize).checked_sub(self.tables.values.len());
                *value = match found.and_then(|index| self.values.get(index)) {
                    Some(found) if wanted.is_none_or(|ty| ty == found.ty) => found.value,
                    _ => return fail!("the value {number} is never defined as it is used"),
                };
            }
            self.forwards.clear();
        }
        for block in &mut self.body.blocks.items {
            block.offset = self.first_offset.wrapping_add(block.insts.first);
        }
        Ok(self.body.take_exact())
    }

    #[inline(always)]
    fn record(&mut self, Record { code, mut fields, at, .. }: Record<'_, 'a>) -> Result {
        match code {
            code::LOCATION => {
                self.last_location = self.location(fields)?;
                self.locate_last()
            }
            code::SAME_LOCATION => self.locate_last(),
            code::DEBUG_VALUE..=code::DEBUG_DECLARE_VALUE => self.debug_record(code, fields),
            code::BLOCK_COUNT if self.body.insts.is_empty() => {
                self.block_count = narrow(fields.next()?)?;
                Ok(())
            }
            code::BUNDLE => {
                self.bundles.push(fields.0.len() as u64);
                self.bundles.extend_from_slice(fields.0);
                Ok(())
            }
            code::BLOCK_ADDRESS_USERS => Ok(()),
            _ => {
                if self.body.insts.is_empty() {
                    self.first_offset = offset(at);
                }
                let first = self.body.operands.len();
                let (op, flags, ty) = self.instruction(code, &mut fields)?;
                if !self.bundles.is_empty() {
                    return fail!("an operand bundle stands before what is no call");
                }
                self.push_instruction(op, flags, ty, first);
                fields.end("an instruction")
            }
        }
    }

    /// That of the next instruction.
    #[inline(always)]
    pub fn offset(&self) -> Offset {
        self.first_offset.wrapping_add(self.body.insts.len() as u32)
    }

    /// Makes an instruction, whose operands are those from `first` on.
    #[inline(always)]
    pub fn inst(&self, op: Op, flags: Flags, ty: TypeId, first: usize) -> Inst {
        let (operands, attachments) =
            (Run::between(first, self.body.operands.len()), Run::default());
        Inst {
            op,
            flags,
            ty,
            operands,
            attachments,
            location: None,
            name: None,
            offset: self.offset(),
        }
    }

    #[inline(always)]
    fn push_instruction(&mut self, op: Op, flags: Flags, ty: TypeId, first: usize) {
        let id = self.body.insts.push(self.inst(op, flags, ty, first));
        self.counted.push(id);
        if ty != TypeId::VOID {
            self.values.push(Typed { value: Value::Inst(id), ty });
        }
        if op.is_terminator() {
            let insts = Run::between(self.block_start, self.body.insts.len());
            self.body.blocks.push(Block { insts, name: None, offset: 0 });
            self.block_start = self.body.insts.len();
        }
    }

    /// The number that the next result gets. Operands count back from it.
    #[inline(always)]
    pub fn next_number(&self) -> u32 {
        (self.tables.values.len() + self.values.len()) as u32
    }

    #[inline(always)]
    pub fn known(&self, number: u32) -> Option<Typed> {
        let shared = &self.tables.values;
        match (number as usize).checked_sub(shared.len()) {
            Some(index) => self.values.get(index).copied(),
            None => Some(shared[number as usize]),
        }
    }

    /// Stands for a value that is not defined yet.
    pub fn forward(&mut self, number: u32, ty: Option<TypeId>) -> Value {
        self.forwards.push((number, ty));
        Value::Arg(FORWARD + self.forwards.len() as u32 - 1)
    }

    /// The value with this number, which must have the type `ty`.
    #[inline(always)]
    pub fn numbered(&mut self, number: u32, ty: TypeId) -> Result<Value> {
        match self.known(number) {
            Some(found) if found.ty == ty && ty != TypeId::VOID => Ok(found.value),
            Some(_) => fail!("an operand has another type than its instruction needs"),
            None => Ok(self.forward(number, Some(ty))),
        }
    }

    /// An operand whose type follows from what is read already.
    #[inline(always)]
    pub fn value(&mut self, fields: &mut Fields<'_>, ty: TypeId) -> Result<Value> {
        self.numbered(self.next_number().wrapping_sub(fields.next()? as u32), ty)
    }

    /// An operand that is followed by its type if it is not defined yet.
    #[inline(always)]
    pub fn typed(&mut self, fields: &mut Fields<'_>) -> Result<Typed> {
        let number = self.next_number().wrapping_sub(fields.next()? as u32);
        match self.known(number) {
            Some(Typed { ty: TypeId::VOID, .. }) => fail!("a debug intrinsic can only be called"),
            Some(found) => Ok(found),
            None => {
                let ty = self.tables.ty(fields.next()?)?;
                Ok(Typed { value: self.forward(number, Some(ty)), ty })
            }
        }
    }

    #[inline(always)]
    pub fn block(&self, number: u64) -> Result<Value> {
        match number < self.block_count.into() {
            true => Ok(Value::Block(BlockId::at(number as u32))),
            false => fail!("there is no block {number}"),
        }
    }

    #[inline(always)]
    pub fn slot(&self, number: u64) -> Result<Slot> {
        match self.part.slot(&self.tables.slots, number) {
            Some(slot) => Ok(slot),
            None => fail!("there is no metadata {number}"),
        }
    }

    #[inline(always)]
    pub fn node(&mut self, number: u64, fault: &'static str) -> Result<MdId> {
        Ok(match self.slot(number)? {
            Slot::Metadata(MdValue::Node(node)) => node,
            _ => self.part.debug_fault(self.offset().wrapping_sub(1), fault),
        })
    }

    #[inline(always)]
    fn location(&mut self, mut fields: Fields<'_>) -> Result<Option<MdId>> {
        const FAULT: &str = "a location refers to something that is not a node";
        let place = [fields.next()?, fields.next()?];
        let Some(scope) = fields.next()?.checked_sub(1) else { return Ok(None) };
        let scope = self.node(scope, FAULT)?;
        let inlined_at =
            fields.next()?.checked_sub(1).map(|call| self.node(call, FAULT)).transpose()?;
        let location = location(place, scope, inlined_at, fields)?;
        let offset = self.offset().wrapping_sub(1);
        Ok(Some(match self.locations.entry(location) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(free) => {
                *free.insert(self.part.node(Node::Location(&location), false, offset))
            }
        }))
    }

    #[inline(always)]
    fn locate_last(&mut self) -> Result {
        let Some(last) = self.body.insts.items.last_mut() else {
            return fail!("a location stands before the first instruction");
        };
        last.location = self.last_location;
        Ok(())
    }

    fn inner_block(&mut self, function: GlobalId, span: Span, buffer: &mut Vec<u64>) -> Result {
        let stream = self.stream;
        match span.id {
            block::METADATA => self.metadata(span, buffer),
            block::ATTACHMENTS => stream
                .records(span, buffer, &mut |record| self.attachments(function, record.fields.0)),
            block::NAMES if self.body.names.is_empty() => {
                stream.records(span, buffer, &mut |record| self.name(record))?;
                self.check_names()
            }
            // The order of uses means nothing outside LLVM, which does not print it either.
            block::USE_LISTS => Ok(()),
            id => fail!(Unknown: "block of a function ({id})"),
        }
    }

    fn metadata_reader(&mut self) -> MetadataReader<'_, 'a> {
        let Self { module, tables, values, part, scratch, .. } = self;
        MetadataReader { module, tables, locals: Some(values), part, scratch }
    }

    fn metadata(&mut self, span: Span, buffer: &mut Vec<u64>) -> Result {
        let (first, mut block) = (self.part.slots.len(), self.stream.open(span));
        self.metadata_reader().read(&mut block, usize::MAX, buffer)?;
        if self.part.slots_needed > self.part.slots.len() {
            return fail!("metadata refers to what is never defined");
        }
        for slot in &self.part.slots[first..] {
            if let &Slot::Metadata(MdValue::Node(id)) = slot
                && let (home, own) = self.part.home_of(&self.module.metadata, id)
                && home.kind(own) == NodeKind::Location
                && !home.is_distinct(own)
                && let Some(&location) = home.location(own)
            {
                self.locations.insert(location, id);
            }
        }
        Ok(())
    }

    /// Pairs of a kind and a node, behind the number of an instruction or for the function itself.
    fn attachments(&mut self, function: GlobalId, numbers: &[u64]) -> Result {
        let (number, pairs) = match numbers.split_first() {
            Some((&number, pairs)) if pairs.len() % 2 == 0 => (number, pairs),
            _ => {
                numbers
                    .iter()
                    .skip(1)
                    .step_by(2)
                    .try_for_each(|&node| self.slot(node).map(drop))?;
                return self.metadata_reader().attach(function, numbers);
            }
        };
        let inst = pick(&self.counted, number, "instruction")?;
        let first = self.body.attachments.len();
        for pair in pairs.chunks_exact(2) {
            match (self.tables.attachment_kind(pair[0])?, self.slot(pair[1])?) {
                (AttachmentKind::Known(MdKind::Dbg), Slot::Metadata(MdValue::Node(node))) => {
                    self.body.insts[inst].location = Some(node);
                }
                (kind, Slot::Metadata(value @ (MdValue::Node(_) | MdValue::Expr(_)))) => {
                    self.body.attachments.push(Attachment { kind, value });
                }
                _ => return fail!("an attachment is not a node"),
            }
        }
        let kinds = self.body.attachments[first..].iter().map(|attachment| attachment.kind);
        let is_new = self.body.insts[inst].attachments.len == 0;
        if !is_new || pairs.len() > 2 && has_repeats(kinds, &mut self.hashes) {
            return fail!("an instruction has two attachments of one kind");
        }
        self.body.insts[inst].attachments = Run::between(first, self.body.attachments.len());
        Ok(())
    }

    fn name(&mut self, Record { code, mut fields, .. }: Record<'_, 'a>) -> Result {
        const OF_VALUE: u64 = 1;
        const OF_BLOCK: u64 = 2;
        let number = narrow(fields.next()?)?;
        let value = match code {
            OF_VALUE => self.known(number).filter(|it| it.ty != TypeId::VOID).map(|it| it.value),
            OF_BLOCK => Some(Value::Block(BlockId::at(number))),
            _ => return fail!(Unknown: "record of names ({code})"),
        };
        let slot = match value {
            Some(Value::Inst(inst)) => &mut self.body.insts[inst].name,
            Some(Value::Arg(index)) => &mut self.body.args[index as usize].name,
            Some(Value::Block(block)) if block.index() < self.body.blocks.len() => {
                &mut self.body.blocks[block].name
            }
            _ => return fail!("a name is for nothing in its function"),
        };
        if !fields.is_empty() {
            *slot = Some(self.body.names.push(fields.text().into()));
        }
        Ok(())
    }

    fn check_names(&mut self) -> Result {
        match has_repeats(self.body.names.items.iter(), &mut self.hashes) {
            true => fail!("two values have one name"),
            false => Ok(()),
        }
    }
}

/// Empties a table at a cost that does not depend on the largest function so far.
fn reset<K, V>(table: &mut FxHashMap<K, V>) {
    if table.capacity() > 8 * table.len().max(512) {
        *table = FxHashMap::default()
    } else {
        table.clear()
    }
}

/// `hashes` is reused, so that no call allocates unless two items share a hash.
fn has_repeats<T: Hash + Eq>(
    items: impl Iterator<Item = T> + Clone,
    hashes: &mut FxHashMap<u64, ()>,
) -> bool {
    reset(hashes);
    if items.clone().all(|item| hashes.insert(FxBuildHasher.hash_one(item), ()).is_none()) {
        return false;
    }
    let mut seen = FxHashSet::default();
    !items.into_iter().all(|item| seen.insert(item))
}

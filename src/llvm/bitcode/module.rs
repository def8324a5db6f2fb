//! The block of a module: its own records, and the order in which its inner blocks are read.

use super::attributes::Groups;
use super::codes::{block, module as code};
use super::fault::{Result, fail};
use super::globals::GlobalRecords;
use super::layout::extended_layout;
use super::reader::Reader;
use super::stream::{Item, Record, Span, Stream};
use super::{constants, types};
use crate::ir::layout::DataLayout;
use crate::ir::{AsmTarget, AttachmentKind, ConstKind, Entity, GlobalId, Run, Text};
use crate::parallel;
use crate::vocabulary::MdKind;

/// Values are numbered backwards from their users, and names lie in a table: since LLVM 5.
const VERSION: u64 = 2;

impl<'a> Reader<'a> {
    /// `strings` is the table that the names of globals lie in.
    pub fn read_module(&mut self, mut stream: Stream<'a>, span: Span, strings: &'a [u8]) -> Result {
        let mut records = GlobalRecords { strings, ..GlobalRecords::default() };
        let spans = self.outline(&stream, span, &mut records)?;
        let all = |id| spans.iter().copied().filter(move |span| span.id == id);
        all(block::INFO).try_for_each(|span| stream.read_block_info(span))?;
        let stream = &stream;
        self.settle_layout()?;
        self.spend(records.names_len())?;
        let (defined, named) =
            parallel::join(|| self.tables(stream, &spans, &records), || records.check_names());
        // Damage to the tables can make two names alike, so it is told first.
        let defined = defined?;
        named?;
        drop(records);
        all(block::METADATA).try_for_each(|span| self.module_metadata(stream, span))?;
        if all(block::FUNCTION).count() != defined.len() {
            return fail!("the module has not one body for each function that it defines");
        }
        self.bodies(stream, defined.into_iter().zip(all(block::FUNCTION)))?;
        self.check_block_addresses()
    }

    /// Reads all that metadata and code refer to. Yields the functions that have a body.
    fn tables(
        &mut self,
        stream: &Stream<'a>,
        spans: &[Span],
        records: &GlobalRecords<'a>,
    ) -> Result<Vec<GlobalId>> {
        let all = |id| spans.iter().copied().filter(move |span| span.id == id);
        for span in spans {
            self.small_table(stream, *span).map_err(|fault| fault.at(span.start))?;
        }
        // These two need no table, and Zig writes none.
        if self.tables.sync_scopes.is_empty() {
            self.tables.sync_scopes =
                vec![Some(self.module.texts.push(b"singlethread".into())), None];
        }
        if let Some(span) = all(block::TYPES).next() {
            self.tables.types = types::read(stream, span, &mut self.module.types)?;
        }
        let groups =
            all(block::ATTRIBUTE_GROUPS).next().map(|span| self.attribute_groups(stream, span));
        let groups = groups.transpose()?.unwrap_or_else(Groups::default);
        all(block::ATTRIBUTE_LISTS)
            .try_for_each(|span| self.attribute_lists(stream, span, &groups))?;
        let defined = self.globals(records)?;
        for span in all(block::CONSTANTS) {
            let (first, mut values) = (self.tables.values.len(), Vec::new());
            self.constants(stream, span, first, &mut constants::Buffers::default(), &mut values)?;
            self.tables.values.append(&mut values);
        }
        self.finish_globals()?;
        Ok(defined)
    }

    /// Reads the module's own records, and yields its inner blocks unread.
    fn outline(
        &mut self,
        stream: &Stream<'a>,
        span: Span,
        records: &mut GlobalRecords<'a>,
    ) -> Result<Vec<Span>> {
        let (mut block, mut buffer) = (stream.open(span), Vec::new());
        let (mut spans, mut asm_target) = (Vec::new(), AsmTarget::default());
        while let Some(item) = block.next(&mut buffer)? {
            match item {
                Item::Block(span) => spans.push(span),
                Item::Record(record) => self
                    .module_record(record, records, &mut asm_target)
                    .map_err(|fault| fault.at(record.at))?,
            }
        }
        Ok(spans)
    }

    fn module_record(
        &mut self,
        Record { code, mut fields, at, .. }: Record<'_, 'a>,
        records: &mut GlobalRecords<'a>,
        asm_target: &mut AsmTarget<'a>,
    ) -> Result {
        let module = &mut self.module;
        match code {
            code::VERSION => match fields.next()? {
                VERSION => {}
                version => return fail!(Unknown: "version of the module format ({version})"),
            },
            code::TRIPLE => module.triple = Some(fields.text().into()),
            code::DATA_LAYOUT => module.data_layout = Some(fields.text().into()),
            code::SOURCE_FILENAME => module.source_filename = Some(fields.text().into()),
            code::ASM_PROPERTY => match &fields.terminated_text()?[..] {
                b"target_features" => asm_target.features = fields.text().into(),
                b"target_cpu" => asm_target.cpu = fields.text().into(),
                _ => return fail!(Unknown: "property of `module asm`"),
            },
            code::ASM => {
                let text = fields.text();
                let lines = text.strip_suffix(b"\n").unwrap_or(&text).split(|&byte| byte == b'\n');
                let lines = Run::append(&mut module.asm, lines.map(|line| line.to_vec().into()));
                if *asm_target != AsmTarget::default() {
                    module.asm_targets.push(AsmTarget { lines, ..std::mem::take(asm_target) });
                }
            }
            code::SECTION => records.sections.push(fields.text()),
            code::COLLECTOR => records.collectors.push(fields.text()),
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC | code::COMDAT => {
                let run = Run::copy(&mut records.fields, fields.0);
                records.records.push((code, run, at));
            }
            // All three follow from the rest.
            code::NAMES_OFFSET | code::HASH | code::GUIDS => {}
            _ => return fail!(Unknown: "record of a module ({code})"),
        }
        Ok(())
    }

    fn settle_layout(&mut self) -> Result {
        let module = &mut self.module;
        let written = module.data_layout.as_deref().unwrap_or_default();
        let triple = module.triple.as_deref().unwrap_or_default();
        if let Some(extended) = extended_layout(written, triple, self.tables.release) {
            module.data_layout = Some(extended.into());
        }
        match DataLayout::parse(module.data_layout.as_deref().unwrap_or_default()) {
            Ok(layout) => self.layout = layout,
            Err(fault) => return fail!(Unknown: "data layout: {fault}"),
        }
        self.tables.alloca_address_space = self.layout.alloca_address_space;
        Ok(())
    }

    /// Reads the block if it is a table of names, which depends on no other.
    fn small_table(&mut self, stream: &Stream<'a>, span: Span) -> Result {
        let (tables, texts) = (&mut self.tables, &mut self.module.texts);
        match span.id {
            block::METADATA_KINDS | block::BUNDLE_TAGS | block::SYNC_SCOPES => {}
            block::THIN_SUMMARY | block::FULL_SUMMARY => {
                self.findings.ledger.lose("ThinLTO summary", "module", 0);
                return Ok(());
            }
            block::INFO | block::ATTRIBUTE_LISTS..=block::SUMMARY_MODULES => return Ok(()),
            id => return fail!(Unknown: "block of a module ({id})"),
        }
        stream.records(span, &mut Vec::new(), &mut |Record { mut fields, .. }| {
            match span.id {
                block::METADATA_KINDS => {
                    let (number, name) = (fields.next()?, fields.text());
                    let known = MdKind::from_ll(&name).map(AttachmentKind::Known);
                    let kind =
                        known.unwrap_or_else(|| AttachmentKind::Custom(texts.push(name.into())));
                    tables.attachment_kinds.insert(number, kind);
                }
                block::BUNDLE_TAGS => tables.bundle_tags.push(texts.push(fields.text().into())),
                _ => {
                    let name = (!fields.is_empty()).then(|| Text::from(fields.text()));
                    tables.sync_scopes.push(name.map(|name| texts.push(name)));
                }
            }
            Ok(())
        })
    }

    fn check_block_addresses(&self) -> Result {
        for (_, constant) in self.module.constants.table.iter() {
            if let ConstKind::BlockAddress(function, block) = constant.kind
                && let function = &self.module.globals[function]
                && function.body().is_none_or(|body| block.index() >= body.blocks.len())
            {
                return fail!("`@{}` lacks a block whose address is taken", function.name);
            }
        }
        Ok(())
    }
}

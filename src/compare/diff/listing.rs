//! One symbol in the normal form, line by line.

use std::ops::Range;

use super::normal::{Local, Normal};
use super::symbols::{Item, Side};
use crate::intrinsic::{Intrinsic, belongs_to_target};
use crate::ir::{BlockId, Body, Global, InstId, MdId, MdValue, Module, Offset, Op, Value};
use crate::llvm::write::{Facet, Label, Printer, header_lines, push_metadata_name};
use crate::stable_sort::Arrange;

/// The named metadata whose operands are keyed, and so have no order.
pub const MODULE_FLAGS: &[u8] = b"llvm.module.flags";

/// What a line shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// A global, type or comdat, or a property of the module by its keyword.
    Header(&'static str),
    /// An operand of named metadata.
    Operand(MdValue),
    Block(BlockId),
    Inst(InstId),
    Record(InstId),
}

#[derive(Clone, Copy, Debug)]
struct LineEnd {
    subject: Subject,
    text: u32,
    nodes: u32,
    facets: u32,
}

/// A reusable buffer that holds one item of one side.
pub struct Listing<'m> {
    pub printer: Printer<'m, Normal<'m>>,
    pub body: Option<&'m Body<'m>>,
    offset: Offset,
    /// Starts with an empty line, at which the first begins.
    ends: Vec<LineEnd>,
}

/// A line of a listing. An instruction is one line here even if its text has several.
#[derive(Clone, Copy)]
pub struct Line<'l, 'm> {
    pub subject: Subject,
    pub text: &'l [u8],
    start: usize,
    nodes: &'l [(usize, MdId)],
    facets: &'l [(Facet<'m>, Range<usize>)],
}

/// A facet as it stands in a line.
#[derive(Clone, Copy)]
pub struct Part<'l, 'm> {
    pub facet: Facet<'m>,
    /// How much of the line's core comes before it.
    pub place: usize,
    /// Without separators.
    pub text: &'l [u8],
    nodes: &'l [(usize, MdId)],
}

impl<'m> Listing<'m> {
    pub fn new(side: &'m Side<'m>) -> Self {
        Self { printer: Normal::printer(side), body: None, offset: 0, ends: Vec::new() }
    }

    pub fn module(&self) -> &'m Module<'m> {
        self.printer.module
    }

    /// Lists `item`, or nothing, with its locals numbered by position.
    pub fn list(&mut self, item: Option<Item>) {
        self.body = match item {
            Some(Item::Global(id)) => self.module().globals[id].body(),
            _ => None,
        };
        let style = &mut self.printer.style;
        style.block_ranks.items.clear();
        style.borrowed_labels.clear();
        if let Some(body) = self.body {
            let mut numbers = (0..).map(Label::Number);
            let label = |_, _| Local { label: numbers.next().unwrap_or_default(), is_added: false };
            style.locals.fill(body, label);
        }
        self.relist(item);
    }

    /// Lists the same item again, after its style has changed.
    pub fn relist(&mut self, item: Option<Item>) {
        let module = self.module();
        self.printer.restart();
        self.ends.clear();
        self.end_line(Subject::Header(""));
        self.offset = item.map_or(0, |item| item.offset(module));
        match item {
            None => {}
            Some(Item::Module) => self.module_properties(),
            Some(Item::Struct(id)) => {
                self.line(Subject::Header("type"), |p| p.struct_definition(id))
            }
            Some(Item::Comdat(id)) => {
                self.line(Subject::Header("comdat"), |p| p.comdat(&module.comdats[id]));
            }
            Some(Item::Global(id)) if is_intrinsic(&module.globals[id]) => {
                let ty = module.globals[id].value_type;
                self.line(Subject::Header("global"), |p| {
                    p.put("declare ").global_name(id).put(": ").ty(ty)
                });
            }
            Some(Item::Global(id)) => {
                self.line(Subject::Header("global"), |p| p.global(id));
                self.body.into_iter().for_each(|body| self.code(body));
            }
            Some(Item::Named(index)) => self.named_metadata(index),
        }
    }

    fn module_properties(&mut self) {
        let module = self.module();
        let asm = module.asm.iter().map(|line| ("module asm ", &**line));
        for (key, text) in header_lines(module).into_iter().chain(asm) {
            let keyword = key.trim_end_matches([' ', '=']);
            self.line(Subject::Header(keyword), |p| p.put(key).string(text));
        }
    }

    fn named_metadata(&mut self, index: usize) {
        let module = self.module();
        let named = &module.metadata.named[index];
        let mut operands = named.operands.clone();
        if *named.name == *MODULE_FLAGS {
            operands.arrange_by_key(|&flag| flag_key(module, flag));
        }
        self.line(Subject::Header("metadata"), |p| {
            push_metadata_name(&mut p.out, &named.name);
            p.put(" =")
        });
        for operand in operands {
            self.line(Subject::Operand(operand), |p| p.put("  ").metadata(operand));
        }
    }

    fn code(&mut self, body: &Body<'_>) {
        for block in body.blocks.ids() {
            self.line(Subject::Block(block), |p| p.block_label(block));
            for (id, inst) in body.block_insts(block) {
                let is_record = matches!(inst.op, Op::Record(_));
                let subject = if is_record { Subject::Record(id) } else { Subject::Inst(id) };
                self.line(subject, |p| p.inst(body, id));
            }
        }
    }

    #[inline]
    fn line(
        &mut self,
        subject: Subject,
        print: impl for<'p> FnOnce(&'p mut Printer<'m, Normal<'m>>) -> &'p mut Printer<'m, Normal<'m>>,
    ) {
        print(&mut self.printer).put("\n");
        self.end_line(subject);
    }

    #[inline]
    fn end_line(&mut self, subject: Subject) {
        let Printer { out, style, .. } = &self.printer;
        let (nodes, facets) = (style.nodes.len() as u32, style.facets.len() as u32);
        self.ends.push(LineEnd { subject, text: out.len() as u32, nodes, facets });
    }

    pub fn text(&self) -> &[u8] {
        &self.printer.out
    }

    /// Every node that the text names, in order.
    pub fn nodes(&self) -> impl Iterator<Item = MdId> {
        self.printer.style.nodes.iter().map(|&(_, node)| node)
    }

    #[inline]
    pub fn get(&self, index: usize) -> Line<'_, 'm> {
        let (before, end) = (self.ends[index], self.ends[index + 1]);
        let style = &self.printer.style;
        Line {
            subject: end.subject,
            text: &self.printer.out[before.text as usize..end.text as usize - 1],
            start: before.text as usize,
            nodes: &style.nodes[before.nodes as usize..end.nodes as usize],
            facets: &style.facets[before.facets as usize..end.facets as usize],
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_, 'm>> {
        (0..self.ends.len() - 1).map(|index| self.get(index))
    }

    /// Every line but the debug records.
    pub fn code_lines(&self) -> impl Iterator<Item = Line<'_, 'm>> {
        self.lines().filter(|line| !line.is_record())
    }

    /// Where a line's subject stands in the source.
    pub fn offset(&self, subject: Subject) -> Offset {
        match (subject, self.body) {
            (Subject::Inst(id) | Subject::Record(id), Some(body)) => body.insts[id].offset,
            (Subject::Block(id), Some(body)) => body.blocks[id].offset,
            (Subject::Operand(MdValue::Node(id)), _) => self.module().metadata.offset(id),
            _ => self.offset,
        }
    }
}

/// Whether LLVM knows this declaration, and so ignores the attributes written on it.
fn is_intrinsic(global: &Global<'_>) -> bool {
    let known = |name| Intrinsic::find(name).is_some() || belongs_to_target(name);
    global.body().is_none() && global.intrinsic_name().is_some_and(known)
}

/// The name of a module flag.
pub fn flag_key<'m>(module: &'m Module<'_>, flag: MdValue) -> Option<&'m [u8]> {
    module.md_text(*module.metadata.tuple(flag)?.get(1)?)
}

impl<'l, 'm> Line<'l, 'm> {
    pub fn is_record(self) -> bool {
        matches!(self.subject, Subject::Record(_))
    }

    /// The block or instruction that it defines.
    pub fn local(self) -> Option<Value> {
        match self.subject {
            Subject::Block(block) => Some(Value::Block(block)),
            Subject::Inst(inst) => Some(Value::Inst(inst)),
            _ => None,
        }
    }

    pub fn nodes(self) -> impl DoubleEndedIterator<Item = MdId> + use<'l> {
        self.nodes.iter().map(|&(_, node)| node)
    }

    /// The label of the variable that a record describes.
    pub fn variable_label(self) -> &'l [u8] {
        let rest = &self.text[self.nodes.first().map_or(0, |&(at, _)| at - self.start)..];
        let name_end = memchr::memchr_iter(b'"', rest).nth(1).unwrap_or(0);
        &rest[..name_end + memchr::memchr(b',', &rest[name_end..]).unwrap_or(0)]
    }

    /// The text without its facets.
    pub fn core(self) -> Vec<u8> {
        let (mut core, mut done) = (Vec::with_capacity(self.text.len()), 0);
        for (_, span) in self.facets {
            core.extend_from_slice(&self.text[done..span.start - self.start]);
            done = span.end - self.start;
        }
        core.extend_from_slice(&self.text[done..]);
        core
    }

    /// The nodes that stand outside every facet.
    pub fn core_nodes(self) -> impl Iterator<Item = MdId> {
        let outside = move |at: usize| {
            let next = self.facets.partition_point(|(_, span)| span.end <= at);
            self.facets.get(next).is_none_or(|(_, span)| at < span.start)
        };
        self.nodes.iter().filter(move |&&(at, _)| outside(at)).map(|&(_, node)| node)
    }

    pub fn parts(self) -> impl Iterator<Item = Part<'l, 'm>> {
        let mut skipped = self.start;
        self.facets.iter().map(move |(facet, span)| {
            let place = span.start - skipped;
            skipped += span.len();
            let whole = &self.text[span.start - self.start..span.end - self.start];
            let first = whole.iter().position(|byte| !b" ,[".contains(byte)).unwrap_or(0);
            let text = match facet {
                Facet::Bundle(_) => whole.strip_suffix(b" ]").unwrap_or(whole),
                _ => whole,
            };
            let before = |end: usize| self.nodes.partition_point(|&(at, _)| at < end);
            let nodes = &self.nodes[before(span.start)..before(span.end)];
            Part { facet: *facet, place, text: &text[first..], nodes }
        })
    }
}

impl Part<'_, '_> {
    pub fn nodes(&self) -> impl Iterator<Item = MdId> {
        self.nodes.iter().map(|&(_, node)| node)
    }
}

//! The names and numbers that a module's text gives to things.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::metadata::sorted_attachments;
use super::{Style, push_name, push_number};
use crate::ascii::push_marked;
use crate::ir::{
    Arena, Attachment, AttrSetId, BlockId, Body, ConstKind, Entity, Field, GlobalId, GlobalKind,
    InstId, Interner, MdId, MdValue, MetaOperand, Module, NameId, Node, Op, StructId, Symbol,
    TypeId, Value, entity,
};
use crate::stable_sort::Arrange;
use crate::vocabulary::DiField;

/// Something for each argument, block and instruction of a body.
#[derive(Clone, Debug)]
pub struct PerLocal<T> {
    args: Vec<T>,
    blocks: Arena<BlockId, T>,
    insts: Arena<InstId, T>,
}

impl<T> Default for PerLocal<T> {
    fn default() -> Self {
        Self { args: Vec::new(), blocks: Arena::default(), insts: Arena::default() }
    }
}

impl<T: Copy + Default> PerLocal<T> {
    /// Asks `label` about all that can have a name, in the order of the text.
    pub fn fill(&mut self, body: &Body<'_>, mut label: impl FnMut(Value, Option<NameId>) -> T) {
        self.args.clear();
        self.blocks.items.clear();
        self.insts.items.clear();
        self.insts.items.resize(body.insts.len(), T::default());
        for (index, arg) in (0..).zip(&body.args) {
            self.args.push(label(Value::Arg(index), arg.name));
        }
        for (id, block) in body.blocks.iter() {
            self.blocks.push(label(Value::Block(id), block.name));
            for (id, inst) in body.block_insts(id).filter(|(_, inst)| inst.ty != TypeId::VOID) {
                self.insts[id] = label(Value::Inst(id), inst.name);
            }
        }
    }

    #[inline]
    pub fn get(&self, value: Value) -> T {
        let found = match value {
            Value::Arg(index) => self.args.get(index as usize),
            Value::Block(block) => self.blocks.items.get(block.index()),
            Value::Inst(inst) => self.insts.items.get(inst.index()),
            Value::Const(_) | Value::Meta(_) => None,
        };
        found.copied().unwrap_or_default()
    }
}

/// What a local is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Label<'m> {
    #[default]
    Blank,
    Name(&'m [u8]),
    Number(u32),
}

impl Label<'_> {
    #[inline(always)]
    pub fn push(self, out: &mut Vec<u8>) {
        match self {
            Self::Blank => out.extend_from_slice(b"%_"),
            Self::Name(name) => push_name(out, b'%', name),
            Self::Number(number) => push_marked(out, b"%", number),
        }
    }
}

/// Gives locals their own names, or numbers. A name from `stand_in` comes first.
pub fn label_locals<'m>(
    labels: &mut PerLocal<Label<'m>>,
    body: &'m Body<'_>,
    stand_in: impl Fn(Value) -> Option<&'m [u8]>,
) {
    // In MLIR, a block and a value may have the same name.
    let mut taken = FxHashSet::with_capacity_and_hasher(body.names.len(), Default::default());
    let mut next = 0;
    labels.fill(body, |value, name| {
        let name = name.map(|name| &*body.names[name]).filter(|name| !name.is_empty());
        match stand_in(value).or(name).filter(|&name| taken.insert(name)) {
            Some(name) => Label::Name(name),
            None => {
                next += 1;
                Label::Number(next - 1)
            }
        }
    });
}

entity!(GroupId);

const UNSEEN: u32 = u32::MAX;

/// Everything that is numbered across the whole module, in the order that LLVM numbers it.
pub(super) struct Numbering {
    /// Variables, aliases, ifuncs, then functions.
    pub globals: Vec<GlobalId>,
    /// The reachable nodes.
    pub nodes: Vec<MdId>,
    pub groups: Interner<GroupId, AttrSetId>,
    global_numbers: Arena<GlobalId, u32>,
    struct_numbers: Arena<StructId, u32>,
    node_numbers: Arena<MdId, u32>,
    /// LLVM cannot take the address of a numbered block once it has read the function.
    addressed_blocks: FxHashMap<(GlobalId, BlockId), Vec<u8>>,
    pending: Vec<MdValue>,
}

impl Numbering {
    pub fn new(module: &Module<'_>) -> Self {
        let mut globals: Vec<GlobalId> = module.globals.ids().collect();
        globals.arrange_by_key(|&id| match module.globals[id].kind {
            GlobalKind::Variable(_) => 0,
            GlobalKind::Alias(_) => 1,
            GlobalKind::IFunc(_) => 2,
            GlobalKind::Function(_) => 3,
        });
        let mut global_numbers = Arena::filled(0, globals.len());
        let nameless = globals.iter().filter(|&&id| module.globals[id].name.text().is_none());
        for (number, &id) in (0..).zip(nameless) {
            global_numbers[id] = number;
        }
        let structs = &module.types.structs;
        let mut struct_numbers = Arena::filled(0, structs.len());
        for (number, id) in (0..).zip(structs.ids().filter(|&id| structs[id].name.text().is_none()))
        {
            struct_numbers[id] = number;
        }
        let mut numbering = Self {
            globals: Vec::new(),
            nodes: Vec::new(),
            groups: Interner::default(),
            global_numbers,
            struct_numbers,
            node_numbers: Arena::filled(UNSEEN, module.metadata.len()),
            addressed_blocks: name_addressed_blocks(module),
            pending: Vec::new(),
        };
        numbering.number_uses(module, &globals);
        Self { globals, ..numbering }
    }

    fn number_uses(&mut self, module: &Module<'_>, globals: &[GlobalId]) {
        let in_order = || globals.iter().map(|&id| &module.globals[id]);
        for global in in_order() {
            match &global.kind {
                GlobalKind::Function(function) => {
                    self.group(module.attributes[function.attributes].function);
                    continue;
                }
                GlobalKind::Variable(variable) => self.group(variable.attributes),
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
            }
            self.reach_attached(module, &global.attachments);
        }
        for &operand in module.metadata.named.iter().flat_map(|named| &named.operands) {
            self.reach(module, operand);
        }
        for global in in_order().filter(|global| global.function().is_some()) {
            self.reach_attached(module, &global.attachments);
            if let Some(body) = global.body() {
                self.number_body(module, body);
            }
        }
    }

    fn number_body(&mut self, module: &Module<'_>, body: &Body<'_>) {
        for inst in &body.insts.items {
            if let Op::Record(record) = inst.op {
                let record = &body.records[record];
                self.reach(module, MdValue::Node(record.variable));
                if let Some(assignment) = record.assignment {
                    self.reach(module, MdValue::Node(assignment.id));
                }
            } else if let Some(call) = inst.op.call() {
                self.group(module.attributes[body.calls[call].attributes].function);
                for operand in body.operands(inst) {
                    if let Value::Meta(operand) = *operand
                        && let MetaOperand::Node(value) = body.meta_operands[operand]
                    {
                        self.reach(module, value);
                    }
                }
            }
            if let Some(location) = inst.location {
                self.reach(module, MdValue::Node(location));
            }
            self.reach_attached(module, body.attachments(inst));
        }
    }

    fn group(&mut self, set: AttrSetId) {
        if set != AttrSetId::EMPTY {
            self.groups.intern(set);
        }
    }

    #[inline]
    fn reach_attached(&mut self, module: &Module<'_>, attachments: &[Attachment]) {
        if !attachments.iter().any(|it| self.is_new(it.value)) {
            return;
        }
        for attachment in sorted_attachments(module, attachments) {
            self.reach(module, attachment.value);
        }
    }

    /// Numbers the nodes under `root`, depth first, in the order that they are printed in.
    #[inline(always)]
    fn reach(&mut self, module: &Module<'_>, root: MdValue) {
        if self.is_new(root) {
            self.walk(module, root);
        }
    }

    #[inline(always)]
    fn is_new(&self, value: MdValue) -> bool {
        value.as_node().is_some_and(|id| self.node_numbers[id] == UNSEEN)
    }

    fn walk(&mut self, module: &Module<'_>, root: MdValue) {
        self.pending.push(root);
        while let Some(value) = self.pending.pop() {
            let Some(id) = value.as_node().filter(|&id| self.node_numbers[id] == UNSEEN) else {
                continue;
            };
            self.node_numbers[id] = self.nodes.len() as u32;
            self.nodes.push(id);
            match module.metadata.node(id) {
                Node::Tuple(items) => self.pending.extend(items.iter().rev()),
                Node::Location(location) => {
                    for next in [location.inlined_at, Some(location.scope)] {
                        if let Some(next) = next.filter(|&id| self.node_numbers[id] == UNSEEN) {
                            self.pending.push(MdValue::Node(next));
                        }
                    }
                }
                Node::Di(node) => {
                    let mut fields = SmallVec::<[Field; 8]>::new();
                    for &field in node.fields {
                        if (field.key == DiField::Operands || self.is_new(field.value()))
                            && node.kind.place_of(field.key).is_some()
                        {
                            fields.push(field);
                        }
                    }
                    fields.arrange_by_key(|field| node.kind.place_of(field.key));
                    for field in fields.iter().rev() {
                        let is_inline = field.key == DiField::Operands;
                        match is_inline.then(|| module.metadata.tuple(field.value())).flatten() {
                            Some(inline) => self.pending.extend(inline.iter().rev()),
                            None => self.pending.push(field.value()),
                        }
                    }
                }
            }
        }
    }
}

fn name_addressed_blocks(module: &Module<'_>) -> FxHashMap<(GlobalId, BlockId), Vec<u8>> {
    let mut names = FxHashMap::default();
    let mut uses = FxHashMap::default();
    for (_, constant) in module.constants.table.iter() {
        let ConstKind::BlockAddress(function, id) = constant.kind else { continue };
        let Some(body) = module.globals[function].body() else { continue };
        let Some(block) = body.blocks.items.get(id.index()) else { continue };
        let uses = uses.entry(function).or_insert_with(|| {
            let mut counts = FxHashMap::<&[u8], u32>::default();
            PerLocal::default().fill(body, |_, name| {
                if let Some(name) = name {
                    *counts.entry(&body.names[name]).or_default() += 1;
                }
            });
            counts
        });
        let name = match block.name.map(|name| &*body.names[name]) {
            Some(own) if uses[own] == 1 && !own.is_empty() => own.to_vec(),
            _ => {
                let mut name = format!("target.{}", id.index()).into_bytes();
                while uses.contains_key(&*name) {
                    name.push(b'_');
                }
                name
            }
        };
        names.insert((function, id), name);
    }
    names
}

/// The style of a whole module that LLVM can read.
pub(super) struct Plain<'m> {
    module: &'m Module<'m>,
    numbering: &'m Numbering,
    locals: PerLocal<Label<'m>>,
}

impl<'m> Plain<'m> {
    pub fn new(module: &'m Module<'m>, numbering: &'m Numbering) -> Self {
        Self { module, numbering, locals: PerLocal::default() }
    }

    pub fn enter(&mut self, function: GlobalId, body: &'m Body<'m>) {
        let addressed = &self.numbering.addressed_blocks;
        label_locals(&mut self.locals, body, |value| {
            if addressed.is_empty() {
                return None;
            }
            addressed.get(&(function, value.as_block()?)).map(Vec::as_slice)
        });
    }

    pub fn is_numbered(&self, value: Value) -> bool {
        matches!(self.locals.get(value), Label::Number(_))
    }
}

/// The name of a global or struct, or `number` if it has none.
pub fn push_symbol(out: &mut Vec<u8>, sigil: u8, symbol: &Symbol<'_>, number: u32) {
    match symbol {
        Symbol::Named(name) => push_name(out, sigil, name),
        Symbol::Numbered(_) => {
            out.push(sigil);
            push_number(out, number);
        }
    }
}

impl<'m> Style<'m> for Plain<'m> {
    fn global(&mut self, id: GlobalId, out: &mut Vec<u8>) {
        push_symbol(out, b'@', &self.module.globals[id].name, self.numbering.global_numbers[id]);
    }

    fn named_struct(&mut self, id: StructId, out: &mut Vec<u8>) {
        let name = &self.module.types.structs[id].name;
        push_symbol(out, b'%', name, self.numbering.struct_numbers[id]);
    }

    #[inline]
    fn local(&mut self, value: Value, out: &mut Vec<u8>) {
        self.locals.get(value).push(out);
    }

    fn addressed_block(&mut self, function: GlobalId, block: BlockId, out: &mut Vec<u8>) {
        let name = self.numbering.addressed_blocks.get(&(function, block));
        name.map_or(Label::Blank, |name| Label::Name(name)).push(out);
    }

    #[inline]
    fn node(&mut self, id: MdId, out: &mut Vec<u8>) {
        push_marked(out, b"!", self.numbering.node_numbers[id]);
    }

    fn attribute_group(&self, set: AttrSetId) -> Option<u32> {
        self.numbering.groups.find(&set).map(|group| group.index() as u32)
    }
}

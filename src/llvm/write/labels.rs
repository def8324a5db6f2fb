//! The names and numbers that a module's text gives to things.

use rustc_hash::{FxHashMap, FxHashSet};

use super::numbering::Numbering;
use super::{Style, push_name, push_number};
use crate::ascii::push_marked;
use crate::ir::{
    Arena, AttrSetId, BlockId, Body, ConstKind, Entity, GlobalId, GlobalKind, InstId, MdId, Module,
    NameId, StructId, Symbol, TypeId, Value,
};
use crate::stable_sort::Arrange;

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

/// The names and numbers of what the whole module shares.
pub(super) struct Labels<'m> {
    /// Variables, aliases, ifuncs, then functions.
    pub globals: Vec<GlobalId>,
    pub numbering: Numbering<'m>,
    global_numbers: Arena<GlobalId, u32>,
    struct_numbers: Arena<StructId, u32>,
    /// LLVM cannot take the address of a numbered block once it has read the function.
    addressed_blocks: FxHashMap<(GlobalId, BlockId), Vec<u8>>,
}

impl<'m> Labels<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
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
        let (numbering, addressed_blocks) =
            (Numbering::new(module, &globals), name_addressed_blocks(module));
        Self { globals, numbering, global_numbers, struct_numbers, addressed_blocks }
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
    labels: &'m Labels<'m>,
    locals: PerLocal<Label<'m>>,
}

impl<'m> Plain<'m> {
    pub fn new(module: &'m Module<'m>, labels: &'m Labels<'m>) -> Self {
        Self { module, labels, locals: PerLocal::default() }
    }

    pub fn enter(&mut self, function: GlobalId, body: &'m Body<'m>) {
        let addressed = &self.labels.addressed_blocks;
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
        push_symbol(out, b'@', &self.module.globals[id].name, self.labels.global_numbers[id]);
    }

    fn named_struct(&mut self, id: StructId, out: &mut Vec<u8>) {
        let name = &self.module.types.structs[id].name;
        push_symbol(out, b'%', name, self.labels.struct_numbers[id]);
    }

    #[inline(always)]
    fn local(&mut self, value: Value, out: &mut Vec<u8>) {
        self.locals.get(value).push(out);
    }

    fn addressed_block(&mut self, function: GlobalId, block: BlockId, out: &mut Vec<u8>) {
        let name = self.labels.addressed_blocks.get(&(function, block));
        name.map_or(Label::Blank, |name| Label::Name(name)).push(out);
    }

    #[inline(always)]
    fn node(&mut self, id: MdId, out: &mut Vec<u8>) {
        push_marked(out, b"!", self.labels.numbering.node(id));
    }

    fn attribute_group(&self, set: AttrSetId) -> Option<u32> {
        self.labels.numbering.group(set)
    }
}

//! The value map: the MLIR name of each argument, instruction, block and constant.

use rustc_hash::FxHashMap;

use super::edges::Edges;
use super::writer::Writer;
use crate::emit::text::{append, is_local_name};
use crate::ir::{Arena, BlockId, Body, ConstId, InstId, NameId, TypeId, Value};

/// The name of a value or block, without its sigil.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// The input's own.
    Written(NameId),
    Number(u32),
    /// `arg0`, as `mlir-translate` names a function's arguments.
    Argument(u32),
}

impl Name {
    #[inline]
    pub fn push_bare(self, out: &mut Vec<u8>, body: &Body<'_>) {
        match self {
            Self::Written(name) => append!(out, &*body.names[name]),
            Self::Number(number) => append!(out, number),
            Self::Argument(index) => append!(out, "arg", index),
        }
    }
}

/// A constant that the input has, or one that only the output needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ConstKey {
    Input(ConstId),
    Int(TypeId, i64),
    Poison(TypeId),
}

#[derive(Default)]
pub struct ValueMap {
    args: Vec<Name>,
    /// `None` for an instruction that has no result or is not written.
    results: Arena<InstId, Option<Name>>,
    labels: Arena<BlockId, Name>,
    /// For the block of an invoke, the block added on its normal edge.
    detours: FxHashMap<BlockId, Name>,
    pub constants: FxHashMap<ConstKey, Name>,
    /// How many replaced aliases are being followed.
    pub alias_depth: u32,
    /// A buffer for the attribute of a constant.
    pub scratch: Vec<u8>,
    /// The first number that is not in use.
    next: u32,
    /// Under `mlir-translate`'s conventions constants count from zero, and this is their count.
    leading_constants: Option<u32>,
}

impl ValueMap {
    pub fn clear(&mut self) {
        self.args.clear();
        self.results.items.clear();
        self.labels.items.clear();
        self.detours.clear();
        self.constants.clear();
        self.next = 0;
        self.leading_constants = None;
    }

    /// Keeps the input's names and numbers. A name that MLIR cannot spell becomes a new number.
    pub fn name_as_written(&mut self, body: &Body<'_>, edges: &Edges) {
        self.clear();
        let mut next = 0;
        let mut name = |written: Option<NameId>| {
            written.map_or_else(
                || {
                    next += 1;
                    Name::Number(next - 1)
                },
                Name::Written,
            )
        };
        self.args.extend(body.args.iter().map(|arg| name(arg.name)));
        for (id, block) in body.blocks.iter() {
            self.labels.push(name(block.name));
            let written = edges.is_written(id);
            let results = body.block_insts(id).map(|(_, inst)| {
                (inst.ty != TypeId::VOID).then(|| name(inst.name)).filter(|_| written)
            });
            self.results.items.extend(results);
        }
        if !body.names.items.iter().all(|name| is_local_name(name)) {
            let all = self
                .args
                .iter_mut()
                .chain(&mut self.labels.items)
                .chain(self.results.items.iter_mut().flatten());
            for slot in all.filter(
                |slot| matches!(slot, Name::Written(text) if !is_local_name(&body.names[*text])),
            ) {
                *slot = name(None);
            }
        }
        self.next = next;
        for &(_, from) in edges.detours() {
            let label = self.fresh();
            self.detours.insert(from, label);
        }
    }

    /// Names the arguments of a function that the input does not have.
    pub fn name_arguments(&mut self, count: usize) {
        self.args.extend((0..count as u32).map(Name::Argument));
    }

    /// Numbers everything in the order of the output, as MLIR's printer does.
    pub fn name_as_stock(&mut self, body: &Body<'_>, edges: &Edges, constants: u32) {
        self.clear();
        self.name_arguments(body.args.len());
        let (mut values, mut blocks) = (constants.., 0u32..);
        for id in body.blocks.ids() {
            let written = edges.is_written(id);
            for from in edges.detours_into(id) {
                self.detours.extend(blocks.next().map(|number| (from, Name::Number(number))));
            }
            self.labels.push(Name::Number(written.then(|| blocks.next()).flatten().unwrap_or(0)));
            for (_, inst) in body.block_insts(id) {
                let defines = written && inst.ty != TypeId::VOID;
                self.results.push(defines.then(|| values.next()).flatten().map(Name::Number));
            }
        }
        self.next = values.start.max(blocks.start);
        self.leading_constants = Some(0);
    }

    /// How many constants have been numbered ahead of the instructions.
    pub fn leading_constants(&self) -> u32 {
        self.leading_constants.unwrap_or(0)
    }

    /// A name for a value or block that the input does not have.
    pub fn fresh(&mut self) -> Name {
        self.next += 1;
        Name::Number(self.next - 1)
    }

    pub fn fresh_constant(&mut self) -> Name {
        let Some(count) = &mut self.leading_constants else { return self.fresh() };
        *count += 1;
        Name::Number(*count - 1)
    }

    #[inline]
    pub fn result(&self, inst: InstId) -> Option<Name> {
        self.results[inst]
    }

    pub fn label(&self, block: BlockId) -> Name {
        self.labels[block]
    }

    pub fn detour(&self, from: BlockId) -> Option<Name> {
        self.detours.get(&from).copied()
    }
}

impl Writer<'_> {
    /// Maps an operand, making it first if it is a constant that has not been used yet.
    #[inline]
    pub fn name_of(&mut self, value: Value) -> Name {
        match value {
            Value::Inst(inst) => match self.values.results[inst] {
                Some(name) => name,
                // Only code that never runs can use a value of a block that is not written.
                None => self.poison(self.body.insts[inst].ty),
            },
            Value::Arg(index) => self.values.args[index as usize],
            Value::Const(constant) => self.constant(constant),
            Value::Block(_) => self.refuse_operand("a `label` operand"),
            Value::Meta(_) => self.refuse_operand("a `metadata` operand"),
        }
    }

    #[cold]
    pub fn refuse_operand(&mut self, construct: &str) -> Name {
        self.refuse(construct);
        Name::Number(0)
    }
}

//! Writes `!llvm.loop` as `#llvm.loop_annotation`.

use smallvec::SmallVec;

use super::hints::{Hints, Role};
use super::usage::{Usage, Uses};
use super::{Plan, push, push_alias};
use crate::diag::Ledger;
use crate::emit::text::push_int;
use crate::ir::{MdId, MdValue, Module};
use crate::options::Options;
use crate::vocabulary::dialect_metadata::{LOOP_OPTIONS, LoopOption, LoopSyntax};

/// A loop's node, taken apart.
#[derive(Default)]
pub struct LoopHints<'m> {
    /// Where it starts and ends.
    pub locations: SmallVec<[MdId; 2]>,
    /// The operands of each option, by its row in [`LOOP_OPTIONS`]; sorted.
    options: SmallVec<[(usize, &'m [MdValue]); 4]>,
    /// The names of the items that the dialect has no option for.
    unknown: Vec<&'m [u8]>,
}

impl<'m> LoopHints<'m> {
    /// `None` unless `id` starts with itself, as a loop's node must.
    pub fn read(hints: &Hints<'m>, id: MdId) -> Option<Self> {
        let module = hints.module;
        let items = hints.items(id)?.strip_prefix(&[MdValue::Node(id)])?;
        let mut read = Self::default();
        for &item in items {
            let location = item.as_node().filter(|&id| module.metadata.location(id).is_some());
            let option = module.metadata.tuple(item).and_then(<[_]>::split_first);
            match (location, option.and_then(|(&name, rest)| Some((module.md_text(name)?, rest)))) {
                (Some(location), _) if read.locations.len() < 2 => read.locations.push(location),
                (_, Some((name, operands))) => {
                    match LOOP_OPTIONS.iter().position(|option| option.ll.as_bytes() == name) {
                        Some(row) => read.options.push((row, operands)),
                        None => read.unknown.push(name),
                    }
                }
                _ => read.unknown.push(b"operand"),
            }
        }
        read.options.sort_by_key(|&(row, _)| row);
        Some(read)
    }

    /// Calls `visit` with the loops that follow this one, and the access groups that it names.
    pub fn parts(&self, hints: &Hints<'_>, mut visit: impl FnMut(Role, MdId)) {
        for &(row, operands) in &self.options {
            let role = match LOOP_OPTIONS[row].syntax {
                LoopSyntax::Followup if operands.len() == 1 => Role::Loop,
                // MLIR's importer keeps only the groups that an instruction is in.
                LoopSyntax::AccessGroups if !hints.options.conventions.stock => Role::Group,
                _ => continue,
            };
            operands.iter().filter_map(|operand| operand.as_node()).for_each(|id| visit(role, id));
        }
    }
}

/// The scopes of each loop's locations, for a release in whose bytecode an annotation repeats them.
pub fn scopes_in_loops(module: &Module<'_>, options: &Options, usage: &Usage) -> Vec<MdId> {
    /// Enough inlined frames for an estimate.
    const FRAMES: usize = 32;
    if !options.mlir_version.spells_out_attributes() {
        return Vec::new();
    }
    let metadata = &module.metadata;
    let items =
        usage.nodes(Uses::LOOP).filter_map(|id| metadata.tuple(MdValue::Node(id))).flatten();
    let frames = items.flat_map(|item| {
        let innermost = item.as_node().and_then(|id| metadata.location(id));
        std::iter::successors(innermost, |frame| metadata.location(frame.inlined_at?)).take(FRAMES)
    });
    frames.map(|frame| frame.scope).collect()
}

/// A list of `name = value`.
#[derive(Default)]
struct Parameters(Vec<u8>);

impl Parameters {
    fn key(&mut self, name: &str) -> &mut Vec<u8> {
        if !self.0.is_empty() {
            push(&mut self.0, ", ");
        }
        push(&mut self.0, name);
        push(&mut self.0, " = ");
        &mut self.0
    }

    /// Appends the rest of the line that defines an alias as the attribute `mnemonic`.
    fn define(&self, out: &mut Vec<u8>, mnemonic: &str) {
        push(out, " = #llvm.");
        push(out, mnemonic);
        out.push(b'<');
        out.extend_from_slice(&self.0);
        push(out, ">\n");
    }
}

impl Plan<'_> {
    /// Appends the lines that define the annotation of `id` and its parts.
    pub(super) fn define_loop(&self, out: &mut Vec<u8>, id: MdId, ledger: &mut Ledger) {
        let Some(hints) = LoopHints::read(&self.hints, id) else { return };
        let offset = self.module.metadata.offset(id);
        let mut lose = |name: &[u8]| ledger.lose(name, "!llvm.loop", offset);
        hints.unknown.iter().for_each(|name| lose(name));

        let (mut annotation, mut groups) = (Parameters::default(), Vec::new());
        for run in hints.options.chunk_by(|a, b| LOOP_OPTIONS[a.0].group == LOOP_OPTIONS[b.0].group)
        {
            let group = LOOP_OPTIONS[run[0].0].group;
            let mut inner = Parameters::default();
            let mut last = "";
            for &(row, operands) in run {
                let option = &LOOP_OPTIONS[row];
                let is_kept = if option.syntax == LoopSyntax::AccessGroups {
                    let before = groups.len();
                    let nodes = operands.iter().filter_map(|operand| operand.as_node());
                    groups.extend(nodes.filter(|&group| self.hints.has(Role::Group, group)));
                    groups.len() - before == operands.len()
                } else if let Some(value) = self.loop_value(id, option, operands)
                    && option.parameter != last
                {
                    last = option.parameter;
                    let parameters = if group.is_some() { &mut inner } else { &mut annotation };
                    parameters.key(option.parameter).extend_from_slice(&value);
                    true
                } else {
                    false
                };
                if !is_kept {
                    lose(option.ll.as_bytes());
                }
            }
            if let Some(group) = group.filter(|_| !inner.0.is_empty()) {
                for out in [&mut *out, annotation.key(group.parameter)] {
                    push_alias(out, Role::Loop.prefix(), id);
                    out.push(b'_');
                    push(out, group.parameter);
                }
                inner.define(out, group.mnemonic);
            }
        }
        for (name, &location) in ["startLoc", "endLoc"].into_iter().zip(&hints.locations) {
            self.loop_location(&mut annotation, name, location);
        }
        for (index, group) in groups.into_iter().enumerate() {
            if index == 0 {
                _ = annotation.key("parallelAccesses")
            } else {
                push(&mut annotation.0, ", ")
            }
            push_alias(&mut annotation.0, Role::Group.prefix(), group);
        }
        push_alias(out, Role::Loop.prefix(), id);
        annotation.define(out, "loop_annotation");
    }

    /// The text of an option's value, if its operands are what it takes.
    fn loop_value(&self, id: MdId, option: &LoopOption, operands: &[MdValue]) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        let number = |operand: MdValue| self.module.md_int(operand);
        let flag = match (option.syntax, operands) {
            (LoopSyntax::Unit(value), []) => value,
            (LoopSyntax::Bool | LoopSyntax::IntAsBool, &[operand]) => number(operand)? != 0,
            (LoopSyntax::NegatedBool, &[operand]) => number(operand)? == 0,
            (LoopSyntax::Int, &[operand]) => {
                push_int(&mut text, u32::try_from(number(operand)?).ok()?.cast_signed());
                push(&mut text, " : i32");
                return Some(text);
            }
            (LoopSyntax::Followup, &[MdValue::Node(next)]) if self.hints.follows(next, id) => {
                push_alias(&mut text, Role::Loop.prefix(), next);
                return Some(text);
            }
            _ => return None,
        };
        push(&mut text, if flag { "true" } else { "false" });
        Some(text)
    }

    fn loop_location(&self, annotation: &mut Parameters, name: &str, id: MdId) {
        let location = self.module.metadata.location(id).filter(|_| self.locations.is_written(id));
        let Some((location, scope)) =
            location.and_then(|at| Some((at, self.debug.scope(at.scope)?)))
        else {
            return;
        };
        let out = annotation.key(name);
        if location.inlined_at.is_none() {
            return push_alias(out, "#l", id);
        }
        // The parameter takes only a fused location, but that can hold a call site.
        push(out, "loc(fused<");
        self.debug.push_alias(out, scope.subprogram);
        push_alias(out, ">[#l", id);
        push(out, "])");
    }
}

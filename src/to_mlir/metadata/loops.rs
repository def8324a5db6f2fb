//! Turns `!llvm.loop` into `#llvm.loop_annotation`.

use smallvec::SmallVec;

use super::debug::DebugInfo;
use super::hints::{Hints, Role};
use super::usage::{Usage, Uses};
use super::{Plan, alias};
use crate::diag::{Ledger, Lost, Site};
use crate::ir::{MdId, MdValue, Module};
use crate::mlir::metadata::{Definitions, Family, Record, Value};
use crate::options::Options;
use crate::stable_sort::Arrange;
use crate::vocabulary::dialect_metadata::rows::loop_annotation;
use crate::vocabulary::dialect_metadata::{LOOP_OPTIONS, LoopOption, LoopSyntax};

/// A loop's node, taken apart.
#[derive(Default)]
pub struct LoopHints<'m> {
    /// Where it starts and ends, each with its position in the node.
    locations: SmallVec<[(MdId, u32); 2]>,
    /// Each option's row in [`LOOP_OPTIONS`], its operands and its position in the node; sorted.
    options: SmallVec<[(usize, &'m [MdValue], u32); 4]>,
    /// The positions of the items that the dialect has no option for.
    unknown: Vec<u32>,
}

impl<'m> LoopHints<'m> {
    /// `None` unless `id` starts with itself, as a loop's node must.
    pub fn read(hints: &Hints<'m>, id: MdId) -> Option<Self> {
        let module = hints.module;
        let items = hints.items(id)?.strip_prefix(&[MdValue::Node(id)])?;
        let mut read = Self::default();
        for (position, &item) in (1..).zip(items) {
            let location = item.as_node().filter(|&id| module.metadata.location(id).is_some());
            let option = module.metadata.tuple(item).and_then(<[_]>::split_first);
            match (location, option.and_then(|(&name, rest)| Some((module.md_text(name)?, rest)))) {
                (Some(location), _) if read.locations.len() < 2 => {
                    read.locations.push((location, position))
                }
                (_, Some((name, operands))) => {
                    match LOOP_OPTIONS.iter().position(|option| option.ll.as_bytes() == name) {
                        Some(row) => read.options.push((row, operands, position)),
                        None => read.unknown.push(position),
                    }
                }
                _ => read.unknown.push(position),
            }
        }
        read.options.arrange_by_key(|&(row, ..)| row);
        Some(read)
    }

    /// Calls `visit` with the loops that follow this one, and the access groups that it names.
    pub fn parts(&self, hints: &Hints<'_>, mut visit: impl FnMut(Role, MdId)) {
        for &(row, operands, _) in &self.options {
            let role = match LOOP_OPTIONS[row].syntax {
                LoopSyntax::Followup if operands.len() == 1 => Role::Loop,
                LoopSyntax::AccessGroups if hints.options.conventions.empty_access_groups => {
                    Role::Group
                }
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

impl Plan<'_> {
    /// Makes `annotation` that of the loop `id`, and defines the attributes of its options.
    pub(super) fn describe_loop(
        &self,
        debug: &DebugInfo<'_>,
        annotation: &mut Record<'_>,
        id: MdId,
        out: &mut dyn Definitions,
        ledger: &mut Ledger,
    ) {
        annotation.start(loop_annotation::ROW);
        let Some(hints) = LoopHints::read(&self.hints, id) else { return };
        let mut lose =
            |position| ledger.lose_at(self.module, Lost::LoopHint(position), Site::Node(id));
        hints.unknown.iter().copied().for_each(&mut lose);
        let has_identities = !self.hints.spelled_loops.contains(&id);

        let (mut inner, mut groups) = (Record::default(), Vec::new());
        for run in hints.options.chunk_by(|a, b| LOOP_OPTIONS[a.0].group == LOOP_OPTIONS[b.0].group)
        {
            let group = LOOP_OPTIONS[run[0].0].group;
            let record = group.map_or(&mut *annotation, |group| inner.start(group.row));
            let mut last = None;
            for &(row, operands, position) in run {
                let option = &LOOP_OPTIONS[row];
                let is_kept = if option.syntax == LoopSyntax::AccessGroups {
                    let before = groups.len();
                    let nodes = operands.iter().filter_map(|operand| operand.as_node());
                    groups.extend(
                        nodes.filter(|&it| has_identities && self.hints.has(Role::Group, it)),
                    );
                    groups.len() - before == operands.len()
                } else if let Some(value) = self.loop_value(id, option, operands)
                    && last.replace(option.key) != Some(option.key)
                {
                    record.add(option.key, value);
                    true
                } else {
                    false
                };
                if !is_kept {
                    lose(position);
                }
            }
            if let Some(group) = group.filter(|_| last.is_some()) {
                let name = alias(Family::LoopOptions(group.key), id);
                out.attribute(name, &inner);
                annotation.add(group.key, Value::Alias(name));
            }
        }
        let ends = [loop_annotation::startLoc, loop_annotation::endLoc];
        for (key, &(location, position)) in ends.into_iter().zip(&hints.locations) {
            if !has_identities {
                lose(position);
            } else if let Some(value) = self.loop_location(debug, location) {
                annotation.add(key, value);
            }
        }
        for group in groups {
            annotation.add(loop_annotation::parallelAccesses, Role::Group.value(group));
        }
    }

    /// An option's value, if its operands are what it takes.
    fn loop_value(
        &self,
        id: MdId,
        option: &LoopOption,
        operands: &[MdValue],
    ) -> Option<Value<'static>> {
        let number = |operand: MdValue| self.module.md_int(operand);
        Some(match (option.syntax, operands) {
            (LoopSyntax::Unit(value), []) => Value::Bool(value),
            (LoopSyntax::Bool | LoopSyntax::IntAsBool, &[operand]) => {
                Value::Bool(number(operand)? != 0)
            }
            (LoopSyntax::NegatedBool, &[operand]) => Value::Bool(number(operand)? == 0),
            (LoopSyntax::Int, &[operand]) => {
                Value::Integer(u32::try_from(number(operand)?).ok()?.cast_signed().into(), 32)
            }
            (LoopSyntax::Followup, &[MdValue::Node(next)]) if self.hints.follows(next, id) => {
                Role::Loop.value(next)
            }
            _ => return None,
        })
    }

    fn loop_location(&self, debug: &DebugInfo<'_>, id: MdId) -> Option<Value<'static>> {
        let location =
            self.module.metadata.location(id).filter(|_| self.locations.is_written(id))?;
        let (scope, part) = (debug.scope(location.scope)?, alias(Family::Location, id));
        Some(match location.inlined_at {
            None => Value::Alias(part),
            // The parameter takes only a fused location, but that can hold a call site.
            Some(_) => Value::Fused { metadata: debug.alias(scope.subprogram), part },
        })
    }
}

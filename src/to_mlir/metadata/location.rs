//! Defines each `!DILocation`: `fused<scope>["file":line:column]`, within a `callsite`
//! if it is inlined.

use rustc_hash::FxHashMap;

use super::debug::{DebugInfo, Scope};
use super::separator::Separators;
use super::usage::Usage;
use super::{Plan, Sources, alias};
use crate::diag::{Ledger, LossRecord, Lost, Site};
use crate::ir::{Entity, Location, MdId, Metadata, Module, NodeKind, Offset};
use crate::mlir::metadata::{self as mlir, Attribute, Definitions, Family, Record, Value};
use crate::to_mlir::carry::location_mark;
use crate::vocabulary::Weight;

/// Inlined copies of a place share an alias for it if its file's name is longer than this.
const LONG_FILE_NAME: usize = 24;

static LOST_FIELDS: [(&str, &str); 3] =
    [("atomGroup", "DILocation"), ("atomRank", "DILocation"), ("isImplicitCode", "DILocation")];

/// The locations to write.
pub struct Locations {
    states: Vec<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    /// On the chain that is being followed; or, for good, not a location in a local scope.
    Unwritten,
    Written,
    Scope,
}

impl Locations {
    /// Also lists them, each after the one that it is inlined at, and then the scopes that they name,
    /// in order of first mention.
    pub fn new(metadata: &Metadata<'_>, usage: &Usage) -> (Self, Vec<MdId>, Vec<MdId>) {
        let mut all = Self { states: vec![State::Unseen; metadata.len()] };
        let locations =
            metadata.ids_where(0..metadata.len(), |it| matches!(it, NodeKind::Location));
        let mut order = Vec::with_capacity(locations.count());
        let (mut scopes, mut chain) = (Vec::new(), Vec::new());
        usage.locations().for_each(|used| {
            let mut next = Some(used);
            while let Some(id) = next.filter(|id| all.states[id.index()] == State::Unseen) {
                let Some(location) = metadata.location(id) else { break };
                all.states[id.index()] = State::Unwritten;
                let scope = &mut all.states[location.scope.index()];
                if *scope == State::Unseen
                    && matches!(metadata.kind(location.scope), NodeKind::Di(_))
                {
                    *scope = State::Scope;
                    scopes.push(location.scope);
                }
                chain.push(id);
                next = location.inlined_at;
            }
            // A chain that runs into itself, or into something else, is left out.
            if next.is_none_or(|id| all.is_written(id)) {
                while let Some(id) = chain.pop() {
                    all.states[id.index()] = State::Written;
                    order.push(id);
                }
            }
            chain.clear();
        });
        (all, order, scopes)
    }

    #[inline]
    pub fn is_written(&self, id: MdId) -> bool {
        self.states.get(id.index()) == Some(&State::Written)
    }
}

/// Only a call's location is ever distinct.
pub fn separate_calls(metadata: &Metadata<'_>, locations: &[MdId]) -> Separators {
    let calls = Vec::from_iter(locations.iter().copied().filter(|&id| metadata.is_distinct(id)));
    let content =
        |id| metadata.location(id).map(|at| (at.scope, at.inlined_at, at.line, at.column));
    Separators::new(&calls, content)
}

/// Defines runs of locations.
pub struct Locator<'p> {
    module: &'p Module<'p>,
    debug: &'p DebugInfo<'p>,
    separators: &'p Separators,
    /// Whether every part of a location has an alias, as in MLIR's own printer.
    aliases_parts: bool,
    is_lossless: bool,
    /// The location that first had each scope, line and column, within the current run.
    places: FxHashMap<(MdId, u32, u16), MdId>,
    /// Neighbours mostly share their scope.
    last_scope: (Option<MdId>, Option<Scope<'p>>),
}

impl<'p> Locator<'p> {
    pub fn new(plan: &'p Plan<'p>, sources: &'p Sources<'p>) -> Self {
        Self {
            module: plan.module,
            debug: &sources.debug,
            separators: &sources.separated_calls,
            aliases_parts: plan.options.conventions.location_aliases,
            is_lossless: plan.options.lossless,
            places: FxHashMap::default(),
            last_scope: (None, None),
        }
    }

    pub fn define_all(&mut self, out: &mut dyn Definitions, run: &[MdId], ledger: &mut Ledger) {
        let metadata = &self.module.metadata;
        self.places.clear();
        let mut lost = LOST_FIELDS.map(|_| (0, Offset::MAX));
        for (id, location) in run.iter().filter_map(|&id| Some((id, metadata.location(id)?))) {
            self.define(out, id, location);
            let are_set =
                [location.atom_group != 0, location.atom_rank != 0, location.is_implicit_code];
            if are_set == [false; 3] {
                continue;
            }
            let offset = metadata.offset(id);
            for index in (0..LOST_FIELDS.len()).filter(|&index| are_set[index]) {
                if ledger.keeps(Weight::Hint) {
                    let lost = Lost::DebugInfo(&LOST_FIELDS[index]);
                    ledger.record(self.module, LossRecord::new(lost, Site::Node(id), Weight::Hint));
                } else {
                    lost[index] = (lost[index].0 + 1, offset.min(lost[index].1));
                }
            }
        }
        for ((field, on), (count, first)) in
            LOST_FIELDS.into_iter().zip(lost).filter(|it| it.1.0 > 0)
        {
            ledger.add(field.as_bytes(), on, None, count, first);
        }
    }

    fn define(&mut self, out: &mut dyn Definitions, id: MdId, location: &Location) {
        if self.last_scope.0 != Some(location.scope) {
            self.last_scope = (Some(location.scope), self.debug.scope(location.scope));
        }
        let own = alias(Family::Location, id);
        let Some(scope) = self.last_scope.1 else {
            return out.location(own, &mlir::Location::Unknown);
        };
        let &Location { line, column, inlined_at, .. } = location;
        let mut position = [mlir::Location::Position { file: scope.file, line, column }];
        if self.aliases_parts {
            out.location(alias(Family::Position, id), &position[0]);
            position = [mlir::Location::Alias(alias(Family::Position, id))];
        }
        let mark = self.is_lossless.then(|| location_mark(self.module, id, location)).flatten();
        let (marking, bare, separated);
        if let Some(mark) = &mark {
            (marking, bare) = (Record::of(Value::Text(mark)), position);
            position =
                [mlir::Location::Fused { metadata: Attribute::Inline(&marking), parts: &bare }];
        }
        let separator = self.separators.of(id);
        let metadata = match separator {
            Some(number) => {
                separated = self.debug.separated(scope.attribute, number);
                Attribute::Inline(&separated)
            }
            None => Attribute::Alias(self.debug.alias(scope.attribute)),
        };
        let (inner, outer) =
            ([mlir::Location::Fused { metadata, parts: &position }], scope.subprogram);
        let place = match scope.is_open {
            true => &mlir::Location::Fused {
                metadata: Attribute::Alias(self.debug.alias(outer)),
                parts: &inner,
            },
            false => &inner[0],
        };
        let Some(call) = inlined_at else { return out.location(own, place) };

        let is_shared = self.aliases_parts
            || scope.file.cost() > LONG_FILE_NAME && separator.is_none() && mark.is_none();
        let callee = if is_shared {
            let key = (location.scope, line, column);
            let first = if self.aliases_parts { id } else { *self.places.entry(key).or_insert(id) };
            if first == id {
                out.location(alias(Family::Place, id), place);
            }
            &mlir::Location::Alias(alias(Family::Place, first))
        } else {
            place
        };
        out.location(
            own,
            &mlir::Location::CallSite { callee, caller: alias(Family::Location, call) },
        );
    }
}

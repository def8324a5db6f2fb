//! Follows a `#dbg_value` that describes its variable as the content of a slot.
//!
//! Unlike a declaration, such a watch holds only until the variable's next record. So a store to
//! the slot gives the variable a new value just where a watch is the last record before it.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Context;
use super::edit::Editor;
use super::records::{Binding, MAX_BINDINGS};
use super::ssa::{self, Access, Action, Variable};
use crate::analysis::Cfg;
use crate::ir::{BlockId, Body, InstId, MdId, Op, TypeId, Value};
use crate::stable_sort::Arrange;
use crate::vocabulary::dwarf;

/// A variable, and the call through which its function was inlined.
type Instance = (MdId, Option<MdId>);
type Fragment = Option<(u64, u64)>;

/// A slot that is about to go.
pub struct Watched<'w> {
    pub watches: &'w [Binding],
    pub stores: Vec<InstId>,
}

/// A store that may change a variable.
pub struct Change<'w> {
    /// Its index among the watched slots.
    pub slot: usize,
    pub store: InstId,
    pub watch: &'w Binding,
    /// Whether the watch holds on every path to the store.
    pub is_certain: bool,
}

/// Also returns the watches that are past the limit, and so not followed.
pub fn changes<'w>(
    context: &mut Context<'_, '_>,
    editor: &mut Editor<'_>,
    body: &Body<'_>,
    cfg: &Cfg,
    slots: &[Watched<'w>],
) -> (Vec<Change<'w>>, Vec<InstId>) {
    let module = &*context.module;
    let instance = |variable: MdId, record: InstId| -> Instance {
        let location = body.insts[record].location.and_then(|id| module.metadata.location(id));
        (variable, location.and_then(|location| location.inlined_at))
    };
    // Each watched fragment is an SSA variable whose value is the record that last spoke of it.
    let mut fragments: FxHashMap<Instance, Vec<(Fragment, usize)>> = FxHashMap::default();
    let (mut variables, mut asked, mut unfollowed) = (Vec::new(), Vec::new(), Vec::new());
    let mut watch_at = FxHashMap::default();
    for (slot, watched) in slots.iter().enumerate() {
        let mut own = IndexMap::<_, _, FxBuildHasher>::default();
        for watch in watched.watches {
            let known = fragments.entry(instance(watch.variable, watch.record)).or_default();
            let found = known.iter().find(|it| it.0 == watch.fragment).map(|it| it.1);
            let is_new = found.is_none_or(|variable| !own.contains_key(&variable));
            if is_new && own.len().max(known.len()) >= MAX_BINDINGS {
                unfollowed.push(watch.record);
                continue;
            }
            let variable = found.unwrap_or_else(|| {
                known.push((watch.fragment, variables.len()));
                variables.push(Variable { ty: TypeId::PTR, origin: watch.record });
                variables.len() - 1
            });
            own.entry(variable).or_insert(watch);
            watch_at.insert(Value::Inst(watch.record), (slot, variable, watch));
        }
        for (&variable, &watch) in &own {
            asked.extend(watched.stores.iter().map(|&store| (store, variable, slot, watch)));
        }
    }
    if asked.is_empty() {
        return (Vec::new(), unfollowed);
    }

    let no_record = Action::Write(Value::Block(BlockId::ENTRY));
    let mut steps: Vec<_> =
        (0..variables.len()).map(|variable| (InstId::at(0), variable, no_record, None)).collect();
    for (id, inst) in body.insts.iter() {
        let Op::Record(record) = inst.op else { continue };
        let record = &body.records[record];
        let fragment = dwarf::fragment(&module.metadata.expressions[record.expression]);
        let known = fragments.get(&instance(record.variable, id)).into_iter().flatten();
        let said = known.filter(|it| overlap(it.0, fragment));
        steps.extend(said.map(|it| (id, it.1, Action::Write(Value::Inst(id)), None)));
    }
    steps.extend(asked.iter().map(|it| (it.0, it.1, Action::Peek, Some((it.2, it.3)))));
    steps.arrange_by_key(|step| step.0);
    let accesses: Vec<_> = (steps.iter())
        .map(|&(at, variable, action, _)| Access { variable, block: body.block_of(at), action })
        .collect();
    let seen = ssa::solve(context, editor, cfg, &variables, &accesses)
        .map_or_else(|| vec![None; steps.len()], |solution| solution.values);
    let changes = steps.iter().zip(seen).filter_map(|(&(store, variable, _, asker), last)| {
        let (slot, watch) = asker?;
        let Some(last) = last else {
            return Some(Change { slot, store, watch, is_certain: false });
        };
        let &(_, _, watch) = watch_at.get(&last).filter(|it| (it.0, it.1) == (slot, variable))?;
        Some(Change { slot, store, watch, is_certain: true })
    });
    (changes.collect(), unfollowed)
}

fn overlap(a: Fragment, b: Fragment) -> bool {
    let end = |(start, size): (u64, u64)| start.saturating_add(size);
    a.zip(b).is_none_or(|(a, b)| a.0 < end(b) && b.0 < end(a))
}

//! Makes of the legalized input the module that should come back: without the code that is left
//! out, and with its debug records where they are placed.

use rustc_hash::FxHashSet;

use super::account::{Account, Anchor, Evidence};
use super::constants::Renumbering;
use super::records::{self, Expected};
use super::{Trip, flow};
use crate::analysis::{AddressedBlocks, Cfg};
use crate::ir::draft::Draft;
use crate::ir::{Arena, BlockId, Body, Entity, Global, GlobalId, Module, Offset};
use crate::parallel;
use crate::to_mlir::placement::Placed;
use crate::vocabulary::Property;

/// What is known of a function before it is changed.
struct Plan {
    live: Arena<BlockId, bool>,
    records: Vec<Placed>,
    account: Account,
}

/// Returns the expected module, and what became of the blocks whose address it may hold.
pub fn expected<'a>(
    input: &Module<'a>,
    trip: &Trip<'_>,
    account: &mut Account,
) -> (Module<'a>, Renumbering) {
    let (mut module, plans) = parallel::join(|| input.clone(), || plan(input, trip));
    let resolve = |plan: Option<Plan>| {
        let Plan { live, records, account: own } = plan?;
        account.merge(own);
        Some((live, records::resolve(&mut module, records)))
    };
    let plans: Vec<_> = plans.into_iter().map(resolve).collect();
    let blocks = parallel::map(
        module.globals.items.iter_mut().zip(plans).enumerate(),
        |(index, (global, plan))| {
            let (function, (live, records)) = (GlobalId::new(index), plan?);
            let body = global.function_mut()?.body.as_mut()?;
            let blocks = reshape(body, function, &live, records, trip);
            live.items.contains(&false).then_some((function, blocks))
        },
    );
    (module, blocks.into_iter().flatten().collect())
}

fn plan(input: &Module<'_>, trip: &Trip<'_>) -> Vec<Option<Plan>> {
    let addressed = AddressedBlocks::new(input);
    let events: FxHashSet<Offset> = trip.events.iter().map(|event| event.offset).collect();
    let plan = |(index, global): (usize, &Global<'_>)| {
        let (function, body) = (GlobalId::new(index), global.body()?);
        let evidence =
            |offset| Evidence { offset, place: format!("`@{}`", global.name), lines: Vec::new() };
        let cfg = Cfg::new(body);
        let mut live = Arena::filled(false, body.blocks.len());
        cfg.written_blocks(addressed.of(function)).iter().for_each(|&block| live[block] = true);
        let mut account = Account::default();
        for (_, block) in body.blocks.iter().filter(|&(id, _)| !live[id]) {
            let loss =
                (Anchor::Code(function, block.offset), Property::UnreachableBlock.ll().as_bytes());
            account.lose(&trip.reported, loss, || evidence(block.offset));
        }
        let placed =
            records::placements(input, (function, body), &cfg, trip.options.debug_placement);
        records::audit((function, body), &placed, &events, &trip.reported, evidence, &mut account);
        Some(Plan { live, records: placed, account })
    };
    parallel::map(input.globals.items.iter().enumerate(), plan)
}

/// Returns the new id of each block.
fn reshape(
    body: &mut Body<'_>,
    function: GlobalId,
    live: &Arena<BlockId, bool>,
    records: Vec<Expected>,
    trip: &Trip<'_>,
) -> Arena<BlockId, Option<BlockId>> {
    let mut left_out = FxHashSet::default();
    for &(id, flag) in trip.reported.in_code.get(&function).into_iter().flatten() {
        match flag {
            Some(flag) => body.insts[id].flags -= flag,
            None => drop(left_out.insert(id)),
        }
    }
    let mut draft = Draft::new(body);
    records::replace(&mut draft, records);
    draft.order.retain(|&block| live[block]);
    if !left_out.is_empty() {
        draft.insts.items.iter_mut().for_each(|insts| insts.retain(|id| !left_out.contains(id)));
    }
    flow::reroute_phis(&mut draft, |from| live[from].then_some(from));
    draft.finish()
}

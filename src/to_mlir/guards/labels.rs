//! The calls whose inlining would leave nothing that reaches a block whose address is taken.
//!
//! MLIR then deletes the block with its tag, and rejects the `llvm.blockaddress`. It folds no branch
//! of the dialect, so only a callee that never returns does that.

use rustc_hash::{FxHashMap, FxHashSet};

use super::inlining::Inlining;
use crate::ir::{BlockId, Entity, GlobalId, Inst, InstId, Module, Op};

pub struct Labels {
    /// The functions in which each way to such a block passes such a call.
    endangered: FxHashSet<GlobalId>,
    /// Those of their callees that still have a `ret` once all is inlined.
    returning: FxHashSet<GlobalId>,
}

impl Labels {
    pub fn new(module: &Module<'_>, inlining: &Inlining, tagged: &[(GlobalId, BlockId)]) -> Self {
        let (returning, reached, pending, waiting) = Default::default();
        let mut walk = Walk { module, inlining, returning, reached, pending, waiting };
        for function in FxHashSet::from_iter(tagged.iter().map(|&(function, _)| function)) {
            walk.reach(function, BlockId::ENTRY);
            // The code behind a guarded call stays, so its callees matter too.
            for inst in module.globals[function].body().iter().flat_map(|it| &it.insts.items) {
                if let Some(callee) = walk.inlined(function, inst) {
                    walk.reach(callee, BlockId::ENTRY);
                }
            }
        }
        while let Some(place) = walk.pending.pop() {
            walk.go_on(place);
        }
        let endangered =
            tagged.iter().filter(|it| !walk.reached.contains(it)).map(|it| it.0).collect();
        Self { endangered, returning: walk.returning }
    }

    /// `callee` is a definition that may be inlined.
    pub fn are_cut_off(&self, caller: GlobalId, callee: GlobalId) -> bool {
        self.endangered.contains(&caller) && !self.returning.contains(&callee)
    }
}

/// A block, and the instruction of it that comes next.
type Place = (GlobalId, BlockId, usize);

/// Passes each instruction once: it waits at a call until the callee is known to return.
struct Walk<'w> {
    module: &'w Module<'w>,
    inlining: &'w Inlining,
    returning: FxHashSet<GlobalId>,
    reached: FxHashSet<(GlobalId, BlockId)>,
    pending: Vec<Place>,
    waiting: FxHashMap<GlobalId, Vec<Place>>,
}

impl Walk<'_> {
    fn inlined(&self, function: GlobalId, inst: &Inst) -> Option<GlobalId> {
        self.inlining.inlined_callee(self.module, self.module.globals[function].body()?, inst)
    }

    fn reach(&mut self, function: GlobalId, block: BlockId) {
        if let Some(body) = self.module.globals[function].body()
            && self.reached.insert((function, block))
        {
            self.pending.push((function, block, body.blocks[block].insts.range().start));
        }
    }

    fn go_on(&mut self, (function, block, next): Place) {
        let Some(body) = self.module.globals[function].body() else { return };
        for at in next..body.blocks[block].insts.range().end {
            let inst = &body.insts[InstId::new(at)];
            if let Some(callee) = self.inlined(function, inst)
                && !self.returning.contains(&callee)
            {
                self.waiting.entry(callee).or_default().push((function, block, at + 1));
                return self.reach(callee, BlockId::ENTRY);
            }
            if inst.op == Op::Ret && self.returning.insert(function) {
                self.pending.extend(self.waiting.remove(&function).unwrap_or_default());
            }
        }
        body.successors(block).for_each(|next| self.reach(function, next));
    }
}

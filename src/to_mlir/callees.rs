//! Finds, in one walk, which functions the code of a module calls.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use crate::intrinsic::Catalog;
use crate::ir::{Arena, GlobalId, Module, Op};
use crate::parallel;

pub struct Callees {
    /// Whether a `call` names it.
    pub called: Arena<GlobalId, bool>,
    /// The intrinsics that get an `llvm.func`.
    pub declared: FxHashSet<GlobalId>,
}

impl Callees {
    pub fn new(module: &Module<'_>, intrinsics: &Catalog) -> Self {
        let called: Arena<GlobalId, _> =
            module.globals.ids().map(|_| AtomicBool::new(false)).collect();
        let named = parallel::flat_map(module.globals.len(), &|batch| {
            let mut named = FxHashSet::default();
            let bodies = module.globals.items[batch].iter().filter_map(|global| global.body());
            for body in bodies.filter(|body| !body.calls.is_empty()) {
                for inst in body.insts.items.iter().filter(|inst| inst.op.call().is_some()) {
                    if let (Op::Call(_), Some(callee)) =
                        (inst.op, module.as_global(body.operands(inst)[0]))
                        && !called[callee].load(Relaxed)
                    {
                        called[callee].store(true, Relaxed);
                    }
                    intrinsics.named_by(module, body, inst, |id| _ = named.insert(id));
                }
            }
            Vec::from_iter(named)
        });
        let called = called.items.into_iter().map(AtomicBool::into_inner).collect();
        Self { called, declared: intrinsics.declared(named.into_iter()) }
    }
}

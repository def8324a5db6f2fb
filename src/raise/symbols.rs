//! Chooses the functions that become `func.func`.
//!
//! Only `func.call` can name such a function, and `--lift-cf-to-scf` must be able to take its body.

use rustc_hash::FxHashSet;

use super::inlining::{self, Care};
use crate::analysis::counted::is_pure;
use crate::analysis::{AddressedBlocks, Cfg, Interposition, Loops, address_taken, plain_callee};
use crate::diag::{Findings, Unraised};
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, AttrListId, AttrSetId, Attribute, BlockId, Body, Global, GlobalId, Inst, Module, Op,
    TypeId, find_attachment,
};
use crate::mlir::targets::{self, Meaning, ON_FUNCTIONS, ON_PARAMETERS};
use crate::parallel;
use crate::vocabulary::release::MlirVersion;
use crate::vocabulary::{AttrKind, MdKind, TailKind};

pub struct Symbols<'m> {
    is_raised: Arena<GlobalId, bool>,
    names: FxHashSet<&'m [u8]>,
    needs: Arena<GlobalId, Care>,
    /// The others that, if inlined in an `scf.for`, would allocate on each trip.
    names_with_slots: FxHashSet<&'m [u8]>,
    addressed: AddressedBlocks,
}

impl<'m> Symbols<'m> {
    pub fn new(
        module: &'m Module<'m>,
        release: MlirVersion,
        layout: &DataLayout,
        findings: &mut Findings,
    ) -> Self {
        let is_for_gpu = gpu_test(module, release);
        let mut uses: Arena<GlobalId, Option<&str>> = Arena::filled(None, module.globals.len());
        let is_located = |id: GlobalId| {
            let global = &module.globals[id];
            global.body().is_some() && find_attachment(&global.attachments, MdKind::Dbg).is_some()
        };
        // `to_mlir` may send such a call through an address.
        let is_forced = |list: AttrListId| {
            module.attributes.has(module.attributes[list].function, AttrKind::AlwaysInline)
        };
        let mut calls = Vec::new();
        let is_taken = address_taken(module, |caller, body, id| {
            let inst = &body.insts[id];
            let Some(call) = inst.op.call() else { return 0 };
            let Some(callee) = module.as_global(body.operands(inst)[0]) else { return 0 };
            calls.push((callee, caller));
            if let Op::Invoke(_) = inst.op {
                uses[callee] = Some("an `invoke` calls it");
            } else if plain_callee(module, body, id).is_none() {
                uses[callee] =
                    Some("a call of it has another type or convention, a bundle, or `musttail`");
            } else if module.globals[callee].body().is_some()
                && is_forced(body.calls[call].attributes)
            {
                uses[callee] = Some("a call of it is `alwaysinline`");
            } else if inst.location.is_none() && is_located(caller) && is_located(callee) {
                uses[callee] =
                    Some("a call of it has no location, and so goes through its address");
            }
            1
        });
        let interposition = Interposition::of(module);
        let addressed = AddressedBlocks::new(module);
        let functions = module.functions().filter(|it| it.1.intrinsic_name().is_none());
        let judge = |&(id, global, _): &(GlobalId, &Global<'_>, _)| {
            let is_replaceable = global.body().is_some() && interposition.may_replace(global);
            (header_fault(module, layout, global))
                .or(is_for_gpu(global)
                    .then_some("it has GPU attributes that only `llvm.func` takes"))
                .or(is_replaceable.then_some("the linker may replace it"))
                .or(is_taken[id].then_some("its address is taken"))
                .or(uses[id])
                .or(addressed.are_in(id).then_some(ADDRESSED_BLOCKS))
                .or_else(|| body_fault(module, global.body()?))
        };
        let functions = Vec::from_iter(functions);
        let faults = parallel::map(&functions, judge);

        let mut is_raised = Arena::filled(false, module.globals.len());
        let mut names = FxHashSet::default();
        for ((id, global, _), fault) in functions.into_iter().zip(faults) {
            match fault {
                Some(reason) => findings.unraised.push(Unraised {
                    offset: global.offset,
                    what: "function",
                    function: global.name.to_string(),
                    reason,
                    source: None,
                }),
                None => {
                    is_raised[id] = true;
                    names.extend(global.name.text());
                }
            }
        }
        calls.retain(|&(callee, _)| !is_raised[callee]);
        let needs = inlining::needs(module, calls);
        let has_slots = |&id: &GlobalId| {
            !is_raised[id] && needs[id] == Care::Slots && inlining::may_be_inlined(module, id)
        };
        let with_slots = module.globals.ids().filter(has_slots);
        let names_with_slots = with_slots.filter_map(|id| module.globals[id].name.text()).collect();
        Self { is_raised, names, needs, names_with_slots, addressed }
    }

    pub fn is_raised(&self, id: GlobalId) -> bool {
        self.is_raised[id]
    }

    pub fn is_raised_name(&self, name: &[u8]) -> bool {
        self.names.contains(name)
    }

    pub fn needs_care(&self, id: GlobalId) -> bool {
        self.needs[id] != Care::None
    }

    pub fn has_slots(&self, name: &[u8]) -> bool {
        self.names_with_slots.contains(name)
    }

    pub fn has_addressed_blocks(&self, id: GlobalId) -> bool {
        self.addressed.are_in(id)
    }
}

pub const ADDRESSED_BLOCKS: &str = "the address of a block is taken";

fn header_fault(
    module: &Module<'_>,
    layout: &DataLayout,
    global: &Global<'_>,
) -> Option<&'static str> {
    Some(if module.types.signature(global.value_type)?.variadic {
        "it is variadic"
    } else if global.name.text().is_none() {
        "it has no name"
    } else if global.properties.address_space != layout.program_address_space {
        "it is outside the address space of code"
    } else {
        return None;
    })
}

/// Tells whether a function gets attributes of a target's dialect.
fn gpu_test<'m>(module: &'m Module<'_>, release: MlirVersion) -> impl Fn(&Global<'_>) -> bool + 'm {
    let has_form = |attribute: &Attribute<'_>| {
        [ON_FUNCTIONS, ON_PARAMETERS]
            .iter()
            .any(|rows| targets::written_for(rows, release, attribute.name()).is_some())
    };
    let sets = module.attributes.sets.iter();
    let has_any: Arena<AttrSetId, bool> = sets.map(|(_, set)| set.iter().any(has_form)).collect();
    move |global| {
        global.function().is_some_and(|function| {
            let list = &module.attributes[function.attributes];
            let is_its_convention =
                |meaning| matches!(meaning, Meaning::Convention(word) if Some(word) == function.calling_conv.ll());
            targets::written(ON_FUNCTIONS, release, is_its_convention).is_some()
                || list.params.iter().chain([&list.function]).any(|&set| has_any[set])
        })
    }
}

fn body_fault(module: &Module<'_>, body: &Body<'_>) -> Option<&'static str> {
    (body.insts.items.iter().find_map(|inst| instruction_fault(module, body, inst)))
        .or_else(|| spins(module, body).then_some("it has an endless loop without effects"))
}

/// What restructuring a function's control flow would break.
pub fn instruction_fault(
    module: &Module<'_>,
    body: &Body<'_>,
    inst: &Inst,
) -> Option<&'static str> {
    Some(match inst.op {
        Op::Invoke(_) | Op::LandingPad | Op::Resume => "it handles exceptions",
        Op::CatchSwitch { .. } | Op::CatchRet | Op::CleanupRet => "it handles exceptions",
        Op::IndirectBr | Op::CallBr(_) => "it has an `indirectbr` or a `callbr`",
        _ if inst.ty == TypeId::TOKEN => "it has a token, which no block can take as an argument",
        Op::Call(call) if body.calls[call].tail == Some(TailKind::MustTail) => {
            "it makes a `musttail` call"
        }
        Op::Call(_) => {
            let [callee, .., slot] = *body.operands(inst) else { return None };
            let is_late = body.terminator(BlockId::ENTRY) < slot.as_inst()?;
            (is_late && module.intrinsic_name(callee)?.starts_with(b"llvm.lifetime."))
                .then_some("it marks the lifetime of a slot that is outside its entry block")?
        }
        _ => return None,
    })
}

/// Whether it has a loop that stock passes, once they have lifted it, would delete as dead.
fn spins(module: &Module<'_>, body: &Body<'_>) -> bool {
    let cfg = Cfg::new(body);
    let loops = Loops::new(&cfg);
    let mut has_effect = Arena::filled(false, loops.all.len());
    for block in body.blocks.ids() {
        let Some(id) = loops.innermost(block) else { continue };
        let is_idle = |inst: &Inst| {
            matches!(inst.op, Op::Phi | Op::Record(_) | Op::Load(_))
                || inst.op.is_terminator()
                || is_pure(module, body, inst)
        };
        has_effect[id] |= !body.block_insts(block).all(|(_, inst)| is_idle(inst));
    }
    loops.all.iter().any(|(id, found)| {
        let own: bool = has_effect[id];
        found.parent.into_iter().for_each(|parent| has_effect[parent] |= own);
        found.exits == 0 && !own
    })
}

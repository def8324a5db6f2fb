//! Chooses the arguments of one function that can be passed by value.

use super::callers::Site;
use crate::analysis::Cfg;
use crate::ir::{
    Align, Arena, AttrListId, AttrSetId, AttrValue, BlockId, Body, GlobalId, GlobalKind, Inst,
    InstId, Op, Type, TypeId, Value, find_attachment,
};
use crate::passes::pointers::{Pointers, UseKind, is_lifetime_marker};
use crate::passes::{Context, target};
use crate::stable_sort::Arrange;
use crate::vocabulary::AttrKind::{self, *};
use crate::vocabulary::{CallingConv, Flags, Linkage, MdKind};

/// How many values one pointer may become.
const MAX_PARTS: usize = 3;

/// A pointer with one of these is more than an address to load from.
const SPECIAL: &[AttrKind] = &[
    StructRet,
    InAlloca,
    Preallocated,
    ByRef,
    Nest,
    Returned,
    SwiftError,
    SwiftSelf,
    SwiftAsync,
    AllocatedPointer,
];

/// A value that the callers load.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: i64,
    pub ty: TypeId,
    pub align: Align,
}

/// For each parameter, the parts that replace it (none if it is dead), or `None` if it stays.
pub type Plan = Vec<Option<Vec<Part>>>;

pub fn choose(context: &Context<'_, '_>, id: GlobalId, sites: &[Site]) -> Option<Plan> {
    let module = &*context.module;
    let global = &module.globals[id];
    let (function, body) = (global.function()?, global.body()?);
    let list = &module.attributes[function.attributes];
    let has = |set, kinds: &[AttrKind]| kinds.iter().any(|&kind| module.attributes.has(set, kind));
    let is_pointer = |index: usize| matches!(module.types[body.args[index].ty], Type::Ptr(_));
    let is_ordinary = function.calling_conv == CallingConv::C
        || matches!(function.calling_conv.ll(), Some("fastcc" | "coldcc"));
    if !is_ordinary
        || sites.is_empty()
        || module.types.signature(global.value_type)?.variadic
        || has(list.function, &[AllocSize, PresplitCoroutine])
        // It names parameters by position.
        || find_attachment(&global.attachments, MdKind::Callback).is_some()
        || list.params.iter().any(|&set| has(set, &[InAlloca, Preallocated]))
        // Its place among the parameters is fixed.
        || has(list.param(1), &[StructRet])
        || !(0..body.args.len()).any(is_pointer)
        || !sites.chunk_by(|a, b| a.caller == b.caller).all(|it| target::share_abi(module, it[0].caller, id))
    {
        return None;
    }
    let callee = Callee::new(context, body, sites);
    // Each part is one more load at every call.
    let is_small = sites.iter().any(|site| context.has(site.caller, MinSize));
    // A pointer that such a function loads would be promoted in turn, without end.
    let is_recursive = sites.iter().any(|site| site.caller == id);
    let is_worthwhile = |parts: &Vec<Part>| {
        let loads_pointer = parts.iter().any(|part| matches!(module.types[part.ty], Type::Ptr(_)));
        !(is_small && parts.len() > 1 || is_recursive && loads_pointer)
    };
    let parts = |index| {
        let set = list.param(index);
        let parts = (is_pointer(index) && !has(set, SPECIAL)).then(|| callee.parts(index, set))?;
        parts.filter(is_worthwhile)
    };
    let plan: Plan = (0..body.args.len()).map(parts).collect();
    let types = super::spread(&plan, |index| body.args[index].ty, |_, part| part.ty);
    let registers = types.iter().map(|&ty| context.store_size(ty).unwrap_or(0).div_ceil(8));
    let fits = target::argument_limit(module).is_none_or(|limit| registers.sum::<u64>() <= limit);
    (fits && plan.iter().any(Option::is_some)).then_some(plan)
}

struct Callee<'c, 'a> {
    context: &'c Context<'c, 'a>,
    body: &'c Body<'c>,
    sites: &'c [Site],
    pointers: Pointers,
    /// Whether the caller's memory may have been written when each instruction runs.
    after_write: Arena<InstId, bool>,
    /// Each call of the function runs the instructions before this one.
    first_exit: InstId,
}

impl<'c, 'a> Callee<'c, 'a> {
    fn new(context: &'c Context<'c, 'a>, body: &'c Body<'c>, sites: &'c [Site]) -> Self {
        let cfg = Cfg::new(body);
        let pointers = Pointers::new(context, body, &cfg);
        let may_leave = |inst: &Inst| match inst.op {
            Op::Call(_) => !is_lifetime_marker(context.module, body.operands(inst)[0]),
            _ => inst.flags.contains(Flags::VOLATILE),
        };
        let exit = body.block_insts(BlockId::ENTRY).find(|(_, inst)| may_leave(inst));
        let first_exit = exit.map_or(body.terminator(BlockId::ENTRY), |(id, _)| id);
        let after_write = Arena::filled(false, body.insts.len());
        let mut this = Self { context, body, sites, pointers, after_write, first_exit };
        this.find_writes(&cfg);
        this
    }

    fn find_writes(&mut self, cfg: &Cfg) {
        let body = self.body;
        let mut pending = Vec::new();
        for block in body.blocks.ids() {
            let mut is_written = false;
            for (id, inst) in body.block_insts(block) {
                self.after_write[id] = is_written;
                is_written = is_written || self.may_write(inst);
            }
            if is_written {
                pending.extend(cfg.successors(block));
            }
        }
        let mut seen: Arena<BlockId, _> = Arena::filled(false, body.blocks.len());
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut seen[block], true) {
                body.block_insts(block).for_each(|(id, _)| self.after_write[id] = true);
                pending.extend(cfg.successors(block));
            }
        }
    }

    /// Whether it may change memory that the caller can see, or make another thread's change seen.
    fn may_write(&self, inst: &Inst) -> bool {
        let (module, operands) = (&*self.context.module, self.body.operands(inst));
        match inst.op {
            Op::Load(access) => access.ordering.is_some(),
            Op::Store(_) => self
                .pointers
                .address(operands[1])
                .is_none_or(|address| address.root.as_inst().is_none()),
            Op::CmpXchg(_) | Op::AtomicRmw(_) | Op::Fence(_) | Op::VaArg => true,
            Op::CatchPad | Op::CleanupPad | Op::CatchRet => true,
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                // Each location has a bit for reading and, above it, one for writing.
                let only_reads = |list: AttrListId| {
                    matches!(module.attributes.get(module.attributes[list].function, Memory),
                        Some(&AttrValue::Int(effects)) if effects & 0xaaaa == 0)
                };
                let call = &self.body.calls[call];
                let callee =
                    module.as_global(operands[0]).and_then(|id| module.globals[id].function());
                let is_harmless = only_reads(call.attributes)
                    || callee.is_some_and(|callee| only_reads(callee.attributes))
                    || is_lifetime_marker(module, operands[0]);
                !is_harmless || call.bundles.len > 0
            }
            _ => false,
        }
    }

    fn parts(&self, index: usize, set: AttrSetId) -> Option<Vec<Part>> {
        let (context, module) = (self.context, &*self.context.module);
        let is_copy = module.attributes.has(set, ByVal);
        // Memory that is only read through such a pointer does not change during the call.
        let is_stable = is_copy || module.attributes.has(set, NoAlias);
        // With each part, whether every call loads it.
        let mut parts: Vec<(Part, bool)> = Vec::new();
        for it in self.pointers.uses(Value::Arg(index as u32)) {
            let (ty, access) = match (it.kind, self.body.insts[it.user].op) {
                (UseKind::Derive, _) => continue,
                (UseKind::Load(ty), Op::Load(access)) if access.ordering.is_none() => (ty, access),
                _ => return None,
            };
            let is_scalar =
                matches!(module.types[ty], Type::Int(_) | Type::Float(_) | Type::Ptr(_));
            if !is_scalar || !is_stable && self.after_write[it.user] {
                return None;
            }
            let is_certain = it.user < self.first_exit;
            // A load that may not run, or that reads a copy, says nothing about the caller's pointer.
            let align = if is_certain && !is_copy { access.align } else { Align(0) };
            match parts.iter().position(|(part, _)| (part.offset, part.ty) == (it.offset, ty)) {
                Some(_) => {}
                None if parts.len() == MAX_PARTS => return None,
                None => parts.push((Part { offset: it.offset, ty, align }, is_certain)),
            }
        }
        let mut needed = 0;
        for (part, _) in parts.iter().filter(|(_, is_certain)| !is_certain) {
            needed = needed.max(u64::try_from(part.offset).ok()? + context.store_size(part.ty)?);
        }
        parts.arrange_by_key(|(part, _)| part.offset);
        (needed == 0 || self.is_readable(index, set, needed))
            .then(|| parts.into_iter().map(|(part, _)| part).collect())
    }

    /// Whether the first `size` bytes of an argument can be read at every call.
    fn is_readable(&self, index: usize, set: AttrSetId, size: u64) -> bool {
        let (context, module) = (self.context, &*self.context.module);
        let holds = |ty| context.alloc_size(ty).is_some_and(|held| held >= size);
        let passes_object = |site: &Site| {
            let body = module.globals[site.caller].body()?;
            let arg = body.operands(&body.insts[site.inst])[1 + index];
            if let Some(global) = module.as_global(arg).map(|id| &module.globals[id]) {
                let is_variable = matches!(global.kind, GlobalKind::Variable(_));
                return Some(
                    is_variable
                        && global.properties.linkage != Linkage::ExternWeak
                        && holds(global.value_type),
                );
            }
            let slot = &body.insts[arg.as_inst()?];
            let Op::Alloca { element, .. } = slot.op else { return None };
            Some(module.as_int(body.operands(slot)[0])? >= 1 && holds(element))
        };
        matches!(module.attributes.get(set, Dereferenceable), Some(&AttrValue::Int(bytes)) if bytes >= size)
            || matches!(module.attributes.get(set, ByVal), Some(&AttrValue::Type(ty)) if holds(ty))
            || self.sites.iter().all(|site| passes_object(site) == Some(true))
    }
}

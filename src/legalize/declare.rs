//! `--unsupported declare`: turns the definitions at fault into declarations.
//!
//! One takes others with it: its aliases, whatever holds the address of one of its blocks or reaches
//! into its frame, and its comdat if it is local. If even its declaration is at fault, it is left out
//! whole, and takes all its users with it.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{ADDED, Context, declared_variable, is_declaration, own_constants};
use super::faults::{self, Fault, Tables};
use crate::ir::{
    Arena, AttachmentKind, ComdatMembers, ConstId, ConstKind, Constant, Entity, Function, Global,
    GlobalId, GlobalKind, Module, Offset, Op, Variable,
};
use crate::parallel;
use crate::vocabulary::{Linkage, MdKind};

/// Why a constant can no longer be used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Taint {
    /// It names a declaration, so no alias or ifunc can stand for it.
    Declared,
    Block,
    /// It names a global that is gone.
    Gone(GlobalId),
}

/// Who uses what.
#[derive(Default)]
struct Users {
    of_global: FxHashMap<GlobalId, Vec<ConstId>>,
    constants: FxHashMap<ConstId, Vec<ConstId>>,
    globals: FxHashMap<ConstId, Vec<(GlobalId, Offset)>>,
    /// The address of a function, and a handler of exceptions that reaches into its frame.
    in_frames: FxHashSet<(ConstId, GlobalId)>,
}

impl Users {
    fn new(module: &Module<'_>) -> Self {
        let mut users = Self::default();
        let mut names_global = Arena::<ConstId, bool>::default();
        for (id, constant) in module.constants.table.iter() {
            let (own, mut any) = (constant.kind.global(), false);
            own.into_iter().for_each(|global| users.of_global.entry(global).or_default().push(id));
            for &part in constant.parts().iter().filter(|&&part| names_global[part]) {
                users.constants.entry(part).or_default().push(id);
                any = true;
            }
            names_global.push(any || own.is_some());
        }
        for (id, global) in module.globals.iter() {
            let code = global.body().into_iter().flat_map(|body| {
                let insts =
                    body.insts.items.iter().filter(|inst| !matches!(inst.op, Op::Record(_)));
                insts.flat_map(|inst| {
                    body.operands(inst).iter().filter_map(|it| Some((it.as_const()?, inst.offset)))
                })
            });
            users.in_frames.extend(frames_reached(module, global).map(|frame| (frame, id)));
            let own = own_constants(global).map(|constant| (constant, global.offset));
            for (constant, offset) in own.chain(code).filter(|it| names_global[it.0]) {
                let users = users.globals.entry(constant).or_default();
                if users.last().is_none_or(|last| last.0 != id) {
                    users.push((id, offset));
                }
            }
        }
        users
    }
}

fn frames_reached<'m>(
    module: &'m Module<'_>,
    global: &'m Global<'_>,
) -> impl Iterator<Item = ConstId> + 'm {
    global.body().into_iter().flat_map(|body| {
        let calls = body.insts.items.iter().filter(|inst| inst.op.call().is_some());
        calls.filter_map(|inst| {
            let &[callee, frame, ..] = body.operands(inst) else { return None };
            let reaches = matches!(
                module.intrinsic_name(callee)?,
                b"llvm.localrecover" | b"llvm.eh.recoverfp"
            );
            frame.as_const().filter(|_| reaches)
        })
    })
}

/// `found` is sorted by global.
pub fn leave_out(cx: &mut Context<'_, '_>, tables: &Tables, found: Vec<Fault>) {
    let is_new = |id: &GlobalId| found.binary_search_by_key(id, |fault| fault.global).is_err();
    let mut pending = parallel::filter_map(cx.module.globals.len(), |index| {
        faults::first_loss(cx, tables, Some(GlobalId::new(index)).filter(is_new)?)
    });
    pending.extend(found);
    if pending.is_empty() {
        return;
    }
    let (users, comdats) = (Users::new(cx.module), ComdatMembers::new(cx.module));
    let mut is_done = Arena::filled(false, cx.module.globals.len());
    let mut gone = is_done.clone();
    let (mut seen, mut partial, mut whole) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    // Each is reported for a fault of its own if it has one.
    pending.iter().for_each(|fault| is_done[fault.global] = true);
    while let Some(fault) = pending.pop() {
        let id = fault.global;
        let [declared, left_out] =
            ["only declared", "left out"].map(|it| fault.warning(cx.module, cx.release, it));
        let is_added =
            cx.module.globals[id].name.text().is_some_and(|it| it.starts_with(ADDED.as_bytes()));
        let was_defined = !is_declaration(&cx.module.globals[id]);
        partial.extend(comdats.comdat_of[id]);
        // Only another object's whole comdat can make up for a local member.
        if let Some(comdat) = comdats.comdat_of[id]
            && cx.module.globals[id].properties.linkage.is_local()
            && whole.insert(comdat)
        {
            for &global in
                comdats.of(comdat).iter().filter(|&&it| !mem::replace(&mut is_done[it], true))
            {
                let construct = "a comdat without one of its local members".into();
                pending.push(Fault { global, offset: cx.module.globals[global].offset, construct });
            }
        }
        if was_defined {
            declare(cx, id);
        }
        gone[id] = is_added
            || !was_defined
            || faults::in_header(cx, tables, id).is_some()
            || faults::declaration_loss(cx, id).is_some();
        cx.findings.push(if gone[id] { left_out } else { declared });

        let taint = |&constant: &ConstId| match cx.module.constants[constant].kind {
            _ if gone[id] => (constant, Taint::Gone(id)),
            ConstKind::BlockAddress(..) => (constant, Taint::Block),
            _ => (constant, Taint::Declared),
        };
        let mut tainted = Vec::from_iter(users.of_global.get(&id).into_iter().flatten().map(taint));
        while let Some((constant, taint)) = tainted.pop() {
            if !seen.insert((constant, taint == Taint::Declared)) {
                continue;
            }
            tainted.extend(
                users.constants.get(&constant).into_iter().flatten().map(|&it| (it, taint)),
            );
            for &(global, offset) in users.globals.get(&constant).into_iter().flatten() {
                let is_in_frame = || users.in_frames.contains(&(constant, global));
                let lost_frame = || is_in_frame().then(|| "the frame of a declaration".into());
                if !is_done[global]
                    && let Some(construct) =
                        consequence(cx.module, global, taint).or_else(lost_frame)
                {
                    is_done[global] = true;
                    pending.push(Fault { global, offset, construct });
                }
            }
        }
    }
    // The linker could take what is left of a comdat in place of another object's whole one.
    for global in &mut cx.module.globals.items {
        global.properties.comdat.take_if(|comdat| partial.contains(comdat));
    }
    poison_stale_addresses(cx.module, &gone);
    cx.remove_globals(&gone);
}

/// Debug records and metadata may still name a global that is gone, or a block of a declaration.
fn poison_stale_addresses(module: &mut Module<'_>, gone: &Arena<GlobalId, bool>) {
    let is_stale = |constant: &Constant<'_>| match constant.kind {
        ConstKind::BlockAddress(function, _) => module.globals[function].body().is_none(),
        ref kind => kind.global().is_some_and(|global| gone[global]),
    };
    let stale = module.constants.table.iter().filter(|it| is_stale(it.1));
    let stale = Vec::from_iter(stale.map(|(id, constant)| (id, constant.ty)));
    let poison = |(id, ty)| (id, module.constants.intern(ty, ConstKind::Poison));
    let replacements: FxHashMap<_, _> = stale.into_iter().map(poison).collect();
    if !replacements.is_empty() {
        module.replace_constants(&replacements);
        let is_defined: Arena<GlobalId, _> =
            module.globals.items.iter().map(|it| it.body().is_some()).collect();
        module.retain_constants(
            |kind| !matches!(*kind, ConstKind::BlockAddress(id, _) if !is_defined[id]),
        );
    }
}

fn consequence(module: &Module<'_>, user: GlobalId, taint: Taint) -> Option<String> {
    Some(match (taint, &module.globals[user].kind) {
        (Taint::Gone(gone), _) => format!("a use of `@{}`", module.globals[gone].name),
        (Taint::Block, _) => "the address of a block of a declaration".into(),
        (_, GlobalKind::Alias(_)) => "an alias of a declaration".into(),
        (_, GlobalKind::IFunc(_)) => "an `ifunc` whose resolver is not a defined symbol".into(),
        _ => return None,
    })
}

/// Makes a definition an external declaration, without what only the definition needs.
fn declare(cx: &mut Context<'_, '_>, id: GlobalId) {
    let global = &mut cx.module.globals[id];
    let is_function = cx.module.types.signature(global.value_type).is_some();
    global.kind = match &mut global.kind {
        GlobalKind::Function(function) => {
            let Function { calling_conv, attributes, .. } = **function;
            let gc = function.gc.take();
            GlobalKind::Function(
                Function { calling_conv, attributes, gc, ..Function::declared() }.into(),
            )
        }
        GlobalKind::Variable(variable) => {
            let (constant, code_model) = (variable.constant, mem::take(&mut variable.code_model));
            GlobalKind::Variable(Variable { constant, code_model, ..declared_variable() })
        }
        _ if is_function => GlobalKind::Function(Function::declared().into()),
        _ => GlobalKind::Variable(declared_variable()),
    };
    global.attachments.retain(|it| !is_function && it.kind == AttachmentKind::Known(MdKind::Dbg));
    let properties = &mut global.properties;

    (properties.linkage, properties.comdat, properties.partition) = (Linkage::External, None, None);
    properties.dll_storage = None;
    if is_function {
        (properties.section, properties.thread_local) = (None, None);
    }
}

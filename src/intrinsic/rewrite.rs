//! The changes to a module's structure that upgrading takes: instructions come and go, and so do
//! declarations. Both tables are dense, so each is renumbered once, at the end.

use std::mem;

use crate::ir::{
    Arena, Body, ConstId, Entity, GlobalId, GlobalKind, Inst, InstId, Module, Op, Run, TypeId,
    Value,
};
use crate::vocabulary::Flags;

/// Pending changes to one body, made in the order of its instructions.
#[derive(Default)]
pub struct Edits {
    /// Each new instruction, after the one that it goes before.
    inserted: Vec<(InstId, InstId)>,
    removed: Vec<InstId>,
}

impl Edits {
    pub fn insert_before(&mut self, body: &mut Body<'_>, place: InstId, inst: Inst) -> Value {
        let new = body.insts.push(inst);
        self.inserted.push((place, new));
        Value::Inst(new)
    }

    /// `inst` must have no uses.
    pub fn remove(&mut self, inst: InstId) {
        self.removed.push(inst);
    }

    pub fn apply(self, body: &mut Body<'_>) {
        if self.inserted.is_empty() && self.removed.is_empty() {
            return;
        }
        let old = mem::take(&mut body.insts);
        let mut renumbered: Arena<InstId, InstId> = old.ids().collect();
        let mut inserted = self.inserted.into_iter().peekable();
        let mut removed = self.removed.into_iter().peekable();
        for block in &mut body.blocks.items {
            let first = body.insts.len();
            for id in block.insts.range().map(InstId::new) {
                while let Some((_, new)) = inserted.next_if(|&(place, _)| place == id) {
                    renumbered[new] = body.insts.push(old[new]);
                }
                if removed.next_if_eq(&id).is_none() {
                    renumbered[id] = body.insts.push(old[id]);
                }
            }
            block.insts = Run::between(first, body.insts.len());
        }
        for value in body.values_mut() {
            if let Value::Inst(inst) = value {
                *inst = renumbered[*inst];
            }
        }
    }
}

/// An instruction with the place in the source of `origin`, and nothing else of it.
pub fn derived(body: &mut Body<'_>, origin: &Inst, op: Op, ty: TypeId, operands: &[Value]) -> Inst {
    let operands = Run::append(&mut body.operands, operands.iter().copied());
    let attachments = Run::default();
    Inst { op, ty, operands, flags: Flags::empty(), attachments, name: None, ..*origin }
}

/// Removes each marked declaration that nothing refers to. Only the code of `users` may.
pub fn remove_unused(
    module: &mut Module<'_>,
    mut marked: Arena<GlobalId, bool>,
    users: &[GlobalId],
) {
    marked.items.resize(module.globals.len(), false);
    let mut keep = |constant: ConstId| {
        if let Some(global) = module.constants[constant].kind.global() {
            marked[global] = false;
        }
    };
    for (_, constant) in module.constants.table.iter() {
        constant.parts().iter().copied().for_each(&mut keep);
    }
    for global in &module.globals.items {
        match &global.kind {
            GlobalKind::Variable(variable) => variable.initializer.into_iter().for_each(&mut keep),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => keep(*target),
            GlobalKind::Function(function) => {
                let own = [function.prefix, function.prologue, function.personality];
                own.into_iter().flatten().for_each(&mut keep);
            }
        }
    }
    for body in users.iter().filter_map(|&id| module.globals[id].body()) {
        let operands = body.insts.items.iter().flat_map(|inst| body.operands(inst));
        operands.filter_map(|value| value.as_const()).for_each(&mut keep);
    }
    module.remove_globals(&marked);
}

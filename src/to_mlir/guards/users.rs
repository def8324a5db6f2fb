//! Who uses each argument and result of a function.

use rustc_hash::FxHashMap;

use super::address::as_slot;
use crate::ir::{Body, Entity, InstId, Module, Op, Value};

/// An instruction, and the position of an operand in it.
pub type Use = (InstId, u32);

pub struct Users {
    arguments: usize,
    /// Where the uses of each argument, and then of each result, start.
    starts: Vec<u32>,
    uses: Vec<Use>,
    slots: FxHashMap<InstId, Stores>,
}

/// How a stack slot is written.
#[derive(Clone, Copy, PartialEq)]
enum Stores {
    /// With this value, and it is otherwise only loaded.
    Once(Value),
    Several,
    Other,
}

impl Users {
    /// A debug record is no use.
    pub fn new(module: &Module<'_>, body: &Body<'_>) -> Self {
        let (arguments, mut found) = (body.args.len(), Vec::with_capacity(body.operands.len()));
        let mut starts = vec![0; arguments + body.insts.len() + 1];
        for (id, inst) in body.insts.iter().filter(|(_, it)| !matches!(it.op, Op::Record(_))) {
            for (position, &operand) in (0..).zip(body.operands(inst)) {
                if let Some(place) = place(arguments, operand) {
                    starts[place] += 1;
                    found.push((place as u32, (id, position)));
                }
            }
        }
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let mut uses = vec![(InstId::new(0), 0); found.len()];
        for &(place, one) in found.iter().rev() {
            starts[place as usize] -= 1;
            uses[starts[place as usize] as usize] = one;
        }
        let mut users = Self { arguments, starts, uses, slots: FxHashMap::default() };
        let slots = body.insts.ids().filter(|&id| as_slot(body, Value::Inst(id)).is_some());
        users.slots = slots.map(|id| (id, users.stores(module, body, id))).collect();
        users
    }

    fn stores(&self, module: &Module<'_>, body: &Body<'_>, slot: InstId) -> Stores {
        let (mut stored, mut is_plain) = (None, true);
        for &(user, position) in self.of(Value::Inst(slot)) {
            let (inst, operands) = (&body.insts[user], body.operands(&body.insts[user]));
            match inst.op {
                Op::Load(_) => {}
                Op::Store(_) if position == 1 && stored.is_some() => return Stores::Several,
                Op::Store(_) if position == 1 => stored = Some(operands[0]),
                _ => {
                    let callee = inst.op.call().and_then(|_| module.intrinsic_name(operands[0]));
                    is_plain &= callee.is_some_and(|name| name.starts_with(b"llvm.lifetime."));
                }
            }
        }
        stored.filter(|_| is_plain).map_or(Stores::Other, Stores::Once)
    }

    pub fn of(&self, value: Value) -> &[Use] {
        let stretch =
            |at: usize| &self.uses[self.starts[at] as usize..self.starts[at + 1] as usize];
        place(self.arguments, value).map_or(&[], stretch)
    }

    /// What a load of `address` gives once `--mem2reg` has run, if that is plain.
    pub fn spilled(&self, address: Value) -> Option<Value> {
        if let Stores::Once(value) = *self.slots.get(&address.as_inst()?)? {
            Some(value)
        } else {
            None
        }
    }

    pub fn is_reassigned(&self, address: Value) -> bool {
        address.as_inst().and_then(|id| self.slots.get(&id)) == Some(&Stores::Several)
    }
}

/// The index of `value` among a body's arguments, followed by its results.
#[inline]
pub fn place(arguments: usize, value: Value) -> Option<usize> {
    match value {
        Value::Arg(index) => Some(index as usize),
        Value::Inst(id) => Some(arguments + id.index()),
        _ => None,
    }
}

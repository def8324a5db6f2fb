//! A function as it will be once its calls are inlined, as far as it is asked about.

use std::sync::OnceLock;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::address::{MOST_STEPS, is_folded};
use super::inlining::Inlining;
use super::users::Users;
use crate::ir::{Arena, Body, GlobalId, InstId, Module, Op, Value};
use crate::vocabulary::{AttrKind, CastOp};

/// How many calls deep the inliner is followed.
const MOST_DEPTH: usize = 32;

/// The function itself, or one inlined call within it.
pub type FrameId = u32;
pub const OWN: FrameId = 0;

/// The users in each function, found when it is first entered.
pub type AllUsers = Arena<GlobalId, OnceLock<Box<Users>>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    function: GlobalId,
    call: Option<(FrameId, InstId)>,
}

pub struct Frames<'f> {
    pub module: &'f Module<'f>,
    inlining: &'f Inlining,
    users: &'f AllUsers,
    all: IndexSet<Frame, FxBuildHasher>,
    bodies: Vec<&'f Body<'f>>,
}

/// Where a value comes from.
pub struct Source {
    pub frame: FrameId,
    pub value: Value,
    /// Whether a `getelementptr` that stays lies in between.
    pub is_part: bool,
}

impl<'f> Frames<'f> {
    pub fn new(
        module: &'f Module<'f>,
        inlining: &'f Inlining,
        users: &'f AllUsers,
        (function, body): (GlobalId, &'f Body<'f>),
    ) -> Self {
        let all = IndexSet::from_iter([Frame { function, call: None }]);
        Self { module, inlining, users, all, bodies: vec![body] }
    }

    pub fn body(&self, frame: FrameId) -> &'f Body<'f> {
        self.bodies[frame as usize]
    }

    pub fn users(&self, frame: FrameId) -> &'f Users {
        let new = || Box::new(Users::new(self.module, self.body(frame)));
        self.users[self.all[frame as usize].function].get_or_init(new)
    }

    /// The call that `frame` stands for.
    pub fn call(&self, frame: FrameId) -> Option<(FrameId, InstId)> {
        self.all[frame as usize].call
    }

    fn outward(&self, frame: FrameId) -> impl Iterator<Item = Frame> {
        let outer = |it: &Frame| Some(self.all[it.call?.0 as usize]);
        std::iter::successors(Some(self.all[frame as usize]), outer)
    }

    /// The frame of the call `id`, if MLIR may inline it.
    pub fn enter(&mut self, frame: FrameId, id: InstId) -> Option<FrameId> {
        let (module, body) = (self.module, self.body(frame));
        let Op::Call(call) = body.insts[id].op else { return None };
        let function = self.inlining.inlined_callee(module, body, &body.insts[id])?;
        let (global, inner) = (&module.globals[function], module.globals[function].body()?);
        let stays = global.value_type != body.calls[call].signature
            || (self.outward(frame).enumerate())
                .any(|(depth, it)| it.function == function || depth == MOST_DEPTH);
        if stays {
            return None;
        }
        let (index, is_new) = self.all.insert_full(Frame { function, call: Some((frame, id)) });
        self.bodies.extend(is_new.then_some(inner));
        Some(index as FrameId)
    }

    /// Whether the parameter is a copy of what its argument points to.
    pub fn is_copy(&self, frame: FrameId, parameter: u32) -> bool {
        let (sets, function) = (&self.module.attributes, self.all[frame as usize].function);
        (self.module.globals[function].function()).is_some_and(|it| {
            sets.has(sets[it.attributes].param(parameter as usize), AttrKind::ByVal)
        })
    }

    /// Sorts instructions as they will be laid out.
    pub fn position(&self, (frame, id): (FrameId, InstId)) -> SmallVec<[InstId; 8]> {
        let calls = self.outward(frame).filter_map(|it| Some(it.call?.1));
        let mut path = SmallVec::from_iter([id].into_iter().chain(calls));
        path.reverse();
        path
    }

    /// Goes back through arguments, spills, `getelementptr` and changes of width.
    pub fn source(&self, frame: FrameId, value: Value) -> Source {
        let mut at = Source { frame, value, is_part: false };
        for _ in 0..MOST_STEPS {
            let body = self.body(at.frame);
            let earlier = match (at.value, self.call(at.frame)) {
                (Value::Arg(index), Some((outer, call))) if !self.is_copy(at.frame, index) => {
                    let body = self.body(outer);
                    at.frame = outer;
                    Some(body.operands(&body.insts[call])[1 + index as usize])
                }
                (Value::Inst(id), _) => {
                    let (inst, operands) = (&body.insts[id], body.operands(&body.insts[id]));
                    match inst.op {
                        _ if is_folded(self.module, body, inst) => Some(operands[0]),
                        Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => Some(operands[0]),
                        Op::Gep { .. } => {
                            at.is_part = true;
                            Some(operands[0])
                        }
                        Op::Load(_) => self.users(at.frame).spilled(operands[0]),
                        _ => None,
                    }
                }
                _ => None,
            };
            let Some(earlier) = earlier else { break };
            at.value = earlier;
        }
        at
    }
}

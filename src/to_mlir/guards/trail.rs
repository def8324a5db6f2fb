//! Follows the address of a stack slot through memory and through the calls that MLIR inlines, and
//! says what is done with it. No path is told from another, and the steps are counted.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::address::{as_slot, is_folded};
use super::alignment::VECTOR_ALIGN;
use super::frames::{AllUsers, FrameId, Frames, OWN};
use super::inlining::Inlining;
use super::sizes::Sizes;
use super::users::Use;
use crate::ir::{AttrValue, Body, GlobalId, InstId, Module, Op, Type, TypeId, Value};
use crate::vocabulary::AttrKind;

/// How many uses are looked at, beside the direct ones in the slot's own function.
const MOST_USES: usize = 512;

/// Through how many pointers to pointers it is followed.
const MOST_HOLDERS: u8 = 3;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Seen: u8 {
        /// A use that keeps it whole and in memory, in any order of the passes.
        const STAYS = 1;
        /// The address of a part is stored, and may then be used beyond that part.
        const OVERRUN = 2;
        /// An access counts on the alignment of a vector.
        const ALIGNED = 4;
        /// A store gives it a value of another type.
        const PUNNED = 8;
        /// A store gives it what was loaded from it.
        const REFILLED = 16;
        /// A copy or `memset` whose length is a constant only after inlining or promotion.
        const LATE_LENGTH = 32;
        /// There was more to look at.
        const UNFINISHED = 64;
    }
}

pub struct Trails {
    users: AllUsers,
}

/// What is followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Whole,
    /// The address of a part that has at least `room` bytes.
    Part {
        room: u64,
        was_stored: bool,
    },
    /// What was loaded from the slot, and where that was last stored.
    Content(Option<(FrameId, InstId)>),
}

/// Each is drained before the next, so that a slot which stays anyway costs little.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Route {
    /// Within the slot's function, and not through memory.
    Direct,
    /// The value is the subject for certain.
    Certain,
    Possible,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    frame: FrameId,
    value: Value,
    subject: Subject,
    /// How many loads lie between `value` and the subject.
    holders: u8,
    route: Route,
}

struct Trail<'t> {
    frames: Frames<'t>,
    sizes: &'t Sizes,
    slot: (Value, TypeId),
    follows_content: bool,
    pending: [Vec<Step>; 3],
    holders: FxHashSet<Step>,
    seen: Seen,
    marker: Option<InstId>,
}

impl Trails {
    pub fn new(module: &Module<'_>) -> Self {
        Self { users: module.globals.ids().map(|_| OnceLock::new()).collect() }
    }

    /// `slot` is an `alloca` or a `byval` parameter, with its type. Also returns the start of its
    /// lifetime, if that is marked.
    pub fn follow(
        &self,
        module: &Module<'_>,
        inlining: &Inlining,
        sizes: &Sizes,
        function: (GlobalId, &Body<'_>),
        slot: (Value, TypeId),
        follows_content: bool,
    ) -> (Seen, Option<InstId>) {
        let (subject, route) = (Subject::Whole, Route::Direct);
        let first = Step { frame: OWN, value: slot.0, subject, holders: 0, route };
        let mut trail = Trail {
            frames: Frames::new(module, inlining, &self.users, function),
            sizes,
            slot,
            follows_content,
            pending: [vec![first], Vec::new(), Vec::new()],
            holders: FxHashSet::default(),
            seen: Seen::empty(),
            marker: None,
        };
        trail.run();
        (trail.seen, trail.marker)
    }
}

impl Trail<'_> {
    fn run(&mut self) {
        let mut left = MOST_USES;
        while let Some(step) = self.pending.iter_mut().find_map(Vec::pop) {
            for &one in self.frames.users(step.frame).of(step.value) {
                if step.route != Route::Direct {
                    let Some(fewer) = left.checked_sub(1) else { return self.give_up(step) };
                    left = fewer;
                }
                self.visit(step, one);
                if self.seen.contains(Seen::STAYS) {
                    return;
                }
            }
        }
    }

    fn give_up(&mut self, step: Step) {
        self.seen |= Seen::UNFINISHED;
        let rest = std::mem::take(&mut self.pending);
        rest.into_iter().flatten().chain([step]).for_each(|it| self.lose_sight(it));
    }

    fn go(&mut self, step: Step) {
        self.pending[step.route as usize].push(step);
    }

    /// Anything may be done with it from here on.
    fn lose_sight(&mut self, step: Step) {
        if matches!(step.subject, Subject::Part { was_stored: true, .. }) {
            self.seen |= Seen::OVERRUN;
        }
    }

    /// A use that MLIR's passes do not follow.
    fn block(&mut self, step: Step) {
        let is_address = step.holders == 0 && !matches!(step.subject, Subject::Content(_));
        if is_address && step.route != Route::Possible {
            self.seen |= Seen::STAYS;
        }
        self.lose_sight(step);
    }

    fn visit(&mut self, step: Step, (id, position): Use) {
        let (module, body) = (self.frames.module, self.frames.body(step.frame));
        let (inst, result) = (&body.insts[id], Step { value: Value::Inst(id), ..step });
        let (operands, route) = (body.operands(inst), step.route.max(Route::Certain));
        let is_content = matches!(step.subject, Subject::Content(_));
        match inst.op {
            Op::Store(_) if position == 0 => self.store(step, id, operands[1]),
            _ if position == 0 && is_folded(module, body, inst) => self.go(result),
            Op::Ret => match self.frames.call(step.frame) {
                Some((frame, call)) => {
                    self.go(Step { frame, value: Value::Inst(call), route, ..step })
                }
                None => self.block(step),
            },
            Op::Call(_) if position > 0 => match module.intrinsic_name(operands[0]) {
                Some(name) => self.intrinsic(step, (id, position), name),
                None => match self.frames.enter(step.frame, id) {
                    Some(frame) if self.frames.is_copy(frame, position - 1) => {
                        self.lose_sight(step)
                    }
                    Some(frame) if position as usize <= self.frames.body(frame).args.len() => {
                        self.go(Step { frame, value: Value::Arg(position - 1), route, ..step })
                    }
                    _ => self.block(step),
                },
            },
            Op::Load(_) if step.holders > 0 => self.reload(result, id, inst.ty),
            Op::Store(_) if step.holders > 0 => {}
            _ if is_content => {}
            Op::InsertValue | Op::ExtractValue => {
                self.go(Step { route: Route::Possible, ..result })
            }
            Op::Gep { .. } if step.holders > 0 => self.go(result),
            Op::Gep { element } => self.offset(step, id, element),
            Op::Load(access) => {
                self.access(step, inst.ty, access.align.bytes());
                if self.follows_content && step.subject == Subject::Whole {
                    self.go(Step { subject: Subject::Content(None), ..result });
                }
            }
            Op::Store(access) => {
                let ty = module.type_of(body, operands[0]);
                self.access(step, ty, access.align.bytes());
                if step.subject == Subject::Whole && ty != self.slot.1 {
                    self.seen |= Seen::PUNNED;
                }
            }
            // A test for null says nothing of the other parts.
            Op::ICmp(_)
                if step.route == Route::Possible
                    && operands.iter().any(|it| it.as_const().is_some()) => {}
            _ => self.block(step),
        }
    }

    /// The store or copy `id` puts the value of `step` at `address`.
    fn store(&mut self, step: Step, id: InstId, address: Value) {
        let to = self.frames.source(step.frame, address);
        let users = self.frames.users(to.frame);
        let subject = match step.subject {
            Subject::Part { room, .. } => Subject::Part { room, was_stored: true },
            Subject::Content(_) if to.is_part => return,
            // A callee's result that has several sources is the argument of a block.
            Subject::Content(_) if to.frame != OWN && users.is_reassigned(to.value) => return,
            Subject::Content(_)
                if step.holders == 0 && (to.frame, to.value) == (OWN, self.slot.0) =>
            {
                return self.seen |= Seen::REFILLED;
            }
            Subject::Content(_) if step.holders == 0 => Subject::Content(Some((step.frame, id))),
            Subject::Whole if to.value.as_const().is_some() => return self.block(step),
            same => same,
        };
        let is_spill = users.spilled(to.value).is_some();
        let route = match subject {
            Subject::Whole if is_spill => step.route.max(Route::Certain),
            _ => Route::Possible,
        };
        let holders = step.holders + 1;
        let holder = Step { frame: to.frame, value: to.value, subject, holders, route };
        if holders > MOST_HOLDERS || as_slot(self.frames.body(to.frame), to.value).is_none() {
            self.lose_sight(holder);
        } else if self.holders.insert(holder) {
            self.go(holder);
        }
    }

    /// The load `id`, of type `ty`, reads a slot that holds the subject or a pointer toward it.
    fn reload(&mut self, step: Step, id: InstId, ty: TypeId) {
        let types = &self.frames.module.types;
        let may_be_it = match step.subject {
            // What comes round in a loop becomes the argument of a block.
            Subject::Content(Some(stored)) if step.holders == 1 => {
                self.frames.position(stored) < self.frames.position((step.frame, id))
            }
            _ => matches!(types[ty], Type::Ptr(_)) || types.is_aggregate(ty),
        };
        if may_be_it {
            self.go(Step { holders: step.holders - 1, ..step });
        }
    }

    /// The `getelementptr` `id` has the subject as its base.
    fn offset(&mut self, step: Step, id: InstId, element: TypeId) {
        let (module, body) = (self.frames.module, self.frames.body(step.frame));
        let indices = &body.operands(&body.insts[id])[1..];
        let member = |ty, &index| module.types.member(ty, module.as_int(index).unwrap_or(0));
        let part = match indices {
            [first, rest @ ..] if module.as_int(*first) == Some(0) => {
                rest.iter().try_fold(element, member)
            }
            _ => None,
        };
        let was_stored = matches!(step.subject, Subject::Part { was_stored: true, .. });
        self.reach(step, part.map(|_| self.sizes.bytes(element)));
        if !was_stored && !indices.iter().all(|&index| self.may_be_constant(step.frame, index)) {
            self.block(step);
        }
        let subject = match part {
            Some(part) if step.subject == Subject::Whole && part == self.slot.1 => Subject::Whole,
            _ => Subject::Part { room: part.map_or(0, |it| self.sizes.bytes(it)), was_stored },
        };
        self.go(Step { value: Value::Inst(id), subject, ..step });
    }

    /// Whether inlining, promotion or `--sccp` may make a constant of `value`.
    fn may_be_constant(&self, frame: FrameId, value: Value) -> bool {
        let source = self.frames.source(frame, value);
        let body = self.frames.body(source.frame);
        source.value.as_inst().map(|id| &body.insts[id]).is_none_or(|inst| match inst.op {
            Op::Load(_) => as_slot(body, body.operands(inst)[0]).is_some(),
            op => matches!(op, Op::Call(_)),
        })
    }

    /// Something is done with so many bytes at the subject; `None` if with any.
    fn reach(&mut self, step: Step, bytes: Option<u64>) {
        if matches!(step.subject, Subject::Part { room, .. } if bytes.is_none_or(|it| it > room)) {
            self.lose_sight(step);
        }
    }

    fn access(&mut self, step: Step, ty: TypeId, align: u64) {
        let bytes = self.sizes.bytes(ty);
        self.reach(step, Some(bytes));
        // `--sroa` takes no access beyond the largest member.
        if bytes > self.sizes.widest_member(self.slot.1) && ty != self.slot.1 {
            self.block(step);
        }
        if align >= VECTOR_ALIGN && bytes >= VECTOR_ALIGN {
            self.seen |= Seen::ALIGNED;
        }
    }

    fn intrinsic(&mut self, step: Step, (id, position): Use, name: &[u8]) {
        let (module, body) = (self.frames.module, self.frames.body(step.frame));
        let inst = &body.insts[id];
        if name.starts_with(b"llvm.lifetime.") {
            let is_own = step.route == Route::Direct && name.starts_with(b"llvm.lifetime.start");
            return self.marker = self.marker.or(is_own.then_some(id));
        }
        let (true, Op::Call(call), &[_, to, _, len, ..]) =
            (name.starts_with(b"llvm.mem"), inst.op, body.operands(inst))
        else {
            return self.block(step);
        };
        match (step.subject, step.holders) {
            (Subject::Content(_), _) => return,
            (_, 1..) if position == 2 => {
                return self.store(
                    Step { holders: step.holders - 1, route: Route::Possible, ..step },
                    id,
                    to,
                );
            }
            (_, 1..) => return,
            _ => {}
        }
        let (held, bytes) = (self.slot.1, module.as_int(self.frames.source(step.frame, len).value));
        self.reach(step, bytes);
        let stays = bytes.map_or_else(
            || !self.may_be_constant(step.frame, len),
            |bytes| bytes > self.sizes.widest_member(held) && bytes != self.sizes.bytes(held),
        );
        if stays {
            self.block(step);
        }
        if bytes.is_some() && len.as_const().is_none() {
            self.seen |= Seen::LATE_LENGTH;
        }
        let sets = &module.attributes;
        let align = sets
            .get(sets[body.calls[call].attributes].param(position as usize - 1), AttrKind::Align);
        if matches!(align, Some(&AttrValue::Int(VECTOR_ALIGN..)))
            && bytes.is_some_and(|it| (VECTOR_ALIGN..self.sizes.bytes(held)).contains(&it))
        {
            self.seen |= Seen::ALIGNED;
        }
    }
}

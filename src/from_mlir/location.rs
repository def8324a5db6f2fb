//! Locations as `!DILocation`s. Call sites may chain to any length, so nothing here recurses.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};
use std::{iter, mem};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::memo::Memo;
use super::{Builder, Built};
use crate::diag::{Code, Lines};
use crate::ir::{Entity, Location, MdId, Node, Run};
use crate::mlir::document::{Attr, Loc, LocId, NodeId, Operation};
use crate::vocabulary::{DiField, DiKind};

/// What one location draws from the allowance: it takes the room of so many elements.
const COST: u64 = 16;

/// The scope and the call site that a location stands within.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Context {
    scope: Option<MdId>,
    inlined_at: Option<MdId>,
}

impl Context {
    /// Tells most of one function's locations apart.
    #[inline(always)]
    fn number(self, location: LocId) -> usize {
        location.index() + self.inlined_at.map_or(0, |call| 1031 * (call.index() + 1))
    }
}

/// As one word.
impl Hash for Context {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let number = |id: Option<MdId>| id.map_or(0, |id| id.index() as u64 + 1);
        state.write_u64(number(self.scope) << 32 | number(self.inlined_at));
    }
}

/// What is left to do. Each task leaves its result for the next.
enum Task {
    Convert(LocId, Context),
    /// The result is the call site; this is what was called there, and the call site around it.
    Callee(LocId, Option<MdId>),
    /// Stands in for a result that is missing.
    Otherwise(MdId),
    /// The result is what the parts before this one come to.
    NextPart(LocId, Context),
    MergeWith(MdId),
    Remember(LocId, Context),
}

#[derive(Default)]
pub struct Locations {
    /// The subprogram of the function at hand.
    function: Option<MdId>,
    /// What has been made within that function, which is all that its nodes may depend on.
    made: Memo<(LocId, Context), Option<MdId>>,
    /// Neighbours often have the same location.
    last: (Option<LocId>, Option<MdId>),
    tasks: Vec<Task>,
    lines: Arc<OnceLock<Lines>>,
}

impl Locations {
    pub fn fork(&self) -> Self {
        Self { lines: Arc::clone(&self.lines), ..Self::default() }
    }
}

impl Builder<'_, '_> {
    /// Makes the subprogram of `function` the scope of what follows.
    pub(super) fn enter_function(&mut self, function: &Operation) -> Built {
        self.locations.made.clear();
        self.locations.last = (None, None);
        self.locations.function = match self.subprogram_of(function) {
            Some(node) => self.metadata(Attr::Node(node))?.as_node(),
            None => None,
        };
        Ok(())
    }

    /// The first subprogram that the location of `function` is fused with.
    pub(super) fn subprogram_of(&self, function: &Operation) -> Option<NodeId> {
        let mut pending = SmallVec::<[LocId; 8]>::from_slice(&[function.location?]);
        let mut seen = FxHashSet::default();
        while let Some(location) = pending.pop() {
            let kind = self.document.locations[location].kind;
            let scope = self.fused_node(kind);
            match kind {
                _ if scope.and_then(|node| self.debug_kind(node)) == Some(DiKind::Subprogram) => {
                    return scope;
                }
                _ if !seen.insert(location) => {}
                Loc::Named(Some(inner)) | Loc::Scoped { inner, .. } => pending.push(inner),
                Loc::CallSite { callee, caller } => pending.extend([caller, callee]),
                Loc::Fused(parts) => pending.extend(self.known_parts(parts).rev()),
                _ => {}
            }
        }
        None
    }

    #[inline(always)]
    fn fused_node(&self, kind: Loc) -> Option<NodeId> {
        match kind {
            Loc::Place { scope, .. } => scope,
            Loc::Scoped { scope, .. } => Some(scope),
            Loc::Fused(run) => match self.document.items[run][0] {
                Attr::Node(scope) => Some(scope),
                _ => None,
            },
            _ => None,
        }
    }

    /// MLIR leaves unknown locations out of a fused one.
    fn known_parts(&self, parts: Run) -> impl DoubleEndedIterator<Item = LocId> {
        self.document.items[parts][1..].iter().filter_map(|part| match *part {
            Attr::Location(id) if self.document.locations[id].kind != Loc::Unknown => Some(id),
            _ => None,
        })
    }

    /// The `!dbg` of the operation or argument at hand. MLIR places one that names no location in its own file.
    #[inline]
    pub(super) fn location_of(&mut self, written: Option<LocId>) -> Built<Option<MdId>> {
        match (written, self.locations.function) {
            (Some(_), _) if self.locations.last.0 == written => Ok(self.locations.last.1),
            (Some(location), scope) => {
                self.locations.last = (written, self.location(location, scope)?);
                Ok(self.locations.last.1)
            }
            (None, None) => Ok(None),
            (None, Some(scope)) => {
                let source = self.document.source;
                let place = self
                    .locations
                    .lines
                    .get_or_init(|| Lines::of(source))
                    .position(source, self.offset);
                Ok(Some(self.add_location(place.line as u32, place.column as u32, scope, None)))
            }
        }
    }

    /// `None` where there is no place or no scope, since LLVM needs both.
    pub(super) fn location(&mut self, location: LocId, scope: Option<MdId>) -> Built<Option<MdId>> {
        let mut tasks = mem::take(&mut self.locations.tasks);
        let mut result = self.convert(location, Context { scope, inlined_at: None }, &mut tasks)?;
        while let Some(task) = tasks.pop() {
            match (task, result) {
                (Task::Convert(location, context), _) => {
                    result = self.convert(location, context, &mut tasks)?
                }
                (Task::Callee(callee, _), Some(site))
                | (Task::Callee(callee, Some(site)), None) => {
                    let context = Context { scope: None, inlined_at: Some(site) };
                    tasks.push(Task::Otherwise(site));
                    tasks.push(Task::Convert(callee, context));
                }
                (Task::Otherwise(site), None) => result = Some(site),
                (Task::NextPart(part, context), Some(sum)) => {
                    tasks.extend([Task::MergeWith(sum), Task::Convert(part, context)]);
                }
                (Task::MergeWith(sum), Some(part)) => result = self.merge(sum, part)?,
                (Task::Remember(location, context), _) => self.locations.made.insert(
                    context.number(location),
                    (location, context),
                    result,
                ),
                _ => {}
            }
        }
        self.locations.tasks = tasks;
        Ok(result)
    }

    /// Gives the result for `location`, or adds the tasks that will.
    #[inline]
    fn convert(
        &mut self,
        location: LocId,
        mut context: Context,
        tasks: &mut Vec<Task>,
    ) -> Built<Option<MdId>> {
        let kind = self.document.locations[location].kind;
        if let Some(node) = self.fused_node(kind) {
            context.scope = self.local_scope(node)?.or(context.scope);
        }
        let number = context.number(location);
        if let Some(result) = self.locations.made.get(number, (location, context)) {
            return Ok(result);
        }
        self.charge(COST)?;
        if let (Loc::Place { line, column, .. }, false) = (kind, self.carried.is_there) {
            let made = context
                .scope
                .map(|scope| self.add_location(line, column, scope, context.inlined_at));
            self.locations.made.insert(number, (location, context), made);
            return Ok(made);
        }
        tasks.push(Task::Remember(location, context));
        if let Some(scope) = context.scope.filter(|_| self.carried.is_there)
            && let restored @ Some(_) = self.restored_location(location, scope, context.inlined_at)
        {
            return Ok(restored);
        }
        match kind {
            Loc::Place { line, column, .. } => {
                return Ok(context
                    .scope
                    .map(|scope| self.add_location(line, column, scope, context.inlined_at)));
            }
            Loc::Named(Some(inner)) | Loc::Scoped { inner, .. } => {
                tasks.push(Task::Convert(inner, context))
            }
            Loc::CallSite { callee, caller } => {
                tasks.push(Task::Callee(callee, context.inlined_at));
                tasks.push(Task::Convert(caller, context));
            }
            Loc::Fused(parts) => {
                self.charge(parts.len.into())?;
                let mut parts = self.known_parts(parts);
                let first = parts.next().map(|part| Task::Convert(part, context));
                tasks.extend(parts.rev().map(|part| Task::NextPart(part, context)).chain(first));
            }
            Loc::Unknown | Loc::Pending | Loc::Named(None) => {}
        }
        Ok(None)
    }

    /// A callee is made anew for each call site, so a short text can stand for very many.
    #[inline]
    fn charge(&mut self, cost: u64) -> Built {
        match self.allowance.afford(cost) {
            true => Ok(()),
            false => {
                Err(self
                    .fault(Code::Limit, "this location has too many parts when it is spelled out"))
            }
        }
    }

    #[inline]
    fn local_scope(&mut self, node: NodeId) -> Built<Option<MdId>> {
        match self.debug_kind(node) {
            Some(DiKind::Subprogram | DiKind::LexicalBlock | DiKind::LexicalBlockFile) => {
                Ok(self.metadata(Attr::Node(node))?.as_node())
            }
            _ => Ok(None),
        }
    }

    #[inline(always)]
    fn add_location(
        &mut self,
        line: u32,
        column: u32,
        scope: MdId,
        inlined_at: Option<MdId>,
    ) -> MdId {
        // LLVM forgets a column that it cannot hold.
        let column = column.try_into().unwrap_or(0);
        let location = Location {
            line,
            column,
            scope,
            inlined_at,
            atom_group: 0,
            atom_rank: 0,
            is_implicit_code: false,
        };
        self.module.metadata.add(Node::Location(&location), false, self.offset)
    }

    /// What two locations have in common, from the outermost call site inwards.
    fn merge(&mut self, a: MdId, b: MdId) -> Built<Option<MdId>> {
        let frames = |start| -> Vec<Location> {
            let frame = |id| self.module.metadata.location(id).copied();
            iter::successors(frame(start), |inner| frame(inner.inlined_at?)).collect()
        };
        let (a, b) = (frames(a), frames(b));
        self.charge(COST * (a.len() + b.len()) as u64)?;
        let mut merged = None;
        for (a, b) in a.iter().rev().zip(b.iter().rev()) {
            let (around_a, around_b) =
                (self.enclosing_scopes(a.scope)?, self.enclosing_scopes(b.scope)?);
            let around_a = FxHashSet::from_iter(around_a);
            let Some(scope) = around_b.into_iter().find(|id| around_a.contains(id)) else {
                break;
            };
            let line = if a.line == b.line { a.line } else { 0 };
            let column = if (a.line, a.column) == (b.line, b.column) { a.column } else { 0 };
            merged = Some(self.add_location(line, column.into(), scope, merged));
        }
        Ok(merged.or_else(|| Some(self.add_location(0, 0, a.last()?.scope, None))))
    }

    /// `scope` and the blocks around it, up to their subprogram.
    fn enclosing_scopes(&mut self, scope: MdId) -> Built<Vec<MdId>> {
        let (mut scopes, mut next) = (Vec::new(), Some(scope));
        while let Some(inner) = next {
            self.charge(1)?;
            scopes.push(inner);
            next = self.scope_around(inner)?;
        }
        Ok(scopes)
    }

    /// The scope of `inner`, if that is a block. A fork has to ask the text.
    fn scope_around(&mut self, inner: MdId) -> Built<Option<MdId>> {
        let is_block = |kind| matches!(kind, DiKind::LexicalBlock | DiKind::LexicalBlockFile);
        let Some(requests) = &self.nodes.requests else {
            let block = self.module.metadata.di(inner).filter(|block| is_block(block.kind));
            return Ok(block.and_then(|block| block.node(DiField::Scope)));
        };
        let block =
            requests.node(inner).filter(|&node| self.debug_kind(node).is_some_and(is_block));
        match block.and_then(|block| self.written_field(block, DiField::Scope)) {
            Some(Attr::Node(outer)) => self.local_scope(outer),
            _ => Ok(None),
        }
    }
}

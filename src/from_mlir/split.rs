//! Builds a large module on all cores.
//!
//! An [`Outline`] has skipped the regions of functions and globals. Each fork of the builder
//! parses and builds a stretch of those, one at a time, in tables of its own. It makes no metadata
//! but locations and expressions, and only notes its [`Requests`] for the rest. Meanwhile the first
//! builder defines the symbols and makes the debug nodes. `join` then takes in the forks in order,
//! so that the module is the same however the regions were shared out.

use super::content::{ByContent, Digest};
use super::join::Part;
use super::memo::Memo;
use super::symbol::USUAL_INTRINSICS;
use super::{Builder, Built, metadata, restore};
use crate::diag::{Code, Ledger};
use crate::ir::{
    Arena, Body, ConstId, Entity, Global, GlobalId, MdId, MdValue, Metadata, Module, entity,
    find_attachment,
};
use crate::mlir::dialect::{Key, Opcode};
use crate::mlir::document::{self, Attr, Document, NodeId, Operation};
use crate::mlir::parse::Outline;
use crate::parallel;
use crate::vocabulary::MdKind;
use crate::vocabulary::dialect_metadata::rows::{alias_scope, tbaa_tag};

/// Less text than this is not worth another thread.
const LEAST_TEXT: usize = 256 << 10;

/// Each fork gets a copy of the types, which costs what this much text does for each.
const BYTES_PER_TYPE: usize = 128;

/// The same for the table that renumbers its globals.
const BYTES_PER_GLOBAL: usize = 16;

/// In a fork, ids from here on stand for its requests.
pub const FIRST_REQUEST: usize = 1 << 31;

entity!(RequestId);

pub enum Request {
    Node(NodeId),
    Tuple(Box<[MdValue]>),
}

/// The metadata that a fork leaves to the first builder.
#[derive(Default)]
pub struct Requests {
    pub all: Arena<RequestId, Request>,
    tuples: ByContent<RequestId>,
    /// What stands for each node that has been asked for.
    known: Memo<NodeId, MdValue>,
}

/// What a region has become.
#[expect(
    clippy::large_enum_variant,
    reason = "most are bodies, and a box would cost each an allocation"
)]
pub enum Content<'a> {
    Body(Body<'a>),
    Initializer(ConstId),
}

/// What one fork leaves to the next on its thread: the shells of the globals, and empty buffers.
struct Spare<'a> {
    globals: Arena<GlobalId, Global<'a>>,
    code: document::Code,
    body: Body<'a>,
}

impl Requests {
    fn value_of(request: RequestId) -> MdValue {
        MdValue::Node(MdId::new(FIRST_REQUEST + request.index()))
    }

    pub fn tuple(&mut self, items: &[MdValue]) -> MdValue {
        let digest = Digest::of(items);
        let is_same = |id| matches!(&self.all[id], Request::Tuple(known) if **known == *items);
        let known = self.tuples.find(digest, is_same);
        Self::value_of(known.unwrap_or_else(|| {
            self.tuples.add(digest, self.all.push(Request::Tuple(items.into())))
        }))
    }

    /// The node that `id` stands for.
    pub fn node(&self, id: MdId) -> Option<NodeId> {
        match self.all[RequestId::new(id.index().checked_sub(FIRST_REQUEST)?)] {
            Request::Node(node) => Some(node),
            Request::Tuple(_) => None,
        }
    }
}

/// `None` for a small file, and after any fault: one builder then reads the file, and says why.
pub fn read<'a>(source: &'a [u8], ledger: &Ledger) -> Option<(Module<'a>, Ledger)> {
    if source.len() < 2 * LEAST_TEXT {
        return None;
    }
    // The locations of a lossless module are shared with its table, which forks do not have.
    let outline = Outline::read(source).filter(|it| !restore::is_lossless(&it.document))?;
    let mut builder = Builder::new(&outline.document, ledger.fork());
    let contents = builder.begin().ok()?;
    let (stretches, pattern) =
        (builder.stretches(contents), builder.fork(builder.module.globals.clone()));
    let build = |spare: &mut Option<_>, stretch: &Vec<&Operation>| {
        let (part, left) =
            pattern.build(&outline, stretch, spare.take().unwrap_or_else(|| pattern.spare()))?;
        *spare = Some(left);
        Some(part)
    };
    let (defined, parts) = parallel::join(
        || builder.define(contents).and_then(|()| builder.make_local_nodes()),
        || parallel::map_with(&stretches, || None, build).0.into_iter().collect::<Option<Vec<_>>>(),
    );
    defined.ok()?;
    builder.join(&pattern.module, parts?)?;
    builder.finish().ok()
}

impl<'d, 'a> Builder<'d, 'a> {
    /// Shares out the operations whose regions have been skipped.
    fn stretches(&self, contents: &'d [Operation]) -> Vec<Vec<&'d Operation>> {
        let size = |operation: &Operation| {
            let region = self.document.region(operation).filter(|region| region.is_skipped);
            region.map_or(0, |region| region.text.len as usize)
        };
        let Module { globals, types, .. } = &self.module;
        let least =
            LEAST_TEXT.max(types.table.len() * BYTES_PER_TYPE + globals.len() * BYTES_PER_GLOBAL);
        // Stretches get ever shorter, so that no thread waits long for the last.
        let share = |left: usize| match parallel::threads() {
            1 => left,
            threads => least.max(left / (2 * threads)),
        };
        let mut left: usize = contents.iter().map(size).sum();
        let (mut stretches, mut room) = (Vec::<Vec<_>>::new(), 0usize);
        for operation in contents.iter().filter(|operation| size(operation) > 0) {
            match stretches.last_mut() {
                Some(stretch) if room > 0 => stretch.push(operation),
                _ => (_, room) = (stretches.push(vec![operation]), share(left)),
            }
            (room, left) = (room.saturating_sub(size(operation)), left - size(operation));
        }
        stretches
    }

    fn spare(&self) -> Spare<'a> {
        let mut globals = Vec::with_capacity(self.module.globals.len() + USUAL_INTRINSICS);
        globals.extend_from_slice(&self.module.globals.items);
        Spare { globals: globals.into(), code: Default::default(), body: Body::default() }
    }

    /// `globals` are a copy of its own.
    fn fork(&self, globals: Arena<GlobalId, Global<'a>>) -> Self {
        let Module { types, constants, attributes, texts, .. } = &self.module;
        let module = Module {
            globals,
            types: types.clone(),
            constants: constants.clone(),
            attributes: attributes.clone(),
            texts: texts.clone(),
            metadata: Metadata::default(),
            ..Module::default()
        };
        Self {
            module,
            layout: self.layout.clone(),
            allowance: self.allowance.fork(),
            symbols: self.symbols.clone(),
            known: self.known.clone(),
            nodes: metadata::Nodes::of_fork(),
            locations: self.locations.fork(),
            ..Self::new(self.document, self.ledger.fork())
        }
    }

    /// The same builder, for a document that has all the types and attributes of its last.
    fn reading<'n>(self, document: &'n Document<'a>) -> Builder<'n, 'a> {
        let Self { offset, module, ledger, layout, allowance, symbols, known, .. } = self;
        let Self { body, locals, nodes, units, locations, carried, .. } = self;
        Builder {
            document,
            offset,
            module,
            ledger,
            layout,
            allowance,
            symbols,
            known,
            body,
            locals,
            nodes,
            units,
            locations,
            carried,
        }
    }

    /// Builds `stretch` in a fork.
    fn build(
        &self,
        outline: &Outline<'a>,
        stretch: &[&Operation],
        spare: Spare<'a>,
    ) -> Option<(Part<'a>, Spare<'a>)> {
        let mut fork = Self { body: spare.body, ..self.fork(spare.globals) };
        let (mut parser, mut contents) = (outline.fork(spare.code), Vec::new());
        for skipped in stretch {
            let operation = parser.reread(outline, skipped)?;
            let mut builder = fork.reading(&parser.document);
            contents.push(builder.content(&operation).ok()?);
            fork = builder.reading(self.document);
        }
        let Self { mut module, ledger, nodes, body, .. } = fork;
        module.metadata = module.metadata.take_exact();
        let mut globals = std::mem::take(&mut module.globals);
        let declared = globals.items.split_off(self.module.globals.len());
        let part = Part { module, declared, ledger, requests: nodes.requests?.all.items, contents };
        Some((part, Spare { globals, code: parser.document.code, body }))
    }

    fn content(&mut self, operation: &Operation) -> Built<(GlobalId, Content<'a>)> {
        self.prepare()?;
        let unread = &mut self.enter(operation);
        let id = self.required(unread, Key::SymName, |attr| self.defined_as(attr))?;
        let content = match operation.code() {
            Opcode::Func => Content::Body(self.function_body(id, operation)?),
            _ => Content::Initializer(self.initializer(operation)?),
        };
        Ok((id, content))
    }

    /// What `node` stands for in a fork.
    #[inline]
    pub(super) fn request(&mut self, node: NodeId) -> Built<MdValue> {
        let known = self
            .nodes
            .requests
            .as_ref()
            .and_then(|it| it.known.get(self.document.nodes.position(node.index()), node));
        known.map_or_else(|| self.first_request(node), Ok)
    }

    fn first_request(&mut self, node: NodeId) -> Built<MdValue> {
        let made = if self.is_plain(node) { Some(self.make(node)?) } else { None };
        let can_be_seen = made.is_some() || !self.document.nodes.is_own(node.index());
        let Some(requests) = self.nodes.requests.as_mut().filter(|_| can_be_seen) else {
            return Err(self.fault(Code::Unsupported, "only this fork can see the node"));
        };
        let value =
            made.unwrap_or_else(|| Requests::value_of(requests.all.push(Request::Node(node))));
        requests.known.insert(self.document.nodes.position(node.index()), node, value);
        Ok(value)
    }

    /// Makes the debug nodes and hints that forks are going to ask for.
    fn make_local_nodes(&mut self) -> Built {
        let document = self.document;
        let is_described =
            |global: &Global<'_>| find_attachment(&global.attachments, MdKind::Dbg).is_some();
        // Text that was printed without locations still has the debug nodes, and nothing needs them.
        let has_locations = self.module.functions().any(|it| is_described(it.1));
        for node in document.nodes.iter().map(|(index, _)| NodeId::new(index)) {
            let is_wanted = match self.debug_kind(node) {
                Some(_) => has_locations && self.is_local(node),
                None => document.is(node, alias_scope::ROW) || document.is(node, tbaa_tag::ROW),
            };
            if is_wanted {
                self.metadata(Attr::Node(node))?;
            }
        }
        Ok(())
    }
}

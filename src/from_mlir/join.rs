//! Takes what forks have built into the module, with the ids that it has there.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::Builder;
use super::split::{Content, FIRST_REQUEST, Request};
use crate::diag::Ledger;
use crate::ir::{
    Arena, AttachmentKind, AttrListId, AttrSetId, AttrValue, Attribute, Body, ConstId, ConstKind,
    Entity, ExprId, Global, GlobalId, GlobalKind, MdId, MdValue, MetaOperand, Module, NodeMut, Op,
    Symbol, TextId, Type, TypeId, Value,
};
use crate::mlir::document::Attr;
use crate::parallel;

/// What one fork has built.
pub struct Part<'a> {
    /// Without globals.
    pub module: Module<'a>,
    /// The globals that it has added.
    pub declared: Vec<Global<'a>>,
    pub ledger: Ledger,
    pub requests: Vec<Request>,
    pub contents: Vec<(GlobalId, Content<'a>)>,
}

/// For each of a fork's ids, the module's.
#[derive(Default)]
struct Renumbering {
    types: Arena<TypeId, TypeId>,
    globals: Arena<GlobalId, GlobalId>,
    texts: Arena<TextId, TextId>,
    constants: Arena<ConstId, ConstId>,
    lists: Arena<AttrListId, AttrListId>,
    expressions: Arena<ExprId, ExprId>,
    requests: Vec<MdId>,
    first_node: usize,
}

impl<'a> Builder<'_, 'a> {
    /// Each fork started from `pattern`. `None` if they disagree, or ask for what cannot be made.
    pub(super) fn join(&mut self, pattern: &Module<'a>, mut parts: Vec<Part<'a>>) -> Option<()> {
        let (mut maps, mut structs) = (Vec::new(), FxHashMap::default());
        for part in &mut parts {
            let mut map = Renumbering::default();
            self.take_types(pattern, &part.module, &mut map, &mut structs)?;
            self.take_declared(pattern, &part.declared, &mut map);
            self.take_tables(&mut part.module, &mut map);
            for request in take(&mut part.requests) {
                let made = match request {
                    Request::Node(node) => self.metadata(Attr::Node(node)).ok()?,
                    Request::Tuple(mut items) => {
                        items.iter_mut().for_each(|item| map.metadata(item));
                        self.tuple(&items)
                    }
                };
                map.requests.push(made.as_node()?);
            }
            maps.push(map);
        }
        let mut first_node = self.module.metadata.len();
        for (part, map) in parts.iter().zip(&mut maps) {
            map.first_node = first_node;
            first_node += part.module.metadata.len();
        }
        parallel::map(parts.iter_mut().zip(&maps), |(part, map)| map.part(part));
        for mut part in parts {
            self.module.metadata.append_nodes(&mut part.module.metadata);
            self.ledger.merge(part.ledger);
            for (id, content) in part.contents {
                match (&mut self.module.globals[id].kind, content) {
                    (GlobalKind::Function(function), Content::Body(body)) => {
                        function.body = Some(body)
                    }
                    (_, Content::Initializer(value)) => self.initialize(id, Some(value)),
                    _ => return None,
                }
            }
        }
        Some(())
    }

    /// `structs` are the named ones that earlier forks have added.
    fn take_types(
        &mut self,
        pattern: &Module<'a>,
        part: &Module<'a>,
        map: &mut Renumbering,
        structs: &mut FxHashMap<Symbol<'a>, TypeId>,
    ) -> Option<()> {
        let (types, common) = (&mut self.module.types, pattern.types.table.len());
        map.types = (0..common).map(TypeId::new).collect();
        for id in (common..part.types.table.len()).map(TypeId::new) {
            let renumber = |part: &mut TypeId| *part = map.types[*part];
            let mut ty = part.types[id].clone();
            match &mut ty {
                Type::Array { element, .. } | Type::Vector { element, .. } => renumber(element),
                Type::Struct(fields) => fields.types.iter_mut().for_each(renumber),
                Type::Function(it) => {
                    it.params.iter_mut().chain([&mut it.result]).for_each(renumber)
                }
                Type::Target(target) => target.types.iter_mut().for_each(renumber),
                Type::Named(named) => {
                    let mut own = part.types.structs[*named].clone();
                    own.fields.iter_mut().flat_map(|fields| &mut fields.types).for_each(renumber);
                    let known = *structs.entry(own.name.clone()).or_insert_with(|| {
                        let named = types.structs.push(own.clone());
                        types.intern(Type::Named(named))
                    });
                    ty = (types.fields(known) == own.fields.as_ref())
                        .then(|| types[known].clone())?;
                }
                _ => {}
            }
            map.types.push(types.intern(ty));
        }
        Some(())
    }

    /// Needs the types.
    fn take_declared(&mut self, pattern: &Module<'a>, added: &[Global<'a>], map: &mut Renumbering) {
        map.globals = pattern.globals.ids().collect();
        for declared in added {
            self.offset = declared.offset;
            let name = declared.name.text().unwrap_or_default();
            map.globals.push(self.declare(name, map.types[declared.value_type]));
        }
    }

    /// Needs the types and the globals.
    fn take_tables(&mut self, part: &mut Module<'a>, map: &mut Renumbering) {
        map.texts = take(&mut part.texts).into_items().map(|text| self.text(text)).collect();
        let Module { constants, attributes, metadata, .. } = &mut self.module;
        let expressions = take(&mut part.metadata.expressions).into_items();
        map.expressions = expressions.map(|words| metadata.expressions.intern(words)).collect();
        for mut constant in take(&mut part.constants.table).into_items() {
            let renumber = |part: &mut ConstId| *part = map.constants[*part];
            match &mut constant.kind {
                ConstKind::Global(global) => *global = map.globals[*global],
                ConstKind::Aggregate(parts) | ConstKind::PtrAuth(parts) => {
                    parts.iter_mut().for_each(renumber)
                }
                ConstKind::Splat(element) => renumber(element),
                ConstKind::Expr(expression) => {
                    expression.operands.iter_mut().for_each(renumber);
                    map.op(&mut expression.op);
                }
                _ => {}
            }
            map.constants.push(constants.intern(map.types[constant.ty], constant.kind));
        }
        let mut sets = Arena::<AttrSetId, AttrSetId>::default();
        for mut set in take(&mut part.attributes.sets).into_items() {
            for attribute in &mut set {
                match attribute {
                    Attribute::Known(_, AttrValue::Type(ty)) => *ty = map.types[*ty],
                    Attribute::Known(_, AttrValue::Range(low, high)) => {
                        (*low, *high) = (map.constants[*low], map.constants[*high]);
                    }
                    _ => {}
                }
            }
            sets.push(attributes.sets.intern(set));
        }
        for mut list in take(&mut part.attributes.lists).into_items() {
            let all = list.params.iter_mut().chain([&mut list.function, &mut list.result]);
            all.for_each(|set| *set = sets[*set]);
            map.lists.push(attributes.lists.intern(list));
        }
    }
}

impl Renumbering {
    fn part(&self, part: &mut Part<'_>) {
        part.module.metadata.edit_nodes(|node, _| match node {
            NodeMut::Tuple(items) => items.iter_mut().for_each(|item| self.metadata(item)),
            NodeMut::Di(fields) => {
                fields.iter_mut().for_each(|it| it.edit(|value| self.metadata(value)))
            }
            NodeMut::Location(location) => {
                self.node(&mut location.scope);
                location.inlined_at.iter_mut().for_each(|node| self.node(node));
            }
        });
        for (_, content) in &mut part.contents {
            match content {
                Content::Body(body) => self.body(body),
                Content::Initializer(value) => *value = self.constants[*value],
            }
        }
        // The copies of the tables are freed here, on all cores.
        part.module = Module { metadata: take(&mut part.module.metadata), ..Module::default() };
    }

    #[inline]
    fn node(&self, node: &mut MdId) {
        *node = match node.index().checked_sub(FIRST_REQUEST) {
            Some(request) => self.requests[request],
            None => MdId::new(self.first_node + node.index()),
        };
    }

    fn metadata(&self, value: &mut MdValue) {
        match value {
            MdValue::Null | MdValue::Int(_) => {}
            MdValue::Node(node) => self.node(node),
            MdValue::Expr(expression) => *expression = self.expressions[*expression],
            MdValue::Text(text) | MdValue::Number(text) => *text = self.texts[*text],
            MdValue::Const(constant) => *constant = self.constants[*constant],
        }
    }

    #[inline]
    fn op(&self, op: &mut Op) {
        match op {
            Op::Alloca { element, .. } | Op::Gep { element } => *element = self.types[*element],
            Op::Load(it) | Op::Store(it) | Op::CmpXchg(it) | Op::AtomicRmw(it) | Op::Fence(it) => {
                it.sync_scope = it.sync_scope.map(|name| self.texts[name]);
            }
            _ => {}
        }
    }

    fn body(&self, body: &mut Body<'_>) {
        body.args.iter_mut().for_each(|arg| arg.ty = self.types[arg.ty]);
        body.bundles.iter_mut().for_each(|bundle| bundle.tag = self.texts[bundle.tag]);
        for value in body.values_mut() {
            if let Value::Const(constant) = value {
                *constant = self.constants[*constant];
            }
        }
        for call in &mut body.calls.items {
            (call.signature, call.attributes) =
                (self.types[call.signature], self.lists[call.attributes]);
        }
        for operand in &mut body.meta_operands.items {
            if let MetaOperand::Node(value) = operand {
                self.metadata(value);
            }
        }
        for attachment in &mut body.attachments {
            if let AttachmentKind::Custom(name) = &mut attachment.kind {
                *name = self.texts[*name];
            }
            self.metadata(&mut attachment.value);
        }
        for record in &mut body.records.items {
            self.node(&mut record.variable);
            record.expression = self.expressions[record.expression];
            if let Some(assignment) = &mut record.assignment {
                self.node(&mut assignment.id);
                assignment.address_expression = self.expressions[assignment.address_expression];
            }
        }
        for inst in &mut body.insts.items {
            inst.ty = self.types[inst.ty];
            inst.location.iter_mut().for_each(|node| self.node(node));
            self.op(&mut inst.op);
        }
    }
}

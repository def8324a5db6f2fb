//! Finds all that some functions need.
//!
//! What code refers to is needed, definitions included. The lists that hold a whole module together,
//! such as a compile unit's types or `llvm.used`, keep nothing alive: they are cut down to the rest.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ids::{self, Id};
use crate::ir::ComdatMembers;
use crate::ir::{
    Arena, AttrListId, AttrSetId, ComdatId, ConstId, ConstKind, Constant, DiNode, Entity, GlobalId,
    GlobalKind, MdId, MdValue, Module, Node, StructId, Type, TypeId,
};
use crate::vocabulary::{DiField, DiKind, Linkage};

/// A set of ids, of which those that are new wait for a visit.
pub struct Marks<I> {
    marked: Vec<bool>,
    waiting: Vec<I>,
}

impl<I> Default for Marks<I> {
    fn default() -> Self {
        Self { marked: Vec::new(), waiting: Vec::new() }
    }
}

impl<I: Entity> Marks<I> {
    pub fn has(&self, id: I) -> bool {
        self.marked.get(id.index()) == Some(&true)
    }

    #[inline]
    fn add(&mut self, id: I) {
        if !self.has(id) {
            self.marked.resize(self.marked.len().max(id.index() + 1), false);
            self.marked[id.index()] = true;
            self.waiting.push(id);
        }
    }
}

#[derive(Default)]
pub struct Needed {
    pub types: Marks<TypeId>,
    pub structs: Marks<StructId>,
    pub constants: Marks<ConstId>,
    pub globals: Marks<GlobalId>,
    pub comdats: Marks<ComdatId>,
    pub sets: Marks<AttrSetId>,
    pub lists: Marks<AttrListId>,
    pub nodes: Marks<MdId>,
}

impl Needed {
    #[inline]
    fn add(&mut self, id: Id<'_>) {
        match id {
            Id::Type(id) => self.types.add(*id),
            Id::Struct(id) => self.structs.add(*id),
            Id::Constant(id) => self.constants.add(*id),
            Id::Global(id) => self.globals.add(*id),
            Id::Comdat(id) => self.comdats.add(*id),
            Id::AttrSet(id) => self.sets.add(*id),
            Id::AttrList(id) => self.lists.add(*id),
            Id::Node(id) => self.nodes.add(*id),
        }
    }
}

/// The fields of a compile unit that list things for their own sake.
const UNIT_LISTS: [DiField; 4] =
    [DiField::Enums, DiField::RetainedTypes, DiField::Globals, DiField::Imports];

struct Walk<'m, 'a> {
    module: &'m mut Module<'a>,
    needed: Needed,
    /// A linker keeps or drops a comdat whole, so one member needs the others.
    members: ComdatMembers,
    /// The names of globals, once there is assembly that might mention them.
    by_name: Option<FxHashMap<Vec<u8>, GlobalId>>,
    has_asm: bool,
    /// Variables that can be written, which were found since the last look for constructors.
    state: Vec<GlobalId>,
    units: Vec<MdId>,
    /// Constants that describe and so keep no global alive: those in debug nodes or named metadata.
    mentioned: Vec<ConstId>,
    only_mentions: bool,
}

/// Also cuts the module's lists down to what is needed.
pub fn of(module: &mut Module<'_>, roots: &[GlobalId]) -> Needed {
    let members = ComdatMembers::new(module);
    let mut walk = Walk {
        module,
        needed: Needed::default(),
        members,
        by_name: None,
        has_asm: false,
        state: Vec::new(),
        units: Vec::new(),
        mentioned: Vec::new(),
        only_mentions: false,
    };
    roots.iter().for_each(|&root| walk.needed.globals.add(root));
    walk.finish();
    walk.module_asm();
    walk.constructors();
    walk.cut_appending_lists();
    walk.cut_metadata();
    walk.needed
}

/// Each also without the `$` of an immediate, and without the `_` that Mach-O puts before a name.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte));
    words.flat_map(|word| {
        let bare = &word[word.iter().take_while(|&&byte| byte == b'$').count()..];
        [word, bare, bare.strip_prefix(b"_").unwrap_or(bare)]
    })
}

impl Walk<'_, '_> {
    /// Visits until nothing waits.
    fn finish(&mut self) {
        loop {
            let (module, needed) = (&mut *self.module, &mut self.needed);
            if let Some(id) = needed.nodes.waiting.pop() {
                self.node(id);
            } else if let Some(id) = needed.types.waiting.pop() {
                ids::in_type(&mut module.types[id].clone(), &mut |id| needed.add(id));
            } else if let Some(id) = needed.structs.waiting.pop() {
                let fields = module.types.structs[id].fields.iter().flat_map(|it| &it.types);
                fields.for_each(|&field| needed.types.add(field));
            } else if let Some(id) = needed.constants.waiting.pop() {
                let mut constant = module.constants[id].clone();
                ids::in_constant(&mut constant, &mut |id| needed.add(id));
                if let ConstKind::Asm(asm) = constant.kind {
                    self.has_asm = true;
                    self.named_in(&asm.text);
                }
            } else if let Some(id) = needed.lists.waiting.pop() {
                let list = &module.attributes[id];
                let sets = [list.function, list.result].into_iter().chain(list.params.clone());
                sets.for_each(|set| needed.sets.add(set));
            } else if let Some(id) = needed.sets.waiting.pop() {
                for attribute in &module.attributes[id] {
                    ids::in_attribute(&mut attribute.clone(), &mut |id| needed.add(id));
                }
            } else if let Some(id) = needed.comdats.waiting.pop() {
                self.members.of(id).iter().for_each(|&member| needed.globals.add(member));
            } else if let Some(id) = needed.globals.waiting.pop() {
                ids::in_global(&mut module.globals[id], &mut |id| needed.add(id));
                if matches!(&module.globals[id].kind, GlobalKind::Variable(it) if !it.constant) {
                    self.state.push(id);
                }
            } else {
                return;
            }
        }
    }

    fn node(&mut self, id: MdId) {
        let mut add = |value: MdValue, is_mention: bool| match value {
            MdValue::Node(node) => self.needed.nodes.add(node),
            MdValue::Const(constant) if is_mention => self.mentioned.push(constant),
            MdValue::Const(constant) => self.needed.constants.add(constant),
            _ => {}
        };
        match self.module.metadata.node(id) {
            Node::Tuple(items) => items.iter().for_each(|&item| add(item, self.only_mentions)),
            Node::Location(location) => {
                let scopes = [location.scope].into_iter().chain(location.inlined_at);
                scopes.for_each(|node| add(MdValue::Node(node), false));
            }
            Node::Di(node) => {
                let is_unit = node.kind == DiKind::CompileUnit;
                self.units.extend(is_unit.then_some(id));
                let fields = node.fields.iter();
                let fields = fields.filter(|field| !(is_unit && UNIT_LISTS.contains(&field.key)));
                fields.for_each(|field| add(field.value(), true));
            }
        }
    }

    fn named_in(&mut self, assembly: &[u8]) {
        let by_name = self.by_name.get_or_insert_with(|| {
            let globals = self.module.globals.iter();
            globals.filter_map(|(id, global)| Some((global.name.text()?.to_vec(), id))).collect()
        });
        words(assembly)
            .filter_map(|word| by_name.get(word))
            .for_each(|&id| self.needed.globals.add(id));
    }

    /// It stays if it may define a symbol or a macro that the rest uses.
    fn module_asm(&mut self) {
        let text = self.module.asm.join(&b'\n');
        let mentioned: FxHashSet<_> = words(&text).collect();
        let is_used = (self.module.globals.iter().filter(|(id, _)| self.needed.globals.has(*id)))
            .any(|(_, global)| global.name.text().is_some_and(|name| mentioned.contains(name)));
        if self.has_asm || is_used {
            self.named_in(&text);
            self.finish();
        } else {
            self.module.asm.clear();
            self.module.asm_targets.clear();
        }
    }

    /// Each of LLVM's own lists, such as `llvm.used`, with its entries.
    fn appending_lists(&self) -> Vec<(GlobalId, Vec<ConstId>)> {
        let lists = self.module.globals.iter().filter_map(|(id, global)| {
            let GlobalKind::Variable(variable) = &global.kind else { return None };
            let is_llvms = global.name.text()?.starts_with(b"llvm.");
            let entries = self.module.constants[variable.initializer?].parts();
            (is_llvms && global.properties.linkage == Linkage::Appending)
                .then(|| (id, entries.to_vec()))
        });
        lists.collect()
    }

    /// The global that an entry of such a list is about: the first that it mentions.
    fn subject(&self, entry: ConstId) -> Option<GlobalId> {
        match &self.module.constants[entry] {
            Constant { kind: ConstKind::Global(id), .. } => Some(*id),
            whole => whole.parts().iter().take(2).find_map(|&part| self.subject(part)),
        }
    }

    /// A constructor or destructor is needed if it can reach a needed variable that can be written.
    /// One that is defined elsewhere, such as `std::cout`, may depend on any of them.
    fn constructors(&mut self) {
        let runs_by_itself = |id: GlobalId| {
            matches!(
                self.module.globals[id].name.text(),
                Some(b"llvm.global_ctors" | b"llvm.global_dtors")
            )
        };
        let lists = self.appending_lists().into_iter().filter(|list| runs_by_itself(list.0));
        let constructors: FxHashSet<_> =
            lists.flat_map(|list| list.1).filter_map(|entry| self.subject(entry)).collect();
        if constructors.is_empty() || self.state.is_empty() {
            return;
        }
        let users = self.users();
        let mut search = Dfs::empty(&users);
        while let Some(variable) = self.state.pop() {
            if matches!(&self.module.globals[variable].kind, GlobalKind::Variable(it) if it.initializer.is_none())
            {
                constructors.iter().for_each(|&id| self.needed.globals.add(id));
                return self.finish();
            }
            search.move_to(NodeIndex::new(variable.index()));
            while let Some(user) = search.next(&users).map(|user| GlobalId::new(user.index())) {
                if constructors.contains(&user) {
                    self.needed.globals.add(user);
                }
            }
            self.finish();
        }
    }

    /// An edge from each global and constant to each that refers to it. Globals come first.
    fn users(&mut self) -> DiGraph<(), ()> {
        let (globals, constants) = (self.module.globals.len(), self.module.constants.table.len());
        let mut graph = DiGraph::new();
        (0..globals + constants).for_each(|_| _ = graph.add_node(()));
        let mut link = |id: Id<'_>, user: usize| {
            let used = match id {
                Id::Global(id) => id.index(),
                Id::Constant(id) => globals + id.index(),
                _ => return,
            };
            graph.add_edge(NodeIndex::new(used), NodeIndex::new(user), ());
        };
        for (user, global) in self.module.globals.items.iter_mut().enumerate() {
            ids::in_global(global, &mut |id| link(id, user));
        }
        for (user, constant) in self.module.constants.table.iter() {
            ids::in_constant(&mut constant.clone(), &mut |id| link(id, globals + user.index()));
        }
        graph
    }

    fn cut_appending_lists(&mut self) {
        for (list, mut entries) in self.appending_lists() {
            entries.retain(|&it| self.subject(it).is_some_and(|id| self.needed.globals.has(id)));
            let Some(&first) = entries.first() else { continue };
            let Module { types, constants, globals, .. } = &mut *self.module;
            let ty = Type::Array { len: entries.len() as u64, element: constants[first].ty };
            globals[list].value_type = types.intern(ty);
            let value = constants.aggregate(types, globals[list].value_type, &entries);
            globals[list].constants_mut().for_each(|initializer| *initializer = value);
            self.needed.globals.add(list);
        }
        self.finish();
    }

    fn cut_metadata(&mut self) {
        let mut is_gone = Arena::<ConstId, bool>::default();
        for (_, constant) in self.module.constants.table.iter() {
            let names_one_gone =
                constant.kind.global().is_some_and(|id| !self.needed.globals.has(id))
                    || constant.parts().iter().any(|&part| is_gone[part]);
            is_gone.push(names_one_gone);
        }
        self.only_mentions = true;
        let mut named = std::mem::take(&mut self.module.metadata.named);
        let metadata = &self.module.metadata;
        for list in &mut named {
            let is_about_one_gone = |operand| {
                let mut items = metadata.tuple(operand).unwrap_or_default().iter();
                items.any(|item| matches!(item, MdValue::Const(constant) if is_gone[*constant]))
            };
            let lists_units = *list.name == *b"llvm.dbg.cu";
            list.operands.retain(|&operand| match operand.as_node() {
                Some(unit) if lists_units => self.needed.nodes.has(unit),
                _ => !is_about_one_gone(operand),
            });
        }
        named.retain(|list| !list.operands.is_empty());
        let operands = named.iter().flat_map(|list| &list.operands);
        operands.filter_map(|it| it.as_node()).for_each(|node| self.needed.nodes.add(node));
        self.module.metadata.named = named;
        self.finish();

        for unit in std::mem::take(&mut self.units) {
            self.cut_unit(unit);
        }
        let kept = self.mentioned.iter().filter(|&&constant| !is_gone[constant]);
        kept.for_each(|&constant| self.needed.constants.add(constant));
        self.finish();
    }

    fn cut_unit(&mut self, id: MdId) {
        let metadata = &mut self.module.metadata;
        let Some(unit) = metadata.di(id) else { return };
        let mut fields = unit.fields.to_vec();
        for field in fields.iter_mut().filter(|field| UNIT_LISTS.contains(&field.key)) {
            let mut items = metadata.tuple(field.value()).unwrap_or_default().to_vec();
            items.retain(|item| item.as_node().is_some_and(|node| self.needed.nodes.has(node)));
            field.edit(|value| *value = MdValue::Null);
            if !items.is_empty() {
                let list = metadata.add(Node::Tuple(&items), false, metadata.offset(id));
                self.needed.nodes.add(list);
                field.edit(|value| *value = MdValue::Node(list));
            }
        }
        fields.retain(|field| field.value() != MdValue::Null);
        let unit = DiNode::new(DiKind::CompileUnit, &fields);
        metadata.replace(id, Node::Di(unit));
    }
}

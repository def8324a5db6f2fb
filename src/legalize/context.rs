//! What every lowering works with: the module, and ways to find, add and settle things in it.

use rustc_hash::FxHashMap;

use crate::diag::{Findings, LossRecord, Lost, Site};
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, AttrSetId, AttrValue, Attribute, Body, ConstId, ConstKind, Function, Global, GlobalId,
    GlobalKind, Inst, InstId, Module, Offset, Properties, Signature, Symbol, Type, TypeId,
    Variable,
};
use crate::options::{MlirVersion, Options};
use crate::parallel;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, Linkage, Weight};

/// How the name of every symbol that a lowering adds begins.
pub const ADDED: &str = "ll2mlir.";

pub struct Context<'c, 'a> {
    pub module: &'c mut Module<'a>,
    pub options: &'c Options,
    pub findings: &'c mut Findings,
    pub release: MlirVersion,
    pub layout: DataLayout,
    /// Filled when the first name is looked up.
    by_name: FxHashMap<Vec<u8>, GlobalId>,
}

/// How code and initializers use a global. Metadata does not count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    None,
    Called,
    Escapes,
}

pub fn unit(kind: AttrKind) -> Attribute<'static> {
    Attribute::Known(kind, AttrValue::Unit)
}

pub fn is_kind(attribute: &Attribute<'_>, wanted: AttrKind) -> bool {
    matches!(attribute, Attribute::Known(kind, _) if *kind == wanted)
}

impl<'c, 'a> Context<'c, 'a> {
    pub fn new(module: &'c mut Module<'a>, options: &'c Options, found: &'c mut Findings) -> Self {
        let (release, layout) = (options.mlir_version, DataLayout::of(module));
        Self { module, options, findings: found, release, layout, by_name: FxHashMap::default() }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.release.has(feature)
    }

    /// The instructions of `functions` that are `wanted`, by function, found on all cores.
    pub fn select(
        &self,
        functions: &[GlobalId],
        wanted: impl Fn(&Body<'a>, &Inst) -> bool + Sync,
    ) -> Vec<(GlobalId, Vec<InstId>)> {
        let globals = &self.module.globals;
        let select = |index: usize| {
            let function = functions[index];
            let body = globals[function].body()?;
            let mut found = Vec::new();
            for (id, inst) in body.insts.iter() {
                if wanted(body, inst) {
                    found.push(id);
                }
            }
            (!found.is_empty()).then_some((function, found))
        };
        parallel::filter_map(functions.len(), select)
    }

    pub fn all_globals(&self) -> Vec<GlobalId> {
        self.module.globals.ids().collect()
    }

    /// The body of a function that is defined.
    pub fn body(&self, function: GlobalId) -> &Body<'a> {
        self.module.globals[function].body().expect("only definitions are lowered")
    }

    pub fn body_mut(&mut self, function: GlobalId) -> &mut Body<'a> {
        let function = self.module.globals[function].function_mut();
        function.and_then(|it| it.body.as_mut()).expect("only definitions are lowered")
    }

    pub fn uses(&self) -> Arena<GlobalId, Use> {
        let module = &*self.module;
        let mut uses = Arena::filled(Use::None, module.globals.len());
        let mut note = |constant: ConstId, how: Use| {
            if let Some(global) = module.constants[constant].kind.global() {
                uses[global] = how.max(uses[global]);
            }
        };
        for (_, constant) in module.constants.table.iter() {
            constant.parts().iter().for_each(|&part| note(part, Use::Escapes));
        }
        for global in &module.globals.items {
            own_constants(global).for_each(|constant| note(constant, Use::Escapes));
            let Some(body) = global.body() else { continue };
            for inst in &body.insts.items {
                for (position, value) in body.operands(inst).iter().enumerate() {
                    let is_callee = position == 0 && inst.op.call().is_some();
                    let how = if is_callee { Use::Called } else { Use::Escapes };
                    value.as_const().into_iter().for_each(|constant| note(constant, how));
                }
            }
        }
        uses
    }

    /// Enters a loss at the weight of its row.
    pub fn lose(&mut self, lost: Lost, site: Site) {
        self.findings.ledger.lose_at(self.module, lost, site);
    }

    /// Enters the loss of something that has an equal form, or changes nothing in this module.
    pub fn settle(&mut self, lost: Lost, site: Site) {
        self.findings.ledger.record(self.module, LossRecord::new(lost, site, Weight::Hint));
    }

    /// Settles and removes the attributes at `site` that are `wanted`.
    pub fn settle_attributes(&mut self, site: Site, wanted: impl Fn(&Attribute<'a>) -> bool) {
        let set = site.attributes(self.module);
        let mut kept = Vec::new();
        for (position, attribute) in (0..).zip(self.module.attributes[set].to_vec()) {
            match wanted(&attribute) {
                true => self.settle(Lost::Attribute(set, position), site),
                false => kept.push(attribute),
            }
        }
        self.set_attributes(site, kept);
    }

    pub fn add_attribute(&mut self, site: Site, attribute: Attribute<'a>) {
        let set = &self.module.attributes[site.attributes(self.module)];
        if set.binary_search(&attribute).is_err() {
            self.set_attributes(site, [set, &[attribute]].concat());
        }
    }

    pub fn set_attributes(&mut self, site: Site, attributes: Vec<Attribute<'a>>) {
        let set = self.module.attributes.set(attributes);
        self.replace_attributes(site, set);
    }

    pub fn replace_attributes(&mut self, site: Site, set: AttrSetId) {
        let Module { globals, attributes: sets, .. } = &mut *self.module;
        let Some(function) = site.global().and_then(|id| globals[id].function_mut()) else {
            return;
        };
        let slot = match (site, &mut function.body) {
            (
                Site::Inst(_, id) | Site::Argument(_, id, _) | Site::CallResult(_, id),
                Some(body),
            ) => {
                let Some(call) = body.insts[id].op.call() else { return };
                &mut body.calls[call].attributes
            }
            _ => &mut function.attributes,
        };
        let mut list = sets[*slot].clone();
        let mut params = list.params.to_vec();
        match site {
            Site::Parameter(_, index) | Site::Argument(_, _, index) => {
                params.resize(params.len().max(index as usize + 1), AttrSetId::EMPTY);
                params[index as usize] = set;
            }
            Site::Result(_) | Site::CallResult(..) => list.result = set,
            _ => list.function = set,
        }
        *slot = sets.list(list.function, list.result, &params);
    }

    pub fn find(&mut self, name: &[u8]) -> Option<GlobalId> {
        if self.by_name.is_empty() {
            let named = |(id, global): (_, &Global<'_>)| Some((global.name.text()?.to_vec(), id));
            self.by_name = self.module.globals.iter().filter_map(named).collect();
        }
        self.by_name.get(name).copied()
    }

    /// `ll2mlir.` and `stem`, with underscores added until no global has that name.
    pub fn fresh_name(&mut self, stem: &str) -> Vec<u8> {
        let mut name = format!("{ADDED}{stem}").into_bytes();
        while self.find(&name).is_some() {
            name.push(b'_');
        }
        name
    }

    /// `name` must be one that was not found. Diagnostics about the global point at `offset`.
    fn add(&mut self, name: Vec<u8>, ty: TypeId, kind: GlobalKind<'a>, offset: Offset) -> GlobalId {
        let address_space = match kind {
            GlobalKind::Function(_) => self.layout.program_address_space,
            _ => 0,
        };
        let id = self.module.globals.push(Global {
            name: Symbol::Named(name.clone().into()),
            offset,
            value_type: ty,
            properties: Properties { address_space, ..Properties::default() },
            attachments: Vec::new(),
            kind,
        });
        self.by_name.insert(name, id);
        id
    }

    /// The global of this name, or else a new declaration of a function.
    pub fn function(&mut self, name: Vec<u8>, ty: TypeId, offset: Offset) -> GlobalId {
        let declared = || GlobalKind::Function(Function::declared().into());
        self.find(&name).unwrap_or_else(|| self.add(name, ty, declared(), offset))
    }

    /// The global of this name, or else a new variable: a declaration, or one of `linkage`.
    pub fn variable(
        &mut self,
        name: Vec<u8>,
        ty: TypeId,
        definition: Option<(Linkage, ConstId)>,
        offset: Offset,
    ) -> GlobalId {
        self.find(&name).unwrap_or_else(|| {
            let (linkage, initializer) = definition.unzip();
            let variable = Variable { initializer, ..declared_variable() };
            let id = self.add(name, ty, GlobalKind::Variable(variable), offset);
            self.module.globals[id].properties.linkage = linkage.unwrap_or_default();
            id
        })
    }

    pub fn remove_globals(&mut self, gone: &Arena<GlobalId, bool>) {
        if gone.items.contains(&true) {
            self.module.remove_globals(gone);
            self.by_name.clear();
        }
    }

    pub fn address(&mut self, global: GlobalId) -> ConstId {
        let space = self.module.globals[global].properties.address_space;
        let ty = self.module.types.intern(Type::Ptr(space));
        self.module.constants.intern(ty, ConstKind::Global(global))
    }

    pub fn int(&mut self, ty: TypeId, value: i64) -> ConstId {
        self.module.constants.int(&self.module.types, ty, value)
    }

    pub fn zero(&mut self, ty: TypeId) -> ConstId {
        self.module.constants.zero(&self.module.types, ty)
    }

    pub fn signature(&mut self, result: TypeId, params: &[TypeId]) -> TypeId {
        let signature = Signature { result, params: params.into(), variadic: false };
        self.module.types.intern(Type::Function(signature))
    }

    /// Whether `global` is a function outside the address space that the exporter puts all in.
    pub fn is_displaced(&self, global: GlobalId) -> bool {
        let global = &self.module.globals[global];
        global.properties.address_space != self.layout.program_address_space
            && global.function().is_some()
    }
}

pub fn declared_variable() -> Variable<'static> {
    Variable {
        constant: false,
        externally_initialized: false,
        initializer: None,
        code_model: None,
        sanitizers: Vec::new(),
        attributes: AttrSetId::EMPTY,
    }
}

pub fn is_declaration(global: &Global<'_>) -> bool {
    match &global.kind {
        GlobalKind::Variable(variable) => variable.initializer.is_none(),
        GlobalKind::Function(function) => function.body.is_none(),
        GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
    }
}

/// The constants that a global holds outside a body.
pub fn own_constants(global: &Global<'_>) -> impl Iterator<Item = ConstId> + use<> {
    let held = match &global.kind {
        GlobalKind::Variable(variable) => [variable.initializer, None, None],
        GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        GlobalKind::Function(function) => {
            [function.prefix, function.prologue, function.personality]
        }
    };
    held.into_iter().flatten()
}

//! Variables, functions, aliases, ifuncs, comdats, and the lists of constructors.

use std::sync::Arc;

use super::{Builder, Built, Unread, within};
use crate::diag::{Code, Problem, printable};
use crate::ir::{
    AttrSetId, BlockId, Comdat, ConstId, ConstKind, Entity, Fields, Function, Global, GlobalId,
    GlobalKind, Properties, Symbol, Text, Type, TypeId, Variable,
};
use crate::mlir::dialect::{Key, Opcode, nodes};
use crate::mlir::document::{Attr, Operation};
use crate::mlir::targets::ON_FUNCTIONS;
use crate::vocabulary::{ComdatKind, Linkage, ThreadLocal, UnnamedAddr, Visibility};

fn plain_variable<'a>(initializer: Option<ConstId>) -> Variable<'a> {
    Variable {
        constant: false,
        externally_initialized: false,
        initializer,
        code_model: None,
        sanitizers: Vec::new(),
        attributes: AttrSetId::EMPTY,
    }
}

/// So many may be declared later without a copy of all globals.
pub const USUAL_INTRINSICS: usize = 256;

impl<'a> Builder<'_, 'a> {
    /// Makes a shell for each symbol, with the type and address space that its users need.
    pub(super) fn name_symbols(&mut self, contents: &[Operation]) -> Built {
        let document = self.document;
        self.module.globals.items.reserve_exact(contents.len() + USUAL_INTRINSICS);
        Arc::make_mut(&mut self.symbols.defined).reserve(contents.len());
        for operation in contents {
            let unread = &mut self.enter(operation);
            let mut space = |key| self.optional(unread, key, |attr| document.number(attr));
            let (type_key, address_space) = match operation.code() {
                Opcode::Func => (Key::FunctionType, self.layout.program_address_space),
                Opcode::Global => (Key::GlobalType, space(Key::AddrSpace)?.unwrap_or(0)),
                // LLVM puts an ifunc where its resolver is.
                Opcode::IFunc => (Key::IFuncType, self.layout.program_address_space),
                Opcode::Alias => (Key::AliasType, self.alias_address_space(operation).unwrap_or(0)),
                Opcode::Comdat => {
                    self.comdat_table(operation)?;
                    continue;
                }
                // Where a list stands among the variables shows in the object file.
                Opcode::Ctors if self.carried.is_there => {
                    self.structor_list("llvm.global_ctors")?;
                    continue;
                }
                Opcode::Dtors if self.carried.is_there => {
                    self.structor_list("llvm.global_dtors")?;
                    continue;
                }
                _ => continue,
            };
            let name = self.required(unread, Key::SymName, |attr| document.string(attr))?;
            let is_function = operation.code() == Opcode::Func;
            let fits = |&ty: &TypeId| !is_function || self.module.types.signature(ty).is_some();
            let value_type =
                self.required(unread, type_key, |attr| self.as_type(attr).filter(fits))?;
            let kind = GlobalKind::Variable(plain_variable(None));
            let id = self.add_global(name.clone(), value_type, address_space, kind)?;
            Arc::make_mut(&mut self.symbols.defined).insert(name, id);
            self.find_tags(id, operation)?;
        }
        Ok(())
    }

    fn add_global(
        &mut self,
        name: Text<'a>,
        value_type: TypeId,
        address_space: u32,
        kind: GlobalKind<'a>,
    ) -> Built<GlobalId> {
        if name.is_empty() || name.contains(&0) || address_space >= 1 << 24 {
            return Err(self.fault(Code::InvalidIr, "LLVM cannot hold this name or address space"));
        }
        if let Some(earlier) = self.find_symbol(&name) {
            let message = format!("`@{}` is defined twice", printable(&name));
            let problem = Problem::error(Code::Redefined, self.offset, message);
            return Err(problem
                .with_related(self.module.globals[earlier].offset, "first here")
                .into());
        }
        Ok(self.push_global(name, value_type, address_space, kind))
    }

    fn push_global(
        &mut self,
        name: Text<'a>,
        value_type: TypeId,
        address_space: u32,
        kind: GlobalKind<'a>,
    ) -> GlobalId {
        self.module.globals.push(Global {
            name: Symbol::Named(name),
            offset: self.offset,
            value_type,
            properties: Properties { address_space, ..Properties::default() },
            attachments: Vec::new(),
            kind,
        })
    }

    pub(super) fn find_symbol(&self, name: &[u8]) -> Option<GlobalId> {
        self.symbols.defined.get(name).or_else(|| self.symbols.implied.get(name)).copied()
    }

    /// The global whose `sym_name` is `attr`.
    pub(super) fn defined_as(&self, attr: Attr) -> Option<GlobalId> {
        self.symbols.defined.get(&self.document.string(attr)?).copied()
    }

    pub(super) fn has_region(&self, operation: &Operation) -> bool {
        self.document.region(operation).is_some_and(|it| it.is_skipped || it.blocks.len > 0)
    }

    /// The global called `name`; if the module has none, a function that is declared now.
    pub fn declare(&mut self, name: &[u8], signature: TypeId) -> GlobalId {
        self.find_symbol(name).unwrap_or_else(|| {
            let (name, kind) =
                (Text::from(name.to_vec()), GlobalKind::Function(Function::declared().into()));
            let id =
                self.push_global(name.clone(), signature, self.layout.program_address_space, kind);
            *self.symbols.implied.entry(name).or_insert(id)
        })
    }

    /// An alias lives where the pointer that it returns points.
    fn alias_address_space(&self, alias: &Operation) -> Option<u32> {
        let document = self.document;
        let last = document.operations(document.blocks(alias).first()?).last()?;
        match self.module.types[self.type_of(*document.list(last.operands).first()?)] {
            Type::Ptr(address_space) => Some(address_space),
            _ => None,
        }
    }

    fn find_tags(&mut self, function: GlobalId, operation: &Operation) -> Built {
        let document = self.document;
        for (index, block) in document.blocks(operation).iter().enumerate() {
            for tag in document.operations(block).iter().filter(|op| op.code() == Opcode::BlockTag)
            {
                let unread = &mut self.enter(tag);
                let tag = self.required(unread, Key::Tag, |attr| self.block_tag(attr))?;
                if self.symbols.tagged_blocks.insert((function, tag), BlockId::new(index)).is_some()
                {
                    return Err(self.fault(Code::Redefined, "the function has this tag twice"));
                }
                self.leave(unread, "instruction");
            }
        }
        Ok(())
    }

    pub(super) fn block_tag(&self, attr: Attr) -> Option<u32> {
        let [id] = self.document.arguments(attr, &nodes::BLOCK_TAG)?;
        self.document.number(id?)
    }

    fn comdat_table(&mut self, table: &Operation) -> Built {
        let document = self.document;
        let blocks = document.blocks(table);
        let count = blocks.iter().map(|block| block.operations.len as usize).sum();
        Arc::make_mut(&mut self.symbols.comdats).reserve(count);
        for selector in blocks.iter().flat_map(|block| document.operations(block)) {
            let unread = &mut self.enter(selector);
            if selector.code() != Opcode::ComdatSelector {
                return Err(
                    self.fault(Code::InvalidIr, "only selectors can stand in `llvm.comdat`")
                );
            }
            let name = self.required(unread, Key::SymName, |attr| document.string(attr))?;
            let kind = self.numbered(unread, Key::ComdatKind, ComdatKind::ALL)?;
            let id =
                self.module.comdats.push(Comdat { name: name.clone(), kind, offset: self.offset });
            if Arc::make_mut(&mut self.symbols.comdats).insert(name, id).is_some() {
                return Err(self.fault(Code::Redefined, "LLVM has one comdat for each name"));
            }
            self.leave(unread, "comdat");
        }
        Ok(())
    }

    /// The global that `attr` refers to.
    pub(super) fn global(&self, attr: Attr) -> Built<GlobalId> {
        let name = self.document.symbol(attr);
        let name = name.ok_or_else(|| self.fault(Code::InvalidIr, "expected a symbol"))?;
        self.symbols.defined.get(&name).copied().ok_or_else(|| {
            self.fault(Code::Undefined, format!("`@{}` is never defined", printable(&name)))
        })
    }

    pub(super) fn pointer_to(&mut self, global: GlobalId) -> TypeId {
        match self.module.globals[global].properties.address_space {
            0 => TypeId::PTR,
            address_space => self.module.types.intern(Type::Ptr(address_space)),
        }
    }

    pub(super) fn address(&mut self, global: GlobalId) -> ConstId {
        let ty = self.pointer_to(global);
        self.module.constants.intern(ty, ConstKind::Global(global))
    }

    /// The address of the global that `attr` refers to.
    pub(super) fn address_of(&mut self, attr: Attr) -> Built<ConstId> {
        self.global(attr).map(|global| self.address(global))
    }

    /// Builds what stands directly in the module.
    pub(super) fn top_level(&mut self, operation: &Operation) -> Built {
        let unread = &mut self.enter(operation);
        match operation.code() {
            Opcode::Comdat => _ = unread.take(Key::SymName),
            Opcode::LinkerOptions => self.linker_options(unread)?,
            Opcode::NamedMetadata => self.named_metadata(unread)?,
            Opcode::ModuleFlags => self.module_flags(unread)?,
            Opcode::Ctors => self.structors(unread, Key::Ctors, "llvm.global_ctors")?,
            Opcode::Dtors => self.structors(unread, Key::Dtors, "llvm.global_dtors")?,
            Opcode::Func | Opcode::Global | Opcode::Alias | Opcode::IFunc => {
                let id = self.required(unread, Key::SymName, |attr| self.defined_as(attr))?;
                self.definition(id, operation, unread).map_err(|problem| {
                    Box::new(within(*problem, self.module.globals[id].name.text()))
                })?;
            }
            _ if self.is_carriers(operation) => return Ok(()),
            _ => return Err(self.misplaced(operation)),
        }
        let most_regions = match operation.code() {
            Opcode::Func | Opcode::Global | Opcode::Alias | Opcode::Comdat => 1,
            _ => 0,
        };
        let Operation { results, operands, successors, regions, .. } = operation;
        if results.len + operands.len + successors.len > 0 || regions.len > most_regions {
            return Err(self.misshapen(operation));
        }
        self.offset = operation.offset();
        let on = match operation.code() {
            Opcode::Func => "function",
            Opcode::Global | Opcode::Alias | Opcode::IFunc => "global",
            _ => "module",
        };
        self.leave(unread, on);
        Ok(())
    }

    fn definition(
        &mut self,
        id: GlobalId,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
    ) -> Built {
        self.module.globals[id].properties = self.properties(id, unread)?;
        // These have been read for the shell.
        let shell = [Key::FunctionType, Key::GlobalType, Key::AliasType, Key::IFuncType];
        let spaces = [Key::AddrSpace, Key::AddressSpace, Key::ResolverType];
        unread.properties.retain(|(key, _)| !shell.contains(key) && !spaces.contains(key));
        self.module.globals[id].kind = match operation.code() {
            Opcode::Func => GlobalKind::Function(self.function(id, operation, unread)?.into()),
            Opcode::Global => return self.variable(id, operation, unread),
            Opcode::Alias => GlobalKind::Alias(self.initializer(operation)?),
            _ => {
                GlobalKind::IFunc(self.address_of(self.required(unread, Key::Resolver, Some)?)?)
            }
        };
        Ok(())
    }

    fn properties(&self, id: GlobalId, unread: &mut Unread<'_, '_>) -> Built<Properties<'a>> {
        let document = self.document;
        let linkage = |attr| Linkage::ALL.get(document.number::<usize>(attr)?).copied();
        let comdat = |attr| self.symbols.comdats.get(&document.symbol(attr)?).copied();
        let section = self.optional(unread, Key::Section, |attr| document.string(attr))?;
        Ok(Properties {
            address_space: self.module.globals[id].properties.address_space,
            linkage: self.optional(unread, Key::Linkage, linkage)?.unwrap_or_default(),
            dso_local: unread.flag(Key::DsoLocal),
            visibility: self
                .keyword(unread, Key::Visibility, Visibility::from_mlir)?
                .unwrap_or_default(),
            thread_local: unread.flag(Key::ThreadLocal).then_some(ThreadLocal::GeneralDynamic),
            unnamed_addr: self.keyword(unread, Key::UnnamedAddr, UnnamedAddr::from_mlir)?,
            align: self.alignment(unread, Key::Alignment)?,
            comdat: self.optional(unread, Key::Comdat, comdat)?,
            section: section.filter(|section| !section.is_empty()),
            ..Properties::default()
        })
    }

    fn variable(
        &mut self,
        id: GlobalId,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
    ) -> Built {
        let document = self.document;
        let attributes = self.passed_through(unread, Key::TargetAttrs)?;
        let single = unread.take(Key::DbgExpr);
        let listed = self.optional(unread, Key::DbgExprs, |attr| document.array(attr))?;
        for &expression in single.iter().chain(listed.unwrap_or_default()) {
            self.describe_variable(id, expression)?;
        }
        self.module.globals[id].kind = GlobalKind::Variable(Variable {
            constant: unread.flag(Key::Constant),
            externally_initialized: unread.flag(Key::ExternallyInitialized),
            attributes: self.module.attributes.set(attributes),
            ..plain_variable(None)
        });
        let written = match (unread.take(Key::Value), self.has_region(operation)) {
            (None, false) => None,
            (None, true) if document.blocks(operation).is_empty() => return Ok(()),
            (None, true) => Some(self.initializer(operation)?),
            (Some(value), false) => Some(self.constant(value, self.module.globals[id].value_type)?),
            _ => return Err(self.fault(Code::InvalidIr, "this has both a value and a region")),
        };
        self.initialize(id, written);
        Ok(())
    }

    /// Gives a variable the value that is `written`, as far as its linkage allows one.
    pub(super) fn initialize(&mut self, id: GlobalId, written: Option<ConstId>) {
        let global = &mut self.module.globals[id];
        let GlobalKind::Variable(variable) = &mut global.kind else { return };
        let undefined = || Some(self.module.constants.intern(global.value_type, ConstKind::Undef));
        variable.initializer = match global.properties.linkage {
            Linkage::ExternWeak if written.is_some() => {
                self.ledger.lose("initializer", "global", global.offset);
                None
            }
            Linkage::External | Linkage::ExternWeak => written,
            _ => written.or_else(undefined),
        };
    }

    fn function(
        &mut self,
        id: GlobalId,
        operation: &Operation,
        unread: &mut Unread<'_, 'a>,
    ) -> Built<Function<'a>> {
        let document = self.document;
        let mut meant = self.take_meanings(unread, ON_FUNCTIONS)?;
        let mut function = Function {
            calling_conv: meant.convention.unwrap_or(self.calling_convention(unread)?),
            gc: self.optional(unread, Key::GarbageCollector, |attr| document.string(attr))?,
            personality: unread
                .take(Key::Personality)
                .map(|attr| self.address_of(attr))
                .transpose()?,
            ..Function::declared()
        };
        let signature = self.module.types.signature(self.module.globals[id].value_type);
        let count = signature.map_or(0, |signature| signature.params.len());
        function.attributes = self.function_attribute_list(unread, count, &mut meant)?;
        meant.attachments.extend(self.function_attachments(unread)?);
        self.module.globals[id].attachments = meant.attachments;
        self.describe_function(id, operation)?;
        if !document.blocks(operation).is_empty() {
            function.body = Some(self.function_body(id, operation)?);
        }
        Ok(function)
    }

    /// The variable `name`, which has the type of one row until it is whole.
    fn structor_list(&mut self, name: &'static str) -> Built<GlobalId> {
        let code = self.module.types.intern(Type::Ptr(self.layout.program_address_space));
        let fields = Fields { types: [TypeId::I32, code, TypeId::PTR].into(), packed: false };
        let element = self.module.types.intern(Type::Struct(fields));

        let id = match self.symbols.implied.get(name.as_bytes()) {
            Some(&id) if self.symbols.structor_lists.contains_key(&id) => id,
            _ => {
                let (name, kind) =
                    (Text::from(name.as_bytes()), GlobalKind::Variable(plain_variable(None)));
                let id =
                    self.add_global(name.clone(), element, self.layout.global_address_space, kind)?;
                *self.symbols.implied.entry(name).or_insert(id)
            }
        };
        self.symbols.structor_lists.entry(id).or_default();
        Ok(id)
    }

    /// Adds a list of constructors or destructors to the variable `name`.
    fn structors(&mut self, unread: &mut Unread<'_, '_>, key: Key, name: &'static str) -> Built {
        let document = self.document;
        let functions = self.required(unread, key, |attr| document.array(attr))?;
        let as_long = |attr| document.array(attr).filter(|list| list.len() == functions.len());
        let priorities = self.required(unread, Key::Priorities, as_long)?;
        let data = self.optional(unread, Key::Data, as_long)?;
        let id = self.structor_list(name)?;
        let element = self.module.globals[id].value_type;
        let mut rows = self.symbols.structor_lists.remove(&id).unwrap_or_default();
        for (index, (&function, &priority)) in functions.iter().zip(priorities).enumerate() {
            let priority =
                document.number(priority).ok_or_else(|| self.malformed(Key::Priorities))?;
            let data = match data.map(|data| data[index]) {
                Some(data) => self.constant(data, TypeId::PTR)?,
                None => self.module.constants.intern(TypeId::PTR, ConstKind::Zero),
            };
            let row = [self.int(TypeId::I32, priority), self.address_of(function)?, data];
            rows.push(self.aggregate(element, &row)?);
        }
        self.symbols.structor_lists.insert(id, rows);
        Ok(())
    }

    /// Gives the lists of constructors and destructors their values, now that they are whole.
    pub(super) fn finish_structors(&mut self) -> Built {
        for (id, rows) in std::mem::take(&mut self.symbols.structor_lists) {
            let element = self.module.globals[id].value_type;
            let ty = self.module.types.intern(Type::Array { len: rows.len() as u64, element });
            let initializer = self.aggregate(ty, &rows)?;
            let global = &mut self.module.globals[id];
            (global.value_type, global.properties.linkage) = (ty, Linkage::Appending);
            global.kind = GlobalKind::Variable(plain_variable(Some(initializer)));
        }
        Ok(())
    }
}

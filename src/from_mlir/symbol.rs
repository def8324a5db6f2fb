//! Variables, functions, aliases, ifuncs, comdats, and the lists of constructors.

use super::{Builder, Built, Unread, as_type};
use crate::diag::{Code, Problem, printable};
use crate::ir::{
    Align, AttrSetId, BlockId, Comdat, ConstId, ConstKind, Entity, Fields, Function, Global,
    GlobalId, GlobalKind, Properties, Symbol, Text, Type, TypeId, Variable,
};
use crate::mlir::document::{Attr, TopLevel};
use crate::mlir::opcode::{Opcode, UNNAMED_ADDRS};
use crate::vocabulary::{CallingConv, ComdatKind, Linkage, ThreadLocal, Visibility};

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

impl<'a> Builder<'_, 'a> {
    /// Makes a shell for each symbol, with the type and address space that its users need.
    pub(super) fn name_symbols(&mut self) -> Built {
        let document = self.document;
        for top_level @ TopLevel { operation, .. } in &document.top_level {
            let unread = &mut self.enter(operation);
            let mut space = |key| self.optional(unread, key, |attr| document.number(attr));
            let (type_key, address_space) = match operation.opcode {
                Opcode::Func => ("function_type", self.layout.program_address_space),
                Opcode::Global => ("global_type", space("addr_space")?.unwrap_or(0)),
                // LLVM puts an ifunc where its resolver is.
                Opcode::IFunc => ("i_func_type", self.layout.program_address_space),
                Opcode::Alias => ("alias_type", self.alias_address_space(top_level).unwrap_or(0)),
                Opcode::Comdat => {
                    self.comdat_table(top_level)?;
                    continue;
                }
                _ => continue,
            };
            let name = self.required(unread, "sym_name", |attr| document.string(attr))?;
            let is_function = operation.opcode == Opcode::Func;
            let fits = |&ty: &TypeId| !is_function || self.module.types.signature(ty).is_some();
            let value_type = self.required(unread, type_key, |attr| as_type(attr).filter(fits))?;
            let kind = match is_function {
                true => GlobalKind::Function(Box::new(Function::declared())),
                false => GlobalKind::Variable(plain_variable(None)),
            };
            let id = self.add_global(name, value_type, address_space, kind)?;
            self.find_tags(id, top_level)?;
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
        if let Some(&earlier) = self.symbols.get(&name) {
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
        let id = self.module.globals.push(Global {
            name: Symbol::Named(name.clone()),
            offset: self.offset,
            value_type,
            properties: Properties { address_space, ..Properties::default() },
            attachments: Vec::new(),
            kind,
        });
        self.symbols.insert(name, id);
        id
    }

    /// The global called `name`; if the module has none, a function that is declared now.
    pub fn declare(&mut self, name: &[u8], signature: TypeId) -> GlobalId {
        self.symbols.get(name).copied().unwrap_or_else(|| {
            let kind = GlobalKind::Function(Box::new(Function::declared()));
            self.push_global(
                name.to_vec().into(),
                signature,
                self.layout.program_address_space,
                kind,
            )
        })
    }

    /// An alias lives where the pointer that it returns points.
    fn alias_address_space(&self, alias: &TopLevel) -> Option<u32> {
        let document = self.document;
        let last = document.operations(document.blocks[alias.blocks.range()].first()?).last()?;
        match self.module.types[document.values[*document.operands(last.operands).first()?].ty] {
            Type::Ptr(address_space) => Some(address_space),
            _ => None,
        }
    }

    fn find_tags(&mut self, function: GlobalId, top_level: &TopLevel) -> Built {
        let document = self.document;
        for (index, block) in document.blocks[top_level.blocks.range()].iter().enumerate() {
            for tag in document.operations(block).iter().filter(|op| op.opcode == Opcode::BlockTag)
            {
                let unread = &mut self.enter(tag);
                let tag = self.required(unread, "tag", |attr| self.block_tag(attr))?;
                if self.tagged_blocks.insert((function, tag), BlockId::new(index)).is_some() {
                    return Err(self.fault(Code::Redefined, "the function has this tag twice"));
                }
                self.leave(unread, "instruction");
            }
        }
        Ok(())
    }

    pub(super) fn block_tag(&self, attr: Attr) -> Option<u32> {
        let document = self.document;
        document.number(document.param(document.node(attr, "llvm.blocktag")?, "id")?)
    }

    fn comdat_table(&mut self, table: &TopLevel) -> Built {
        let document = self.document;
        let blocks = &document.blocks[table.blocks.range()];
        for selector in blocks.iter().flat_map(|block| document.operations(block)) {
            let unread = &mut self.enter(selector);
            if selector.opcode != Opcode::ComdatSelector {
                return Err(
                    self.fault(Code::InvalidIr, "only selectors can stand in `llvm.comdat`")
                );
            }
            let name = self.required(unread, "sym_name", |attr| document.string(attr))?;
            let kind = self.numbered(unread, "comdat", ComdatKind::ALL)?;
            let id =
                self.module.comdats.push(Comdat { name: name.clone(), kind, offset: self.offset });
            if self.comdats.insert(name, id).is_some() {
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
        self.symbols.get(&name).copied().ok_or_else(|| {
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
    pub(super) fn top_level(&mut self, top_level: &TopLevel) -> Built {
        let operation = &top_level.operation;
        let unread = &mut self.enter(operation);
        if operation.result.is_some() || operation.operands.len + operation.successors.len > 0 {
            return Err(self.misshapen(operation));
        }
        match operation.opcode {
            Opcode::Comdat => _ = unread.take("sym_name"),
            Opcode::LinkerOptions => self.linker_options(unread)?,
            Opcode::ModuleFlags => self.module_flags(unread)?,
            Opcode::Ctors => self.structors(unread, "ctors", "llvm.global_ctors")?,
            Opcode::Dtors => self.structors(unread, "dtors", "llvm.global_dtors")?,
            _ => return self.definition(top_level, unread),
        }
        self.leave(unread, "module");
        Ok(())
    }

    fn definition(&mut self, top_level: &TopLevel, unread: &mut Unread<'_, 'a>) -> Built {
        let document = self.document;
        let named = |attr| self.symbols.get(&document.string(attr)?).copied();
        let id = self.required(unread, "sym_name", named)?;
        self.module.globals[id].properties = self.properties(id, unread)?;
        let (read_before, kind): (&[&str], _) = match top_level.operation.opcode {
            Opcode::Func => {
                unread.take("function_type");
                return self.function(id, top_level, unread);
            }
            Opcode::Global => {
                (&["global_type", "addr_space"], self.variable(id, top_level, unread)?)
            }
            Opcode::Alias => (&["alias_type"], GlobalKind::Alias(self.initializer(top_level)?)),
            _ => {
                let resolver = self.required(unread, "resolver", Some)?;
                let kind = GlobalKind::IFunc(self.address_of(resolver)?);
                (&["i_func_type", "address_space", "resolver_type"], kind)
            }
        };
        self.module.globals[id].kind = kind;
        unread.0.retain(|entry| !read_before.iter().any(|key| key.as_bytes() == entry.key));
        self.offset = top_level.operation.offset();
        self.leave(unread, "global");
        Ok(())
    }

    fn properties(&self, id: GlobalId, unread: &mut Unread<'_, '_>) -> Built<Properties<'a>> {
        let document = self.document;
        let index = |attr| document.number::<usize>(attr);
        let linkage = |attr| Linkage::from_mlir(document.word(attr)?);
        let visibility = |attr| Visibility::ALL.get(index(attr)?).copied();
        let unnamed_addr = |attr| UNNAMED_ADDRS.get(index(attr)?).copied();
        let comdat = |attr| self.comdats.get(&document.symbol(attr)?).copied();
        let section = self.optional(unread, "section", |attr| document.string(attr))?;
        Ok(Properties {
            address_space: self.module.globals[id].properties.address_space,
            linkage: self.optional(unread, "linkage", linkage)?.unwrap_or_default(),
            dso_local: unread.flag("dso_local"),
            visibility: self.optional(unread, "visibility_", visibility)?.unwrap_or_default(),
            thread_local: unread.flag("thread_local_").then_some(ThreadLocal::GeneralDynamic),
            unnamed_addr: self.optional(unread, "unnamed_addr", unnamed_addr)?.flatten(),
            align: self.alignment(unread)?,
            comdat: self.optional(unread, "comdat", comdat)?,
            section: section.filter(|section| !section.is_empty()),
            ..Properties::default()
        })
    }

    /// Zero is the same as none.
    #[inline]
    pub fn alignment(&self, unread: &mut Unread<'_, '_>) -> Built<Option<Align>> {
        let read = |attr| match self.document.number(attr)? {
            0 => Some(None),
            bytes => Align::from_bytes(bytes).map(Some),
        };
        Ok(self.optional(unread, "alignment", read)?.flatten())
    }

    fn variable(
        &mut self,
        id: GlobalId,
        top_level: &TopLevel,
        unread: &mut Unread<'_, 'a>,
    ) -> Built<GlobalKind<'a>> {
        let document = self.document;
        let global = &self.module.globals[id];
        let (ty, linkage) = (global.value_type, global.properties.linkage);
        let attributes = self.passed_through(unread, "target_specific_attrs")?;
        let single = unread.take("dbg_expr");
        let listed = self.optional(unread, "dbg_exprs", |attr| document.array(attr))?;
        for &expression in single.iter().chain(listed.unwrap_or_default()) {
            self.describe_variable(id, expression)?;
        }
        let written = match (unread.take("value"), top_level.blocks.len) {
            (None, 0) => None,
            (None, _) => Some(self.initializer(top_level)?),
            (Some(value), 0) => Some(self.constant(value, ty)?),
            _ => return Err(self.fault(Code::InvalidIr, "this has both a value and a region")),
        };
        let initializer = match linkage {
            Linkage::ExternWeak if written.is_some() => {
                self.ledger.lose("initializer", "global", self.offset);
                None
            }
            Linkage::External | Linkage::ExternWeak => written,
            _ => written.or_else(|| Some(self.module.constants.intern(ty, ConstKind::Undef))),
        };
        Ok(GlobalKind::Variable(Variable {
            constant: unread.flag("constant"),
            externally_initialized: unread.flag("externally_initialized"),
            attributes: self.module.attributes.set(attributes),
            ..plain_variable(initializer)
        }))
    }

    fn function(
        &mut self,
        id: GlobalId,
        top_level: &TopLevel,
        unread: &mut Unread<'_, 'a>,
    ) -> Built {
        let document = self.document;
        let mut function = Function {
            calling_conv: self.calling_convention(unread)?,
            gc: self.optional(unread, "garbageCollector", |attr| document.string(attr))?,
            personality: unread
                .take("personality")
                .map(|attr| self.address_of(attr))
                .transpose()?,
            ..Function::declared()
        };
        if unread.flag("nvvm.kernel") {
            function.calling_conv = CallingConv::from_ll(b"ptx_kernel").unwrap_or_default();
        }
        let signature = self.module.types.signature(self.module.globals[id].value_type);
        let params = signature.map_or_else(Box::default, |signature| signature.params.clone());
        function.attributes = self.function_attribute_list(unread, params.len())?;
        self.module.globals[id].attachments = self.function_attachments(unread)?;
        self.leave(unread, "function");
        self.describe_function(id, top_level)?;
        if top_level.blocks.len > 0 {
            function.body = Some(self.function_body(top_level, &params)?);
        }
        self.module.globals[id].kind = GlobalKind::Function(Box::new(function));
        Ok(())
    }

    /// Adds a list of constructors or destructors to the variable `name`.
    fn structors(&mut self, unread: &mut Unread<'_, '_>, key: &str, name: &'static str) -> Built {
        let document = self.document;
        let functions = self.required(unread, key, |attr| document.array(attr))?;
        let as_long = |attr| document.array(attr).filter(|list| list.len() == functions.len());
        let priorities = self.required(unread, "priorities", as_long)?;
        let data = self.optional(unread, "data", as_long)?;
        let code = self.module.types.intern(Type::Ptr(self.layout.program_address_space));
        let fields = Fields { types: [TypeId::I32, code, TypeId::PTR].into(), packed: false };
        let element = self.module.types.intern(Type::Struct(fields));

        let id = match self.symbols.get(name.as_bytes()) {
            Some(&id) if self.structor_lists.contains_key(&id) => id,
            _ => {
                let kind = GlobalKind::Variable(plain_variable(None));
                self.add_global(
                    name.as_bytes().into(),
                    element,
                    self.layout.global_address_space,
                    kind,
                )?
            }
        };
        let mut rows = self.structor_lists.remove(&id).unwrap_or_default();
        for (index, (&function, &priority)) in functions.iter().zip(priorities).enumerate() {
            let priority = document.number(priority).ok_or_else(|| self.malformed("priorities"))?;
            let data = match data.map(|data| data[index]) {
                Some(data) => self.constant(data, TypeId::PTR)?,
                None => self.module.constants.intern(TypeId::PTR, ConstKind::Zero),
            };
            let row = [self.int(TypeId::I32, priority), self.address_of(function)?, data];
            rows.push(self.aggregate(element, &row)?);
        }
        self.structor_lists.insert(id, rows);
        Ok(())
    }

    /// Gives the lists of constructors and destructors their values, now that they are whole.
    pub(super) fn finish_structors(&mut self) -> Built {
        for (id, rows) in std::mem::take(&mut self.structor_lists) {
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

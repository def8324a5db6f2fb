//! Global variables, aliases and ifuncs, and the properties that all globals share.

use super::attributes::passthrough_list;
use super::dense::attribute;
use super::leftovers::Leftovers;
use super::types::ty;
use super::writer::Writer;
use crate::diag::{Lost, Site};
use crate::ir::{ConstId, Global, GlobalId, Properties, Run, Type, TypeId, Value, Variable};
use crate::mlir::dialect::{Key, Row, llvm, nodes};
use crate::mlir::op::{Attr, Location, Name, Op, OpId};
use crate::vocabulary::{DllStorage, Flags, Linkage, MdKind, Property, ThreadLocal, Visibility};

/// An entry of `llvm.global_ctors` or `llvm.global_dtors` that has no data: priority and function.
type Structor = (i32, GlobalId);

impl<'c> Writer<'c> {
    pub fn variable(&mut self, global: &'c Global<'c>, variable: &'c Variable<'c>) -> OpId {
        self.begin(global);
        if let Some(list) = self.structor_list(global, variable.initializer) {
            return list;
        }
        let (cx, row) = (self.cx, &llvm::GLOBAL);
        let value = variable.initializer.and_then(|value| attribute(&mut self.ops.pool, cx, value));
        let regions = self.initializer(variable.initializer.filter(|_| value.is_none()));
        value.into_iter().for_each(|value| self.ops.set(Key::Value, value));
        self.ops.set(Key::GlobalType, Attr::Type(ty(global.value_type)));
        self.set_unit(Key::Constant, variable.constant);
        if global.properties.address_space != 0 {
            self.ops.set(Key::AddrSpace, Attr::i32(global.properties.address_space as i32));
        }
        self.take_symbol(global, row);
        self.take_placement(global);
        if row.has(Key::ExternallyInitialized, cx.release) {
            self.set_unit(Key::ExternallyInitialized, variable.externally_initialized);
        } else if variable.externally_initialized {
            self.lose(Lost::Property(Property::ExternallyInitialized));
        }
        if variable.code_model.is_some() {
            self.lose(Lost::Property(Property::CodeModel));
        }
        variable.sanitizers.iter().for_each(|&sanitizer| self.lose(Lost::Sanitizer(sanitizer)));
        if row.has(Key::TargetAttrs, cx.release) {
            let (set, mut lost) = (self.module.attributes[variable.attributes].iter(), Vec::new());
            let list = passthrough_list(&mut self.ops.pool, set.enumerate(), cx.release, &mut lost);
            list.into_iter().for_each(|list| self.ops.set(Key::TargetAttrs, list));
            self.lose_attributes(variable.attributes, lost, self.left.site);
        } else {
            self.lose_attribute_set(variable.attributes, self.left.site);
        }
        self.take_debug_expressions();
        self.end(Op { regions, ..Op::new(row) })
    }

    pub fn alias(&mut self, global: &'c Global<'c>, aliasee: ConstId) -> OpId {
        self.begin(global);
        let regions = self.initializer(Some(aliasee));
        self.take_symbol(global, &llvm::ALIAS);
        self.ops.set(Key::AliasType, Attr::Type(ty(global.value_type)));
        self.end(Op { regions, ..Op::new(&llvm::ALIAS) })
    }

    pub fn ifunc(&mut self, global: &'c Global<'c>, resolver: ConstId) -> OpId {
        self.begin(global);
        self.take_symbol(global, &llvm::IFUNC);
        self.ops.set(Key::IFuncType, Attr::Type(ty(global.value_type)));
        self.ops.set(Key::ResolverType, Attr::Type(ty(self.module.constants[resolver].ty)));
        match self.module.as_global(Value::Const(resolver)) {
            Some(symbol) => self.set_symbol(Key::Resolver, symbol),
            None => self.refuse("an `ifunc` whose resolver is not a symbol"),
        }
        if global.properties.address_space != 0 {
            self.ops.set(Key::AddressSpace, Attr::i32(global.properties.address_space as i32));
        }
        self.end(Op::new(&llvm::IFUNC))
    }

    fn begin(&mut self, global: &'c Global<'c>) {
        self.left = Leftovers::new(Site::Global(self.global), Flags::empty(), &global.attachments);
    }

    fn end(&mut self, op: Op) -> OpId {
        self.lose_leftovers();
        let location = match self.cx.meta.declaration_of(self.global) {
            Some((file, line)) => Location::Line(self.ops.pool.text(file), line),
            None => self.no_location(),
        };
        self.ops.push(Op { location, ..op })
    }

    /// The region that computes `value`; without one, it is empty.
    fn initializer(&mut self, value: Option<ConstId>) -> Run {
        let Some(value) = value else { return self.ops.one_region([]) };
        let op = self.start(&llvm::RETURN, &[Value::Const(value)]);
        let last = self.ops.push(Op { location: self.no_location(), ..op });
        let block = self.ops.new_block(Name::Number(0));
        self.ops.fill_block(block, self.prelude.drain(..).chain([last]));
        self.ops.one_region([block])
    }

    fn take_debug_expressions(&mut self) {
        let mut all = self.cx.meta.expressions_of(self.global).map(Attr::Alias).peekable();
        match all.peek() {
            Some(&only) if llvm::GLOBAL.has(Key::DbgExpr, self.cx.release) => {
                self.ops.set(Key::DbgExpr, only)
            }
            Some(_) => {
                let list = self.ops.pool.array(all);
                self.ops.set(Key::DbgExprs, list);
            }
            None => {}
        }
        // `metadata` answers for those that it does not write.
        self.left.keep(MdKind::Dbg);
    }

    /// The operation, if `global` is a list that the dialect's own can hold. The exporter ignores
    /// that operation's data column, so a list with data stays an ordinary variable.
    fn structor_list(&mut self, global: &Global<'_>, initializer: Option<ConstId>) -> Option<OpId> {
        let (cx, module) = (self.cx, self.module);
        let (row, key) = match global.name.text()? {
            b"llvm.global_ctors" => (&llvm::CTORS, Key::Ctors),
            b"llvm.global_dtors" => (&llvm::DTORS, Key::Dtors),
            _ => return None,
        };
        let entry = |&entry: &ConstId| {
            let &[priority, function, data] = module.constants[entry].parts() else { return None };
            let function = module.as_global(Value::Const(function));
            let function = function.filter(|&id| module.globals[id].body().is_some())?;
            let priority = module.constants[priority].as_int()? as i32;
            module.constants[data].is_zero().then_some((priority, function))
        };
        let entries = module.constants[initializer?].parts().iter().map(entry);
        let entries = entries.collect::<Option<Vec<Structor>>>()?;
        let complete = matches!(module.types[global.value_type], Type::Array { len, .. } if len == entries.len() as u64);
        let address_space = cx.layout.global_address_space;
        let plain = global.properties
            == Properties { linkage: Linkage::Appending, address_space, ..Properties::default() };
        // The operation's rows come back as literal structs.
        let is_retyped = |&row: &TypeId| !matches!(&module.types[row], Type::Struct(it) if !it.packed && it.types[2] == TypeId::PTR);
        let plain = plain
            && (cx.carrier.is_none()
                || !entries.is_empty()
                    && global.attachments.is_empty()
                    && !module.types.members(global.value_type).iter().any(is_retyped));
        if !complete || !plain || entries.is_empty() && !cx.conventions.empty_structor_lists {
            return None;
        }
        let mut column = |key, cell: fn(&mut Self, Structor) -> Attr| {
            let cells: Vec<Attr> = entries.iter().map(|&entry| cell(self, entry)).collect();
            let cells = self.ops.pool.array(cells);
            self.ops.set(key, cells);
        };
        column(key, |w, (_, function)| w.symbol(function));
        column(Key::Priorities, |_, (priority, _)| Attr::i32(priority));
        if row.has(Key::Data, cx.release) {
            column(Key::Data, |_, _| Attr::Node(&nodes::ZERO, Run::default()));
        }
        self.lose_leftovers();
        Some(self.ops.push(Op::new(row)))
    }

    /// Takes the name and what the linker is told, as far as `row` holds it.
    pub fn take_symbol(&mut self, global: &Global<'_>, row: &Row) {
        let (cx, properties) = (self.cx, &global.properties);
        self.set_string(Key::SymName, &cx.symbols[self.global]);
        if properties.linkage != Linkage::External || global.function().is_none() {
            self.set_case(Key::Linkage, properties.linkage.mlir());
        }
        self.make_private(global);
        if properties.visibility != Visibility::Default {
            self.set_case(Key::Visibility, properties.visibility.mlir());
        }
        properties
            .unnamed_addr
            .into_iter()
            .for_each(|it| self.set_case(Key::UnnamedAddr, it.mlir()));
        match properties.thread_local {
            None => {}
            Some(_) if !row.has(Key::ThreadLocal, cx.release) => {
                self.lose(Lost::Property(Property::ThreadLocal));
            }
            Some(model) => {
                self.ops.set(Key::ThreadLocal, Attr::Unit);
                if model != ThreadLocal::GeneralDynamic {
                    self.lose(Lost::TlsModel(model));
                }
            }
        }
        self.set_unit(Key::DsoLocal, properties.dso_local);
        match properties.dll_storage {
            Some(DllStorage::Import) => self.lose(Lost::Property(Property::DllImport)),
            Some(DllStorage::Export) => self.lose(Lost::Property(Property::DllExport)),
            None => {}
        }
        if properties.partition.is_some() {
            self.lose(Lost::Property(Property::Partition));
        }
    }

    /// Takes the comdat, the alignment and the section.
    pub fn take_placement(&mut self, global: &'c Global<'c>) {
        if let Some(comdat) = global.properties.comdat {
            let table = self.ops.pool.text(&self.cx.comdat_table[..]);
            let name = self.ops.pool.text(&*self.module.comdats[comdat].name);
            self.ops.set(Key::Comdat, Attr::NestedSymbol(table, name));
        }
        global.properties.align.into_iter().for_each(|align| self.set_alignment(align));
        global.properties.section.iter().for_each(|name| self.set_string(Key::Section, name));
    }
}

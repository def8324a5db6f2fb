//! `llvm.func`: the signature, the attributes and the attachments of a function.

use smallvec::SmallVec;

use super::attributes::value_attrs;
use super::leftovers::Leftovers;
use super::types::{is_lacking, ty};
use super::writer::Writer;
use crate::diag::{Lost, Site};
use crate::ir::{
    AttachmentKind, AttrList, AttrSetId, Attribute, Function, Global, GlobalId, MdValue, Type,
    TypeId, Value,
};
use crate::mlir::dialect::{Key, llvm, nodes};
use crate::mlir::op::{self, Attr, Location, Op, OpId};
use crate::mlir::targets::ON_PARAMETERS;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, Flags, MdKind, Property};

impl<'c> Writer<'c> {
    pub fn function(&mut self, global: &'c Global<'c>, function: &'c Function<'c>) -> OpId {
        let (cx, id) = (self.cx, self.global);
        let own = Leftovers::new(Site::Global(id), Flags::empty(), &global.attachments);
        self.located = cx.conventions.locations && own.attachment(MdKind::Dbg).is_some();
        let has_body = function.body.is_some();
        let regions = match &function.body {
            Some(body) => self.convert_body(body),
            None => self.ops.one_region([]),
        };

        self.left = own;
        let attributes = &self.module.attributes[function.attributes];
        self.take_symbol(global, &llvm::FUNC);
        self.take_convention(function.calling_conv);
        // `mlir-translate` marks no kernel, but the attributes of its parameters need that.
        let needs_mark = || {
            cx.conventions.target_attributes
                || attributes.params.iter().any(|&it| self.has_target_attribute(it))
        };
        let kernel = self.kernel_mark(function).filter(|_| needs_mark());
        kernel.into_iter().for_each(|mark| self.ops.annotate(mark, Attr::Unit));
        self.take_signature(global.value_type, attributes, kernel.is_some());
        if let Some(made) = &cx.attributes.functions[attributes.function][usize::from(has_body)] {
            self.ops.properties.extend_from_slice(&made.properties);
            self.ops.attributes.extend_from_slice(&made.attributes);
            self.lose_attributes(attributes.function, made.lost.iter().copied(), own.site);
        }
        self.take_placement(global);
        function.gc.iter().for_each(|gc| self.set_string(Key::GarbageCollector, gc));
        let personality = self.personality(function).filter(|_| has_body);
        personality.into_iter().for_each(|it| self.set_symbol(Key::Personality, it));
        let lost = [
            (
                Property::AddressSpace,
                global.properties.address_space != cx.layout.program_address_space,
            ),
            (Property::Personality, function.personality.is_some() && personality.is_none()),
            (Property::Prefix, function.prefix.is_some()),
            (Property::Prologue, function.prologue.is_some()),
            // The exporter writes it only on a definition.
            (Property::Section, global.properties.section.is_some() && !has_body),
        ];
        lost.into_iter().filter(|it| it.1).for_each(|it| self.lose(Lost::Property(it.0)));
        self.take_function_attachments(has_body);
        let location = cx.meta.location_of_function(id).map_or(Location::None, Location::Alias);
        self.ops.push(Op { regions, location, ..Op::new(&llvm::FUNC) })
    }

    /// The personality, if it is a function that the exporter can name.
    fn personality(&self, function: &Function<'_>) -> Option<GlobalId> {
        (self.module.as_global(Value::Const(function.personality?)))
            .filter(|&global| self.module.globals[global].function().is_some())
            .filter(|_| self.cx.layout.program_address_space == 0)
    }

    fn take_signature(&mut self, function_type: TypeId, attributes: &AttrList, is_kernel: bool) {
        let Some(signature) = self.module.types.signature(function_type) else { return };
        self.ops.set(Key::FunctionType, Attr::Type(ty(function_type)));
        let mut dicts = SmallVec::<[Attr; 8]>::new();
        for (index, &param) in signature.params.iter().enumerate() {
            let site = Site::Parameter(self.global, index as u32);
            dicts.push(self.take_declared(attributes.param(index), param, site, is_kernel));
        }
        self.set_dicts(Key::ArgAttrs, &dicts);
        let site = Site::Result(self.global);
        if signature.result == TypeId::VOID {
            return self.lose_attribute_set(attributes.result, site);
        }
        let dict = self.take_declared(attributes.result, signature.result, site, false);
        self.set_dicts(Key::ResAttrs, &[dict]);
    }

    /// On a function, though not on a call, MLIR takes some attributes only on a pointer, and no
    /// `alignstack` on a result.
    fn take_declared(&mut self, set: AttrSetId, of: TypeId, site: Site, is_kernel: bool) -> Attr {
        let (cx, attributes) = (self.cx, &self.module.attributes[set]);
        let is_pointer = matches!(self.module.types[of], Type::Ptr(_));
        let is_rejected = |kind: AttrKind| match kind {
            AttrKind::Align | AttrKind::NoFree | AttrKind::WriteOnly => !is_pointer,
            AttrKind::AlignStack => {
                matches!(site, Site::Result(_))
                    || !is_pointer && !cx.has(Feature::StackAlignedValues)
            }
            _ => false,
        };
        let has_rejected = attributes
            .iter()
            .any(|it| matches!(it, Attribute::Known(kind, _) if is_rejected(*kind)));
        let targets = if is_kernel && self.has_target_attribute(set) { ON_PARAMETERS } else { &[] };
        if !has_rejected && targets.is_empty() {
            return self.take_dict(set, site);
        }
        let made = value_attrs(
            &mut self.ops.pool,
            cx.module,
            cx.release,
            attributes,
            targets,
            is_rejected,
        );
        self.lose_attributes(set, made.lost, site);
        made.dict
    }

    fn take_function_attachments(&mut self, has_body: bool) {
        let module = self.module;
        // It is in the function's location, and `metadata` answers for it.
        self.left.keep(MdKind::Dbg);
        if let Some([kind, count, imports @ ..]) =
            self.left.attachment(MdKind::Prof).and_then(|value| module.metadata.tuple(value))
            && module.md_text(*kind) == Some(b"function_entry_count")
            && let Some(count) = module.md_int(*count).filter(|_| has_body)
        {
            self.ops.set(Key::EntryCount, Attr::I64(count as i64));
            self.left.keep(MdKind::Prof);
            if !imports.is_empty() {
                self.lose(Lost::Property(Property::ImportedFunctions));
            }
        }
        for (position, attachment) in self.left.attachments.iter().enumerate() {
            if let AttachmentKind::Custom(name) = attachment.kind
                && let Some((key, value)) =
                    self.kernel_attachment(&module.texts[name], attachment.value)
                && self.left.keep_custom(position)
            {
                self.ops.set(key, value);
            }
        }
        self.lose_leftovers();
    }

    /// The property for one of the attachments that OpenCL puts on a kernel, which has its name.
    fn kernel_attachment(&mut self, name: &[u8], value: MdValue) -> Option<(Key, Attr)> {
        let (module, pool) = (self.module, &mut self.ops.pool);
        let keys =
            [Key::SubGroupSize, Key::VecTypeHint, Key::WorkGroupSize, Key::WorkGroupSizeHint];
        let key = keys.into_iter().find(|key| key.name().as_bytes() == name)?;
        let operands =
            module.metadata.tuple(value).filter(|_| llvm::FUNC.has(key, self.cx.release))?;
        let number = |operand: &MdValue| i32::try_from(module.md_int(*operand)?).ok();
        let value = match (key, operands) {
            (Key::SubGroupSize, [size]) => Attr::i32(number(size)?),
            (Key::VecTypeHint, [MdValue::Const(sample), signed]) => {
                let hint = Some(module.constants[*sample].ty);
                let hint =
                    hint.filter(|&hint| !is_lacking(&module.types, hint, self.cx.options))?;
                let signed = (number(signed)? != 0).then_some(Attr::Bool(true));
                pool.node(&nodes::VEC_TYPE_HINT, [Attr::Type(ty(hint))].into_iter().chain(signed))
            }
            (Key::WorkGroupSize | Key::WorkGroupSizeHint, [_, ..]) => {
                let sizes = operands.iter().map(number).collect::<Option<Vec<i32>>>()?;
                pool.ints(op::TypeId::I32, sizes.into_iter().map(i64::from))
            }
            _ => return None,
        };
        Some((key, value))
    }
}

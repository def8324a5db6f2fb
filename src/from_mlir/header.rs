//! What a module says of itself: target, data layout, assembly, named metadata and flags.

use std::fmt::Write;

use super::{Builder, Built, Unread};
use crate::diag::Code;
use crate::ir::layout::DataLayout;
use crate::ir::{MdValue, NamedMetadata, Text, Type, TypeId};
use crate::mlir::dialect::{Key, Opcode, discardable, layout_key, nodes};
use crate::mlir::document::{Attr, Dense, Entry, Loc, NodeId, Operation};
use crate::vocabulary::dialect_metadata::rows::{
    cgprofile_entry, module_flag, profile_summary, profile_summary_detailed,
};
use crate::vocabulary::dialect_metadata::{FLAG_BEHAVIOURS, NamedMd, PROFILE_COUNTS};

impl<'d, 'a> Builder<'d, 'a> {
    /// Reads the module's own attributes, and gives what stands in it.
    pub(super) fn header(&mut self) -> Built<&'d [Operation]> {
        let document = self.document;
        match &document.code.outermost[..] {
            [module, rest @ ..] if module.code() == Opcode::Module => {
                if let Some(next) = rest.first() {
                    return Err(self.refusal(next, Code::Unsupported, "stands outside the module"));
                }
                self.module_attributes(module)?;
                match document.blocks(module) {
                    [] => Ok(&[]),
                    [block] if module.regions.len == 1 => Ok(document.operations(block)),
                    _ => Err(self.misshapen(module)),
                }
            }
            contents => Ok(contents),
        }
    }

    fn module_attributes(&mut self, module: &Operation) -> Built {
        let document = self.document;
        let unread = &mut self.enter(module);
        let text = |attr| document.string(attr);
        let texts = |attr| document.strings(attr);

        self.module.triple = self.optional(unread, discardable::TARGET_TRIPLE, text)?;
        self.module.asm =
            self.optional(unread, discardable::MODULE_ASM, texts)?.unwrap_or_default();
        let spec = unread.take(discardable::DL_SPEC);
        self.module.data_layout =
            match (self.optional(unread, discardable::DATA_LAYOUT, text)?, spec) {
                (None, Some(spec)) => {
                    let layout = self
                        .layout_string(spec)
                        .ok_or_else(|| self.malformed(discardable::DL_SPEC));
                    Some(layout?.into_bytes().into())
                }
                (written, _) => written,
            };
        let written = self.module.data_layout.as_deref().unwrap_or_default();
        self.layout = DataLayout::parse(written).map_err(|why| self.fault(Code::InvalidIr, why))?;

        for name in [NamedMd::Ident, NamedMd::Commandline] {
            if let Some(text) = self.optional(unread, name.mlir(), text)? {
                self.add_named_strings(name, vec![text]);
            }
        }
        let libraries = self.optional(unread, NamedMd::DependentLibraries.mlir(), texts)?;
        for library in libraries.unwrap_or_default() {
            self.add_named_strings(NamedMd::DependentLibraries, vec![library]);
        }
        unread.take(Key::SymName);
        self.leave(unread, "module");

        // An importer puts the name of the source file in the module's location, at line zero.
        if let Some(location) = module.location
            && let Loc::Place { line: 0, scope: None, .. } = document.locations[location].kind
        {
            self.module.source_filename = document.location_text(location);
        }
        Ok(())
    }

    /// LLVM's spelling of a `#dlti.dl_spec`.
    fn layout_string(&mut self, spec: Attr) -> Option<String> {
        let document = self.document;
        let mut params = document.params(document.node(spec, nodes::LAYOUT.name)?).iter();
        let (mut named, mut typed) = (String::new(), String::new());
        while let Some(param) = params.next() {
            let (key, value) = match document.node(param.value, nodes::LAYOUT_ENTRY.name) {
                Some(entry) => match document.params(entry) {
                    [key, value] => (key.value, value.value),
                    _ => return None,
                },
                None => (param.value, params.next()?.value),
            };
            match key {
                Attr::Type(ty) => self.type_layout(&mut typed, self.ty(ty), value)?,
                _ => self.named_layout(&mut named, document.word(key)?, value)?,
            }
        }
        Some((named + &typed).trim_start_matches('-').to_owned())
    }

    fn named_layout(&self, out: &mut String, key: &[u8], value: Attr) -> Option<()> {
        let document = self.document;
        let mut unless_zero = |prefix: &str, value| match document.number::<u64>(value)? {
            0 => Some(()),
            number => write!(out, "-{prefix}{number}").ok(),
        };
        match str::from_utf8(key).ok()? {
            layout_key::PROGRAM_MEMORY_SPACE => unless_zero("P", value),
            layout_key::GLOBAL_MEMORY_SPACE => unless_zero("G", value),
            layout_key::ALLOCA_MEMORY_SPACE => unless_zero("A", value),
            layout_key::STACK_ALIGNMENT => unless_zero("S", value),
            layout_key::DEFAULT_MEMORY_SPACE => Some(()),
            layout_key::FUNCTION_POINTER_ALIGNMENT => {
                let node = document.node(value, nodes::FUNCTION_POINTER_ALIGNMENT.name)?;
                let depends = document.param(node, "function_dependent") == Some(Attr::Bool(true));
                unless_zero(if depends { "Fn" } else { "Fi" }, document.params(node).first()?.value)
            }
            layout_key::ENDIANNESS => {
                out.write_str(if document.word(value)? == b"big" { "-E" } else { "-e" }).ok()
            }
            layout_key::MANGLING_MODE => {
                write!(out, "-m:{}", str::from_utf8(document.word(value)?).ok()?).ok()
            }
            layout_key::LEGAL_INT_WIDTHS => {
                let widths = document
                    .array(value)?
                    .iter()
                    .map(|&width| Some(document.integer(width)?.to_string()));
                write!(out, "-n{}", widths.collect::<Option<Vec<_>>>()?.join(":")).ok()
            }
            _ => None,
        }
    }

    fn type_layout(&mut self, out: &mut String, ty: TypeId, value: Attr) -> Option<()> {
        let document = self.document;
        // The width of `index`, which LLVM has no word for, is a plain integer.
        let Attr::Dense(dense) = value else { return document.integer(value).map(drop) };
        let Dense { len: len @ ..=4, element, .. } = document.dense[dense] else { return None };
        let list = self.module.types.intern(Type::Array { len, element: self.ty(element) });
        let list = self.constant(value, list).ok()?;
        let numbers = (0..len).map(|index| {
            self.member(list, index).and_then(|id| self.module.constants[id].as_int())
        });
        let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
        let (letter, bits) = match (&self.module.types[ty], &numbers[..]) {
            (Type::Ptr(space), &[size, abi, preferred, ref index @ ..]) => {
                let index = index.first().unwrap_or(&size);
                return write!(out, "-p{space}:{size}:{abi}:{preferred}:{index}").ok();
            }
            (Type::Int(bits), _) => ('i', *bits),
            (Type::Float(kind), _) => ('f', kind.bits()),
            _ => return None,
        };
        match numbers[..] {
            [abi, preferred] if abi != preferred => {
                write!(out, "-{letter}{bits}:{abi}:{preferred}").ok()
            }
            [abi] | [abi, _] => write!(out, "-{letter}{bits}:{abi}").ok(),
            _ => None,
        }
    }

    /// Adds an operand to `!name`.
    pub(super) fn add_named(&mut self, name: &'static str, operand: MdValue) {
        let (name, offset) = (Text::Borrowed(name.as_bytes()), self.offset);
        let named = &mut self.module.metadata.named;
        match named.iter_mut().find(|named| named.name == name) {
            Some(named) => named.operands.push(operand),
            None => named.push(NamedMetadata { name, operands: vec![operand], offset }),
        }
    }

    fn add_named_strings(&mut self, name: NamedMd, strings: Vec<Text<'a>>) {
        let items: Vec<_> =
            strings.into_iter().map(|text| MdValue::Text(self.text(text))).collect();
        let tuple = self.tuple(&items);
        self.add_named(name.ll(), tuple);
    }

    pub(super) fn linker_options(&mut self, unread: &mut Unread<'_, '_>) -> Built {
        let options =
            self.required(unread, Key::LinkerOptions, |attr| self.document.strings(attr))?;
        self.add_named_strings(NamedMd::LinkerOptions, options);
        Ok(())
    }

    pub(super) fn module_flags(&mut self, unread: &mut Unread<'_, '_>) -> Built {
        let document = self.document;
        for &flag in self.required(unread, Key::ModuleFlags, |attr| document.array(attr))? {
            let params = document.metadata(flag, module_flag::ROW).map(|n| document.params(n));
            let Some([behaviour, key, value]) = params else {
                return Err(self.malformed(Key::ModuleFlags));
            };
            let (Some(behaviour), Some(key)) =
                (document.case(behaviour.value, &FLAG_BEHAVIOURS), document.string(key.value))
            else {
                return Err(self.malformed(Key::ModuleFlags));
            };
            let value = self.flag_value(value.value).ok_or_else(|| self.malformed(&key))?;
            self.add_flag(behaviour as i64 + 1, key, value);
        }
        Ok(())
    }

    pub(super) fn add_flag(&mut self, behaviour: i64, key: Text<'a>, value: MdValue) {
        let items = [self.md_int(TypeId::I32, behaviour), MdValue::Text(self.text(key)), value];
        let flag = self.tuple(&items);
        self.add_named(NamedMd::ModuleFlags.ll(), flag);
    }

    fn flag_value(&mut self, value: Attr) -> Option<MdValue> {
        let document = self.document;
        match value {
            Attr::String(_) => self.md_text(value),
            Attr::Node(_) => self.profile_summary(document.metadata(value, profile_summary::ROW)?),
            Attr::Array(_) => {
                let edges = document.array(value)?.iter().map(|&edge| self.call_graph_edge(edge));
                let edges = edges.collect::<Option<Vec<_>>>()?;
                Some(self.tuple(&edges))
            }
            _ => self.md_number(TypeId::I32, value),
        }
    }

    fn call_graph_edge(&mut self, edge: Attr) -> Option<MdValue> {
        use cgprofile_entry::*;
        let edge = self.document.metadata(edge, ROW)?;
        let [caller, callee, calls] = self.document.fields(edge, ROW, [from, to, count]);
        let mut end = |symbol| match symbol {
            Some(symbol) => self.address_of(symbol).ok().map(MdValue::Const),
            None => Some(MdValue::Null),
        };
        let items = [end(caller)?, end(callee)?, self.md_number(TypeId::I64, calls?)?];
        Some(self.tuple(&items))
    }

    fn profile_summary(&mut self, summary: NodeId) -> Option<MdValue> {
        let document = self.document;
        let keys = [profile_summary::format, profile_summary::partial_profile_ratio];
        let [format, ratio] = document.fields(summary, profile_summary::ROW, keys);
        let format = MdValue::Text(self.text(document.word(format?)?.into()));
        let mut rows = vec![self.keyed_tuple("ProfileFormat", &[format])];
        for (name, key, _) in PROFILE_COUNTS {
            if let Some(count) = document.param(summary, key) {
                let count = self.md_number(TypeId::I64, count)?;
                rows.push(self.keyed_tuple(name, &[count]));
            }
        }
        if let Some(ratio) = ratio {
            let ratio = self.md_number(TypeId::DOUBLE, ratio)?;
            rows.push(self.keyed_tuple("PartialProfileRatio", &[ratio]));
        }
        let key = profile_summary::ROW.parameters[usize::from(profile_summary::detailed_summary)];
        let details = document.param_lists(summary).find(|list| list[0].key == key.as_bytes());
        let details = details.unwrap_or_default().iter().map(|&Entry { value, .. }| {
            use profile_summary_detailed::*;
            let Attr::Node(detail) = value else { return None };
            let [share, least, many] =
                document.fields(detail, ROW, [cut_off, min_count, num_counts]);
            let counts = [
                self.md_number(TypeId::I32, share?)?,
                self.md_number(TypeId::I64, least?)?,
                self.md_number(TypeId::I32, many?)?,
            ];
            Some(self.tuple(&counts))
        });
        let details = details.collect::<Option<Vec<_>>>()?;
        let details = self.tuple(&details);
        rows.push(self.keyed_tuple("DetailedSummary", &[details]));
        Some(self.tuple(&rows))
    }
}

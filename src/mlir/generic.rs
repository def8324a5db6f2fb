//! Prints a document in the generic syntax of MLIR 22. Names and aliases stay as they were.

use rustc_hash::FxHashMap;

use super::document::{
    Aliased, Attr, Block, Dense, DenseData, Document, Entry, LocId, Operation, Span, ValueId,
};
use super::opcode::Opcode;
use crate::emit::text::{push_int, push_string};
use crate::ir::{Entity, Fields, Run, Type, TypeId, Types};

struct Printer<'d, 'a> {
    document: &'d Document<'a>,
    types: &'d Types<'a>,
    attribute_aliases: FxHashMap<(u8, u32), Span>,
    type_aliases: FxHashMap<TypeId, Span>,
    out: Vec<u8>,
}

/// What tells an attribute that is worth an alias from all others.
fn identity(attr: Attr) -> Option<(u8, u32)> {
    match attr {
        Attr::Array(run) if run.len > 0 => Some((0, run.first)),
        Attr::Dict(run) if run.len > 0 => Some((1, run.first)),
        Attr::Dense(id) => Some((2, id.index() as u32)),
        Attr::Node(id) => Some((3, id.index() as u32)),
        Attr::Location(id) => Some((4, id.index() as u32)),
        _ => None,
    }
}

fn is_bare(name: &[u8]) -> bool {
    matches!(super::parse::token::bare_id(name), Ok((_, word)) if word == name)
}

pub fn print(document: &Document<'_>, types: &Types<'_>) -> Vec<u8> {
    let mut printer = Printer {
        document,
        types,
        attribute_aliases: FxHashMap::default(),
        type_aliases: FxHashMap::default(),
        out: Vec::with_capacity(2 * document.source.len()),
    };
    for alias in document.aliases.iter().flatten() {
        let definition = &document.source[alias.name.first as usize..alias.end as usize];
        printer.put(definition.trim_ascii_end()).put("\n");
        match alias.value {
            Aliased::Type(ty) => drop(printer.type_aliases.entry(ty).or_insert(alias.name)),
            Aliased::Attr(attr) => {
                printer.attribute_aliases.extend(identity(attr).zip(Some(alias.name)))
            }
        }
    }
    printer.module();
    printer.out
}

impl<'d, 'a> Printer<'d, 'a> {
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    fn copy(&mut self, span: Span) -> &mut Self {
        self.put(self.document.text(span))
    }

    fn number(&mut self, number: impl itoa::Integer + TryInto<u32>) -> &mut Self {
        push_int(&mut self.out, number);
        self
    }

    fn commas<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            print(self.put(if index == 0 { "" } else { ", " }), item);
        }
        self
    }

    fn module(&mut self) {
        let document = self.document;
        let entries = document.module.iter().flat_map(|module| document.attributes(module));
        let (name, attributes): (Vec<_>, _) = entries.partition(|entry| entry.key == b"sym_name");
        self.put("\"builtin.module\"()").dictionary(" <{", name, "}>").put(" ({\n");
        if document.top_level.is_empty() {
            self.put("^bb0:\n");
        }
        for top_level in &document.top_level {
            self.operation(&top_level.operation, &document.blocks[top_level.blocks.range()], "  ");
        }
        self.put("})").dictionary(" {", attributes, "}").put(" : () -> ()");
        self.location(document.module.and_then(|module| module.location)).put("\n");
    }

    /// Rule `generic_operation`. `blocks` are its own or, if it has no region, those around it.
    fn operation(&mut self, operation: &Operation, blocks: &[Block], indent: &str) {
        let document = self.document;
        let result = operation.result.map(|result| document.values[result]);
        self.put(indent);
        if let Some(result) = result.filter(|result| result.name.len > 0) {
            self.put("%").copy(result.name).put(" = ");
        }
        let successors = document.successors(operation);
        let own = document.operands(operation.operands);
        let (own, bundled) = own.split_at(own.len().saturating_sub(self.bundled(operation)));
        let passed = successors.iter().flat_map(|successor| document.operands(successor.operands));
        let operands: Vec<ValueId> = own.iter().chain(passed).chain(bundled).copied().collect();
        self.put("\"").copy(operation.name).put("\"(");
        self.commas(&operands, |p, &value| p.put("%").copy(document.values[value].name)).put(")");
        if !successors.is_empty() {
            self.put("[").commas(successors, |p, to| p.label(&blocks[to.block as usize])).put("]");
        }

        // What has no dialect's name before it is the operation's own.
        let (mut properties, attributes): (Vec<&Entry<'a>>, Vec<_>) =
            document.attributes(operation).partition(|entry| !entry.key.contains(&b'.'));
        properties.sort_by_key(|entry| entry.key);
        let implied = self.implied_properties(operation, own.len(), bundled.len());
        if !properties.is_empty() || !implied.is_empty() {
            let comma = if properties.is_empty() || implied.is_empty() { "" } else { ", " };
            self.put(" <{")
                .commas(properties, Self::entry)
                .put(comma)
                .put(implied.join(", "))
                .put("}>");
        }
        if operation.opcode.has_region() {
            self.put(" ({\n").region(blocks).put(indent).put("})");
        }
        self.dictionary(" {", attributes, "}").put(" : (");
        self.commas(&operands, |p, &value| p.ty(document.values[value].ty)).put(") -> ");
        match result {
            Some(result) => self.ty(result.ty),
            None => self.put("()"),
        };
        self.location(operation.location).put("\n");
    }

    /// How many operands belong to bundles.
    fn bundled(&self, operation: &Operation) -> usize {
        let document = self.document;
        let sizes =
            document.attribute(operation, "op_bundle_sizes").and_then(|a| document.array(a));
        let sizes = sizes.unwrap_or_default().iter().filter_map(|&size| document.number(size));
        sizes.fold(0, usize::saturating_add)
    }

    /// The properties that generic syntax needs and custom syntax does without.
    fn implied_properties(&self, operation: &Operation, own: usize, bundled: usize) -> Vec<String> {
        let successors = self.document.successors(operation).iter();
        let passed: Vec<usize> = successors.map(|to| to.operands.len as usize).collect();
        let sizes = |sizes: &[usize]| {
            let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
            format!("array<i32{}{}>", if sizes.is_empty() { "" } else { ": " }, sizes.join(", "))
        };
        let segments = |own_sizes: &[usize]| ("operandSegmentSizes", sizes(own_sizes));
        let no_bundles = || ("op_bundle_sizes", sizes(&[]));
        let implied = match (operation.opcode, &passed[..]) {
            (Opcode::Call | Opcode::CallIntrinsic, _) => {
                vec![no_bundles(), segments(&[own, bundled])]
            }
            (Opcode::Invoke, &[normal, unwind]) => {
                vec![no_bundles(), segments(&[own, normal, unwind, bundled])]
            }
            (Opcode::CondBr, &[then, otherwise]) => vec![segments(&[own, then, otherwise])],
            (Opcode::Switch, [default, cases @ ..]) => vec![
                ("case_operand_segments", sizes(cases)),
                segments(&[own, *default, cases.iter().sum()]),
            ],
            (Opcode::IndirectBr, _) => vec![("indbr_operand_segments", sizes(&passed))],
            (Opcode::Global | Opcode::Alias | Opcode::IFunc, _) => {
                vec![("linkage", "#llvm.linkage<external>".to_owned())]
            }
            (Opcode::Intrinsic, _) if self.document.text(operation.name) == b"llvm.intr.assume" => {
                vec![no_bundles()]
            }
            _ => Vec::new(),
        };
        let missing = implied
            .into_iter()
            .filter(|(key, _)| self.document.attribute(operation, key).is_none());
        missing.map(|(key, value)| format!("{key} = {value}")).collect()
    }

    fn region(&mut self, blocks: &[Block]) -> &mut Self {
        let document = self.document;
        for (index, block) in blocks.iter().enumerate() {
            if block.args.len > 0 {
                // An entry block may have no label, and needs one that no other block has.
                let longest = || blocks.iter().map(|block| block.label.len as usize).max();
                match block.label.len {
                    0 if blocks.iter().all(|other| document.text(other.label) != b"bb0") => {
                        self.put("  ^bb0")
                    }
                    0 => self.put("  ^bb").put("0".repeat(longest().unwrap_or(0))),
                    _ => self.put("  ").label(block),
                };
                self.put("(").commas(document.operands(block.args), |p, &arg| {
                    let arg = document.values[arg];
                    p.put("%").copy(arg.name).put(": ").ty(arg.ty).location(arg.location)
                });
                self.put("):\n");
            } else if index > 0 {
                self.put("  ").label(block).put(":\n");
            }
            for operation in document.operations(block) {
                self.operation(operation, blocks, "    ");
            }
        }
        self
    }

    fn label(&mut self, block: &Block) -> &mut Self {
        self.put("^").copy(block.label)
    }

    fn location(&mut self, location: Option<LocId>) -> &mut Self {
        let Some(id) = location else { return self };
        let alias = identity(Attr::Location(id)).and_then(|key| self.attribute_aliases.get(&key));
        let text = alias.copied().unwrap_or(self.document.locations[id].text);
        self.put(" loc(").copy(text).put(")")
    }

    fn dictionary(&mut self, open: &str, entries: Vec<&Entry<'a>>, close: &str) -> &mut Self {
        if entries.is_empty() {
            self
        } else {
            self.put(open).commas(entries, Self::entry).put(close)
        }
    }

    fn entry(&mut self, entry: &Entry<'a>) -> &mut Self {
        let quote = if is_bare(entry.key) || entry.key.is_empty() { "" } else { "\"" };
        self.put(quote).put(entry.key).put(quote);
        match entry.value {
            Attr::Unit => self,
            value => self.put(if entry.key.is_empty() { "" } else { " = " }).attribute(value),
        }
    }

    fn items(&mut self, run: Run) -> &mut Self {
        self.commas(&self.document.items[run.range()], |p, &item| p.attribute(item))
    }

    fn typed(&mut self, ty: Option<TypeId>) -> &mut Self {
        if let Some(ty) = ty { self.put(" : ").ty(ty) } else { self }
    }

    fn attribute(&mut self, attr: Attr) -> &mut Self {
        let document = self.document;
        if let Some(&alias) = identity(attr).and_then(|key| self.attribute_aliases.get(&key)) {
            return self.copy(alias);
        }
        match attr {
            Attr::Unit => self.put("unit"),
            Attr::Bool(value) => self.put(if value { "true" } else { "false" }),
            Attr::Int(value, ty) => self.number(value).typed(ty),
            Attr::Number(text, ty) => self.copy(text).typed(ty),
            Attr::String(text) => self.put("\"").copy(text).put("\""),
            Attr::Word(word) => self.copy(word),
            Attr::Symbol(name) if is_bare(document.text(name)) => self.put("@").copy(name),
            Attr::Symbol(name) => self.put("@\"").copy(name).put("\""),
            Attr::NestedSymbol(run) => {
                for (index, &name) in document.items[run.range()].iter().enumerate() {
                    self.put(if index == 0 { "" } else { "::" }).attribute(name);
                }
                self
            }
            Attr::Type(ty) => self.ty(ty),
            Attr::Array(run) => self.put("[").items(run).put("]"),
            Attr::DenseArray(run, ty) => self
                .put("array<")
                .ty(ty)
                .put(if run.len == 0 { "" } else { ": " })
                .items(run)
                .put(">"),
            Attr::Dict(run) => {
                self.put("{").commas(&document.entries[run.range()], Self::entry).put("}")
            }
            Attr::Dense(id) => match document.dense[id] {
                dense @ Dense { data: DenseData::Listed(run), text: Run { len: 0, .. }, .. } => {
                    self.put("dense<[").items(run).put("]> : vector<").number(dense.len);
                    self.put("x").ty(dense.element).put(">")
                }
                dense => self.copy(dense.text),
            },
            Attr::Node(id) => {
                let node = document.nodes[id];
                self.put("#").put(node.name).copy(node.body);
                if node.body.len == 0 && node.params.len > 0 {
                    self.put("<").commas(document.params(id), Self::entry).put(">");
                }
                self
            }
            Attr::Distinct(id) => self.put("distinct[").number(id).put("]<>"),
            Attr::Location(id) => self.put("loc(").copy(document.locations[id].text).put(")"),
        }
    }

    fn ty(&mut self, ty: TypeId) -> &mut Self {
        self.prefixed_type(ty, "!llvm.")
    }

    /// A type within one of the dialect's, where the dialect's name is left out.
    fn inner_type(&mut self, ty: &TypeId) -> &mut Self {
        self.prefixed_type(*ty, "")
    }

    fn prefixed_type(&mut self, ty: TypeId, dialect: &str) -> &mut Self {
        if let Some(&alias) = self.type_aliases.get(&ty) {
            return self.copy(alias);
        }
        let types = self.types;
        match &types[ty] {
            Type::Int(bits) | Type::Byte(bits) => self.put("i").number(*bits),
            Type::Float(kind) => self.put(kind.mlir()),
            Type::Vector { len, scalable, element } => {
                let (open, close) = if *scalable { ("vector<[", "]x") } else { ("vector<", "x") };
                self.put(open).number(*len).put(close).ty(*element).put(">")
            }
            Type::Void => self.put(dialect).put("void"),
            Type::Label => self.put(dialect).put("label"),
            Type::Metadata => self.put(dialect).put("metadata"),
            Type::Token => self.put(dialect).put("token"),
            Type::X86Amx => self.put(dialect).put("x86_amx"),
            Type::Ptr(0) => self.put(dialect).put("ptr"),
            Type::Ptr(space) => self.put(dialect).put("ptr<").number(*space).put(">"),
            Type::Array { len, element } => {
                self.put(dialect).put("array<").number(*len).put(" x ").inner_type(element).put(">")
            }
            Type::Struct(fields) => self.put(dialect).put("struct<").fields(Some(fields)),
            Type::Named(id) => {
                let named = &types.structs[*id];
                push_string(
                    &mut self.put(dialect).put("struct<").out,
                    named.name.text().unwrap_or_default(),
                );
                self.put(", ").fields(named.fields.as_ref())
            }
            Type::Function(signature) => {
                self.put(dialect).put("func<").inner_type(&signature.result).put(" (");
                let dots = if signature.params.is_empty() { "..." } else { ", ..." };
                self.commas(&signature.params, Self::inner_type);
                self.put(if signature.variadic { dots } else { "" }).put(")>")
            }
            Type::Target(target) => {
                push_string(&mut self.put(dialect).put("target<").out, &target.name);
                target.types.iter().for_each(|ty| _ = self.put(", ").inner_type(ty));
                target.integers.iter().for_each(|&integer| _ = self.put(", ").number(integer));
                self.put(">")
            }
        }
    }

    fn fields(&mut self, fields: Option<&Fields>) -> &mut Self {
        let Some(fields) = fields else { return self.put("opaque>") };
        self.put(if fields.packed { "packed (" } else { "(" });
        self.commas(&fields.types, Self::inner_type).put(")>")
    }
}

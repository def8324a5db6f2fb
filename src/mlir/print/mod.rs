//! Prints operation records as text, in the custom or the generic syntax of one release.

mod attr;
mod custom;
mod generic;
mod line;
mod number;
mod odd;
mod raised;
mod script;
mod stock;
mod types;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use self::attr::MOST_DECIMAL_ELEMENTS;
use self::script::Scripts;
use super::metadata::Names;
use super::op::{
    Attr, BlockId, Dense, Location, Name, OpId, Ops, Pool, SharedId, Tables, TypeId, ValueId,
};
use super::pen::Piece;
use crate::arena::{Arena, Run};
use crate::mlir::lexical::{append, push_marked, push_start, push_string, push_word};
use crate::vocabulary::release::MlirVersion;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub release: MlirVersion,
    /// As MLIR's own printer: values and blocks numbered, no aliases but for metadata, every
    /// integer with its type, and some of what is implied spelled out.
    pub stock: bool,
    pub generic: bool,
}

/// The printer of text. It spells each type and shared attribute once.
pub struct Text<'t> {
    tables: &'t Tables<'t>,
    names: &'t Names,
    style: Style,
    /// Each is a stretch of `spellings`.
    types: Arena<TypeId, Run>,
    shared: Arena<SharedId, Run>,
    /// The same as `types`, where that is short.
    short_types: Arena<TypeId, Option<Piece>>,
    spellings: Vec<u8>,
    /// The lines that define the aliases of both.
    aliases: Vec<u8>,
    scripts: Scripts,
}

/// Appends types and attributes.
struct Speller<'s> {
    text: &'s Text<'s>,
    pool: &'s Pool<'s>,
    /// Taken from `home` for a while: behind a second reference, its length is read anew for each word.
    out: Vec<u8>,
    home: &'s mut Vec<u8>,
}

impl Drop for Speller<'_> {
    fn drop(&mut self) {
        std::mem::swap(self.home, &mut self.out);
    }
}

/// Appends operations.
struct Lines<'s> {
    to: Speller<'s>,
    ops: &'s Ops<'s>,
    /// How many regions are around the operation in hand.
    depth: usize,
}

impl<'t> Text<'t> {
    pub fn new(tables: &'t Tables<'t>, names: &'t Names, style: Style) -> Self {
        let mut text = Self {
            tables,
            names,
            style,
            types: Arena::filled(Run::default(), tables.types.table.len()),
            shared: Arena::default(),
            short_types: Arena::default(),
            spellings: Vec::new(),
            aliases: Vec::new(),
            scripts: Scripts::default(),
        };
        text.spell_types();
        text.short_types =
            text.types.items.iter().map(|it| Piece::new(&text.spellings[it.range()])).collect();
        text.spell_shared();
        text
    }

    /// One that writes every type and attribute out in full, for text within bytecode.
    pub fn without_aliases(tables: &'t Tables<'t>, names: &'t Names, release: MlirVersion) -> Self {
        let (types, shared, short_types, spellings, aliases, scripts) = Default::default();
        let style = Style { release, stock: false, generic: false };
        Self { tables, names, style, types, shared, short_types, spellings, aliases, scripts }
    }

    pub fn push_type(&self, pool: &Pool<'_>, ty: TypeId, out: &mut Vec<u8>) {
        self.speller(pool, out).ty(ty);
    }

    pub fn push_attr(&self, pool: &Pool<'_>, attr: Attr, out: &mut Vec<u8>) {
        self.speller(pool, out).attr(attr);
    }

    /// Appends the type of `dense`.
    pub fn push_shape(&self, pool: &Pool<'_>, dense: &Dense, out: &mut Vec<u8>) {
        self.speller(pool, out).shape(dense);
    }

    fn spell_shared(&mut self) {
        let tables = self.tables;
        let mut named = IndexSet::<Vec<u8>, FxBuildHasher>::default();
        let mut out = Vec::new();
        for shared in &tables.shared.items {
            self.speller(&tables.pool, &mut out).attr(shared.value);
            if let Some(stem) = shared.stem.filter(|_| !self.style.stock) {
                let (number, is_new) = named.insert_full(std::mem::take(&mut out));
                append!(&mut out, "#", stem, number);
                if is_new {
                    append!(&mut self.aliases, &out[..], " = ", &named[number][..], "\n");
                }
            }
            self.shared.push(Run::append(&mut self.spellings, out.drain(..)));
        }
    }

    fn lines<'s>(&'s self, ops: &'s Ops<'s>, out: &'s mut Vec<u8>, depth: usize) -> Lines<'s> {
        Lines { to: self.speller(&ops.pool, out), ops, depth }
    }

    fn speller<'s>(&'s self, pool: &'s Pool<'s>, home: &'s mut Vec<u8>) -> Speller<'s> {
        Speller { text: self, pool, out: std::mem::take(home), home }
    }
}

/// A module is printed piece by piece. Its metadata goes through [`super::metadata::Definitions`],
/// between `tables` and `open`.
impl Text<'_> {
    /// Appends the definitions of the types and attributes that the [`Tables`] hold.
    pub fn tables(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.aliases);
    }

    /// Appends what goes before the operations of `module`, of whose region it only asks
    /// whether that has a block.
    pub fn open(&self, ops: &mut Ops<'_>, module: OpId, out: &mut Vec<u8>) {
        if self.style.stock {
            stock::show_triple(ops, module);
        }
        let (mut lines, module) = (self.lines(ops, out, 0), &ops.ops[module]);
        if self.style.generic {
            lines.generic_head(module);
            // The label makes a block of a region that may have no operations.
            lines.put(if ops.regions_of(module).all(<[_]>::is_empty) {
                " ({\n^bb0:\n"
            } else {
                " ({\n"
            });
        } else {
            lines.header(module);
            lines.put(" {\n");
        }
    }

    /// Appends an operation that stands directly in the module. The stock style changes its record.
    pub fn operation(&self, ops: &mut Ops<'_>, root: OpId, out: &mut Vec<u8>) {
        if self.style.stock {
            stock::restyle(ops, root, self.style.release);
        }
        self.lines(ops, out, 1).operations(&[root]);
    }

    pub fn close(&self, ops: &Ops<'_>, module: OpId, out: &mut Vec<u8>) {
        let (mut lines, module) = (self.lines(ops, out, 0), &ops.ops[module]);
        lines.put("}");
        if self.style.generic {
            lines.put(")");
            lines.generic_tail(module);
        }
        lines.location(module.location);
        lines.put("\n");
    }
}

trait Put: Sized {
    fn out(&mut self) -> &mut Vec<u8>;

    #[inline(always)]
    fn put(&mut self, text: &str) {
        append!(self.out(), text);
    }

    /// Appends `items`, with a comma between each two.
    #[inline(always)]
    fn each<T>(&mut self, items: impl IntoIterator<Item = T>, mut put: impl FnMut(&mut Self, T)) {
        let mut comma_len = 0;
        for item in items {
            push_start::<2>(self.out(), b", ", std::mem::replace(&mut comma_len, 2));
            put(self, item);
        }
    }
}

impl Put for Speller<'_> {
    #[inline(always)]
    fn out(&mut self) -> &mut Vec<u8> {
        &mut self.out
    }
}

impl Put for Lines<'_> {
    #[inline(always)]
    fn out(&mut self) -> &mut Vec<u8> {
        &mut self.to.out
    }
}

impl Speller<'_> {
    /// Appends a stretch of [`Text::spellings`].
    #[inline(always)]
    fn spelled(&mut self, Run { first, len }: Run) {
        push_start::<32>(&mut self.out, &self.text.spellings[first as usize..], len as usize);
    }
}

impl Lines<'_> {
    #[inline]
    fn indent(&mut self, depth: usize) {
        match depth {
            ..=4 => push_start::<8>(&mut self.to.out, b"        ", 2 * depth),
            _ => self.to.out.resize(self.to.out.len() + 2 * depth, b' '),
        }
    }

    fn location(&mut self, location: Location) {
        match location {
            Location::None => {}
            Location::Unknown => self.put(" loc(unknown)"),
            Location::Alias(alias) => {
                self.put(" loc(");
                self.to.text.names.push(&mut self.to.out, alias);
                self.put(")");
            }
            Location::Line(file, line) => {
                self.put(" loc(");
                push_string(&mut self.to.out, &self.to.pool.texts[file]);
                append!(&mut self.to.out, ":", line, ":0)");
            }
        }
    }

    /// Appends the blocks in braces. The entry has a label only if `shows_entry` and it needs one.
    fn region(&mut self, blocks: &[BlockId], shows_entry: bool) {
        let ops = self.ops;
        self.put("{\n");
        for (index, &block) in blocks.iter().enumerate() {
            let arguments = ops.arguments_of(block);
            if index > 0 || shows_entry && !arguments.is_empty() {
                self.indent(self.depth);
                self.label(block);
                if !arguments.is_empty() {
                    self.put("(");
                    self.each(arguments, |lines, argument| {
                        lines.declare(argument.value);
                        lines.location(argument.location);
                    });
                    self.put(")");
                }
                self.put(":\n");
            }
            self.depth += 1;
            self.operations(ops.ops_of(block));
            self.depth -= 1;
        }
        self.indent(self.depth);
        self.put("}");
    }

    #[inline(always)]
    fn name(&mut self, sigil: u8, name: &Name) {
        match *name {
            Name::Number(number) => push_marked(&mut self.to.out, &[sigil], number),
            _ => self.other_name(sigil, name),
        }
    }

    fn other_name(&mut self, sigil: u8, name: &Name) {
        self.to.out.push(sigil);
        match *name {
            Name::Text(text) => push_word(&mut self.to.out, &self.ops.pool.texts[text]),
            Name::Argument(index) => append!(&mut self.to.out, "arg", index),
            Name::Number(_) | Name::Unused => {}
        }
    }

    #[inline(always)]
    fn label(&mut self, block: BlockId) {
        match &self.ops.blocks[block].name {
            &Name::Number(number) if self.to.text.style.stock => {
                append!(&mut self.to.out, "^bb", number)
            }
            name => self.name(b'^', name),
        }
    }

    #[inline(always)]
    fn value(&mut self, value: ValueId) {
        self.name(b'%', &self.ops.values[value].name);
    }

    #[inline(always)]
    fn type_of(&mut self, value: ValueId) {
        self.to.ty(self.ops.values[value].ty);
    }

    /// Appends `%a: i32`.
    fn declare(&mut self, value: ValueId) {
        self.value(value);
        self.put(": ");
        self.type_of(value);
    }

    fn values(&mut self, values: &[ValueId]) {
        self.each(values, |lines, &value| lines.value(value));
    }

    #[inline]
    fn types_of(&mut self, values: &[ValueId]) {
        self.each(values, |lines, &value| lines.type_of(value));
    }

    /// Appends `%a, %b : i32, f64`.
    fn typed_values(&mut self, values: &[ValueId]) {
        self.values(values);
        self.put(" : ");
        self.types_of(values);
    }
}

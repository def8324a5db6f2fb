//! The state of converting one global, and the pieces that its lines are made of.

use std::sync::LazyLock;

use super::context::Context;
use super::dict::Dict;
use super::edges::Edges;
use super::leftovers::Leftovers;
use super::values::{Name, ValueMap};
use crate::diag::{Code, Findings, Problem};
use crate::emit::text::Append;
use crate::ir::{BlockId, Body, Global, GlobalId, GlobalKind, MdId, Module, Offset, TypeId, Value};

/// Converts globals one at a time, reusing its buffers.
pub struct Writer<'c> {
    pub cx: &'c Context<'c>,
    pub module: &'c Module<'c>,
    pub findings: &'c mut Findings,
    /// Empty while an initializer is converted.
    pub body: &'c Body<'c>,
    /// The global being converted.
    pub global: GlobalId,
    /// Where [`put!`] writes.
    pub text: Vec<u8>,
    /// The operations that make constants, which go before all others.
    pub prelude: Vec<u8>,
    /// The attributes of the operation being written.
    pub dict: Dict,
    pub values: ValueMap,
    pub edges: Edges,
    pub left: Leftovers<'c>,
    /// Whether the function has debug info, so that a missing location must be spelled out.
    pub located: bool,
    refusal: Option<Refusal>,
}

/// The first construct of a global that the dialect has no form for.
pub struct Refusal {
    construct: String,
    offset: Offset,
    release: u32,
}

impl Refusal {
    fn message(&self, global: &Global<'_>) -> String {
        let kind = match global.kind {
            GlobalKind::Variable(_) => "variable",
            GlobalKind::Function(_) => "function",
            GlobalKind::Alias(_) => "alias",
            GlobalKind::IFunc(_) => "ifunc",
        };
        format!(
            "{} has no form in MLIR {}, in {kind} `@{}`",
            self.construct, self.release, global.name
        )
    }

    pub fn into_error(self, global: &Global<'_>) -> Problem {
        Problem::error(Code::Unsupported, self.offset, self.message(global))
            .with_help("`--unsupported declare` keeps it as a declaration and translates the rest")
    }

    pub fn into_warning(self, global: &Global<'_>) -> Problem {
        Problem::warning(
            Code::DeclaredOnly,
            self.offset,
            self.message(global) + ", which is only declared",
        )
    }
}

static NO_BODY: LazyLock<Body<'static>> = LazyLock::new(Body::default);

impl<'c> Writer<'c> {
    pub fn new(cx: &'c Context<'c>, findings: &'c mut Findings) -> Self {
        Self {
            cx,
            module: cx.module,
            findings,
            body: &NO_BODY,
            global: GlobalId::at(0),
            text: Vec::new(),
            prelude: Vec::new(),
            dict: Dict::default(),
            values: ValueMap::default(),
            edges: Edges::default(),
            left: Leftovers::default(),
            located: false,
            refusal: None,
        }
    }

    /// Appends the operation for a global of any kind to `out`.
    pub fn global(&mut self, id: GlobalId, out: &mut Vec<u8>) -> Result<(), Refusal> {
        let global = &self.module.globals[id];
        (self.global, self.body, self.located) = (id, &NO_BODY, false);
        self.values.clear();
        self.text.clear();
        self.prelude.clear();
        match &global.kind {
            GlobalKind::Function(function) => self.function(global, function, out),
            GlobalKind::Variable(variable) => self.variable(global, variable, out),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => self.indirect_symbol(global, out),
        }
        self.refusal.take().map_or(Ok(()), Err)
    }

    /// Notes that the construct being converted has no form. The text is then of no use, so the
    /// caller need not finish it.
    #[cold]
    pub fn refuse(&mut self, construct: impl Into<String>) {
        if self.refusal.as_ref().is_none_or(|first| self.left.offset < first.offset) {
            self.refusal = Some(Refusal {
                construct: construct.into(),
                offset: self.left.offset,
                release: self.cx.release(),
            });
        }
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    /// Writes ` {...}` if any attributes are waiting.
    #[inline]
    pub fn put_dict(&mut self) {
        self.dict.flush(&mut self.text);
    }

    /// Writes `items`, with a comma between each two.
    #[inline]
    pub fn put_each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut put: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                put!(self, ", ");
            }
            put(self, item);
        }
    }

    /// Writes `%a, %b`.
    pub fn put_values(&mut self, values: &[Value]) {
        self.put_each(values, |w, &value| put!(w, value));
    }

    /// Writes `i32, f64`.
    pub fn put_types_of(&mut self, values: &[Value]) {
        self.put_each(values, |w, &value| put!(w, TypeOf(value)));
    }

    /// Writes `%a, %b : i32, f64`.
    pub fn put_typed_values(&mut self, values: &[Value]) {
        self.put_values(values);
        put!(self, " : ");
        self.put_types_of(values);
    }

    /// Starts the line of an operation that defines `result`.
    #[inline]
    pub fn start_line(&mut self, result: Option<Name>) {
        put!(self, "    ");
        if let Some(result) = result {
            put!(self, result, " = ");
        }
    }

    /// Writes ` loc(...)`. Without one, MLIR's parser gives an operation its place in the MLIR
    /// file, and the exporter takes that for a line of the function's source.
    #[inline]
    pub fn put_location(&mut self, location: Option<MdId>) {
        let end = self.text.len();
        self.cx.meta.location(&mut self.text, location);
        if self.located && self.text.len() == end {
            put!(self, " loc(unknown)");
        }
    }

    #[inline]
    pub fn end_line(&mut self, location: Option<MdId>) {
        self.put_location(location);
        self.text.push(b'\n');
    }
}

/// Something that [`put!`] can write.
pub trait Piece {
    fn put(self, writer: &mut Writer<'_>);
}

/// Writes each piece in turn: text, numbers, types, values, blocks, symbols.
macro_rules! put {
    ($writer:expr, $($piece:expr),+ $(,)?) => {{
        $($crate::to_mlir::writer::Piece::put($piece, $writer);)+
    }};
}
pub(crate) use put;

impl<T: Append> Piece for T {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        self.append_to(&mut writer.text);
    }
}

impl Piece for TypeId {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        if let Some(lacking) = writer.cx.types.lacking(self) {
            writer.refuse(lacking);
        }
        writer.cx.types.push(&mut writer.text, self);
    }
}

/// The type of a value.
#[derive(Clone, Copy)]
pub struct TypeOf(pub Value);

impl Piece for TypeOf {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        writer.type_of(self.0).put(writer);
    }
}

impl Piece for Value {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        writer.name_of(self).put(writer);
    }
}

impl Piece for Name {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        writer.text.push(b'%');
        self.push_bare(&mut writer.text, writer.body);
    }
}

/// The name of a block.
#[derive(Clone, Copy)]
pub struct Label(pub Name);

impl Piece for Label {
    fn put(self, writer: &mut Writer<'_>) {
        if writer.cx.stock {
            put!(writer, "^bb")
        } else {
            put!(writer, "^")
        }
        self.0.push_bare(&mut writer.text, writer.body);
    }
}

impl Piece for BlockId {
    fn put(self, writer: &mut Writer<'_>) {
        Label(writer.values.label(self)).put(writer);
    }
}

impl Piece for GlobalId {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        writer.text.extend_from_slice(writer.cx.symbol(self));
    }
}

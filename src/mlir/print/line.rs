//! Prints an operation's line by its script.

use super::script::{Action, Shape};
use super::{Lines, Put, Text};
use crate::arena::Entity;
use crate::mlir::dialect::{DYNAMIC_INDEX, Key, Odd};
use crate::mlir::lexical::{push_int, push_symbol, push_word};
use crate::mlir::op::{Attr, Location, Name, Op, OpId, Ops, Successor, TypeId, ValueId};
use crate::mlir::pen::Pen;

/// Writes the commonest parts of a line itself, and leaves the others to [`Lines`].
pub struct LineWriter<'w> {
    pen: Pen<'w>,
    text: &'w Text<'w>,
    ops: &'w Ops<'w>,
    depth: usize,
}

impl LineWriter<'_> {
    #[inline(always)]
    fn with_lines(&mut self, print: impl FnOnce(&mut Lines<'_>)) {
        #[inline(never)]
        fn print_with(mut lines: Lines<'_>, print: impl FnOnce(&mut Lines<'_>)) {
            print(&mut lines);
        }
        let Self { text, ops, depth, .. } = *self;
        self.pen.lend(|out| print_with(text.lines(ops, out, depth), print));
    }

    #[inline(always)]
    fn operation(&mut self, op: &Op) {
        let ops = self.ops;
        match self.depth {
            depth @ ..=8 => self.pen.cut(&[b' '; 16], 2 * depth),
            depth => self.with_lines(move |lines| lines.indent(depth)),
        }
        let is_bound = match *ops.list(op.results) {
            [] => false,
            [only] if matches!(ops.values[only].name, Name::Unused) => false,
            [only] => {
                self.value(only);
                true
            }
            ref results => {
                self.with_lines(move |lines| lines.values(results));
                true
            }
        };
        self.syntax(op, is_bound);
        match op.location {
            Location::None => self.pen.put(b"\n"),
            Location::Unknown => self.pen.put(b" loc(unknown)\n"),
            Location::Alias(alias) => {
                self.pen.put(b" loc(");
                self.text.names.write(&mut self.pen, alias);
                self.pen.put(b")\n");
            }
            Location::Line(..) => {
                self.with_lines(|lines| lines.location(op.location));
                self.pen.put(b"\n");
            }
        }
    }

    /// Appends all between the names of the results and the location.
    #[inline(always)]
    fn syntax(&mut self, op: &Op, is_bound: bool) {
        let (text, ops) = (self.text, self.ops);
        let (operands, properties) = (ops.list(op.operands), ops.properties_of(op));
        let script = text.scripts.find(Shape::of(op, properties, is_bound), text);
        for cue in &script.cues {
            self.pen.piece(&cue.text);
            let property = move |at: u8| &properties[usize::from(at)].1;
            match cue.action {
                Action::Nothing => {}
                Action::Operand(index) => self.value(operands[usize::from(index)]),
                Action::Operands => self.with_lines(move |lines| lines.values(operands)),
                Action::Successor(index) => {
                    self.successor(ops.successors_of(op)[usize::from(index)])
                }
                Action::Value(at) | Action::Bare(at) => match property(at) {
                    &Attr::Type(ty) => self.ty(ty),
                    &Attr::Alias(alias) => text.names.write(&mut self.pen, alias),
                    attr if matches!(cue.action, Action::Bare(_)) => {
                        self.with_lines(move |lines| lines.to.bare(*attr))
                    }
                    &Attr::Int(small @ 0..=0xffff_ffff, ty) if ty != TypeId::I1 => {
                        self.pen.marked(b"", small as u32);
                        self.pen.put(b" : ");
                        self.ty(ty);
                    }
                    attr => self.with_lines(move |lines| lines.to.attr(*attr)),
                },
                Action::Assigned(at) => self.assigned(property(at)),
                Action::Name(at) => {
                    if let &Attr::String(name) = property(at) {
                        self.pen.lend(|out| push_symbol(out, &ops.pool.texts[name]));
                    }
                }
                Action::Dictionary => {
                    self.with_lines(move |lines| lines.mixed_dictionary(op, &script.listed))
                }
                Action::Properties => self.with_lines(move |lines| lines.generic_properties(op)),
                Action::OperandType(index) => self.type_of(operands[usize::from(index)]),
                Action::ResultType => self.type_of(ops.list(op.results)[0]),
                Action::FunctionType => self.function_type(operands, op),
                Action::Region(index) => {
                    self.with_lines(move |lines| lines.region_of(op, index.into()))
                }
                Action::Odd(Odd::Indices) => self.indices(op),
                Action::Odd(odd) => self.with_lines(move |lines| lines.odd(odd, op)),
                Action::Generic => self.with_lines(move |lines| lines.generic(op)),
            }
        }
    }

    #[inline(always)]
    fn value(&mut self, value: ValueId) {
        let ops = self.ops;
        match ops.values[value].name {
            Name::Number(number) => self.pen.marked(b"%", number),
            Name::Text(text) => {
                self.pen.put(b"%");
                self.pen.lend(|out| push_word(out, &ops.pool.texts[text]));
            }
            _ => self.with_lines(move |lines| lines.value(value)),
        }
    }

    #[inline(always)]
    fn ty(&mut self, ty: TypeId) {
        match self.text.short_types.items.get(ty.index()) {
            Some(Some(piece)) => self.pen.piece(piece),
            _ => self.with_lines(move |lines| lines.to.ty(ty)),
        }
    }

    #[inline(always)]
    fn type_of(&mut self, value: ValueId) {
        self.ty(self.ops.values[value].ty);
    }

    #[inline(always)]
    fn assigned(&mut self, attr: &Attr) {
        let &[Attr::Alias(alias)] = self.ops.pool.items_of(Some(*attr)) else {
            return self.with_lines(move |lines| lines.to.assigned(attr));
        };
        self.pen.put(b" = [");
        self.text.names.write(&mut self.pen, alias);
        self.pen.put(b"]");
    }

    #[inline(always)]
    fn successor(&mut self, to: Successor) {
        match self.ops.blocks[to.block].name {
            Name::Number(number) if to.operands.len == 0 && !self.text.style.stock => {
                self.pen.marked(b"^", number)
            }
            _ => self.with_lines(move |lines| lines.successor(to)),
        }
    }

    /// Appends `(i32, i32) -> i32`.
    #[inline(always)]
    pub fn function_type(&mut self, operands: &[ValueId], op: &Op) {
        self.pen.put(b"(");
        for (place, &operand) in operands.iter().enumerate() {
            self.pen.cut(b", ", 2 * place);
            self.type_of(operand);
        }
        self.pen.put(b") -> ");
        match self.ops.list(op.results) {
            &[only] => self.type_of(only),
            results => self.with_lines(move |lines| {
                lines.put("(");
                lines.types_of(results);
                lines.put(")");
            }),
        }
    }

    /// Appends `[%i, 2]`.
    #[inline(always)]
    pub fn indices(&mut self, op: &Op) {
        let ops = self.ops;
        let mut operands = ops.list(op.operands)[1..].iter();
        self.pen.put(b"[");
        for (place, &index) in ops.pool.ints_of(ops.property(op, Key::Indices)).iter().enumerate() {
            self.pen.cut(b", ", 2 * place);
            let operand = (index == DYNAMIC_INDEX).then(|| operands.next()).flatten();
            match (operand, u32::try_from(index)) {
                (Some(&operand), _) => self.value(operand),
                (None, Ok(small)) => self.pen.marked(b"", small),
                (None, Err(_)) => self.pen.lend(|out| push_int(out, index)),
            }
        }
        self.pen.put(b"]");
    }
}

impl Lines<'_> {
    #[inline(always)]
    pub fn writer(&mut self) -> LineWriter<'_> {
        LineWriter {
            pen: Pen::new(&mut self.to.out),
            text: self.to.text,
            ops: self.ops,
            depth: self.depth,
        }
    }

    /// Appends a line for each.
    #[inline(never)]
    pub fn operations(&mut self, all: &[OpId]) {
        let (ops, mut writer) = (self.ops, self.writer());
        for &op in all {
            writer.operation(&ops.ops[op]);
        }
    }

    /// Appends an operation without results, up to its location.
    pub fn header(&mut self, op: &Op) {
        self.writer().syntax(op, false);
    }
}

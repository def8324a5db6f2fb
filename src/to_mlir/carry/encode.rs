//! Constants, attributes and operands of metadata, as MLIR's builtin attributes.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::Carrier;
use crate::ir::{
    AttrValue, Attribute, ConstExpr, ConstId, ConstKind, Entity, GlobalId, MdId, MdValue, Module,
    Op, TypeId,
};
use crate::mlir::dialect::carrier::{cargo, key, word};
use crate::mlir::op::{self, Attr, Entry, OpId, Ops};
use crate::to_mlir::context::Context;
use crate::to_mlir::types::ty;
use crate::to_mlir::writer::Writer;
use crate::vocabulary::Flags;

/// What it `put`s goes to the operation that is pushed or amended next.
pub struct Encoder<'e, 'c> {
    pub cx: &'c Context<'c>,
    pub module: &'c Module<'c>,
    pub carrier: &'c Carrier,
    pub ops: &'e mut Ops<'c>,
}

impl<'c> Writer<'c> {
    #[inline]
    pub(super) fn encoder(&mut self, carrier: &'c Carrier) -> Encoder<'_, 'c> {
        Encoder { cx: self.cx, module: self.module, carrier, ops: &mut self.ops }
    }
}

pub fn number(id: impl Entity) -> Attr {
    Attr::I64(id.index() as i64)
}

impl<'c> Encoder<'_, 'c> {
    #[inline]
    pub fn put(&mut self, name: &'static str, value: Attr) {
        self.ops.annotate(name, value);
    }

    pub fn put_unit(&mut self, name: &'static str, is_set: bool) {
        if is_set {
            self.put(name, Attr::Unit);
        }
    }

    pub fn put_text(&mut self, name: &'static str, text: Option<&'c [u8]>) {
        if let Some(text) = text {
            let text = self.string(text);
            self.put(name, text);
        }
    }

    pub fn put_word(&mut self, name: &'static str, word: Option<&'static str>) {
        self.put_text(name, word.map(str::as_bytes));
    }

    pub fn put_constant(&mut self, name: &'static str, constant: Option<ConstId>) {
        if let Some(constant) = constant {
            let constant = self.constant(constant);
            self.put(name, constant);
        }
    }

    pub fn put_unless_empty(&mut self, name: &'static str, list: Attr) {
        if !matches!(list, Attr::Array(run) | Attr::Ints(run, _) if run.len == 0) {
            self.put(name, list);
        }
    }

    pub fn put_flags(&mut self, flags: Flags) {
        if !flags.is_empty() {
            let words = self.list(flags.words(), |to, word| to.string(word.as_bytes()));
            self.put(cargo::FLAGS, words);
        }
    }

    /// Gives what has been put to an operation that is already pushed.
    pub fn amend(&mut self, id: OpId) {
        let (_, mut added) = self.ops.claim();
        if added.len == 0 {
            return;
        }
        let own = self.ops.ops[id].attributes;
        self.ops.attributes.extend_from_within(own.range());
        added.len += self.ops.claim().1.len;
        self.ops.ops[id].attributes = added;
    }

    /// Gives what `fill` puts as a dictionary.
    #[inline]
    pub fn dict(&mut self, fill: impl FnOnce(&mut Self)) -> Attr {
        let first = self.ops.attributes.len();
        fill(self);
        self.ops.pool.dict(self.ops.attributes.drain(first..))
    }

    pub fn entry(&mut self, name: &'static str, value: Attr) -> Attr {
        self.ops.pool.dict([Entry { key: name.as_bytes(), value }])
    }

    #[inline]
    pub fn string(&mut self, text: &'c [u8]) -> Attr {
        self.ops.pool.string(text)
    }

    #[inline]
    pub fn array(&mut self, items: impl IntoIterator<Item = Attr>) -> Attr {
        self.ops.pool.array(items)
    }

    #[inline]
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut encode: impl FnMut(&mut Self, T) -> Attr,
    ) -> Attr {
        let items: SmallVec<[Attr; 8]> = items.into_iter().map(|it| encode(self, it)).collect();
        self.array(items)
    }

    pub fn words(&mut self, words: impl IntoIterator<Item = u64>) -> Attr {
        self.ops.pool.ints(op::TypeId::I64, words.into_iter().map(|word| word as i64))
    }

    pub fn symbol(&mut self, global: GlobalId) -> Attr {
        self.ops.pool.symbol(&*self.cx.symbols[global])
    }

    /// Its number, which the table will then have.
    #[inline]
    pub fn node(&mut self, id: MdId) -> Attr {
        self.carrier.named[id].store(true, Ordering::Relaxed);
        number(id)
    }

    /// Where a bare integer is the number of a node.
    #[inline]
    pub fn metadata(&mut self, value: MdValue) -> Attr {
        let module = self.module;
        let digits = match value {
            MdValue::Null => return Attr::Unit,
            MdValue::Node(id) => return self.node(id),
            MdValue::Text(text) => return self.string(&module.texts[text]),
            MdValue::Const(constant) => return self.constant(constant),
            MdValue::Expr(id) => {
                return self.words(module.metadata.expressions[id].iter().copied());
            }
            MdValue::Int(small) => self.ops.pool.string(small.to_string().into_bytes()),
            MdValue::Number(digits) => self.string(&module.texts[digits]),
        };
        self.entry(key::NUMBER, digits)
    }

    pub fn attribute(&mut self, attribute: &'c Attribute<'c>) -> Attr {
        let name = self.string(attribute.name());
        let value = match attribute {
            Attribute::Custom(_, value) => self.string(value),
            Attribute::Known(_, AttrValue::Unit) => return name,
            Attribute::Known(_, AttrValue::Int(number)) => Attr::I64(*number as i64),
            Attribute::Known(_, AttrValue::Type(of)) => Attr::Type(ty(*of)),
            Attribute::Known(_, AttrValue::Range(lower, upper)) => {
                self.list([*lower, *upper], Self::constant)
            }
            Attribute::Known(_, AttrValue::Ranges(ranges)) => {
                self.words(ranges.iter().flat_map(|&(start, end)| [start as u64, end as u64]))
            }
        };
        self.array([name, value])
    }

    /// `[type, form, parts...]`. Recurses no deeper than constants nest in the text.
    pub fn constant(&mut self, id: ConstId) -> Attr {
        let constant = &self.module.constants[id];
        let own = Attr::Type(ty(constant.ty));
        let mut rest = SmallVec::<[Attr; 8]>::new();
        let mut named = |to: &mut Self, form: &'static str, details: &[Attr]| {
            rest.extend_from_slice(details);
            to.string(form.as_bytes())
        };
        let mut with = |to: &mut Self, form, detail: &dyn Fn(&mut Self) -> Attr| {
            let detail = detail(to);
            named(to, form, &[detail])
        };
        let form = match &constant.kind {
            ConstKind::Int(bits) => Attr::I64(*bits as i64),
            ConstKind::Global(global) => self.symbol(*global),
            ConstKind::Expr(expr) => self.expression(expr),
            ConstKind::WideInt(bits) => {
                with(self, word::BITS, &|to| to.words(bits.iter_u64_digits()))
            }
            ConstKind::Float(bits) => with(self, word::BITS, &|to| to.words(*bits)),
            ConstKind::Bytes(bytes) => with(self, word::BYTES, &|to| to.string(bytes)),
            ConstKind::Numbers(all) => {
                with(self, word::NUMBERS, &|to| to.words(all.iter().copied()))
            }
            ConstKind::NoCfi(global) => with(self, word::NO_CFI, &|to| to.symbol(*global)),
            ConstKind::DsoLocalEquivalent(global) => {
                with(self, word::DSO_LOCAL_EQUIVALENT, &|to| to.symbol(*global))
            }
            ConstKind::Zero => named(self, word::ZERO, &[]),
            ConstKind::Undef => named(self, word::UNDEF, &[]),
            ConstKind::Poison => named(self, word::POISON, &[]),
            ConstKind::Aggregate(_) => named(self, word::AGGREGATE, &[]),
            ConstKind::Splat(_) => named(self, word::SPLAT, &[]),
            ConstKind::PtrAuth(_) => named(self, word::PTRAUTH, &[]),
            ConstKind::BlockAddress(function, block) => {
                let details = [self.symbol(*function), number(*block)];
                named(self, word::BLOCK_ADDRESS, &details)
            }
            ConstKind::Asm(asm) => {
                let texts = [self.string(&asm.text), self.string(&asm.constraints)];
                let marks = [asm.side_effects, asm.align_stack, asm.intel_dialect, asm.unwinds];
                named(self, word::ASM, &[&texts[..], &marks.map(Attr::Bool)].concat())
            }
        };
        rest.extend(constant.parts().iter().map(|&part| self.constant(part)));
        self.array([own, form].into_iter().chain(rest))
    }

    fn expression(&mut self, expr: &ConstExpr) -> Attr {
        self.dict(|to| {
            to.put_word(key::OPCODE, Some(expr.op.ll()));
            to.put_details(expr.op);
            to.put_flags(expr.flags);
            to.put_in_range(expr.in_range);
        })
    }

    pub fn put_in_range(&mut self, range: Option<(i64, i64)>) {
        if let Some((start, end)) = range {
            let range = self.words([start as u64, end as u64]);
            self.put(cargo::IN_RANGE, range);
        }
    }

    pub fn put_type(&mut self, name: &'static str, of: TypeId) {
        self.put(name, Attr::Type(ty(of)));
    }

    /// Puts what `op` says beside its opcode, unless it is a call or a record.
    pub fn put_details(&mut self, op: Op) {
        match op {
            Op::ICmp(predicate) => self.put_word(key::PREDICATE, Some(predicate.ll())),
            Op::FCmp(predicate) => self.put_word(key::PREDICATE, Some(predicate.ll())),
            Op::Gep { element } => self.put_type(key::ELEMENT, element),
            Op::Alloca { element, align } => {
                self.put_type(key::ELEMENT, element);
                self.put(key::ALIGN, Attr::I64(align.bytes() as i64));
            }
            Op::Load(it) | Op::Store(it) | Op::CmpXchg(it) | Op::AtomicRmw(it) | Op::Fence(it) => {
                self.put(key::ALIGN, Attr::I64(it.align.bytes() as i64));
                self.put_word(key::ORDERING, it.ordering.map(|it| it.ll()));
                self.put_word(key::FAILURE_ORDERING, it.failure_ordering.map(|it| it.ll()));
                self.put_word(key::RMW, it.rmw.map(|it| it.ll()));
                let module = self.module;
                self.put_text(key::SYNC_SCOPE, it.sync_scope.map(|name| &module.texts[name]));
            }
            Op::CatchSwitch { to_caller } => self.put_unit(key::TO_CALLER, to_caller),
            _ => {}
        }
    }
}

//! Types and constants.

use std::io::Write;

use num_bigint::{BigInt, BigUint};

use super::{Facet, Printer, Style};
use crate::ascii::push_all;
use crate::ir::{
    ConstExpr, ConstId, ConstKind, Fields, GlobalId, InlineAsm, Op, Type, TypeId, sign_extend,
};
use crate::vocabulary::FloatKind;

/// Decimal conversion is quadratic, so integers of more bits than this are written in hex.
const MAX_DECIMAL_BITS: u64 = 4096;

impl<'m, S: Style<'m>> Printer<'m, S> {
    /// `type`
    #[inline]
    pub fn ty(&mut self, ty: TypeId) -> &mut Self {
        let word = match ty {
            TypeId::PTR => b"ptr",
            TypeId::I32 => b"i32",
            TypeId::I64 => b"i64",
            _ => return self.any_type(ty),
        };
        push_all(&mut self.out, word);
        self
    }

    fn any_type(&mut self, ty: TypeId) -> &mut Self {
        match &self.module.types[ty] {
            Type::Void => self.put("void"),
            Type::Label => self.put("label"),
            Type::Metadata => self.put("metadata"),
            Type::Token => self.put("token"),
            Type::X86Amx => self.put("x86_amx"),
            Type::Int(bits) => self.put("i").number(*bits),
            Type::Byte(bits) => self.put("b").number(*bits),
            Type::Float(kind) => self.word(kind.ll()),
            Type::Ptr(0) => self.put("ptr"),
            Type::Ptr(space) => self.put("ptr").address_space(*space),
            Type::Array { len, element } => {
                self.put("[").number(*len).put(" x ").ty(*element).put("]")
            }
            Type::Vector { len, scalable, element } => {
                self.put(if *scalable { "<vscale x " } else { "<" });
                self.number(*len).put(" x ").ty(*element).put(">")
            }
            Type::Struct(fields) => self.fields(fields),
            Type::Named(id) => {
                self.style.named_struct(*id, &mut self.out);
                self
            }
            Type::Function(signature) => {
                self.ty(signature.result).put(" (").list(&signature.params, |p, &ty| p.ty(ty));
                self.close_params(signature.params.len(), signature.variadic)
            }
            Type::Target(target) => {
                self.put("target(").string(&target.name);
                for &ty in &target.types {
                    self.put(", ").ty(ty);
                }
                for &integer in &target.integers {
                    self.put(", ").number(integer);
                }
                self.put(")")
            }
        }
    }

    pub fn fields(&mut self, fields: &Fields) -> &mut Self {
        self.braces(fields.packed, &fields.types, Self::ty)
    }

    pub(super) fn address_space(&mut self, space: u32) -> &mut Self {
        self.put(" addrspace(").number(space).put(")")
    }

    pub(super) fn close_params(&mut self, count: usize, ellipsis: bool) -> &mut Self {
        self.put(match (ellipsis, count) {
            (false, _) => ")",
            (true, 0) => "...)",
            (true, _) => ", ...)",
        })
    }

    fn braces<T: Copy>(
        &mut self,
        packed: bool,
        items: &[T],
        print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
        let space = if items.is_empty() { "" } else { " " };
        self.put(open).put(space).list(items.iter().copied(), print).put(space).put(close)
    }

    pub fn global_name(&mut self, id: GlobalId) -> &mut Self {
        self.style.global(id, &mut self.out);
        self
    }

    pub fn typed_constant(&mut self, id: ConstId) -> &mut Self {
        self.ty(self.module.constants[id].ty).put(" ").constant(id)
    }

    fn typed_constants(&mut self, parts: &[ConstId]) -> &mut Self {
        self.list(parts.iter().copied(), Self::typed_constant)
    }

    /// An integer or floating-point number of at most 64 bits.
    fn narrow_number(&mut self, ty: TypeId, bits: u64) -> &mut Self {
        let types = &self.module.types;
        match types[ty] {
            Type::Int(1) => self.boolean(bits != 0),
            Type::Float(kind) => self.float(kind, [bits, 0]),
            _ => self.number(sign_extend(bits, types.int_or_byte_bits(ty).unwrap_or(64))),
        }
    }

    fn table(&mut self, ty: TypeId, numbers: &[u64]) -> &mut Self {
        let element = self.module.types.member(ty, 0).unwrap_or(ty);
        self.put("[").list(numbers.iter().copied(), |printer, bits| {
            printer.ty(element).put(" ").narrow_number(element, bits)
        });
        self.put("]")
    }

    /// `constant`
    pub fn constant(&mut self, id: ConstId) -> &mut Self {
        let module = self.module;
        let constant = &module.constants[id];
        match (&constant.kind, &module.types[constant.ty]) {
            (ConstKind::Int(bits), _) => self.narrow_number(constant.ty, *bits),
            (ConstKind::WideInt(_), _) => self.signed(id),
            (ConstKind::Float(bits), Type::Float(kind)) => self.float(*kind, *bits),
            (ConstKind::Float(bits), _) => self.float(FloatKind::Double, *bits),
            (ConstKind::Zero, Type::Ptr(_)) => self.put("null"),
            (ConstKind::Zero, Type::Token) => self.put("none"),
            (ConstKind::Zero, _) => self.put("zeroinitializer"),
            (ConstKind::Undef, _) => self.put("undef"),
            (ConstKind::Poison, _) => self.put("poison"),
            (ConstKind::Global(global), _) => self.global_name(*global),
            (ConstKind::Bytes(bytes), _) => self.put("c").string(bytes),
            (ConstKind::Numbers(numbers), _) => self.table(constant.ty, numbers),
            (ConstKind::Aggregate(parts), Type::Array { .. }) => {
                self.put("[").typed_constants(parts).put("]")
            }
            (ConstKind::Aggregate(parts), Type::Vector { .. }) => {
                self.put("<").typed_constants(parts).put(">")
            }
            (ConstKind::Aggregate(parts), _) => {
                let packed = module.types.fields(constant.ty).is_some_and(|fields| fields.packed);
                self.braces(packed, parts, Self::typed_constant)
            }
            (ConstKind::Splat(element), _) => self.put("splat (").typed_constant(*element).put(")"),
            (ConstKind::Expr(expr), _) => self.expression(expr, constant.ty),
            (ConstKind::BlockAddress(function, block), _) => {
                self.put("blockaddress(").global_name(*function).put(", ");
                self.style.addressed_block(*function, *block, &mut self.out);
                self.put(")")
            }
            (ConstKind::DsoLocalEquivalent(global), _) => {
                self.put("dso_local_equivalent ").global_name(*global)
            }
            (ConstKind::NoCfi(global), _) => {
                self.facet(Facet::Keyword("no_cfi"), |p| p.put("no_cfi ")).global_name(*global)
            }
            (ConstKind::PtrAuth(parts), _) => self.put("ptrauth (").typed_constants(parts).put(")"),
            (ConstKind::Asm(asm), _) => self.inline_asm(asm),
        }
    }

    pub(super) fn boolean(&mut self, value: bool) -> &mut Self {
        self.put(if value { "true" } else { "false" })
    }

    /// An integer constant as a signed number, even if it is an `i1`.
    pub(super) fn signed(&mut self, id: ConstId) -> &mut Self {
        let constant = &self.module.constants[id];
        let width = self.module.types.int_or_byte_bits(constant.ty).unwrap_or(64);
        match &constant.kind {
            ConstKind::Int(bits) => self.number(sign_extend(*bits, width)),
            ConstKind::WideInt(bits) => self.wide_int(bits, width),
            _ => self.constant(id),
        }
    }

    fn wide_int(&mut self, bits: &BigUint, width: u32) -> &mut Self {
        let mut value = BigInt::from(bits.clone());
        if bits.bits() == u64::from(width) {
            value -= BigInt::from(1) << width;
        }
        match value.bits() {
            ..=MAX_DECIMAL_BITS => self.put(&value.to_string()),
            _ => self.put(&format!("u0x{bits:X}")),
        }
    }

    fn float(&mut self, kind: FloatKind, [low, high]: [u64; 2]) -> &mut Self {
        // Writing to a vector cannot fail.
        let _ = match kind {
            FloatKind::Float => return self.double(widen(low as u32)),
            FloatKind::Double => return self.double(low),
            FloatKind::Half => write!(self.out, "0xH{low:04X}"),
            FloatKind::BFloat => write!(self.out, "0xR{low:04X}"),
            FloatKind::X86Fp80 => write!(self.out, "0xK{high:04X}{low:016X}"),
            FloatKind::Fp128 => write!(self.out, "0xL{low:016X}{high:016X}"),
            FloatKind::PpcFp128 => write!(self.out, "0xM{low:016X}{high:016X}"),
        };
        self
    }

    /// In decimal where six digits say it exactly, as LLVM does.
    fn double(&mut self, bits: u64) -> &mut Self {
        let value = f64::from_bits(bits);
        let text = format!("{value:.5e}");
        match text.split_once('e').filter(|_| text.parse() == Ok(value)) {
            Some((digits, exponent)) => {
                let (sign, size) = exponent.strip_prefix('-').map_or(("+", exponent), |e| ("-", e));
                self.put(digits).put("0e").put(sign).put(if size.len() < 2 { "0" } else { "" });
                self.put(size)
            }
            None => self.put(&format!("0x{bits:X}")),
        }
    }

    fn expression(&mut self, expr: &ConstExpr, ty: TypeId) -> &mut Self {
        self.put(expr.op.ll()).flags(expr.flags).predicate(expr.op);
        if let Some((start, end)) = expr.in_range {
            self.facet(Facet::Keyword("inrange"), |p| {
                p.put(" inrange(").number(start).put(", ").number(end).put(")")
            });
        }
        self.put(" (");
        if let Op::Gep { element } = expr.op {
            self.ty(element).put(", ");
        }
        self.typed_constants(&expr.operands);
        if let Op::Cast(_) = expr.op {
            self.put(" to ").ty(ty);
        }
        self.put(")")
    }

    #[inline(always)]
    pub(super) fn predicate(&mut self, op: Op) -> &mut Self {
        match op {
            Op::ICmp(predicate) => self.put(" ").word(predicate.ll()),
            Op::FCmp(predicate) => self.put(" ").word(predicate.ll()),
            _ => self,
        }
    }

    fn inline_asm(&mut self, asm: &InlineAsm<'_>) -> &mut Self {
        self.put("asm").keyword(asm.side_effects.then_some("sideeffect"));
        self.keyword(asm.align_stack.then_some("alignstack"));
        self.keyword(asm.intel_dialect.then_some("inteldialect"));
        self.keyword(asm.unwinds.then_some("unwind"));
        self.put(" ").string(&asm.text).put(", ").string(&asm.constraints)
    }
}

/// The bits of the double that a float is written as. A cast would quiet a signalling NaN.
fn widen(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
    } else {
        f64::from(value).to_bits()
    }
}

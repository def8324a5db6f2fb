//! `call`, `invoke` and `callbr`.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;

use super::attribute::Place;
use super::error::Parsed;
use super::instruction::{Operation, flags};
use super::state::Reader;
use super::token::{
    Input, ROUND, SQUARE, after_keyword, keyword, list, parens, peek, string, symbol, uint32, word,
};
use super::types::{common_type, ellipsis, is_type_word};
use super::unit::OpenAttrList;
use crate::ascii::Prefix;
use crate::ir::{
    AttrSetId, Bundle, Call, CallId, MdValue, MetaOperand, Op, Run, Signature, Symbol, Type,
    TypeId, Value,
};
use crate::llvm::upgrade::DebugIntrinsic;
use crate::vocabulary::{CallingConv, FAST_MATH, TailKind};

/// The highest number of a calling convention.
const MAX_CONVENTION: u32 = 1023;

/// What a call says before its callee.
struct Head {
    calling_conv: CallingConv,
    result_attributes: AttrSetId,
    address_space: Option<u32>,
    /// The type of the result, or of the function.
    ty: TypeId,
}

impl<'a> Reader<'a> {
    /// Rule `calling_convention`, if one is next.
    pub fn calling_convention(&mut self, at: Input<'a>) -> Parsed<'a, CallingConv> {
        let (i, word) = word(at);
        let (i, number) = match word {
            b"fastcc" => (i, 8),
            b"webkit_jscc" => (i, 12),
            b"cc" => uint32(i)?,
            [b'c', b'c', b'0'..=b'9', ..] => uint32(&at[2..])?,
            b"riscv_vls_cc" => {
                let (i, bits) = opt(parens(uint32)).parse(i)?;
                let name = format!("riscv_vls_cc({})", bits.unwrap_or(128));
                (i, CallingConv::from_ll(name.as_bytes()).map_or(u32::MAX, |found| found.0.into()))
            }
            b"noundef" => return Ok((at, CallingConv::C)),
            _ if is_type_word(word) => return Ok((at, CallingConv::C)),
            _ => return Ok(CallingConv::from_ll(word).map_or((at, CallingConv::C), |cc| (i, cc))),
        };
        if number > MAX_CONVENTION {
            self.invalid(at, "there is no such calling convention");
        }
        Ok((i, CallingConv(number as u16)))
    }

    /// Rule `call`, behind its first word.
    pub fn call(&mut self, i: Input<'a>, tail: Option<TailKind>) -> Parsed<'a, Operation> {
        let (i, ()) = if tail.is_some() { keyword("call")(i)? } else { (i, ()) };
        let (i, flags) = flags(FAST_MATH, i);
        let (i, head) = self.call_head(i)?;
        if let Some((i, intrinsic)) = DebugIntrinsic::callee(i) {
            return self.debug_call(i, intrinsic);
        }
        let (i, (call, ty)) = self.call_site(i, head, tail)?;
        Ok((i, Operation { op: Op::Call(call), flags, ty }))
    }

    /// Rule `invoke`.
    pub fn invoke(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, head) = self.call_head(i)?;
        let (i, (call, ty)) = self.call_site(i, head, None)?;
        let (i, ()) = preceded(keyword("to"), |i| self.destination(i)).parse(i)?;
        let (i, ()) = preceded(keyword("unwind"), |i| self.destination(i)).parse(i)?;
        Ok((i, Operation::new(Op::Invoke(call), ty)))
    }

    /// Rule `callbr`.
    pub fn call_branch(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, head) = self.call_head(i)?;
        let (i, (call, ty)) = self.call_site(i, head, None)?;
        let (i, ()) = preceded(keyword("to"), |i| self.destination(i)).parse(i)?;
        let (i, ()) = self.destinations(i)?;
        Ok((i, Operation::new(Op::CallBr(call), ty)))
    }

    /// Rule `call_head`.
    #[inline(always)]
    fn call_head(&mut self, i: Input<'a>) -> Parsed<'a, Head> {
        if let Some((i, ty)) = common_type(i) {
            let (calling_conv, result_attributes) = (CallingConv::C, AttrSetId::EMPTY);
            return Ok((i, Head { calling_conv, result_attributes, address_space: None, ty }));
        }
        let (i, calling_conv) = self.calling_convention(i)?;
        let (i, result_attributes) = self.value_attributes(i, Place::Result)?;
        let (i, address_space) = self.address_space(i)?;
        let (i, ty) = self.result_type(i)?;
        Ok((i, Head { calling_conv, result_attributes, address_space, ty }))
    }

    /// Rule `call_site`. Yields the call and the type of its result.
    fn call_site(
        &mut self,
        at: Input<'a>,
        head: Head,
        tail: Option<TailKind>,
    ) -> Parsed<'a, (CallId, TypeId)> {
        let pointer = self.pointer(head.address_space.unwrap_or(self.layout.program_address_space));
        // A global callee waits for the type of the call, which may have to declare it.
        let (i, global, callee) = if peek(at) == b'@' {
            symbol(b'@', at).map(|(i, name)| (i, Some(name), Value::Arg(0)))?
        } else if let Some(i) = after_keyword("asm", at) {
            self.inline_asm(i).map(|(i, asm)| (i, None, Value::Const(asm)))?
        } else {
            self.value(at, pointer).map(|(i, value)| (i, None, value))?
        };
        let callee_slot = self.body.operands.len();
        self.body.operands.push(callee);

        let mut attributes = OpenAttrList { result: head.result_attributes, ..Default::default() };
        let base = self.stacks.types.len();
        self.stacks.types.push(head.ty);
        let (i, ()) = list(ROUND, i, |i| self.argument(i, tail, &mut attributes))?;
        let arg_count = attributes.params.len() as u32;
        let (signature, result) = match self.types().signature(head.ty) {
            Some(signature) => (head.ty, signature.result),
            None => (self.implied_signature(at, base), head.ty),
        };
        self.stacks.types.truncate(base);
        if let Some(name) = global {
            let is_intrinsic = matches!(&name, Symbol::Named(name) if name.starts(b"llvm."));
            let address = self.address_of(at, name, pointer, is_intrinsic.then_some(signature));
            self.body.operands[callee_slot] = Value::Const(address);
        }

        let (i, ()) = self.function_attributes(i, &mut attributes)?;
        let (i, bundles) = self.bundles(i)?;
        let attributes = self.unit.attr_lists.intern(attributes);
        let calling_conv = head.calling_conv;
        let call = Call { signature, attributes, calling_conv, tail, arg_count, bundles };
        Ok((i, (self.body.calls.push(call), result)))
    }

    /// The function type whose result and parameters lie on the stack of types, from `base` on.
    fn implied_signature(&mut self, at: Input<'a>, base: usize) -> TypeId {
        if let Some(&known) = self.signatures.get(&self.stacks.types[base..]) {
            return known;
        }
        let key: Box<[TypeId]> = self.stacks.types[base..].into();
        let result = self.checked_result(at, key[0]);
        let signature = Signature { result, params: key[1..].into(), variadic: false };
        let ty = self.intern(Type::Function(signature));
        self.signatures.insert(key, ty);
        ty
    }

    /// Rule `argument`, or the `...` that forwards a function's own.
    #[inline]
    fn argument(
        &mut self,
        i: Input<'a>,
        tail: Option<TailKind>,
        attributes: &mut OpenAttrList,
    ) -> Parsed<'a, ()> {
        if let Some(parsed) = ellipsis(i) {
            if tail != Some(TailKind::MustTail) || !self.in_variadic {
                self.invalid(i, "only a `musttail` call in a variadic function can pass on `...`");
            }
            return parsed;
        }
        let (i, ty) = self.ty(i)?;
        self.stacks.types.push(ty);
        if ty == TypeId::METADATA {
            attributes.params.push(AttrSetId::EMPTY);
            return self.metadata_argument(i);
        }
        let (i, set) = self.value_attributes(i, Place::Argument)?;
        attributes.params.push(set);
        self.operand(i, ty)
    }

    /// Rule `plain_argument`.
    pub fn plain_argument(&mut self, i: Input<'a>) -> Parsed<'a, ()> {
        match self.ty(i)? {
            (i, TypeId::METADATA) => self.metadata_argument(i),
            (i, ty) => self.operand(i, ty),
        }
    }

    /// Rule `metadata_argument`, behind its keyword.
    fn metadata_argument(&mut self, i: Input<'a>) -> Parsed<'a, ()> {
        let (i, operand) = self.metadata_operand(i)?;
        let operand = self.body.meta_operands.push(operand);
        self.body.operands.push(Value::Meta(operand));
        Ok((i, ()))
    }

    /// Metadata, or a value of the function.
    pub fn metadata_operand(&mut self, i: Input<'a>) -> Parsed<'a, MetaOperand> {
        if peek(i) == b'!' {
            return (|i| self.metadata(i)).map(MetaOperand::Node).parse(i);
        }
        let (i, ty) = self.ty(i)?;
        self.value(i, ty).map(|(i, value)| match value {
            Value::Const(constant) => (i, MetaOperand::Node(MdValue::Const(constant))),
            local => (i, MetaOperand::Local(local)),
        })
    }

    /// Rule `bundles`, if they are next.
    #[inline(always)]
    pub fn bundles(&mut self, start: Input<'a>) -> Parsed<'a, Run> {
        if peek(start) == b'[' { self.some_bundles(start) } else { Ok((start, Run::default())) }
    }

    #[cold]
    fn some_bundles(&mut self, start: Input<'a>) -> Parsed<'a, Run> {
        let first = self.body.bundles.len();
        let (i, ()) = list(SQUARE, start, |i| {
            let (i, tag) = string(i)?;
            let before = self.body.operands.len();
            let (i, ()) = list(ROUND, i, |i| self.plain_argument(i))?;
            let operand_count = (self.body.operands.len() - before) as u32;
            let tag = self.text(tag);
            self.body.bundles.push(Bundle { tag, operand_count });
            Ok((i, ()))
        })?;
        if self.body.bundles.len() == first {
            self.invalid(start, "a list of operand bundles cannot be empty");
        }
        Ok((i, Run::between(first, self.body.bundles.len())))
    }
}

//! Opcodes, and the instructions that compute values.

use nom::Parser;
use nom::sequence::preceded;

use super::error::Parsed;
use super::state::Reader;
use super::token::{
    Input, after_keyword, after_operand_comma, comma, keyword, name_bytes, one_of, peek, punct,
    skip, term, uint32,
};
use crate::ascii::Prefix;
use crate::diag::Code;
use crate::ir::{Op, Type, TypeId, Value};
use crate::llvm::upgrade::poison_mask;
use crate::vocabulary::{
    BinaryOp, CastOp, FAST_MATH, FlagList, Flags, FloatPredicate, GEP_FLAGS, ICMP_FLAGS,
    IntPredicate, TailKind,
};

/// The word that an instruction starts with.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Opcode {
    Binary(BinaryOp),
    Cast(CastOp),
    /// An operation whose operands are just this many typed values.
    Plain(Op, u8),
    ICmp,
    FCmp,
    Phi,
    Gep,
    ExtractValue,
    InsertValue,
    VaArg,
    Alloca,
    Load,
    Store,
    CmpXchg,
    AtomicRmw,
    Fence,
    Call(Option<TailKind>),
    Invoke,
    CallBr,
    Ret,
    Br,
    Switch,
    IndirectBr,
    LandingPad,
    CatchPad,
    CleanupPad,
    CatchSwitch,
    CatchRet,
    CleanupRet,
}

impl Opcode {
    /// Takes the one that is next, unless it is a label.
    #[inline(always)]
    pub fn at(i: Input<'_>) -> Option<(Input<'_>, Self)> {
        // Four of five are known with no search for the word's end.
        let (rest, opcode) = match i.first_chunk() {
            Some(b"load ") => (&i[5..], Self::Load),
            Some(b"call ") => (&i[5..], Self::Call(None)),
            Some(b"icmp ") => (&i[5..], Self::ICmp),
            _ => (i.behind(b"store ").map(|rest| (rest, Self::Store)))
                .or_else(|| Some((i.behind(b"br ")?, Self::Br)))
                .or_else(|| Some((i.behind(b"getelementptr ")?, Self::Gep)))
                .or_else(|| Self::rarer_at(i))?,
        };
        Some((skip(rest), opcode))
    }

    #[inline(never)]
    fn rarer_at(i: Input<'_>) -> Option<(Input<'_>, Self)> {
        let (word, rest) = name_bytes(i);
        Some((rest, Self::from_ll(word).filter(|_| peek(rest) != b':')?))
    }

    #[inline(always)]
    pub fn from_ll(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"load" => Self::Load,
            b"store" => Self::Store,
            b"call" => Self::Call(None),
            b"br" => Self::Br,
            b"getelementptr" => Self::Gep,
            b"icmp" => Self::ICmp,
            b"fcmp" => Self::FCmp,
            b"phi" => Self::Phi,
            b"alloca" => Self::Alloca,
            b"ret" => Self::Ret,
            b"invoke" => Self::Invoke,
            b"switch" => Self::Switch,
            b"extractvalue" => Self::ExtractValue,
            b"insertvalue" => Self::InsertValue,
            b"unreachable" => Self::Plain(Op::Unreachable, 0),
            b"resume" => Self::Plain(Op::Resume, 1),
            b"fneg" => Self::Plain(Op::FNeg, 1),
            b"freeze" => Self::Plain(Op::Freeze, 1),
            b"extractelement" => Self::Plain(Op::ExtractElement, 2),
            b"insertelement" => Self::Plain(Op::InsertElement, 3),
            b"shufflevector" => Self::Plain(Op::ShuffleVector, 3),
            b"select" => Self::Plain(Op::Select, 3),
            b"va_arg" => Self::VaArg,
            b"cmpxchg" => Self::CmpXchg,
            b"atomicrmw" => Self::AtomicRmw,
            b"fence" => Self::Fence,
            b"callbr" => Self::CallBr,
            b"indirectbr" => Self::IndirectBr,
            b"landingpad" => Self::LandingPad,
            b"catchpad" => Self::CatchPad,
            b"cleanuppad" => Self::CleanupPad,
            b"catchswitch" => Self::CatchSwitch,
            b"catchret" => Self::CatchRet,
            b"cleanupret" => Self::CleanupRet,
            _ => (BinaryOp::from_ll(word).map(Self::Binary))
                .or_else(|| CastOp::from_ll(word).map(Self::Cast))
                .or_else(|| TailKind::from_ll(word).map(|tail| Self::Call(Some(tail))))?,
        })
    }
}

/// An instruction without its operands, which are at the end of the body's.
pub struct Operation {
    pub op: Op,
    pub flags: Flags,
    pub ty: TypeId,
}

impl Operation {
    #[inline]
    pub fn new(op: Op, ty: TypeId) -> Self {
        Self { op, flags: Flags::empty(), ty }
    }
}

/// Takes any of the `allowed` flags, in any order.
#[inline(always)]
pub fn flags(allowed: FlagList, i: Input<'_>) -> (Input<'_>, Flags) {
    if may_be_flag(i) { some_flags(allowed, i) } else { (i, Flags::empty()) }
}

/// Most often a type or a predicate is next, and no flag starts as the common ones do.
#[inline(always)]
fn may_be_flag(i: Input<'_>) -> bool {
    !matches!(
        i,
        [b'i', b'0'..=b'9', ..]
            | [b'e', b'q', ..]
            | [b'n', b'e' | b'o', ..]
            | [b's', b'g' | b'l', ..]
            | [b'p' | b'v' | b'u' | b'%' | b'<' | b'[', ..]
    )
}

#[inline(never)]
fn some_flags(allowed: FlagList, mut i: Input<'_>) -> (Input<'_>, Flags) {
    let mut found = Flags::empty();
    while may_be_flag(i) {
        let (rest, flag) = match i.first_chunk() {
            Some(b"nuw ") => (skip(&i[4..]), Some(Flags::NUW)),
            Some(b"nsw ") => (skip(&i[4..]), Some(Flags::NSW)),
            _ if i.starts(b"inbounds ") => (skip(&i[9..]), Some(Flags::INBOUNDS)),
            _ => one_of(
                |word| if word == b"fast" { Some(Flags::FAST) } else { Flags::from_ll(word) },
                i,
            ),
        };
        let Some(flag) = flag.filter(|flag| allowed.contains(flag)) else { break };
        found |= flag;
        i = rest;
    }
    if found.contains(Flags::INBOUNDS) {
        found.remove(Flags::NUSW);
    }
    (i, found)
}

#[inline(always)]
pub fn int_predicate(i: Input<'_>) -> Parsed<'_, IntPredicate> {
    term("an integer predicate", IntPredicate::from_ll)(i)
}

pub fn float_predicate(i: Input<'_>) -> Parsed<'_, FloatPredicate> {
    term("a floating-point predicate", FloatPredicate::from_ll)(i)
}

impl<'a> Reader<'a> {
    /// Rules `operation` and `terminator`, behind the opcode.
    #[inline(always)]
    pub fn operation(&mut self, i: Input<'a>, opcode: Opcode) -> Parsed<'a, Operation> {
        match opcode {
            Opcode::Binary(op) => {
                let (i, flags) = flags(op.flags(), i);
                let (i, ty) = self.operand_pair(i)?;
                Ok((i, Operation { op: Op::Binary(op), flags, ty }))
            }
            Opcode::Cast(op) => {
                let (i, flags) = flags(op.flags(), i);
                let (i, _) = self.typed_operand(i)?;
                let (i, ty) = self.ty(keyword("to")(i)?.0)?;
                Ok((i, Operation { op: Op::Cast(op), flags, ty }))
            }
            Opcode::ICmp => {
                let (i, flags) = flags(ICMP_FLAGS, i);
                let (i, predicate) = int_predicate(i)?;

                self.comparison(i, Op::ICmp(predicate), flags)
            }
            Opcode::FCmp => {
                let (i, flags) = flags(FAST_MATH, i);
                let (i, predicate) = float_predicate(i)?;
                self.comparison(i, Op::FCmp(predicate), flags)
            }
            Opcode::VaArg => {
                let (i, _) = self.typed_operand(i)?;
                let (i, ty) = preceded(comma, |i| self.ty(i)).parse(i)?;
                Ok((i, Operation::new(Op::VaArg, ty)))
            }
            Opcode::Plain(op, count) => self.plain(i, op, count.into()),
            Opcode::Phi => self.phi(i),
            Opcode::Gep => self.gep(i),
            Opcode::ExtractValue => self.member_access(i, Op::ExtractValue),
            Opcode::InsertValue => self.member_access(i, Op::InsertValue),
            Opcode::Alloca => self.alloca(i),
            Opcode::Load => self.load(i),
            Opcode::Store => self.store(i),
            Opcode::CmpXchg => self.compare_exchange(i),
            Opcode::AtomicRmw => self.read_modify_write(i),
            Opcode::Fence => self.fence(i),
            Opcode::Call(tail) => self.call(i, tail),
            Opcode::Invoke => self.invoke(i),
            Opcode::CallBr => self.call_branch(i),
            Opcode::Ret => self.ret(i),
            Opcode::Br => match after_keyword("label", i) {
                Some(i) => Ok((self.block_operand(i)?.0, Operation::new(Op::Br, TypeId::VOID))),
                None => self.conditional_branch(i),
            },
            Opcode::Switch => self.switch(i),
            Opcode::IndirectBr => self.indirect_branch(i),
            Opcode::LandingPad => self.landing_pad(i),
            Opcode::CatchPad => self.funclet_pad(i, Op::CatchPad),
            Opcode::CleanupPad => self.funclet_pad(i, Op::CleanupPad),
            Opcode::CatchSwitch => self.catch_switch(i),
            Opcode::CatchRet => self.catch_return(i),
            Opcode::CleanupRet => self.cleanup_return(i),
        }
    }

    /// Rule `operand_pair`.
    #[inline(always)]
    fn operand_pair(&mut self, i: Input<'a>) -> Parsed<'a, TypeId> {
        let (i, ty) = self.ty(i)?;
        let (i, ()) = self.operand(i, ty)?;
        let (i, ()) = comma(i)?;
        let (i, ()) = self.operand(i, ty)?;
        Ok((i, ty))
    }

    #[inline(always)]
    fn comparison(&mut self, i: Input<'a>, op: Op, flags: Flags) -> Parsed<'a, Operation> {
        let (i, compared) = self.operand_pair(i)?;
        Ok((i, Operation { op, flags, ty: self.comparison_type(compared) }))
    }

    fn plain(&mut self, i: Input<'a>, op: Op, count: usize) -> Parsed<'a, Operation> {
        let (mut i, flags) = match op {
            Op::FNeg | Op::Select => flags(FAST_MATH, i),
            _ => (i, Flags::empty()),
        };
        let mut types = [TypeId::VOID; 3];
        for (index, ty) in types[..count].iter_mut().enumerate() {
            if index > 0 {
                (i, ()) = comma(i)?;
            }
            (i, *ty) = self.typed_operand(i)?;
        }
        let ty = match op {
            Op::Resume => TypeId::VOID,
            Op::Select => types[1],
            Op::ExtractElement => self.types().scalar(types[0]),
            Op::ShuffleVector => {
                if let Some(Value::Const(mask)) = self.body.operands.last_mut() {
                    *mask = poison_mask(&mut self.unit.module, *mask);
                }
                self.shuffle_type(types[0], types[2])
            }
            _ => types[0],
        };
        Ok((i, Operation { op, flags, ty }))
    }

    /// Rule `phi`.
    fn phi(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, flags) = flags(FAST_MATH, i);
        let (mut i, ty) = self.ty(i)?;
        let mut next = Some(i).filter(|i| peek(i) == b'[');
        while let Some(rest) = next {
            (i, ()) = punct(b'[')(rest)?;
            (i, ()) = self.operand(i, ty)?;
            (i, ()) = comma(i)?;
            (i, ()) = self.block_operand(i)?;
            (i, ()) = punct(b']')(i)?;
            next = after_operand_comma(i);
        }
        Ok((i, Operation { op: Op::Phi, flags, ty }))
    }

    /// Rule `getelementptr`.
    #[inline(always)]
    fn gep(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, flags) = flags(GEP_FLAGS, i);
        let (i, element) = self.ty(i)?;
        let (i, ()) = comma(i)?;
        let (mut i, mut ty) = self.address_operand(i)?;
        while let Some(rest) = after_operand_comma(i) {
            let index;
            (i, index) = self.typed_operand(rest)?;
            if !matches!(index, TypeId::I32 | TypeId::I64) {
                ty = self.gep_type(ty, index);
            }
        }
        Ok((i, Operation { op: Op::Gep { element }, flags, ty }))
    }

    /// Rule `member_access`.
    fn member_access(&mut self, i: Input<'a>, op: Op) -> Parsed<'a, Operation> {
        let (mut i, whole) = self.typed_operand(i)?;
        if matches!(op, Op::InsertValue) {
            (i, _) = preceded(comma, |i| self.typed_operand(i)).parse(i)?;
        }
        let mut member = whole;
        let mut next = Some(comma(i)?.0);
        while let Some(at) = next {
            let index;
            (i, index) = uint32(at)?;
            member = self.member_type(at, member, index);
            let index = self.int(TypeId::I32, index.into());
            self.body.operands.push(Value::Const(index));
            next = after_operand_comma(i);
        }
        Ok((i, Operation::new(op, if matches!(op, Op::InsertValue) { whole } else { member })))
    }

    /// The type at `index` of the struct or array `ty`.
    pub fn member_type(&mut self, at: Input<'a>, ty: TypeId, index: u32) -> TypeId {
        let member = match self.types()[ty] {
            Type::Array { len, .. } if u64::from(index) >= len => None,
            Type::Vector { .. } => None,
            _ => self.types().member(ty, index.into()),
        };
        member.unwrap_or_else(|| {
            let message = format!("`{}` has no member {index}", self.types().describe(ty));
            self.error(Code::TypeMismatch, at, message);
            ty
        })
    }

    pub fn comparison_type(&mut self, compared: TypeId) -> TypeId {
        self.unit.module.types.shaped_like(compared, TypeId::I1)
    }

    pub fn shuffle_type(&mut self, vector: TypeId, mask: TypeId) -> TypeId {
        let types = &mut self.unit.module.types;
        if types.scalar(vector) == vector {
            vector
        } else {
            types.shaped_like(mask, types.scalar(vector))
        }
    }

    /// The type of an address after one more index: a vector of indices gives a vector.
    #[inline]
    pub fn gep_type(&mut self, address: TypeId, index: TypeId) -> TypeId {
        let types = &mut self.unit.module.types;
        match types[address] {
            Type::Ptr(_) => types.shaped_like(index, address),
            _ => address,
        }
    }
}

//! The instructions that allocate and access memory.

use nom::Parser;
use nom::sequence::preceded;

use super::error::{Parsed, expected};
use super::instruction::Operation;
use super::state::Reader;
use super::token::{
    Input, after_keyword, after_operand_comma, clause, comma, flag, keyword, parens, peek, skip,
    string, term,
};
use crate::ascii::Prefix;
use crate::ir::layout::TypeLayout;
use crate::ir::{Access, Align, Fields, Op, Type, TypeId, Value};
use crate::vocabulary::{Flags, Ordering, RmwOp};

/// Takes the keyword of `flag`, if it is next.
#[inline(always)]
fn modifier<'a>(word: &str, flag: Flags, i: Input<'a>) -> (Input<'a>, Flags) {
    after_keyword(word, i).map_or((i, Flags::empty()), |rest| (rest, flag))
}

/// `["atomic"] ["volatile"]`.
#[inline(always)]
fn access_modifiers(i: Input<'_>) -> (Input<'_>, bool, Flags) {
    if !matches!(peek(i), b'a' | b'v') {
        return (i, false, Flags::empty());
    }
    let (i, atomic) = flag("atomic", i);
    let (i, flags) = modifier("volatile", Flags::VOLATILE, i);
    (i, atomic, flags)
}

fn ordering(i: Input<'_>) -> Parsed<'_, Ordering> {
    term("an atomic ordering", Ordering::from_ll)(i)
}

impl<'a> Reader<'a> {
    /// Rule `alloca`.
    pub fn alloca(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, in_alloca) = modifier("inalloca", Flags::INALLOCA, i);
        let (at, swift_error) = modifier("swifterror", Flags::SWIFTERROR, i);
        let (mut i, element) = self.ty(at)?;
        let is_count =
            |i: &Input<'a>| ["align", "addrspace"].iter().all(|w| after_keyword(w, i).is_none());
        match after_operand_comma(i).filter(is_count) {
            Some(rest) => (i, _) = self.typed_operand(rest)?,
            None => {
                let one = self.int(TypeId::I32, 1);
                self.body.operands.push(Value::Const(one));
            }
        }
        let mut align = None;
        if let Some(rest) = after_operand_comma(i).and_then(|i| after_keyword("align", i)) {
            (i, align) = (|i| self.alignment(i)).map(Some).parse(rest)?;
        }
        let mut ty = TypeId::PTR;
        if let Some(rest) = after_operand_comma(i) {
            let (after, Some(space)) = self.address_space(rest)? else {
                return expected(rest, "`addrspace` or an attachment");
            };
            (i, ty) = (after, self.pointer(space));
        }
        let align = align.unwrap_or_else(|| self.default_alignment(at, element, |l| l.preferred));
        Ok((i, Operation { op: Op::Alloca { element, align }, flags: in_alloca | swift_error, ty }))
    }

    /// Rule `load`.
    #[inline(always)]
    pub fn load(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (at, atomic, flags) = access_modifiers(i);
        let (i, ty) = self.ty(at)?;
        let (i, ()) = comma(i)?;
        let (i, _) = self.address_operand(i)?;
        let (i, access) = self.access(at, i, ty, atomic)?;
        Ok((i, Operation { op: Op::Load(access), flags, ty }))
    }

    /// Rule `store`.
    #[inline(always)]
    pub fn store(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (at, atomic, flags) = access_modifiers(i);
        let (i, stored) = self.ty(at)?;
        let (i, ()) = self.operand(i, stored)?;
        let (i, ()) = comma(i)?;
        let (i, _) = self.address_operand(i)?;
        let (i, access) = self.access(at, i, stored, atomic)?;
        Ok((i, Operation { op: Op::Store(access), flags, ty: TypeId::VOID }))
    }

    /// The end of a `load` or `store` of the type `ty`, which is written at `at`.
    #[inline(always)]
    fn access(
        &mut self,
        at: Input<'a>,
        i: Input<'a>,
        ty: TypeId,
        atomic: bool,
    ) -> Parsed<'a, Access> {
        if let Some([digit @ (b'1' | b'2' | b'4' | b'8'), rest @ ..]) = i.behind(b", align ")
            && matches!(peek(rest), b',' | b'\n')
            && !atomic
        {
            return Ok((skip(rest), Access::plain(Align(digit.trailing_zeros() as u8))));
        }
        self.any_access(at, i, ty, atomic)
    }

    #[inline(never)]
    fn any_access(
        &mut self,
        at: Input<'a>,
        i: Input<'a>,
        ty: TypeId,
        atomic: bool,
    ) -> Parsed<'a, Access> {
        let (i, access) = if atomic { self.atomicity(i)? } else { (i, Access::plain(Align(0))) };
        let (i, align) = self.written_alignment(i)?;
        if atomic && align.is_none() {
            self.invalid(at, "an atomic `load` or `store` needs an `align`");
        }
        let align = align.unwrap_or_else(|| self.default_alignment(at, ty, |layout| layout.align));
        Ok((i, Access { align, ..access }))
    }

    /// Rule `cmpxchg`.
    pub fn compare_exchange(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, weak) = modifier("weak", Flags::WEAK, i);
        let (at, volatile) = modifier("volatile", Flags::VOLATILE, i);
        let (i, _) = self.typed_operand(at)?;
        let (i, value) = preceded(comma, |i| self.typed_operand(i)).parse(i)?;
        let (i, _) = preceded(comma, |i| self.typed_operand(i)).parse(i)?;
        let (i, (access, failure)) = (|i| self.atomicity(i), ordering).parse(i)?;
        let (i, align) = self.atomic_alignment(at, i, value)?;
        let op = Op::CmpXchg(Access { align, failure_ordering: Some(failure), ..access });
        let ty =
            self.intern(Type::Struct(Fields { types: [value, TypeId::I1].into(), packed: false }));
        Ok((i, Operation { op, flags: weak | volatile, ty }))
    }

    /// Rule `atomicrmw`.
    pub fn read_modify_write(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, volatile) = modifier("volatile", Flags::VOLATILE, i);
        let (i, elementwise) = modifier("elementwise", Flags::ELEMENTWISE, i);
        let flags = volatile | elementwise;
        let (at, rmw) = term("an atomic operation", RmwOp::from_ll)(i)?;
        let (i, _) = self.typed_operand(at)?;
        let (i, ty) = preceded(comma, |i| self.typed_operand(i)).parse(i)?;
        let (i, access) = self.atomicity(i)?;
        let (i, align) = self.atomic_alignment(at, i, ty)?;
        Ok((
            i,
            Operation { op: Op::AtomicRmw(Access { align, rmw: Some(rmw), ..access }), flags, ty },
        ))
    }

    /// Rule `fence`.
    pub fn fence(&mut self, i: Input<'a>) -> Parsed<'a, Operation> {
        let (i, access) = self.atomicity(i)?;
        Ok((i, Operation::new(Op::Fence(access), TypeId::VOID)))
    }

    /// Rule `atomicity`.
    fn atomicity(&mut self, i: Input<'a>) -> Parsed<'a, Access> {
        let (i, (scope, ordering)) = (clause("syncscope", parens(string)), ordering).parse(i)?;
        let sync_scope = scope.filter(|name| !name.is_empty()).map(|name| self.text(name));
        self.unit.has_sync_scopes |= sync_scope.is_some();
        Ok((i, Access { ordering: Some(ordering), sync_scope, ..Access::plain(Align(0)) }))
    }

    /// `["," alignment]`.
    #[inline]
    fn written_alignment(&mut self, i: Input<'a>) -> Parsed<'a, Option<Align>> {
        let Some(rest) = after_operand_comma(i) else { return Ok((i, None)) };
        let (rest, ()) = keyword("align")(rest)?;
        self.alignment(rest).map(|(i, align)| (i, Some(align)))
    }

    /// As written, or else the size of `ty`.
    fn atomic_alignment(&mut self, at: Input<'a>, i: Input<'a>, ty: TypeId) -> Parsed<'a, Align> {
        let (i, align) = self.written_alignment(i)?;
        Ok((i, align.unwrap_or_else(|| self.default_alignment(at, ty, TypeLayout::atomic_align))))
    }

    fn default_alignment(
        &mut self,
        at: Input<'a>,
        ty: TypeId,
        pick: fn(TypeLayout) -> Align,
    ) -> Align {
        self.layout.layout(&self.unit.module.types, ty).map(pick).unwrap_or_else(|| {
            self.invalid(at, format!("`{}` has no size", self.types().describe(ty)));
            Align(0)
        })
    }
}

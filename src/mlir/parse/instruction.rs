//! The custom syntax of the operations that stand in functions and initializers.

use nom::Parser as _;
use nom::sequence::{delimited, preceded, terminated};

use super::format::{RESULT, Step};
use super::token::{
    ANGLES, BRACKETS, Input, Parsed, after, at_word, bare_id, expected, id_or_string, list,
    prefixed, refuse, token,
};
use super::{Parser, call};
use crate::diag::Code;
use crate::ir::{Fields, Run, Type, TypeId};
use crate::mlir::document::{Attr, Dense, DenseData, Span};
use crate::mlir::opcode::{DYNAMIC_INDEX, FlagWords, GEP_FLAGS, ORDERINGS, OVERFLOW_FLAGS, Opcode};
use crate::vocabulary::{ComdatKind, FloatPredicate, IntPredicate, Ordering, RmwOp};

use Step::{
    After, Attributes, Flag, FunctionType, Operand, Operands, Property, Stripped, Token, With,
};

const COMMA: Step = Token(",");
const COLON: Step = Token(":");
const VOLATILE: Step = Flag("volatile", "volatile_");
const OVERFLOW: Step = After("overflow", &[With(overflow_flags)]);
const SYNC_SCOPE: Step = After("syncscope", &[Token("("), Property("syncscope"), Token(")")]);
const ORDERING: Step = With(|p, i| ordering(p, i, "ordering"));
const ATOMIC: Step = After("atomic", &[SYNC_SCOPE, ORDERING]);
const INVARIANT_GROUP: Step = Flag("invariant_group", "invariantGroup");
const DEREFERENCEABLE: Step =
    After("dereferenceable", &[Stripped("dereferenceable", "llvm.dereferenceable")]);

/// What follows the name of `opcode`. These are the choices of the rule `operation`.
#[rustfmt::skip]
pub fn format(opcode: Opcode) -> &'static [Step] {
    use Step::{Successor, Type};
    match opcode {
        Opcode::Constant => &[Token("("), Property("value"), Token(")"), Attributes, COLON, Type(&[RESULT])],
        Opcode::Zero | Opcode::Undef | Opcode::Poison | Opcode::NoneToken => &[Attributes, COLON, Type(&[RESULT])],
        Opcode::AddressOf => &[Property("global_name"), Attributes, COLON, Type(&[RESULT])],
        Opcode::DsoLocalEquivalent => &[Property("function_name"), Attributes, COLON, Type(&[RESULT])],
        Opcode::BlockAddress => &[Stripped("block_addr", "llvm.blockaddress"), Attributes, COLON, Type(&[RESULT])],
        Opcode::BlockTag => &[Stripped("tag", "llvm.blocktag"), Attributes],

        Opcode::Binary(_) => &[
            Flag("exact", "isExact"), Flag("disjoint", "isDisjoint"), Operand, COMMA, Operand, OVERFLOW,
            Attributes, COLON, Type(&[0, 1, RESULT]),
        ],
        Opcode::Cast(_) => &[
            Flag("nneg", "nonNeg"), Operand, OVERFLOW, DEREFERENCEABLE,
            Attributes, COLON, Type(&[0]), Token("to"), Type(&[RESULT]),
        ],
        Opcode::ICmp => &[
            With(|p, i| case(p, i, "predicate", |word| IntPredicate::from_mlir(word).map(|found| found as usize))),
            Operand, COMMA, Operand, Attributes, COLON, With(compared_type),
        ],
        Opcode::FCmp => &[
            With(|p, i| case(p, i, "predicate", |word| FloatPredicate::from_mlir(word).map(|found| found as usize))),
            Operand, COMMA, Operand, Attributes, COLON, With(compared_type),
        ],
        Opcode::FNeg | Opcode::Freeze => &[Operand, Attributes, COLON, Type(&[0, RESULT])],
        Opcode::Select => &[
            Operand, COMMA, Operand, COMMA, Operand, Attributes, COLON, Type(&[0]), COMMA, Type(&[1, 2, RESULT]),
        ],

        Opcode::Alloca => &[
            Flag("inalloca", "inalloca"), Operand, Token("x"), Property("elem_type"), Attributes, COLON, FunctionType,
        ],
        Opcode::Load => &[
            VOLATILE, Operand, ATOMIC, Flag("invariant", "invariant"), INVARIANT_GROUP, DEREFERENCEABLE,
            Attributes, COLON, Type(&[0]), Token("->"), Type(&[RESULT]),
        ],
        Opcode::Store => &[
            VOLATILE, Operand, COMMA, Operand, ATOMIC, INVARIANT_GROUP, Attributes, COLON, Type(&[0]), COMMA, Type(&[1]),
        ],
        Opcode::CmpXchg => &[
            Flag("weak", "weak"), VOLATILE, Operand, COMMA, Operand, COMMA, Operand, SYNC_SCOPE,
            With(|p, i| ordering(p, i, "success_ordering")), With(|p, i| ordering(p, i, "failure_ordering")),
            Attributes, COLON, Type(&[0]), COMMA, With(exchanged_type),
        ],
        Opcode::AtomicRmw => &[
            VOLATILE, With(|p, i| case(p, i, "bin_op", |word| RmwOp::from_mlir(word).map(|found| found as usize))),
            Operand, COMMA, Operand, SYNC_SCOPE, ORDERING, Attributes, COLON, Type(&[0]), COMMA, Type(&[1, RESULT]),
        ],
        Opcode::Fence => &[SYNC_SCOPE, ORDERING, Attributes],
        Opcode::Gep => &[
            With(gep_flags), Operand, With(gep_indices), Attributes, COLON, FunctionType, COMMA, Property("elem_type"),
        ],
        Opcode::VaArg => &[Operand, Attributes, COLON, FunctionType],

        Opcode::ExtractElement => &[
            Operand, Token("["), Operand, COLON, Type(&[1]), Token("]"), Attributes, COLON, With(vector_type),
        ],
        Opcode::InsertElement => &[
            Operand, COMMA, Operand, With(swap), Token("["), Operand, COLON, Type(&[2]), Token("]"),
            Attributes, COLON, With(vector_type),
        ],
        Opcode::ShuffleVector => &[Operand, COMMA, Operand, With(shuffle)],
        Opcode::ExtractValue => &[Operand, With(position)],
        Opcode::InsertValue => &[Operand, COMMA, Operand, With(swap), With(position)],

        Opcode::Call => &[With(|p, i| call::call(p, i, Opcode::Call))],
        Opcode::Invoke => &[With(|p, i| call::call(p, i, Opcode::Invoke))],
        Opcode::CallIntrinsic => &[With(|p, i| call::call(p, i, Opcode::CallIntrinsic))],
        Opcode::InlineAsm => &[
            Flag("has_side_effects", "has_side_effects"), Flag("is_align_stack", "is_align_stack"),
            After("tail_call_kind", &[Token("="), Stripped("tail_call_kind", "llvm.tailcallkind")]),
            After("asm_dialect", &[Token("="), With(asm_dialect)]),
            After("operand_attrs", &[Token("="), Property("operand_attrs")]),
            Attributes, Property("asm_string"), COMMA, Property("constraints"), Operands, COLON, FunctionType,
        ],
        Opcode::LandingPad => &[Flag("cleanup", "cleanup"), With(clauses), Attributes, COLON, Type(&[RESULT])],
        Opcode::DbgValue | Opcode::DbgDeclare => &[
            Stripped("varInfo", "llvm.di_local_variable"), With(location_expression), Token("="),
            Operand, COLON, Type(&[0]), Attributes,
        ],
        Opcode::DbgLabel => &[Stripped("label", "llvm.di_label"), Attributes],

        Opcode::Return => &[Attributes, With(returned)],
        Opcode::Br => &[Successor, Attributes],
        Opcode::CondBr => &[
            Operand, With(|p, i| Ok((i, p.expect_type(i, 0, TypeId::I1)))), After("weights", &[With(weights)]),
            COMMA, Successor, COMMA, Successor, Attributes,
        ],
        Opcode::Switch => &[Operand, COLON, Type(&[0]), COMMA, Successor, With(cases), Attributes],
        Opcode::IndirectBr => &[
            Operand, COLON, Type(&[0]), COMMA, With(|p, i| list(i, BRACKETS, |i| p.successor(i))), Attributes,
        ],
        Opcode::Resume => &[Operand, Attributes, COLON, Type(&[0])],
        Opcode::ComdatSelector => &[
            With(super::symbol::name),
            With(|p, i| case(p, i, "comdat", |word| ComdatKind::from_mlir(word).map(|found| found as usize))),
            Attributes,
        ],
        _ => &[Attributes],
    }
}

/// A keyword of an enumeration, whose number becomes the property `key`.
pub fn case<'a>(
    parser: &mut Parser<'a>,
    input: Input<'a>,
    key: &'static str,
    number: impl Fn(&[u8]) -> Option<usize>,
) -> Parsed<'a> {
    let (rest, word) = id_or_string(input)?;
    let found = number(word).ok_or_else(|| refuse(input, Code::Syntax, "unknown keyword {}"))?;
    Ok((rest, parser.set(key, Attr::Int(found as i64, Some(TypeId::I64)))))
}

/// Rule `ordering`.
fn ordering<'a>(parser: &mut Parser<'a>, input: Input<'a>, key: &'static str) -> Parsed<'a> {
    case(parser, input, key, |word| match Ordering::from_mlir(word) {
        None if word != b"not_atomic" => None,
        ordering => ORDERINGS.iter().position(|&known| known == ordering),
    })
}

fn asm_dialect<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    case(parser, input, "asm_dialect", |word| {
        [&b"att"[..], b"intel"].iter().position(|&w| w == word)
    })
}

fn flag<'a>(input: Input<'a>, words: &FlagWords) -> Parsed<'a, i64> {
    let (rest, word) = bare_id(input)?;
    let found = words.iter().find(|row| row.0.as_bytes() == word);
    found.map(|row| (rest, row.1)).ok_or_else(|| refuse(input, Code::Syntax, "unknown flag {}"))
}

/// Rule `overflow`, from behind its keyword.
fn overflow_flags<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let mut bits = 0;
    let (rest, ()) =
        list(input, ANGLES, |i| flag(i, OVERFLOW_FLAGS).map(|(rest, bit)| (rest, bits |= bit)))?;
    Ok((rest, parser.set("overflowFlags", Attr::Int(bits, Some(TypeId::I32)))))
}

/// Rule `gep_flags`.
fn gep_flags<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    if !at_word(input) {
        return Ok((input, ()));
    }
    let (mut input, mut bits) = flag(input, GEP_FLAGS)?;
    while let Some(rest) = after(input, "|") {
        let (rest, more) = flag(rest, GEP_FLAGS)?;
        (input, bits) = (rest, bits | more);
    }
    Ok((input, parser.set("noWrapFlags", Attr::Int(bits, Some(TypeId::I32)))))
}

/// Rule `gep_indices`.
fn gep_indices<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (rest, indices) = parser.items(input, BRACKETS, |parser, input| match input.first() {
        Some(b'%') => Ok((parser.operand(input)?.0, Attr::Int(DYNAMIC_INDEX, None))),
        _ => parser.literal(input),
    })?;
    Ok((rest, parser.set("rawConstantIndices", Attr::DenseArray(indices, TypeId::I32))))
}

/// The container is written second, and is the first operand.
fn swap<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    Ok((input, parser.operands().swap(0, 1)))
}

fn compared_type<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (rest, ty) = parser.operand_type(input, 0)?;
    parser.expect_type(input, 1, ty);
    let result = parser.types.shaped_like(ty, TypeId::I1);
    Ok((rest, parser.set_result(result)))
}

fn exchanged_type<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (rest, ty) = parser.operand_type(input, 1)?;
    parser.expect_type(input, 2, ty);
    let pair = Type::Struct(Fields { types: [ty, TypeId::I1].into(), packed: false });
    let result = parser.checked(input, pair);
    Ok((rest, parser.set_result(result)))
}

/// The type that ends `extractelement` and `insertelement`.
fn vector_type<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (rest, ty) = parser.operand_type(input, 0)?;
    let Type::Vector { element, .. } = parser.types[ty] else {
        return Ok((rest, parser.note(input, Code::TypeMismatch, "this is not a vector type")));
    };
    if parser.operands().len() == 2 {
        return Ok((rest, parser.set_result(element)));
    }
    parser.expect_type(input, 1, element);
    Ok((rest, parser.set_result(ty)))
}

/// The rest of `shufflevector`, from its mask on.
fn shuffle<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (input, mask) = parser.integers(input, TypeId::I32)?;
    parser.set("mask", mask);
    let (input, ()) = parser.follow(&[Attributes, COLON], input)?;
    let (rest, ty) = parser.operand_type(input, 0)?;
    parser.expect_type(input, 1, ty);
    let Type::Vector { element, scalable, .. } = parser.types[ty] else {
        return Ok((rest, parser.note(input, Code::TypeMismatch, "this is not a vector type")));
    };
    let len = parser.document.array(mask).unwrap_or_default().len() as u32;
    let result = parser.checked(input, Type::Vector { len, scalable, element });
    Ok((rest, parser.set_result(result)))
}

/// The rest of `extractvalue` and `insertvalue`, from the position on.
fn position<'a>(parser: &mut Parser<'a>, start: Input<'a>) -> Parsed<'a> {
    let (input, position) = parser.integers(start, TypeId::I64)?;
    parser.set("position", position);
    let (input, ()) = parser.follow(&[Attributes, COLON], input)?;
    let (rest, container) = parser.operand_type(input, 0)?;
    let mut indices = parser.document.array(position).unwrap_or_default().iter();
    let member = indices
        .try_fold(container, |ty, &index| parser.types.member(ty, parser.document.number(index)?))
        .unwrap_or_else(|| {
            parser.no_type(start, Code::TypeMismatch, "the type has no member at this position")
        });
    if parser.operands().len() == 1 {
        return Ok((rest, parser.set_result(member)));
    }
    parser.expect_type(input, 1, member);
    Ok((rest, parser.set_result(container)))
}

/// Any number of `clause`. The type says which kind each is.
fn clauses<'a>(parser: &mut Parser<'a>, mut input: Input<'a>) -> Parsed<'a> {
    while let Some(rest) = after(input, "(") {
        let value = after(rest, "catch").or_else(|| after(rest, "filter"));
        let value = value.ok_or_else(|| expected(rest, "`catch` or `filter`"))?;
        (input, ()) = terminated(|i| parser.typed_values(i), token(")")).parse(value)?;
    }
    Ok((input, ()))
}

fn location_expression<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    if input.starts_with(b"=") {
        return Ok((input, ()));
    }
    parser.follow(&[Stripped("locationExpr", "llvm.di_expression")], input)
}

fn returned<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    // A value with `=` behind it is the result of the next operation.
    match prefixed(input, b'%', "a value") {
        Ok((rest, _)) if !rest.starts_with(b"=") => parser.typed_values(input),
        _ => Ok((input, ())),
    }
}

fn weights<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (rest, weights) =
        delimited(token("("), |i| parser.integers(i, TypeId::I32), token(")")).parse(input)?;
    Ok((rest, parser.set("branch_weights", weights)))
}

/// Rule `cases`.
fn cases<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (rest, values): (_, Run) = parser.items(input, BRACKETS, |parser, input| {
        let (rest, value) = parser.literal(input)?;
        Ok((preceded(token(":"), |i| parser.successor(i)).parse(rest)?.0, value))
    })?;
    if values.len > 0 {
        let element = parser.document.values[parser.draft.operands[0]].ty;
        let (data, len) = (DenseData::Listed(values), values.len.into());
        let dense = parser.document.dense.push(Dense {
            data,
            element,
            is_unsigned: false,
            len,
            text: Span::default(),
        });
        parser.set("case_values", Attr::Dense(dense));
    }
    Ok((rest, ()))
}

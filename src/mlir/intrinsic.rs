//! The operations that stand for intrinsics: `llvm.intr.*` other than debug records, and `nvvm.*`.
//!
//! Both their syntax and their calls come from the table in [`crate::intrinsic`]. What an older
//! MLIR writes becomes a call of the older intrinsic, which [`crate::intrinsic::upgrade`] then mends.

use smallvec::SmallVec;

use super::document::{Attr, Operation};
use super::opcode::Opcode;
use super::parse::Parser;
use super::parse::format::Step::{After, Attributes, Operands, Stripped, Token};
use super::parse::token::{Input, Parsed, after, expected, refuse, token};
use crate::diag::{Code, printable};
use crate::from_mlir::{Argument, Builder, Built, CallSite, Unread};
use crate::intrinsic::{Carries, Immediate, Intrinsic, Param, Pattern, Piece, Scheme, pieces};
use crate::ir::{
    AttrSetId, AttrValue, Attribute, ConstKind, GlobalId, MdValue, MetaOperand, Signature, Type,
    TypeId, Value,
};
use crate::options::MlirVersion;
use crate::vocabulary::AttrKind;

/// Operations without operands that only an older `mlir-translate` imports, with their intrinsics.
const FORMERLY_IMPORTED: [(&str, &str); 3] = [
    ("nvvm.barrier0", "llvm.nvvm.barrier0"),
    ("nvvm.griddepcontrol.launch.dependents", "llvm.nvvm.griddepcontrol.launch.dependents"),
    ("nvvm.griddepcontrol.wait", "llvm.nvvm.griddepcontrol.wait"),
];

fn formerly_imported(name: &[u8]) -> Option<&'static str> {
    FORMERLY_IMPORTED.iter().find(|row| row.0.as_bytes() == name).map(|row| row.1)
}

/// `intrinsic-op`: reads the custom syntax behind `name` into the operation at hand.
pub fn parse_custom<'a>(parser: &mut Parser<'a>, name: &'a [u8], input: Input<'a>) -> Parsed<'a> {
    let at_name = &parser.document.source[parser.span(name).first as usize..];
    let Some((intrinsic, operation)) = Intrinsic::of_operation(name) else {
        return match formerly_imported(name) {
            Some(_) => parser.attribute_dictionary(input),
            None => Err(refuse(at_name, Code::Unsupported, "{} is not supported")),
        };
    };
    // Of two templates, only the one with a size starts with something other than an operand.
    let has_size = |template: &&'static str| pieces(template).any(|piece| piece == Piece::Size);
    let sized = operation.templates().find(has_size).filter(|_| !input.starts_with(b"%"));
    let template = (sized.or(operation.templates().next()))
        .ok_or_else(|| refuse(at_name, Code::Syntax, "{} has only the generic syntax"))?;

    let scheme = intrinsic.scheme();
    let mut reading = Reading { scheme, order: SmallVec::new(), typed: SmallVec::new() };
    let rest = pieces(template).try_fold(input, |input, piece| {
        reading.piece(parser, piece, input).map(|(rest, ())| rest)
    })?;
    if !pieces(template).any(|piece| piece == Piece::Signature) {
        reading.imply_types(parser, input)?;
    }
    Ok((rest, ()))
}

/// The state of following one template.
struct Reading {
    scheme: &'static Scheme,
    /// The argument that each operand is, in the order of the text.
    order: SmallVec<[usize; 8]>,
    /// The types that the text gives, each with its argument, or `None` for the result.
    typed: SmallVec<[(Option<usize>, TypeId); 4]>,
}

impl Reading {
    fn piece<'a>(&mut self, parser: &mut Parser<'a>, piece: Piece, input: Input<'a>) -> Parsed<'a> {
        let params = &self.scheme.params;
        match piece {
            Piece::Text(text) => {
                Ok((tokens(text).try_fold(input, |i, it| Ok(token(it)(i)?.0))?, ()))
            }
            Piece::Argument(index) => match params[index].attribute {
                Some((key, kind)) => {
                    inline_attribute(parser, key, kind, params[index].pattern, input)
                }
                None => {
                    self.order.push(index);
                    parser.operand(input)
                }
            },
            Piece::Operands => {
                self.order.extend((0..params.len()).filter(|&at| params[at].attribute.is_none()));
                parser.follow(&[Operands], input)
            }
            Piece::TypeOf(index) => self.ty(parser, Some(index), input),
            Piece::Result => self.ty(parser, None, input),
            Piece::Signature => parser.function_type(input, 0),
            Piece::Attributes => parser.attribute_dictionary(input),
            Piece::Properties => {
                let (rest, run) = parser.dictionary(token("<")(input)?.0)?;
                for (key, _) in params.iter().filter_map(|param| param.attribute) {
                    let entries = &parser.document.entries[run.range()];
                    if let Some(entry) = entries.iter().find(|entry| entry.key == key.as_bytes()) {
                        parser.set(key, entry.value);
                    }
                }
                parser.follow(&[Token(">"), Attributes], rest)
            }
            Piece::Bundles => parser.bundles(input),
            Piece::Range => {
                parser.follow(&[After("range", &[Stripped("range", "llvm.constant_range")])], input)
            }
            Piece::Size => {
                let size = Pattern::Exactly(TypeId::I64);
                inline_attribute(parser, "size", Immediate::Number, size, input)
            }
        }
    }

    fn ty<'a>(
        &mut self,
        parser: &mut Parser<'a>,
        of: Option<usize>,
        input: Input<'a>,
    ) -> Parsed<'a> {
        let (rest, ty) = parser.ty(input)?;
        self.typed.push((of, ty));
        Ok((rest, ()))
    }

    /// Types the operands and the result, of which the text gives only some, and puts the
    /// operands in the order of the arguments.
    fn imply_types<'a>(&self, parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
        let scheme = self.scheme;
        let given = |of| self.typed.iter().find(|typed| typed.0 == of).map(|typed| typed.1);
        let type_of = |of| given(of).or_else(|| scheme.implied_type(of, &self.typed));
        if parser.operands().len() < self.order.len() {
            return Err(expected(input, "more operands"));
        }
        for (position, &argument) in self.order.iter().enumerate() {
            let ty = type_of(Some(argument)).unwrap_or(TypeId::VOID);
            parser.expect_type(input, position, ty);
        }
        if let Some(ty) = type_of(None) {
            parser.set_result(ty);
        }
        let mut operands: SmallVec<[_; 8]> =
            self.order.iter().zip(parser.operands().clone()).collect();
        operands.sort_by_key(|&(argument, _)| argument);
        for (slot, (_, operand)) in parser.operands().iter_mut().zip(operands) {
            *slot = operand;
        }
        Ok((input, ()))
    }
}

/// The keywords and marks in a template's text.
fn tokens(text: &'static str) -> impl Iterator<Item = &'static str> {
    let same_word = |a: &u8, b: &u8| a.is_ascii_alphabetic() && b.is_ascii_alphabetic();
    let parts = text.as_bytes().chunk_by(same_word).filter(|part| part != b" ");
    parts.filter_map(|part| str::from_utf8(part).ok())
}

/// Reads an attribute that custom syntax writes bare, as the generic syntax would have it.
fn inline_attribute<'a>(
    parser: &mut Parser<'a>,
    key: &'static str,
    kind: Immediate,
    pattern: Pattern,
    input: Input<'a>,
) -> Parsed<'a> {
    let ty = if let Pattern::Exactly(ty) = pattern { Some(ty) } else { None };
    let (rest, value) = match kind {
        Immediate::Number => match parser.literal(input)? {
            (rest, Attr::Int(value, _)) => (rest, Attr::Int(value, ty)),
            (rest, Attr::Number(text, _)) => (rest, Attr::Number(text, ty)),
            other => other,
        },
        Immediate::Keyword { cases, .. } => {
            let case = |&(word, number): &(&str, u8)| Some((after(input, word)?, number));
            let (rest, number) = (cases.iter().find_map(case))
                .ok_or_else(|| expected(input, "a rounding mode or an exception behaviour"))?;
            (rest, Attr::Int(number.into(), Some(TypeId::I64)))
        }
        Immediate::Scope => parser.stripped(input, "llvm.alias_scope")?,
    };
    Ok((rest, parser.set(key, value)))
}

/// The function that `operation`, an intrinsic's own or `llvm.call_intrinsic`, calls.
///
/// `site` comes with the operands as its arguments, and leaves with those of the call.
pub fn callee(
    builder: &mut Builder<'_, '_>,
    operation: &Operation,
    unread: &mut Unread<'_, '_>,
    site: &mut CallSite,
) -> Built<GlobalId> {
    let document = builder.document;
    if operation.opcode == Opcode::CallIntrinsic {
        let name = builder.required(unread, "intrin", |attr| document.string(attr))?;
        if !name.starts_with(b"llvm.") || name.contains(&0) {
            return Err(builder.malformed("intrin"));
        }
        return Ok(declare(builder, &name, site));
    }
    let name = document.text(operation.name);
    let Some((intrinsic, own)) = Intrinsic::of_operation(name) else {
        let unknown = || format!("`{}` is not supported", printable(name));
        let symbol =
            formerly_imported(name).ok_or_else(|| builder.fault(Code::Unsupported, unknown()))?;
        return Ok(declare(builder, symbol.as_bytes(), site));
    };

    for (index, param) in intrinsic.scheme().params.iter().enumerate() {
        if let Some(argument) = attribute_argument(builder, unread, param)? {
            site.args.insert(index.min(site.args.len()), argument);
        }
    }
    if let Some(pointer) = own.aligned_argument {
        align_masked_access(builder, unread, site, pointer)?;
    }
    if own.carries(MlirVersion::V22).contains(Carries::RANGE)
        && let Some(attr) = unread.take("range")
    {
        let range = builder.constant_range(attr).ok_or_else(|| builder.malformed("range"))?;
        site.result_attributes = set_of(builder, AttrKind::Range, range);
    }
    if intrinsic.name.starts_with("lifetime.")
        && let Some(attr) = unread.take("size")
    {
        let size = builder.scalar(attr, TypeId::I64).ok_or_else(|| builder.malformed("size"))?;
        site.args.insert(0, plain_argument(Value::Const(size), TypeId::I64));
    }
    Ok(declare(builder, &[b"llvm.", intrinsic.name.as_bytes()].concat(), site))
}

/// Declares the intrinsic `name` at the type of `site`, with the suffixes that this type takes.
fn declare(builder: &mut Builder<'_, '_>, name: &[u8], site: &CallSite) -> GlobalId {
    let intrinsic = Intrinsic::find(name);
    let fixed = intrinsic.map(Intrinsic::scheme).filter(|it| it.variadic).map(|it| it.params.len());
    let params = site.args.iter().take(fixed.unwrap_or(usize::MAX)).map(|arg| arg.ty).collect();
    let signature = Signature { result: site.result, params, variadic: fixed.is_some() };
    let symbol = intrinsic.and_then(|it| it.symbol(&builder.module.types, &signature));
    let signature = builder.module.types.intern(Type::Function(signature));
    builder.declare(symbol.as_deref().unwrap_or(name), signature)
}

fn plain_argument(value: Value, ty: TypeId) -> Argument {
    Argument { value, ty, attributes: AttrSetId::EMPTY }
}

fn set_of(builder: &mut Builder<'_, '_>, kind: AttrKind, value: AttrValue) -> AttrSetId {
    builder.module.attributes.set(vec![Attribute::Known(kind, value)])
}

/// The argument for `param`, if the operation holds it as an attribute.
fn attribute_argument(
    builder: &mut Builder<'_, '_>,
    unread: &mut Unread<'_, '_>,
    param: &Param,
) -> Built<Option<Argument>> {
    let Some((key, kind)) = param.attribute else { return Ok(None) };
    let attr = builder.required(unread, key, Some)?;
    let metadata = match kind {
        Immediate::Number => {
            let ty = match (param.pattern, attr) {
                (Pattern::Exactly(ty), _)
                | (_, Attr::Int(_, Some(ty)) | Attr::Number(_, Some(ty))) => ty,
                _ => TypeId::I64,
            };
            let constant = builder.scalar(attr, ty).ok_or_else(|| builder.malformed(key))?;
            return Ok(Some(plain_argument(Value::Const(constant), ty)));
        }
        Immediate::Keyword { prefix, cases } => {
            let number = builder.document.number(attr);
            let case = cases.iter().find(|case| Some(case.1) == number);
            let (word, _) = case.ok_or_else(|| builder.malformed(key))?;
            MdValue::Text(builder.text([prefix, word].concat().into_bytes().into()))
        }
        Immediate::Scope => {
            let scope = builder.document.node(attr, "llvm.alias_scope");
            let scope =
                builder.metadata(Attr::Node(scope.ok_or_else(|| builder.malformed(key))?))?;
            builder.tuple(&[scope])
        }
    };
    let operand = builder.body.meta_operands.push(MetaOperand::Node(metadata));
    Ok(Some(plain_argument(Value::Meta(operand), TypeId::METADATA)))
}

/// Moves `alignment` to the argument at `pointer`, and gives a load its optional last operand.
fn align_masked_access(
    builder: &mut Builder<'_, '_>,
    unread: &mut Unread<'_, '_>,
    site: &mut CallSite,
    pointer: usize,
) -> Built {
    if let (Some(align), Some(argument)) = (builder.alignment(unread)?, site.args.get_mut(pointer))
    {
        argument.attributes = set_of(builder, AttrKind::Align, AttrValue::Int(align.bytes()));
    }
    if site.result != TypeId::VOID && site.args.len() == 2 {
        let poison = builder.module.constants.intern(site.result, ConstKind::Poison);
        site.args.push(plain_argument(Value::Const(poison), site.result));
    }
    Ok(())
}

/// Whether the call that the operation `name` stands for is `strictfp`.
pub fn is_strict(name: &[u8]) -> bool {
    Intrinsic::of_operation(name)
        .is_some_and(|(_, own)| own.carries(MlirVersion::V22).contains(Carries::STRICT_FP))
}

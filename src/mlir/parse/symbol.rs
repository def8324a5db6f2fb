//! The custom syntax of the module and of the operations that stand directly in it.

use nom::Parser as _;
use nom::sequence::{delimited, separated_pair};

use super::Parser;
use super::format::Step::{self, After, Attributes, Flag, Property, Token, With};
use super::token::{Input, PARENS, Parsed, after, bare_id, decimal, expected, list, symbol, token};
use super::types::TypeList;
use crate::ir::{Run, Signature, Type, TypeId};
use crate::mlir::document::Attr;
use crate::mlir::opcode::{Opcode, UNNAMED_ADDRS};
use crate::vocabulary::{Linkage, UnnamedAddr, Visibility};

const NAME: Step = With(name);
const MODIFIERS: Step = With(modifiers);
const COMDAT: Step = After("comdat", &[Token("("), Property("comdat"), Token(")")]);
const KEYED_ATTRIBUTES: Step = After("attributes", &[Attributes]);
const STRUCTORS: &[Step] = &[
    Token(","),
    Token("priorities"),
    Token("="),
    Property("priorities"),
    Token(","),
    Token("data"),
    Token("="),
    Property("data"),
];

/// What follows the name of `opcode`. These are the choices of the rule `top_level_operation`.
#[rustfmt::skip]
pub fn format(opcode: Opcode) -> &'static [Step] {
    match opcode {
        Opcode::Module => &[
            With(|p, i| if i.starts_with(b"@") { name(p, i) } else { Ok((i, ())) }),
            KEYED_ATTRIBUTES, With(|p, i| p.module_body(i)),
        ],
        Opcode::Func => &[MODIFIERS, NAME, With(function)],
        Opcode::Global => &[MODIFIERS, Flag("constant", "constant"), NAME, With(variable)],
        Opcode::Alias => &[
            MODIFIERS, NAME, Attributes, Token(":"), Property("alias_type"), With(|p, i| p.region(i, None)),
        ],
        Opcode::IFunc => &[
            MODIFIERS, NAME, Token(":"), Property("i_func_type"), Token(","), Property("resolver_type"),
            Property("resolver"), Attributes,
        ],
        // Before MLIR 21, these are all in the dictionary.
        Opcode::Ctors => &[After("ctors", &[Token("="), Property("ctors"), With(|p, i| p.follow(STRUCTORS, i))]), Attributes],
        Opcode::Dtors => &[After("dtors", &[Token("="), Property("dtors"), With(|p, i| p.follow(STRUCTORS, i))]), Attributes],
        Opcode::Comdat => &[NAME, With(|p, i| p.region(i, None)), Attributes],
        Opcode::LinkerOptions => &[Property("options"), Attributes],
        Opcode::ModuleFlags => &[Property("flags"), Attributes],
        _ => &[Attributes],
    }
}

/// A `symbol`, as the name of the operation at hand.
pub fn name<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (rest, name) = symbol(input)?;
    Ok((rest, parser.set("sym_name", Attr::String(parser.span(name)))))
}

/// Rule `modifiers`. Releases differ in their order, so any will do.
fn modifiers<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let is_linkage = |word: &[u8]| Linkage::from_mlir(word).is_some();
    let mut input = parser.wrapped_keyword(input, "linkage", "llvm.linkage", is_linkage);
    let number = |index: usize| Attr::Int(index as i64, Some(TypeId::I64));
    while let Ok((rest, word)) = bare_id(input) {
        if let Some(visibility) = Visibility::from_mlir(word) {
            parser.set("visibility_", number(visibility as usize));
        } else if let kind @ Some(_) = UnnamedAddr::from_mlir(word) {
            let index = UNNAMED_ADDRS.iter().position(|&known| known == kind);
            parser.set("unnamed_addr", number(index.unwrap_or_default()));
        } else if word == b"thread_local" {
            parser.set("thread_local_", Attr::Unit);
        } else {
            break;
        }
        input = rest;
    }
    Ok((parser.calling_convention(input), ()))
}

/// The rest of `global_op`, from behind its name.
fn variable<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let (input, value) = match after(input, "(").and_then(|rest| after(rest, ")")) {
        Some(rest) => (rest, None),
        None => parser.parenthesized(input).map(|(rest, value)| (rest, Some(value)))?,
    };
    if let Some(value) = value {
        parser.set("value", value);
    }
    let (input, ()) = parser.follow(&[COMDAT, Attributes], input)?;
    let (input, ty) = match value.and_then(|value| parser.document.string(value)) {
        Some(text) if !input.starts_with(b":") => (
            input,
            parser.types.intern(Type::Array { len: text.len() as u64, element: TypeId::I8 }),
        ),
        _ => parser.ty(token(":")(input)?.0)?,
    };
    parser.set("global_type", Attr::Type(ty));
    if input.starts_with(b"{") { parser.region(input, None) } else { Ok((input, ())) }
}

/// The rest of `func_op`, from behind its name.
fn function<'a>(parser: &mut Parser<'a>, start: Input<'a>) -> Parsed<'a> {
    let (mark, first_arg) = (parser.open_items.len(), parser.document.operands.len());
    let (mut params, mut variadic) = (TypeList::new(), false);
    let (input, ()) = list(start, PARENS, |input| {
        let (rest, ty) = match (input.first(), after(input, "...")) {
            _ if variadic => return Err(expected(input, "`)` after `...`")),
            (_, Some(rest)) => return Ok((rest, variadic = true)),
            (Some(b'%'), _) => parser.argument(input)?,
            _ => parser.ty(input)?,
        };
        params.push(ty);
        let (rest, ()) = parser.parameter_attributes(rest)?;
        if input.starts_with(b"%") {
            parser.argument_location(rest)
        } else {
            Ok((parser.trailing_location(rest)?.0, ()))
        }
    })?;
    let args = Run::between(first_arg, parser.document.operands.len());
    parser.close_parameter_attributes("arg_attrs", mark);
    let (input, result) = match after(input, "->") {
        Some(rest) => parser.attributed_result(rest)?,
        None => (input, None),
    };
    let result = result.unwrap_or(TypeId::VOID);
    let signature = Signature { result, params: params[..].into(), variadic };
    let ty = parser.checked(start, Type::Function(signature));
    parser.set("function_type", Attr::Type(ty));

    let suffix = [After("vscale_range", &[With(vscale_range)]), COMDAT, KEYED_ATTRIBUTES];
    let (input, ()) = parser.follow(&suffix, input)?;
    if input.starts_with(b"{") {
        return parser.region(input, Some(args));
    }
    Ok((input, parser.forget_names()))
}

fn vscale_range<'a>(parser: &mut Parser<'a>, input: Input<'a>) -> Parsed<'a> {
    let bounds = separated_pair(decimal, token(","), decimal);
    let (rest, (min, max)) = delimited(token("("), bounds, token(")")).parse(input)?;
    let bound = |value| Attr::Int(value, Some(TypeId::I32));
    let range =
        parser.implied("llvm.vscale_range", &[("minRange", bound(min)), ("maxRange", bound(max))]);
    Ok((rest, parser.set("vscale_range", range)))
}

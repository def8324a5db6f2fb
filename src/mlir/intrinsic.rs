//! The operations that stand for intrinsics: `llvm.intr.*` other than debug records, and `nvvm.*`.

use super::build::{Builder, Built, CallSite, Unread};
use super::document::Operation;
use super::opcode::Opcode;
use super::syntax::Parser;
use super::syntax::format::Step::{Attributes, FunctionType, Operands, Token};
use super::syntax::token::{Input, Parsed};
use crate::diag::{Code, printable};
use crate::ir::GlobalId;

/// `intrinsic-op`: reads the custom syntax behind `name` into the operation at hand.
pub fn parse_custom<'a>(parser: &mut Parser<'a>, _name: &'a [u8], input: Input<'a>) -> Parsed<'a> {
    parser.follow(&[Token("("), Operands, Token(")"), Attributes, Token(":"), FunctionType], input)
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
    if operation.opcode != Opcode::CallIntrinsic {
        let name = printable(document.text(operation.name));
        return Err(builder.fault(Code::Unsupported, format!("`{name}` is not supported")));
    }
    let name = builder.required(unread, "intrin", |attr| document.string(attr))?;
    let signature = builder.signature_of(site);
    Ok(builder.declare(&name, signature))
}

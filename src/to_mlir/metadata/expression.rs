//! Writes a `!DIExpression`.

use super::push;
use crate::emit::text::push_int;
use crate::vocabulary::dwarf::{self, Names, op};

pub fn push_expression(out: &mut Vec<u8>, expression: &[u64]) {
    push(out, "#llvm.di_expression");
    push_operations(out, expression);
}

/// Appends the attribute without its name. The verifier has dropped any unknown operation.
pub fn push_operations(out: &mut Vec<u8>, expression: &[u64]) {
    let name = |table: &Names, code: u64| table.name(u32::try_from(code).ok()?);
    let named = dwarf::operations(expression)
        .filter_map(|operation| Some((name(&dwarf::OPERATIONS, operation[0])?, operation)));
    let mut separator = "<[";
    for (word, operation) in named {
        push(out, std::mem::replace(&mut separator, ", "));
        push(out, word);
        for (index, &argument) in operation.iter().enumerate().skip(1) {
            push(out, if index == 1 { "(" } else { ", " });
            let is_encoding = index == 2 && operation[0] == u64::from(op::OP_LLVM_convert);
            match is_encoding.then(|| name(&dwarf::ENCODINGS, argument)).flatten() {
                Some(encoding) => push(out, encoding),
                None => push_int(out, argument),
            }
        }
        push(out, if operation.len() > 1 { ")" } else { "" });
    }
    push(out, if separator == ", " { "]>" } else { "<>" });
}

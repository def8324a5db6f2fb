//! Rewrites a record over a `!DIArgList` as a record of one value, which is all the dialect has.
//!
//! A plain record's expression starts with its operand on the stack, where a list's starts with an
//! empty stack and pushes operands by `DW_OP_LLVM_arg`.

use crate::ir::{ConstKind, ExprId, Module, Value, sign_extend};
use crate::vocabulary::dwarf::{self, op};

pub enum Reduced {
    Plain(Value, Box<[u64]>),
    /// A member is undefined, so the record only ends the earlier value.
    Unavailable,
    Impossible(&'static str),
}

pub fn reduce(module: &Module<'_>, values: &[Value], expression: ExprId) -> Reduced {
    let kind = |value: &Value| value.as_const().map(|constant| &module.constants[constant].kind);
    if values.iter().any(|value| matches!(kind(value), Some(ConstKind::Undef | ConstKind::Poison)))
    {
        return Reduced::Unavailable;
    }
    let expression = &module.metadata.expressions[expression];
    let pushed = |operation: &[u64]| match *operation {
        [code, index] if code == u64::from(op::OP_LLVM_arg) => {
            Some(usize::try_from(index).ok().and_then(|index| values.get(index)).copied())
        }
        _ => None,
    };
    let Some(members) =
        dwarf::operations(expression).filter_map(pushed).collect::<Option<Vec<_>>>()
    else {
        return Reduced::Impossible("its expression names a value that it does not have");
    };
    let Some(&first) = members.first() else {
        return Reduced::Plain(values[0], expression.clone());
    };
    let mut variables = members.iter().filter(|&&member| literal(module, member).is_none());
    let kept = variables.next().copied().unwrap_or(first);
    if variables.any(|&other| other != kept) {
        return Reduced::Impossible("it combines several values");
    }

    let mut uses_left = members.iter().filter(|&&member| member == kept).count();
    let mut rewritten = Vec::with_capacity(expression.len());
    // How many entries lie above the operand, if that is known.
    let mut above = Some(0);
    for operation in dwarf::operations(expression) {
        match pushed(operation).flatten() {
            Some(member) if member == kept => {
                uses_left -= 1;
                // LLVM has no `DW_OP_pick` to reach deeper with.
                let fetch = match (above, uses_left) {
                    (Some(0), 0) => None,
                    (Some(0), _) => Some(op::OP_dup),
                    (Some(1), 0) => Some(op::OP_swap),
                    (Some(1), _) => Some(op::OP_over),
                    _ => return Reduced::Impossible("its expression uses its value too deeply"),
                };
                rewritten.extend(fetch.map(u64::from));
            }
            Some(member) => {
                rewritten.extend([op::OP_constu.into(), literal(module, member).unwrap_or(0)]);
            }
            None => rewritten.extend(operation),
        }
        above = above.zip(stack_effect(operation[0])).map(|(above, effect)| above + effect);
    }
    Reduced::Plain(kept, rewritten.into())
}

/// A constant as an expression holds it: sign-extended, as LLVM's own salvaging does.
fn literal(module: &Module<'_>, value: Value) -> Option<u64> {
    let constant = &module.constants[value.as_const()?];
    match constant.kind {
        ConstKind::Int(bits) => Some(sign_extend(bits, module.types.int_bits(constant.ty)?) as u64),
        ConstKind::Zero => Some(0),
        _ => None,
    }
}

/// By how many entries an operation grows the stack.
fn stack_effect(code: u64) -> Option<i64> {
    match u32::try_from(code).ok()? {
        op::OP_LLVM_arg | op::OP_constu | op::OP_consts | op::OP_lit0..=op::OP_lit31 => Some(1),
        op::OP_dup | op::OP_over => Some(1),
        op::OP_deref | op::OP_deref_size | op::OP_plus_uconst | op::OP_LLVM_convert => Some(0),
        op::OP_abs | op::OP_neg | op::OP_not | op::OP_swap => Some(0),
        op::OP_and..=op::OP_xor | op::OP_eq..=op::OP_ne => Some(-1),
        _ => None,
    }
}

//! Which `!DIExpression`s are valid, and whether a fragment fits its variable.

use crate::ir::{DiNode, ExprId, MdValue, Module};
use crate::verify::{Check, ensure};
use crate::vocabulary::dwarf::{self, op::*};
use crate::vocabulary::{DiField, DiKind};

/// How many typedefs and qualifiers are followed to find a size; a longer chain may be a cycle.
const MAX_TYPE_DEPTH: usize = 64;

pub fn check(module: &Module<'_>, id: ExprId) -> Check {
    ensure!(is_valid(&module.metadata.expressions[id]), "a `!DIExpression` is invalid");
    Ok(())
}

#[allow(non_upper_case_globals)]
fn is_valid(expression: &[u64]) -> bool {
    let mut rest = expression;
    for operation in dwarf::operations(expression) {
        let before = &expression[..expression.len() - rest.len()];
        rest = &rest[operation.len()..];
        if operation.len() <= dwarf::argument_count(operation[0]) {
            return false;
        }
        let is_allowed = match u32::try_from(operation[0]).unwrap_or(0) {
            // LLVM looks no further than these.
            OP_reg0..=OP_reg31 | OP_breg0..=OP_breg31 => return true,
            OP_LLVM_entry_value => {
                return operation[1] == 1
                    && (before.is_empty() || before == [OP_LLVM_arg.into(), 0]);
            }
            OP_LLVM_fragment => rest.is_empty(),
            OP_stack_value => rest.first().is_none_or(|&next| next == u64::from(OP_LLVM_fragment)),
            OP_swap => expression.len() > 1,
            OP_deref | OP_deref_size | OP_xderef | OP_constu | OP_consts | OP_lit0 => true,
            OP_dup | OP_over | OP_rot | OP_regx | OP_bregx | OP_push_object_address => true,
            OP_abs..=OP_xor | OP_eq..=OP_ne => true,
            OP_LLVM_convert | OP_LLVM_tag_offset | OP_LLVM_implicit_pointer | OP_LLVM_arg => true,
            OP_LLVM_extract_bits_sext | OP_LLVM_extract_bits_zext => true,
            _ => false,
        };
        if !is_allowed {
            return false;
        }
    }
    true
}

pub fn check_fragment(module: &Module<'_>, variable: DiNode<'_>, id: ExprId) -> Check {
    let Some((offset, size)) = dwarf::fragment(&module.metadata.expressions[id]) else {
        return Ok(());
    };
    let Some(whole) = variable_bits(module, variable) else { return Ok(()) };
    ensure!(offset.saturating_add(size) <= whole, "a fragment lies outside its variable");
    ensure!(size != whole, "a fragment covers its whole variable");
    Ok(())
}

/// The size of a local or global variable, if its type states one.
pub fn variable_bits(module: &Module<'_>, variable: DiNode<'_>) -> Option<u64> {
    let mut ty = variable.node(DiField::Type)?;
    for _ in 0..MAX_TYPE_DEPTH {
        let node = module.metadata.di(ty)?;
        match node.get(DiField::Size) {
            MdValue::Null | MdValue::Int(0) if node.kind == DiKind::DerivedType => {
                ty = node.node(DiField::BaseType)?;
            }
            size => return module.md_int(size)?.try_into().ok().filter(|&bits| bits > 0),
        }
    }
    None
}

//! Inline assembly.

use super::call::Call;
use super::types::ty;
use super::writer::Writer;
use crate::diag::Lost;
use crate::ir::{AttrValue, Attribute, InlineAsm, TypeId};
use crate::mlir::dialect::{Key, discardable, llvm};
use crate::mlir::op::{Attr, Entry, Op};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, Property, TailKind};

impl<'c> Writer<'c> {
    pub fn inline_asm(&mut self, call: &Call<'c>, asm: &'c InlineAsm<'c>) -> Op {
        let mut op = self.start(&llvm::INLINE_ASM, call.args);
        self.take_bundles(call, &mut op);
        self.set_string(Key::AsmString, &asm.text);
        self.set_string(Key::Constraints, &asm.constraints);
        self.set_unit(Key::HasSideEffects, asm.side_effects);
        self.guard_assembly(asm);
        self.set_unit(Key::IsAlignStack, asm.align_stack);
        if asm.intel_dialect {
            self.set_case(Key::AsmDialect, "intel");
        }
        match call.details.tail {
            Some(tail)
                if tail != TailKind::MustTail && op.row.has(Key::AsmTailKind, self.cx.release) =>
            {
                self.set_case(Key::AsmTailKind, tail.mlir());
                self.lose_convention_and_attributes(call);
            }
            _ => self.lose_call_properties(call),
        }
        if asm.unwinds {
            self.lose(Lost::Property(Property::AsmUnwinds));
        }
        self.take_operand_attributes(call);
        self.lose_attribute_set(call.attributes.result, call.result());
        op
    }

    /// Takes the `elementtype` of each operand in memory, the only attribute that has a form.
    fn take_operand_attributes(&mut self, call: &Call<'c>) {
        let mut dicts = vec![Attr::EMPTY_DICT; call.args.len()];
        for (index, (dict, &set)) in dicts.iter_mut().zip(&call.attributes.params).enumerate() {
            for (position, attribute) in self.module.attributes[set].iter().enumerate() {
                match *attribute {
                    Attribute::Known(AttrKind::ElementType, AttrValue::Type(element)) => {
                        let key = discardable::ELEMENT_TYPE.as_bytes();
                        *dict = self.ops.pool.dict([Entry { key, value: Attr::Type(ty(element)) }]);
                    }
                    _ => self.lose_attributes(set, [position], call.argument(index)),
                }
            }
        }
        let Some(last) = dicts.iter().rposition(|dict| !dict.is_empty_dict()) else { return };
        if call.inst.ty == TypeId::VOID {
            // Only when there is a result does the exporter step over the result's place.
            dicts.insert(0, Attr::EMPTY_DICT);
        } else if !self.cx.has(Feature::SparseAsmAttributes) {
            dicts.truncate(last + 1);
        }
        self.set_dicts(Key::OperandAttrs, &dicts);
    }
}

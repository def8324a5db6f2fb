//! One field of a debug node, packed.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::hint::select_unpredictable;
use std::mem::{MaybeUninit, transmute};

use super::MdValue;
use crate::vocabulary::DiField;

/// A key and its value. Fields are up to a third of a module, so it has no padding.
#[derive(Clone, Copy)]
#[repr(Rust, packed(2))]
pub struct Field {
    pub key: DiField,
    case: u8,
    payload: MaybeUninit<u32>,
}

/// How an [`MdValue`] lies in memory. A `match` in place of this becomes a jump for each field.
#[repr(C)]
struct Parts {
    case: u32,
    payload: MaybeUninit<u32>,
}

impl Field {
    #[inline(always)]
    pub fn new(key: DiField, value: MdValue) -> Self {
        // SAFETY: an enum that is `repr(u32)` starts with its case, and any bytes are a payload.
        let Parts { case, payload } = unsafe { transmute::<MdValue, Parts>(value) };
        Self { key, case: case as u8, payload }
    }

    #[inline(always)]
    pub fn value(&self) -> MdValue {
        let parts = Parts { case: self.case.into(), payload: self.payload };
        // SAFETY: `new` took these from a value, whose case fits a byte.
        unsafe { transmute::<Parts, MdValue>(parts) }
    }

    /// Adds `by` to the index of the text that it holds, if it holds one. Takes no branch.
    #[inline(always)]
    pub fn shift_text(&mut self, by: u32) {
        let is_text = matches!(self.value(), MdValue::Text(_) | MdValue::Number(_));
        // SAFETY: a text has a payload.
        let id = unsafe {
            select_unpredictable(is_text, self.payload, MaybeUninit::new(0)).assume_init()
        };
        let shifted = MaybeUninit::new(id.saturating_add(by));
        self.payload = select_unpredictable(is_text, shifted, self.payload);
    }

    #[inline(always)]
    pub fn edit(&mut self, edit: impl FnOnce(&mut MdValue)) {
        let mut value = self.value();
        edit(&mut value);
        *self = Self::new(self.key, value);
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        (self.key, self.value()) == (other.key, other.value())
    }
}

impl Eq for Field {}

impl Hash for Field {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.key, self.value()).hash(state);
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.key, self.value()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{ConstId, ExprId, MdId, TextId};

    #[test]
    fn every_kind_of_value_comes_back() {
        let (last, text) = (u32::MAX - 1, TextId::at(7));
        let references = [
            MdValue::Node(MdId::at(last)),
            MdValue::Expr(ExprId::at(0)),
            MdValue::Const(ConstId::at(1)),
        ];
        let others = [
            MdValue::Null,
            MdValue::Int(0),
            MdValue::Int(u32::MAX),
            MdValue::Text(text),
            MdValue::Number(text),
        ];
        for value in references.into_iter().chain(others) {
            let field = Field::new(DiField::Scope, value);
            assert_eq!((field.key, field.value(), size_of_val(&field)), (DiField::Scope, value, 6));
        }
    }
}

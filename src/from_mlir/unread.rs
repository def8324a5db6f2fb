//! The properties and attributes of the operation at hand that nothing has taken yet.

use smallvec::SmallVec;

use super::{Builder, Built};
use crate::diag::Code;
use crate::ir::Align;
use crate::mlir::dialect::{Key, Kind, discardable};
use crate::mlir::document::{Attr, Entry, Operation};

/// Only functions and globals often have more properties.
const FEW: usize = 6;

#[derive(Default)]
pub struct Unread<'d, 'a> {
    pub properties: SmallVec<[(Key, Attr); FEW]>,
    pub attributes: SmallVec<[&'d Entry<'a>; 2]>,
}

/// The key of a property, or the name of another attribute.
pub trait Name: Copy + AsRef<[u8]> {
    fn take_from(self, unread: &mut Unread<'_, '_>) -> Option<Attr>;
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        self.name().as_bytes()
    }
}

impl Name for Key {
    #[inline]
    fn take_from(self, unread: &mut Unread<'_, '_>) -> Option<Attr> {
        let index = unread.properties.iter().position(|property| property.0 == self)?;
        Some(unread.properties.swap_remove(index).1)
    }
}

impl Name for &str {
    fn take_from(self, unread: &mut Unread<'_, '_>) -> Option<Attr> {
        match unread.properties.iter().find(|property| property.0.name() == self) {
            Some(&(key, _)) => key.take_from(unread),
            None => {
                let index = unread.attributes.iter().position(|it| it.key == self.as_bytes())?;
                Some(unread.attributes.remove(index).value)
            }
        }
    }
}

impl Unread<'_, '_> {
    #[inline]
    pub fn take(&mut self, key: impl Name) -> Option<Attr> {
        key.take_from(self)
    }

    /// Takes a unit attribute.
    #[inline]
    pub fn flag(&mut self, key: Key) -> bool {
        self.take(key).is_some()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.properties.is_empty() && self.attributes.is_empty()
    }
}

impl<'d, 'a> Builder<'d, 'a> {
    /// Makes `operation` the one at hand.
    pub(super) fn enter(&mut self, operation: &Operation) -> Unread<'d, 'a> {
        let mut unread = Unread::default();
        self.enter_with(operation, &mut unread);
        unread
    }

    /// As [`Self::enter`], with an empty list that then need not be moved.
    #[inline(always)]
    pub(super) fn enter_with(&mut self, operation: &Operation, unread: &mut Unread<'d, 'a>) {
        self.offset = operation.offset();
        match self.document.properties(operation) {
            few if few.len() <= FEW => few.iter().for_each(|&it| unread.properties.push(it)),
            many => unread.properties.extend_from_slice(many),
        }
        if operation.attributes.len > 0 {
            self.enter_attributes(operation, unread);
        }
    }

    fn enter_attributes(&self, operation: &Operation, unread: &mut Unread<'d, 'a>) {
        let all = self.document.entries[operation.attributes].iter();
        unread.attributes.extend(all.filter(|it| !self.carried.claims(it.key)));
    }

    /// Counts what nothing has taken, as standing `on` such a thing.
    #[inline]
    pub(super) fn leave(&mut self, unread: &Unread<'_, '_>, on: &'static str) {
        unread.properties.iter().for_each(|(key, _)| self.ignore(key.as_ref(), on));
        unread.attributes.iter().for_each(|entry| self.ignore(entry.key, on));
    }

    pub(super) fn ignore(&mut self, key: &[u8], on: &'static str) {
        // These say how operands are grouped and symbols are seen within MLIR, and nothing of LLVM.
        let structural =
            [Key::Segments, Key::CaseSegments, Key::TargetSegments, Key::SymVisibility];
        let is_spent = key == discardable::C_INTERFACE.as_bytes();
        if !is_spent && !structural.iter().any(|known| known.as_ref() == key) {
            self.ledger.warn(Code::UnknownConstruct, key, on, self.offset);
        }
    }

    /// Takes the attribute `key`, if there is one, through `read`.
    #[inline]
    pub(super) fn optional<T>(
        &self,
        unread: &mut Unread<'_, '_>,
        key: impl Name,
        read: impl FnOnce(Attr) -> Option<T>,
    ) -> Built<Option<T>> {
        unread.take(key).map(|attr| read(attr).ok_or_else(|| self.malformed(key))).transpose()
    }

    /// Takes the attribute `key` through `read`.
    #[inline]
    pub(super) fn required<T>(
        &self,
        unread: &mut Unread<'_, '_>,
        key: impl Name,
        read: impl FnOnce(Attr) -> Option<T>,
    ) -> Built<T> {
        self.optional(unread, key, read)?.ok_or_else(|| {
            let key = String::from_utf8_lossy(key.as_ref());
            self.fault(Code::InvalidIr, format!("this operation needs `{key}`"))
        })
    }

    /// Takes the property `key`, which is the number of one of `cases`.
    pub(super) fn numbered<T: Copy>(
        &self,
        unread: &mut Unread<'_, '_>,
        key: Key,
        cases: &[T],
    ) -> Built<T> {
        self.required(unread, key, |attr| cases.get(self.document.number::<usize>(attr)?).copied())
    }

    /// Takes the enumerated property `key` by its keyword. Its first case is the same as none.
    #[inline]
    pub(super) fn keyword<T>(
        &self,
        unread: &mut Unread<'_, '_>,
        key: Key,
        meaning: fn(&[u8]) -> Option<T>,
    ) -> Built<Option<T>> {
        let read = |attr| match (attr, key.kind()) {
            (Attr::Case(0), _) => Some(None),
            (Attr::Case(number), Kind::Enum(cases)) => {
                meaning(cases.word(number)?.as_bytes()).map(Some)
            }
            _ => None,
        };
        Ok(self.optional(unread, key, read)?.flatten())
    }

    /// Zero is the same as none.
    #[inline]
    pub(super) fn alignment(&self, unread: &mut Unread<'_, '_>, key: Key) -> Built<Option<Align>> {
        let read = |attr| match self.document.number(attr)? {
            0 => Some(None),
            bytes => Align::from_bytes(bytes).map(Some),
        };
        Ok(self.optional(unread, key, read)?.flatten())
    }
}

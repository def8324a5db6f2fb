//! Attributes of functions, calls, parameters, results and global variables.

use std::ops::Index;

use indexmap::Equivalent;

use super::{ConstId, Interner, Text, TypeId, entity};
use crate::stable_sort::Arrange;
use crate::vocabulary::{AttrKind, Weight};

entity!(AttrSetId);
entity!(AttrListId);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Attribute<'a> {
    Known(AttrKind, AttrValue),
    /// `"key"="value"`; the value is empty where none is written.
    Custom(Text<'a>, Text<'a>),
}

/// The argument of an attribute; [`AttrKind::shape`] says which case and what it encodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AttrValue {
    Unit,
    Int(u64),
    Type(TypeId),
    /// Lower and upper bound, as integer constants.
    Range(ConstId, ConstId),
    Ranges(Box<[(i64, i64)]>),
}

/// All the attributes of a function or call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub function: AttrSetId,
    pub result: AttrSetId,
    /// Does not end in an empty set; read it through [`AttrList::param`].
    pub params: Box<[AttrSetId]>,
}

/// Hashes as the [`AttrList`] of these fields does, and needs no allocation.
#[derive(Hash)]
struct ListKey<'p>(AttrSetId, AttrSetId, &'p [AttrSetId]);

impl Equivalent<AttrList> for ListKey<'_> {
    fn equivalent(&self, list: &AttrList) -> bool {
        (self.0, self.1, self.2) == (list.function, list.result, &list.params[..])
    }
}

impl AttrList {
    #[inline]
    pub fn param(&self, index: usize) -> AttrSetId {
        self.params.get(index).copied().unwrap_or(AttrSetId::EMPTY)
    }
}

impl AttrSetId {
    pub const EMPTY: Self = Self::at(0);
}

impl AttrListId {
    pub const EMPTY: Self = Self::at(0);
}

#[derive(Clone, Debug)]
pub struct Attributes<'a> {
    /// Each set is sorted by key and has a key once.
    pub sets: Interner<AttrSetId, Box<[Attribute<'a>]>>,
    pub lists: Interner<AttrListId, AttrList>,
}

impl Default for Attributes<'_> {
    fn default() -> Self {
        let mut attributes = Self { sets: Interner::default(), lists: Interner::default() };
        let empty = attributes.set(Vec::new());
        attributes.list(empty, empty, &[]);
        attributes
    }
}

impl Attribute<'_> {
    /// The attribute's name as LLVM spells it.
    pub fn name(&self) -> &[u8] {
        match self {
            Self::Known(kind, _) => kind.ll().as_bytes(),
            Self::Custom(key, _) => key,
        }
    }

    /// What it costs to lose it, from a call's function attributes or from anywhere else.
    pub fn weight(&self, on_call: bool) -> Weight {
        match self {
            Self::Known(kind, _) => kind.weight(on_call),
            Self::Custom(key, _) => Weight::of_string_attribute(key, on_call),
        }
    }

    fn key(&self) -> Result<AttrKind, &[u8]> {
        match self {
            Self::Known(kind, _) => Ok(*kind),
            Self::Custom(key, _) => Err(key),
        }
    }
}

impl<'a> Attributes<'a> {
    /// Of two attributes with one key, the later holds.
    pub fn set(&mut self, mut attributes: Vec<Attribute<'a>>) -> AttrSetId {
        self.set_of(&mut attributes)
    }

    /// As [`Self::set`], from a buffer that it leaves in any order. A known set costs no allocation.
    pub fn set_of(&mut self, attributes: &mut Vec<Attribute<'a>>) -> AttrSetId {
        if !attributes.is_sorted_by(|a, b| a.key() < b.key()) {
            attributes.reverse();
            attributes.arrange_by(|a, b| a.key().cmp(&b.key()));
            attributes.dedup_by(|a, b| a.key() == b.key());
        }
        self.sets.find(&attributes[..]).unwrap_or_else(|| self.sets.intern(attributes[..].into()))
    }

    /// All the attributes of `sets`; of two with one key, that of the later set holds.
    #[inline(always)]
    pub fn union(&mut self, sets: &[AttrSetId]) -> AttrSetId {
        match *sets {
            [] => AttrSetId::EMPTY,
            [only] => only,
            _ => self.set(sets.iter().flat_map(|&set| &self[set]).cloned().collect()),
        }
    }

    pub fn list(
        &mut self,
        function: AttrSetId,
        result: AttrSetId,
        params: &[AttrSetId],
    ) -> AttrListId {
        let used =
            params.iter().rposition(|&set| set != AttrSetId::EMPTY).map_or(0, |last| last + 1);
        let params = &params[..used];
        let known = self.lists.find(&ListKey(function, result, params));
        known.unwrap_or_else(|| {
            self.lists.intern(AttrList { function, result, params: params.into() })
        })
    }

    /// Where in `set` the attribute of this kind or string is. One long set may serve many calls.
    pub fn position(&self, set: AttrSetId, key: Result<AttrKind, &[u8]>) -> Option<usize> {
        match key {
            Ok(kind) => self.known(set).position(|(other, _)| other == kind),
            Err(_) => self[set].binary_search_by(|attribute| attribute.key().cmp(&key)).ok(),
        }
    }

    /// These come first, and are few.
    #[inline]
    fn known(&self, set: AttrSetId) -> impl Iterator<Item = (AttrKind, &AttrValue)> {
        self[set].iter().map_while(|attribute| match attribute {
            Attribute::Known(kind, value) => Some((*kind, value)),
            Attribute::Custom(..) => None,
        })
    }

    fn find(&self, set: AttrSetId, key: Result<AttrKind, &[u8]>) -> Option<&Attribute<'a>> {
        Some(&self[set][self.position(set, key)?])
    }

    #[inline]
    pub fn get(&self, set: AttrSetId, kind: AttrKind) -> Option<&AttrValue> {
        self.known(set).find(|&(other, _)| other == kind).map(|(_, value)| value)
    }

    /// The value of the string attribute `key`.
    pub fn custom(&self, set: AttrSetId, key: &str) -> Option<&Text<'a>> {
        if let Attribute::Custom(_, value) = self.find(set, Err(key.as_bytes()))? {
            Some(value)
        } else {
            None
        }
    }

    #[inline]
    pub fn has(&self, set: AttrSetId, kind: AttrKind) -> bool {
        self.get(set, kind).is_some()
    }
}

impl<'a> Index<AttrSetId> for Attributes<'a> {
    type Output = [Attribute<'a>];

    #[inline]
    fn index(&self, id: AttrSetId) -> &[Attribute<'a>] {
        &self.sets[id]
    }
}

impl Index<AttrListId> for Attributes<'_> {
    type Output = AttrList;

    #[inline]
    fn index(&self, id: AttrListId) -> &AttrList {
        &self.lists[id]
    }
}

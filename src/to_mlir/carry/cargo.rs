//! The flags, attributes and attachments that an instruction or a global would lose.

use smallvec::SmallVec;

use super::encode::Encoder;
use crate::diag::{LossRecord, Lost, Site};
use crate::ir::{Attachment, AttachmentKind, AttrList, AttrSetId, MdValue};
use crate::mlir::dialect::carrier::cargo;
use crate::mlir::op::Attr;
use crate::stable_sort::Arrange;
use crate::vocabulary::{CallingConv, Flags, MdKind, TailKind};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Whole,
    Result,
    Parameter(u32),
}

#[derive(Default)]
pub struct Cargo {
    pub flags: Flags,
    pub tail: Option<TailKind>,
    pub convention: Option<CallingConv>,
    /// Each by its position in a set.
    attributes: SmallVec<[(Place, AttrSetId, u32); 8]>,
    /// All the attachments of these kinds.
    pub kinds: SmallVec<[AttachmentKind; 4]>,
    /// Nodes that the operation names by an attribute that others may have too.
    pub exact: SmallVec<[MdValue; 1]>,
}

impl Cargo {
    /// `false` if the record is of another kind.
    #[inline]
    pub fn add(&mut self, record: &LossRecord) -> bool {
        match record.lost {
            Lost::Flag(flag) => self.flags |= flag,
            Lost::Tail(kind) => self.tail = Some(kind),
            Lost::Convention(convention) => self.convention = Some(convention),
            Lost::Attachment(kind) => self.kinds.push(kind),
            Lost::Attribute(set, position) => {
                let place = match record.site {
                    Site::Parameter(_, at) | Site::Argument(_, _, at) => Place::Parameter(at),
                    Site::Result(_) | Site::CallResult(..) => Place::Result,
                    _ => Place::Whole,
                };
                self.attributes.push((place, set, position));
            }
            _ => return false,
        }
        true
    }

    pub fn add_attachments(&mut self, all: &[Attachment]) {
        self.kinds.extend(all.iter().map(|attachment| attachment.kind));
    }

    pub fn add_set(&mut self, to: &Encoder<'_, '_>, place: Place, set: AttrSetId) {
        let positions = 0..to.module.attributes[set].len() as u32;
        self.attributes.extend(positions.map(|position| (place, set, position)));
    }

    pub fn add_list(&mut self, to: &Encoder<'_, '_>, list: &AttrList) {
        self.add_set(to, Place::Whole, list.function);
        self.add_set(to, Place::Result, list.result);
        (0..).zip(&list.params).for_each(|(at, &set)| self.add_set(to, Place::Parameter(at), set));
    }

    /// Whether any of it would be untrue in a function that the operation is inlined into.
    pub fn needs_owner(&self) -> bool {
        let is_local =
            |kind: &_| matches!(kind, AttachmentKind::Known(it) if MdKind::is_local(*it));
        self.tail == Some(TailKind::Tail) || self.kinds.iter().any(is_local)
    }

    /// `attachments` are all that the construct has, and `arity` counts its parameters.
    pub fn put(mut self, to: &mut Encoder<'_, '_>, attachments: &[Attachment], arity: usize) {
        let module = to.module;
        to.put_flags(self.flags);
        to.put_word(cargo::TAIL, self.tail.map(TailKind::ll));
        if let Some(CallingConv(number)) = self.convention {
            to.put(cargo::CONVENTION, Attr::I64(number.into()));
        }
        if !self.attributes.is_empty() {
            self.attributes.arrange();
            let mut rest = &self.attributes[..];
            let mut next = |to: &mut Encoder<'_, '_>, place| {
                let own = rest.split_off(..rest.iter().take_while(|it| it.0 == place).count());
                to.list(own.unwrap_or_default(), |to, &(_, set, position)| {
                    to.attribute(&to.module.attributes[set][position as usize])
                })
            };
            for (name, place) in [(cargo::ATTRIBUTES, Place::Whole), (cargo::RESULT, Place::Result)]
            {
                let list = next(to, place);
                to.put_unless_empty(name, list);
            }
            if matches!(self.attributes.last(), Some((Place::Parameter(_), ..))) {
                let lists = to.list((0..arity as u32).map(Place::Parameter), next);
                to.put(cargo::PARAMETERS, lists);
            }
        }
        if !self.kinds.is_empty() {
            let mut pairs = SmallVec::<[Attr; 8]>::new();
            for attachment in attachments.iter().filter(|it| self.kinds.contains(&it.kind)) {
                let name = match attachment.kind {
                    AttachmentKind::Known(kind) => kind.ll().as_bytes(),
                    AttachmentKind::Custom(name) => &module.texts[name],
                };
                pairs.extend([to.string(name), to.metadata(attachment.value)]);
            }
            let pairs = to.array(pairs);
            to.put_unless_empty(cargo::METADATA, pairs);
        }
        if !self.exact.is_empty() {
            let nodes = to.list(self.exact, Encoder::metadata);
            to.put(cargo::EXACT, nodes);
        }
    }
}

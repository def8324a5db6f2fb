//! The table of metadata nodes.

use smallvec::SmallVec;

use super::decode::{Cargo, find};
use crate::from_mlir::{Builder, Built};
use crate::ir::{DiNode, Field, Location, MdId, MdValue, Node};
use crate::mlir::dialect::carrier::{key, word};
use crate::mlir::document::{Attr, NodeId, Operation};
use crate::vocabulary::dialect_metadata::Syntax;
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

type Fields = SmallVec<[Field; 16]>;

impl Builder<'_, '_> {
    /// Gives every node its id and its attribute before any has its content, so cycles need no care.
    pub(super) fn restore_table(&mut self, parts: &[&Operation]) -> Built {
        let (mut whole, mut unfilled) = (Vec::new(), Vec::new());
        for part in parts {
            self.offset = part.offset();
            let mut next = 0u32;
            for &entry in
                self.needed(self.cargo(part), key::NODES, |this, it| this.document.array(it))?
            {
                if let Some(number) = self.document.number(entry) {
                    next = number;
                    continue;
                }
                if matches!(entry, Attr::Node(_)) {
                    whole.push((next, entry));
                } else {
                    let id = self.reserve_entry(entry);
                    self.carried.nodes.insert(next, MdValue::Node(id));
                    unfilled.push((next, id, entry, self.offset));
                }
                next = next.wrapping_add(1);
            }
        }
        for (number, attribute) in whole {
            let made = self.metadata(attribute)?;
            self.carried.nodes.insert(number, made);
        }
        for (number, id, entry, offset) in unfilled {
            self.offset = offset;
            self.fill_entry(number, id, entry).ok_or_else(|| self.malformed(key::NODES))?;
        }
        Ok(())
    }

    fn reserve_entry(&mut self, entry: Attr) -> MdId {
        let cargo = self.read_dict(entry).unwrap_or_default();
        let is_distinct = find(cargo, key::DISTINCT).is_some();
        let id = self.module.metadata.add(Node::Tuple(&[]), is_distinct, self.offset);
        if let Some(Attr::Node(attribute)) = find(cargo, key::OF)
            && let Some(MdValue::Node(first)) = self.stand_for(attribute, id)
        {
            self.carried.twins.insert(id, first);
        }
        id
    }

    fn fill_entry(&mut self, number: u32, id: MdId, entry: Attr) -> Option<()> {
        let cargo = self.read_dict(entry);
        if let Some(items) = cargo.map_or(Some(entry), |cargo| find(cargo, key::ITEMS)) {
            let items = self.read_list(items, Self::read_metadata)?;
            let is_number = |item: &_| matches!(item, MdValue::Int(_) | MdValue::Number(_));
            return (!items.iter().any(is_number))
                .then(|| self.module.metadata.replace(id, Node::Tuple(&items)));
        }
        let (cargo, mut fields) = (cargo?, Fields::new());
        let kind = match (find(cargo, key::OF), find(cargo, key::NODE)) {
            (Some(Attr::Node(attribute)), None) => self.held_fields(attribute, &mut fields)?,
            (None, Some(name)) => match &*self.read_text(name)? {
                name if name == word::LOCATION.as_bytes() => {
                    let location = self.read_location(cargo).ok()?;
                    let number = self.module.metadata.is_distinct(id).then_some(number);
                    self.carried.locations.entry((location, number)).or_insert(id);
                    self.module.metadata.replace(id, Node::Location(&location));
                    return Some(());
                }
                name => DiKind::from_ll(name)?,
            },
            _ => return None,
        };
        let own = [key::OF, key::NODE, key::DISTINCT].map(str::as_bytes);
        for entry in cargo.iter().filter(|entry| !own.contains(&entry.key)) {
            let key = DiField::from_ll(entry.key).filter(|key| kind.fields().contains(key))?;
            let value = match (key.syntax(kind), entry.value) {
                (FieldSyntax::Node | FieldSyntax::Operands, _) => {
                    self.read_metadata(entry.value)?
                }
                (_, Attr::Int(..)) => MdValue::Int(self.read_number(entry.value)?),
                _ => self.read_metadata(entry.value)?,
            };
            fields.retain(|field| field.key != key);
            fields.push(Field::new(key, value));
        }
        self.module.metadata.replace(id, Node::Di(DiNode::new(kind, &fields)));
        Some(())
    }

    /// Adds the strings that are not empty, and the numbers that are not zero, of a debug attribute.
    fn held_fields(&mut self, attribute: NodeId, fields: &mut Fields) -> Option<DiKind> {
        let kind = self.debug_kind(attribute)?;
        let parameters = kind.attribute()?.parameters;
        for (position, entry) in self.document.params(attribute).iter().enumerate() {
            let parameter = match entry.key {
                [] => parameters.get(position).filter(|_| kind == DiKind::File),
                name => parameters.iter().find(|parameter| parameter.name.as_bytes() == name),
            };
            let Some(parameter) = parameter else { continue };
            let value = match (parameter.syntax, entry.value) {
                (Syntax::Text, Attr::String(text)) if text.len > 0 => self.md_text(entry.value)?,
                (Syntax::U32 | Syntax::U64, number) => match self.read_number::<u64>(number)? {
                    0 => continue,
                    number => self.integer_field(number.into()),
                },
                _ => continue,
            };
            fields.push(Field::new(parameter.field, value));
        }
        Some(kind)
    }

    fn read_location(&mut self, cargo: Cargo<'_, '_>) -> Built<Location> {
        Ok(Location {
            scope: self.needed(cargo, key::SCOPE, Self::read_node)?,
            inlined_at: self.carried(cargo, key::INLINED_AT, Self::read_node)?,
            line: self.carried(cargo, key::LINE, Self::read_number)?.unwrap_or(0),
            column: self.carried(cargo, key::COLUMN, Self::read_number)?.unwrap_or(0),
            atom_group: self.carried(cargo, key::ATOM_GROUP, Self::read_number)?.unwrap_or(0),
            atom_rank: self.carried(cargo, key::ATOM_RANK, Self::read_number)?.unwrap_or(0),
            is_implicit_code: find(cargo, key::IS_IMPLICIT_CODE).is_some(),
        })
    }
}

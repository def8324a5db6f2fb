//! `!DILocation`, the commonest node by far.

use nom::Parser;

use super::debug_node::{boolean, label};
use super::error::Parsed;
use super::state::Reader;
use super::token::{Input, ROUND, after_last, anything, digits, list, uint64};
use crate::ascii::Prefix;
use crate::ir::{Location, MdId, MdValue, Node, Offset};

/// The bytes that come next. It has so many that no step within a location needs a check.
struct Window<'a> {
    bytes: &'a [u8; 288],
    at: u8,
}

impl Window<'_> {
    /// Takes `label` and a number, if both are next.
    #[inline(always)]
    fn number<T: TryFrom<u64>>(&mut self, label: &[u8]) -> Option<T> {
        let (rest, value) = digits(self.bytes[self.at.into()..][..32].behind(label)?)?;
        let value = T::try_from(value).ok()?;
        self.at += 32 - rest.len() as u8;
        Some(value)
    }
}

impl<'a> Reader<'a> {
    /// Rule `location`, behind its name.
    #[inline(always)]
    pub fn location(
        &mut self,
        i: Input<'a>,
        distinct: bool,
        offset: Offset,
    ) -> Parsed<'a, MdValue> {
        let (i, location) = match self.usual_location(i) {
            Some((i, location)) => (i, Some(location)),
            None => self.any_location(i)?,
        };
        let node = location.as_ref().map_or(Node::Tuple(&[]), Node::Location);
        Ok((i, self.add_node(node, distinct, offset)))
    }

    /// A location just as LLVM prints it. These are a third of all lines with `-g`.
    #[inline(always)]
    fn usual_location(&mut self, i: Input<'a>) -> Option<(Input<'a>, Location)> {
        let mut text = Window { bytes: i.first_chunk()?, at: 0 };
        let line = text.number(b"(line: ")?;
        let column = text.number(b", column: ").unwrap_or(0);
        let scope = text.number(b", scope: !")?;
        let inlined_at = text.number(b", inlinedAt: !");
        let atom_group = text.number(b", atomGroup: ").unwrap_or(0);
        let atom_rank = text.number(b", atomRank: ").unwrap_or(0);
        let i = after_last(b')', &i[text.at.into()..])?;
        let scope = self.unit.references.numbered(scope);
        let inlined_at = inlined_at.map(|number| self.unit.references.numbered(number));
        let is_implicit_code = false;
        Some((
            i,
            Location { line, scope, inlined_at, atom_group, column, atom_rank, is_implicit_code },
        ))
    }

    /// `None` if it has no usable scope, which is then reported.
    #[cold]
    fn any_location(&mut self, start: Input<'a>) -> Parsed<'a, Option<Location>> {
        const NAMES: [&str; 7] =
            ["line", "column", "atomGroup", "atomRank", "isImplicitCode", "scope", "inlinedAt"];
        const MOST: [u64; 4] = [u32::MAX as u64, u16::MAX as u64, u64::MAX, u8::MAX as u64];
        let (mut seen, mut numbers, mut nodes) = ([false; 7], [0; 5], [MdValue::Null; 2]);
        let (i, ()) = list(ROUND, start, |at| {
            let (i, name) = label(at)?;
            let Some(slot) = NAMES.iter().position(|known| known.as_bytes() == name) else {
                self.unknown(at, name, "DILocation");
                return anything(i);
            };
            if std::mem::replace(&mut seen[slot], true) {
                self.repeated_field(at, NAMES[slot]);
            }
            match slot {
                0..4 => uint64(i).map(|(rest, number)| {
                    if number > MOST[slot] {
                        self.invalid(i, format!("`{}` is at most {}", NAMES[slot], MOST[slot]));
                    }
                    (rest, numbers[slot] = number)
                }),
                4 => boolean.map(|on| numbers[slot] = on.into()).parse(i),
                _ => self.nullable_metadata(i).map(|(i, node)| (i, nodes[slot - 5] = node)),
            }
        })?;
        let [line, column, atom_group, atom_rank, is_implicit_code] = numbers;
        match nodes {
            [MdValue::Null, _] => self.invalid(start, "a `!DILocation` needs a `scope`"),
            [MdValue::Node(_), MdValue::Node(_) | MdValue::Null] => {}
            _ => self.debug_fault(start, "a location refers to something that is not a node"),
        }
        let location = nodes[0].as_node().map(|scope: MdId| Location {
            line: line as u32,
            scope,
            inlined_at: nodes[1].as_node(),
            atom_group: u32::try_from(atom_group).unwrap_or(u32::MAX),
            column: column as u16,
            atom_rank: atom_rank as u8,
            is_implicit_code: is_implicit_code != 0,
        });
        Ok((i, location))
    }
}

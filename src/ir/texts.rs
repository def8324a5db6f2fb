//! The strings of a module's metadata.

use std::ops::Index;

use super::{Entity, Run, Text, entity};

entity!(
    /// A string in [`Texts`]. Not interned: compare the bytes.
    TextId
);

/// In place of a length, says that the start is an index into [`Texts::others`].
const OTHER: u32 = u32::MAX;

/// Nearly each is a stretch of the source, which takes a third of the room of a [`Text`].
#[derive(Clone, Debug, Default)]
pub struct Texts<'a> {
    source: &'a [u8],
    stretches: Vec<Run>,
    others: Vec<Text<'a>>,
}

impl<'a> Texts<'a> {
    /// `source` must be shorter than 4 GiB.
    pub fn within(source: &'a [u8]) -> Self {
        Self { source, ..Self::default() }
    }

    /// An empty one over the same source.
    pub fn fork(&self) -> Self {
        Self::within(self.source)
    }

    pub fn len(&self) -> usize {
        self.stretches.len()
    }

    #[inline]
    pub fn push(&mut self, text: Text<'a>) -> TextId {
        let start = text.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr());
        self.stretches.push(if start < self.source.len() {
            Run::between(start, start + text.len())
        } else {
            self.others.push(text);
            Run { first: self.others.len() as u32 - 1, len: OTHER }
        });
        TextId::new(self.len() - 1)
    }

    pub fn shrink_to_fit(&mut self) {
        self.stretches.shrink_to_fit();
    }

    /// Moves those of `parts`, which have the same source, behind its own.
    pub fn append(&mut self, parts: Vec<Self>) {
        // Later phases add a few, which must not double the table.
        let count: usize = parts.iter().map(Self::len).sum();
        self.stretches.reserve_exact(count + count / 8);
        for mut part in parts {
            let shift = self.others.len() as u32;
            let shifted = |run: &Run| match run.len {
                OTHER => Run { first: run.first + shift, len: OTHER },
                _ => *run,
            };
            self.stretches.extend(part.stretches.iter().map(shifted));
            self.others.append(&mut part.others);
        }
    }

    pub fn into_items(mut self) -> impl Iterator<Item = Text<'a>> {
        self.stretches.into_iter().map(move |run| match run.len {
            OTHER => std::mem::take(&mut self.others[run.first as usize]),
            _ => self.source[run.range()].into(),
        })
    }
}

impl Index<TextId> for Texts<'_> {
    type Output = [u8];

    #[inline]
    fn index(&self, id: TextId) -> &[u8] {
        match self.stretches[id.index()] {
            Run { first, len: OTHER } => &self.others[first as usize],
            run => &self.source[run.range()],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_from_anywhere_outlast_joining() {
        let source = &b"left right"[..];
        let strings: [Text<'_>; 5] = [
            source[..4].into(),
            b"owned".to_vec().into(),
            source[10..].into(),
            b"borrowed"[..].into(),
            source[5..].into(),
        ];
        let part = |strings: &[Text<'static>]| {
            let mut part = Texts::within(source);
            strings.iter().for_each(|text| _ = part.push(text.clone()));
            part
        };
        let mut all = Texts::within(source);
        all.append(vec![part(&strings[..2]), part(&strings[2..])]);
        assert!((0..5).all(|index| all[TextId::new(index)] == *strings[index]));
        assert_eq!(Vec::from_iter(all.into_items()), strings);
    }
}

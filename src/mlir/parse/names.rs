//! A table of names that is fast for those that printers make: a short stem and a number.
//!
//! A file with debug info has some hundred thousand aliases such as `#loc1234`, and uses them nearly
//! in order. A vector for each stem keeps that order in memory, where a hash table would scatter it.

use rustc_hash::FxHashMap;

use super::token::{Input, Parsed, blank, expected};
use crate::ascii::{Class, NameByte, Prefix, few_digits, next_eight};
use crate::stable_sort::Arrange;

const MAX_STEMS: usize = 24;

/// A vector grows by a multiple of this.
const STEP: usize = 8;

/// What follows a sigil.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a [u8],
    pub numbered: Numbered,
}

/// The stem of a name and its number, if they are short and the number has no leading zero.
#[derive(Clone, Copy)]
pub struct Numbered {
    stem: u32,
    number: u32,
}

impl Numbered {
    const NOT: Self = Self { stem: u32::MAX, number: 0 };

    #[inline(never)]
    fn of(text: &[u8]) -> Self {
        split(text).unwrap_or(Self::NOT)
    }
}

impl<'a> Name<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        Self { text, numbered: Numbered::of(text) }
    }

    /// A `suffix_id` behind `sigil`.
    #[inline(always)]
    pub fn read(input: Input<'a>, sigil: u8, what: &'static str) -> Parsed<'a, Self> {
        let Some(start) = input.behind(&[sigil]) else { return Err(expected(input, what)) };
        let (len, numbered) = match start.first_chunk().and_then(short_name) {
            Some(found) => found,
            None => match NameByte::span(start).0 {
                [] => return Err(expected(start, "a name")),
                text => (text.len(), Numbered::of(text)),
            },
        };
        let (text, rest) = start.split_at(len);
        Ok((blank(rest), Self { text, numbered }))
    }
}

/// A name of up to three letters and seven digits, and its length. No index here needs a check.
#[inline(always)]
fn short_name(bytes: &[u8; 12]) -> Option<(usize, Numbered)> {
    let (mut stem, mut letters) = (0, 0);
    while letters < 3 && bytes[letters].is_ascii_lowercase() {
        (stem, letters) = (stem << 8 | u32::from(bytes[letters]), letters + 1);
    }
    let figures = &bytes[letters..];
    let (len @ 1..8, number) = few_digits(next_eight(figures)?) else { return None };
    let is_whole = !NameByte::TABLE[usize::from(figures[len])];
    (is_whole && (figures[0] != b'0' || len == 1))
        .then_some((letters + len, Numbered { stem, number }))
}

/// Some stems, each with how many names have it, and their highest number.
#[derive(Default)]
pub struct Stems(Vec<(u32, usize, usize)>);

impl Stems {
    #[inline]
    pub fn count(&mut self, Numbered { stem, number }: Numbered) {
        if stem != Numbered::NOT.stem {
            self.add(stem, 1, number as usize);
        }
    }

    #[inline]
    fn add(&mut self, stem: u32, count: usize, last: usize) {
        match self.0.iter().position(|known| known.0 == stem) {
            Some(at) => self.0[at] = (stem, self.0[at].1 + count, self.0[at].2.max(last)),
            None if self.0.len() < MAX_STEMS => self.0.push((stem, count, last)),
            None => {}
        }
    }
}

pub struct Names<'a, T> {
    /// Each stem, packed into a word, with what its numbers stand for.
    numbered: Vec<(u32, Vec<Option<T>>)>,
    /// For each [`hint_of`] a stem, its likely index among those. No branch could predict a search.
    hints: [u8; 32],
    others: FxHashMap<&'a [u8], Option<T>>,
    /// How many more places the vectors may get. It only shrinks, so a name never changes tables.
    room: usize,
    /// Numbers from here on are hashed.
    far: u32,
}

#[inline(always)]
fn hint_of(stem: u32) -> usize {
    (stem.wrapping_add((stem >> 8) * 7)) as usize % 32
}

#[inline(always)]
fn split(name: &[u8]) -> Option<Numbered> {
    let (mut stem, mut digits) = (0, name);
    while let [first, rest @ ..] = digits
        && !first.is_ascii_digit()
    {
        if stem >> 16 != 0 {
            return None;
        }
        (stem, digits) = (stem << 8 | u32::from(*first), rest);
    }
    if matches!(digits, [] | [b'0', _, ..]) || digits.len() > 9 {
        return None;
    }
    let mut number = 0;
    for digit in digits {
        number = number * 10 + u32::from(Some(digit.wrapping_sub(b'0')).filter(|&it| it < 10)?);
    }
    Some(Numbered { stem, number })
}

impl<'a, T: Copy> Names<'a, T> {
    /// Over its whole life, the table makes at most `room` places for numbers.
    pub fn new(room: usize) -> Self {
        Self {
            numbered: Vec::new(),
            hints: [0; _],
            others: FxHashMap::default(),
            room,
            far: u32::MAX,
        }
    }

    /// The same for one function after another, where a number in the millions is no count but
    /// an optimizer's suffixes run together, as in `%_8109115`.
    pub fn local(room: usize) -> Self {
        Self { far: 1 << 17, ..Self::new(room) }
    }

    /// A table for just the names that `parts` have counted. Its vectors are those that would be
    /// dense, and never grow.
    pub fn of<'s>(parts: impl Iterator<Item = &'s Stems>) -> Self {
        const MOST_GAPS: usize = 16;
        let mut all = Stems::default();
        parts.flat_map(|part| &part.0).for_each(|&(stem, count, last)| all.add(stem, count, last));
        let Stems(mut stems) = all;
        stems.retain(|&(_, count, last)| last < MOST_GAPS * count);
        // Of those that share a hint, the commonest comes last and keeps it.
        stems.arrange_by_key(|&(_, count, _)| count);
        let mut names = Self::new(0);
        for (stem, _, last) in stems {
            names.add_family(stem, vec![None; last + 1]);
        }
        names
    }

    fn add_family(&mut self, stem: u32, places: Vec<Option<T>>) -> usize {
        self.hints[hint_of(stem)] = self.numbered.len() as u8;
        self.numbered.push((stem, places));
        self.numbered.len() - 1
    }

    #[inline(always)]
    pub fn get(&self, name: Name<'_>) -> Option<T> {
        match self.family(name.numbered) {
            Some(family) => self.numbered[family].1[name.numbered.number as usize],
            None => self.other(name.text),
        }
    }

    #[inline(never)]
    fn other(&self, text: &[u8]) -> Option<T> {
        *self.others.get(text)?
    }

    /// The index of the vector that has a place for `name`.
    #[inline(always)]
    fn family(&self, Numbered { stem, number }: Numbered) -> Option<usize> {
        let likely = usize::from(self.hints[hint_of(stem)]);
        let family = match self.numbered.get(likely) {
            Some(family) if family.0 == stem => likely,
            _ => self.numbered.iter().position(|family| family.0 == stem)?,
        };
        ((number as usize) < self.numbered[family].1.len()).then_some(family)
    }

    /// What `name` stands for, to be read or set.
    #[inline(always)]
    pub fn slot(&mut self, name: Name<'a>) -> &mut Option<T> {
        match self.family(name.numbered).or_else(|| self.make_room(name.numbered)) {
            Some(family) => &mut self.numbered[family].1[name.numbered.number as usize],
            None => self.other_slot(name.text),
        }
    }

    #[inline(never)]
    fn other_slot(&mut self, text: &'a [u8]) -> &mut Option<T> {
        self.others.entry(text).or_default()
    }

    /// The index of the vector for `stem`, if it can be made to reach to `number`.
    #[inline(never)]
    fn make_room(&mut self, Numbered { stem, number }: Numbered) -> Option<usize> {
        if stem == Numbered::NOT.stem || number >= self.far || self.room == 0 {
            return None;
        }
        let family = self.numbered.iter().position(|family| family.0 == stem).or_else(|| {
            (self.numbered.len() < MAX_STEMS).then(|| self.add_family(stem, Vec::new()))
        })?;
        let places = &mut self.numbered[family].1;
        let len = (number as usize + 1).next_multiple_of(STEP);
        self.room = self.room.checked_sub(len - places.len())?;
        places.resize(len, None);
        Some(family)
    }

    pub fn clear(&mut self) {
        self.numbered.iter_mut().for_each(|family| family.1.clear());
        // Clearing costs as much as a table can hold, so one large region must not slow the rest.
        if self.others.capacity() > 1024 + 8 * self.others.len() {
            self.others = FxHashMap::default();
        }
        self.others.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::{Name, Names};

    #[test]
    fn names_stay_apart_whichever_table_holds_them() {
        let mut spellings = Vec::from(
            [
                "1",
                "01",
                "0",
                "00",
                "a1",
                "a01",
                "a1b",
                "1a",
                "abcd1",
                "bcd1",
                "99",
                "5",
                "9999999999",
            ]
            .map(String::from),
        );
        spellings.extend(('b'..='z').map(|stem| format!("{stem}1")));
        for room in [0, 10, 1000] {
            let mut names = Names::new(room);
            for (index, name) in spellings.iter().enumerate() {
                assert_eq!(names.slot(Name::of(name.as_bytes())).replace(index), None, "{name}");
            }
            for (index, name) in spellings.iter().enumerate() {
                let text = format!("%{name}, and so on");
                let (_, read) = Name::read(text.as_bytes(), b'%', "").unwrap();
                assert_eq!((read.text, names.get(read)), (name.as_bytes(), Some(index)), "{name}");
                assert_eq!(*names.slot(Name::of(name.as_bytes())), Some(index), "{name}");
            }
            names.clear();
            assert!(spellings.iter().all(|name| names.slot(Name::of(name.as_bytes())).is_none()));
        }
    }

    #[test]
    fn a_local_name_with_a_huge_number_takes_no_room() {
        let mut names = Names::local(usize::MAX);
        *names.slot(Name::of(b"_8109115")) = Some(1);
        *names.slot(Name::of(b"_8")) = Some(2);
        assert_eq!([&b"_8109115"[..], b"_8"].map(|it| names.get(Name::of(it))), [Some(1), Some(2)]);
        assert!(names.numbered.iter().all(|(_, places)| places.len() < 100));
    }
}

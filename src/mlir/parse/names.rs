//! A table of names that is fast for those that printers make: a short stem and a number.
//!
//! A file with debug info has some hundred thousand aliases such as `#loc1234`, and uses them nearly
//! in order. A vector for each stem keeps that order in memory, where a hash table would scatter it.

use rustc_hash::FxHashMap;

const MAX_STEMS: usize = 24;

#[derive(Clone)]
pub struct Names<'a, T> {
    /// Each stem, packed into a word, with what its numbers stand for.
    numbered: Vec<(u32, Vec<Option<T>>)>,
    others: FxHashMap<&'a [u8], Option<T>>,
    /// How many more places the vectors may get. It only shrinks, so a name never changes tables.
    room: usize,
}

/// The stem and the number of `name`, if they are short and the number has no leading zero.
#[inline(always)]
fn split(name: &[u8]) -> Option<(u32, usize)> {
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
        number = number * 10 + usize::from(Some(digit.wrapping_sub(b'0')).filter(|&it| it < 10)?);
    }
    Some((stem, number))
}

impl<'a, T: Copy> Names<'a, T> {
    /// Over its whole life, the table makes at most `room` places for numbers.
    pub fn new(room: usize) -> Self {
        Self { numbered: Vec::new(), others: FxHashMap::default(), room }
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<T> {
        let numbered = split(name).and_then(|(stem, number)| {
            self.numbered.iter().find(|family| family.0 == stem)?.1.get(number)
        });
        *numbered.or_else(|| self.others.get(name))?
    }

    /// What `name` stands for, to be read or set.
    #[inline]
    pub fn slot(&mut self, name: &'a [u8]) -> &mut Option<T> {
        match split(name).and_then(|(stem, number)| Some((self.make_room(stem, number)?, number))) {
            Some((family, number)) => &mut self.numbered[family].1[number],
            None => self.others.entry(name).or_default(),
        }
    }

    /// The index of the vector for `stem`, if it reaches to `number` or can be made to.
    #[inline]
    fn make_room(&mut self, stem: u32, number: usize) -> Option<usize> {
        let family = self.numbered.iter().position(|family| family.0 == stem).or_else(|| {
            let count = self.numbered.len();
            (count < MAX_STEMS).then(|| self.numbered.push((stem, Vec::new()))).map(|()| count)
        })?;
        let places = &mut self.numbered[family].1;
        if number >= places.len() {
            self.room = self.room.checked_sub(number + 1 - places.len())?;
            while places.len() <= number {
                places.push(None);
            }
        }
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
    use super::Names;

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
                assert_eq!(names.slot(name.as_bytes()).replace(index), None, "{name}");
            }
            for (index, name) in spellings.iter().enumerate() {
                assert_eq!(names.get(name.as_bytes()), Some(index), "{name}");
                assert_eq!(*names.slot(name.as_bytes()), Some(index), "{name}");
            }
            names.clear();
            assert!(spellings.iter().all(|name| names.slot(name.as_bytes()).is_none()));
        }
    }
}

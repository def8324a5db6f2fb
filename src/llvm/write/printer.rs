//! The one printer of LLVM IR, and the choices that it leaves to its user.

use std::ops::Range;

pub use crate::ascii::push_int as push_number;
use crate::ascii::{Class, Unescaped, class, push_all, push_word};
use crate::ir::{
    AttachmentKind, AttrSetId, Attribute, BlockId, GlobalId, Inst, MdId, Module, StructId, TextId,
    Value,
};
use crate::vocabulary::Flags;

/// A part of a line that LLVM IR would be whole without.
#[derive(Clone, Copy, Debug)]
pub enum Facet<'m> {
    Keyword(&'static str),
    Attribute(&'m Attribute<'m>),
    Attachment(AttachmentKind),
    Bundle(TextId),
}

/// How a [`Printer`] spells whatever has a name or a number. Labels include their sigil.
pub trait Style<'m> {
    fn global(&mut self, id: GlobalId, out: &mut Vec<u8>);

    fn named_struct(&mut self, id: StructId, out: &mut Vec<u8>);

    /// An argument, block or instruction of the function being printed.
    fn local(&mut self, value: Value, out: &mut Vec<u8>);

    /// The block of a `blockaddress`, which may be in any function.
    fn addressed_block(&mut self, function: GlobalId, block: BlockId, out: &mut Vec<u8>);

    fn node(&mut self, id: MdId, out: &mut Vec<u8>);

    /// The number of the group that holds these attributes; `None` spells them out.
    fn attribute_group(&self, set: AttrSetId) -> Option<u32>;

    /// The inputs of a phi are sorted, stably, by this.
    fn block_rank(&self, _block: BlockId) -> u32 {
        0
    }

    fn flags(&self, inst: &Inst) -> Flags {
        inst.flags
    }

    /// Hears where each facet was printed, with the separator before it.
    fn facet(&mut self, _facet: Facet<'m>, _span: Range<usize>) {}
}

/// Appends pieces of a module to `out`. Each piece is one line, or part of one, without its end.
pub struct Printer<'m, S> {
    pub module: &'m Module<'m>,
    pub style: S,
    pub out: Vec<u8>,
    /// The address space of a function or call that names none.
    pub(super) program_space: u32,
}

impl<'m, S: Style<'m>> Printer<'m, S> {
    pub fn new(module: &'m Module<'m>, style: S) -> Self {
        let layout = module.data_layout.as_deref().unwrap_or_default();
        let program_space = (layout.split(|&byte| byte == b'-'))
            .filter_map(|entry| str::from_utf8(entry.strip_prefix(b"P")?).ok()?.parse().ok())
            .next_back();
        Self { module, style, out: Vec::new(), program_space: program_space.unwrap_or(0) }
    }

    #[inline(always)]
    pub fn put(&mut self, text: &str) -> &mut Self {
        push_all(&mut self.out, text.as_bytes());
        self
    }

    /// As [`Self::put`], for a keyword that is not known when this is compiled.
    #[inline]
    pub(super) fn word(&mut self, text: &str) -> &mut Self {
        push_word(&mut self.out, text.as_bytes());
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer + TryInto<u32>) -> &mut Self {
        push_number(&mut self.out, number);
        self
    }

    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        push_string(&mut self.out, bytes);
        self
    }

    /// Prints `items` with commas between them.
    #[inline]
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.put(", ");
            }
            print(self, item);
        }
        self
    }

    #[inline]
    pub(super) fn facet(
        &mut self,
        facet: Facet<'m>,
        print: impl FnOnce(&mut Self) -> &mut Self,
    ) -> &mut Self {
        let start = self.out.len();
        print(self);
        self.style.facet(facet, start..self.out.len());
        self
    }

    /// Prints a facet of one word, if there is one, after a space.
    #[inline]
    pub(super) fn keyword(&mut self, word: Option<&'static str>) -> &mut Self {
        match word {
            Some(word) => self.facet(Facet::Keyword(word), |p| p.put(" ").word(word)),
            None => self,
        }
    }

    #[inline(always)]
    pub(super) fn flags(&mut self, flags: Flags) -> &mut Self {
        if flags.is_empty() { self } else { self.some_flags(flags) }
    }

    fn some_flags(&mut self, flags: Flags) -> &mut Self {
        let fast = flags.contains(Flags::FAST);
        for word in (flags - Flags::NNEG - if fast { Flags::FAST } else { Flags::empty() }).words()
        {
            self.keyword(Some(word));
        }
        // LLVM takes `nneg` only behind the fast-math flags.
        self.keyword(fast.then_some("fast")).keyword(flags.contains(Flags::NNEG).then_some("nneg"))
    }
}

fn push_escape(out: &mut Vec<u8>, byte: u8) {
    let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
    out.extend_from_slice(&[b'\\', digit(byte >> 4), digit(byte & 15)]);
}

pub fn push_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    if Unescaped::has_all(bytes) {
        push_word(out, bytes);
    } else {
        for &byte in bytes {
            match byte {
                b'\\' => out.extend_from_slice(b"\\\\"),
                _ if Unescaped::has(byte) => out.push(byte),
                _ => push_escape(out, byte),
            }
        }
    }
    out.push(b'"');
}

class!(Unquoted: |byte| byte.is_ascii_alphanumeric() | (byte == b'-') | (byte == b'.') | (byte == b'_'));

/// The name of a value, type or comdat, in quotes if it needs them.
pub fn push_name(out: &mut Vec<u8>, sigil: u8, name: &[u8]) {
    out.push(sigil);

    if name.first().is_some_and(|first| !first.is_ascii_digit()) && Unquoted::has_all(name) {
        push_word(out, name);
    } else {
        push_string(out, name);
    }
}

/// The name of an attachment or of named metadata, which takes escapes but no quotes.
pub fn push_metadata_name(out: &mut Vec<u8>, name: &[u8]) {
    out.push(b'!');
    for (index, &byte) in name.iter().enumerate() {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'$' | b'.' | b'_' => out.push(byte),
            b'0'..=b'9' if index > 0 => out.push(byte),
            _ => push_escape(out, byte),
        }
    }
}

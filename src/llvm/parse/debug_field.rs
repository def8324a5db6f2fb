//! What the parser needs to know of each field of each kind of debug node, in one table.

use std::hint::select_unpredictable;
use std::ops::RangeInclusive;

use super::token::Input;
use super::unit::References;
use crate::ascii::{few_digits, next_eight};
use crate::ir::MdValue;
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// The integers that LLVM takes for a field; `None` for any.
pub const fn range_of(kind: DiKind, key: DiField) -> Option<RangeInclusive<i128>> {
    use DiField::*;
    let most = match key {
        Value | Numerator | Denominator => return None,
        Count if matches!(kind, DiKind::Subrange) => return Some(-1..=i64::MAX as i128),
        Count | LowerBound | UpperBound | Stride | Bias | Rank | Factor => {
            return Some(i64::MIN as i128..=i64::MAX as i128);
        }
        ThisAdjustment => return Some(i32::MIN as i128..=i32::MAX as i128),
        Size | Offset | DwoId => u64::MAX,
        Tag | Arg | Column | Language | RuntimeLang | PtrAuthExtraDiscriminator => 0xffff,
        Encoding | Cc | Type => 0xff,
        PtrAuthKey => 7,
        EmissionKind | NameTableKind | ChecksumKind => 3,
        Kind => 2,
        _ => u32::MAX as u64,
    };
    Some(0..=most as i128)
}

#[derive(Clone, Copy)]
pub struct FieldRule {
    /// `name: `, and a mask of its bytes. Nothing matches one that is longer than these.
    label: [u64; 2],
    mask: [u64; 2],
    len: u8,
    pub key: DiField,
    pub syntax: FieldSyntax,
    /// The greatest integer that it takes, and that fits 32 bits.
    most: u32,
    takes_integer: bool,
    takes_node: bool,
}

impl FieldRule {
    const fn new(kind: DiKind, key: DiField) -> Self {
        let name = key.ll().as_bytes();
        let (mut label, mut mask, mut at) = (1u128, 0u128, name.len());
        if name.len() + 2 <= 16 {
            (label, mask) = (u16::from_le_bytes(*b": ") as u128, 0xffff);
            while at > 0 {
                at -= 1;
                (label, mask) = (label << 8 | name[at] as u128, mask << 8 | 0xff);
            }
        }
        let most = match range_of(kind, key) {
            Some(range) if *range.end() < u32::MAX as i128 => *range.end() as u32,
            _ => u32::MAX,
        };
        let (label, mask) = (halves(label), halves(mask));
        let (len, syntax) = (name.len() as u8 + 2, key.syntax(kind));
        let takes_node = matches!(syntax, FieldSyntax::Node | FieldSyntax::IntOrNode);
        let takes_integer = match syntax {
            FieldSyntax::Int | FieldSyntax::Named(_) => true,
            FieldSyntax::IntOrNode => !matches!(kind, DiKind::GenericSubrange),
            _ => false,
        };
        Self { label, mask, len, key, syntax, most, takes_integer, takes_node }
    }

    /// Takes `12` or `!12`, as two fields in three have, with no branch on which it is.
    #[inline(always)]
    pub fn short_value<'a>(&self, i: Input<'a>) -> Option<(Input<'a>, MdValue)> {
        let text: &[u8; 10] = i.first_chunk()?;
        let is_node = text[0] == b'!';
        let (len, number) = few_digits(next_eight(&text[is_node.into()..])?);
        let end = usize::from(is_node) + len;
        let is_taken =
            (is_node & self.takes_node) | (!is_node & self.takes_integer & (number <= self.most));
        let (node, integer) = (MdValue::Node(References::short(number)), MdValue::Int(number));
        (is_taken & (1..8).contains(&len) & matches!(text.get(end)?, b',' | b')'))
            .then(|| (&i[end..], select_unpredictable(is_node, node, integer)))
    }
}

#[inline(always)]
const fn halves(bytes: u128) -> [u64; 2] {
    [bytes as u64, (bytes >> 64) as u64]
}

/// The rules of all kinds in turn, and where those of each start.
static RULES: ([FieldRule; RULE_COUNT], [u16; DiKind::ALL.len() + 1]) = {
    let mut rules = [FieldRule::new(DiKind::File, DiField::Filename); _];
    let (mut starts, mut kind, mut next) = ([0; _], 0, 0);
    while kind < DiKind::ALL.len() {
        let mut fields = DiKind::ALL[kind].fields();
        while let [field, later @ ..] = fields {
            rules[next] = FieldRule::new(DiKind::ALL[kind], *field);
            (fields, next) = (later, next + 1);
        }
        kind += 1;
        starts[kind] = next as u16;
    }
    (rules, starts)
};

const RULE_COUNT: usize = {
    let (mut kinds, mut count) = (DiKind::ALL, 0);
    while let [kind, later @ ..] = kinds {
        (kinds, count) = (later, count + kind.fields().len());
    }
    count
};

/// In the order of [`DiKind::fields`].
#[inline]
pub fn rules_of(kind: DiKind) -> &'static [FieldRule] {
    &RULES.0[RULES.1[kind as usize].into()..RULES.1[kind as usize + 1].into()]
}

/// Takes a label just as LLVM prints it: that of one of `rules`, from `first` on. Yields its place.
/// More blanks may follow.
#[inline(always)]
pub fn later_label<'a>(
    rules: &[FieldRule],
    first: usize,
    i: Input<'a>,
) -> Option<(Input<'a>, usize)> {
    let next = halves(u128::from_le_bytes(*i.first_chunk()?));
    for (skipped, rule) in rules.get(first..)?.iter().enumerate() {
        if next[0] & rule.mask[0] == rule.label[0] && next[1] & rule.mask[1] == rule.label[1] {
            return Some((&i[rule.len.into()..], first + skipped));
        }
    }
    None
}

//! A row's custom syntax, worked out for operations that have the same properties.
//!
//! Which steps apply, where spaces go and how the dictionary is sorted are then known, and so are
//! keywords and alignments. All text between two values is one copy. A module has a few hundred
//! such shapes.

use std::sync::OnceLock;

use super::Text;
use crate::mlir::dialect::{Key, Odd, Opcode, RESULT, Row, Step};
use crate::mlir::op::{Attr, Op, Pool};
use crate::mlir::pen::Piece;
use crate::stable_sort::Arrange;

/// All that a script depends on.
#[derive(Clone, Copy)]
pub struct Shape<'o> {
    row: &'static Row,
    properties: &'o [(Key, Attr)],
    /// [`BOUND`] and so on.
    traits: u8,
}

/// The names of its results go before it.
const BOUND: u8 = 1;
const HAS_OPERANDS: u8 = 2;
const HAS_DISCARDABLE: u8 = 4;

/// What is printed of the operation itself. A property is given by its position.
#[derive(Clone, Copy)]
pub enum Action {
    Nothing,
    Operand(u8),
    Operands,
    Successor(u8),
    Value(u8),
    Bare(u8),
    /// What follows its key in a dictionary.
    Assigned(u8),
    Name(u8),
    /// The discardable attributes, with [`Script::listed`].
    Dictionary,
    Properties,
    OperandType(u8),
    ResultType,
    FunctionType,
    Region(u8),
    Odd(Odd),
    Generic,
}

/// Text, and then an action.
#[derive(Clone, Copy)]
pub struct Cue {
    pub text: Piece,
    pub action: Action,
}

pub struct Script {
    row: &'static Row,
    keys: Vec<Key>,
    /// The [`small_code`] of each one's value.
    codes: Vec<u8>,
    traits: u8,
    /// [`Shape::number`], where that is exact.
    short_number: Option<u128>,
    pub cues: Vec<Cue>,
    /// The properties that no step has.
    pub listed: Vec<usize>,
}

/// The scripts that any thread has needed: a trie over the hashes of their shapes.
pub struct Scripts(Vec<Branch>);

type Branch = OnceLock<Box<Node>>;

struct Node {
    script: Script,
    others: [Branch; 4],
}

impl<'o> Shape<'o> {
    #[inline(always)]
    pub fn of(op: &Op, properties: &'o [(Key, Attr)], is_bound: bool) -> Self {
        let traits = u8::from(is_bound) * BOUND
            + u8::from(op.operands.len > 0) * HAS_OPERANDS
            + u8::from(op.attributes.len > 0) * HAS_DISCARDABLE;
        Self { row: op.row, properties, traits }
    }

    /// With [`EXACT_KEYS`] properties or fewer, no other shape of its row has this number.
    #[inline(always)]
    fn number(self) -> u128 {
        let (mut number, mut rest) = (u128::from(self.traits) + 8, self.properties);
        while let [(key, value), later @ ..] = rest {
            let property = u32::from(key.number()) << 7 | u32::from(small_code(value));
            (number, rest) = (number.rotate_left(16) ^ u128::from(property), later);
        }
        number
    }
}

const EXACT_KEYS: usize = 7;

/// Seven bits that tell a value from all others of its key, or else zero. A script spells such a value itself.
#[inline(always)]
fn small_code(value: &Attr) -> u8 {
    match *value {
        Attr::Unit => 1,
        Attr::I64(number @ 0..=32) => 2 + number as u8,
        Attr::Case(_, number @ ..64) => 64 + number as u8,
        _ => 0,
    }
}

impl Default for Scripts {
    fn default() -> Self {
        Self((0..1 << Self::ROOT_BITS).map(|_| OnceLock::new()).collect())
    }
}

impl Scripts {
    const ROOT_BITS: u32 = 12;

    #[inline(always)]
    pub fn find(&self, shape: Shape<'_>, text: &Text<'_>) -> &Script {
        let (number, Shape { row, properties, traits }) = (shape.number(), shape);
        let folded = number as u64 ^ ((number >> 64) as u64).rotate_left(7);
        let hash =
            (folded ^ std::ptr::from_ref(row).addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let root = &self.0[(hash >> (64 - Self::ROOT_BITS)) as usize];
        match root.get().map(|node| &node.script) {
            Some(script)
                if script.short_number == Some(number)
                    && script.row == row
                    && properties.len() <= EXACT_KEYS =>
            {
                script
            }
            _ => Self::search(root, hash, Shape { row, properties, traits }, text),
        }
    }

    #[inline(never)]
    fn search<'s>(
        mut branch: &'s Branch,
        mut hash: u64,
        shape: Shape<'_>,
        text: &Text<'_>,
    ) -> &'s Script {
        loop {
            let node = branch.get_or_init(|| {
                Box::new(Node { script: Script::new(shape, text), others: Default::default() })
            });
            let Script { row, keys, codes, traits, .. } = &node.script;
            if (*row, *traits) == (shape.row, shape.traits)
                && keys.iter().eq(shape.properties.iter().map(|it| &it.0))
                && codes.iter().copied().eq(shape.properties.iter().map(|it| small_code(&it.1)))
            {
                return &node.script;
            }
            hash = hash.rotate_left(2);
            branch = &node.others[(hash >> (64 - Self::ROOT_BITS)) as usize % 4];
        }
    }
}

impl Script {
    fn new(shape: Shape<'_>, printer: &Text<'_>) -> Self {
        let (Shape { row, properties, traits }, style) = (shape, printer.style);
        let codes = Vec::from_iter(properties.iter().map(|property| small_code(&property.1)));
        let keys = Vec::from_iter(properties.iter().map(|property| property.0));
        let (is_printed, text) = (vec![false; keys.len()], Vec::new());
        let short_number = (keys.len() <= EXACT_KEYS).then(|| shape.number());
        let script =
            Self { row, keys, codes, traits, short_number, cues: Vec::new(), listed: Vec::new() };
        let mut draft = Draft { script, printer, properties, is_printed, text };
        draft.put(if traits & BOUND == 0 { "" } else { " = " });
        if style.generic || !row.custom.is_some_and(|custom| custom.contains(style.release)) {
            draft.act(Action::Generic);
            return draft.script;
        }
        draft.put(if row.code == Opcode::Module { "module" } else { row.name });
        draft.follow(row.syntax);
        if !draft.text.is_empty() {
            draft.act(Action::Nothing);
        }
        draft.script
    }
}

struct Draft<'d> {
    script: Script,
    printer: &'d Text<'d>,
    properties: &'d [(Key, Attr)],
    is_printed: Vec<bool>,
    /// Since the last action.
    text: Vec<u8>,
}

impl Draft<'_> {
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    fn act(&mut self, action: Action) {
        if let Action::Value(at) | Action::Bare(at) | Action::Assigned(at) = action
            && self.script.codes[usize::from(at)] != 0
        {
            let (pool, value) = (Pool::default(), self.properties[usize::from(at)].1);
            let mut speller = self.printer.speller(&pool, &mut self.text);
            return match action {
                Action::Value(_) => speller.attr(value),
                Action::Bare(_) => speller.bare(value),
                _ => speller.assigned(&value),
            };
        }
        let cues = &mut self.script.cues;
        cues.extend(Piece::all(&self.text).map(|text| Cue { text, action: Action::Nothing }));
        match cues.last_mut().filter(|_| !self.text.is_empty()) {
            Some(last) => last.action = action,
            None => cues.push(Cue { text: Piece::default(), action }),
        }
        self.text.clear();
    }

    /// After a space, unless a bracket has just been opened.
    fn spaced(&mut self, action: Action) {
        self.put(if matches!(self.text.last(), Some(b'(' | b'[' | b'<')) { "" } else { " " });
        self.act(action);
    }

    /// The position of the property, which the dictionary then leaves out.
    fn take(&mut self, key: Key) -> Option<u8> {
        let at = self.script.keys.iter().position(|&other| other == key)?;
        self.is_printed[at] = true;
        Some(at as u8)
    }

    fn follow(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Text(text) => self.put(text),
            Step::Flag(key, word) => {
                if self.take(key).is_some() {
                    self.put(" ");
                    self.put(word);
                }
            }
            Step::If(key, steps) if self.script.keys.contains(&key) => self.follow(steps),
            Step::If(..) => {}
            Step::Since(first, newer, older) => {
                self.follow(if self.printer.style.release >= first { newer } else { older });
            }
            Step::Operand(index) => self.spaced(Action::Operand(index as u8)),
            Step::Operands if self.script.traits & HAS_OPERANDS == 0 => {}
            Step::Operands => self.spaced(Action::Operands),
            Step::Successor(index) => self.spaced(Action::Successor(index as u8)),
            Step::Value(key) => {
                self.take(key).into_iter().for_each(|at| self.spaced(Action::Value(at)))
            }
            Step::Bare(key) => {
                self.take(key).into_iter().for_each(|at| self.spaced(Action::Bare(at)))
            }
            Step::Glued(key) => {
                self.take(key).into_iter().for_each(|at| self.act(Action::Bare(at)))
            }
            Step::Quoted(key) => {
                if let Some(at) = self.take(key) {
                    self.put(" \"");
                    self.act(Action::Bare(at));
                    self.put("\"");
                }
            }
            Step::Name => {
                self.take(Key::SymName).into_iter().for_each(|at| self.spaced(Action::Name(at)))
            }
            Step::Attributes(later) => self.dictionary("", later),
            Step::KeyedAttributes => self.dictionary(" attributes", &[]),
            Step::Properties => {
                self.is_printed.fill(true);
                self.act(Action::Properties);
            }
            Step::Type(&[RESULT, ..]) => self.spaced(Action::ResultType),
            Step::Type(places) => self.spaced(Action::OperandType(places[0] as u8)),
            Step::FunctionType => self.spaced(Action::FunctionType),
            Step::Region(index) => self.act(Action::Region(index as u8)),
            Step::Odd(odd) => {
                let taken = odd.keys().iter().filter_map(|&key| self.take(key)).count();
                if taken > 0 || !matches!(odd, Odd::Bundles | Odd::VScaleRange) {
                    self.act(Action::Odd(odd));
                }
            }
        }
    }

    fn dictionary(&mut self, keyword: &str, later: &[Key]) {
        let keys = self.script.keys.clone();
        let is_listed = |&at: &usize| !self.is_printed[at] && !later.contains(&keys[at]);
        let mut listed = Vec::from_iter((0..keys.len()).filter(is_listed));
        if self.script.traits & HAS_DISCARDABLE != 0 {
            self.script.listed = listed;
            self.put(keyword);
            self.act(Action::Dictionary);
        } else if !listed.is_empty() {
            listed.arrange_by_key(|&at| keys[at].name());
            self.put(keyword);
            for (index, &at) in listed.iter().enumerate() {
                // No property's name needs quotes.
                self.put(if index == 0 { " {" } else { ", " });
                self.put(keys[at].name());
                self.act(Action::Assigned(at as u8));
            }
            self.put("}");
        }
    }
}

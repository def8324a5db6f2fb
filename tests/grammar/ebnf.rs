//! Reads the EBNF of `grammar/`, and draws sentences from it.
//!
//! A rule is `name = choices ;`, with `[optional]`, `{repeated}`, `(grouped)`, `"text"` or `'text'`,
//! `"a".."z"` and `(* comments *)`. The parts of a rule that starts with `token` have nothing
//! between them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while1};
use nom::character::complete::{anychar, char, multispace1};
use nom::combinator::{all_consuming, opt, verify};
use nom::multi::{many0, many1, separated_list1};
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use nom::{IResult, Parser};
use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

/// How often a `{repetition}` repeats at most.
const MAX_REPEATS: u32 = 3;

enum Term<'g> {
    Text(&'g str),
    Range(char, char),
    Rule(&'g str),
    Sequence(Vec<Term<'g>>),
    Choice(Vec<Term<'g>>),
    /// Up to this many times.
    Repeat(Box<Term<'g>>, u32),
}

struct Rule<'g> {
    is_token: bool,
    body: Term<'g>,
    /// How deep its shortest derivation is.
    height: usize,
}

pub struct Grammar<'g> {
    rules: BTreeMap<&'g str, Rule<'g>>,
}

fn blanks(i: &str) -> IResult<&str, ()> {
    many0(alt((multispace1, delimited(tag("(*"), take_until("*)"), tag("*)"))))).map(drop).parse(i)
}

fn mark<'g>(mark: char) -> impl Parser<&'g str, Output = char, Error = nom::error::Error<&'g str>> {
    terminated(char(mark), blanks)
}

fn name(i: &str) -> IResult<&str, &str> {
    terminated(take_while1(|c: char| c.is_ascii_alphanumeric() || c == '_'), blanks).parse(i)
}

fn term(i: &str) -> IResult<&str, Term<'_>> {
    let quoted = |quote: &'static str| delimited(tag(quote), take_until(quote), tag(quote));
    let letter = || delimited(char('"'), anychar, char('"'));
    let range = separated_pair(letter(), tag(".."), letter()).map(|(a, b)| Term::Range(a, b));
    alt((
        terminated(alt((range, alt((quoted("\""), quoted("'"))).map(Term::Text))), blanks),
        name.map(Term::Rule),
        delimited(mark('('), choice, mark(')')),
        delimited(mark('['), choice, mark(']')).map(|term| Term::Repeat(term.into(), 1)),
        delimited(mark('{'), choice, mark('}')).map(|term| Term::Repeat(term.into(), MAX_REPEATS)),
    ))
    .parse(i)
}

fn choice(i: &str) -> IResult<&str, Term<'_>> {
    separated_list1(mark('|'), many1(term).map(Term::Sequence)).map(Term::Choice).parse(i)
}

fn rule(i: &str) -> IResult<&str, (&str, Rule<'_>)> {
    let token = opt(verify(name, |word: &str| word == "token"));
    let (i, (token, name, body)) =
        (token, name, delimited(mark('='), choice, mark(';'))).parse(i)?;
    Ok((i, (name, Rule { is_token: token.is_some(), body, height: usize::MAX })))
}

impl<'g> Grammar<'g> {
    /// Panics unless `text` is well-formed, and every rule is defined once and can end.
    pub fn read(text: &'g str) -> Self {
        let (_, rules) = all_consuming(preceded(blanks, many0(rule))).parse(text).unwrap();
        let mut grammar = Self { rules: BTreeMap::new() };
        for (name, rule) in rules {
            assert!(grammar.rules.insert(name, rule).is_none(), "`{name}` is defined twice");
        }
        loop {
            let heights = grammar.rules.iter().map(|(&name, rule)| {
                (name, rule.height, grammar.height(&rule.body).saturating_add(1))
            });
            let lower: Vec<_> = heights.filter(|(_, old, new)| new < old).collect();
            if lower.is_empty() {
                break;
            }
            for (name, _, height) in lower {
                grammar.rules.get_mut(name).unwrap().height = height;
            }
        }
        for (name, rule) in &grammar.rules {
            assert!(rule.height < usize::MAX, "`{name}` never ends");
        }
        grammar
    }

    /// Checks the rules that `/// Rule` comments under `folder` name, and returns how many they are.
    pub fn check_comments(&self, folder: &str) -> usize {
        let mut named = 0;
        for file in walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)) {
            let source = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
            for line in source.lines().filter_map(|line| line.trim().strip_prefix("/// Rule")) {
                let names = line.split([',', ';', '.', ':']).next().unwrap();
                for name in names.split('`').skip(1).step_by(2) {
                    assert!(self.has_rule(name), "there is no rule `{name}`");
                    named += 1;
                }
            }
        }
        named
    }

    fn has_rule(&self, name: &str) -> bool {
        self.rules.contains_key(name)
    }

    fn rule(&self, name: &str) -> &Rule<'g> {
        self.rules.get(name).unwrap_or_else(|| panic!("`{name}` is not defined"))
    }

    fn height(&self, term: &Term<'_>) -> usize {
        match term {
            Term::Text(_) | Term::Range(..) | Term::Repeat(..) => 0,
            Term::Rule(name) => self.rule(name).height,
            Term::Sequence(terms) => terms.iter().map(|term| self.height(term)).max().unwrap(),
            Term::Choice(terms) => terms.iter().map(|term| self.height(term)).min().unwrap(),
        }
    }
}

/// Draws sentences, the same ones on every run, and notes which parts of the grammar they use.
pub struct Generator<'g> {
    grammar: &'g Grammar<'g>,
    random: TestRng,
    used: BTreeSet<*const Term<'g>>,
    tokens: Vec<String>,
}

impl<'g> Generator<'g> {
    pub fn new(grammar: &'g Grammar<'g>) -> Self {
        let random = TestRng::deterministic_rng(Default::default());
        Self { grammar, random, used: BTreeSet::new(), tokens: Vec::new() }
    }

    /// A number below `end`.
    pub fn below(&mut self, end: usize) -> usize {
        self.random.next_u32() as usize % end
    }

    /// The tokens of a sentence of `rule`. Past `depth` rules, it takes the shortest way to an end.
    pub fn sentence(&mut self, rule: &str, depth: usize) -> Vec<String> {
        self.expand(&self.grammar.rule(rule).body, depth, false);
        std::mem::take(&mut self.tokens)
    }

    fn expand(&mut self, term: &'g Term<'g>, depth: usize, in_token: bool) {
        self.used.insert(term);
        match term {
            Term::Text(text) => self.emit(text, in_token),
            Term::Range(first, last) => {
                let index = self.below((*first..=*last).count());
                self.emit(&(*first..=*last).nth(index).unwrap().to_string(), in_token);
            }
            Term::Rule(name) => {
                let rule = self.grammar.rule(name);
                if rule.is_token && !in_token {
                    self.tokens.push(String::new());
                }
                // Tokens do not nest, so they need no limit.
                let depth = if rule.is_token { usize::MAX } else { depth.saturating_sub(1) };
                self.expand(&rule.body, depth, in_token || rule.is_token);
            }
            Term::Sequence(terms) => terms.iter().for_each(|t| self.expand(t, depth, in_token)),
            Term::Choice(terms) => {
                // From a random place on: the first with a new part, or else that ends soonest.
                let start = self.below(terms.len());
                let mut order = terms[start..].iter().chain(&terms[..start]);
                let chosen = match depth {
                    0 => order.min_by_key(|term| self.grammar.height(term)),
                    _ => order.find(|term| !self.has_exhausted(term)),
                };
                let chosen = chosen.unwrap_or(&terms[start]);
                self.expand(chosen, depth, in_token);
            }
            Term::Repeat(term, most) => {
                let count = if depth == 0 { 0 } else { self.below(*most as usize + 1) };
                (0..count).for_each(|_| self.expand(term, depth, in_token));
            }
        }
    }

    fn emit(&mut self, text: &str, in_token: bool) {
        match self.tokens.last_mut() {
            Some(token) if in_token => token.push_str(text),
            _ => self.tokens.push(text.to_owned()),
        }
    }

    /// The rules with a part that no sentence has used so far.
    pub fn unexhausted(&self) -> Vec<&'g str> {
        let rules = self.grammar.rules.iter();
        rules.filter(|(_, rule)| !self.has_exhausted(&rule.body)).map(|(&name, _)| name).collect()
    }

    fn has_exhausted(&self, term: &Term<'g>) -> bool {
        self.used.contains(&std::ptr::from_ref(term))
            && match term {
                Term::Sequence(terms) | Term::Choice(terms) => {
                    terms.iter().all(|term| self.has_exhausted(term))
                }
                Term::Repeat(term, _) => self.has_exhausted(term),
                _ => true,
            }
    }
}

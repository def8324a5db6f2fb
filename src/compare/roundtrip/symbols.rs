//! Compares each symbol with what came back of it, line by line.
//!
//! The core of each line must be the same. Only facets may be missing, and each needs its record.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::account::{Account, Anchor, Evidence};
use super::{Trip, exporter};
use crate::compare::diff::align::Matching;
use crate::compare::diff::code::{self, Detail};
use crate::compare::diff::listing::{Line, Listing, MODULE_FLAGS, Part, Subject, flag_key};
use crate::compare::diff::records;
use crate::compare::diff::symbols::{Item, Pair};
use crate::ir::{Global, MdId, MdValue, Module, NodeKind};
use crate::llvm::write::{Facet, attachment_name};
use crate::vocabulary::{DiKind, Flags};

/// How many lines of diff show that code has changed.
const SHOWN_LINES: usize = 12;

const UNITS: &str = "!llvm.dbg.cu";

/// What the comparison of one symbol finds.
#[derive(Default)]
pub struct Outcome {
    pub account: Account,
    /// The nodes that stand in the same places.
    pub nodes: Vec<(MdId, MdId)>,
}

struct Check<'c, 'm> {
    trip: &'c Trip<'c>,
    pair: &'c Pair,
    listings: &'c [Listing<'m>; 2],
    found: Outcome,
}

pub fn compare(listings: &mut [Listing<'_>; 2], pair: &Pair, trip: &Trip<'_>) -> Outcome {
    let mut check = Check { trip, pair, listings, found: Outcome::default() };
    if check.symbol() {
        return check.found;
    }
    let (old, new) = (&listings[0], &listings[1]);
    let differing = old.code_lines().zip(new.code_lines()).find(|(a, b)| a.core() != b.core());
    let offset = old.offset(differing.map_or(Subject::Header(""), |(line, _)| line.subject));
    let hunks = code::diff(listings, pair.items, Detail::Core).hunks;
    let lines = hunks.iter().flatten().skip_while(|(tag, _)| *tag == similar::ChangeTag::Equal);
    let lines = lines.take(SHOWN_LINES).map(|(tag, text)| format!("{tag}{text}")).collect();
    let mut found = Outcome::default();
    found
        .account
        .fault("makes a change", Evidence { offset, place: format!("`{}`", pair.name), lines });
    found
}

/// A facet's name in the ledger.
fn spelling(module: &Module<'_>, facet: Facet<'_>) -> Vec<u8> {
    match facet {
        Facet::Keyword(word) => word.into(),
        Facet::Attribute(attribute) => attribute.name().into(),
        Facet::Attachment(kind) => [b"!", attachment_name(module, kind)].concat(),
        Facet::Bundle(tag) => module.texts[tag].to_vec(),
    }
}

impl<'c, 'm> Check<'c, 'm> {
    fn global(&self, side: usize) -> Option<&'m Global<'m>> {
        let Some(Item::Global(id)) = self.pair.items[side] else { return None };
        Some(&self.listings[side].module().globals[id])
    }

    fn evidence(&self, old: Option<Line<'_, '_>>, new: Option<Line<'_, '_>>) -> Evidence {
        let show = |sign, line: Option<Line<'_, '_>>| {
            let words: Vec<_> =
                line?.text.lines().map(|row| row.trim_ascii().to_str_lossy()).collect();
            Some(format!("{sign} {}", words.join(" ")))
        };
        Evidence {
            offset: self.listings[0].offset(old.map_or(Subject::Header(""), |line| line.subject)),
            place: match self.pair.items {
                [Some(Item::Module), _] => "the module".to_owned(),
                _ => format!("`{}`", self.pair.name),
            },
            lines: [show('-', old), show('+', new)].into_iter().flatten().collect(),
        }
    }

    /// The site of a line of the input.
    fn anchor(&self, line: Line<'_, '_>) -> Anchor {
        match (self.pair.items[0], line.subject) {
            (Some(Item::Global(id)), Subject::Header(_)) => Anchor::Header(id),
            (Some(Item::Global(id)), subject) => Anchor::Code(id, self.listings[0].offset(subject)),
            (_, Subject::Operand(MdValue::Node(id)))
                if self.is_flags() || self.pair.name == UNITS =>
            {
                Anchor::Node(id)
            }
            _ => Anchor::Module,
        }
    }

    fn lose(&mut self, what: &[u8], old: Line<'_, '_>, new: Option<Line<'_, '_>>) {
        let mut account = std::mem::take(&mut self.found.account);
        account
            .lose(&self.trip.reported, (self.anchor(old), what), || self.evidence(Some(old), new));
        self.found.account = account;
    }

    fn fault(&mut self, what: &str, old: Option<Line<'_, '_>>, new: Option<Line<'_, '_>>) {
        let evidence = self.evidence(old, new);
        self.found.account.fault(what, evidence);
    }

    /// `false` if the core of a line has changed.
    fn symbol(&mut self) -> bool {
        let [old, new] = self.listings;
        let globals = [self.global(0), self.global(1)];
        if old.text() == new.text() {
            self.found.nodes.extend(old.nodes().zip(new.nodes()));
            return true;
        }
        match (self.pair.items, globals) {
            ([Some(Item::Module | Item::Named(_)), _] | [_, Some(Item::Named(_))], _) => {
                self.list()
            }
            // The declarations of intrinsics follow from their calls.
            (_, [Some(only), None] | [None, Some(only)]) if only.intrinsic_name().is_some() => {}
            _ => return self.code(),
        }
        true
    }

    fn is_flags(&self) -> bool {
        self.pair.name.as_bytes()[1..] == *MODULE_FLAGS
    }

    /// The way back lists every compile unit, also one that only variables lead to.
    fn has_unlisted_unit(&self) -> bool {
        let metadata = &self.listings[0].module().metadata;
        metadata.ids_of(NodeKind::Di(DiKind::CompileUnit)).count()
            > metadata.named_operands(&UNITS[1..]).len()
    }

    /// Compares the properties of the module, or the operands of named metadata.
    fn list(&mut self) {
        let lines = self.listings.each_ref().map(|listing| {
            listing
                .lines()
                .filter(|line| line.subject != Subject::Header("metadata"))
                .collect::<Vec<_>>()
        });
        let name = |side: usize, at: usize| match lines[side][at].subject {
            Subject::Header(keyword) => keyword.as_bytes(),
            Subject::Operand(flag) if self.is_flags() => {
                flag_key(self.listings[side].module(), flag).unwrap_or_default()
            }
            _ => self.pair.name.as_bytes(),
        };
        let names =
            [0, 1].map(|side| (0..lines[side].len()).map(|at| name(side, at)).collect::<Vec<_>>());
        let mut matching = Matching::new(lines[0].len(), lines[1].len());
        let same = matching.by(|at| lines[0][at].text, |at| lines[1][at].text);
        if self.pair.name != UNITS && !same.is_sorted_by_key(|&(_, to)| to) {
            self.fault("changes the order of lines", None, None);
        }
        for (from, to) in same {
            self.found.nodes.extend(lines[0][from].nodes().zip(lines[1][to].nodes()));
        }
        let mut counted = FxHashSet::default();
        let changed = matching.by(|at| names[0][at], |at| names[1][at]);
        let changed = changed.into_iter().map(|(from, to)| (Some(from), Some(to)));
        let lost = matching.single_old().map(|from| (Some(from), None));
        for (from, to) in
            changed.chain(lost).chain(matching.single_new().map(|to| (None, Some(to))))
        {
            let (old, new) = (from.map(|at| lines[0][at]), to.map(|at| lines[1][at]));
            let name = from.map_or_else(|| names[1][to.unwrap_or(0)], |at| names[0][at]);
            match (old, new) {
                _ if exporter::sets_line(
                    self.listings[0].module(),
                    self.trip.is_foreign,
                    name,
                    old,
                ) => {}
                // The way back makes up some flags, which may differ from those that were lost.
                (Some(old), Some(_))
                    if self.is_flags() && self.trip.reported.has(self.anchor(old), name) => {}
                (Some(old), Some(new)) if old.nodes().next().is_some() => {
                    self.found.nodes.extend(old.nodes().zip(new.nodes()));
                }
                (Some(old), _) if self.pair.name == UNITS => self.lose(b"DICompileUnit", old, new),
                // Other named metadata is lost as a whole.
                (Some(_), _) if !self.is_flags() && !counted.insert(name) => {}
                (Some(old), _) => self.lose(name, old, new),
                (None, _) if self.pair.name == UNITS && self.has_unlisted_unit() => {}
                (None, _) => self.fault("adds a line", None, new),
            }
        }
    }

    fn code(&mut self) -> bool {
        let [old, new] = self.listings;
        let mut others = new.code_lines();
        if !old.code_lines().all(|line| others.next().is_some_and(|other| self.line(line, other))) {
            return false;
        }
        let placed = self.listings.each_ref().map(|listing| records::placed(listing, |_| true));
        for pair in records::pair(&placed[0], &placed[1]) {
            let (old, new) = (pair.old.map(|it| it.line), pair.new.map(|it| it.line));
            match (pair.change, old.zip(new)) {
                (None, Some((old, new))) => self.found.nodes.extend(old.nodes().zip(new.nodes())),
                (Some(records::Change::Moved), _) => self.fault("moves a debug record", old, None),
                (Some(records::Change::Vanished), _) => {
                    self.fault("loses a debug record", old, new)
                }
                (Some(records::Change::Appeared), _) => self.fault("adds a debug record", old, new),
                _ => self.fault("changes a debug record", old, new),
            }
        }
        others.next().is_none()
    }

    /// `false` if their cores differ.
    fn line(&mut self, old: Line<'c, 'm>, new: Line<'c, 'm>) -> bool {
        if old.text == new.text {
            self.found.nodes.extend(old.nodes().zip(new.nodes()));
            return true;
        }
        if old.core() != new.core() {
            return false;
        }
        self.found.nodes.extend(old.core_nodes().zip(new.core_nodes()));
        let modules = self.listings.each_ref().map(Listing::module);
        let parts = [old, new].map(|line| line.parts().collect::<Vec<Part<'_, '_>>>());
        let name = |side: usize, at: usize| spelling(modules[side], parts[side][at].facet);
        let whole = |side: usize, at: usize| (parts[side][at].place, parts[side][at].text);
        let mut matching = Matching::new(parts[0].len(), parts[1].len());
        matching.by(|at| whole(0, at), |at| whole(1, at));
        matching.by(|at| (whole(0, at).0, name(0, at)), |at| (whole(1, at).0, name(1, at)));

        for (from, part) in parts[0].iter().enumerate() {
            match matching.partners[from].map(|to| &parts[1][to]) {
                Some(other)
                    if other.text == part.text
                        || part.nodes().zip(other.nodes()).next().is_some()
                            && matches!(part.facet, Facet::Attachment(_)) =>
                {
                    self.found.nodes.extend(part.nodes().zip(other.nodes()));
                }
                _ if self.is_dropped_by_exporter(old, &name(0, from)) => {
                    let evidence = self.evidence(Some(old), Some(new));
                    self.found.account.excuse("loses what the exporter drops", || evidence);
                }
                _ if part.text == b"fast" => {
                    Flags::FAST.words().for_each(|word| self.lose(word.as_bytes(), old, Some(new)));
                }
                _ => self.lose(&name(0, from), old, Some(new)),
            }
        }
        for to in matching.single_new() {
            if exporter::adds_to_call(self.trip.is_foreign, new, parts[1][to].text) {
                continue;
            }
            self.fault(&format!("adds `{}`", parts[1][to].text.as_bstr()), Some(old), Some(new));
        }
        true
    }

    fn is_dropped_by_exporter(&self, line: Line<'_, '_>, name: &[u8]) -> bool {
        let header = self.global(0).filter(|_| matches!(line.subject, Subject::Header(_)));
        self.trip.is_foreign
            && (header.is_some_and(|it| exporter::drops_from_header(it, name))
                || exporter::is_older_form(self.trip.options.mlir_version, line, name))
    }
}

//! Holds each thing that a trip has lost against the record that the translation made at its site.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::diag::{Code, LossRecord, Lost, Problem, Site, printable};
use crate::ir::{ConstId, GlobalId, InstId, MdId, Module, Offset, find_attachment};
use crate::vocabulary::{Flags, MdKind, Property};

/// How many characters of a line are shown.
const MAX_SHOWN: usize = 240;

/// A site, in terms that outlast the renumbering of instructions. It is one line of a listing, or
/// one node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchor {
    Module,
    Header(GlobalId),
    /// An instruction or a block, by its place in the input.
    Code(GlobalId, Offset),
    Node(MdId),
}

/// The losses that the conversion recorded.
#[derive(Default)]
pub struct Reported {
    names: IndexSet<Box<[u8]>, FxBuildHasher>,
    /// By site, and by position in `names`.
    counts: FxHashMap<(Anchor, usize), u32>,
    /// What is taken out of the input before it is compared, since it can change what folds:
    /// for each function, the instructions that lose a flag or, with none, are left out.
    pub in_code: FxHashMap<GlobalId, Vec<(InstId, Option<Flags>)>>,
    /// Likewise, the flags that a constant loses, and whether it loses `inrange`.
    pub in_constants: FxHashMap<ConstId, (Flags, bool)>,
}

impl Reported {
    /// `records` must be those of `module`, hints included.
    pub fn new(module: &Module<'_>, records: &[LossRecord]) -> Self {
        let mut all = Self::default();
        for record in records {
            let anchor = match (record.lost, record.site) {
                (Lost::Flag(flag), Site::Inst(function, id)) => {
                    all.in_code.entry(function).or_default().push((id, Some(flag)));
                    continue;
                }
                (Lost::Instruction, Site::Inst(function, id)) => {
                    all.in_code.entry(function).or_default().push((id, None));
                    continue;
                }
                (lost, Site::Constant(_, id)) => {
                    let (flags, range) = all.in_constants.entry(id).or_default();
                    *range |= lost == Lost::Property(Property::InRange);
                    *flags |= if let Lost::Flag(flag) = lost { flag } else { Flags::empty() };
                    continue;
                }
                // These show as a change in the node.
                (Lost::Property(Property::ExpectedWeights | Property::ImportedFunctions), site) => {
                    profile(module, site).map_or(Anchor::Module, Anchor::Node)
                }
                (_, site) => anchor(module, site),
            };
            let what = record.what(module);
            let name = all.names.get_index_of(&what[..]);
            let name = name.unwrap_or_else(|| all.names.insert_full(what[..].into()).0);
            *all.counts.entry((anchor, name)).or_default() += 1;
        }
        all
    }

    pub fn count(&self, anchor: Anchor, what: &[u8]) -> u32 {
        let name = self.names.get_index_of(what);
        name.and_then(|name| self.counts.get(&(anchor, name))).copied().unwrap_or(0)
    }

    pub fn has(&self, anchor: Anchor, what: impl AsRef<[u8]>) -> bool {
        self.count(anchor, what.as_ref()) > 0
    }
}

fn anchor(module: &Module<'_>, site: Site) -> Anchor {
    match (site, site.global()) {
        (Site::Node(id), _) => Anchor::Node(id),
        (_, None) => Anchor::Module,
        (Site::Global(_) | Site::Parameter(..) | Site::Result(_), Some(id)) => Anchor::Header(id),
        (_, Some(id)) => Anchor::Code(id, site.offset(module)),
    }
}

fn profile(module: &Module<'_>, site: Site) -> Option<MdId> {
    let global = &module.globals[site.global()?];
    let attachments = match site.inst(module) {
        Some(inst) => global.body()?.attachments(inst),
        None => &global.attachments,
    };
    find_attachment(attachments, MdKind::Prof)?.as_node()
}

/// Where a difference is, and a few lines of diff that show it.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub offset: Offset,
    pub place: String,
    pub lines: Vec<String>,
}

impl Evidence {
    fn into_error(self, message: String) -> Problem {
        let problem = Problem::error(Code::RoundTrip, self.offset, message);
        let clip = |line: &str| match line.char_indices().nth(MAX_SHOWN) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line.to_owned(),
        };
        let lines: Vec<_> = self.lines.iter().map(|line| clip(line)).collect();
        if lines.is_empty() { problem } else { problem.with_help(lines.join("\n")) }
    }
}

/// The differences that a trip made.
#[derive(Default)]
pub struct Account {
    /// How many of the records at each site a difference has used.
    used: FxHashMap<(Anchor, usize), u32>,
    /// Each kind of loss that has no record, with its count and its first case.
    unreported: IndexMap<String, (u64, Evidence)>,
    /// What no record could explain.
    faults: Vec<Problem>,
    /// Differences that are explained one by one.
    excused: Vec<Problem>,
}

impl Account {
    /// Notes a loss, which uses up one record of that name at its site.
    pub fn lose(
        &mut self,
        reported: &Reported,
        (anchor, what): (Anchor, &[u8]),
        evidence: impl FnOnce() -> Evidence,
    ) {
        let is_reported = reported.names.get_index_of(what).is_some_and(|name| {
            let used = self.used.entry((anchor, name)).or_default();
            *used += 1;
            *used <= reported.count(anchor, what)
        });
        if !is_reported {
            self.lose_unreported(what, "", evidence);
        }
    }

    /// `of` is the kind of node, for a field.
    pub fn lose_unreported(&mut self, what: &[u8], of: &str, evidence: impl FnOnce() -> Evidence) {
        let of = if of.is_empty() { String::new() } else { format!(" of `{of}`") };
        let kind = format!("`{}`{of}", printable(what));
        self.unreported.entry(kind).or_insert_with(|| (0, evidence())).0 += 1;
    }

    /// Notes a difference that fails the check. `what` continues "the round trip".
    pub fn fault(&mut self, what: &str, evidence: Evidence) {
        self.faults.push(Self::error(what, evidence));
    }

    /// Notes a difference that only fails a strict check.
    pub fn excuse(&mut self, what: &str, evidence: impl FnOnce() -> Evidence) {
        if self.excused.is_empty() {
            self.excused.push(Self::error(what, evidence()));
        }
    }

    fn error(what: &str, evidence: Evidence) -> Problem {
        let message = format!("the round trip {what} in {}", evidence.place);
        evidence.into_error(message)
    }

    /// The two must be of different sites.
    pub fn merge(&mut self, mut other: Self) {
        for (kind, (count, evidence)) in other.unreported {
            self.unreported.entry(kind).or_insert((0, evidence)).0 += count;
        }
        self.faults.append(&mut other.faults);
        self.excused.append(&mut other.excused);
    }

    /// An error for each difference that has no record, and if `strict` for those that are excused.
    pub fn into_errors(self, strict: bool) -> Vec<Problem> {
        let mut errors = self.faults;
        for (what, (count, evidence)) in self.unreported {
            let place = &evidence.place;
            let cases = match count {
                1 => format!("in {place}"),
                _ => format!("{count} times, first in {place}"),
            };
            let message = format!(
                "the round trip loses {what} {cases}, which the translation did not report"
            );
            errors.push(evidence.into_error(message));
        }
        if strict {
            errors.extend(self.excused);
        }
        errors
    }
}

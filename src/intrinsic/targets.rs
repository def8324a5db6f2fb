//! The signature of every target's intrinsics in each release of LLVM.
//!
//! `targets.txt` has a section for each namespace, and `-` for how later releases differ from
//! `table`. Each paragraph is a span of releases, a signature, and the names that share them.
//! `tests/tools/target-intrinsics.py` makes it from LLVM's own definitions.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use memchr::memmem;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Family, Intrinsic, dotted_prefixes};
use crate::vocabulary::release::LlvmVersion;

const TEXT: &str = include_str!("targets.txt");

const NAMESPACES: [&str; 20] = [
    "-",
    "aarch64",
    "amdgcn",
    "arm",
    "avr",
    "bpf",
    "dx",
    "hexagon",
    "loongarch",
    "mips",
    "nvvm",
    "ppc",
    "r600",
    "riscv",
    "s390",
    "spv",
    "ve",
    "wasm",
    "x86",
    "xcore",
];

/// The releases that the file describes.
pub(super) const RELEASES: RangeInclusive<u32> = 19..=23;

#[derive(Default)]
struct Section {
    paragraphs: Vec<(RangeInclusive<u32>, Family)>,
    /// The paragraphs that have each name.
    names: FxHashMap<Cow<'static, str>, SmallVec<[u16; 4]>>,
}

impl Section {
    /// The one that would have `name`. It is read on first use.
    fn of(name: &[u8]) -> &'static Self {
        static SECTIONS: [OnceLock<Section>; NAMESPACES.len()] =
            [const { OnceLock::new() }; NAMESPACES.len()];
        let index = namespace(name).unwrap_or(0);
        SECTIONS[index].get_or_init(|| Self::read(NAMESPACES[index]).unwrap_or_default())
    }

    fn read(namespace: &str) -> Option<Self> {
        let heading = format!("# {namespace}\n");
        let text = &TEXT[memmem::find(TEXT.as_bytes(), heading.as_bytes())? + heading.len()..];
        let prefix = if namespace == "-" { String::new() } else { format!("{namespace}.") };
        let mut section = Self::default();
        for paragraph in text.split_terminator("\n\n").take_while(|it| !it.starts_with('#')) {
            let (heading, names) = paragraph.split_once('\n')?;
            let (span, signature) = heading.split_once(' ')?;
            let (first, last) = span.split_once('-')?;
            for name in names.split_ascii_whitespace() {
                let name =
                    if prefix.is_empty() { name.into() } else { [&prefix, name].concat().into() };
                let paragraphs = section.names.entry(name).or_default();
                paragraphs.push(section.paragraphs.len() as u16);
            }
            let releases = first.parse().ok()?..=last.parse().unwrap_or(u32::MAX);
            section.paragraphs.push((releases, Family::new(signature, "")));
        }
        Some(section)
    }

    fn get(&'static self, name: &[u8], release: LlvmVersion) -> Option<Intrinsic> {
        let (name, paragraphs) = self.names.get_key_value(str::from_utf8(name).ok()?)?;
        let mut paragraphs = paragraphs.iter().map(|&index| &self.paragraphs[usize::from(index)]);
        let (_, family) = paragraphs.find(|(releases, _)| releases.contains(&release.0))?;
        Some(Intrinsic { name, family })
    }
}

fn namespace(name: &[u8]) -> Option<usize> {
    let first = name.split(|&byte| byte == b'.').next()?;
    NAMESPACES.iter().position(|it| it.as_bytes() == first).filter(|&index| index > 0)
}

/// What `release` takes `name`, which follows `llvm.`, for.
pub(super) fn find(name: &[u8], release: LlvmVersion) -> Option<Intrinsic> {
    let section = Section::of(name);
    section.get(name, release).or_else(|| {
        let longest = dotted_prefixes(name).find_map(|prefix| section.get(prefix, release))?;
        longest.scheme().is_overloaded().then_some(longest)
    })
}

/// Whether a release up to `last` has suffixes on `name`, or on a name that it extends. The symbol
/// of any other intrinsic is the same in all of them.
pub(super) fn may_have_suffixes(name: &str, last: LlvmVersion) -> bool {
    let section = Section::of(name.as_bytes());
    std::iter::once(name.as_bytes()).chain(dotted_prefixes(name.as_bytes())).any(|stem| {
        let mut known =
            (*RELEASES.start()..=last.0).filter_map(|it| section.get(stem, LlvmVersion(it)));
        known.any(|intrinsic| intrinsic.scheme().is_overloaded())
    })
}

/// Whether a function named `llvm.*` is in the namespace of one of LLVM's targets.
pub fn belongs_to_target(symbol: &[u8]) -> bool {
    symbol.strip_prefix(b"llvm.").and_then(namespace).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_section_and_signature_parses() {
        assert_eq!(TEXT.lines().filter(|line| line.starts_with('#')).count(), NAMESPACES.len());
        for namespace in NAMESPACES {
            let section = Section::read(namespace).unwrap();
            assert!(!section.paragraphs.is_empty(), "{namespace} is empty");
            section.paragraphs.iter().for_each(|(_, family)| _ = family.scheme());
        }
    }
}

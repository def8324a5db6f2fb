//! What a row of the table can say: a family of intrinsics, and the operation of each.

use std::sync::OnceLock;

use super::{Intrinsic, Scheme, legacy};
use crate::mlir::dialect::{self, Row};
use crate::options::MlirVersion::{self, V19, V22};

/// Intrinsics that differ only in name.
#[derive(Debug)]
pub struct Family {
    /// In the notation of [`super::signature`].
    pub signature: &'static str,
    /// Separated by white space.
    names: &'static str,
    /// The first release of LLVM that has them, under these names or former ones.
    pub since: MlirVersion,
    pub operation: Option<Operation>,
    scheme: OnceLock<Scheme>,
}

/// How an operation is written after its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Generic,
    /// A template; see [`Piece`].
    Custom(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub since: MlirVersion,
    syntax: Syntax,
    /// The syntax up to and including a release.
    former_syntax: Option<(MlirVersion, Syntax)>,
    carries: Carries,
    /// An argument that must not be a vector, up to and including a release.
    pub scalar_argument: Option<(usize, MlirVersion)>,
    /// The argument whose `align` is the operation's `alignment`.
    pub aligned_argument: Option<usize>,
}

bitflags::bitflags! {
    /// What an operation holds besides its arguments.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Carries: u16 {
        const FASTMATH = 1 << 0;
        /// `arg_attrs` and `res_attrs`.
        const PARAM_ATTRS = 1 << 1;
        /// TBAA tags, alias scopes and access groups.
        const ALIAS_INFO = 1 << 2;
        const BUNDLES = 1 << 3;
        /// The `range` of the result.
        const RANGE = 1 << 4;
        const NONTEMPORAL = 1 << 5;
        /// MLIR's passes rely on the operation, so no hint is worth giving it up.
        const MEANING_FOR_PASSES = 1 << 6;
        /// A result even where LLVM has none.
        const VOID_RESULT = 1 << 7;
        /// The exporter marks its call `strictfp`.
        const STRICT_FP = 1 << 8;
    }
}

impl Carries {
    /// What no operation of `version` holds yet.
    fn absent_in(version: MlirVersion) -> Self {
        match version {
            V19 => Self::PARAM_ATTRS | Self::BUNDLES | Self::RANGE | Self::NONTEMPORAL,
            V22 => Self::empty(),
            _ => Self::PARAM_ATTRS,
        }
    }
}

impl Operation {
    pub fn syntax(&self, version: MlirVersion) -> Syntax {
        match self.former_syntax {
            Some((until, former)) if version <= until => former,
            _ => self.syntax,
        }
    }

    /// Its custom syntax in any release, newest first.
    pub fn templates(&self) -> impl Iterator<Item = &'static str> {
        let all = [Some(self.syntax), self.former_syntax.map(|(_, former)| former)];
        all.into_iter().filter_map(|syntax| match syntax? {
            Syntax::Custom(template) => Some(template),
            Syntax::Generic => None,
        })
    }

    /// Whether the intrinsic had another signature in `version`, which only the operation hides.
    pub fn had_other_signature(&self, version: MlirVersion) -> bool {
        let has_size = |template: &str| template.contains("{size}");
        version < V22
            && (self.aligned_argument.is_some()
                || self.carries.contains(Carries::VOID_RESULT)
                || matches!(self.syntax(version), Syntax::Custom(template) if has_size(template)))
    }

    pub fn has(&self, traits: Carries) -> bool {
        self.carries.contains(traits)
    }

    pub fn carries(&self, version: MlirVersion) -> Carries {
        self.carries - Carries::absent_in(version)
    }
}

impl Family {
    pub(super) const fn new(signature: &'static str, names: &'static str) -> Self {
        Self { signature, names, since: V19, operation: None, scheme: OnceLock::new() }
    }

    pub(super) const fn since(mut self, version: MlirVersion) -> Self {
        self.since = version;
        self
    }

    pub(super) const fn with(mut self, operation: Operation) -> Self {
        self.operation = Some(operation);
        self
    }

    pub(super) fn members(&'static self) -> impl Iterator<Item = Intrinsic> {
        self.names.split_ascii_whitespace().map(move |name| Intrinsic { name, family: self })
    }

    pub(super) fn scheme(&self) -> &Scheme {
        self.scheme.get_or_init(|| Scheme::parse(self.signature))
    }
}

/// The builders that the table is written with.
impl Operation {
    pub(super) const fn new(syntax: Syntax) -> Self {
        Self {
            since: V19,
            syntax,
            former_syntax: None,
            carries: Carries::empty(),
            scalar_argument: None,
            aligned_argument: None,
        }
    }

    pub(super) const fn since(self, since: MlirVersion) -> Self {
        Self { since, ..self }
    }

    pub(super) const fn until(self, version: MlirVersion, syntax: Syntax) -> Self {
        Self { former_syntax: Some((version, syntax)), ..self }
    }

    pub(super) const fn and(self, more: Carries) -> Self {
        Self { carries: self.carries.union(more), ..self }
    }

    pub(super) const fn scalar(self, argument: usize, until: MlirVersion) -> Self {
        Self { scalar_argument: Some((argument, until)), ..self }
    }

    pub(super) const fn aligned(self, argument: usize) -> Self {
        Self { aligned_argument: Some(argument), ..self }
    }
}

impl Intrinsic {
    /// Its name in the LLVM of `version`.
    pub fn name_in(self, version: MlirVersion) -> &'static str {
        legacy::former_name(self.name.as_bytes(), version).unwrap_or(self.name)
    }

    /// The full name of its operation, if `version` has one.
    pub fn operation_name(self, version: MlirVersion) -> Option<Vec<u8>> {
        self.family.operation.filter(|operation| operation.since <= version)?;
        let name = self.name_in(version);
        let name = match name.starts_with("nvvm.") {
            true => name.replace('_', "."),
            false => format!("llvm.intr.{}", name.replace('_', "")),
        };
        Some(name.into_bytes())
    }

    /// Its operation, if `version` has one.
    pub fn row(self, version: MlirVersion) -> Option<&'static Row> {
        dialect::find(&self.operation_name(version)?).filter(|row| row.releases.contains(version))
    }

    pub(super) fn operation_names(self) -> impl Iterator<Item = Vec<u8>> {
        [V19, V22].into_iter().filter_map(move |version| self.operation_name(version))
    }
}

/// A part of a template. All but text is in braces; the writer and the reader both follow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Punctuation, keywords and spaces.
    Text(&'static str),
    /// `{0}`: an argument of the call, as an operand or as the bare value of its attribute.
    Argument(usize),
    /// `{t0}`: the type of an argument.
    TypeOf(usize),
    /// `{operands}`: the arguments that are not attributes.
    Operands,
    /// `{result}`: the type of the result.
    Result,
    /// `{signature}`: the types of the operands and the result.
    Signature,
    /// `{attributes}`: a dictionary of what no other piece writes, if there is any.
    Attributes,
    /// `{properties}`: the same in angle brackets.
    Properties,
    /// `{bundles}`: operand bundles, if any.
    Bundles,
    /// `{range}`: the range of the result, if any.
    Range,
    /// `{size}`: the size that lifetime markers had before LLVM 22.
    Size,
}

/// `template` is from the table, which a test parses whole.
pub fn pieces(mut template: &'static str) -> impl Iterator<Item = Piece> {
    std::iter::from_fn(move || {
        let Some(placeholder) = template.strip_prefix('{') else {
            let text;
            (text, template) = template.split_at(template.find('{').unwrap_or(template.len()));
            return (!text.is_empty()).then_some(Piece::Text(text));
        };
        let word;
        (word, template) = placeholder.split_once('}').expect("a closing brace");
        Some(match word.as_bytes() {
            &[digit] => Piece::Argument((digit - b'0').into()),
            &[b't', digit] => Piece::TypeOf((digit - b'0').into()),
            b"operands" => Piece::Operands,
            b"result" => Piece::Result,
            b"signature" => Piece::Signature,
            b"attributes" => Piece::Attributes,
            b"properties" => Piece::Properties,
            b"bundles" => Piece::Bundles,
            b"range" => Piece::Range,
            b"size" => Piece::Size,
            _ => unreachable!("`{word}` is not a piece of a template"),
        })
    })
}

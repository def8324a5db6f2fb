//! The notation for the signatures of intrinsics, and matching types against it.
//!
//! A signature is the results, then the parameters in parentheses: `Int (0 i1!=is_zero_poison)`.
//! Several results make a literal struct, and none `void`.
//!
//! | Word | Meaning |
//! | --- | --- |
//! | `i1` to `i64`, `f32`, `f64`, `ptr`, `token`, `md` | That type |
//! | `v4i32`, `p3` and the like | The type that has this suffix |
//! | A [`Class`], capitalised | An overloaded type. These are numbered from 0, and each adds a suffix |
//! | `0`, `e0`, `m0`, `h0` | Overloaded type 0, its element, an `i1` of its shape, half of it |
//! | `_` | Any type |
//! | `...` | Variable arguments |
//! | `*` | The rest is not recorded |
//! | `!` after a parameter | The argument must be a constant |
//! | `=name` after a parameter | The operation holds the argument as this attribute |

use smallvec::SmallVec;

use crate::ir::{Signature, Type, TypeId, Types};
use crate::vocabulary::vocabulary;

vocabulary! {
    /// What an overloaded type may be. `Int`, `Float` and `Ptrs` include vectors of them.
    Class {
        Any = "Any";
        Int = "Int";
        Float = "Float";
        Ptrs = "Ptrs";
        Size = "Size";
        Ptr = "Ptr";
        Vec = "Vec";
        IntVec = "IntVec";
        FloatVec = "FloatVec";
        PtrVec = "PtrVec";
    }
}

impl Class {
    fn admits(self, types: &Types<'_>, ty: TypeId) -> bool {
        let is_vector = matches!(types[ty], Type::Vector { .. });
        match (self, &types[types.scalar(ty)]) {
            (Self::Any, _)
            | (Self::Int, Type::Int(_))
            | (Self::Float, Type::Float(_))
            | (Self::Ptrs, Type::Ptr(_)) => true,
            (Self::Size, Type::Int(_)) | (Self::Ptr, Type::Ptr(_)) => !is_vector,
            (Self::Vec, _)
            | (Self::IntVec, Type::Int(_))
            | (Self::FloatVec, Type::Float(_))
            | (Self::PtrVec, Type::Ptr(_)) => is_vector,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Unchecked,
    Exactly(TypeId),
    /// By its suffix, for a type that has no fixed id.
    Spelled(&'static str),
    Overloaded(Class),
    Same(usize),
    ElementOf(usize),
    MaskOf(usize),
    HalfOf(usize),
}

/// How an argument is written as an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// An integer or a floating-point number, by the argument's type.
    Number,
    /// A metadata string that is `prefix` and a keyword; the generic syntax has its number.
    Keyword { prefix: &'static str, cases: &'static [(&'static str, u8)] },
    /// A list of one alias scope.
    Scope,
}

const ROUNDING: Immediate = Immediate::Keyword {
    prefix: "round.",
    cases: &[
        ("towardzero", 0),
        ("tonearest", 1),
        ("upward", 2),
        ("downward", 3),
        ("tonearestaway", 4),
        ("dynamic", 7),
    ],
};

const EXCEPTIONS: Immediate = Immediate::Keyword {
    prefix: "fpexcept.",
    cases: &[("ignore", 0), ("maytrap", 1), ("strict", 2)],
};

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub pattern: Pattern,
    pub must_be_constant: bool,
    /// The attribute that the operation has in place of an operand.
    pub attribute: Option<(&'static str, Immediate)>,
}

/// A signature of the table, parsed.
#[derive(Clone, Debug)]
pub struct Scheme {
    pub results: Vec<Pattern>,
    pub params: Vec<Param>,
    pub variadic: bool,
    /// Whether only the positions of overloaded types are known.
    pub is_partial: bool,
}

/// The types that make an intrinsic's suffixes.
pub type Overloads = SmallVec<[TypeId; 4]>;

impl Pattern {
    /// `word` is from the table, which a test parses whole.
    fn parse(word: &'static str) -> Self {
        match word.as_bytes() {
            b"i1" => Self::Exactly(TypeId::I1),
            b"i8" => Self::Exactly(TypeId::I8),
            b"i16" => Self::Exactly(TypeId::I16),
            b"i32" => Self::Exactly(TypeId::I32),
            b"i64" => Self::Exactly(TypeId::I64),
            b"f32" => Self::Exactly(TypeId::FLOAT),
            b"f64" => Self::Exactly(TypeId::DOUBLE),
            b"ptr" => Self::Exactly(TypeId::PTR),
            b"token" => Self::Exactly(TypeId::TOKEN),
            b"md" => Self::Exactly(TypeId::METADATA),
            b"_" => Self::Unchecked,
            &[digit] => Self::Same((digit - b'0').into()),
            &[b'e', digit @ b'0'..=b'9'] => Self::ElementOf((digit - b'0').into()),
            &[b'm', digit @ b'0'..=b'9'] => Self::MaskOf((digit - b'0').into()),
            &[b'h', digit] => Self::HalfOf((digit - b'0').into()),
            [b'a'..=b'z', ..] => Self::Spelled(word),
            class => Self::Overloaded(Class::from_ll(class).expect("a word of the notation")),
        }
    }

    fn admits(self, types: &Types<'_>, overloads: &[TypeId], ty: TypeId) -> bool {
        let shape = |ty| types.vector_shape(ty);
        match self {
            Self::Unchecked => true,
            Self::Exactly(wanted) => ty == wanted,
            Self::Spelled(word) => {
                let mut suffix = Vec::new();
                super::mangle::push_type(&mut suffix, types, ty);
                suffix == word.as_bytes()
            }
            Self::Overloaded(class) => class.admits(types, ty),
            Self::Same(index) | Self::ElementOf(index) | Self::MaskOf(index)
                if index >= overloads.len() =>
            {
                false
            }
            Self::Same(index) => ty == overloads[index],
            Self::ElementOf(index) => ty == types.scalar(overloads[index]),
            Self::MaskOf(index) => {
                types.scalar(ty) == TypeId::I1 && shape(ty) == shape(overloads[index])
            }
            Self::HalfOf(index) => {
                let doubled =
                    shape(ty).and_then(|(len, scalable)| Some((len.checked_mul(2)?, scalable)));
                types.scalar(ty) == types.scalar(overloads[index])
                    && doubled.is_some()
                    && doubled == shape(overloads[index])
            }
        }
    }
}

impl Param {
    fn parse(word: &'static str) -> Self {
        let (word, attribute) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let immediate = |name| match name {
            "roundingmode" => ROUNDING,
            "fpExceptionBehavior" => EXCEPTIONS,
            "scope" => Immediate::Scope,
            _ => Immediate::Number,
        };
        Self {
            pattern: Pattern::parse(word.trim_end_matches('!')),
            must_be_constant: word.ends_with('!'),
            attribute: attribute.map(|name| (name, immediate(name))),
        }
    }
}

impl Scheme {
    pub(super) fn parse(text: &'static str) -> Self {
        let (results, params) = text.split_once('(').expect("a parameter list");
        let params = params.trim_end_matches(')');
        let words = params.split_ascii_whitespace().filter(|&word| word != "..." && word != "*");
        Self {
            results: results.split_ascii_whitespace().map(Pattern::parse).collect(),
            params: words.map(Param::parse).collect(),
            variadic: params.ends_with("..."),
            is_partial: params.ends_with('*'),
        }
    }

    pub fn is_overloaded(&self) -> bool {
        self.patterns().any(|pattern| matches!(pattern, Pattern::Overloaded(_)))
    }

    fn patterns(&self) -> impl Iterator<Item = Pattern> {
        self.results.iter().copied().chain(self.params.iter().map(|param| param.pattern))
    }

    /// The overloaded types of `signature`; `None` if it does not match.
    pub fn overloads(&self, types: &Types<'_>, signature: &Signature) -> Option<Overloads> {
        let results: &[TypeId] = match (self.results.len(), &types[signature.result]) {
            (0, Type::Void) => &[],
            (0, _) if self.is_partial => &[],
            (1, _) => std::slice::from_ref(&signature.result),
            (2.., Type::Struct(fields)) if !fields.packed => &fields.types,
            _ => return None,
        };
        let has_arity = match self.is_partial {
            true => signature.params.len() >= self.params.len(),
            false => {
                (signature.params.len(), signature.variadic) == (self.params.len(), self.variadic)
            }
        };
        if !has_arity || results.len() != self.results.len() {
            return None;
        }
        let pairs = || self.patterns().zip(results.iter().chain(&signature.params).copied());
        let overloads: Overloads = pairs()
            .filter_map(|(pattern, ty)| matches!(pattern, Pattern::Overloaded(_)).then_some(ty))
            .collect();
        pairs().all(|(pattern, ty)| pattern.admits(types, &overloads, ty)).then_some(overloads)
    }
}

//! Why reading stopped. The first fault ends it, since nothing behind one can be trusted.

use std::fmt;

use crate::diag::{Code, Problem};
use crate::ir::{Symbol, printable};

/// The releases of LLVM whose bitcode is known in full.
const RELEASES: std::ops::RangeInclusive<u32> = 14..=23;

pub type Result<T = ()> = std::result::Result<T, Fault>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Corrupt,
    /// Well-formed, but of no release that is known.
    Unknown,
    Limit,
    /// The object or archive around the bitcode cannot be read.
    Container,
    /// A body needs a type or constant that the shared tables lack, and must be read alone.
    Unshared,
}

/// Boxed, so that a `Result` fits in registers.
#[derive(Debug)]
pub struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: Kind,
    message: String,
    /// Counted from the start of the module.
    bit: Option<usize>,
    /// The function, or the member of an archive.
    within: Option<String>,
}

/// Makes an `Err` from a message, as [`Kind::Corrupt`] unless another kind comes first.
macro_rules! fail {
    ($kind:ident: $($message:tt)+) => {
        Err($crate::llvm::bitcode::fault::Fault::new(
            $crate::llvm::bitcode::fault::Kind::$kind,
            format_args!($($message)+),
        ))
    };
    ($($message:tt)+) => { fail!(Corrupt: $($message)+) };
}
pub(super) use fail;

impl Fault {
    #[cold]
    #[inline(never)]
    pub fn new(kind: Kind, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), bit: None, within: None }))
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// The innermost record is the one that is named.
    #[cold]
    pub fn at(mut self, bit: usize) -> Self {
        self.0.bit.get_or_insert(bit);
        self
    }

    #[cold]
    pub fn within(mut self, name: String) -> Self {
        self.0.within = Some(name);
        self
    }

    #[cold]
    pub fn in_function(self, name: &Symbol<'_>) -> Self {
        self.within(format!("@{name}"))
    }

    pub fn problem(self, producer: &Producer) -> Problem {
        let Details { kind, message, bit, within } = *self.0;
        let (code, mut message) = match kind {
            Kind::Corrupt | Kind::Unshared => {
                (Code::InvalidBitcode, format!("the bitcode is corrupt: {message}"))
            }
            Kind::Unknown => {
                (Code::InvalidBitcode, format!("the bitcode has an unknown {message}"))
            }
            Kind::Container => {
                (Code::WrongFormat, format!("the object or archive cannot be read: {message}"))
            }
            Kind::Limit => (Code::Limit, message),
        };
        message.extend(within.map(|name| format!(", in `{name}`")));
        message.extend(bit.map(|bit| format!(", at byte {}", bit / 8)));
        let is_foreign = producer.release.is_some_and(|release| !RELEASES.contains(&release));
        let help = (kind == Kind::Unknown || is_foreign).then(|| {
            let known = format!("LLVM {} to {}", RELEASES.start(), RELEASES.end());
            let name = match &producer.name[..] {
                [] => "an unnamed producer".into(),
                name => format!("`{}`", printable(name)),
            };
            format!(
                "it was written by {name}, and ll2mlir knows the bitcode of {known}; that \
                 producer's `llvm-dis` turns it into text"
            )
        });
        Problem { help, ..Problem::error(code, 0, message) }
    }
}

/// What wrote a module.
#[derive(Default)]
pub struct Producer {
    name: Vec<u8>,
    /// `None` where the name does not say, as with Apple's and Zig's.
    pub release: Option<u32>,
}

impl Producer {
    pub fn named(mut name: Vec<u8>) -> Self {
        name.truncate(80);
        let major = name.strip_prefix(b"LLVM").and_then(|rest| rest.split(|&b| b == b'.').next());
        Self { release: major.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()), name }
    }
}

/// Item `number` of a table of `what`.
#[inline(always)]
pub fn pick<T: Copy>(table: &[T], number: u64, what: &str) -> Result<T> {
    match usize::try_from(number).ok().and_then(|index| table.get(index)) {
        Some(&item) => Ok(item),
        None => fail!("there is no {what} {number}"),
    }
}

/// What the number `code` stands for, among the `what`s that are known.
#[inline(always)]
pub fn decode<T: Copy>(table: &[T], code: u64, what: &str) -> Result<T> {
    match usize::try_from(code).ok().and_then(|index| table.get(index)) {
        Some(&item) => Ok(item),
        None => fail!(Unknown: "{what} ({code})"),
    }
}

/// `number`, if the type that is to hold it can.
#[inline(always)]
pub fn narrow<T: TryFrom<u64>>(number: u64) -> Result<T> {
    let Ok(narrow) = T::try_from(number) else {
        return fail!("the number {number} is too large for its field");
    };
    Ok(narrow)
}

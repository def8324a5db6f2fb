//! Checks that a module makes sense, whichever reader or pass made it.
//!
//! The readers have checked names, numbering and that each block ends in one terminator. The rest
//! is checked here, and nothing that LLVM 22 or 23 accepts is refused:
//!
//! - `types`: what a type may hold, and that no struct holds itself;
//! - `constants`, `operation`: the operand and result types of constants and instructions, casts,
//!   indices and atomics;
//! - `flow`: the entry block, phis against predecessors, dominance, exception pads;
//! - `call`: arguments against the signature, bundles, inline assembly, `musttail`, intrinsics;
//! - `attributes`: each attribute's place, its type, and those that exclude each other;
//! - `globals`, `function`: linkage, comdats, initializers, aliases, ifuncs, LLVM's own variables;
//! - `attachments`, `tbaa`, `named`: the shape of metadata that LLVM defines, and module flags;
//! - `debug`: debug info, which is dropped whole if any of it is malformed.
//!
//! Globals are checked in parallel. Each instruction gives at most one error, in source order.

mod attachments;
mod attributes;
mod call;
mod constants;
mod debug;
mod flow;
mod function;
mod globals;
mod named;
mod operation;
mod tbaa;
mod types;

use std::sync::OnceLock;

use debug::DebugInfo;
pub use debug::{is_definition, variable_bits};

use crate::diag::{Code, Findings, Problem};
use crate::intrinsic;
use crate::ir::layout::DataLayout;
use crate::ir::{Entity, GlobalId, Module, Offset};
use crate::parallel;
use crate::stable_sort::Arrange;

/// A broken rule, before it is given a place. Boxed, so that a `Check` fits in a register.
#[derive(Clone, Debug)]
struct Fault(Box<(Code, String)>);

type Check<T = ()> = Result<T, Fault>;

impl Fault {
    #[cold]
    fn new(code: Code, message: std::fmt::Arguments<'_>) -> Self {
        Self(Box::new((code, message.to_string())))
    }

    fn at(self, offset: Offset) -> Problem {
        let (code, message) = *self.0;
        Problem::error(code, offset, message)
    }
}

/// Makes a [`Fault`] from a message, with the code `invalid-ir` unless another comes first.
macro_rules! fault {
    ($code:ident: $($message:tt)+) => {
        $crate::verify::Fault::new($crate::diag::Code::$code, format_args!($($message)+))
    };
    ($($message:tt)+) => { $crate::verify::fault!(InvalidIr: $($message)+) };
}

/// Returns a [`fault!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($fault:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::verify::fault!($($fault)+));
        }
    };
}
use {ensure, fault};

/// The errors of one thread.
#[derive(Default)]
struct Errors(Vec<Problem>);

impl Errors {
    #[inline]
    fn note(&mut self, offset: Offset, check: Check) {
        if let Err(fault) = check {
            self.0.push(fault.at(offset));
        }
    }
}

/// A module, with what is worked out once about the things that its instructions share.
struct Verifier<'m, 'a> {
    module: &'m Module<'a>,
    layout: DataLayout,
    types: types::TypeFacts,
    attributes: attributes::SetFacts,
    constants: constants::ConstantFacts,
    aliases: globals::AliasFacts,
    passed: attachments::Passed,
    intrinsics: intrinsic::Declarations,
}

/// Errors go to `findings`. Malformed debug info is taken out, with a warning.
pub fn verify(module: &mut Module<'_>, findings: &mut Findings) {
    let debug_info = OnceLock::new();
    let studied = || debug_info.get_or_init(|| DebugInfo::new(module));
    let check_globals = || Verifier::new(module).map(|it| (it.globals(&debug_info), it));
    let mut errors = match parallel::join(|| studied().verdict(), check_globals) {
        (verdict, Ok(((mut errors, suspects), verifier))) => {
            let misuse = |at: usize| studied().first_misuse(&module.globals[suspects[at]]);
            let misuse = parallel::filter_map(suspects.len(), misuse).into_iter().next();
            verifier.named_metadata(&mut errors);
            errors.0.extend(verdict.apply(misuse, module, findings));
            errors
        }
        (_, Err(errors)) => errors,
    };
    errors.0.arrange_by_key(|problem| problem.offset);
    findings.problems.append(&mut errors.0);
}

impl<'m, 'a> Verifier<'m, 'a> {
    /// Fails if a type is malformed, since every other check walks types.
    fn new(module: &'m Module<'a>) -> Result<Self, Errors> {
        let mut verifier = Self {
            module,
            layout: DataLayout::of(module),
            types: types::TypeFacts::new(module)?,
            attributes: Default::default(),
            constants: Default::default(),
            aliases: globals::AliasFacts::new(module),
            passed: attachments::Passed::new(module),
            intrinsics: intrinsic::Declarations::new(module),
        };
        verifier.attributes = verifier.study_attribute_sets();
        verifier.constants = verifier.study_constants();
        Ok(verifier)
    }

    /// Also lists those that may misuse debug info. That is sought while each body is in the cache,
    /// as soon as another thread has studied the nodes.
    fn globals(&self, debug_info: &OnceLock<DebugInfo<'_, '_>>) -> (Errors, Vec<GlobalId>) {
        let found = parallel::filter_map(self.module.globals.len(), |index| {
            let (id, global) = (GlobalId::new(index), &self.module.globals.items[index]);
            let errors = self.global(id);
            let is_suspect = debug_info.get().is_none_or(|it| it.first_misuse(global).is_some());
            (!errors.0.is_empty() || is_suspect).then_some((errors, is_suspect.then_some(id)))
        });
        let (errors, suspects): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let errors = errors.into_iter().flat_map(|errors| errors.0).collect();
        (Errors(errors), suspects.into_iter().flatten().collect())
    }
}

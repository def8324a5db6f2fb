//! Reads the functions' blocks on all threads.
//!
//! Their constants are interned first, in order. Then the module's tables need not change, so a
//! body is made with its final types and constants, and only its metadata is joined afterwards.

use std::ops::{Deref, Range};

use super::codes::{block, inst};
use super::constants::Buffers;
use super::fault::{Kind, Result, fail};
use super::function::BodyReader;
use super::part::Owner;
use super::reader::{Reader, Typed};
use super::stream::{Item, Record, Span, Stream, offset};
use crate::ir::{Arg, ConstId, ConstKind, Constant, GlobalId, Module, Type, TypeId};
use crate::llvm::upgrade::poison_mask;
use crate::parallel;

/// Less code than this, in bits, is not worth a task of its own.
const BATCH_BITS: usize = 8 * (32 << 10);

/// The indices of `extractvalue` are constants in the IR but not in the file. Few are higher.
const USUAL_INDICES: i64 = 32;

/// A function's block, with its constants.
pub struct Source {
    pub function: GlobalId,
    pub span: Span,
    /// A stretch of the constants of all functions.
    pub constants: Range<usize>,
}

/// The module, for a body that may need a type or constant that the file does not list.
pub enum Access<'m, 'a> {
    Shared(&'m Module<'a>),
    Exclusive(&'m mut Module<'a>),
}

impl<'a> Deref for Access<'_, 'a> {
    type Target = Module<'a>;

    #[inline(always)]
    fn deref(&self) -> &Module<'a> {
        match self {
            Self::Shared(module) => module,
            Self::Exclusive(module) => module,
        }
    }
}

impl<'a> Access<'_, 'a> {
    fn exclusive(&mut self) -> Result<&mut Module<'a>> {
        match self {
            Self::Shared(_) => fail!(Unshared: "a table lacks an entry"),
            Self::Exclusive(module) => Ok(module),
        }
    }

    pub fn ty(&mut self, ty: Type<'a>) -> Result<TypeId> {
        match self.types.table.find(&ty) {
            Some(known) => Ok(known),
            None => Ok(self.exclusive()?.types.intern(ty)),
        }
    }

    /// `scalar`, or a vector of it if `like` is a vector.
    #[inline]
    pub fn shaped_like(&mut self, like: TypeId, element: TypeId) -> Result<TypeId> {
        match self.types.vector_shape(like) {
            Some((len, scalable)) => self.ty(Type::Vector { len, scalable, element }),
            None => Ok(element),
        }
    }

    pub fn index(&mut self, index: u32) -> Result<ConstId> {
        let constant = Constant { ty: TypeId::I32, kind: ConstKind::Int(index.into()) };
        match self.constants.table.find(&constant) {
            Some(known) => Ok(known),
            None => Ok(self.exclusive()?.constants.table.intern(constant)),
        }
    }

    pub fn mask(&mut self, mask: ConstId) -> Result<ConstId> {
        let is_undef = |&lane: &ConstId| self.constants[lane].kind == ConstKind::Undef;
        match is_undef(&mask) || self.constants[mask].parts().iter().any(is_undef) {
            true => Ok(poison_mask(self.exclusive()?, mask)),
            false => Ok(mask),
        }
    }
}

impl<'a> Reader<'a> {
    pub fn bodies(
        &mut self,
        stream: &Stream<'a>,
        blocks: impl Iterator<Item = (GlobalId, Span)>,
    ) -> Result {
        let (sources, constants) = self.local_constants(stream, blocks)?;
        let mut batches = Vec::new();

        let mut rest = &sources[..];
        while let [first, ..] = rest {
            let len =
                rest.partition_point(|source| source.span.start < first.span.start + BATCH_BITS);
            batches.extend(rest.split_off(..len));
        }
        let Self { module, tables, findings, .. } = self;

        let (shared, _) = parallel::map_with(
            &batches,
            || BodyReader::new(stream, Access::Shared(module), tables, findings),
            |reader, batch| reader.read_all(batch, &constants),
        );
        let parts = shared.into_iter().zip(batches).map(|(part, batch)| match part {
            Err(fault) if fault.kind() == Kind::Unshared => {
                BodyReader::new(stream, Access::Exclusive(module), tables, findings)
                    .read_all(batch, &constants)
            }
            part => part,
        });
        let parts = parts.collect::<Result<_>>()?;
        self.join(parts, Owner::Functions)
    }

    fn local_constants(
        &mut self,
        stream: &Stream<'a>,
        blocks: impl Iterator<Item = (GlobalId, Span)>,
    ) -> Result<(Vec<Source>, Vec<Typed>)> {
        for index in 0..USUAL_INDICES {
            self.module.constants.int(&self.module.types, TypeId::I32, index);
        }
        let (mut sources, mut constants) = (Vec::new(), Vec::new());
        let (mut buffer, mut buffers) = (Vec::new(), Buffers::default());
        for (function, span) in blocks {
            let global = &mut self.module.globals[function];
            global.offset = offset(span.start);
            let args =
                self.module.types.signature(global.value_type).map_or(0, |it| it.params.len());
            self.spend(args * size_of::<Arg>())?;
            let (start, mut block) = (constants.len(), stream.open(span));
            let mut read = || loop {
                match block.next(&mut buffer)? {
                    Some(Item::Record(Record { code: inst::BLOCK_COUNT, .. })) => {}
                    Some(Item::Block(inner @ Span { id: block::CONSTANTS, .. })) => {
                        let first = self.tables.values.len() + args;
                        return self.constants(stream, inner, first, &mut buffers, &mut constants);
                    }
                    _ => return Ok(()),
                }
            };
            read().map_err(|fault| fault.in_function(&self.module.globals[function].name))?;
            sources.push(Source { function, span, constants: start..constants.len() });
        }
        Ok((sources, constants))
    }
}

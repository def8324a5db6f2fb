//! Constants, attributes and operands of metadata, from MLIR's builtin attributes.
//!
//! Each `read_` function gives `None` for what is malformed.

use num_bigint::{BigInt, Sign};

use crate::from_mlir::attribute::encoded;
use crate::from_mlir::{Builder, Built};
use crate::ir::{
    Access, Align, Attachment, AttachmentKind, AttrListId, AttrSetId, AttrValue, Attribute,
    ConstExpr, ConstId, ConstKind, ExprId, GlobalId, InlineAsm, MdId, MdValue, Op, Text, Type,
    TypeId,
};
use crate::mlir::dialect::carrier::{cargo, key, word};
use crate::mlir::document::{Attr, Entry, Operation};
use crate::vocabulary::{
    AttrKind, AttrShape, BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, MdKind, Ordering,
    RmwOp, Weight,
};

/// The attributes of an operation, or the entries of a dictionary.
pub type Cargo<'d, 'a> = &'d [Entry<'a>];

/// What a part of a constant draws from the allowance, since aliases can repeat it.
const COST: u64 = 4;

#[inline]
pub fn find(cargo: Cargo<'_, '_>, name: &str) -> Option<Attr> {
    cargo.iter().find(|entry| entry.key == name.as_bytes()).map(|entry| entry.value)
}

/// Whether `op`, which is no call, record or terminator, takes so many operands.
pub fn takes(op: Op, count: usize) -> bool {
    use Op::*;
    match op {
        Fence(_) => count == 0,
        Cast(_) | FNeg | Freeze | Alloca { .. } | Load(_) | VaArg => count == 1,
        Binary(_) | ICmp(_) | FCmp(_) | Store(_) | AtomicRmw(_) | ExtractElement => count == 2,
        Select | CmpXchg(_) | InsertElement | ShuffleVector => count == 3,
        Gep { .. } | CatchPad | CleanupPad => count >= 1,
        ExtractValue => count >= 2,
        InsertValue => count >= 3,
        _ => op == LandingPad,
    }
}

impl<'d, 'a> Builder<'d, 'a> {
    #[inline]
    pub(super) fn cargo(&self, operation: &Operation) -> Cargo<'d, 'a> {
        &self.document.entries[operation.attributes]
    }

    /// The entry `name`, if there is one, through `read`.
    #[inline]
    pub(super) fn carried<T>(
        &mut self,
        cargo: Cargo<'_, '_>,
        name: &str,
        read: impl FnOnce(&mut Self, Attr) -> Option<T>,
    ) -> Built<Option<T>> {
        find(cargo, name)
            .map(|attr| read(self, attr).ok_or_else(|| self.malformed(name)))
            .transpose()
    }

    pub(super) fn needed<T>(
        &mut self,
        cargo: Cargo<'_, '_>,
        name: &str,
        read: impl FnOnce(&mut Self, Attr) -> Option<T>,
    ) -> Built<T> {
        self.carried(cargo, name, read)?.ok_or_else(|| self.malformed(name))
    }

    /// The entry `name`, which is one of LLVM's keywords.
    pub(super) fn carried_word<T>(
        &mut self,
        cargo: Cargo<'_, '_>,
        name: &str,
        meaning: fn(&[u8]) -> Option<T>,
    ) -> Built<Option<T>> {
        self.carried(cargo, name, |this, attr| meaning(&this.read_text(attr)?))
    }

    pub(super) fn read_dict(&self, attr: Attr) -> Option<Cargo<'d, 'a>> {
        if let Attr::Dict(entries) = attr { Some(&self.document.entries[entries]) } else { None }
    }

    pub(super) fn read_text(&mut self, attr: Attr) -> Option<Text<'a>> {
        self.document.string(attr)
    }

    pub(super) fn read_number<T: TryFrom<i128>>(&mut self, attr: Attr) -> Option<T> {
        self.document.number(attr)
    }

    pub(super) fn read_align(&mut self, attr: Attr) -> Option<Align> {
        Align::from_bytes(self.read_number(attr)?)
    }

    pub(super) fn read_type(&mut self, attr: Attr) -> Option<TypeId> {
        self.as_type(attr)
    }

    pub(super) fn read_list<T>(
        &mut self,
        attr: Attr,
        mut read: impl FnMut(&mut Self, Attr) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.document.array(attr)?.iter().map(|&item| read(self, item)).collect()
    }

    pub(super) fn read_words(&mut self, attr: Attr) -> Option<Vec<u64>> {
        self.read_list(attr, |this, word| Some(this.document.integer(word)? as u64))
    }

    pub(super) fn read_expression(&mut self, attr: Attr) -> Option<ExprId> {
        let words = self.read_words(attr)?;
        Some(self.module.metadata.expressions.intern(words.into()))
    }

    pub(super) fn read_flags(&mut self, attr: Attr) -> Option<Flags> {
        let flags = self.read_list(attr, |this, word| {
            let word = this.read_text(word)?;
            Flags::from_ll(&word)
        });
        flags.map(Flags::from_iter)
    }

    pub(super) fn read_range(&mut self, attr: Attr) -> Option<(i64, i64)> {
        let [start, end] = self.read_words(attr)?[..] else { return None };
        Some((start as i64, end as i64))
    }

    pub(super) fn read_node(&mut self, attr: Attr) -> Option<MdId> {
        self.carried.nodes.get(&self.document.number(attr)?)?.as_node()
    }

    /// Where a bare integer is the number of a node.
    pub(super) fn read_metadata(&mut self, attr: Attr) -> Option<MdValue> {
        match attr {
            Attr::Unit => Some(MdValue::Null),
            Attr::String(_) => self.md_text(attr),
            Attr::Array(_) => self.read_constant(attr).map(MdValue::Const),
            Attr::DenseArray(..) => self.read_expression(attr).map(MdValue::Expr),
            Attr::Dict(_) => match self.read_dict(attr)? {
                [only] if only.key == key::NODE.as_bytes() => {
                    self.read_node(only.value).map(MdValue::Node)
                }
                cargo => {
                    let digits = self.read_text(find(cargo, key::NUMBER)?)?;
                    let magnitude = digits.strip_prefix(b"-").unwrap_or(&digits);
                    if magnitude.is_empty() || !magnitude.iter().all(u8::is_ascii_digit) {
                        return None;
                    }
                    let small = str::from_utf8(&digits).ok()?.parse().ok();
                    Some(small.map_or_else(|| MdValue::Number(self.text(digits)), MdValue::Int))
                }
            },
            _ => self.read_node(attr).map(MdValue::Node),
        }
    }

    pub(super) fn read_attachments(&mut self, attr: Attr) -> Option<Vec<Attachment>> {
        let (pairs, []) = self.document.array(attr)?.as_chunks() else { return None };
        let attachment = |&[name, value]: &[Attr; 2]| {
            let name = self.read_text(name).filter(|name| !name.is_empty())?;
            let known = MdKind::from_ll(&name).map(AttachmentKind::Known);
            let kind = known.unwrap_or_else(|| AttachmentKind::Custom(self.text(name)));
            let value = self.read_metadata(value)?;
            matches!(value, MdValue::Node(_) | MdValue::Expr(_))
                .then_some(Attachment { kind, value })
        };
        pairs.iter().map(attachment).collect()
    }

    fn read_attribute(&mut self, attr: Attr) -> Option<Attribute<'a>> {
        let (name, value) = match self.document.array(attr) {
            Some(&[name, value]) => (self.read_text(name)?, value),
            _ => (self.read_text(attr)?, Attr::Unit),
        };
        if let Some(text) = self.read_text(value) {
            return Some(Attribute::Custom(name, text));
        }
        let kind = AttrKind::from_ll(&name)?;
        let value = match kind.shape() {
            AttrShape::Unit => (value == Attr::Unit).then_some(AttrValue::Unit)?,
            AttrShape::Type => AttrValue::Type(self.as_type(value)?),
            AttrShape::Range => {
                let [lower, upper] = self.read_list(value, Self::read_constant)?[..] else {
                    return None;
                };
                [lower, upper]
                    .iter()
                    .try_for_each(|&it| self.module.constants[it].bits().map(drop))?;
                AttrValue::Range(lower, upper)
            }
            AttrShape::Ranges => {
                let bounds = self.read_words(value)?;
                let (pairs, []) = bounds.as_chunks() else { return None };
                AttrValue::Ranges(
                    pairs.iter().map(|&[start, end]| (start as i64, end as i64)).collect(),
                )
            }
            _ => encoded(kind, self.document.integer(value)? as u64)?,
        };
        Some(Attribute::Known(kind, value))
    }

    /// `set`, with the listed attributes in place of those that have their keys.
    pub(super) fn read_set(&mut self, set: AttrSetId, attr: Attr) -> Option<AttrSetId> {
        let added = self.read_list(attr, Self::read_attribute)?;
        if added.is_empty() {
            return Some(set);
        }
        let all = self.module.attributes[set].iter().cloned().chain(added).collect();
        Some(self.module.attributes.set(all))
    }

    /// `list`, with the attributes in `cargo`. Where a pass has changed the number of parameters,
    /// it is not known which are meant, so hints vanish and anything else is an error.
    pub(super) fn restored_list(
        &mut self,
        cargo: Cargo<'_, '_>,
        list: AttrListId,
        arity: usize,
    ) -> Built<AttrListId> {
        let own = self.module.attributes[list].clone();
        let function =
            self.carried(cargo, cargo::ATTRIBUTES, |this, it| this.read_set(own.function, it))?;
        let result =
            self.carried(cargo, cargo::RESULT, |this, it| this.read_set(own.result, it))?;
        let params = self.carried(cargo, cargo::PARAMETERS, |this, attr| {
            let lists = this.document.array(attr)?.iter().enumerate();
            if lists.len() == arity {
                return lists.map(|(at, &list)| this.read_set(own.param(at), list)).collect();
            }
            let all =
                this.read_list(attr, |this, list| this.read_list(list, Self::read_attribute))?;
            let is_vital = |it: &Attribute<'_>| it.weight(false) == Weight::Meaning;
            (!all.iter().flatten().any(is_vital)).then(|| own.params.to_vec())
        })?;
        let (function, result) = (function.unwrap_or(own.function), result.unwrap_or(own.result));
        Ok(self.module.attributes.list(function, result, params.as_deref().unwrap_or(&own.params)))
    }

    fn read_global(&mut self, attr: Attr) -> Option<GlobalId> {
        self.find_symbol(&self.document.symbol(attr)?)
    }

    /// Recurses no deeper than attributes nest in the text.
    pub(super) fn read_constant(&mut self, attr: Attr) -> Option<ConstId> {
        let &[ty, form, ref rest @ ..] = self.document.array(attr)? else { return None };
        let ty = self.as_type(ty).filter(|_| self.allowance.afford(COST))?;
        let parts = |this: &mut Self| -> Option<Vec<_>> {
            rest.iter().map(|&part| this.read_constant(part)).collect()
        };
        let id = match form {
            Attr::Symbol(_) => self.read_global(form).map(|global| self.address(global))?,
            Attr::Dict(_) => {
                let (details, operands) = (self.read_dict(form)?, parts(self)?);
                let opcode = self.read_text(find(details, key::OPCODE)?)?;
                let op = self.described(&opcode, details).ok()??;
                let mut expression = ConstExpr::new(op, &operands);
                self.restore_expression(details, &mut expression).ok()?;
                (op.is_pure() && takes(op, operands.len())).then_some(())?;
                self.module.constants.intern(ty, ConstKind::Expr(expression.into()))
            }
            Attr::String(_) => match str::from_utf8(&self.read_text(form)?).ok()? {
                word::AGGREGATE => parts(self).and_then(|all| self.aggregate(ty, &all).ok())?,
                word::SPLAT => {
                    let [element] = parts(self)?[..] else { return None };
                    self.module.types.vector_shape(ty)?;
                    (self.module.types.scalar(ty) == self.module.constants[element].ty)
                        .then_some(())?;
                    self.module.constants.splat(ty, element)
                }
                word::PTRAUTH => {
                    let operands = parts(self).filter(|all| (2..=5).contains(&all.len()))?;
                    self.module.constants.intern(ty, ConstKind::PtrAuth(operands.into()))
                }
                form => self.read_leaf(ty, form, rest)?,
            },
            _ => {
                self.module.types.int_or_byte_bits(ty)?;
                self.int(ty, self.document.integer(form)? as i64)
            }
        };
        (self.module.constants[id].ty == ty && self.extent(id).is_within_limits()).then_some(id)
    }

    /// A constant that is not made of others.
    fn read_leaf(&mut self, ty: TypeId, form: &str, details: &[Attr]) -> Option<ConstId> {
        let count = self.module.types.member_count(ty);
        let kind = match (form, details) {
            (word::ZERO, []) => return Some(self.module.constants.zero(&self.module.types, ty)),
            (word::UNDEF, []) => ConstKind::Undef,
            (word::POISON, []) => ConstKind::Poison,
            (word::BITS, &[words]) => match (self.read_words(words)?, &self.module.types[ty]) {
                (words, Type::Float(_)) => ConstKind::Float(words.try_into().ok()?),
                (words, Type::Int(_) | Type::Byte(_)) => {
                    let bytes = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
                    return Some(self.big_int(ty, &BigInt::from_bytes_le(Sign::Plus, &bytes)));
                }
                _ => return None,
            },
            (word::BYTES, &[bytes]) => {
                let bytes = self.read_text(bytes).filter(|it| count == Some(it.len() as u64))?;
                let Type::Array { element, .. } = self.module.types[ty] else { return None };
                self.module.types.int_or_byte_bits(element).filter(|&bits| bits == 8)?;
                return Some(self.module.constants.bytes(ty, bytes));
            }
            (word::NUMBERS, &[numbers]) => {
                let numbers =
                    self.read_words(numbers).filter(|it| count == Some(it.len() as u64))?;
                self.module.types.table_element(ty)?;
                return Some(self.module.constants.numbers(ty, numbers.into()));
            }
            (word::NO_CFI, &[global]) => ConstKind::NoCfi(self.read_global(global)?),
            (word::DSO_LOCAL_EQUIVALENT, &[it]) => {
                ConstKind::DsoLocalEquivalent(self.read_global(it)?)
            }
            (word::BLOCK_ADDRESS, &[function, tag]) => {
                let key = (self.read_global(function)?, self.read_number(tag)?);
                match self.symbols.tagged_blocks.get(&key) {
                    Some(&block) => ConstKind::BlockAddress(key.0, block),
                    // A pass has deleted the block, and LLVM would make this of its address.
                    None => {
                        let one = self.module.constants.intern(TypeId::I32, ConstKind::Int(1));
                        let (op, flags) = (Op::Cast(CastOp::IntToPtr), Flags::empty());
                        let cast = ConstExpr { op, flags, operands: [one].into(), in_range: None };
                        ConstKind::Expr(cast.into())
                    }
                }
            }
            (word::ASM, &[text, constraints, ref marks @ ..]) => {
                let [side_effects, align_stack, intel_dialect, unwinds] =
                    <[Attr; 4]>::try_from(marks).ok()?.map(|mark| mark == Attr::Bool(true));
                let (text, constraints) = (self.read_text(text)?, self.read_text(constraints)?);
                let asm = InlineAsm {
                    text,
                    constraints,
                    side_effects,
                    align_stack,
                    intel_dialect,
                    unwinds,
                };
                ConstKind::Asm(asm.into())
            }
            _ => return None,
        };
        Some(self.module.constants.intern(ty, kind))
    }

    pub(in crate::from_mlir) fn restore_expression(
        &mut self,
        cargo: Cargo<'_, '_>,
        expression: &mut ConstExpr,
    ) -> Built {
        expression.flags |=
            self.carried(cargo, cargo::FLAGS, Self::read_flags)?.unwrap_or_default();
        if matches!(expression.op, Op::Gep { .. }) {
            expression.in_range = self.carried(cargo, cargo::IN_RANGE, Self::read_range)?;
        }
        Ok(())
    }

    /// What `opcode` does with these `details`; `None` for a call, or for what LLVM does not have.
    pub(super) fn described(&mut self, opcode: &[u8], details: Cargo<'_, '_>) -> Built<Option<Op>> {
        use Op::*;
        let element = |this: &mut Self| this.needed(details, key::ELEMENT, Self::read_type);
        let align = |this: &mut Self| this.needed(details, key::ALIGN, Self::read_align);
        let access = |this: &mut Self| -> Built<Access> {
            let scope = this.carried(details, key::SYNC_SCOPE, Self::read_text)?;
            Ok(Access {
                align: align(this)?,
                ordering: this.carried_word(details, key::ORDERING, Ordering::from_ll)?,
                failure_ordering: this.carried_word(
                    details,
                    key::FAILURE_ORDERING,
                    Ordering::from_ll,
                )?,
                rmw: this.carried_word(details, key::RMW, RmwOp::from_ll)?,
                sync_scope: scope.map(|name| this.text(name)),
            })
        };
        let is_ordered = |access: &Access| access.ordering.is_some();
        let plain = [
            FNeg,
            Freeze,
            Select,
            ExtractElement,
            InsertElement,
            ShuffleVector,
            ExtractValue,
            InsertValue,
            VaArg,
            LandingPad,
            CatchPad,
            CleanupPad,
            Br,
            CondBr,
            Switch,
            IndirectBr,
            Resume,
            Unreachable,
            CatchRet,
            CleanupRet,
        ];
        Ok(match opcode {
            b"icmp" => self.carried_word(details, key::PREDICATE, IntPredicate::from_ll)?.map(ICmp),
            b"fcmp" => {
                self.carried_word(details, key::PREDICATE, FloatPredicate::from_ll)?.map(FCmp)
            }
            b"getelementptr" => Some(Gep { element: element(self)? }),
            b"alloca" => Some(Alloca { element: element(self)?, align: align(self)? }),
            b"load" => Some(Load(access(self)?)),
            b"store" => Some(Store(access(self)?)),
            b"fence" => Some(access(self)?).filter(is_ordered).map(Fence),
            b"atomicrmw" => {
                Some(access(self)?).filter(|it| is_ordered(it) && it.rmw.is_some()).map(AtomicRmw)
            }
            b"cmpxchg" => Some(access(self)?)
                .filter(|it| is_ordered(it) && it.failure_ordering.is_some())
                .map(CmpXchg),
            b"catchswitch" => {
                Some(CatchSwitch { to_caller: find(details, key::TO_CALLER).is_some() })
            }
            _ => (BinaryOp::from_ll(opcode).map(Binary))
                .or(CastOp::from_ll(opcode).map(Cast))
                .or(plain.into_iter().find(|op| op.ll().as_bytes() == opcode)),
        })
    }
}

//! The records of debug nodes. A node gets just the fields that LLVM would print for it.

use num_bigint::BigInt;

use super::codes::md;
use super::constants::wide_integer;
use super::fault::{Result, fail};
use super::metadata::MetadataReader;
use super::stream::Fields;
use super::types::width;
use crate::diag::Code;
use crate::ir::{DiNode, Field, MdValue, Node, Offset, Text, sign_extend};
use crate::vocabulary::dwarf::{encoding, tag};
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// What one number of a record is. Zero leaves its field out, except where this says otherwise.
#[derive(Clone, Copy)]
enum Cell {
    /// A node or a string.
    Ref(DiField),
    /// As `Ref`, but `null` or the empty string is a field too.
    AlwaysRef(DiField),
    Int(DiField),
    /// As `Int`, but zero is a field too.
    AlwaysInt(DiField),
    /// A field unless it has this value. Older releases do not write it.
    Unless(DiField, u64),
    /// One more than the field.
    Optional(DiField),
    Signed(DiField),
    /// A number whose lowest bit says that the others are inverted. Zero is a field too.
    AlwaysSigned(DiField),
    /// A size or offset: a number, or since LLVM 21 a reference.
    Extent(DiField),
    /// A reference, which is a signed number if it is to a constant.
    Bound(DiField),
    Unused,
}

/// The kind of node that `code` stands for, and its numbers behind the first, as far as they are
/// regular and come before [`DiKind::appended_fields`].
/// The first has the bit for `distinct`, and above it bits that differ by kind.
#[rustfmt::skip]
fn layout(code: u64) -> Option<(DiKind, &'static [Cell])> {
    use Cell::*;
    use DiField::*;
    const BASE_TYPE: u64 = tag::base_type as u64;
    const VALUE_PARAMETER: u64 = tag::template_value_parameter as u64;
    const NO_ENUM_KIND: u64 = u32::MAX as u64;
    Some(match code {
        md::GENERIC => (DiKind::Generic, &[AlwaysInt(Tag), Unused, Ref(Header)]),
        md::SUBRANGE => (DiKind::Subrange, &[Bound(Count), Bound(LowerBound), Bound(UpperBound),
            Bound(Stride)]),
        md::GENERIC_SUBRANGE => (DiKind::GenericSubrange, &[Ref(Count), Ref(LowerBound),
            Ref(UpperBound), Ref(Stride)]),
        md::SUBRANGE_TYPE => (DiKind::SubrangeType, &[Ref(Name), Ref(File), Int(Line), Ref(Scope),
            Extent(Size), Int(Align), Int(Flags), Ref(BaseType), Bound(LowerBound),
            Bound(UpperBound), Bound(Stride), Bound(Bias)]),
        md::ENUMERATOR => (DiKind::Enumerator, &[Unused, AlwaysRef(Name)]),
        md::BASIC_TYPE => (DiKind::BasicType, &[Unless(Tag, BASE_TYPE), Ref(Name), Extent(Size),
            Int(Align), Int(Encoding), Int(Flags)]),
        md::FIXED_POINT_TYPE => (DiKind::FixedPointType, &[Unless(Tag, BASE_TYPE), Ref(Name),
            Extent(Size), Int(Align), Int(Encoding), Int(Flags), AlwaysInt(Kind), Signed(Factor)]),
        md::STRING_TYPE => (DiKind::StringType, &[Unless(Tag, tag::string_type as u64),
            Ref(Name), Ref(StringLength), Ref(StringLengthExpression),
            Ref(StringLocationExpression), Extent(Size), Int(Align), Int(Encoding)]),
        md::DERIVED_TYPE => (DiKind::DerivedType, &[AlwaysInt(Tag), Ref(Name), Ref(File), Int(Line),
            Ref(Scope), AlwaysRef(BaseType), Extent(Size), Int(Align), Extent(Offset), Int(Flags),
            Ref(ExtraData), Optional(DwarfAddressSpace), Ref(Annotations)]),
        md::COMPOSITE_TYPE => (DiKind::CompositeType, &[AlwaysInt(Tag), Ref(Name), Ref(File),
            Int(Line), Ref(Scope), Ref(BaseType), Extent(Size), Int(Align), Extent(Offset),
            Int(Flags), Ref(Elements), Int(RuntimeLang), Ref(VtableHolder), Ref(TemplateParams),
            Ref(Identifier), Ref(Discriminator), Ref(DataLocation), Ref(Associated), Ref(Allocated),
            Bound(Rank), Ref(Annotations), Int(NumExtraInhabitants), Ref(Specification),
            Unless(EnumKind, NO_ENUM_KIND)]),
        md::SUBROUTINE_TYPE => (DiKind::SubroutineType, &[Int(Flags), AlwaysRef(Types), Int(Cc)]),
        md::FILE => (DiKind::File, &[AlwaysRef(Filename), AlwaysRef(Directory), Int(ChecksumKind),
            Ref(Checksum), Ref(Source)]),
        md::COMPILE_UNIT => (DiKind::CompileUnit, &[Unused, AlwaysRef(File), Ref(Producer),
            AlwaysInt(IsOptimized), Ref(Flags), AlwaysInt(RuntimeVersion), Ref(SplitDebugFilename),
            AlwaysInt(EmissionKind), Ref(Enums), Ref(RetainedTypes), Unused, Ref(Globals),
            Ref(Imports), Int(DwoId), Ref(Macros), Unless(SplitDebugInlining, 1),
            Int(DebugInfoForProfiling), Int(NameTableKind), Int(RangesBaseAddress), Ref(Sysroot),
            Ref(Sdk)]),
        md::SUBPROGRAM => (DiKind::Subprogram, &[AlwaysRef(Scope), Ref(Name), Ref(LinkageName),
            Ref(File), Int(Line), Ref(Type), Int(ScopeLine), Ref(ContainingType),
            AlwaysInt(SpFlags), Int(VirtualIndex), Int(Flags), Ref(Unit), Ref(TemplateParams),
            Ref(Declaration), Ref(RetainedNodes), Signed(ThisAdjustment), Ref(ThrownTypes),
            Ref(Annotations), Ref(TargetFuncName)]),
        md::LEXICAL_BLOCK => (DiKind::LexicalBlock, &[AlwaysRef(Scope), Ref(File), Int(Line),
            Int(Column)]),
        md::LEXICAL_BLOCK_FILE => (DiKind::LexicalBlockFile, &[AlwaysRef(Scope), Ref(File),
            AlwaysInt(Discriminator)]),
        md::COMMON_BLOCK => (DiKind::CommonBlock, &[AlwaysRef(Scope), AlwaysRef(Declaration),
            Ref(Name), Ref(File), Int(Line)]),
        md::NAMESPACE => (DiKind::Namespace, &[AlwaysRef(Scope), Ref(Name)]),
        md::MACRO => (DiKind::Macro, &[AlwaysInt(Type), Int(Line), AlwaysRef(Name), Ref(Value)]),
        md::MACRO_FILE => (DiKind::MacroFile, &[Unused, Int(Line), AlwaysRef(File), Ref(Nodes)]),
        md::MODULE => (DiKind::Module, &[Ref(File), AlwaysRef(Scope), AlwaysRef(Name),
            Ref(ConfigMacros), Ref(IncludePath), Ref(ApiNotes), Int(Line), Int(IsDecl)]),
        md::TEMPLATE_TYPE => (DiKind::TemplateTypeParameter, &[Ref(Name), AlwaysRef(Type),
            Int(Defaulted)]),
        md::TEMPLATE_VALUE => (DiKind::TemplateValueParameter, &[Unless(Tag, VALUE_PARAMETER),
            Ref(Name), Ref(Type), Int(Defaulted), AlwaysRef(Value)]),
        md::GLOBAL_VARIABLE => (DiKind::GlobalVariable, &[AlwaysRef(Scope), Ref(Name),
            Ref(LinkageName), Ref(File), Int(Line), Ref(Type), AlwaysInt(IsLocal),
            AlwaysInt(IsDefinition), Ref(Declaration), Ref(TemplateParams), Int(Align),
            Ref(Annotations)]),
        md::LOCAL_VARIABLE => (DiKind::LocalVariable, &[AlwaysRef(Scope), Ref(Name), Ref(File),
            Int(Line), Ref(Type), Int(Arg), Int(Flags), Int(Align), Ref(Annotations)]),
        md::LABEL => (DiKind::Label, &[AlwaysRef(Scope), AlwaysRef(Name), AlwaysRef(File),
            AlwaysInt(Line), Int(Column), Unless(CoroSuspendIdx, u64::MAX)]),
        md::GLOBAL_VARIABLE_EXPRESSION => (DiKind::GlobalVariableExpression, &[AlwaysRef(Var),
            AlwaysRef(Expr)]),
        md::OBJC_PROPERTY => (DiKind::ObjCProperty, &[Ref(Name), Ref(File), Int(Line), Ref(Setter),
            Ref(Getter), Int(Attributes), Ref(Type)]),
        md::IMPORTED_ENTITY => (DiKind::ImportedEntity, &[AlwaysInt(Tag), AlwaysRef(Scope),
            Ref(Entity), Int(Line), Ref(Name), Ref(File), Ref(Elements)]),
        md::ASSIGN_ID => (DiKind::AssignId, &[]),
        _ => return None,
    })
}

/// The bits of a record's first number that say that it has the layout above.
fn format_bits(kind: DiKind) -> u64 {
    match kind {
        DiKind::Subrange | DiKind::GlobalVariable | DiKind::Enumerator => 0b100,
        DiKind::Subprogram => 0b110,
        DiKind::LocalVariable => 0b10,
        _ => 0,
    }
}

impl MetadataReader<'_, '_> {
    /// One of an unknown kind is an error, since it may take any number of slots.
    pub fn debug_node(
        &mut self,
        code: u64,
        mut fields: Fields<'_>,
        offset: Offset,
    ) -> Result<MdValue> {
        let Some((kind, cells)) = layout(code) else {
            return fail!(Unknown: "kind of metadata ({code})");
        };
        let head = fields.next()?;
        let cells = match kind {
            _ if head & format_bits(kind) == format_bits(kind) => cells,
            // That of LLVM 10, which Zig wrote up to 0.14.
            DiKind::Subrange if head >> 1 == 1 => {
                &[Cell::Bound(DiField::Count), Cell::AlwaysSigned(DiField::LowerBound)]
            }
            _ => return fail!(Unknown: "form of `!{}`", kind.ll()),
        };
        let has_extent_nodes = head & if kind == DiKind::CompositeType { 4 } else { 2 } != 0;
        let whole = fields;
        self.scratch.fields.clear();
        for &cell in cells {
            let Some(&number) = fields.0.split_off_first() else { break };
            match cell {
                Cell::AlwaysInt(key) => self.unsigned(key, number),
                Cell::AlwaysSigned(key) => {
                    self.big(key, ((number >> 1) as i64 ^ -(number as i64 & 1)).into())
                }
                Cell::Unless(key, usual) if number != usual => self.unsigned(key, number),
                Cell::AlwaysRef(key) if number == 0 => self.absent(kind, key),
                Cell::Unless(..) | Cell::Unused => {}
                _ if number == 0 => {}
                Cell::Ref(key) | Cell::AlwaysRef(key) => {
                    let value = self.nullable(number)?;
                    self.field(key, value);
                }
                Cell::Int(key) => self.unsigned(key, number),
                Cell::Extent(key) if !has_extent_nodes => self.unsigned(key, number),
                Cell::Optional(key) => self.unsigned(key, number - 1),
                Cell::Signed(key) => self.big(key, (number as i32).into()),
                Cell::Extent(key) => self.number_or_node(key, number, false)?,
                Cell::Bound(key) => self.number_or_node(key, number, true)?,
            }
        }
        self.irregular_fields(kind, head, whole, &mut fields, offset)?;
        for &key in kind.appended_fields() {
            match (fields.or_zero(), key.syntax(kind)) {
                (0, _) => {}
                (code, FieldSyntax::Node | FieldSyntax::Text) => {
                    self.nullable(code).map(|value| self.field(key, value))?;
                }
                (code, FieldSyntax::IntOrNode) => self.number_or_node(key, code, false)?,
                (number, _) => self.unsigned(key, number),
            }
        }
        if fields.0.iter().any(|&number| number != 0) {
            let ledger = &mut self.part.findings.ledger;
            ledger.warn(Code::UnknownConstruct, "a later field", kind.ll(), offset);
        }
        let node = Node::Di(DiNode::new(kind, &self.scratch.fields));
        Ok(MdValue::Node(self.part.node(node, head & 1 != 0, offset)))
    }

    /// `whole` has every number behind `head`, and `rest` those behind the regular ones.
    fn irregular_fields(
        &mut self,
        kind: DiKind,
        head: u64,
        mut whole: Fields<'_>,
        rest: &mut Fields<'_>,
        offset: Offset,
    ) -> Result {
        use DiField::*;
        let has_second_bit = head & 2 != 0;
        match kind {
            DiKind::Namespace if has_second_bit => self.unsigned(ExportSymbols, 1),
            DiKind::Label if has_second_bit => self.unsigned(IsArtificial, 1),
            DiKind::Enumerator => {
                self.wide(Value, whole.next()?, rest.rest(), !has_second_bit)?;
                if has_second_bit {
                    self.unsigned(IsUnsigned, 1);
                }
            }
            DiKind::DerivedType if !rest.is_empty() => {
                // The key, the discriminator and three flags of a signed pointer, by their bits.
                let parts = [
                    (PtrAuthKey, 0, 4),
                    (PtrAuthIsAddressDiscriminated, 4, 1),
                    (PtrAuthExtraDiscriminator, 5, 16),
                    (PtrAuthIsaPointer, 21, 1),
                    (PtrAuthAuthenticatesNullValues, 22, 1),
                ];
                let bits = rest.or_zero();
                for (key, first, len) in parts.into_iter().filter(|_| bits != 0) {
                    let value = bits >> first & ((1 << len) - 1);
                    if value != 0 || len == 1 {
                        self.unsigned(key, value);
                    }
                }
            }
            DiKind::CompileUnit => {
                let language = whole.next()?;
                let key = if language >> 63 == 0 { Language } else { SourceLanguageName };
                self.unsigned(key, language & 0xffff);
            }
            DiKind::Subprogram => {
                if let [.., flags, 0] = whole.take(10)?
                    && flags & 3 != 0
                {
                    self.unsigned(VirtualIndex, 0);
                }
            }
            DiKind::Generic if !rest.is_empty() => {
                let operands = self.tuple(rest.rest(), false, offset)?;
                self.field(Operands, operands);
            }
            DiKind::FixedPointType => self.fixed_point(whole.take(8)?, rest)?,
            _ => {}
        }
        Ok(())
    }

    #[cold]
    fn fixed_point(&mut self, regular: &[u64], rest: &mut Fields<'_>) -> Result {
        const RATIONAL: u64 = 2;
        let is_signed = regular[4] == u64::from(encoding::signed_fixed);
        for key in [DiField::Numerator, DiField::Denominator] {
            let shape = rest.next()?;
            let words = rest.take(shape >> 32)?;
            if regular[6] == RATIONAL {
                self.wide(key, shape & 0xffff_ffff, words, is_signed)?;
            }
        }

        Ok(())
    }

    #[inline(always)]
    fn field(&mut self, key: DiField, value: MdValue) {
        self.scratch.fields.push(Field::new(key, value));
    }

    fn absent(&mut self, kind: DiKind, key: DiField) {
        let value = match key.syntax(kind) {
            FieldSyntax::Text => MdValue::Text(self.part.text(Text::default())),
            _ => MdValue::Null,
        };
        self.field(key, value);
    }

    #[inline(always)]
    fn unsigned(&mut self, key: DiField, number: u64) {
        match u32::try_from(number) {
            Ok(small) => self.field(key, MdValue::Int(small)),
            Err(_) => self.big(key, number.into()),
        }
    }

    #[cold]
    fn big(&mut self, key: DiField, number: BigInt) {
        let value = match u32::try_from(&number) {
            Ok(small) => MdValue::Int(small),
            Err(_) => MdValue::Number(self.part.text(number.to_string().into_bytes().into())),
        };
        self.field(key, value);
    }

    fn wide(&mut self, key: DiField, bits: u64, words: &[u64], is_signed: bool) -> Result {
        let (bits, number) = (width(bits)?, wide_integer(words));
        if number.bits() > bits.into() {
            return fail!("a number is wider than it says");
        }
        let is_negative = is_signed && number.bit(u64::from(bits) - 1);
        self.big(key, if is_negative { number - (BigInt::from(1) << bits) } else { number });
        Ok(())
    }

    #[inline]
    fn number_or_node(&mut self, key: DiField, code: u64, is_signed: bool) -> Result {
        let value = self.nullable(code)?;
        let constant = match value {
            MdValue::Const(constant) => &self.module.constants[constant],
            _ => {
                self.field(key, value);
                return Ok(());
            }
        };
        match (constant.as_int(), is_signed) {
            (Some(0), false) => {}
            (Some(bits), false) => self.unsigned(key, bits),
            (Some(bits), true) => {
                let width = self.module.types.int_or_byte_bits(constant.ty).unwrap_or(64);
                match sign_extend(bits, width) {
                    number @ 0.. => self.unsigned(key, number as u64),
                    negative => self.big(key, negative.into()),
                }
            }
            (None, _) => self.field(key, value),
        }
        Ok(())
    }
}

//! The kinds of debug node and their fields. `DILocation` and `DIExpression` have their own forms.

use super::Weight;
use super::dwarf::{self, Names};

/// How a field's value is written.
#[derive(Clone, Copy, Debug)]
pub enum FieldSyntax {
    /// Any metadata, or `null`.
    Node,
    Text,
    Bool,
    Int,
    IntOrNode,
    /// A constant from this table, by name or number.
    Named(&'static Names),
    /// Constants from this table, joined by `|`.
    Flags(&'static Names),
    /// `{...}` without its `!`, held as a tuple.
    Operands,
}

/// Rows are `Case = "name", syntax, weight`. The weight is that of losing the field alone: the
/// nodes of a lost list weigh for themselves.
macro_rules! fields {
    ($($case:ident = $ll:literal, $syntax:expr, $weight:ident;)*) => {
        weighed!(DiField { $($case = $ll, $weight;)* });

        impl DiField {
            #[inline(always)]
            const fn usual_syntax(self) -> FieldSyntax {
                use FieldSyntax::*;
                match self { $(Self::$case => $syntax),* }
            }
        }
    };
}

fields! {
    Align = "align", Int, Hint;
    Allocated = "allocated", Node, Degrades;
    Annotations = "annotations", Node, Degrades;
    ApiNotes = "apinotes", Text, Hint;
    Arg = "arg", Int, Degrades;
    Associated = "associated", Node, Degrades;
    Attributes = "attributes", Int, Hint;
    BaseType = "baseType", Node, Degrades;
    Bias = "bias", IntOrNode, Degrades;
    BitStride = "bitStride", Node, Degrades;
    Cc = "cc", Named(&dwarf::CALLING_CONVENTIONS), Degrades;
    Checksum = "checksum", Text, Hint;
    ChecksumKind = "checksumkind", Named(&dwarf::CHECKSUM_KINDS), Hint;
    Column = "column", Int, Hint;
    ConfigMacros = "configMacros", Text, Hint;
    ContainingType = "containingType", Node, Hint;
    CoroSuspendIdx = "coroSuspendIdx", Int, Hint;
    Count = "count", IntOrNode, Degrades;
    DataLocation = "dataLocation", Node, Degrades;
    DataSize = "dataSize", Int, Degrades;
    DebugInfoForProfiling = "debugInfoForProfiling", Bool, Hint;
    Declaration = "declaration", Node, Hint;
    Defaulted = "defaulted", Bool, Hint;
    Denominator = "denominator", Int, Hint;
    Dialect = "dialect", Named(&dwarf::LANGUAGE_DIALECTS), Hint;
    Directory = "directory", Text, Degrades;
    Discriminator = "discriminator", Node, Degrades;
    DwarfAddressSpace = "dwarfAddressSpace", Int, Degrades;
    DwoId = "dwoId", Int, Degrades;
    Elements = "elements", Node, Hint;
    EmissionKind = "emissionKind", Named(&dwarf::EMISSION_KINDS), Degrades;
    Encoding = "encoding", Named(&dwarf::ENCODINGS), Degrades;
    Entity = "entity", Node, Degrades;
    EnumKind = "enumKind", Named(&dwarf::ENUM_KINDS), Hint;
    Enums = "enums", Node, Hint;
    ExportSymbols = "exportSymbols", Bool, Hint;
    Expr = "expr", Node, Degrades;
    ExtraData = "extraData", Node, Degrades;
    Factor = "factor", Int, Hint;
    File = "file", Node, Hint;
    Filename = "filename", Text, Degrades;
    Flags = "flags", Flags(&dwarf::FLAGS), Hint;
    Getter = "getter", Text, Hint;
    Globals = "globals", Node, Hint;
    Header = "header", Text, Hint;
    Identifier = "identifier", Text, Hint;
    Imports = "imports", Node, Hint;
    IncludePath = "includePath", Text, Hint;
    IsArtificial = "isArtificial", Bool, Hint;
    IsDecl = "isDecl", Bool, Hint;
    IsDefinition = "isDefinition", Bool, Hint;
    IsLocal = "isLocal", Bool, Hint;
    IsOptimized = "isOptimized", Bool, Hint;
    IsUnsigned = "isUnsigned", Bool, Hint;
    KeyInstructions = "keyInstructions", Bool, Hint;
    Kind = "kind", Named(&dwarf::FIXED_POINT_KINDS), Hint;
    Language = "language", Named(&dwarf::LANGUAGES), Degrades;
    Line = "line", Int, Hint;
    LinkageName = "linkageName", Text, Degrades;
    LowerBound = "lowerBound", IntOrNode, Degrades;
    Macros = "macros", Node, Hint;
    Name = "name", Text, Degrades;
    NameTableKind = "nameTableKind", Named(&dwarf::NAME_TABLE_KINDS), Hint;
    Nodes = "nodes", Node, Hint;
    NumExtraInhabitants = "num_extra_inhabitants", Int, Hint;
    Numerator = "numerator", Int, Hint;
    Offset = "offset", IntOrNode, Degrades;
    Operands = "operands", Operands, Hint;
    Producer = "producer", Text, Hint;
    PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues", Bool, Hint;
    PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator", Int, Hint;
    PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated", Bool, Hint;
    PtrAuthIsaPointer = "ptrAuthIsaPointer", Bool, Hint;
    PtrAuthKey = "ptrAuthKey", Int, Degrades;
    RangesBaseAddress = "rangesBaseAddress", Bool, Hint;
    Rank = "rank", IntOrNode, Degrades;
    RetainedNodes = "retainedNodes", Node, Hint;
    RetainedTypes = "retainedTypes", Node, Hint;
    RuntimeLang = "runtimeLang", Named(&dwarf::LANGUAGES), Degrades;
    RuntimeVersion = "runtimeVersion", Int, Hint;
    Scope = "scope", Node, Degrades;
    ScopeLine = "scopeLine", Int, Hint;
    Sdk = "sdk", Text, Hint;
    Setter = "setter", Text, Hint;
    Size = "size", IntOrNode, Degrades;
    Source = "source", Text, Degrades;
    SourceLanguageName = "sourceLanguageName", Named(&dwarf::LANGUAGE_NAMES), Hint;
    SourceLanguageVersion = "sourceLanguageVersion", Int, Hint;
    SpFlags = "spFlags", Flags(&dwarf::SUBPROGRAM_FLAGS), Degrades;
    Specification = "specification", Node, Hint;
    SplitDebugFilename = "splitDebugFilename", Text, Degrades;
    SplitDebugInlining = "splitDebugInlining", Bool, Hint;
    Stride = "stride", IntOrNode, Degrades;
    StringLength = "stringLength", Node, Degrades;
    StringLengthExpression = "stringLengthExpression", Node, Degrades;
    StringLocationExpression = "stringLocationExpression", Node, Degrades;
    Sysroot = "sysroot", Text, Hint;
    Tag = "tag", Named(&dwarf::TAGS), Hint;
    TargetFuncName = "targetFuncName", Text, Degrades;
    TemplateParams = "templateParams", Node, Degrades;
    ThisAdjustment = "thisAdjustment", Int, Degrades;
    ThrownTypes = "thrownTypes", Node, Hint;
    Type = "type", Node, Degrades;
    Types = "types", Node, Degrades;
    Unit = "unit", Node, Degrades;
    UpperBound = "upperBound", IntOrNode, Degrades;
    Value = "value", Node, Degrades;
    Var = "var", Node, Degrades;
    VirtualIndex = "virtualIndex", Int, Degrades;
    VtableHolder = "vtableHolder", Node, Degrades;
}

impl DiField {
    /// How this field is written in a node of `kind`.
    #[inline(always)]
    pub const fn syntax(self, kind: DiKind) -> FieldSyntax {
        match (self, kind) {
            (Self::Flags, DiKind::CompileUnit) | (Self::Value, DiKind::Macro) => FieldSyntax::Text,
            (Self::Value, DiKind::Enumerator) | (Self::Discriminator, DiKind::LexicalBlockFile) => {
                FieldSyntax::Int
            }
            (Self::Type, DiKind::Macro | DiKind::MacroFile) => {
                FieldSyntax::Named(&dwarf::MACRO_KINDS)
            }
            _ => self.usual_syntax(),
        }
    }
}

/// Rows are `Case = "name", weight [fields, in the order that LLVM prints them] [those required]`.
/// After `+` come the fields that end its record in bitcode, where each release appends its new ones.
macro_rules! nodes {
    ($($case:ident = $ll:literal, $weight:ident [$($field:ident)*] [$($required:ident)*] $(+ [$($appended:ident)*])?;)*) => {
        weighed!(DiKind { $($case = $ll, $weight;)* });

        impl DiKind {
            pub const fn fields(self) -> &'static [DiField] {
                match self { $(Self::$case => &[$(DiField::$field),*]),* }
            }

            pub const fn appended_fields(self) -> &'static [DiField] {
                match self { $(Self::$case => &[$($(DiField::$appended),*)?]),* }
            }

            pub const fn required_fields(self) -> &'static [DiField] {
                match self { $(Self::$case => &[$(DiField::$required),*]),* }
            }
        }
    };
}

nodes! {
    Generic = "GenericDINode", Hint [Tag Header Operands] [Tag];
    Subrange = "DISubrange", Hint [Count LowerBound UpperBound Stride] [];
    GenericSubrange = "DIGenericSubrange", Degrades [Count LowerBound UpperBound Stride] [];
    SubrangeType = "DISubrangeType", Degrades [Name File Line Scope BaseType Size Align Flags
        LowerBound UpperBound Stride Bias] [];
    Enumerator = "DIEnumerator", Degrades [Name Value IsUnsigned] [Name Value];
    BasicType = "DIBasicType", Hint [Tag Name Scope File Line Size Align DataSize Encoding
        NumExtraInhabitants Flags] [] + [NumExtraInhabitants DataSize File Line Scope];
    FixedPointType = "DIFixedPointType", Degrades [Tag Name Scope File Line Size Align Encoding
        Flags Kind Factor Numerator Denominator] [] + [File Line Scope];
    StringType = "DIStringType", Hint [Tag Name StringLength StringLengthExpression
        StringLocationExpression Size Align Encoding] [];
    DerivedType = "DIDerivedType", Hint [Tag Name Scope File Line BaseType Size Align Offset Flags
        ExtraData DwarfAddressSpace Annotations PtrAuthKey PtrAuthIsAddressDiscriminated
        PtrAuthExtraDiscriminator PtrAuthIsaPointer PtrAuthAuthenticatesNullValues] [Tag BaseType];
    CompositeType = "DICompositeType", Degrades [Tag Name Scope File Line BaseType Size Align Offset
        NumExtraInhabitants Flags Elements RuntimeLang VtableHolder TemplateParams Identifier
        Discriminator DataLocation Associated Allocated Rank Annotations Specification EnumKind
        BitStride] [Tag] + [BitStride];
    SubroutineType = "DISubroutineType", Hint [Flags Cc Types] [Types];
    File = "DIFile", Hint [Filename Directory ChecksumKind Checksum Source] [Filename Directory];
    CompileUnit = "DICompileUnit", Hint [Language SourceLanguageName SourceLanguageVersion File
        Producer IsOptimized Flags RuntimeVersion SplitDebugFilename EmissionKind Enums
        RetainedTypes Globals Imports Macros DwoId SplitDebugInlining DebugInfoForProfiling
        NameTableKind RangesBaseAddress Sysroot Sdk Dialect] [File] + [SourceLanguageVersion Dialect];
    Subprogram = "DISubprogram", Hint [Name LinkageName Scope File Line Type ScopeLine
        ContainingType VirtualIndex ThisAdjustment Flags SpFlags Unit TemplateParams Declaration
        RetainedNodes ThrownTypes Annotations TargetFuncName KeyInstructions] [] + [KeyInstructions];
    LexicalBlock = "DILexicalBlock", Hint [Scope File Line Column] [Scope];
    LexicalBlockFile = "DILexicalBlockFile", Hint [Scope File Discriminator] [Scope Discriminator];
    CommonBlock = "DICommonBlock", Degrades [Scope Declaration Name File Line] [Scope];
    Namespace = "DINamespace", Hint [Name Scope ExportSymbols] [Scope];
    Macro = "DIMacro", Degrades [Type Line Name Value] [Type Name];
    MacroFile = "DIMacroFile", Hint [Type Line File Nodes] [File];
    Module = "DIModule", Hint [Scope Name ConfigMacros IncludePath ApiNotes File Line IsDecl] [Scope
        Name];
    TemplateTypeParameter = "DITemplateTypeParameter", Hint [Name Type Defaulted] [Type];
    TemplateValueParameter = "DITemplateValueParameter", Hint [Tag Name Type Defaulted Value]
        [Value];
    GlobalVariable = "DIGlobalVariable", Degrades [Name LinkageName Scope File Line Type IsLocal
        IsDefinition Declaration TemplateParams Align Annotations] [];
    LocalVariable = "DILocalVariable", Degrades [Name Arg Scope File Line Type Flags Align
        Annotations] [Scope];
    Label = "DILabel", Degrades [Scope Name File Line Column IsArtificial CoroSuspendIdx] [Scope
        Name File Line];
    GlobalVariableExpression = "DIGlobalVariableExpression", Hint [Var Expr] [Var Expr];
    ObjCProperty = "DIObjCProperty", Degrades [Name File Line Setter Getter Attributes Type] [];
    ImportedEntity = "DIImportedEntity", Degrades [Tag Name Scope Entity File Line Elements] [Tag
        Scope];
    AssignId = "DIAssignID", Hint [] [];
}

impl DiKind {
    /// No kind has more fields.
    pub const MOST_FIELDS: usize = 32;

    /// Where `field` is among [`Self::fields`].
    #[inline(always)]
    pub fn place_of(self, field: DiField) -> Option<usize> {
        static PLACES: [[u8; DiField::ALL.len()]; DiKind::ALL.len()] = {
            let (mut places, mut kind) = ([[u8::MAX; _]; _], 0);
            while kind < DiKind::ALL.len() {
                let (fields, mut place) = (DiKind::ALL[kind].fields(), 0);
                assert!(fields.len() <= DiKind::MOST_FIELDS);
                while place < fields.len() {
                    places[kind][fields[place] as usize] = place as u8;
                    place += 1;
                }
                kind += 1;
            }
            places
        };
        Some(usize::from(PLACES[self as usize][field as usize]))
            .filter(|&it| it < Self::MOST_FIELDS)
    }
}

/// Rows are `Flag: weight`, one for each row of [`dwarf::FLAGS`] and in their order.
macro_rules! flag_weights {
    ($($flag:ident: $weight:ident,)*) => {
        const FLAG_WEIGHTS: [(u32, Weight); dwarf::FLAGS.rows.len()] =
            [$((dwarf::flag::$flag, Weight::$weight)),*];
    };
}

flag_weights! {
    Zero: Hint, Private: Hint, Protected: Hint, Public: Hint, FwdDecl: Hint, AppleBlock: Hint,
    ReservedBit4: Hint, Virtual: Degrades, Artificial: Hint, Explicit: Hint, Prototyped: Hint,
    ObjcClassComplete: Hint, ObjectPointer: Hint, Vector: Degrades, StaticMember: Degrades,
    LValueReference: Hint, RValueReference: Hint, ExportSymbols: Hint, SingleInheritance: Hint,
    MultipleInheritance: Hint, VirtualInheritance: Hint, IntroducedVirtual: Hint,
    BitField: Degrades, NoReturn: Hint, TypePassByValue: Degrades, TypePassByReference: Degrades,
    EnumClass: Hint, Thunk: Hint, NonTrivial: Hint, BigEndian: Degrades, LittleEndian: Degrades,
    AllCallsDescribed: Hint, NameIsSimplified: Degrades, IndirectVirtualBase: Degrades,
}

/// The row of a single `DIFlag` in [`dwarf::FLAGS`], and its weight.
pub fn debug_flag(bits: u32) -> Option<(usize, Weight)> {
    FLAG_WEIGHTS.iter().position(|row| row.0 == bits).map(|row| (row, FLAG_WEIGHTS[row].1))
}

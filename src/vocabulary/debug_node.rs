//! The kinds of debug node and their fields. `DILocation` and `DIExpression` have their own forms.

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

/// Rows are `Case = "name", syntax`.
macro_rules! fields {
    ($($case:ident = $ll:literal, $syntax:expr;)*) => {
        vocabulary!(DiField { $($case = $ll;)* });

        impl DiField {
            #[inline(always)]
            fn usual_syntax(self) -> FieldSyntax {
                use FieldSyntax::*;
                match self { $(Self::$case => $syntax),* }
            }
        }
    };
}

fields! {
    Align = "align", Int;
    Allocated = "allocated", Node;
    Annotations = "annotations", Node;
    ApiNotes = "apinotes", Text;
    Arg = "arg", Int;
    Associated = "associated", Node;
    Attributes = "attributes", Int;
    BaseType = "baseType", Node;
    Bias = "bias", IntOrNode;
    BitStride = "bitStride", Node;
    Cc = "cc", Named(&dwarf::CALLING_CONVENTIONS);
    Checksum = "checksum", Text;
    ChecksumKind = "checksumkind", Named(&dwarf::CHECKSUM_KINDS);
    Column = "column", Int;
    ConfigMacros = "configMacros", Text;
    ContainingType = "containingType", Node;
    CoroSuspendIdx = "coroSuspendIdx", Int;
    Count = "count", IntOrNode;
    DataLocation = "dataLocation", Node;
    DataSize = "dataSize", Int;
    DebugInfoForProfiling = "debugInfoForProfiling", Bool;
    Declaration = "declaration", Node;
    Defaulted = "defaulted", Bool;
    Denominator = "denominator", Int;
    Directory = "directory", Text;
    Discriminator = "discriminator", Node;
    DwarfAddressSpace = "dwarfAddressSpace", Int;
    DwoId = "dwoId", Int;
    Elements = "elements", Node;
    EmissionKind = "emissionKind", Named(&dwarf::EMISSION_KINDS);
    Encoding = "encoding", Named(&dwarf::ENCODINGS);
    Entity = "entity", Node;
    EnumKind = "enumKind", Named(&dwarf::ENUM_KINDS);
    Enums = "enums", Node;
    ExportSymbols = "exportSymbols", Bool;
    Expr = "expr", Node;
    ExtraData = "extraData", Node;
    Factor = "factor", Int;
    File = "file", Node;
    Filename = "filename", Text;
    Flags = "flags", Flags(&dwarf::FLAGS);
    Getter = "getter", Text;
    Globals = "globals", Node;
    Header = "header", Text;
    Identifier = "identifier", Text;
    Imports = "imports", Node;
    IncludePath = "includePath", Text;
    IsArtificial = "isArtificial", Bool;
    IsDecl = "isDecl", Bool;
    IsDefinition = "isDefinition", Bool;
    IsLocal = "isLocal", Bool;
    IsOptimized = "isOptimized", Bool;
    IsUnsigned = "isUnsigned", Bool;
    KeyInstructions = "keyInstructions", Bool;
    Kind = "kind", Named(&dwarf::FIXED_POINT_KINDS);
    Language = "language", Named(&dwarf::LANGUAGES);
    Line = "line", Int;
    LinkageName = "linkageName", Text;
    LowerBound = "lowerBound", IntOrNode;
    Macros = "macros", Node;
    Name = "name", Text;
    NameTableKind = "nameTableKind", Named(&dwarf::NAME_TABLE_KINDS);
    Nodes = "nodes", Node;
    NumExtraInhabitants = "num_extra_inhabitants", Int;
    Numerator = "numerator", Int;
    Offset = "offset", IntOrNode;
    Operands = "operands", Operands;
    Producer = "producer", Text;
    PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues", Bool;
    PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator", Int;
    PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated", Bool;
    PtrAuthIsaPointer = "ptrAuthIsaPointer", Bool;
    PtrAuthKey = "ptrAuthKey", Int;
    RangesBaseAddress = "rangesBaseAddress", Bool;
    Rank = "rank", IntOrNode;
    RetainedNodes = "retainedNodes", Node;
    RetainedTypes = "retainedTypes", Node;
    RuntimeLang = "runtimeLang", Named(&dwarf::LANGUAGES);
    RuntimeVersion = "runtimeVersion", Int;
    Scope = "scope", Node;
    ScopeLine = "scopeLine", Int;
    Sdk = "sdk", Text;
    Setter = "setter", Text;
    Size = "size", IntOrNode;
    Source = "source", Text;
    SourceLanguageName = "sourceLanguageName", Named(&dwarf::LANGUAGE_NAMES);
    SourceLanguageVersion = "sourceLanguageVersion", Int;
    SpFlags = "spFlags", Flags(&dwarf::SUBPROGRAM_FLAGS);
    Specification = "specification", Node;
    SplitDebugFilename = "splitDebugFilename", Text;
    SplitDebugInlining = "splitDebugInlining", Bool;
    Stride = "stride", IntOrNode;
    StringLength = "stringLength", Node;
    StringLengthExpression = "stringLengthExpression", Node;
    StringLocationExpression = "stringLocationExpression", Node;
    Sysroot = "sysroot", Text;
    Tag = "tag", Named(&dwarf::TAGS);
    TargetFuncName = "targetFuncName", Text;
    TemplateParams = "templateParams", Node;
    ThisAdjustment = "thisAdjustment", Int;
    ThrownTypes = "thrownTypes", Node;
    Type = "type", Node;
    Types = "types", Node;
    Unit = "unit", Node;
    UpperBound = "upperBound", IntOrNode;
    Value = "value", Node;
    Var = "var", Node;
    VirtualIndex = "virtualIndex", Int;
    VtableHolder = "vtableHolder", Node;
}

impl DiField {
    /// How this field is written in a node of `kind`.
    #[inline(always)]
    pub fn syntax(self, kind: DiKind) -> FieldSyntax {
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

/// Rows are `Case = "name" [fields, in the order that LLVM prints them] [those required]`.
macro_rules! nodes {
    ($($case:ident = $ll:literal [$($field:ident)*] [$($required:ident)*];)*) => {
        vocabulary!(DiKind { $($case = $ll;)* });

        impl DiKind {
            pub const fn fields(self) -> &'static [DiField] {
                match self { $(Self::$case => &[$(DiField::$field),*]),* }
            }

            pub const fn required_fields(self) -> &'static [DiField] {
                match self { $(Self::$case => &[$(DiField::$required),*]),* }
            }
        }
    };
}

nodes! {
    Generic = "GenericDINode" [Tag Header Operands] [Tag];
    Subrange = "DISubrange" [Count LowerBound UpperBound Stride] [];
    GenericSubrange = "DIGenericSubrange" [Count LowerBound UpperBound Stride] [];
    SubrangeType = "DISubrangeType" [Name File Line Scope BaseType Size Align Flags LowerBound
        UpperBound Stride Bias] [];
    Enumerator = "DIEnumerator" [Name Value IsUnsigned] [Name Value];
    BasicType = "DIBasicType" [Tag Name Size Align DataSize Encoding NumExtraInhabitants Flags] [];
    FixedPointType = "DIFixedPointType" [Tag Name Size Align Encoding Flags Kind Factor Numerator
        Denominator] [];
    StringType = "DIStringType" [Tag Name StringLength StringLengthExpression
        StringLocationExpression Size Align Encoding] [];
    DerivedType = "DIDerivedType" [Tag Name Scope File Line BaseType Size Align Offset Flags
        ExtraData DwarfAddressSpace Annotations PtrAuthKey PtrAuthIsAddressDiscriminated
        PtrAuthExtraDiscriminator PtrAuthIsaPointer PtrAuthAuthenticatesNullValues] [Tag BaseType];
    CompositeType = "DICompositeType" [Tag Name Scope File Line BaseType Size Align Offset
        NumExtraInhabitants Flags Elements RuntimeLang VtableHolder TemplateParams Identifier
        Discriminator DataLocation Associated Allocated Rank Annotations Specification EnumKind
        BitStride] [Tag];
    SubroutineType = "DISubroutineType" [Flags Cc Types] [Types];
    File = "DIFile" [Filename Directory ChecksumKind Checksum Source] [Filename Directory];
    CompileUnit = "DICompileUnit" [Language SourceLanguageName SourceLanguageVersion File Producer
        IsOptimized Flags RuntimeVersion SplitDebugFilename EmissionKind Enums RetainedTypes Globals
        Imports Macros DwoId SplitDebugInlining DebugInfoForProfiling NameTableKind
        RangesBaseAddress Sysroot Sdk] [File];
    Subprogram = "DISubprogram" [Name LinkageName Scope File Line Type ScopeLine ContainingType
        VirtualIndex ThisAdjustment Flags SpFlags Unit TemplateParams Declaration RetainedNodes
        ThrownTypes Annotations TargetFuncName KeyInstructions] [];
    LexicalBlock = "DILexicalBlock" [Scope File Line Column] [Scope];
    LexicalBlockFile = "DILexicalBlockFile" [Scope File Discriminator] [Scope Discriminator];
    CommonBlock = "DICommonBlock" [Scope Declaration Name File Line] [Scope];
    Namespace = "DINamespace" [Name Scope ExportSymbols] [Scope];
    Macro = "DIMacro" [Type Line Name Value] [Type Name];
    MacroFile = "DIMacroFile" [Type Line File Nodes] [File];
    Module = "DIModule" [Scope Name ConfigMacros IncludePath ApiNotes File Line IsDecl] [Scope
        Name];
    TemplateTypeParameter = "DITemplateTypeParameter" [Name Type Defaulted] [Type];
    TemplateValueParameter = "DITemplateValueParameter" [Tag Name Type Defaulted Value] [Value];
    GlobalVariable = "DIGlobalVariable" [Name LinkageName Scope File Line Type IsLocal IsDefinition
        Declaration TemplateParams Align Annotations] [];
    LocalVariable = "DILocalVariable" [Name Arg Scope File Line Type Flags Align Annotations]
        [Scope];
    Label = "DILabel" [Scope Name File Line Column IsArtificial CoroSuspendIdx] [Scope Name File
        Line];
    GlobalVariableExpression = "DIGlobalVariableExpression" [Var Expr] [Var Expr];
    ObjCProperty = "DIObjCProperty" [Name File Line Setter Getter Attributes Type] [];
    ImportedEntity = "DIImportedEntity" [Tag Name Scope Entity File Line Elements] [Tag Scope];
    AssignId = "DIAssignID" [] [];
}

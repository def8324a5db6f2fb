//! The dialect's attributes for debug nodes, loop options and module-level metadata.
//!
//! A row holds from the release in its `since`, or in all of them. No release has removed one.

mod loops;
pub mod rows;

pub use loops::*;

use self::rows::{Key, Layout, Row};
use super::dwarf::{self, calling_convention, flag, language, op};
use super::release::MlirVersion::{self, V19, V20, V21, V22, V23};
use super::release::Releases;
use super::{DiField, DiKind};

/// The nodes that a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Any,
    Type,
    Scope,
    Variable,
    /// What LLVM 22 lets a subprogram retain.
    Retained,
    /// An import of a namespace, which does not lead back to a compile unit.
    NamespaceImport,
    Only(DiKind),
}

impl Class {
    #[inline]
    pub fn has(self, kind: DiKind) -> bool {
        use DiKind::*;
        match self {
            Self::Any => kind != GlobalVariableExpression,
            Self::Type => matches!(
                kind,
                BasicType
                    | DerivedType
                    | CompositeType
                    | SubroutineType
                    | StringType
                    | FixedPointType
                    | SubrangeType
            ),
            Self::Scope => {
                matches!(kind, File | CompileUnit | Namespace | Module | CommonBlock)
                    || matches!(kind, Subprogram | LexicalBlock | LexicalBlockFile | CompositeType)
            }
            Self::Variable => matches!(kind, LocalVariable | GlobalVariable),
            Self::Retained => matches!(kind, LocalVariable | Label | ImportedEntity),
            Self::NamespaceImport => kind == ImportedEntity,
            Self::Only(only) => kind == only,
        }
    }
}

/// How a parameter's value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Text,
    Bool,
    /// An unsigned integer of 32 bits; zero is the same as none.
    U32,
    U64,
    /// As `U32`, but zero is a value.
    OptionalU32,
    /// A constant of the field's own table, under LLVM's name.
    Named,
    /// One of [`EMISSION_KINDS`].
    EmissionKind,
    /// Flags of the field's own table without their prefix; several are one string, joined by `|`.
    Flags,
    /// `<[DW_OP_deref, DW_OP_constu(1)]>`, with or without `#llvm.di_expression` before it.
    Expression,
    /// `4 : i64`, a variable, or a whole `#llvm.di_expression`.
    Bound,
    Node(Class),
    /// Nodes, with commas and no brackets, so an attribute can hold one list, at its end.
    /// `#llvm.di_null_type` stands for a `null` among types.
    List(Class),
    /// A list of `#llvm.di_annotation<name = "", value = "">`, each for a pair of strings.
    Annotations,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub field: DiField,
    pub name: &'static str,
    pub syntax: Syntax,
    pub since: MlirVersion,
    /// The releases in which it must be written.
    required: Option<Releases>,
}

impl Parameter {
    #[inline]
    pub fn is_required(&self, version: MlirVersion) -> bool {
        self.required.is_some_and(|releases| releases.contains(version))
    }

    const fn required(self) -> Self {
        Self { required: Some(Releases::ALL), ..self }
    }

    const fn required_until(self, last: MlirVersion) -> Self {
        Self { required: Some(Releases::ALL.until(last)), ..self }
    }

    const fn since(self, since: MlirVersion) -> Self {
        Self { since, ..self }
    }
}

/// The attribute `#llvm.MNEMONIC<name = value, ...>` for one kind of node.
///
/// Beside its parameters, a compile unit or a distinct subprogram has `id = distinct[N]<>`, and a
/// node that closes a cycle has a `recId`. A file is written `<"name" in "directory">`.
#[derive(Clone, Copy, Debug)]
pub struct DiAttribute {
    pub kind: DiKind,
    pub mnemonic: &'static str,
    pub since: MlirVersion,
    /// In the order of MLIR's printer.
    pub parameters: &'static [Parameter],
    /// Its keys are the identities, then the parameters.
    pub row: Row,
}

impl DiAttribute {
    pub const RECURSION_ID: Key = 0;
    pub const IS_BACK_EDGE: Key = 1;
    pub const ID: Key = 2;
    pub const FIRST_PARAMETER: Key = 3;
}

/// Rows are `Kind = "mnemonic" since { Field = "name", syntax, modifiers; ... }`.
macro_rules! attributes {
    ($($kind:ident = $mnemonic:literal $since:ident {
        $($field:ident = $name:literal, $syntax:expr $(, $modifier:ident $(($release:ident))?)*;)*
    })*) => {
        impl DiKind {
            /// `None` if no release has an attribute for it.
            #[inline]
            pub const fn attribute(self) -> Option<&'static DiAttribute> {
                use {Class::*, Syntax::*};
                match self {
                    $(Self::$kind => Some(const { &DiAttribute {
                        kind: Self::$kind,
                        mnemonic: $mnemonic,
                        since: $since,
                        parameters: &[$(Parameter {
                            field: DiField::$field,
                            name: $name,
                            syntax: $syntax,
                            since: V19,
                            required: None,
                        }$(.$modifier($($release)?))*),*],
                        row: Row {
                            mnemonic: $mnemonic,
                            layout: match Self::$kind { Self::File => Layout::File, _ => Layout::Keyed },
                            parameters: &["recId", "isRecSelf", "id", $($name),*],
                        },
                    } }),)*
                    _ => None,
                }
            }

            #[allow(non_upper_case_globals)]
            pub fn from_mnemonic(word: &[u8]) -> Option<Self> {
                $(const $kind: &[u8] = $mnemonic.as_bytes();)*
                match word { $($kind => Some(Self::$kind),)* _ => None }
            }
        }
    };
}

const FILE: Syntax = Syntax::Node(Class::Only(DiKind::File));

attributes! {
    File = "di_file" V19 {
        Filename = "name", Text, required;
        Directory = "directory", Text, required;
    }
    CompileUnit = "di_compile_unit" V19 {
        Language = "sourceLanguage", Named, required;
        File = "file", FILE, required;
        Producer = "producer", Text;
        IsOptimized = "isOptimized", Bool, required;
        EmissionKind = "emissionKind", EmissionKind, required;
        DebugInfoForProfiling = "isDebugInfoForProfiling", Bool, since(V23);
        NameTableKind = "nameTableKind", Named;
        SplitDebugFilename = "splitDebugFilename", Text, since(V22);
        Imports = "importedEntities", List(NamespaceImport), since(V23);
    }
    BasicType = "di_basic_type" V19 {
        Tag = "tag", Named, required;
        Name = "name", Text, required;
        Size = "sizeInBits", U64;
        Encoding = "encoding", Named;
    }
    StringType = "di_string_type" V19 {
        Tag = "tag", Named, required;
        Name = "name", Text, required;
        Size = "sizeInBits", U64;
        Align = "alignInBits", U32;
        StringLength = "stringLength", Node(Variable);
        StringLengthExpression = "stringLengthExp", Expression;
        StringLocationExpression = "stringLocationExp", Expression;
        Encoding = "encoding", Named;
    }
    DerivedType = "di_derived_type" V19 {
        Tag = "tag", Named, required;
        Name = "name", Text;
        File = "file", FILE, since(V23);
        Line = "line", U32, since(V23);
        Scope = "scope", Node(Scope), since(V23);
        BaseType = "baseType", Node(Type);
        Size = "sizeInBits", U64;
        Align = "alignInBits", U32;
        Offset = "offsetInBits", U64;
        DwarfAddressSpace = "dwarfAddressSpace", OptionalU32;
        Flags = "flags", Flags, since(V23);
        ExtraData = "extraData", Node(Any);
    }
    CompositeType = "di_composite_type" V19 {
        Tag = "tag", Named, required;
        Name = "name", Text;
        File = "file", FILE;
        Line = "line", U32;
        Scope = "scope", Node(Scope);
        BaseType = "baseType", Node(Type);
        Flags = "flags", Flags;
        Size = "sizeInBits", U64;
        Align = "alignInBits", U64;
        DataLocation = "dataLocation", Expression;
        Rank = "rank", Expression;
        Allocated = "allocated", Expression;
        Associated = "associated", Expression;
        Identifier = "identifier", Text, since(V23);
        Discriminator = "discriminator", Node(Only(DiKind::DerivedType)), since(V23);
        Elements = "elements", List(Any);
    }
    SubroutineType = "di_subroutine_type" V19 {
        Cc = "callingConvention", Named;
        Types = "types", List(Type);
    }
    Subrange = "di_subrange" V19 {
        Count = "count", Bound;
        LowerBound = "lowerBound", Bound;
        UpperBound = "upperBound", Bound;
        Stride = "stride", Bound;
    }
    GenericSubrange = "di_generic_subrange" V20 {
        Count = "count", Bound;
        LowerBound = "lowerBound", Bound, required;
        UpperBound = "upperBound", Bound;
        Stride = "stride", Bound, required;
    }
    Subprogram = "di_subprogram" V19 {
        Unit = "compileUnit", Node(Only(DiKind::CompileUnit));
        Scope = "scope", Node(Scope), required_until(V19);
        Name = "name", Text;
        LinkageName = "linkageName", Text;
        File = "file", FILE, required_until(V19);
        Line = "line", U32;
        ScopeLine = "scopeLine", U32;
        SpFlags = "subprogramFlags", Flags;
        Type = "type", Node(Only(DiKind::SubroutineType));
        RetainedNodes = "retainedNodes", List(Retained), since(V20);
        Annotations = "annotations", Annotations, since(V20);
    }
    LexicalBlock = "di_lexical_block" V19 {
        Scope = "scope", Node(Scope), required;
        File = "file", FILE;
        Line = "line", U32;
        Column = "column", U32;
    }
    LexicalBlockFile = "di_lexical_block_file" V19 {
        Scope = "scope", Node(Scope), required;
        File = "file", FILE;
        Discriminator = "discriminator", U32, required;
    }
    Namespace = "di_namespace" V19 {
        Name = "name", Text;
        Scope = "scope", Node(Scope);
        ExportSymbols = "exportSymbols", Bool, required;
    }
    Module = "di_module" V19 {
        File = "file", FILE;
        Scope = "scope", Node(Scope);
        Name = "name", Text;
        ConfigMacros = "configMacros", Text;
        IncludePath = "includePath", Text;
        ApiNotes = "apinotes", Text;
        Line = "line", U32;
        IsDecl = "isDecl", Bool;
    }
    CommonBlock = "di_common_block" V20 {
        Scope = "scope", Node(Scope), required;
        Declaration = "decl", Node(Only(DiKind::GlobalVariable));
        Name = "name", Text, required;
        File = "file", FILE;
        Line = "line", U32;
    }
    ImportedEntity = "di_imported_entity" V20 {
        Tag = "tag", Named, required;
        Scope = "scope", Node(Scope), required;
        Entity = "entity", Node(Any), required;
        File = "file", FILE;
        Line = "line", U32;
        Name = "name", Text;
        Elements = "elements", List(Any);
    }
    GlobalVariable = "di_global_variable" V19 {
        Scope = "scope", Node(Scope);
        Name = "name", Text;
        LinkageName = "linkageName", Text;
        File = "file", FILE, required;
        Line = "line", U32, required;
        Type = "type", Node(Type), required;
        IsLocal = "isLocalToUnit", Bool;
        IsDefinition = "isDefined", Bool;
        Align = "alignInBits", U32;
    }
    GlobalVariableExpression = "di_global_variable_expression" V19 {
        Var = "var", Node(Only(DiKind::GlobalVariable)), required;
        Expr = "expr", Expression, required;
    }
    LocalVariable = "di_local_variable" V19 {
        Scope = "scope", Node(Scope), required;
        Name = "name", Text;
        File = "file", FILE;
        Line = "line", U32;
        Arg = "arg", U32;
        Align = "alignInBits", U32;
        Type = "type", Node(Type);
        Flags = "flags", Flags, since(V20);
    }
    Label = "di_label" V19 {
        Scope = "scope", Node(Scope), required;
        Name = "name", Text;
        File = "file", FILE;
        Line = "line", U32;
    }
}

/// With a number, the name of an alias domain that has none in LLVM IR.
pub const GUARDED_DOMAIN: &str = "ll2mlir.domain.";

/// The dialect's names for the values of `emissionKind`, from zero.
pub const EMISSION_KINDS: [&str; 4] = ["None", "Full", "LineTablesOnly", "DebugDirectivesOnly"];

/// The `DIFlag`s that the dialect can spell. It gives all three inheritance models one bit.
pub const NAMEABLE_FLAGS: u32 = !(flag::MultipleInheritance | flag::NameIsSimplified);

impl MlirVersion {
    /// Whether it has a parameter for this field.
    pub(crate) fn holds(self, kind: DiKind, field: DiField) -> bool {
        let attribute = kind.attribute().filter(|attribute| attribute.since <= self);
        let mut parameters = attribute.iter().flat_map(|attribute| attribute.parameters);
        parameters.any(|parameter| parameter.field == field && parameter.since <= self)
    }

    /// Whether a subprogram must have a `type`.
    pub(crate) fn needs_subprogram_types(self) -> bool {
        self >= V23
    }

    /// Whether this list has brackets, so that another can follow it.
    pub(crate) fn brackets(self, list: DiField) -> bool {
        list == DiField::RetainedNodes && self >= V23
    }

    /// Whether `extraData` can be an integer attribute as well as a node.
    pub(crate) fn has_integer_extra_data(self) -> bool {
        self >= V23
    }

    /// Whether a subprogram can have a `recId`, and a back edge is marked `isRecSelf = true`.
    /// Otherwise a back edge is a composite type with a `recId` and the tag `DW_TAG_null`.
    pub(crate) fn marks_back_edges(self) -> bool {
        self >= V20
    }

    /// Whether its bytecode holds the dialect's attributes as text, without aliases.
    pub(crate) fn spells_out_attributes(self) -> bool {
        self < V22
    }

    /// Whether the `id` of an alias scope or of its domain can be a string.
    pub(crate) fn names_alias_scopes(self) -> bool {
        self >= V20
    }

    /// The name of a DWARF constant, if this release knows it.
    pub(crate) fn dwarf_name(self, table: &dwarf::Names, value: u32) -> Option<&'static str> {
        let since = match (table.prefix, value) {
            ("DW_LANG_", language::Metal) => V20,
            ("DW_CC_", calling_convention::LLVM_DeviceKernel) => V21,
            ("DW_CC_", calling_convention::LLVM_RISCVVLSCall) => V21,
            ("DW_", op::OP_GNU_implicit_pointer) => V21,
            _ => V19,
        };
        table.name(value).filter(|_| self >= since)
    }
}

vocabulary! {
    /// The named metadata that the dialect holds, with its attribute of the module or operation.
    NamedMd {
        Commandline = "llvm.commandline";
        DependentLibraries = "llvm.dependent-libraries" / "llvm.dependent_libraries";
        Ident = "llvm.ident";
        LinkerOptions = "llvm.linker.options" / "llvm.linker_options";
        ModuleFlags = "llvm.module.flags" / "llvm.module_flags";
    }
}

impl NamedMd {
    pub const fn since(self) -> MlirVersion {
        match self {
            Self::LinkerOptions => V19,
            Self::Commandline | Self::Ident => V20,
            Self::DependentLibraries | Self::ModuleFlags => V21,
        }
    }
}

/// The behaviours of module flags, from one.
pub const FLAG_BEHAVIOURS: [&str; 8] =
    ["error", "warning", "require", "override", "append", "append_unique", "max", "min"];

/// The counts of a `ProfileSummary`, in order: LLVM's key, the parameter, and if it is required.
pub const PROFILE_COUNTS: [(&str, &str, bool); 7] = [
    ("TotalCount", "total_count", true),
    ("MaxCount", "max_count", true),
    ("MaxInternalCount", "max_internal_count", true),
    ("MaxFunctionCount", "max_function_count", true),
    ("NumCounts", "num_counts", true),
    ("NumFunctions", "num_functions", true),
    ("IsPartialProfile", "is_partial_profile", false),
];

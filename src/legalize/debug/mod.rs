//! Makes debug info true in what a release of the dialect can hold of it.
//!
//! Where a node would come back from MLIR's exporter saying something false, or not at all, it is
//! rewritten to say less. All cores look for such nodes; one then rewrites them where they lie.

mod btf;
pub mod fields;
mod functions;
mod globals;
mod hiding;
pub mod loss;
mod members;
mod modules;
mod namesakes;
mod rewriter;
mod types;

use self::rewriter::Rewriter;
use crate::diag::Ledger;
use crate::ir::layout::DataLayout;
use crate::ir::{DiNode, MdId, Module, NodeKind};
use crate::options::{MlirVersion, Options};
use crate::parallel;
use crate::stable_sort::Arrange;
use crate::vocabulary::dwarf::{language, language_name};
use crate::vocabulary::{DiField, DiKind};

/// What is to be done to a node. Those that read other nodes as they were come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fix {
    /// The import of a module renames some of its variables.
    Renames,
    /// A function has `using app::limit;`, and that variable will leave its namespace or unit.
    Using,
    /// The base of a set would no longer be one that LLVM allows.
    Set,
    /// A bound of an array is a type.
    Dimensions,
    /// A subprogram has no type, and the release needs one.
    Signature,
    Imports,
    Definition,
    /// The members of a variant part, on which it depends whether the part has a form.
    Variants,
    Members,
    Enumeration,
    Typedef,
    Range,
    ByteOrder,
    /// The length of a string is a variable, which it could not name.
    String,
    /// Where the elements of an array lie would be lost.
    Array,
}

impl Fix {
    /// Whether the exporter's IR would be invalid without it.
    fn is_essential(self) -> bool {
        matches!(self, Self::Set | Self::Dimensions | Self::Signature)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    C,
    Cxx,
    /// With C or C++.
    ObjectiveC,
    Other,
}

impl Language {
    #[allow(non_upper_case_globals)]
    fn of(unit: DiNode<'_>) -> Self {
        use language::*;
        match (unit.small(DiField::Language), unit.small(DiField::SourceLanguageName)) {
            (C89 | C | C99 | C11 | C17, _) | (_, language_name::C) => Self::C,
            (C_plus_plus | C_plus_plus_03 | C_plus_plus_11 | C_plus_plus_14, _)
            | (C_plus_plus_17 | C_plus_plus_20 | HIP, _)
            | (_, language_name::C_plus_plus | language_name::HIP) => Self::Cxx,
            (ObjC | ObjC_plus_plus, _)
            | (_, language_name::ObjC | language_name::ObjC_plus_plus) => Self::ObjectiveC,
            _ => Self::Other,
        }
    }
}

/// What the rewrites depend on, beside the node at hand.
#[derive(Clone, Copy)]
struct Setting {
    version: MlirVersion,
    /// Whether a module, common block, string type or generic subrange can name no function or
    /// variable, and a module lies in a copy of its unit.
    is_bytecode: bool,
    /// Whether a derived type has no flags.
    lacks_flags: bool,
    /// Whether a derived type has no scope.
    lacks_scopes: bool,
    has_many_units: bool,
    has_c: bool,
    is_c_family: bool,
    /// Whether the declaration of a C++ method would no longer say that it has a `this`.
    loses_this: bool,
    is_code_view: bool,
    is_btf: bool,
    is_big_endian: bool,
}

impl Setting {
    fn new(module: &Module<'_>, options: &Options, units: &[MdId]) -> Self {
        let (metadata, version) = (&module.metadata, options.mlir_version);
        let has = |wanted| {
            units.iter().filter_map(|&unit| metadata.di(unit)).any(|it| Language::of(it) == wanted)
        };
        let is_code_view = module.flag("CodeView").is_some();
        let lacks_flags = !version.holds(DiKind::DerivedType, DiField::Flags);
        Self {
            version,
            is_bytecode: options.emit_bytecode,
            lacks_flags,
            lacks_scopes: !version.holds(DiKind::DerivedType, DiField::Scope),
            has_many_units: units.len() > 1,
            has_c: has(Language::C) || has(Language::ObjectiveC),
            is_c_family: has(Language::C) || has(Language::Cxx),
            loses_this: lacks_flags
                && has(Language::Cxx)
                && !has(Language::ObjectiveC)
                && !is_code_view,
            is_code_view,
            is_btf: btf::is_written(module),
            is_big_endian: DataLayout::of(module).big_endian,
        }
    }

    #[inline]
    fn fix_for(&self, module: &Module<'_>, id: MdId) -> Option<Fix> {
        let NodeKind::Di(kind) = module.metadata.kind(id) else { return None };
        let node = || module.metadata.di(id);
        match kind {
            DiKind::Subprogram => self.fix_for_subprogram(module, node()?),
            DiKind::DerivedType => self.fix_for_derived_type(module, node()?),
            DiKind::CompositeType => self.fix_for_composite_type(module, node()?),
            DiKind::BasicType => self.is_byte_swapped(node()?).then_some(Fix::ByteOrder),
            DiKind::SubrangeType => types::is_plain_range(node()?).then_some(Fix::Range),
            DiKind::StringType if self.is_bytecode => {
                node()?.node(DiField::StringLength).map(|_| Fix::String)
            }
            DiKind::ImportedEntity
                if self.is_bytecode && node()?.node(DiField::Elements).is_some() =>
            {
                Some(Fix::Renames)
            }
            DiKind::ImportedEntity => self.uses_variable(module, node()?).then_some(Fix::Using),
            DiKind::CompileUnit => {
                self.version.holds(kind, DiField::Imports).then_some(Fix::Imports)
            }
            _ => None,
        }
    }
}

/// Rewrites the debug info of a verified module.
pub fn apply(module: &mut Module<'_>, options: &Options, ledger: &mut Ledger) {
    let units = module.metadata.named_operands("llvm.dbg.cu").iter();
    let units = Vec::from_iter(units.filter_map(|unit| unit.as_node()));
    if units.is_empty() {
        return;
    }
    let setting = Setting::new(module, options, &units);
    let wants_all = options.conventions.debug_rewrites;
    let may_hide = wants_all && setting.is_c_family;
    let note = |id| {
        let found = if may_hide { setting.where_found(module, id) } else { None };
        let fix = setting.fix_for(module, id).filter(|fix| wants_all || fix.is_essential());
        (fix.is_some() || found.is_some()).then_some((id, fix, found))
    };
    let noted = parallel::flat_map(module.metadata.len(), &|ids| {
        let nodes = module.metadata.ids_where(ids, |kind| matches!(kind, NodeKind::Di(_)));
        nodes.filter_map(note).collect()
    });
    let sort_fixes = || {
        let mut fixes = Vec::from_iter(noted.iter().filter_map(|&(id, fix, _)| Some((fix?, id))));
        fixes.arrange_by_key(|&(fix, _)| fix);
        fixes
    };
    let find_names = || {
        let types = Vec::from_iter(noted.iter().filter_map(|&(id, _, found)| Some((id, found?))));
        let ambiguous = namesakes::ambiguous(module, &types);
        (hiding::find(module, setting, &types, &ambiguous), ambiguous)
    };
    let (fixes, (hiders, ambiguous)) =
        parallel::join(sort_fixes, || may_hide.then(find_names).unwrap_or_default());

    let mut rewriter = Rewriter::new(module, setting, ledger);
    let (imports, fixes) = fixes.split_at(fixes.partition_point(|&(fix, _)| fix <= Fix::Using));
    rewriter.make_all(imports);
    if wants_all {
        rewriter.place_globals(&units);
    }
    rewriter.make_all(fixes);
    rewriter.stand_in_for(hiders);
    rewriter.qualify_local_types(ambiguous);
}

impl Rewriter<'_, '_> {
    /// `fixes` are sorted by kind.
    fn make_all(&mut self, fixes: &[(Fix, MdId)]) {
        fixes.chunk_by(|a, b| a.0 == b.0).for_each(|alike| self.make(alike[0].0, alike));
    }

    /// Makes fixes that are all of one kind.
    fn make(&mut self, kind: Fix, fixes: &[(Fix, MdId)]) {
        let nodes = fixes.iter().map(|&(_, id)| id);
        let rewrite = match kind {
            Fix::Using => return self.usings(nodes),
            Fix::Typedef => return self.typedefs(&Vec::from_iter(nodes)),
            Fix::Variants | Fix::Members => {
                let elements =
                    parallel::filter_map(fixes.len(), |at| Some(self.elements_of(fixes[at].1)));
                return nodes.zip(elements).for_each(|(id, elements)| self.members(id, elements));
            }
            Fix::Renames => Self::hide_renamed,
            Fix::Set => Self::set,
            Fix::Dimensions => Self::dimensions,
            Fix::Signature => Self::signature,
            Fix::Imports => Self::imports,
            Fix::Definition => Self::definition,
            Fix::Enumeration => Self::enumeration,
            Fix::Range => Self::range,
            Fix::ByteOrder => Self::byte_order,
            Fix::String => Self::string,
            Fix::Array => Self::array,
        };
        nodes.for_each(|id| rewrite(self, id));
    }
}

//! The choices of form in which `--import-llvm` follows `mlir-translate`, each under its own name.
//!
//! A phase asks for the choice that concerns it. What is only presentation is no choice here:
//! `mlir::print` adds it to the same records, in its stock style.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conventions {
    /// The printer's style is that of MLIR's own.
    pub stock_style: bool,
    pub generic_ops: bool,

    /// Guards against MLIR's passes.
    pub guards: bool,
    /// A module without a data layout still gets LLVM's defaults as `dlti` entries.
    pub default_layout: bool,
    pub structs_as_literals: bool,
    /// A list of constructors is an operation even if it is empty.
    pub empty_structor_lists: bool,
    /// The attributes of GPU functions take the forms of their target's dialect.
    pub target_attributes: bool,
    /// Declarations get the dedicated attributes that the exporter writes only on definitions.
    pub unexported_attributes: bool,
    /// A module flag that the exporter changes overrides that of another module.
    pub linkable_flags: bool,

    /// Aggregates start from `llvm.mlir.zero`, so that their zeros cost nothing.
    pub implicit_zeros: bool,
    /// The elements of an aggregate are all made before it, the last one first.
    pub elements_first: bool,
    /// Constant indices of arrays stand in `llvm.getelementptr` itself, as those of fields must.
    pub inline_indices: bool,

    /// An intrinsic gets a plainer form of call where its usual one would lose part of the call.
    pub whole_intrinsic_calls: bool,
    /// A target's intrinsic is an `llvm.call_intrinsic` even if no table knows it.
    pub unknown_intrinsics_by_name: bool,
    /// Each intrinsic that has no operation is declared, used or not.
    pub declare_unused_intrinsics: bool,
    pub prefer_unregistered_intrinsics: bool,

    pub locations: bool,
    /// Every operation has a location, and every part of a location has an alias.
    pub location_aliases: bool,
    /// A function's location holds its name.
    pub function_names_in_locations: bool,
    /// A global variable's location is the line that declares it.
    pub global_locations: bool,
    /// Debug info is rewritten to be true in a debugger, not only to be valid.
    pub debug_rewrites: bool,
    /// A local type may refer to its subprogram by a placeholder.
    pub open_local_types: bool,
    pub drop_composite_elements: bool,
    /// Alias domains get names, so that bytecode keeps them apart.
    pub name_alias_domains: bool,
    /// A loop keeps the access groups that no instruction is in.
    pub empty_access_groups: bool,
}

impl Conventions {
    /// Those of `mlir-translate` if `stock`, and otherwise our own.
    pub fn new(stock: bool) -> Self {
        let own = !stock;
        Self {
            stock_style: stock,
            generic_ops: false,
            guards: own,
            default_layout: stock,
            structs_as_literals: false,
            empty_structor_lists: stock,
            target_attributes: own,
            unexported_attributes: stock,
            linkable_flags: own,
            implicit_zeros: own,
            elements_first: stock,
            inline_indices: own,
            whole_intrinsic_calls: own,
            unknown_intrinsics_by_name: stock,
            declare_unused_intrinsics: stock,
            prefer_unregistered_intrinsics: false,
            locations: own,
            location_aliases: stock,
            function_names_in_locations: stock,
            global_locations: own,
            debug_rewrites: own,
            open_local_types: own,
            drop_composite_elements: false,
            name_alias_domains: own,
            empty_access_groups: own,
        }
    }
}

impl Default for Conventions {
    fn default() -> Self {
        Self::new(false)
    }
}

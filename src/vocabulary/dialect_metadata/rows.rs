//! The name, parameters and layout of each attribute that stands for metadata.
//!
//! The rows for debug nodes are made from the table of their fields.

/// A parameter, by its place in its [`Row`].
pub type Key = u8;

/// How an attribute's arguments are laid out in text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// `<a = x, b = y, z>`, where `b` takes a list.
    Keyed,
    /// As `Keyed`, but without arguments it has no brackets.
    KeyedOrBare,
    /// `<x, y>`
    Positional,
    /// `<x in y>`
    File,
    /// `[x, y]`
    Array,
    /// `{x, y}`
    Braces,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// What follows `#llvm.`; empty for what is only ever written without a name.
    pub mnemonic: &'static str,
    pub layout: Layout,
    pub parameters: &'static [&'static str],
}

impl Row {
    /// For building other tables: `name` must be a parameter.
    pub const fn key(&self, name: &str) -> Key {
        let mut key = 0;
        while !self.parameters[key].eq_ignore_ascii_case(name) {
            key += 1;
        }
        key as Key
    }

    /// Whether MLIR's own printer gives such an attribute an alias.
    pub fn has_stock_alias(&self) -> bool {
        !matches!(self.mnemonic, "" | "di_subrange" | "di_generic_subrange")
    }
}

/// Rows are `module = "mnemonic", layout [parameters]`. A module holds `ROW` and each [`Key`].
macro_rules! rows {
    ($($module:ident = $mnemonic:literal, $layout:ident [$($parameter:ident)*];)*) => {$(
        // Code names only the parameters that no other table leads to.
        #[allow(non_upper_case_globals, dead_code)]
        pub mod $module {
            use super::{Layout, Row};

            pub const ROW: &Row = &Row {
                mnemonic: $mnemonic,
                layout: Layout::$layout,
                parameters: &[$(stringify!($parameter)),*],
            };
            $(pub const $parameter: super::Key = ROW.key(stringify!($parameter));)*
        }
    )*};
}

rows! {
    array = "", Array [items];
    di_null_type = "di_null_type", KeyedOrBare [];
    di_annotation = "di_annotation", Keyed [name value];

    tbaa_root = "tbaa_root", KeyedOrBare [id];
    tbaa_type_desc = "tbaa_type_desc", Keyed [id members];
    tbaa_members = "", Braces [items];
    tbaa_member = "", Positional [typeDesc offset];
    tbaa_tag = "tbaa_tag", Keyed [base_type access_type offset constant];
    alias_scope_domain = "alias_scope_domain", Keyed [id description];
    alias_scope = "alias_scope", Keyed [id domain description];
    access_group = "access_group", Keyed [id];

    loop_annotation = "loop_annotation", Keyed [disableNonforced vectorize interleave unroll
        unrollAndJam licm distribute pipeline peeled unswitch mustProgress isVectorized startLoc
        endLoc parallelAccesses];
    loop_vectorize = "loop_vectorize", Keyed [disable predicateEnable scalableEnable width
        followupVectorized followupEpilogue followupAll];
    loop_interleave = "loop_interleave", Keyed [count];
    loop_unroll = "loop_unroll", Keyed [disable count runtimeDisable full followupUnrolled
        followupRemainder followupAll];
    loop_unroll_and_jam = "loop_unroll_and_jam", Keyed [disable count followupOuter followupInner
        followupRemainderOuter followupRemainderInner followupAll];
    loop_licm = "loop_licm", Keyed [disable versioningDisable];
    loop_distribute = "loop_distribute", Keyed [disable followupCoincident followupSequential
        followupFallback followupAll];
    loop_pipeline = "loop_pipeline", Keyed [disable initiationinterval];
    loop_peeled = "loop_peeled", Keyed [count];
    loop_unswitch = "loop_unswitch", Keyed [partialDisable];

    module_flag = "mlir.module_flag", Positional [behavior key value];
    cgprofile_entry = "cgprofile_entry", Keyed [from to count];
    profile_summary = "profile_summary", Keyed [format total_count max_count max_internal_count
        max_function_count num_counts num_functions is_partial_profile partial_profile_ratio
        detailed_summary];
    profile_summary_detailed = "", Keyed [cut_off min_count num_counts];
}

//! Debug info, as far as a release of the dialect can hold it.

pub mod fields;

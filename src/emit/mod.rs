//! What all writers of text share.

pub mod ordered;
pub mod text;

//! How the dialect spells attributes.

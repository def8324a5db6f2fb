//! How the dialect spells metadata.

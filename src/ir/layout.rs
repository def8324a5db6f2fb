//! Sizes and alignments.

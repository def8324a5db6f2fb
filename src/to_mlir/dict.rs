//! An operation's attribute dictionary, gathered in any order and written sorted, as MLIR does.

use crate::emit::text::{append, push_separated};

#[derive(Default)]
pub struct Dict {
    /// Each key, with the stretch of `values` that is its value.
    entries: Vec<(&'static str, usize, usize)>,
    values: Vec<u8>,
}

impl Dict {
    pub fn unit(&mut self, key: &'static str) {
        self.entries.push((key, 0, 0));
    }

    #[inline]
    pub fn entry(&mut self, key: &'static str, value: impl FnOnce(&mut Vec<u8>)) {
        self.try_entry(key, |out| {
            value(out);
            true
        });
    }

    /// Adds an entry only if `value` says that it wrote one, and passes that on.
    #[inline]
    pub fn try_entry(
        &mut self,
        key: &'static str,
        value: impl FnOnce(&mut Vec<u8>) -> bool,
    ) -> bool {
        let start = self.values.len();
        let written = value(&mut self.values);
        if written {
            self.entries.push((key, start, self.values.len()));
        }
        written
    }

    pub fn extend(&mut self, other: &Self) {
        for &(key, start, end) in &other.entries {
            self.entry(key, |out| out.extend_from_slice(&other.values[start..end]));
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Appends ` {a = 1, b}`, or nothing if there are no entries, and starts afresh.
    #[inline]
    pub fn flush(&mut self, out: &mut Vec<u8>) {
        if !self.is_empty() {
            self.flush_entries(out);
        }
    }

    fn flush_entries(&mut self, out: &mut Vec<u8>) {
        self.entries.sort_unstable_by_key(|entry| entry.0);
        append!(out, " {");
        push_separated(out, self.entries.drain(..), |out, (key, start, end)| {
            append!(out, key);
            if start < end {
                append!(out, " = ", &self.values[start..end]);
            }
        });
        out.push(b'}');
        self.values.clear();
    }
}

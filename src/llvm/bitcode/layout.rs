//! The entries that LLVM adds to a data layout when it reads bitcode.
//!
//! A file means what the release that wrote it reads back, so only that release's additions are
//! made. Those of later ones could move the fields of a struct that holds an `i128`.

/// `None` if it needs nothing.
pub fn extended_layout(layout: &[u8], triple: &[u8], release: Option<u32>) -> Option<Vec<u8>> {
    let (layout, triple, release) =
        (str::from_utf8(layout).ok()?, str::from_utf8(triple).ok()?, release?);
    let mut entries = Entries(layout.split('-').filter(|_| !layout.is_empty()).collect());
    let arch = triple.split('-').next()?;
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| arch.starts_with(prefix));
    let is_x86_32 = is(&["i386", "i486", "i586", "i686"]);
    if is(&["amdgcn", "amdgpu"]) {
        entries.amdgcn(release);
    } else if is(&["r600"]) || release >= 19 && is(&["spir"]) && arch != "spirv" {
        entries.add("G", "G1");
    } else if is(&["riscv64"]) && release >= 16 || is(&["loongarch64"]) && release >= 19 {
        entries.replace("n64", "n32:64");
    } else if is(&["aarch64", "arm64"]) {
        if release >= 19 && !layout.is_empty() {
            entries.add("Fn32", "Fn32");
        }
        if release >= 20 {
            entries.mixed_pointers();
        }
    } else if is(&["sparc", "mips64", "powerpc64", "ppc64", "wasm"]) && release >= 20 {
        if let Some(at) = entries.position("i64:64").filter(|_| !layout.contains("m:m"))
            && entries.position("i128:128").is_none()
        {
            entries.0.insert(at + 1, "i128:128");
        }
    } else if is(&["x86_64", "amd64"]) || is_x86_32 {
        entries.mixed_pointers();
        if release >= 18 && !triple.contains("elfiamcu") {
            entries.aligned_i128();
        }
        if release >= 15 && is_x86_32 && (triple.contains("msvc") || triple.ends_with("win32")) {
            entries.replace("f80:32", "f80:128");
        }
    }
    Some(entries.0.join("-")).filter(|extended| extended != layout).map(String::into_bytes)
}

struct Entries<'t>(Vec<&'t str>);

impl<'t> Entries<'t> {
    fn position(&self, prefix: &str) -> Option<usize> {
        self.0.iter().position(|entry| entry.starts_with(prefix))
    }

    /// Appends `entry`, unless one starts with `prefix`.
    fn add(&mut self, prefix: &str, entry: &'t str) {
        if self.position(prefix).is_none() {
            self.0.push(entry);
        }
    }

    fn replace(&mut self, old: &str, new: &'t str) {
        self.0.iter_mut().filter(|entry| **entry == old).for_each(|entry| *entry = new);
    }

    /// The address spaces of Microsoft's `__ptr32` and `__ptr64`.
    fn mixed_pointers(&mut self) {
        let at = match self.0[..] {
            _ if self.position("p272:64:64").is_some() => return,
            ["e" | "E", mangling, "p:32:32", _, ..] if mangling.starts_with("m:") => 3,
            ["e" | "E", mangling, _, ..] if mangling.starts_with("m:") => 2,
            _ => return,
        };
        self.0.splice(at..at, ["p270:32:32", "p271:32:32", "p272:64:64"]);
    }

    fn aligned_i128(&mut self) {
        let is_early = |entry: &&str| entry.starts_with(['m', 'p', 'i']);
        if let ["e", rest @ ..] = &self.0[..]
            && self.position("i128:128").is_none()
            && let at = rest.iter().take_while(|entry| is_early(entry)).count()
            && !rest[at..].iter().any(is_early)
        {
            self.0.insert(at + 1, "i128:128");
        }
    }

    fn amdgcn(&mut self, release: u32) {
        self.add("G", "G1");
        if release >= 17 {
            let spaces = if release >= 18 { "ni:7:8:9" } else { "ni:7:8" };
            self.add("ni", spaces);
            if let Some(last @ (&mut "ni:7" | &mut "ni:7:8")) = self.0.last_mut() {
                *last = spaces;
            }
            self.add("p7", "p7:160:256:256:32");
            self.add("p8", "p8:128:128");
        }
        if release >= 21 {
            self.replace("p8:128:128", "p8:128:128:128:48");
        }
        if release >= 18 {
            self.add("p9", "p9:192:256:256:32");
        }
        if release >= 22 {
            self.add("m:", "m:e");
        }
    }
}

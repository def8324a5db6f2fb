//! What a target triple says: its architecture, its object format and its data layout.

use super::Module;

/// The text of a triple; empty if the module has none. Any of its later parts may be missing.
#[derive(Clone, Copy, Debug)]
pub struct Triple<'t>(&'t [u8]);

const GPU_VECTORS: &str =
    "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";

/// The starts of an architecture's names, of which a later part must start with one of the second
/// list unless that is empty, and the layout. The first row that fits holds. `{order}` and
/// `{mangling}` follow from the triple too.
///
/// AVR's lacks `P1`: the module was read with its functions in address space 0.
#[rustfmt::skip]
const LAYOUTS: &[(&str, &str, &str)] = &[
    ("x86_64 amd64", "gnux32 muslx32", "e-{mangling}-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"),
    ("x86_64 amd64", "", "e-{mangling}-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"),
    (X86, "mingw cygwin", "e-m:x-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:32-n8:16:32-a:0:32-S32"),
    (X86, "win", "e-m:x-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32-a:0:32-S32"),
    (X86, "elfiamcu", "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:32-f64:32-f128:32-n8:16:32-a:0:32-S32"),
    (X86, APPLE, "e-m:o-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:128-n8:16:32-S128"),
    (X86, "", "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128"),
    ("aarch64_32 arm64_32", "", "e-m:o-p:32:32-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64-S128-Fn32"),
    ("aarch64 arm64", APPLE, "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64-S128-Fn32"),
    ("aarch64 arm64", WINDOWS, "e-m:w-p270:32:32-p271:32:32-p272:64:64-p:64:64-i32:32-i64:64-i128:128-n32:64-S128-Fn32"),
    ("aarch64 arm64", "", "{order}-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"),
    ("armv7k thumbv7k", APPLE, "e-m:o-p:32:32-Fi8-i64:64-a:0:32-n32-S128"),
    ("arm thumb", "ios darwin macos tvos", "e-m:o-p:32:32-Fi8-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32"),
    ("arm thumb", "", "{order}-{mangling}-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"),
    ("amdgcn amdgpu", "", "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-{vectors}-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"),
    ("arc", "", "e-m:e-p:32:32-i1:8:32-i8:8:32-i16:16:32-i32:32:32-f32:32:32-i64:32-f64:32-a:0:32-n32"),
    ("avr", "", "e-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8:16-a:8"),
    ("bpf loongarch64 riscv64", "", "{order}-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    ("csky", "", "e-m:e-S32-p:32:32-i32:32:32-i64:32:32-f32:32:32-f64:32:32-v64:32:32-v128:32:32-a:0:32-Fi32-n32"),
    ("dxil", "", "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64-v48:16:16-v96:32:32-v192:64:64"),
    ("hexagon", "", "e-m:e-p:32:32:32-a:0-n16:32-i64:64:64-i32:32:32-i16:16:16-i1:8:8-f32:32:32-f64:64:64-v32:32:32-v64:64:64-v512:512:512-v1024:1024:1024-v2048:2048:2048"),
    ("lanai", "", "E-m:e-p:32:32-i64:64-a:0:32-n32-S64"),
    ("loongarch32 riscv32", "", "{order}-m:e-p:32:32-i64:64-n32-S128"),
    ("m68k", "", "E-m:e-p:32:16:32-i8:8:8-i16:16:16-i32:16:32-n8:16:32-a:0:16-S16"),
    ("mips64 mipsisa64", "gnuabin32 muslabin32", "{order}-m:e-p:32:32-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    ("mips64 mipsisa64", "", "{order}-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    ("mips", "", "{order}-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64"),
    ("msp430", "", "e-m:e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16"),
    ("nvptx64", "", "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"),
    ("nvptx", "", "e-p:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"),
    ("powerpc64 ppc64", "aix", "E-m:a-Fi64-i64:64-i128:128-n32:64-f64:32:64-S128-v256:256:256-v512:512:512"),
    ("powerpc64le ppc64le", "", "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"),
    ("powerpc64 ppc64", "freebsd openbsd musl", "E-m:e-Fn32-i64:64-i128:128-n32:64"),
    ("powerpc64 ppc64", "", "E-m:e-Fi64-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"),
    ("powerpc ppc", "aix", "E-m:a-p:32:32-Fi32-i64:64-n32-f64:32:64"),
    ("powerpc ppc", "", "{order}-m:e-p:32:32-Fn32-i64:64-n32"),
    ("r600", "", "e-m:e-p:32:32-i64:64-{vectors}-v2048:2048-n32:64-S32-A5-G1"),
    ("s390x systemz", "zos", "E-m:l-p1:32:32-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"),
    ("s390x systemz", "", "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"),
    ("sparcv9 sparc64", "", "E-m:e-i64:64-i128:128-n32:64-S128"),
    ("sparc", "", "{order}-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64"),
    ("spirv64 spir64", "", "e-i64:64-{vectors}-n8:16:32:64-G1"),
    ("spirv32", "", "e-p:32:32-i64:64-{vectors}-n8:16:32:64-G1"),
    ("spirv", "", "e-i64:64-{vectors}-n8:16:32:64-G10"),
    ("ve", "", "e-m:e-i64:64-n32:64-S128-v64:64:64-v128:64:64-v256:64:64-v512:64:64-v1024:64:64-v2048:64:64-v4096:64:64-v8192:64:64-v16384:64:64"),
    ("wasm64", "", "e-m:e-p:64:64-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"),
    ("wasm32", "emscripten", "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-f128:64-n32:64-S128-ni:1:10:20"),
    ("wasm32", "", "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"),
    ("xcore", "", "e-m:e-p:32:32-i1:8:32-i8:8:32-i16:16:32-i64:32-f64:32-a:0:32-n32"),
    ("xtensa", "", "e-m:e-p:32:32-i8:8:32-i16:16:32-i64:64-n32"),
];

const X86: &str = "i386 i486 i586 i686 i786 i886 i986";
const APPLE: &str = "darwin macos ios tvos watchos xros driverkit macho";
const WINDOWS: &str = "win mingw cygwin uefi";

impl<'t> Triple<'t> {
    pub fn is_absent(self) -> bool {
        self.0.is_empty()
    }

    /// Whether its architecture starts with one of `names`, which spaces separate.
    pub fn is(self, names: &str) -> bool {
        names.split(' ').any(|name| self.0.starts_with(name.as_bytes()))
    }

    /// As [`Self::is`], for any of its later parts.
    pub fn has(self, names: &str) -> bool {
        let starts = |part: &[u8]| names.split(' ').any(|name| part.starts_with(name.as_bytes()));
        self.parts().skip(1).any(starts)
    }

    fn parts(self) -> impl Iterator<Item = &'t [u8]> {
        self.0.split(|&byte| byte == b'-')
    }

    pub fn is_x86_32(self) -> bool {
        self.is(X86)
    }

    pub fn is_x86_64(self) -> bool {
        self.is("x86_64 amd64")
    }

    pub fn is_apple(self) -> bool {
        self.has(APPLE)
    }

    pub fn is_coff(self) -> bool {
        self.has(WINDOWS) && !self.has("elf macho")
    }

    /// Whether threads run in step, so that the blocks where they meet again are part of the program.
    pub fn is_divergent(self) -> bool {
        self.is("nvptx amdgcn amdgpu r600 spir dxil air")
    }

    fn layout(self) -> Option<String> {
        let fits =
            |row: &&(&str, &str, &str)| self.is(row.0) && (row.1.is_empty() || self.has(row.1));
        let layout = LAYOUTS.iter().find(fits)?.2;
        let architecture = self.parts().next()?;
        let ends = |ends: [&[u8]; 2]| ends.iter().any(|end| architecture.ends_with(end));
        let big_endian = match self.is("mips powerpc ppc sparc") {
            true => !ends([b"el", b"le"]),
            false => self.is("armeb thumbeb") || ends([b"eb", b"be"]),
        };
        let mangling = match (self.is_apple(), self.is_coff()) {
            (true, _) => "m:o",
            (_, true) => "m:w",
            _ => "m:e",
        };
        let layout = layout.replace("{order}", if big_endian { "E" } else { "e" });
        Some(layout.replace("{mangling}", mangling).replace("{vectors}", GPU_VECTORS))
    }
}

impl Module<'_> {
    pub fn target(&self) -> Triple<'_> {
        Triple(self.triple.as_deref().unwrap_or_default())
    }

    /// Gives a module with a triple and no layout that of its target, as `opt`, `llc` and Clang do.
    /// It must come before anything computes an offset, be it one of our passes or MLIR's exporter.
    pub fn settle_layout(&mut self) {
        if self.data_layout.as_ref().is_none_or(|layout| layout.is_empty())
            && let Some(layout) = self.target().layout()
        {
            self.data_layout = Some(layout.into_bytes().into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::layout::DataLayout;

    #[test]
    fn every_row_is_reached_and_gives_a_valid_layout() {
        for &(architectures, parts, row) in LAYOUTS {
            for architecture in architectures.split(' ') {
                let triple = format!("{architecture}-x-{}", parts.split(' ').next().unwrap());
                let layout = Triple(triple.as_bytes()).layout().unwrap();
                DataLayout::parse(layout.as_bytes()).unwrap();
                assert!(layout.ends_with(row.rsplit('}').next().unwrap()), "{triple}");
            }
        }
    }

    #[test]
    fn the_byte_order_follows_the_name() {
        let big = "aarch64_be armebv7 bpfeb mips mips64 powerpc sparc";
        let little = "aarch64 armv7 bpfel mipsel mips64el powerpcle sparcel riscv64";
        for (names, order) in [(big, "E-"), (little, "e-")] {
            for name in names.split(' ') {
                assert!(Triple(name.as_bytes()).layout().unwrap().starts_with(order), "{name}");
            }
        }
    }
}

//! Calling conventions, by LLVM's numbers for them.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallingConv(pub u16);

/// Number, LLVM's keyword and the dialect's. An empty keyword means that there is none.
const CONVENTIONS: &[(u16, &str, &str)] = &[
    (0, "ccc", "ccc"),
    (8, "fastcc", "fastcc"),
    (9, "coldcc", "coldcc"),
    (10, "ghccc", "cc_10"),
    (11, "", "cc_11"),
    (13, "anyregcc", "anyregcc"),
    (14, "preserve_mostcc", "preserve_mostcc"),
    (15, "preserve_allcc", "preserve_allcc"),
    (16, "swiftcc", "swiftcc"),
    (17, "cxx_fast_tlscc", "cxx_fast_tlscc"),
    (18, "tailcc", "tailcc"),
    (19, "cfguard_checkcc", "cfguard_checkcc"),
    (20, "swifttailcc", "swifttailcc"),
    (21, "preserve_nonecc", ""),
    (64, "x86_stdcallcc", "x86_stdcallcc"),
    (65, "x86_fastcallcc", "x86_fastcallcc"),
    (66, "arm_apcscc", "arm_apcscc"),
    (67, "arm_aapcscc", "arm_aapcscc"),
    (68, "arm_aapcs_vfpcc", "arm_aapcs_vfpcc"),
    (69, "msp430_intrcc", "msp430_intrcc"),
    (70, "x86_thiscallcc", "x86_thiscallcc"),
    (71, "ptx_kernel", "ptx_kernelcc"),
    (72, "ptx_device", "ptx_devicecc"),
    (75, "spir_func", "spir_funccc"),
    (76, "spir_kernel", "spir_kernelcc"),
    (77, "intel_ocl_bicc", "intel_ocl_bicc"),
    (78, "x86_64_sysvcc", "x86_64_sysvcc"),
    (79, "win64cc", "win64cc"),
    (80, "x86_vectorcallcc", "x86_vectorcallcc"),
    (81, "hhvmcc", "hhvmcc"),
    (82, "hhvm_ccc", "hhvm_ccc"),
    (83, "x86_intrcc", "x86_intrcc"),
    (84, "avr_intrcc", "avr_intrcc"),
    (85, "avr_signalcc", ""),
    (86, "", "avr_builtincc"),
    (87, "amdgpu_vs", "amdgpu_vscc"),
    (88, "amdgpu_gs", "amdgpu_gscc"),
    (89, "amdgpu_ps", ""),
    (90, "amdgpu_cs", "amdgpu_cscc"),
    (91, "amdgpu_kernel", "amdgpu_kernelcc"),
    (92, "x86_regcallcc", "x86_regcallcc"),
    (93, "amdgpu_hs", "amdgpu_hscc"),
    (94, "", "msp430_builtincc"),
    (95, "amdgpu_ls", "amdgpu_lscc"),
    (96, "amdgpu_es", "amdgpu_escc"),
    (97, "aarch64_vector_pcs", "aarch64_vectorcallcc"),
    (98, "aarch64_sve_vector_pcs", "aarch64_sve_vectorcallcc"),
    (99, "", "wasm_emscripten_invokecc"),
    (100, "amdgpu_gfx", "amdgpu_gfxcc"),
    (101, "", "m68k_intrcc"),
    (102, "aarch64_sme_preservemost_from_x0", ""),
    (103, "aarch64_sme_preservemost_from_x2", ""),
    (104, "amdgpu_cs_chain", ""),
    (105, "amdgpu_cs_chain_preserve", ""),
    (106, "m68k_rtdcc", ""),
    (107, "graalcc", ""),
    (110, "riscv_vector_cc", ""),
    (111, "aarch64_sme_preservemost_from_x1", ""),
    (112, "riscv_vls_cc(32)", ""),
    (113, "riscv_vls_cc(64)", ""),
    (114, "riscv_vls_cc(128)", ""),
    (115, "riscv_vls_cc(256)", ""),
    (116, "riscv_vls_cc(512)", ""),
    (117, "riscv_vls_cc(1024)", ""),
    (118, "riscv_vls_cc(2048)", ""),
    (119, "riscv_vls_cc(4096)", ""),
    (120, "riscv_vls_cc(8192)", ""),
    (121, "riscv_vls_cc(16384)", ""),
    (122, "riscv_vls_cc(32768)", ""),
    (123, "riscv_vls_cc(65536)", ""),
    (124, "amdgpu_gfx_whole_wave", ""),
    (125, "cheriot_compartmentcallcc", ""),
    (126, "cheriot_compartmentcalleecc", ""),
    (127, "cheriot_librarycallcc", ""),
];

impl CallingConv {
    pub const C: Self = Self(0);
    pub const X86_STDCALL: Self = Self(64);
    pub const X86_FASTCALL: Self = Self(65);
    pub const SPIR_FUNC: Self = Self(75);
    pub const X86_VECTORCALL: Self = Self(80);
    pub const AVR_SIGNAL: Self = Self(85);

    /// `None` where LLVM writes `cc N`.
    pub fn ll(self) -> Option<&'static str> {
        self.row().map(|row| row.1).filter(|word| !word.is_empty())
    }

    /// `None` where the dialect has no such convention.
    pub fn mlir(self) -> Option<&'static str> {
        self.row().map(|row| row.2).filter(|word| !word.is_empty())
    }

    pub fn from_ll(word: &[u8]) -> Option<Self> {
        Self::find(word, |row| row.1)
    }

    pub fn from_mlir(word: &[u8]) -> Option<Self> {
        Self::find(word, |row| row.2)
    }

    fn row(self) -> Option<&'static (u16, &'static str, &'static str)> {
        CONVENTIONS.iter().find(|row| row.0 == self.0)
    }

    fn find(
        word: &[u8],
        column: fn(&(u16, &'static str, &'static str)) -> &'static str,
    ) -> Option<Self> {
        let found =
            CONVENTIONS.iter().find(|row| !word.is_empty() && column(row).as_bytes() == word);
        found.map(|row| Self(row.0))
    }
}

//! The named constants of debug info: DWARF's, and LLVM's additions.

/// A family of constants whose names share a prefix.
#[derive(Debug)]
pub struct Names {
    pub prefix: &'static str,
    /// Each whole name with its value.
    pub rows: &'static [(&'static str, u32)],
    lookup: fn(&[u8]) -> Option<u32>,
    spelling: fn(u32) -> Option<&'static str>,
}

impl Names {
    #[inline]
    pub fn value(&self, name: &[u8]) -> Option<u32> {
        let (prefix, suffix) = name.split_at_checked(self.prefix.len())?;
        (self.lookup)(suffix).filter(|_| prefix == self.prefix.as_bytes())
    }

    /// Of a name without the prefix.
    pub fn value_of_suffix(&self, suffix: &[u8]) -> Option<u32> {
        (self.lookup)(suffix)
    }

    pub fn name(&self, value: u32) -> Option<&'static str> {
        (self.spelling)(value)
    }

    /// Splits `flags` into those that have a name, from the lowest.
    pub fn flags(&self, mut flags: u32) -> impl Iterator<Item = (u32, &'static str)> {
        // Each of these pairs of bits holds one of three values.
        let is_general = self.prefix == FLAGS.prefix;
        let pairs = if is_general { [flag::Public, flag::VirtualInheritance] } else { [0, 0] };
        let parts = std::iter::from_fn(move || {
            let lowest = Some(flags & flags.wrapping_neg()).filter(|&bit| bit != 0)?;
            let part = flags & pairs.into_iter().find(|pair| pair & lowest != 0).unwrap_or(lowest);
            flags ^= part;
            Some(part)
        });
        parts.filter_map(|part| Some((part, self.name(part)?)))
    }
}

/// Makes a [`Names`] table and a module of its constants, such as `tag::member`.
macro_rules! names {
    ($table:ident $module:ident $prefix:literal: $($name:ident = $value:literal,)*) => {
        // Code names only the few constants that it treats specially.
        #[allow(non_upper_case_globals, dead_code)]
        pub mod $module {
            $(pub const $name: u32 = $value;)*
        }

        // Of two names for one value, the first is written.
        #[allow(non_upper_case_globals, unreachable_patterns)]
        pub static $table: Names = Names {
            prefix: $prefix,
            rows: &[$((concat!($prefix, stringify!($name)), $value)),*],
            lookup: |suffix| {
                $(const $name: &[u8] = stringify!($name).as_bytes();)*
                match suffix { $($name => Some($value),)* _ => Option::None }
            },
            spelling: |value| match value {
                $($value => Some(concat!($prefix, stringify!($name))),)*
                _ => None,
            },
        };
    };
}

names! {
    TAGS tag "DW_TAG_":
    null = 0x0, array_type = 0x1, class_type = 0x2, entry_point = 0x3, enumeration_type = 0x4,
    formal_parameter = 0x5, imported_declaration = 0x8, label = 0xa, lexical_block = 0xb,
    member = 0xd, pointer_type = 0xf, reference_type = 0x10, compile_unit = 0x11,
    string_type = 0x12, structure_type = 0x13, subroutine_type = 0x15, typedef = 0x16,
    union_type = 0x17, unspecified_parameters = 0x18, variant = 0x19, common_block = 0x1a,
    common_inclusion = 0x1b, inheritance = 0x1c, inlined_subroutine = 0x1d, module = 0x1e,
    ptr_to_member_type = 0x1f, set_type = 0x20, subrange_type = 0x21, with_stmt = 0x22,
    access_declaration = 0x23, base_type = 0x24, catch_block = 0x25, const_type = 0x26,
    constant = 0x27, enumerator = 0x28, file_type = 0x29, friend = 0x2a, namelist = 0x2b,
    namelist_item = 0x2c, packed_type = 0x2d, subprogram = 0x2e, template_type_parameter = 0x2f,
    template_value_parameter = 0x30, thrown_type = 0x31, try_block = 0x32, variant_part = 0x33,
    variable = 0x34, volatile_type = 0x35, dwarf_procedure = 0x36, restrict_type = 0x37,
    interface_type = 0x38, namespace = 0x39, imported_module = 0x3a, unspecified_type = 0x3b,
    partial_unit = 0x3c, imported_unit = 0x3d, condition = 0x3f, shared_type = 0x40,
    type_unit = 0x41, rvalue_reference_type = 0x42, template_alias = 0x43, coarray_type = 0x44,
    generic_subrange = 0x45, dynamic_type = 0x46, atomic_type = 0x47, call_site = 0x48,
    call_site_parameter = 0x49, skeleton_unit = 0x4a, immutable_type = 0x4b, MIPS_loop = 0x4081,
    format_label = 0x4101, function_template = 0x4102, class_template = 0x4103, GNU_BINCL = 0x4104,
    GNU_EINCL = 0x4105, GNU_template_template_param = 0x4106, GNU_template_parameter_pack = 0x4107,
    GNU_formal_parameter_pack = 0x4108, GNU_call_site = 0x4109, GNU_call_site_parameter = 0x410a,
    APPLE_property = 0x4200, SUN_function_template = 0x4201, SUN_class_template = 0x4202,
    SUN_struct_template = 0x4203, SUN_union_template = 0x4204, SUN_indirect_inheritance = 0x4205,
    SUN_codeflags = 0x4206, SUN_memop_info = 0x4207, SUN_omp_child_func = 0x4208,
    SUN_rtti_descriptor = 0x4209, SUN_dtor_info = 0x420a, SUN_dtor = 0x420b,
    SUN_f90_interface = 0x420c, SUN_fortran_vax_structure = 0x420d, SUN_hi = 0x42ff,
    LLVM_ptrauth_type = 0x4300, ALTIUM_circ_type = 0x5101, ALTIUM_mwa_circ_type = 0x5102,
    ALTIUM_rev_carry_type = 0x5103, ALTIUM_rom = 0x5111, LLVM_annotation = 0x6000,
    GHS_namespace = 0x8004, GHS_using_namespace = 0x8005, GHS_using_declaration = 0x8006,
    GHS_template_templ_param = 0x8007, UPC_shared_type = 0x8765, UPC_strict_type = 0x8766,
    UPC_relaxed = 0x8767, PGI_kanji_type = 0xa000, PGI_interface_block = 0xa020,
    BORLAND_property = 0xb000, BORLAND_Delphi_string = 0xb001,
    BORLAND_Delphi_dynamic_array = 0xb002, BORLAND_Delphi_set = 0xb003,
    BORLAND_Delphi_variant = 0xb004,
}

names! {
    ENCODINGS encoding "DW_ATE_":
    address = 0x1, boolean = 0x2, complex_float = 0x3, float = 0x4, signed = 0x5, signed_char = 0x6,
    unsigned = 0x7, unsigned_char = 0x8, imaginary_float = 0x9, packed_decimal = 0xa,
    numeric_string = 0xb, edited = 0xc, signed_fixed = 0xd, unsigned_fixed = 0xe,
    decimal_float = 0xf, UTF = 0x10, UCS = 0x11, ASCII = 0x12, HP_complex_float = 0x81,
    HP_float128 = 0x82, HP_complex_float128 = 0x83, HP_floathpintel = 0x84,
    HP_imaginary_float90 = 0x85, HP_imaginary_float128 = 0x86,
}

names! {
    LANGUAGES language "DW_LANG_":
    C89 = 0x1, C = 0x2, Ada83 = 0x3, C_plus_plus = 0x4, Cobol74 = 0x5, Cobol85 = 0x6,
    Fortran77 = 0x7, Fortran90 = 0x8, Pascal83 = 0x9, Modula2 = 0xa, Java = 0xb, C99 = 0xc,
    Ada95 = 0xd, Fortran95 = 0xe, PLI = 0xf, ObjC = 0x10, ObjC_plus_plus = 0x11, UPC = 0x12,
    D = 0x13, Python = 0x14, OpenCL = 0x15, Go = 0x16, Modula3 = 0x17, Haskell = 0x18,
    C_plus_plus_03 = 0x19, C_plus_plus_11 = 0x1a, OCaml = 0x1b, Rust = 0x1c, C11 = 0x1d,
    Swift = 0x1e, Julia = 0x1f, Dylan = 0x20, C_plus_plus_14 = 0x21, Fortran03 = 0x22,
    Fortran08 = 0x23, RenderScript = 0x24, BLISS = 0x25, Kotlin = 0x26, Zig = 0x27, Crystal = 0x28,
    C_plus_plus_17 = 0x2a, C_plus_plus_20 = 0x2b, C17 = 0x2c, Fortran18 = 0x2d, Ada2005 = 0x2e,
    Ada2012 = 0x2f, HIP = 0x30, Assembly = 0x31, C_sharp = 0x32, Mojo = 0x33, GLSL = 0x34,
    GLSL_ES = 0x35, HLSL = 0x36, OpenCL_CPP = 0x37, CPP_for_OpenCL = 0x38, SYCL = 0x39,
    Metal = 0x3d, Ruby = 0x40, Move = 0x41, Hylo = 0x42, Mips_Assembler = 0x8001,
    GOOGLE_RenderScript = 0x8e57, BORLAND_Delphi = 0xb000,
}

names! {
    LANGUAGE_NAMES language_name "DW_LNAME_":
    Ada = 0x1, BLISS = 0x2, C = 0x3, C_plus_plus = 0x4, Cobol = 0x5, Crystal = 0x6, D = 0x7,
    Dylan = 0x8, Fortran = 0x9, Go = 0xa, Haskell = 0xb, Java = 0xc, Julia = 0xd, Kotlin = 0xe,
    Modula2 = 0xf, Modula3 = 0x10, ObjC = 0x11, ObjC_plus_plus = 0x12, OCaml = 0x13,
    OpenCL_C = 0x14, Pascal = 0x15, PLI = 0x16, Python = 0x17, RenderScript = 0x18, Rust = 0x19,
    Swift = 0x1a, UPC = 0x1b, Zig = 0x1c, Assembly = 0x1d, C_sharp = 0x1e, Mojo = 0x1f, GLSL = 0x20,
    GLSL_ES = 0x21, HLSL = 0x22, OpenCL_CPP = 0x23, CPP_for_OpenCL = 0x24, SYCL = 0x25, Ruby = 0x26,
    Move = 0x27, Hylo = 0x28, HIP = 0x29, Metal = 0x2c,
}

names! {
    LANGUAGE_DIALECTS language_dialect "DW_LLVM_LANG_DIALECT_":
    simt = 0x1, tile = 0x2,
}

names! {
    CALLING_CONVENTIONS calling_convention "DW_CC_":
    normal = 0x1, program = 0x2, nocall = 0x3, pass_by_reference = 0x4, pass_by_value = 0x5,
    GNU_renesas_sh = 0x40, GNU_borland_fastcall_i386 = 0x41, BORLAND_safecall = 0xb0,
    BORLAND_stdcall = 0xb1, BORLAND_pascal = 0xb2, BORLAND_msfastcall = 0xb3,
    BORLAND_msreturn = 0xb4, BORLAND_thiscall = 0xb5, BORLAND_fastcall = 0xb6,
    LLVM_vectorcall = 0xc0, LLVM_Win64 = 0xc1, LLVM_X86_64SysV = 0xc2, LLVM_AAPCS = 0xc3,
    LLVM_AAPCS_VFP = 0xc4, LLVM_IntelOclBicc = 0xc5, LLVM_SpirFunction = 0xc6,
    LLVM_DeviceKernel = 0xc7, LLVM_Swift = 0xc8, LLVM_PreserveMost = 0xc9, LLVM_PreserveAll = 0xca,
    LLVM_X86RegCall = 0xcb, LLVM_M68kRTD = 0xcc, LLVM_PreserveNone = 0xcd,
    LLVM_RISCVVectorCall = 0xce, LLVM_SwiftTail = 0xcf, LLVM_RISCVVLSCall = 0xd0,
    GDB_IBM_OpenCL = 0xff,
}

names! {
    OPERATIONS op "DW_":
    OP_addr = 0x3, OP_deref = 0x6, OP_const1u = 0x8, OP_const1s = 0x9, OP_const2u = 0xa,
    OP_const2s = 0xb, OP_const4u = 0xc, OP_const4s = 0xd, OP_const8u = 0xe, OP_const8s = 0xf,
    OP_constu = 0x10, OP_consts = 0x11, OP_dup = 0x12, OP_drop = 0x13, OP_over = 0x14,
    OP_pick = 0x15, OP_swap = 0x16, OP_rot = 0x17, OP_xderef = 0x18, OP_abs = 0x19, OP_and = 0x1a,
    OP_div = 0x1b, OP_minus = 0x1c, OP_mod = 0x1d, OP_mul = 0x1e, OP_neg = 0x1f, OP_not = 0x20,
    OP_or = 0x21, OP_plus = 0x22, OP_plus_uconst = 0x23, OP_shl = 0x24, OP_shr = 0x25,
    OP_shra = 0x26, OP_xor = 0x27, OP_bra = 0x28, OP_eq = 0x29, OP_ge = 0x2a, OP_gt = 0x2b,
    OP_le = 0x2c, OP_lt = 0x2d, OP_ne = 0x2e, OP_skip = 0x2f, OP_lit0 = 0x30, OP_lit1 = 0x31,
    OP_lit2 = 0x32, OP_lit3 = 0x33, OP_lit4 = 0x34, OP_lit5 = 0x35, OP_lit6 = 0x36, OP_lit7 = 0x37,
    OP_lit8 = 0x38, OP_lit9 = 0x39, OP_lit10 = 0x3a, OP_lit11 = 0x3b, OP_lit12 = 0x3c,
    OP_lit13 = 0x3d, OP_lit14 = 0x3e, OP_lit15 = 0x3f, OP_lit16 = 0x40, OP_lit17 = 0x41,
    OP_lit18 = 0x42, OP_lit19 = 0x43, OP_lit20 = 0x44, OP_lit21 = 0x45, OP_lit22 = 0x46,
    OP_lit23 = 0x47, OP_lit24 = 0x48, OP_lit25 = 0x49, OP_lit26 = 0x4a, OP_lit27 = 0x4b,
    OP_lit28 = 0x4c, OP_lit29 = 0x4d, OP_lit30 = 0x4e, OP_lit31 = 0x4f, OP_reg0 = 0x50,
    OP_reg1 = 0x51, OP_reg2 = 0x52, OP_reg3 = 0x53, OP_reg4 = 0x54, OP_reg5 = 0x55, OP_reg6 = 0x56,
    OP_reg7 = 0x57, OP_reg8 = 0x58, OP_reg9 = 0x59, OP_reg10 = 0x5a, OP_reg11 = 0x5b,
    OP_reg12 = 0x5c, OP_reg13 = 0x5d, OP_reg14 = 0x5e, OP_reg15 = 0x5f, OP_reg16 = 0x60,
    OP_reg17 = 0x61, OP_reg18 = 0x62, OP_reg19 = 0x63, OP_reg20 = 0x64, OP_reg21 = 0x65,
    OP_reg22 = 0x66, OP_reg23 = 0x67, OP_reg24 = 0x68, OP_reg25 = 0x69, OP_reg26 = 0x6a,
    OP_reg27 = 0x6b, OP_reg28 = 0x6c, OP_reg29 = 0x6d, OP_reg30 = 0x6e, OP_reg31 = 0x6f,
    OP_breg0 = 0x70, OP_breg1 = 0x71, OP_breg2 = 0x72, OP_breg3 = 0x73, OP_breg4 = 0x74,
    OP_breg5 = 0x75, OP_breg6 = 0x76, OP_breg7 = 0x77, OP_breg8 = 0x78, OP_breg9 = 0x79,
    OP_breg10 = 0x7a, OP_breg11 = 0x7b, OP_breg12 = 0x7c, OP_breg13 = 0x7d, OP_breg14 = 0x7e,
    OP_breg15 = 0x7f, OP_breg16 = 0x80, OP_breg17 = 0x81, OP_breg18 = 0x82, OP_breg19 = 0x83,
    OP_breg20 = 0x84, OP_breg21 = 0x85, OP_breg22 = 0x86, OP_breg23 = 0x87, OP_breg24 = 0x88,
    OP_breg25 = 0x89, OP_breg26 = 0x8a, OP_breg27 = 0x8b, OP_breg28 = 0x8c, OP_breg29 = 0x8d,
    OP_breg30 = 0x8e, OP_breg31 = 0x8f, OP_regx = 0x90, OP_fbreg = 0x91, OP_bregx = 0x92,
    OP_piece = 0x93, OP_deref_size = 0x94, OP_xderef_size = 0x95, OP_nop = 0x96,
    OP_push_object_address = 0x97, OP_call2 = 0x98, OP_call4 = 0x99, OP_call_ref = 0x9a,
    OP_form_tls_address = 0x9b, OP_call_frame_cfa = 0x9c, OP_bit_piece = 0x9d,
    OP_implicit_value = 0x9e, OP_stack_value = 0x9f, OP_implicit_pointer = 0xa0, OP_addrx = 0xa1,
    OP_constx = 0xa2, OP_entry_value = 0xa3, OP_const_type = 0xa4, OP_regval_type = 0xa5,
    OP_deref_type = 0xa6, OP_xderef_type = 0xa7, OP_convert = 0xa8, OP_reinterpret = 0xa9,
    OP_GNU_push_tls_address = 0xe0, OP_HP_is_value = 0xe1, OP_HP_fltconst4 = 0xe2,
    OP_HP_fltconst8 = 0xe3, OP_HP_mod_range = 0xe4, OP_HP_unmod_range = 0xe5, OP_HP_tls = 0xe6,
    OP_INTEL_bit_piece = 0xe8, OP_WASM_location = 0xed, OP_WASM_location_int = 0xee,
    OP_APPLE_uninit = 0xf0, OP_GNU_implicit_pointer = 0xf2, OP_GNU_entry_value = 0xf3,
    OP_PGI_omp_thread_num = 0xf8, OP_GNU_addr_index = 0xfb, OP_GNU_const_index = 0xfc,
    OP_LLVM_user = 0xe9, OP_LLVM_fragment = 0x1000, OP_LLVM_convert = 0x1001,
    OP_LLVM_tag_offset = 0x1002, OP_LLVM_entry_value = 0x1003, OP_LLVM_implicit_pointer = 0x1004,
    OP_LLVM_arg = 0x1005, OP_LLVM_extract_bits_sext = 0x1006, OP_LLVM_extract_bits_zext = 0x1007,
}

names! {
    ENUM_KINDS enum_kind "DW_APPLE_ENUM_KIND_":
    Closed = 0x0, Open = 0x1,
}

names! {
    MACRO_KINDS macro_kind "DW_MACINFO_":
    define = 0x1, undef = 0x2, start_file = 0x3, end_file = 0x4, vendor_ext = 0xff,
}

names! {
    CHECKSUM_KINDS checksum_kind "CSK_":
    MD5 = 1, SHA1 = 2, SHA256 = 3,
}

names! {
    EMISSION_KINDS emission_kind "":
    NoDebug = 0, FullDebug = 1, LineTablesOnly = 2, DebugDirectivesOnly = 3,
}

names! {
    NAME_TABLE_KINDS name_table_kind "":
    Default = 0, GNU = 1, None = 2, Apple = 3,
}

names! {
    FIXED_POINT_KINDS fixed_point_kind "":
    Binary = 0, Decimal = 1, Rational = 2,
}

names! {
    FLAGS flag "DIFlag":
    Zero = 0x0, Private = 0x1, Protected = 0x2, Public = 0x3, FwdDecl = 0x4, AppleBlock = 0x8,
    ReservedBit4 = 0x10, Virtual = 0x20, Artificial = 0x40, Explicit = 0x80, Prototyped = 0x100,
    ObjcClassComplete = 0x200, ObjectPointer = 0x400, Vector = 0x800, StaticMember = 0x1000,
    LValueReference = 0x2000, RValueReference = 0x4000, ExportSymbols = 0x8000,
    SingleInheritance = 0x10000, MultipleInheritance = 0x20000, VirtualInheritance = 0x30000,
    IntroducedVirtual = 0x40000, BitField = 0x80000, NoReturn = 0x100000,
    TypePassByValue = 0x400000, TypePassByReference = 0x800000, EnumClass = 0x1000000,
    Thunk = 0x2000000, NonTrivial = 0x4000000, BigEndian = 0x8000000, LittleEndian = 0x10000000,
    AllCallsDescribed = 0x20000000, NameIsSimplified = 0x40000000, IndirectVirtualBase = 0x24,
}

names! {
    SUBPROGRAM_FLAGS subprogram_flag "DISPFlag":
    Zero = 0x0, Virtual = 0x1, PureVirtual = 0x2, LocalToUnit = 0x4, Definition = 0x8,
    Optimized = 0x10, Pure = 0x20, Elemental = 0x40, Recursive = 0x80, MainSubprogram = 0x100,
    Deleted = 0x200, ObjCDirect = 0x800,
}

/// How many arguments follow `operation` in a `!DIExpression`.
pub fn argument_count(operation: u64) -> usize {
    match u32::try_from(operation).unwrap_or(0) {
        op::OP_LLVM_convert
        | op::OP_LLVM_fragment
        | op::OP_LLVM_extract_bits_sext
        | op::OP_LLVM_extract_bits_zext
        | op::OP_bregx => 2,
        op::OP_constu
        | op::OP_consts
        | op::OP_deref_size
        | op::OP_plus_uconst
        | op::OP_LLVM_tag_offset
        | op::OP_LLVM_entry_value
        | op::OP_LLVM_arg
        | op::OP_regx
        | op::OP_breg0..=op::OP_breg31 => 1,
        _ => 0,
    }
}

/// Splits an expression into operations, each with its arguments; the last may be cut short.
pub fn operations(mut expression: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || {
        let len = 1 + argument_count(*expression.first()?);
        expression.split_off(..len.min(expression.len()))
    })
}

/// The offset and size, in bits, of the part of its variable that an expression describes.
pub fn fragment(expression: &[u64]) -> Option<(u64, u64)> {
    match *operations(expression).last()? {
        [operation, offset, size] if operation == u64::from(op::OP_LLVM_fragment) => {
            Some((offset, size))
        }
        _ => None,
    }
}

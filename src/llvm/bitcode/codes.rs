//! The numbers that LLVM gives to blocks and records. Those that no release since 14 writes are
//! left out, and so are refused as unknown.

macro_rules! codes {
    ($($name:ident = $code:literal,)*) => { $(pub const $name: u64 = $code;)* };
}

/// The kinds of block.
pub mod block {
    codes! {
        INFO = 0, MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11,
        FUNCTION = 12, IDENTIFICATION = 13, NAMES = 14, METADATA = 15, ATTACHMENTS = 16, TYPES = 17,
        USE_LISTS = 18, SUMMARY_MODULES = 19, THIN_SUMMARY = 20, BUNDLE_TAGS = 21,
        METADATA_KINDS = 22, STRINGS = 23, FULL_SUMMARY = 24, SYNC_SCOPES = 26,
    }

    /// Every id that is known is below this.
    pub const COUNT: usize = 27;
}

/// The records of a module.
pub mod module {
    codes! {
        VERSION = 1, TRIPLE = 2, DATA_LAYOUT = 3, ASM = 4, SECTION = 5, VARIABLE = 7, FUNCTION = 8,
        COLLECTOR = 11, COMDAT = 12, NAMES_OFFSET = 13, ALIAS = 14, SOURCE_FILENAME = 16, HASH = 17,
        IFUNC = 18, ASM_PROPERTY = 19, GUIDS = 20,
    }
}

/// The records of the table of types.
pub mod ty {
    codes! {
        COUNT = 1, VOID = 2, FLOAT = 3, DOUBLE = 4, LABEL = 5, OPAQUE = 6, INTEGER = 7,
        TYPED_POINTER = 8, HALF = 10, ARRAY = 11, VECTOR = 12, X86_FP80 = 13, FP128 = 14,
        PPC_FP128 = 15, METADATA = 16, X86_MMX = 17, STRUCT = 18, NAME = 19, NAMED_STRUCT = 20,
        FUNCTION = 21, TOKEN = 22, BFLOAT = 23, X86_AMX = 24, POINTER = 25, TARGET = 26, BYTE = 27,
    }
}

/// The records of a block of constants.
pub mod constant {
    codes! {
        SET_TYPE = 1, NULL = 2, UNDEF = 3, INTEGER = 4, WIDE_INTEGER = 5, FLOAT = 6, AGGREGATE = 7,
        STRING = 8, C_STRING = 9, BINARY = 10, CAST = 11, PLAIN_GEP = 12, SELECT = 13,
        EXTRACT_ELEMENT = 14, INSERT_ELEMENT = 15, SHUFFLE = 16, COMPARE = 17,
        RESIZING_SHUFFLE = 19, INBOUNDS_GEP = 20, BLOCK_ADDRESS = 21, DATA = 22, MARKED_GEP = 24,
        UNARY = 25, POISON = 26, DSO_LOCAL_EQUIVALENT = 27, NO_CFI = 29, ASM = 30, RANGED_GEP = 31,
        GEP = 32, PTRAUTH = 33, LONG_PTRAUTH = 34, BYTE = 35, WIDE_BYTE = 36,
    }
}

/// The records of a block of metadata.
pub mod md {
    codes! {
        VALUE = 2, TUPLE = 3, NAME = 4, DISTINCT_TUPLE = 5, LOCATION = 7, NAMED = 10, GENERIC = 12,
        SUBRANGE = 13, ENUMERATOR = 14, BASIC_TYPE = 15, FILE = 16, DERIVED_TYPE = 17,
        COMPOSITE_TYPE = 18, SUBROUTINE_TYPE = 19, COMPILE_UNIT = 20, SUBPROGRAM = 21,
        LEXICAL_BLOCK = 22, LEXICAL_BLOCK_FILE = 23, NAMESPACE = 24, TEMPLATE_TYPE = 25,
        TEMPLATE_VALUE = 26, GLOBAL_VARIABLE = 27, LOCAL_VARIABLE = 28, EXPRESSION = 29,
        OBJC_PROPERTY = 30, IMPORTED_ENTITY = 31, MODULE = 32, MACRO = 33, MACRO_FILE = 34,
        STRINGS = 35, GLOBAL_ATTACHMENTS = 36, GLOBAL_VARIABLE_EXPRESSION = 37, INDEX_OFFSET = 38,
        INDEX = 39, LABEL = 40, STRING_TYPE = 41, COMMON_BLOCK = 44, GENERIC_SUBRANGE = 45,
        ARG_LIST = 46, ASSIGN_ID = 47, SUBRANGE_TYPE = 48, FIXED_POINT_TYPE = 49,
    }
}

/// The records of a function.
pub mod inst {
    codes! {
        BLOCK_COUNT = 1, BINARY = 2, CAST = 3, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7, SHUFFLE = 8,
        RET = 10, BR = 11, SWITCH = 12, INVOKE = 13, UNREACHABLE = 15, PHI = 16, ALLOCA = 19,
        LOAD = 20, VA_ARG = 23, EXTRACT_VALUE = 26, INSERT_VALUE = 27, COMPARE = 28, SELECT = 29,
        INDIRECT_BR = 31, SAME_LOCATION = 33, CALL = 34, LOCATION = 35, FENCE = 36, RESUME = 39,
        ATOMIC_LOAD = 41, GEP = 43, STORE = 44, ATOMIC_STORE = 45, CMPXCHG = 46, LANDING_PAD = 47,
        CLEANUP_RET = 48, CATCH_RET = 49, CATCH_PAD = 50, CLEANUP_PAD = 51, CATCH_SWITCH = 52,
        BUNDLE = 55, UNARY = 56, CALL_BR = 57, FREEZE = 58, ATOMIC_RMW = 59,
        BLOCK_ADDRESS_USERS = 60, DEBUG_VALUE = 61, DEBUG_DECLARE = 62, DEBUG_ASSIGN = 63,
        DEBUG_PLAIN_VALUE = 64, DEBUG_LABEL = 65, DEBUG_DECLARE_VALUE = 66,
    }
}

//! The names in the carrier: what `--lossless` writes beside the dialect, and `export` restores.
//!
//! This is a stored format, which `docs/lossless.md` describes. A change that an older `export`
//! would misread needs a new [`VERSION`].

pub const VERSION: i64 = 1;

/// Starts the name of each operation. A stand-in for an instruction goes on with LLVM's opcode.
pub const OPERATION_PREFIX: &str = "llvm.ll2mlir.";

/// Starts the name of each discardable attribute, and of each struct that stands for another type.
pub const PREFIX: &str = "ll2mlir.";

/// The first word of a string that a place is fused with, to say what its `!DILocation` has more.
pub const LOCATION_MARK: &str = "ll2mlir";

macro_rules! names {
    ($prefix:literal; $($(#[$doc:meta])* $name:ident = $text:literal;)*) => {
        $($(#[$doc])* pub const $name: &str = concat!($prefix, $text);)*
    };
}

pub mod operation {
    names! { "llvm.ll2mlir.";
        NEEDS_EXPORT = "needs_export";
        NODES = "nodes";
        SYMBOL = "symbol";
        CONSTANT = "constant";
        RECORD = "record";
        PHI = "phi";
        BLOCK_TAG = "blocktag";
    }
}

/// Discardable attributes, which any operation may have.
pub mod cargo {
    names! { "ll2mlir.";
        FLAGS = "flags";
        TAIL = "tail";
        ATTRIBUTES = "attrs";
        PARAMETERS = "params";
        RESULT = "result";
        METADATA = "metadata";
        /// Which nodes are meant, where several have one attribute.
        EXACT = "exact";
        /// The function that the hints on an operation hold in.
        OWNER = "owner";
        EXPECTED = "expected";
        IN_RANGE = "inrange";
        /// That an operation on constants is no constant expression.
        INSTRUCTION = "instruction";
        /// A number for a result, by which a debug record that it does not dominate names it.
        VALUE = "value";
        PHI_ORDER = "phi_order";
        /// That a block only stands for the normal edge of an `invoke`.
        EDGE = "edge";

        NAMELESS = "nameless";
        CONVENTION = "convention";
        THREAD_LOCAL = "thread_local";
        DLL_STORAGE = "dll_storage";
        PARTITION = "partition";
        SECTION = "section";
        CODE_MODEL = "code_model";
        SANITIZERS = "sanitizers";
        EXTERNALLY_INITIALIZED = "externally_initialized";
        ADDRESS_SPACE = "address_space";
        PREFERRED_ALIGN = "prefalign";
        PREFIX = "prefix";
        PROLOGUE = "prologue";
        PERSONALITY = "personality";
        TYPE = "type";
        LINKAGE = "linkage";
        CONSTANT = "constant";
        INITIALIZER = "initializer";
        ALIASEE = "aliasee";
        RESOLVER = "resolver";
    }
}

/// The attributes of the carrier's own operations, and the keys of its dictionaries.
pub mod key {
    names! { "";
        VERSION = "version";
        SOURCE_FILENAME = "source_filename";
        INFERRED_LAYOUT = "inferred_layout";
        ASM_TARGETS = "asm_targets";
        NAMED = "named";
        NODES = "nodes";
        SYMBOL = "symbol";
        VALUE = "value";
        TAG = "tag";

        OPCODE = "opcode";
        OPERANDS = "operands";
        OWN_RESULT = "own_result";
        PREDICATE = "predicate";
        ELEMENT = "element";
        ALIGN = "align";
        ORDERING = "ordering";
        FAILURE_ORDERING = "failure_ordering";
        RMW = "rmw";
        SYNC_SCOPE = "sync_scope";
        TO_CALLER = "to_caller";
        SIGNATURE = "signature";
        BUNDLES = "bundles";
        METADATA = "metadata";
        LOCAL = "local";
        LATE = "late";
        TYPE = "type";

        KIND = "kind";
        VARIABLE = "variable";
        EXPRESSION = "expression";
        LIST = "list";
        ASSIGN = "assign";
        ADDRESS_EXPRESSION = "address_expression";
        NO_ADDRESS = "no_address";

        OF = "of";
        NODE = "node";
        NUMBER = "number";
        DISTINCT = "distinct";
        ITEMS = "items";
        LINE = "line";
        COLUMN = "column";
        SCOPE = "scope";
        INLINED_AT = "inlinedAt";
        ATOM_GROUP = "atomGroup";
        ATOM_RANK = "atomRank";
        IS_IMPLICIT_CODE = "isImplicitCode";
    }
}

/// Strings that say what kind of constant, operand, node, type or location something is.
pub mod word {
    names! { "";
        BITS = "bits";
        ZERO = "zero";
        UNDEF = "undef";
        POISON = "poison";
        BYTES = "bytes";
        NUMBERS = "numbers";
        AGGREGATE = "aggregate";
        SPLAT = "splat";
        BLOCK_ADDRESS = "blockaddress";
        DSO_LOCAL_EQUIVALENT = "dso_local_equivalent";
        NO_CFI = "no_cfi";
        PTRAUTH = "ptrauth";
        ASM = "asm";

        LABEL = "label";
        LOCATION = "DILocation";

        NAMED = "named";
        NAMELESS = "nameless";
        BYTE = "byte";
        VECTOR = "vector";
        SCALABLE = "scalable";
        X86_AMX = "x86_amx";

        DISTINCT = "distinct";
        ATOM = "atom";
        IMPLICIT = "implicit";
    }
}

//! The stable codes of errors and warnings.

use crate::vocabulary::vocabulary;

vocabulary! {
    /// Users name these in `--deny` and `--allow`, so a spelling never changes.
    Code {
        /// The input is text in another language, or a file with no bitcode or with several modules.
        WrongFormat = "wrong-format";
        /// The bitcode is cut short or corrupt, or has a record of a later LLVM.
        InvalidBitcode = "invalid-bitcode";
        /// The text does not follow the grammar.
        Syntax = "syntax";
        /// The input is past a stated limit.
        Limit = "limit";
        /// A name is used and never defined.
        Undefined = "undefined";
        /// A name is defined twice.
        Redefined = "redefined";
        /// A value has the wrong type for its use.
        TypeMismatch = "type-mismatch";
        /// A use is not dominated by its definition.
        Dominance = "dominance";
        /// The module breaks another rule of LLVM IR.
        InvalidIr = "invalid-ir";
        /// The dialect has no form for a construct.
        Unsupported = "unsupported";
        /// ll2mlir itself went wrong.
        Internal = "internal";
        /// `--unsupported declare` left out a definition.
        DeclaredOnly = "declared-only";
        /// An attribute, node or field is unknown, perhaps from a newer LLVM, and is ignored.
        UnknownConstruct = "unknown-construct";
        /// Malformed debug info is dropped.
        InvalidDebugInfo = "invalid-debug-info";
        /// A debug record is dropped.
        DroppedIntrinsic = "dropped-intrinsic";
        /// An attribute that can change what the program does is lost.
        LostAttribute = "lost-attribute";
        /// An operand bundle is lost.
        LostBundle = "lost-bundle";
        /// A property that can change how a symbol is linked or laid out is lost.
        LostSymbolProperty = "lost-symbol-property";
        /// Metadata that can change the generated code's behaviour is lost.
        LostMetadata = "lost-metadata";
        /// Debug info that a debugger would show is lost.
        LostDebugInfo = "lost-debug-info";
        /// A round trip changed something that the translation did not report.
        RoundTrip = "round-trip";
        /// Under `--verify-diagnostics`, the diagnostics are not those that the input expects.
        Expectation = "expectation";
    }
}

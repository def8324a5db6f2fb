//! Makes constants: each once per function or initializer, ahead of all other operations.

use std::mem;

use smallvec::SmallVec;

use super::dense::push_attribute;
use super::leftovers::Leftovers;
use super::number::scalar_bits;
use super::values::{ConstKey, Name};
use super::writer::{Writer, put};
use crate::emit::text::push_int;
use crate::ir::{
    BlockId, ConstExpr, ConstId, ConstKind, Entity, GlobalId, GlobalKind, Op, Type, TypeId, Value,
};
use crate::vocabulary::Linkage;
use crate::vocabulary::release::Feature;

impl Writer<'_> {
    #[inline]
    pub fn constant(&mut self, id: ConstId) -> Name {
        self.once(ConstKey::Input(id), |w| w.make_constant(id))
    }

    /// An integer that the input does not have.
    pub fn integer(&mut self, ty: TypeId, value: i64) -> Name {
        self.once(ConstKey::Int(ty, value), |w| match ty {
            TypeId::I1 => w.define(|w| {
                put!(w, "llvm.mlir.constant(", if value == 0 { "false" } else { "true" }, ") : i1")
            }),
            _ => w.define(|w| put!(w, "llvm.mlir.constant(", value, " : ", ty, ") : ", ty)),
        })
    }

    pub fn poison(&mut self, ty: TypeId) -> Name {
        self.once(ConstKey::Poison(ty), |w| w.define(|w| put!(w, "llvm.mlir.poison : ", ty)))
    }

    #[inline]
    fn once(&mut self, key: ConstKey, make: impl FnOnce(&mut Self) -> Name) -> Name {
        if let Some(&name) = self.values.constants.get(&key) {
            return name;
        }
        let name = make(self);
        self.values.constants.insert(key, name);
        name
    }

    /// Adds a line to the prelude. `put` must not use a constant that has not been made yet.
    fn define(&mut self, put: impl FnOnce(&mut Self)) -> Name {
        let name = self.values.fresh_constant();
        mem::swap(&mut self.text, &mut self.prelude);
        self.start_line(Some(name));
        put(self);
        if self.cx.stock {
            self.put_location(None);
        }
        self.text.push(b'\n');
        mem::swap(&mut self.text, &mut self.prelude);
        name
    }

    /// Recurses no deeper than constants nest in the text.
    fn make_constant(&mut self, id: ConstId) -> Name {
        let constant = &self.module.constants[id];
        let ty = constant.ty;
        let mut attribute = mem::take(&mut self.values.scratch);
        attribute.clear();
        let literal = push_attribute(&mut attribute, self.cx, id)
            .then(|| self.define(|w| put!(w, "llvm.mlir.constant(", &attribute[..], ") : ", ty)));
        self.values.scratch = attribute;
        if let Some(name) = literal {
            return name;
        }
        match &constant.kind {
            ConstKind::Zero if ty == TypeId::TOKEN => {
                self.define(|w| put!(w, "llvm.mlir.none : ", ty))
            }
            ConstKind::Zero => self.zero(ty),
            ConstKind::Undef => self.define(|w| put!(w, "llvm.mlir.undef : ", ty)),
            ConstKind::Poison => self.poison(ty),
            ConstKind::Global(global) => self.address_of(*global, ty),
            ConstKind::Aggregate(elements) => self.aggregate(ty, elements),
            ConstKind::Splat(element) => self.splat(ty, *element),
            ConstKind::Expr(expr) => self.expression(ty, expr),
            ConstKind::BlockAddress(function, block) => self.block_address(ty, *function, *block),
            ConstKind::DsoLocalEquivalent(function) => self.dso_local_equivalent(ty, *function),
            ConstKind::NoCfi(_) => self.refuse_operand("`no_cfi`"),
            ConstKind::PtrAuth(_) => self.refuse_operand("`ptrauth`"),
            ConstKind::Asm(_) => self.refuse_operand("inline assembly that is not simply called"),
            // Of these, only a `ppc_fp128` is not an attribute.
            ConstKind::Int(_)
            | ConstKind::WideInt(_)
            | ConstKind::Bytes(_)
            | ConstKind::Numbers(_)
            | ConstKind::Float(_) => {
                let Some(bits @ 1..) = scalar_bits(&constant.kind) else { return self.zero(ty) };
                // The larger of the two doubles comes first in memory, whatever the byte order.
                let bits = if self.cx.layout.big_endian { bits.rotate_left(64) } else { bits };
                let integer = self.define(|w| {
                    put!(w, "llvm.mlir.constant(");
                    push_int(&mut w.text, bits as i128);
                    put!(w, " : i128) : i128");
                });
                self.define(|w| put!(w, "llvm.bitcast ", integer, " : i128 to ", ty))
            }
        }
    }

    fn zero(&mut self, ty: TypeId) -> Name {
        if self.cx.unknown_target(ty).is_some() {
            self.refuse("`zeroinitializer` of this target type");
        }
        self.define(|w| put!(w, "llvm.mlir.zero : ", ty))
    }

    fn address_of(&mut self, global: GlobalId, ty: TypeId) -> Name {
        if let Some(aliasee) = self.cx.replaced_alias(global) {
            let holder = self.module.globals[self.global].name.text();
            if matches!(holder, Some(b"llvm.used" | b"llvm.compiler.used")) {
                // Such a list says that assembly or the linker needs the symbol itself.
                self.refuse("an alias that must be kept");
            }
            return self.replacement(aliasee);
        }
        let in_initializer = self.module.globals[self.global].function().is_none();
        let is_ifunc = || self.cx.has(Feature::IFuncs) && self.cx.resolver(global).is_some();
        if in_initializer && is_ifunc() && !self.cx.left_out[global] {
            // The exporter crashes: it makes ifuncs after it has evaluated initializers.
            self.refuse("the address of an ifunc in an initializer");
        }
        if matches!(self.module.globals[self.global].kind, GlobalKind::Alias(_))
            && self.cx.alias_chain(global).any(|link| self.cx.left_out[link])
        {
            self.refuse("an alias of a declaration");
        }
        if self.cx.is_displaced(global) {
            let space = self.cx.layout.program_address_space;
            let actual = self
                .define(|w| put!(w, "llvm.mlir.addressof ", global, " : !llvm.ptr<", space, ">"));
            return self.define(|w| {
                put!(w, "llvm.addrspacecast ", actual, " : !llvm.ptr<", space, "> to ", ty)
            });
        }
        self.define(|w| put!(w, "llvm.mlir.addressof ", global, " : ", ty))
    }

    /// What stands for an alias that the release cannot hold. Such aliases can chain to any length.
    fn replacement(&mut self, aliasee: ConstId) -> Name {
        const LONGEST_CHAIN: u32 = 16;
        if self.values.alias_depth == LONGEST_CHAIN {
            return self.refuse_operand("a long chain of aliases");
        }
        self.values.alias_depth += 1;
        let name = self.constant(aliasee);
        self.values.alias_depth -= 1;
        name
    }

    fn dso_local_equivalent(&mut self, ty: TypeId, function: GlobalId) -> Name {
        if !self.cx.has(Feature::DsoLocalEquivalent) {
            self.refuse("`dso_local_equivalent`");
        } else if self.cx.is_displaced(function) {
            self.refuse("`dso_local_equivalent` outside the program's address space");
        } else if self.cx.resolver(function).is_some()
            || self.module.globals[function].properties.linkage == Linkage::ExternWeak
        {
            self.refuse("`dso_local_equivalent` of an ifunc or an `extern_weak` function");
        }
        self.define(|w| put!(w, "llvm.dso_local_equivalent ", function, " : ", ty))
    }

    /// Without the operation, a block's address is its number, and `indirectbr` a switch on that.
    fn block_address(&mut self, ty: TypeId, function: GlobalId, block: BlockId) -> Name {
        if self.cx.left_out[function] {
            return self.refuse_operand("the address of a block of a declaration");
        }
        if self.cx.is_displaced(function) {
            self.refuse("`blockaddress` outside the program's address space");
        }
        if !self.cx.has(Feature::BlockAddresses) {
            self.findings.ledger.lose("blockaddress", "constant", self.left.offset);
            let number = self.integer(TypeId::I64, block.index() as i64);
            return self.define(|w| put!(w, "llvm.inttoptr ", number, " : i64 to ", ty));
        }
        // The exporter holds its place with a global variable, which must have its type.
        if self.cx.layout.global_address_space != self.cx.layout.program_address_space {
            self.refuse("`blockaddress` where variables have another address space than code");
        }
        self.define(|w| {
            put!(
                w,
                "llvm.blockaddress <function = ",
                function,
                ", tag = <id = ",
                block.index(),
                ">> : ",
                ty
            )
        })
    }

    /// Inserts the elements one by one. By default those that are zero cost nothing.
    fn aggregate(&mut self, ty: TypeId, elements: &[ConstId]) -> Name {
        let constants = &self.module.constants;
        let is_vector = matches!(self.module.types[ty], Type::Vector { .. });
        let from_zero =
            !self.cx.stock && elements.iter().any(|&element| constants[element].is_zero());
        let inserted = elements
            .iter()
            .enumerate()
            .filter(|&(_, &element)| !(from_zero && constants[element].is_zero()));
        if self.cx.stock {
            elements.iter().rev().for_each(|&element| _ = self.constant(element));
        }
        let base = if from_zero { "llvm.mlir.zero : " } else { "llvm.mlir.undef : " };
        let mut whole = self.define(|w| put!(w, base, ty));
        for (position, &element) in inserted {
            let element = self.constant(element);
            whole = if is_vector {
                self.insert_element(ty, whole, element, position)
            } else {
                self.define(|w| {
                    put!(w, "llvm.insertvalue ", element, ", ", whole, "[", position, "] : ", ty)
                })
            };
        }
        whole
    }

    fn insert_element(&mut self, ty: TypeId, vector: Name, element: Name, position: usize) -> Name {
        let index = self.integer(TypeId::I32, position as i64);
        self.define(|w| {
            put!(w, "llvm.insertelement ", element, ", ", vector, "[", index, " : i32] : ", ty)
        })
    }

    /// A vector of one element that is not a number.
    fn splat(&mut self, ty: TypeId, element: ConstId) -> Name {
        let (element, empty) = (self.constant(element), self.poison(ty));
        let first = self.insert_element(ty, empty, element, 0);
        self.define(|w| {
            put!(w, "llvm.shufflevector ", first, ", ", empty, " ");
            w.put_uniform_mask(ty, 0);
            put!(w, " : ", ty);
        })
    }

    fn expression(&mut self, ty: TypeId, expr: &ConstExpr) -> Name {
        let operands: SmallVec<[Value; 4]> =
            expr.operands.iter().map(|&operand| Value::Const(operand)).collect();
        let used = match expr.op {
            Op::ExtractValue => 1,
            Op::ShuffleVector | Op::InsertValue => 2,
            _ => operands.len(),
        };
        let inline = match expr.op {
            Op::Gep { element } => self.inline_indices(element, &operands[1..]),
            _ => SmallVec::new(),
        };
        for position in (0..used).rev() {
            if position == 0 || inline.get(position - 1).is_none_or(Option::is_none) {
                self.name_of(operands[position]);
            }
        }
        // This can run in the middle of an instruction, whose state must outlast it.
        let own = Leftovers::new("constant", self.left.offset, expr.flags, &[]);
        let outer = (mem::replace(&mut self.left, own), mem::take(&mut self.dict));
        let name = self.define(|w| {
            w.pure_operation(expr.op, ty, &operands);
            if !w.cx.stock {
                w.put_location(None);
            }
        });
        if expr.in_range.is_some() {
            self.lose("inrange", None);
        }
        self.count_leftovers();
        (self.left, self.dict) = outer;
        name
    }
}

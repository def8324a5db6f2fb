//! Sizes and alignments, as a module's `target datalayout` gives them.

use rustc_hash::FxHashMap;

use super::{Align, Fields, Module, TargetType, Type, TypeId, Types, printable};

/// How a sized type lies in memory. The sizes of a scalable type are for a `vscale` of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeLayout {
    /// Saturates.
    pub bits: u64,
    /// The alignment that the ABI demands.
    pub align: Align,
    pub preferred: Align,
    pub scalable: bool,
}

impl TypeLayout {
    /// That of a `cmpxchg` or `atomicrmw` that states none.
    pub fn atomic_align(self) -> Align {
        Align::from_bytes(self.store_size()).unwrap_or(Align(0))
    }

    /// The bytes that a store may overwrite.
    pub fn store_size(self) -> u64 {
        self.bits.div_ceil(8)
    }

    /// The bytes from one element of an array to the next.
    pub fn size(self) -> u64 {
        round_up(self.store_size(), self.align)
    }
}

#[derive(Clone, Copy, Debug)]
struct Alignments {
    abi: Align,
    preferred: Align,
}

impl Alignments {
    const fn logs(abi: u8, preferred: u8) -> Self {
        Self { abi: Align(abi), preferred: Align(preferred) }
    }

    /// What a type gets that the layout does not mention.
    fn natural(bits: u64) -> Self {
        let log = bits.div_ceil(8).next_power_of_two().trailing_zeros().min(32) as u8;
        Self::logs(log, log)
    }

    fn of_size(self, bits: u64) -> TypeLayout {
        TypeLayout { bits, align: self.abi, preferred: self.preferred, scalable: false }
    }
}

#[derive(Clone, Copy, Debug)]
struct Pointer {
    bits: u32,
    index_bits: u32,
    alignments: Alignments,
}

/// A parsed layout string. It remembers the aggregates that it has measured, so use it with one
/// table of types, and clone it for each thread.
#[derive(Clone, Debug)]
pub struct DataLayout {
    pub big_endian: bool,
    pub alloca_address_space: u32,
    pub program_address_space: u32,
    pub global_address_space: u32,
    /// The address spaces whose pointers are more than their bits, or not always the same bits.
    pub non_integral_spaces: Vec<u32>,
    /// Whether memory holds part of some pointers beside their bytes, as with CHERI's tags.
    pub has_tagged_memory: bool,
    /// By width in bits.
    integers: std::collections::BTreeMap<u32, Alignments>,
    floats: FxHashMap<u64, Alignments>,
    vectors: FxHashMap<u64, Alignments>,
    /// Vectors of a size that is not listed are aligned as their elements are.
    vectors_follow_elements: bool,
    aggregates: Alignments,
    /// By address space; 0 is always there.
    pointers: FxHashMap<u32, Pointer>,
    /// The address spaces that have names.
    space_names: FxHashMap<Box<[u8]>, u32>,
    measured: FxHashMap<TypeId, Option<TypeLayout>>,
    offsets: FxHashMap<TypeId, Box<[u64]>>,
}

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |bits: u32| (bits, Alignments::natural(bits.into()));
        let pointer = Pointer { bits: 64, index_bits: 64, alignments: Alignments::natural(64) };
        Self {
            big_endian: false,
            alloca_address_space: 0,
            program_address_space: 0,
            global_address_space: 0,
            non_integral_spaces: Vec::new(),
            has_tagged_memory: false,
            integers: [natural(8), natural(16), natural(32), (64, Alignments::logs(2, 3))].into(),
            floats: FxHashMap::default(),
            vectors: FxHashMap::default(),
            vectors_follow_elements: false,
            aggregates: Alignments::logs(0, 3),
            pointers: [(0, pointer)].into_iter().collect(),
            space_names: FxHashMap::default(),
            measured: FxHashMap::default(),
            offsets: FxHashMap::default(),
        }
    }
}

impl DataLayout {
    /// The layout of `module`; LLVM's default if it has none, or a malformed one.
    pub fn of(module: &Module<'_>) -> Self {
        module.data_layout.as_ref().and_then(|text| Self::parse(text).ok()).unwrap_or_default()
    }

    /// The error says what is wrong, and in which part.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut layout = Self::default();
        for spec in text.split(|&byte| byte == b'-').filter(|_| !text.is_empty()) {
            layout.read(spec).map_err(|fault| format!("`{}` {fault}", printable(spec)))?;
        }
        Ok(layout)
    }

    fn read(&mut self, spec: &[u8]) -> Result<(), &'static str> {
        let (&letter, rest) = spec.split_first().ok_or("is empty")?;
        let parts: Vec<&[u8]> = rest.split(|&byte| byte == b':').collect();
        match (letter, &parts[..]) {
            (b'e' | b'E', [b""]) => self.big_endian = letter == b'E',
            (b'v', [b"e"]) => self.vectors_follow_elements = true,
            (b'A', [space]) => self.alloca_address_space = number(space)?,
            (b'P', [space]) => self.program_address_space = number(space)?,
            (b'G', [space]) => self.global_address_space = number(space)?,
            (b'S', [b"0"]) | (b's', _) => {}
            (b'S', &[bits]) | (b'F', [[b'i' | b'n', bits @ ..]]) => _ = alignment(bits)?,
            (b'm', [b"", [b'e' | b'l' | b'o' | b'm' | b'x' | b'w' | b'a']]) => {}
            (b'n', [b"i", spaces @ ..]) => {
                for space in spaces {
                    self.non_integral_spaces.push(width(space)?);
                }
            }
            (b'n', sizes) => sizes.iter().try_for_each(|size| width(size).map(drop))?,
            (b'a', [b"" | b"0", b"0", preferred @ ..]) => {
                self.aggregates = alignments(b"8", preferred)?;
            }
            (b'a', [b"" | b"0", abi, preferred @ ..]) => {
                self.aggregates = alignments(abi, preferred)?;
            }
            (b'i' | b'f' | b'v', [bits, abi, preferred @ ..]) => {
                let (bits, alignments) = (width(bits)?, alignments(abi, preferred)?);
                match letter {
                    b'i' if bits == 8 && alignments.abi != Align(0) => {
                        return Err("must align `i8` to 8 bits");
                    }
                    b'i' => self.integers.insert(bits, alignments),
                    b'f' => self.floats.insert(bits.into(), alignments),
                    _ => self.vectors.insert(bits.into(), alignments),
                };
            }
            (b'p', [space, bits, abi, more @ ..]) if more.len() <= 2 => {
                let bits = width(bits)?;
                let index_bits = more.get(1).map_or(Ok(bits), |index| width(index))?;
                if index_bits > bits {
                    return Err("has an index wider than its pointer");
                }
                let alignments = alignments(abi, &more[..more.len().min(1)])?;
                let space = self.read_pointer_space(space)?;
                self.pointers.insert(space, Pointer { bits, index_bits, alignments });
            }
            _ => return Err("is not a known specification"),
        }
        Ok(())
    }

    /// What follows `p`: flags, a number and a name, each optional.
    fn read_pointer_space(&mut self, text: &[u8]) -> Result<u32, &'static str> {
        let flags = text.iter().take_while(|byte| matches!(byte, b'u' | b'e')).count();
        let (flags, text) = text.split_at(flags);
        let (digits, name) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
        let space = if digits.is_empty() { 0 } else { number(digits)? };
        self.non_integral_spaces.extend(flags.first().map(|_| space));
        self.has_tagged_memory |= flags.contains(&b'e');
        match name {
            [] => {}
            [b'(', name @ .., b')'] => _ = self.space_names.insert(name.into(), space),
            _ => return Err("has a malformed address space"),
        }
        Ok(space)
    }

    /// The address space that `addrspace("name")` means.
    pub fn named_address_space(&self, name: &[u8]) -> Option<u32> {
        match name {
            b"A" => Some(self.alloca_address_space),
            b"G" => Some(self.global_address_space),
            b"P" => Some(self.program_address_space),
            _ => self.space_names.get(name).copied(),
        }
    }

    fn pointer(&self, address_space: u32) -> Pointer {
        *self.pointers.get(&address_space).unwrap_or_else(|| &self.pointers[&0])
    }

    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).bits
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_bits
    }

    /// `None` if `ty` has no size.
    pub fn layout(&mut self, types: &Types<'_>, ty: TypeId) -> Option<TypeLayout> {
        if is_aggregate(&types[ty]) && !self.measured.contains_key(&ty) {
            self.measure_aggregates(types, ty);
        }
        self.known(types, ty)
    }

    /// The byte offset of each field of a sized struct.
    pub fn field_offsets(&mut self, types: &Types<'_>, ty: TypeId) -> Option<&[u64]> {
        self.layout(types, ty)?;
        self.offsets.get(&ty).map(|offsets| &**offsets)
    }

    /// Measures `root` after its parts. A struct that contains itself finds itself unsized.
    fn measure_aggregates(&mut self, types: &Types<'_>, root: TypeId) {
        let mut work = vec![(root, false)];
        while let Some((ty, parts_done)) = work.pop() {
            if parts_done {
                let layout = match types[ty] {
                    Type::Array { len, element } => self.known(types, element).map(|element| {
                        let bits = element.size().saturating_mul(len).saturating_mul(8);
                        TypeLayout { bits, ..element }
                    }),
                    _ => types.fields(ty).and_then(|fields| self.place_fields(types, ty, fields)),
                };
                self.measured.insert(ty, layout);
            } else if is_aggregate(&types[ty]) && !self.measured.contains_key(&ty) {
                self.measured.insert(ty, None);
                work.push((ty, true));
                work.extend(types.members(ty).iter().map(|&part| (part, false)));
            }
        }
    }

    fn place_fields(
        &mut self,
        types: &Types<'_>,
        ty: TypeId,
        fields: &Fields,
    ) -> Option<TypeLayout> {
        let (mut end, mut align, mut scalable) = (0, Align(0), false);
        let mut offsets = Vec::with_capacity(fields.types.len());
        for &field in &fields.types {
            let field = self.known(types, field)?;
            if !fields.packed {
                align = align.max(field.align);
                end = round_up(end, field.align);
            }
            offsets.push(end);
            end = end.saturating_add(field.size());
            scalable |= field.scalable;
        }
        self.offsets.insert(ty, offsets.into());
        Some(TypeLayout {
            bits: round_up(end, align).saturating_mul(8),
            align: if fields.packed { align } else { align.max(self.aggregates.abi) },
            preferred: align.max(self.aggregates.preferred),
            scalable,
        })
    }

    /// The layout of a type that is no aggregate, or one already measured.
    fn known(&self, types: &Types<'_>, ty: TypeId) -> Option<TypeLayout> {
        match &types[ty] {
            Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Function(_) => None,
            Type::X86Amx => Some(Alignments::logs(6, 6).of_size(8192)),
            Type::Int(bits) | Type::Byte(bits) => {
                let next = self.integers.range(bits..).next().or(self.integers.last_key_value());
                Some(next?.1.of_size((*bits).into()))
            }
            Type::Float(kind) => Some(exact_or_natural(&self.floats, kind.bits().into())),
            Type::Ptr(space) => Some(self.pointer_layout(*space)),
            Type::Vector { len, scalable, element } => {
                let element = self.known(types, *element)?;
                let bits = element.bits.saturating_mul((*len).into());
                if self.vectors_follow_elements && !self.vectors.contains_key(&bits) {
                    return Some(TypeLayout { bits, scalable: *scalable, ..element });
                }
                Some(self.vector_layout(bits, *scalable))
            }
            Type::Target(target) => self.target_layout(types, target),
            Type::Array { .. } | Type::Struct(_) | Type::Named(_) => *self.measured.get(&ty)?,
        }
    }

    fn pointer_layout(&self, address_space: u32) -> TypeLayout {
        let pointer = self.pointer(address_space);
        pointer.alignments.of_size(pointer.bits.into())
    }

    fn vector_layout(&self, bits: u64, scalable: bool) -> TypeLayout {
        TypeLayout { scalable, ..exact_or_natural(&self.vectors, bits) }
    }

    /// LLVM knows the sizes of a few targets' types by name.
    fn target_layout(&self, types: &Types<'_>, target: &TargetType<'_>) -> Option<TypeLayout> {
        match (&*target.name, &*target.types, &*target.integers) {
            (b"aarch64.svcount", ..) => Some(self.vector_layout(16, true)),
            (b"amdgcn.named.barrier", ..) => Some(self.vector_layout(128, false)),
            (b"llvm.test.vectorelement", ..) => self.known(types, TypeId::I32),
            (b"riscv.vector.tuple", &[part], &[count]) => {
                let bits = self.known(types, part)?.bits.max(64);
                Some(self.vector_layout(bits.saturating_mul(count.into()), true))
            }
            (name, ..) => (name.starts_with(b"spirv.") || name.starts_with(b"dx."))
                .then(|| self.pointer_layout(0)),
        }
    }
}

fn is_aggregate(ty: &Type<'_>) -> bool {
    matches!(ty, Type::Array { .. } | Type::Struct(_) | Type::Named(_))
}

fn exact_or_natural(table: &FxHashMap<u64, Alignments>, bits: u64) -> TypeLayout {
    table.get(&bits).copied().unwrap_or_else(|| Alignments::natural(bits)).of_size(bits)
}

fn round_up(bytes: u64, align: Align) -> u64 {
    bytes.checked_next_multiple_of(align.bytes()).unwrap_or(u64::MAX)
}

fn number(digits: &[u8]) -> Result<u32, &'static str> {
    let text = str::from_utf8(digits).ok().filter(|text| !text.starts_with('+'));
    let number = text.and_then(|text| text.parse().ok());
    number.filter(|&number| number < 1 << 24).ok_or("needs a number below 2^24")
}

fn width(digits: &[u8]) -> Result<u32, &'static str> {
    Some(number(digits)?).filter(|&bits| bits != 0).ok_or("has a zero where none may be")
}

fn alignment(digits: &[u8]) -> Result<Align, &'static str> {
    let bits = Some(number(digits)?).filter(|&bits| bits % 8 == 0 && bits < 1 << 16);
    bits.and_then(|bits| Align::from_bytes((bits / 8).into()))
        .ok_or("has an alignment that is not 8 times a power of two, below 2^16")
}

fn alignments(abi: &[u8], preferred: &[&[u8]]) -> Result<Alignments, &'static str> {
    let abi = alignment(abi)?;
    let preferred = match preferred {
        [] => abi,
        [bits] => alignment(bits)?,
        _ => return Err("has too many parts"),
    };
    if preferred < abi {
        return Err("prefers less than the alignment that it demands");
    }
    Ok(Alignments { abi, preferred })
}

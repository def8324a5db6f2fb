//! Attributes.

use super::{Facet, Printer, Style};
use crate::ir::{AttrSetId, AttrValue, Attribute};
use crate::vocabulary::{
    ALLOC_KINDS, AttrKind, AttrShape, CAPTURES, DENORMAL_MODES, FP_CLASSES, MEMORY_LOCATIONS,
    MOD_REF,
};

/// LLVM prints the attributes without an argument first.
fn in_printed_order<'s, 'a>(set: &'s [Attribute<'a>]) -> impl Iterator<Item = &'s Attribute<'a>> {
    let is_bare =
        |attribute: &&Attribute<'_>| matches!(attribute, Attribute::Known(_, AttrValue::Unit));
    set.iter().filter(is_bare).chain(set.iter().filter(move |attribute| !is_bare(attribute)))
}

impl<'m, S: Style<'m>> Printer<'m, S> {
    /// Each attribute of the set, after a space.
    #[inline]
    pub fn attributes(&mut self, set: AttrSetId) -> &mut Self {
        if set != AttrSetId::EMPTY {
            for attribute in in_printed_order(&self.module.attributes[set]) {
                self.facet(Facet::Attribute(attribute), |p| p.put(" ").attribute(attribute));
            }
        }
        self
    }

    /// The attributes of a function, call or variable as a whole.
    pub(super) fn grouped_attributes(&mut self, set: AttrSetId) -> &mut Self {
        match self.style.attribute_group(set) {
            Some(group) => self.put(" #").number(group),
            None => self.attributes(set),
        }
    }

    /// `attribute_group`
    pub(super) fn attribute_group(&mut self, number: usize, set: AttrSetId) -> &mut Self {
        self.put("attributes #").number(number).put(" = {");
        for attribute in in_printed_order(&self.module.attributes[set]) {
            match attribute {
                Attribute::Known(
                    kind @ (AttrKind::Align | AttrKind::AlignStack),
                    AttrValue::Int(bytes),
                ) => self.put(" ").word(kind.ll()).put("=").number(*bytes),
                _ => self.put(" ").attribute(attribute),
            };
        }
        self.put(" }")
    }

    /// `attribute`
    pub fn attribute(&mut self, attribute: &Attribute<'_>) -> &mut Self {
        let (kind, value) = match attribute {
            Attribute::Known(kind, value) => (*kind, value),
            Attribute::Custom(key, value) if value.is_empty() => return self.string(key),
            Attribute::Custom(key, value) => return self.string(key).put("=").string(value),
        };
        self.put(kind.ll().strip_suffix("(N)").unwrap_or(kind.ll()));
        match *value {
            AttrValue::Unit => self,
            AttrValue::Int(bytes) if kind == AttrKind::Align => self.put(" ").number(bytes),
            AttrValue::Int(1) if kind == AttrKind::UwTable => self.put("(sync)"),
            AttrValue::Int(_) if kind == AttrKind::UwTable => self,
            AttrValue::Int(bits) => self.put("(").encoded(kind.shape(), bits).put(")"),
            AttrValue::Type(ty) => self.put("(").ty(ty).put(")"),
            AttrValue::Range(low, high) => {
                let ty = self.module.constants[low].ty;
                self.put("(").ty(ty).put(" ");
                self.signed(low).put(", ").signed(high).put(")")
            }
            AttrValue::Ranges(ref ranges) => {
                self.put("(").list(ranges, |p, &(low, high)| {
                    p.put("(").number(low).put(", ").number(high).put(")")
                });
                self.put(")")
            }
        }
    }

    fn encoded(&mut self, shape: AttrShape, bits: u64) -> &mut Self {
        let (high, low) = ((bits >> 32) as u32, bits as u32);
        match shape {
            AttrShape::AllocKind => self.put("\"").bit_names(&ALLOC_KINDS, bits, ",").put("\""),
            AttrShape::AllocSize if low == u32::MAX => self.number(high),
            AttrShape::AllocSize | AttrShape::VScaleRange => self.number(high).put(",").number(low),
            AttrShape::Denormal => match (bits & 15, bits >> 4) {
                (usual, float) if usual == float => self.denormal_modes(usual),
                (0, float) => self.put("float: ").denormal_modes(float),
                (usual, float) => self.denormal_modes(usual).put(", float: ").denormal_modes(float),
            },
            AttrShape::Memory => self.memory_effects(bits),
            AttrShape::FpClass => self.bit_names(&FP_CLASSES, bits, " "),
            AttrShape::Captures => match (bits >> 4, bits & 15) {
                (other, returned) if other == returned => self.captures(other),
                (0, returned) => self.put("ret: ").captures(returned),
                (other, returned) => self.captures(other).put(", ret: ").captures(returned),
            },
            _ => self.number(bits),
        }
    }

    fn denormal_modes(&mut self, bits: u64) -> &mut Self {
        let [results, inputs] = [bits, bits >> 2].map(|bits| DENORMAL_MODES[bits as usize & 3].0);
        if results == inputs { self.put(results) } else { self.put(results).put("|").put(inputs) }
    }

    fn captures(&mut self, bits: u64) -> &mut Self {
        if bits == 0 { self.put("none") } else { self.bit_names(&CAPTURES, bits, ", ") }
    }

    fn bit_names(&mut self, names: &[(&str, u64)], mut bits: u64, separator: &str) -> &mut Self {
        let mut before = "";
        for &(name, mask) in names {
            if bits & mask == mask {
                bits &= !mask;
                self.put(before).put(name);
                before = separator;
            }
        }
        self
    }

    fn memory_effects(&mut self, bits: u64) -> &mut Self {
        let effects = (MEMORY_LOCATIONS.iter().enumerate())
            .map(|(index, names)| (names.0, (bits >> (2 * index)) as usize & 3));
        let usual = effects.clone().find(|effect| effect.0 == "other").map_or(0, |other| other.1);
        let mut before = "";
        if usual != 0 || bits == 0 {
            self.put(MOD_REF[usual]);
            before = ", ";
        }
        for (location, effect) in effects.filter(|effect| effect.1 != usual) {
            self.put(before).put(location).put(": ").put(MOD_REF[effect]);
            before = ", ";
        }
        self
    }
}

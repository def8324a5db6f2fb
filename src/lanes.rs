//! Tests many bytes at a time.

/// Eight times `byte`.
pub const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// A bit for each of `items` that passes `test`, with no branch if that has none.
#[inline(always)]
pub fn passing<T: Copy>(items: &[T; 16], test: impl Fn(T) -> bool) -> u32 {
    let mut lanes = [0u8; 16];
    for lane in 0..16 {
        lanes[lane] = u8::from(test(items[lane])).wrapping_neg();
    }
    // The compiler does not find this instruction.
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has SSE2, and any 16 bytes are a vector.
    unsafe {
        use std::arch::x86_64::{__m128i, _mm_movemask_epi8};
        _mm_movemask_epi8(std::mem::transmute::<[u8; 16], __m128i>(lanes)) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        let bits = |half: u64| (half & each(1)).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let lanes = u128::from_le_bytes(lanes);
        (bits(lanes as u64) | bits((lanes >> 64) as u64) << 8) as u32
    }
}

/// Where the byte-sized `items` are that pass `test`. Sixteen are tested at a time.
#[inline(always)]
pub fn positions<T: Copy>(
    items: &[T],
    test: impl Fn(T) -> bool + Copy,
) -> impl Iterator<Item = usize> {
    let (mut next, mut bits) = (0, 0u32);
    std::iter::from_fn(move || {
        while bits == 0 {
            let rest = items.get(next..)?;
            bits = match rest.first_chunk() {
                Some(chunk) => passing(chunk, test),
                None => rest.iter().rev().fold(0, |bits, &it| bits << 1 | u32::from(test(it))),
            };
            next += 16;
        }
        let lane = bits.trailing_zeros() as usize;
        bits &= bits - 1;
        Some(next - 16 + lane)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_found_in_a_list_of_any_length() {
        for items in (0..70u8).map(|len| Vec::from_iter((0..len).map(|at| at.wrapping_mul(at)))) {
            let expected = (0..items.len()).filter(|&at| items[at] > 40);
            assert!(positions(&items, |item| item > 40).eq(expected));
        }
    }
}

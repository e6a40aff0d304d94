//! What can be asked of a [`PatternSet`](crate::PatternSet): one reduction to a file.
//!
//! Each method fills `out`, row-major, with one row per query.

pub(crate) mod classes;
mod gradient;
mod heaviest;
mod sum;
mod sweep;
mod values;
mod winner;

use crate::simd::Real;

/// Narrows `values` into `out`. A finite log too large for float32 stays finite.
#[inline]
fn write<T: Real>(out: &mut [T], values: impl Iterator<Item = f64>) {
    for (out, value) in out.iter_mut().zip(values) {
        *out = T::of(if value.is_finite() { value.clamp(-T::MAX, T::MAX) } else { value });
    }
}

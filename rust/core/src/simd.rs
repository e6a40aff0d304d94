//! The two precisions, the instruction sets, and a vector `2^x`.

use std::f64::consts::LN_2;

pub use fearless_simd::Level;
use fearless_simd::{SimdFloatElement, prelude::*};

/// The widest vector of `T` on the instruction set `S`.
pub type Vector<T, S> = <T as SimdFloatElement>::Native<S>;

/// Loops take this many vectors at a step, which make one *strip*.
pub const STRIP_VECTORS: usize = 2;

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + Into<f64> + Send + Sync + 'static {
    const ZERO: Self;
    const INFINITY: Self;
    const MANTISSA_BITS: u32;
    const EXPONENT_BIAS: u32;
    /// The error allowed in a probability: a little under the 1e-4 or 1e-9 promised to users.
    const TOLERANCE: f64;
    const MAX: f64;
    /// Powers of two stop here: far too small to matter, yet their products are not denormal.
    const LEAST_POWER: f64;
    /// Minimax coefficients of `(2^x - 1) / x` on `[-1/2, 1/2]`, lowest order first.
    const EXP2: &'static [f64];

    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const ZERO: Self = 0.0;
    const INFINITY: Self = f32::INFINITY;
    const MANTISSA_BITS: u32 = 23;
    const EXPONENT_BIAS: u32 = 127;
    const TOLERANCE: f64 = 8e-5;
    const MAX: f64 = f32::MAX as f64;
    const LEAST_POWER: f64 = -64.0;
    /// Relative error 2.9e-6.
    const EXP2: &'static [f64] = &[0.693_124_19, 0.240_240_99, 0.055_906_425, 0.009_582_853];

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const ZERO: Self = 0.0;
    const INFINITY: Self = f64::INFINITY;
    const MANTISSA_BITS: u32 = 52;
    const EXPONENT_BIAS: u32 = 1023;
    const TOLERANCE: f64 = 8e-10;
    const MAX: f64 = f64::MAX;
    const LEAST_POWER: f64 = -512.0;
    /// Relative error 8.2e-13.
    const EXP2: &'static [f64] = &[
        LN_2 - 1.173_32e-11,
        2.402_265_069_811_063e-1,
        5.550_410_935_266_07e-2,
        9.618_128_616_117_445e-3,
        1.333_345_486_067_706_6e-3,
        1.540_382_546_782_771_7e-4,
        1.530_915_614_863_463e-5,
        1.317_893_223_046_337_1e-6,
    ];

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// The instruction sets that this processor runs, best first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let special = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
    ];
    #[cfg(target_arch = "aarch64")]
    let special = [("neon", best.as_neon().map(Level::Neon))];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    let special = [("native", Some(best))];
    (special.into_iter().filter_map(|(name, level)| Some((name, level?))))
        .chain([("portable", Level::baseline())])
        .collect()
}

#[inline(always)]
pub(crate) fn lanes<T: Real, S: Simd>(_: S) -> usize {
    Vector::<T, S>::LEN
}

#[inline(always)]
pub(crate) fn splat<T: Real, S: Simd>(simd: S, value: T) -> Vector<T, S> {
    Vector::<T, S>::splat(simd, value)
}

/// The `index`th vector of `values`.
#[inline(always)]
pub(crate) fn load<T: Real, S: Simd>(simd: S, values: &[T], index: usize) -> Vector<T, S> {
    let lanes = lanes::<T, S>(simd);
    Vector::<T, S>::from_slice(simd, &values[index * lanes..][..lanes])
}

#[inline(always)]
pub(crate) fn store<T: Real, S: Simd>(simd: S, vector: Vector<T, S>, to: &mut [T], index: usize) {
    let lanes = lanes::<T, S>(simd);
    vector.store_slice(&mut to[index * lanes..][..lanes]);
}

/// `2^x` for `x <= 0`, of `N` vectors at once so that their dependency chains overlap.
#[inline(always)]
pub(crate) fn exp2<T: Real, S: Simd, const N: usize>(
    simd: S,
    mut x: [Vector<T, S>; N],
) -> [Vector<T, S>; N] {
    // Adding this rounds to an integer, and leaves it, biased, in the mantissa's low bits.
    let rounder = T::of(((3 << (T::MANTISSA_BITS - 1)) + u64::from(T::EXPONENT_BIAS)) as f64);
    let mut powers = x;
    for i in 0..N {
        x[i] = x[i].max(T::of(T::LEAST_POWER));
        let rounded = x[i] + rounder;
        x[i] -= rounded - rounder;
        powers[i] = SimdFloat::from_bits(rounded.to_bits() << T::MANTISSA_BITS);
    }
    let (highest, others) = (T::EXP2[T::EXP2.len() - 1], &T::EXP2[..T::EXP2.len() - 1]);
    let mut series = [splat(simd, T::of(highest)); N];
    for &coefficient in others.iter().rev() {
        for i in 0..N {
            series[i] = series[i].mul_add(x[i], T::of(coefficient));
        }
    }
    for i in 0..N {
        powers[i] *= series[i].mul_add(x[i], T::of(1.0));
    }
    powers
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error<T: Real>(level: Level) -> f64 {
        let errors = (0..60_000).map(|step| {
            let x = T::of(f64::from(step) * -1e-3);
            let found = fearless_simd::dispatch!(level, simd => {
                exp2::<T, _, 1>(simd, [splat(simd, x)])[0][0]
            });
            (found.into() / x.into().exp2() - 1.0).abs()
        });
        errors.fold(0.0, f64::max)
    }

    #[test]
    fn exp2_meets_its_stated_error_at_every_level() {
        for (name, level) in levels() {
            assert!(worst_error::<f32>(level) < 3.1e-6, "{name}");
            assert!(worst_error::<f64>(level) < 8.3e-13, "{name}");
        }
    }
}

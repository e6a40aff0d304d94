//! The two precisions, the instruction sets, and a vector `2^x`.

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
    /// Minimax coefficients of `2^x` on `[-1/2, 1/2]`, highest order first. Exact at zero.
    const EXP2: &'static [f64];
    /// The same for sums of signed terms, whose cancellation magnifies an error.
    const FINE_EXP2: &'static [f64] = Self::EXP2;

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
    const EXP2: &'static [f64] = &[0.009_582_853, 0.055_906_425, 0.240_240_99, 0.693_124_19, 1.0];
    /// Relative error 9.2e-8.
    #[expect(clippy::approx_constant, reason = "a minimax coefficient, which is near ln 2")]
    const FINE_EXP2: &'static [f64] =
        &[0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147, 1.0];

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
        1.317_893_223_046_337_1e-6,
        1.530_915_614_863_463e-5,
        1.540_382_546_782_771_7e-4,
        1.333_345_486_067_706_6e-3,
        9.618_128_616_117_445e-3,
        5.550_410_935_266_07e-2,
        2.402_265_069_811_063e-1,
        6.931_471_805_482_121e-1,
        1.0,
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

/// Computes `2^(shift - exponent)` for exponents of at least `shift`.
#[derive(Clone, Copy)]
pub(crate) struct Exp2<T: Real, S: Simd> {
    /// Taking an exponent from this rounds it to a whole power, which is left, biased, in the
    /// mantissa's low bits.
    rounder: Vector<T, S>,
    farthest: Vector<T, S>,
}

impl<T: Real, S: Simd> Exp2<T, S> {
    /// The rounder has no room for a larger shift.
    pub const MAX_SHIFT: f64 = (1_u64 << (T::MANTISSA_BITS - 2)) as f64;

    /// `shift` is a whole number.
    #[inline(always)]
    pub fn new(simd: S, shift: f64) -> Self {
        let rounder = (3 << (T::MANTISSA_BITS - 1)) + u64::from(T::EXPONENT_BIAS);
        Self {
            rounder: splat(simd, T::of(shift + rounder as f64)),
            farthest: splat(simd, T::of(shift - T::LEAST_POWER)),
        }
    }

    /// The result as two factors, for the caller to fuse their product with a sum.
    #[inline(always)]
    pub fn factors(self, simd: S, exponent: Vector<T, S>) -> (Vector<T, S>, Vector<T, S>) {
        let (fraction, power) = self.split(exponent);
        (series::<T, S>(simd, T::EXP2, fraction), power)
    }

    /// The result less one, with nearly all the digits of `f32` however small that is.
    #[inline(always)]
    pub fn less_one(self, simd: S, exponent: Vector<T, S>) -> Vector<T, S> {
        let (fraction, power) = self.split(exponent);
        let rest = series::<T, S>(simd, &T::FINE_EXP2[..T::FINE_EXP2.len() - 1], fraction);
        rest.mul_add(fraction * power, power - T::of(1.0))
    }

    /// A fraction within one half, and the whole power of two.
    #[inline(always)]
    fn split(self, exponent: Vector<T, S>) -> (Vector<T, S>, Vector<T, S>) {
        let exponent = exponent.min(self.farthest);
        let rounded = self.rounder - exponent;
        let fraction = (self.rounder - rounded) - exponent;
        (fraction, SimdFloat::from_bits(rounded.to_bits() << T::MANTISSA_BITS))
    }
}

/// A polynomial of `x`, whose `coefficients` start from the highest order.
#[inline(always)]
pub(crate) fn series<T: Real, S: Simd>(
    simd: S,
    coefficients: &[f64],
    x: Vector<T, S>,
) -> Vector<T, S> {
    let mut sum = splat(simd, T::of(coefficients[0]));
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, T::of(coefficient));
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_error<T: Real>(level: Level) -> f64 {
        let errors = (0..60_000).map(|step| {
            let exponent = T::of(5.0 + f64::from(step) * 1e-3);
            let found = fearless_simd::dispatch!(level, simd => {
                let (series, power) = Exp2::<T, _>::new(simd, 5.0).factors(simd, splat(simd, exponent));
                (series * power)[0]
            });
            (found.into() / (5.0 - exponent.into()).exp2() - 1.0).abs()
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

//! Sums that cannot underflow.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

use crate::simd::{Exp2, Real, STRIP_VECTORS, lanes, load, splat, store};

/// The number `scaled * 2^-shift`.
///
/// The shift is a whole number, so changing it is exact and each term has the same digits
/// whichever others it is summed with.
#[derive(Clone, Copy)]
pub struct Sum {
    pub shift: f64,
    pub scaled: f64,
}

impl Sum {
    /// Its shift is finite so that two empty sums can be added.
    pub const EMPTY: Self = Self { shift: f64::MAX, scaled: 0.0 };

    pub fn is_empty(self) -> bool {
        self.shift == f64::MAX
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        let shift = if other.shift < self.shift { other.shift } else { self.shift };
        *self = Self { shift, scaled: self.at(shift) + other.at(shift) };
    }

    /// The sum times `2^shift`, for a whole `shift` no greater than its own.
    #[inline(always)]
    pub fn at(self, shift: f64) -> f64 {
        // The power's bits are built as in `Exp2`, and are all zero where it underflows.
        const ROUNDER: f64 = ((3_u64 << 51) + 1023) as f64;
        let power = shift - self.shift;
        let power = if power > -1023.0 { power } else { -1023.0 };
        self.scaled * f64::from_bits((power + ROUNDER).to_bits() << 52)
    }

    /// The natural log of the sum times `2^shift`.
    pub fn ln_at(self, shift: f64) -> f64 {
        self.scaled.ln() + (shift - self.shift) * LN_2
    }

    pub fn total(sums: impl IntoIterator<Item = Self>) -> Self {
        let mut total = Self::EMPTY;
        sums.into_iter().for_each(|sum| total.add(sum));
        total
    }

    pub fn add_each(sums: &mut [Self], others: &[Self]) {
        sums.iter_mut().zip(others).for_each(|(sum, &other)| sum.add(other));
    }

    /// The sum of `2^-exponent`, given the least exponent. With `KEEP`, each exponent is replaced
    /// by its term, at the sum's shift.
    #[inline(always)]
    pub fn of_terms<T: Real, S: Simd, const KEEP: bool>(
        simd: S,
        exponents: &mut [T],
        least: f64,
    ) -> Self {
        let shift = least.floor();
        let mut exp2 = Exp2::<T, S>::new(simd, shift);
        if shift > Exp2::<T, S>::MAX_SHIFT {
            exponents.iter_mut().for_each(|exponent| *exponent -= T::of(shift));
            exp2 = Exp2::new(simd, 0.0);
        }
        let mut totals = [splat(simd, T::ZERO); STRIP_VECTORS];
        for strip in exponents.chunks_exact_mut(STRIP_VECTORS * lanes::<T, S>(simd)) {
            for (v, total) in totals.iter_mut().enumerate() {
                let (series, power) = exp2.factors(simd, load(simd, strip, v));
                *total = series.mul_add(power, *total);
                if KEEP {
                    store(simd, series * power, strip, v);
                }
            }
        }
        Self { shift, scaled: (totals[0] + totals[1]).reduce_sum().into() }
    }
}

/// The dot product of `left` with each of `rights`, all of whole strips. Several at once share
/// the loads, and do not wait on each other's sums.
#[inline(always)]
pub fn dots<T: Real, S: Simd, const N: usize>(simd: S, left: &[T], rights: [&[T]; N]) -> [f64; N] {
    let strip = STRIP_VECTORS * lanes::<T, S>(simd);
    let mut sums = [[splat(simd, T::ZERO); STRIP_VECTORS]; N];
    for (index, left) in left.chunks_exact(strip).enumerate() {
        for (sums, right) in sums.iter_mut().zip(rights) {
            let right = &right[index * strip..][..strip];
            for (v, sum) in sums.iter_mut().enumerate() {
                *sum = load(simd, left, v).mul_add(load(simd, right, v), *sum);
            }
        }
    }
    let mut totals = [0.0; N];
    for (total, [first, second]) in totals.iter_mut().zip(sums) {
        *total = (first + second).reduce_sum().into();
    }
    totals
}

//! The patterns that weigh most in a posterior.

use fearless_simd::prelude::*;

use super::classes::Factors;
use super::sum::Sum;
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::error::check_each;
use crate::simd::{Real, STRIP_VECTORS, lanes, load, splat};
use crate::{PatternSet, Queries, Result, Threads};

/// An exponent's bits above a row number: ordered by exponent, and ties by row, without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate(u128);

impl Candidate {
    const NONE: Self = Self::new(f64::MAX, 0);

    #[inline(always)]
    const fn new(exponent: f64, row: usize) -> Self {
        // Only floats that are not negative are ordered as their bits are.
        let exponent = if exponent > 0.0 { exponent } else { 0.0 };
        Self((exponent.to_bits() as u128) << 64 | row as u128)
    }

    #[inline(always)]
    fn exponent(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    fn row(self) -> u64 {
        self.0 as u64
    }
}

/// The candidates are kept in order. Only the first cell uses its `total`.
#[derive(Clone, Copy)]
struct Cell {
    candidate: Candidate,
    total: Sum,
}

struct Heaviest {
    count: usize,
    factors: Factors,
    /// What each class's factor adds to its exponents.
    handicaps: Vec<f64>,
}

#[inline(always)]
fn offer(cells: &mut [Cell], mut candidate: Candidate) {
    // In a short list, passing every cell costs less than one mispredicted branch.
    let long = cells.len() > 16;
    let first = if long { cells.partition_point(|cell| cell.candidate < candidate) } else { 0 };
    for Cell { candidate: kept, .. } in &mut cells[first..] {
        (*kept, candidate) = (candidate.min(*kept), candidate.max(*kept));
    }
}

/// A value that at least `count` of the exponents do not exceed, from each lane's least.
#[inline(always)]
fn cutoff<T: Real, S: Simd>(simd: S, exponents: &[T], count: usize) -> T {
    let mut least = [splat(simd, T::INFINITY); STRIP_VECTORS];
    for strip in exponents.chunks_exact(STRIP_VECTORS * lanes::<T, S>(simd)) {
        least = [least[0].min(load(simd, strip, 0)), least[1].min(load(simd, strip, 1))];
    }
    let mut cutoff = T::INFINITY;
    for &value in least[0].as_slice().iter().chain(least[1].as_slice()) {
        let below = least[0].simd_le(value).to_bitmask().count_ones()
            + least[1].simd_le(value).to_bitmask().count_ones();
        cutoff = if (below as usize >= count) & (value < cutoff) { value } else { cutoff };
    }
    cutoff
}

impl Reduction for Heaviest {
    type Cell = Cell;

    fn empty(&self) -> Vec<Cell> {
        vec![Cell { candidate: Candidate::NONE, total: Sum::EMPTY }; self.count]
    }

    fn scope(&self) -> Scope {
        Scope::AnyClass { bias: self.factors.bias(), keep: self.count }
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, simd: S, cells: &mut [Cell], terms: Terms<T>) {
        let (factor, handicap) = (self.factors.of(terms.class), self.handicaps[terms.class]);
        if factor == 0.0 {
            return;
        }
        let last = cells[self.count - 1].candidate;
        if terms.least + handicap <= last.exponent() {
            // A little is added, so that rounding cannot lose a tie.
            let limit = match last {
                Candidate::NONE => cutoff(simd, terms.exponents, self.count),
                _ => T::of(last.exponent() * (1.0 + 1e-6) + 1e-3 - handicap),
            };
            let lanes = lanes::<T, S>(simd);
            for (exponents, rows) in terms.exponents.chunks(64).zip(terms.rows().chunks(64)) {
                let mut within = 0;
                for v in 0..exponents.len() / lanes {
                    within |= load(simd, exponents, v).simd_le(limit).to_bitmask() << (v * lanes);
                }
                while within != 0 {
                    let slot = within.trailing_zeros() as usize;
                    offer(cells, Candidate::new(exponents[slot].into() + handicap, rows[slot]));
                    within &= within - 1;
                }
            }
        }
        let sum = Sum::of_terms::<T, S, false>(simd, terms.exponents, terms.least);
        cells[0].total.add(Sum { scaled: sum.scaled * factor, ..sum });
    }

    fn merge(&self, cells: &mut [Cell], others: &[Cell]) {
        cells[0].total.add(others[0].total);
        others.iter().for_each(|other| offer(cells, other.candidate));
    }

    fn is_spoilt(&self, cells: &[Cell], rounding: &Rounding) -> bool {
        let total = cells[0].total;
        !total.is_empty() && rounding.spoils_share(total.shift)
    }
}

impl PatternSet {
    /// The `count` rows with the largest shares of [`proba`](Self::proba), in order, then those
    /// shares. Where fewer patterns have a vote, the rest are row -1 with no share.
    pub fn heaviest<T: Real>(
        &self,
        queries: Queries<T>,
        count: usize,
        factors: &[f64],
        threads: &Threads,
        out: &mut [f64],
    ) -> Result<()> {
        check_each("k", "at least 1", [count], |&count| count > 0)?;
        let factors = Factors::new(self, factors)?;
        let handicaps = (0..self.n_classes()).map(|class| -factors.of(class).log2()).collect();
        let heaviest = Heaviest { count, factors, handicaps };
        self.reduce(queries, &heaviest, threads, (out, 2 * count), |cells, out| {
            let total = cells[0].total;
            for (rank, &Cell { candidate, .. }) in cells.iter().enumerate() {
                let share = (total.shift - candidate.exponent()).exp2() / total.scaled;
                (out[rank], out[count + rank]) = match candidate {
                    Candidate::NONE => (-1.0, 0.0),
                    _ => (candidate.row() as f64, share.min(1.0)),
                };
            }
        })
    }
}

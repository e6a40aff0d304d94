//! The patterns that weigh most in a posterior.

use fearless_simd::prelude::*;

use super::classes::Factors;
use super::sum::Sum;
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::error::check_each;
use crate::simd::{Real, lanes, load};
use crate::{PatternSet, Queries, Result, Threads};

/// Ordered by exponent, then row, so that ties fall the same way on every walk.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Candidate {
    exponent: f64,
    row: usize,
}

impl Candidate {
    const NONE: Self = Self { exponent: f64::MAX, row: 0 };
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
fn offer(cells: &mut [Cell], candidate: Candidate) {
    let mut place = cells.len() - 1;
    if candidate < cells[place].candidate {
        while place > 0 && candidate < cells[place - 1].candidate {
            cells[place].candidate = cells[place - 1].candidate;
            place -= 1;
        }
        cells[place].candidate = candidate;
    }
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
        let qualifies = |cells: &[Cell], exponent: f64| {
            exponent + handicap <= cells[self.count - 1].candidate.exponent
        };
        if qualifies(cells, terms.least) {
            let lanes = lanes::<T, S>(simd);
            for (exponents, rows) in terms.exponents.chunks(lanes).zip(terms.rows().chunks(lanes)) {
                if qualifies(cells, load(simd, exponents, 0).reduce_min().into()) {
                    for (&exponent, &row) in exponents.iter().zip(rows) {
                        offer(cells, Candidate { exponent: exponent.into() + handicap, row });
                    }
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
                let share = (total.shift - candidate.exponent).exp2() / total.scaled;
                (out[rank], out[count + rank]) = match candidate {
                    Candidate::NONE => (-1.0, 0.0),
                    _ => (candidate.row as f64, share.min(1.0)),
                };
            }
        })
    }
}

//! Every exponent, for solvers that need the kernel matrix itself.

use std::f64::consts::LN_2;

use fearless_simd::Simd;

use super::write;
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::simd::Real;
use crate::{PatternSet, Queries, Result, Threads};

struct Collect {
    n_patterns: usize,
}

impl Reduction for Collect {
    type Cell = f64;

    fn empty(&self) -> Vec<f64> {
        vec![f64::INFINITY; self.n_patterns]
    }

    fn scope(&self) -> Scope {
        Scope::Everything
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, _: S, exponents: &mut [f64], terms: Terms<T>) {
        // Backwards, so that a pattern overwrites the padding that repeats it.
        for (&row, &exponent) in terms.rows().iter().zip(terms.exponents.iter()).rev() {
            exponents[row] = exponent.into();
        }
    }

    fn merge(&self, exponents: &mut [f64], others: &[f64]) {
        exponents
            .iter_mut()
            .zip(others)
            .for_each(|(exponent, other)| *exponent = other.min(*exponent));
    }

    fn is_spoilt(&self, _: &[f64], rounding: &Rounding) -> bool {
        rounding.is_hopeless()
    }
}

impl PatternSet {
    /// Minus the natural log of each pattern's term.
    pub fn exponents<T: Real>(
        &self,
        queries: Queries<T>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let collect = Collect { n_patterns: self.len() };
        self.reduce(queries, &collect, threads, (out, self.len()), |bits, out| {
            write(out, bits.iter().map(|bits| bits * LN_2 - self.log_unit));
        })
    }
}

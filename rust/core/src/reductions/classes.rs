//! A sum per class: the PNN itself.

use std::f64::consts::LN_2;

use fearless_simd::Simd;

use super::{sum::Sum, write};
use crate::engine::{Reduction, Rounding, Scope, Terms};
use crate::error::{check_each, check_size};
use crate::simd::Real;
use crate::{PatternSet, Queries, Result, Threads};

/// What each class's sum is multiplied by, the largest being 1.
pub struct Factors(Vec<f64>);

impl Factors {
    pub fn new(set: &PatternSet, factors: &[f64]) -> Result<Self> {
        check_size("priors", "values", factors.len(), set.n_classes())?;
        check_each("priors", "finite and not negative", factors, |factor| {
            (0.0..f64::INFINITY).contains(*factor)
        })?;
        // A class with no patterns takes the largest factor, so that it does not widen the bias.
        let present = || factors.iter().zip(&set.members).map(|(&f, rows)| (f, !rows.is_empty()));
        let largest = present().filter(|class| class.1).fold(0.0, |most, (f, _)| f.max(most));
        check_each("the largest prior", "above zero", [largest], |&largest| largest > 0.0)?;
        Ok(Self(present().map(|(f, present)| if present { f / largest } else { 1.0 }).collect()))
    }

    pub fn of(&self, class: usize) -> f64 {
        self.0[class]
    }

    /// How many bits one class is favoured over another, at most.
    pub fn bias(&self) -> f64 {
        -self.0.iter().copied().fold(1.0, f64::min).log2()
    }

    #[inline]
    pub(super) fn votes(&self, sums: &[Sum]) -> impl Iterator<Item = Sum> {
        sums.iter().zip(&self.0).map(|(sum, &factor)| match factor {
            0.0 => Sum::EMPTY,
            _ => Sum { shift: sum.shift, scaled: sum.scaled * factor },
        })
    }

    /// The shift of the largest term among the classes that have a vote.
    #[inline]
    pub(super) fn least_shift(&self, sums: &[Sum]) -> f64 {
        let lesser = |least, vote: Sum| if vote.shift < least { vote.shift } else { least };
        self.votes(sums).fold(f64::MAX, lesser)
    }

    #[inline]
    pub fn posteriors(&self, sums: &[Sum]) -> impl Iterator<Item = f64> {
        let shift = self.least_shift(sums);
        let total: f64 = self.votes(sums).map(|vote| vote.at(shift)).sum();
        self.votes(sums).map(move |vote| vote.at(shift) / total)
    }

    /// Whether rounding could move a posterior too far. It cannot if one class wins by far.
    #[inline]
    fn spoil_posteriors(&self, sums: &[Sum], rounding: &Rounding) -> bool {
        let shift = self.least_shift(sums);
        if shift == f64::MAX || !rounding.spoils_share(shift) {
            return false;
        }
        let (mut best, mut second) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        for log in self.votes(sums).map(|vote| vote.ln_at(shift)) {
            (best, second) = (best.max(log), second.max(best.min(log)));
        }
        let swing = 2.0 * LN_2 * rounding.error(shift);
        let others = (sums.len() - 1) as f64 * (second - best + swing).exp();
        others * swing.min(1.0) > rounding.tolerance
    }
}

/// The class sums, as accurately as the results asked for need them.
pub struct ClassSums<'a> {
    pub n_classes: usize,
    /// The log of each.
    pub tails: bool,
    /// The log of their total.
    pub total: bool,
    pub posteriors: Option<&'a Factors>,
}

impl Reduction for ClassSums<'_> {
    type Cell = Sum;

    fn empty(&self) -> Vec<Sum> {
        vec![Sum::EMPTY; self.n_classes]
    }

    fn scope(&self) -> Scope {
        let bias = self.posteriors.map_or(0.0, Factors::bias);
        if self.tails { Scope::OwnClass } else { Scope::AnyClass { bias, keep: 1 } }
    }

    #[inline(always)]
    fn absorb<T: Real, S: Simd>(&self, simd: S, sums: &mut [Sum], terms: Terms<T>) {
        sums[terms.class].add(Sum::of_terms::<T, S, false>(simd, terms.exponents, terms.least));
    }

    fn merge(&self, sums: &mut [Sum], others: &[Sum]) {
        Sum::add_each(sums, others);
    }

    #[inline]
    fn is_spoilt(&self, sums: &[Sum], rounding: &Rounding) -> bool {
        let spoils_log = |sum: &Sum| !sum.is_empty() && rounding.spoils_log(sum.shift);
        (self.tails && sums.iter().any(spoils_log))
            || (self.total && spoils_log(&Sum::total(sums.iter().copied())))
            || self.posteriors.is_some_and(|factors| factors.spoil_posteriors(sums, rounding))
    }
}

impl PatternSet {
    /// The log of each class's sum.
    pub fn log_sums<T: Real>(
        &self,
        queries: Queries<T>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let sums = ClassSums { tails: true, ..self.class_sums() };
        self.reduce(queries, &sums, threads, (out, self.n_classes()), |sums, out| {
            write(out, sums.iter().map(|sum| sum.ln_at(0.0) + self.log_unit));
        })
    }

    /// The log of the sum over all classes.
    pub fn log_total<T: Real>(
        &self,
        queries: Queries<T>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let sums = ClassSums { total: true, ..self.class_sums() };
        self.reduce(queries, &sums, threads, (out, 1), |sums, out| {
            write(out, [self.log_total_of(sums)].into_iter());
        })
    }

    /// The class sums times `factors`, normalised.
    pub fn proba<T: Real>(
        &self,
        queries: Queries<T>,
        factors: &[f64],
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let factors = Factors::new(self, factors)?;
        let sums = ClassSums { posteriors: Some(&factors), ..self.class_sums() };
        self.reduce(queries, &sums, threads, (out, self.n_classes()), |sums, out| {
            out.iter_mut().zip(factors.posteriors(sums)).for_each(|(out, p)| *out = T::of(p));
        })
    }

    /// The log of [`proba`](Self::proba), finite where that underflows.
    pub fn log_proba<T: Real>(
        &self,
        queries: Queries<T>,
        factors: &[f64],
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let factors = Factors::new(self, factors)?;
        let sums = ClassSums { tails: true, posteriors: Some(&factors), ..self.class_sums() };
        self.reduce(queries, &sums, threads, (out, self.n_classes()), |sums, out| {
            let total = Sum::total(factors.votes(sums));
            let log_total = total.scaled.ln();
            let logs = factors.votes(sums).map(|vote| vote.ln_at(total.shift) - log_total);
            write(out, logs.map(|log| if log > 0.0 { 0.0 } else { log }));
        })
    }

    pub(crate) fn class_sums(&self) -> ClassSums<'static> {
        ClassSums { n_classes: self.n_classes(), tails: false, total: false, posteriors: None }
    }

    pub(crate) fn log_total_of(&self, sums: &[Sum]) -> f64 {
        Sum::total(sums.iter().copied()).ln_at(0.0) + self.log_unit
    }
}

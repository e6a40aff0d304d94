//! How large an exponent can be and still matter to a query.

use super::batch::Batch;
use super::pack::Pack;
use super::rounding::SKIPPED;
use crate::simd::Real;

/// What a term is compared with, to decide that it is negligible.
#[derive(Clone, Copy)]
pub enum Scope {
    /// Nothing: every term counts.
    Everything,
    /// The largest term of its own class.
    OwnClass,
    /// The largest term of any class.
    AnyClass {
        /// How many bits the result may favour one class over another.
        bias: f64,
        /// So many of the largest terms count, however small they are.
        keep: usize,
    },
}

#[derive(Clone)]
pub struct Reach {
    scope: Scope,
    /// By class (if each has its own), then query.
    limits: Vec<f64>,
    /// For each query, the `(slope, intercept)` that turns an exponent seen into a limit.
    lines: Vec<(f64, f64)>,
    /// For each query, a limit that keeps the largest terms in reach.
    floors: Vec<f64>,
}

impl Reach {
    pub fn new<T: Real>(pack: &Pack<T>, batch: &Batch<T>, wanted: Scope) -> Self {
        let scope = match wanted {
            // Without a summary, too little would be skipped to pay for the looking.
            _ if pack.summary.is_none() => Scope::Everything,
            // A zero prior leaves no common measure.
            Scope::AnyClass { bias: f64::INFINITY, keep: 1 } => Scope::OwnClass,
            Scope::AnyClass { bias: f64::INFINITY, .. } => Scope::Everything,
            _ => wanted,
        };
        let negligible = (pack.rows.len() as f64 / (SKIPPED * batch.tolerance)).log2();
        let (margin, n_limits, floor) = match scope {
            Scope::Everything => (f64::INFINITY, 1, 0.0),
            Scope::OwnClass => (negligible, pack.n_classes, 0.0),
            Scope::AnyClass { bias, keep } => {
                (negligible + bias, 1, if keep > 1 { f64::INFINITY } else { 0.0 })
            }
        };
        let lines = batch.queries.iter().map(|query| query.rounding.cover());
        Self {
            scope,
            limits: vec![f64::MAX; n_limits * batch.queries.len()],
            lines: lines.map(|(slope, intercept)| (slope, intercept + slope * margin)).collect(),
            floors: vec![floor; batch.queries.len()],
        }
    }

    pub fn scope(&self) -> Scope {
        self.scope
    }

    /// Each query's limit for `class`. It is finite, so a tile left out whole is never in reach.
    #[inline(always)]
    pub fn limits(&self, class: usize) -> &[f64] {
        &self.limits[self.start(class)..][..self.lines.len()]
    }

    /// Whether a tile of `class` with this least exponent matters to `query`, which has then seen it.
    #[inline(always)]
    pub fn admit(&mut self, query: usize, class: usize, least: f64) -> bool {
        if matches!(self.scope, Scope::Everything) {
            return least < f64::INFINITY;
        }
        let matters = least <= self.limits[self.start(class) + query];
        if matters {
            self.tighten(query, class, least);
        }
        matters
    }

    /// Records that `query` has a term of `class` with this exponent.
    #[inline(always)]
    pub fn tighten(&mut self, query: usize, class: usize, exponent: f64) {
        let (slope, intercept) = self.lines[query];
        let (proposed, floor) = (slope * exponent + intercept, self.floors[query]);
        let at = self.start(class) + query;
        let proposed = if proposed < floor { floor } else { proposed };
        self.limits[at] = if proposed < self.limits[at] { proposed } else { self.limits[at] };
    }

    /// Records that `query` has as many terms as must be kept, none beyond this exponent.
    pub fn keep_within(&mut self, query: usize, exponent: f64) {
        if let Scope::AnyClass { bias, .. } = self.scope {
            self.floors[query] = (exponent + bias) * self.lines[query].0;
        }
    }

    #[inline(always)]
    fn start(&self, class: usize) -> usize {
        if matches!(self.scope, Scope::OwnClass) { class * self.lines.len() } else { 0 }
    }
}

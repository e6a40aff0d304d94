//! The Ito (Wiener, Kolmogorov-Gabor) polynomial: its terms, and its value without them.

mod expand;
mod polynomial;

use std::ops::Range;

pub use expand::expand;
pub use polynomial::Polynomial;

use crate::Result;
use crate::error::{check_each, check_size};

/// Consecutive terms, each an earlier term times the same one.
struct Run {
    factor: usize,
    sources: Range<usize>,
    start: usize,
}

/// How to form each term from earlier ones, in scikit-learn's order and with its rounding.
/// Term 0 is the constant, and the inputs follow it.
pub struct Plan {
    n_inputs: usize,
    n_terms: usize,
    /// The terms of degree two and up.
    runs: Vec<Run>,
}

impl Plan {
    /// Refuses, before it grows large, a plan that would not have `n_terms` terms.
    pub fn new(
        n_inputs: usize,
        degree: usize,
        interaction_only: bool,
        n_terms: usize,
    ) -> Result<Self> {
        check_each("the number of columns", "at least 1", [n_inputs], |&n| n > 0)?;
        let mut plan = Self { n_inputs, n_terms: n_inputs.saturating_add(1), runs: Vec::new() };
        if degree == 0 {
            plan.n_terms = 1;
        }
        check_each("the terms of degree 1", "among the terms", [plan.n_terms], |&n| n <= n_terms)?;
        // Where the last degree's terms begin, by their first input; and then their end.
        let mut starts: Vec<_> = (1..=plan.n_terms).collect();
        for _ in 1..degree {
            let end = plan.n_terms;
            if end > n_terms || starts[0] == end {
                break;
            }
            for input in 0..n_inputs {
                let sources = starts[input + usize::from(interaction_only)]..end;
                starts[input] = plan.n_terms;
                plan.n_terms += sources.len();
                plan.runs.push(Run { factor: 1 + input, sources, start: starts[input] });
            }
            starts[n_inputs] = plan.n_terms;
        }
        check_size("the polynomial", "terms", n_terms, plan.n_terms)?;
        Ok(plan)
    }
}

//! The PNN + Ito + SVM hybrid's prediction, in one pass over the rows.

use crate::error::{check_each, check_size};
use crate::ito::Polynomial;
use crate::reductions::classes::{ClassSums, Factors};
use crate::simd::Real;
use crate::{PatternSet, Queries, Result, Threads};

/// Scales a row to `z`, appends the PNN's posteriors for `z`, and evaluates the polynomial.
pub struct Hybrid<'a> {
    pub centre: &'a [f64],
    pub scale: &'a [f64],
    /// `z` is clipped to plus or minus this.
    pub clip: f64,
    /// What the polynomial takes for a gap in `z`. The PNN leaves that column out.
    pub fill: &'a [f64],
    pub patterns: &'a PatternSet,
    pub factors: &'a [f64],
    pub polynomial: &'a Polynomial,
}

impl Hybrid<'_> {
    /// Each row of `out` gets the polynomial's values, then the log of the PNN's total sum.
    pub fn score<T: Real>(
        &self,
        queries: Queries<T>,
        threads: &Threads,
        out: &mut [T],
    ) -> Result<()> {
        let set = self.patterns;
        let (n_columns, n_classes) = (set.n_columns, set.n_classes());
        for (name, values) in [("centre", self.centre), ("scale", self.scale), ("fill", self.fill)]
        {
            check_size(name, "values", values.len(), n_columns)?;
        }
        check_each("clip", "above zero", [self.clip], |&clip| clip > 0.0)?;
        check_size("the polynomial", "inputs", self.polynomial.n_inputs(), n_columns + n_classes)?;
        let factors = Factors::new(set, self.factors)?;
        let sums = ClassSums { total: true, posteriors: Some(&factors), ..set.class_sums() };

        let width = self.polynomial.n_outputs() + 1;
        set.for_each_chunk(queries, n_classes, threads, (out, width), |mut chunk, out| {
            for row in chunk.values.chunks_mut(n_columns) {
                for ((value, centre), scale) in row.iter_mut().zip(self.centre).zip(self.scale) {
                    *value = ((*value - centre) / scale).clamp(-self.clip, self.clip);
                }
            }
            let states = set.states::<T, _>(&chunk, &sums)?;
            let mut inputs = Vec::with_capacity(chunk.values.len() + states.len());
            let rows = chunk.values.chunks(n_columns).zip(states.chunks(n_classes));
            for ((row, sums), out) in rows.zip(out.chunks_mut(width)) {
                inputs.extend(
                    row.iter().zip(self.fill).map(|(&z, &fill)| if z.is_nan() { fill } else { z }),
                );
                inputs.extend(factors.posteriors(sums));
                out[width - 1] = T::of(set.log_total_of(sums));
            }
            self.polynomial.fill(&inputs, out, width);
            Ok(())
        })
    }
}

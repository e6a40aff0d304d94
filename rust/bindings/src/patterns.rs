use numpy::ndarray::ArrayView2;
use numpy::{Element, PyReadonlyArray2};
use pnn_core::simd::Real;
use pnn_core::{Hybrid, Patterns, Queries, Tuning};
use pyo3::prelude::*;
use pyo3::types::PySlice;

use crate::calls::{
    Codes, Floats, Matrix, Output, codes, filled, floats, in_either_precision, level, to_python,
    view,
};
use crate::ito::Polynomial;

type Groups<'py> = Option<Codes<'py>>;
type Outputs<'py> = PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)>;

#[pyclass(frozen, module = "pnn_fast._pnn_fast")]
pub struct PatternSet(pnn_core::PatternSet);

/// A new matrix of `$width` columns, filled by `$call`.
macro_rules! per_query {
    ($queries:ident, $groups:expr, $threads:ident, $width:expr, $out:ident => $call:expr) => {{
        let (py, groups) = ($queries.py(), codes($groups)?);
        in_either_precision!($queries, rows => {
            let $queries = Queries { rows, groups: groups.as_deref() };
            filled(py, (rows.nrows(), $width), $threads, |$threads, $out| $call)
        })
    }};
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
impl PatternSet {
    #[new]
    #[pyo3(signature = (
        patterns, widths, kernel="gaussian", *,
        classes=None, n_classes=1, weights=None, values=None, groups=None, skip=true,
    ))]
    fn new(
        py: Python,
        patterns: Matrix,
        widths: Floats,
        kernel: &str,
        classes: Option<Codes>,
        n_classes: usize,
        weights: Option<Floats>,
        values: Option<Matrix>,
        groups: Groups,
        skip: bool,
    ) -> PyResult<Self> {
        let kernel = kernel.parse().map_err(to_python)?;
        let (widths, classes, groups) = (floats(&widths)?, codes(classes)?, codes(groups)?);
        let weights = weights.as_ref().map(floats).transpose()?;
        let values =
            values.map(|values| in_either_precision!(values, rows => Ok(rows.mapv(Into::into))));
        let values = values.transpose()?;
        let skip = skip && std::env::var("PNN_FAST_SKIP").as_deref() != Ok("0");
        let tuning = Tuning { level: level()?, skip };
        in_either_precision!(patterns, rows => {
            let patterns = Patterns {
                rows: rows.view(),
                widths: &widths,
                kernel,
                classes: classes.as_deref(),
                n_classes,
                weights: weights.as_deref(),
                values: values.as_ref().map(|values| values.view()),
                groups: groups.as_deref(),
            };
            py.detach(|| pnn_core::PatternSet::new(&patterns, tuning)).map(Self).map_err(to_python)
        })
    }

    #[pyo3(signature = (queries, threads, groups=None))]
    fn log_sums<'py>(&self, queries: Matrix<'py>, threads: usize, groups: Groups) -> Output<'py> {
        per_query!(queries, groups, threads, self.0.n_classes(), out => {
            self.0.log_sums(queries, threads, out)
        })
    }

    #[pyo3(signature = (queries, factors, threads, groups=None))]
    fn proba<'py>(
        &self,
        queries: Matrix<'py>,
        factors: Floats,
        threads: usize,
        groups: Groups,
    ) -> Output<'py> {
        let factors = floats(&factors)?;
        per_query!(queries, groups, threads, self.0.n_classes(), out => {
            self.0.proba(queries, &factors, threads, out)
        })
    }

    fn winners<'py>(&self, queries: Matrix<'py>, factors: Floats, threads: usize) -> Output<'py> {
        let factors = floats(&factors)?;
        per_query!(queries, None, threads, 1, out => {
            self.0.winners(queries, &factors, threads, out)
        })
    }

    #[pyo3(signature = (queries, factors, threads, groups=None))]
    fn log_proba<'py>(
        &self,
        queries: Matrix<'py>,
        factors: Floats,
        threads: usize,
        groups: Groups,
    ) -> Output<'py> {
        let factors = floats(&factors)?;
        per_query!(queries, groups, threads, self.0.n_classes(), out => {
            self.0.log_proba(queries, &factors, threads, out)
        })
    }

    #[pyo3(signature = (queries, threads, groups=None))]
    fn log_total<'py>(&self, queries: Matrix<'py>, threads: usize, groups: Groups) -> Output<'py> {
        per_query!(queries, groups, threads, 1, out => self.0.log_total(queries, threads, out))
    }

    #[pyo3(signature = (queries, threads, groups=None))]
    fn value_means<'py>(
        &self,
        queries: Matrix<'py>,
        threads: usize,
        groups: Groups,
    ) -> Output<'py> {
        per_query!(queries, groups, threads, self.0.n_values(), out => {
            self.0.value_means(queries, threads, out)
        })
    }

    #[pyo3(signature = (queries, multipliers, threads, groups=None))]
    fn sweep<'py>(
        &self,
        queries: Matrix<'py>,
        multipliers: Floats,
        threads: usize,
        groups: Groups,
    ) -> Output<'py> {
        let multipliers = floats(&multipliers)?;
        per_query!(queries, groups, threads, multipliers.len() * self.0.n_classes(), out => {
            self.0.sweep(queries, &multipliers, threads, out)
        })
    }

    #[pyo3(signature = (queries, slopes, threads, groups=None))]
    fn width_gradient<'py>(
        &self,
        queries: Matrix<'py>,
        slopes: PyReadonlyArray2<f64>,
        threads: usize,
        groups: Groups,
    ) -> Output<'py> {
        let slopes = view(&slopes)?;
        per_query!(queries, groups, threads, queries.rows.ncols(), out => {
            self.0.width_gradient(queries, slopes, threads, out)
        })
    }

    #[pyo3(signature = (queries, k, factors, threads, groups=None))]
    fn heaviest<'py>(
        &self,
        queries: Matrix<'py>,
        k: usize,
        factors: Floats,
        threads: usize,
        groups: Groups,
    ) -> Outputs<'py> {
        let (factors, groups) = (floats(&factors)?, codes(groups)?);
        let py = queries.py();
        let width = k.saturating_mul(2);
        let both = in_either_precision!(queries, rows => {
            let queries = Queries { rows, groups: groups.as_deref() };
            let both = filled(py, (rows.nrows(), width), threads, |threads, out| {
                self.0.heaviest(queries, k, &factors, threads, out)
            })?;
            Ok((both, dtype_of(py, rows)))
        });
        let (both, dtype) = both?;
        let (rows, shares) = split_columns(&both, k)?;
        Ok((
            rows.call_method1("astype", (numpy::dtype::<isize>(py),))?,
            shares.call_method1("astype", (dtype,))?,
        ))
    }

    fn hybrid_scores<'py>(
        &self,
        queries: Matrix<'py>,
        centre: Floats,
        scale: Floats,
        tails: (f64, Codes, Floats, Floats),
        fill: Floats,
        factors: Floats,
        polynomial: &Polynomial,
        threads: usize,
    ) -> Outputs<'py> {
        let (limit, starts, knots, images) = tails;
        let hybrid = Hybrid {
            centre: &floats(&centre)?,
            scale: &floats(&scale)?,
            limit,
            starts: &codes(Some(starts))?.unwrap_or_default(),
            knots: &floats(&knots)?,
            images: &floats(&images)?,
            fill: &floats(&fill)?,
            patterns: &self.0,
            factors: &floats(&factors)?,
            polynomial: &polynomial.0,
        };
        let n_scores = polynomial.0.n_outputs();
        let both = per_query!(queries, None, threads, n_scores + 1, out => {
            hybrid.score(queries, threads, out)
        })?;
        let (scores, log_total) = split_columns(&both, n_scores)?;
        Ok((scores, log_total.get_item((both.py().Ellipsis(), 0))?))
    }
}

fn dtype_of<'py, T: Real + Element>(
    py: Python<'py>,
    _: ArrayView2<T>,
) -> Bound<'py, numpy::PyArrayDescr> {
    numpy::dtype::<T>(py)
}

/// Views of the columns before `at`, and of the rest.
fn split_columns<'py>(matrix: &Bound<'py, PyAny>, at: usize) -> Outputs<'py> {
    let py = matrix.py();
    let columns = |start, end| matrix.get_item((py.Ellipsis(), PySlice::new(py, start, end, 1)));
    Ok((columns(0, at.cast_signed())?, columns(at.cast_signed(), isize::MAX)?))
}

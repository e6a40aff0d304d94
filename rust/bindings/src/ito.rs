use numpy::PyReadonlyArray2;
use pnn_core::ito;
use pyo3::prelude::*;

use crate::calls::{
    Floats, Matrix, Output, filled, floats, in_either_precision, level, to_python, view,
};

#[pyfunction]
pub fn expand<'py>(
    py: Python<'py>,
    rows: Matrix<'py>,
    degree: usize,
    include_bias: bool,
    interaction_only: bool,
    width: usize,
    threads: usize,
) -> Output<'py> {
    let (level, n_terms) = (level()?, width + usize::from(!include_bias));
    in_either_precision!(rows, rows => filled(py, (rows.nrows(), width), threads, |threads, out| {
        let plan = ito::Plan::new(rows.ncols(), degree, interaction_only, n_terms)?;
        ito::expand(rows, &plan, include_bias, level, threads, out)
    }))
}

#[pyclass(frozen, module = "pnn_fast._pnn_fast")]
pub struct Polynomial(pub ito::Polynomial);

#[pymethods]
impl Polynomial {
    #[new]
    fn new(
        coef: PyReadonlyArray2<f64>,
        intercept: Floats,
        n_inputs: usize,
        degree: usize,
    ) -> PyResult<Self> {
        ito::Polynomial::new(view(&coef)?, &floats(&intercept)?, n_inputs, degree, level()?)
            .map(Self)
            .map_err(to_python)
    }

    fn evaluate<'py>(&self, py: Python<'py>, rows: Matrix<'py>, threads: usize) -> Output<'py> {
        in_either_precision!(rows, rows => {
            let shape = (rows.nrows(), self.0.n_outputs());
            filled(py, shape, threads, |threads, out| self.0.evaluate(rows, threads, out))
        })
    }
}

//! What every binding needs: arrays in and out, the GIL released, errors mapped.

use std::cell::Cell;

use numpy::ndarray::{ArrayView, Dimension};
use numpy::prelude::*;
use numpy::{Element, PyArray2, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2};
use pnn_core::simd::{self, Level};
use pnn_core::{Error, Threads};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pub type Floats<'py> = PyReadonlyArray1<'py, f64>;
pub type Codes<'py> = PyReadonlyArray1<'py, isize>;
pub type Output<'py> = PyResult<Bound<'py, PyAny>>;

pub enum Matrix<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

impl<'py> Matrix<'py> {
    pub fn py(&self) -> Python<'py> {
        match self {
            Self::Single(array) => array.py(),
            Self::Double(array) => array.py(),
        }
    }
}

impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(array) = object.cast::<PyArray2<f64>>() {
            Ok(Self::Double(array.try_readonly()?))
        } else if let Ok(array) = object.cast::<PyArray2<f32>>() {
            Ok(Self::Single(array.try_readonly()?))
        } else {
            Err(PyTypeError::new_err("expected a 2-D array of float32 or float64"))
        }
    }
}

/// Evaluates `$body` with `$rows` viewing the matrix in its own precision.
macro_rules! in_either_precision {
    ($matrix:expr, $rows:ident => $body:expr) => {
        match &$matrix {
            Matrix::Single(array) => $crate::calls::view(array).and_then(|$rows| $body),
            Matrix::Double(array) => $crate::calls::view(array).and_then(|$rows| $body),
        }
    };
}
pub(crate) use in_either_precision;

/// A view of any strides. Reading an unaligned array through one would be undefined.
pub fn view<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<'_, T, D>,
) -> PyResult<ArrayView<'a, T, D>> {
    if !array.is_aligned() {
        return Err(PyValueError::new_err("expected an aligned array"));
    }
    Ok(array.as_array())
}

pub fn floats(array: &Floats) -> PyResult<Vec<f64>> {
    Ok(view(array)?.to_vec())
}

/// A negative code becomes a huge one: no class, but as good a group as any.
pub fn codes(array: Option<Codes>) -> PyResult<Option<Vec<usize>>> {
    array
        .map(|array| Ok(view(&array)?.iter().map(|code| code.cast_unsigned()).collect()))
        .transpose()
}

/// The best instruction set, unless `PNN_FAST_SIMD` names another.
pub fn level() -> PyResult<Level> {
    let levels = simd::levels();
    let wanted = std::env::var("PNN_FAST_SIMD").unwrap_or_default();
    match levels.iter().find(|(name, _)| wanted.is_empty() || wanted == *name) {
        Some(&(_, level)) => Ok(level),
        None => Err(PyValueError::new_err(format!(
            "PNN_FAST_SIMD is {wanted:?}, but this processor runs only {:?}.",
            levels.iter().map(|(name, _)| name).collect::<Vec<_>>()
        ))),
    }
}

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Runs `work` without the GIL, abandoning it if a signal handler raises.
pub fn interruptibly<R: Send>(
    py: Python,
    count: usize,
    work: impl FnOnce(&Threads) -> pnn_core::Result<R> + Send,
) -> PyResult<R> {
    py.detach(|| {
        let raised = Cell::new(None);
        let interrupted = || {
            let checked = Python::attach(|py| py.check_signals());
            checked.map_err(|error| raised.set(Some(error))).is_err()
        };
        work(&Threads { count, interrupted: &interrupted })
            .map_err(|error| raised.take().unwrap_or_else(|| to_python(error)))
    })
}

/// A new matrix, written by `fill` as [`interruptibly`] runs it.
pub fn filled<'py, T: Element>(
    py: Python<'py>,
    shape: (usize, usize),
    threads: usize,
    fill: impl FnOnce(&Threads, &mut [T]) -> pnn_core::Result<()> + Send,
) -> Output<'py> {
    // NumPy's own function raises MemoryError where rust-numpy's constructors would panic.
    static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = ZEROS.import(py, "numpy", "zeros")?.call1((shape, numpy::dtype::<T>(py)))?;
    let mut writer = array.cast::<PyArray2<T>>()?.try_readwrite()?;
    let out = writer.as_slice_mut()?;
    interruptibly(py, threads, |threads| fill(threads, out))?;
    Ok(array)
}

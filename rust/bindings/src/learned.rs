use numpy::ndarray::ArrayView2;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pnn_core::learned::{self, Step, Training, Tree};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::calls::{
    Codes, Floats, Matrix, Output, filled, floats, in_either_precision, interruptibly, level,
    to_python, view,
};

type Rows<'py> = PyReadonlyArray2<'py, f64>;

/// Python's `Training`, by its attributes.
#[derive(FromPyObject)]
pub struct TrainingArrays<'py> {
    positions: Rows<'py>,
    values: Rows<'py>,
    weights: Floats<'py>,
    groups: Codes<'py>,
}

impl TrainingArrays<'_> {
    fn view(&self) -> PyResult<Training<'_>> {
        Ok(Training {
            positions: view(&self.positions)?,
            values: view(&self.values)?,
            weights: self.weights.as_slice()?,
            groups: self.groups.as_slice()?,
        })
    }
}

fn indices(array: &PyReadonlyArray1<isize>) -> PyResult<Vec<usize>> {
    Ok(view(array)?.iter().map(|index| index.cast_unsigned()).collect())
}

#[pyclass(frozen, module = "pnn_fast._pnn_fast")]
pub struct CurveSet(learned::Curves);

#[pymethods]
impl CurveSet {
    #[new]
    fn new(
        sources: Codes,
        sizes: Codes,
        knots: Floats,
        heights: Floats,
        gaps: Floats,
    ) -> PyResult<Self> {
        let points = (&*floats(&knots)?, &*floats(&heights)?);
        learned::Curves::new(&indices(&sources)?, &indices(&sizes)?, points, &floats(&gaps)?)
            .map(Self)
            .map_err(to_python)
    }

    fn apply<'py>(&self, py: Python<'py>, coded: Matrix<'py>, threads: usize) -> Output<'py> {
        in_either_precision!(coded, coded => {
            let shape = (coded.nrows(), self.0.n_features());
            filled(py, shape, threads, |threads, out| self.0.apply(coded, threads, out))
        })
    }
}

#[pyclass(frozen, module = "pnn_fast._pnn_fast")]
pub struct LearnedKernel(learned::Geometry);

#[pymethods]
impl LearnedKernel {
    #[new]
    fn new(
        warps: Rows,
        shapes: Vec<String>,
        heights: Floats,
        scales: Rows,
        rotation: Option<Rows>,
    ) -> PyResult<Self> {
        let shapes = shapes.iter().map(|name| name.parse()).collect::<Result<_, _>>();
        let terms = (shapes.map_err(to_python)?, floats(&heights)?);
        let rotation = rotation.as_ref().map(view).transpose()?;
        learned::Geometry::new(view(&warps)?, terms, view(&scales)?, rotation, level()?)
            .map(Self)
            .map_err(to_python)
    }

    fn warped<'py>(&self, py: Python<'py>, positions: Rows<'py>) -> Output<'py> {
        let positions = view(&positions)?;
        filled(py, positions.dim(), 1, |_, out| self.0.warp_rows(positions, out))
    }

    fn expert_patterns<'py>(
        &self,
        py: Python<'py>,
        positions: Rows<'py>,
        cells: Vec<Codes<'py>>,
        neighbours: Vec<Codes<'py>>,
        size: usize,
        threads: usize,
    ) -> Output<'py> {
        let lists = |arrays: &[Codes]| arrays.iter().map(indices).collect::<PyResult<Vec<_>>>();
        let (positions, cells, neighbours) =
            (view(&positions)?, lists(&cells)?, lists(&neighbours)?);
        filled(py, (cells.len(), size), threads, |threads, out| {
            learned::expert_patterns(&self.0, positions, (&cells, &neighbours), size, threads, out)
        })
    }

    fn solve<'py>(
        &self,
        ridge: f64,
        training: TrainingArrays<'py>,
        patterns: PyReadonlyArray2<'py, u32>,
        n_own: Vec<usize>,
        single: bool,
        threads: usize,
    ) -> Output<'py> {
        let (py, training, experts) =
            (patterns.py(), training.view()?, (view(&patterns)?, &*n_own));
        let solve =
            if single { learned::solve_experts::<f32> } else { learned::solve_experts::<f64> };
        let solved = interruptibly(py, threads, |threads| {
            solve(&self.0, ridge, &training, experts, threads)
        })?;
        let (votes, errors) = (solved.votes.into_pyarray(py), solved.errors.into_pyarray(py));
        (votes, errors, solved.likeness.into_pyarray(py)).into_bound_py_any(py)
    }
}

#[pyfunction]
pub fn loss_gradients<'py>(
    py: Python<'py>,
    steps: Vec<(Bound<'py, LearnedKernel>, f64, f64, Codes<'py>)>,
    training: TrainingArrays<'py>,
    loss: &str,
    single: bool,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let steps = (steps.iter())
        .map(|&(ref kernel, ridge, sharpness, ref rows)| {
            Ok(Step { geometry: &kernel.get().0, ridge, sharpness, rows: indices(rows)? })
        })
        .collect::<PyResult<Vec<_>>>()?;
    let (training, loss) = (training.view()?, loss.parse().map_err(to_python)?);
    let gradients = if single { learned::gradients::<f32> } else { learned::gradients::<f64> };
    let found = interruptibly(py, threads, |threads| gradients(&steps, &training, loss, threads))?;
    let to_tuple = |by: learned::Gradient| {
        let (warps, scales) = (by.warps.into_pyarray(py), by.scales.into_pyarray(py));
        let (heights, rotation) =
            (by.heights.into_pyarray(py), by.rotation.map(|by| by.into_pyarray(py)));
        (by.loss, warps, heights, scales, rotation, by.ridge, by.sharpness).into_bound_py_any(py)
    };
    found.into_iter().map(to_tuple).collect()
}

#[pyfunction]
pub fn grow_tree<'py>(
    py: Python<'py>,
    space: Rows<'py>,
    depth: u32,
    threads: usize,
) -> Output<'py> {
    let space: ArrayView2<f64> = view(&space)?;
    let (tree, cells) = interruptibly(py, threads, |threads| Tree::grow(space, depth, threads))?;
    let signed = |rows: Vec<usize>| Vec::from_iter(rows.into_iter().map(usize::cast_signed));
    let cells = Vec::from_iter(cells.into_iter().map(|rows| signed(rows).into_pyarray(py)));
    (tree.axes.into_pyarray(py), tree.cuts.into_pyarray(py), cells).into_bound_py_any(py)
}

enum Scorer {
    Single(learned::Scorer<f32>),
    Double(learned::Scorer<f64>),
}

#[pyclass(frozen, module = "pnn_fast._pnn_fast")]
pub struct ExpertSet {
    kernel: Py<LearnedKernel>,
    scorer: Scorer,
}

#[pymethods]
impl ExpertSet {
    #[new]
    fn new(
        kernel: Py<LearnedKernel>,
        positions: Rows,
        axes: Rows,
        cuts: Floats,
        patterns: PyReadonlyArray2<u32>,
        votes: Matrix,
    ) -> PyResult<Self> {
        let (geometry, positions, patterns) =
            (&kernel.get().0, view(&positions)?, view(&patterns)?);
        let tree =
            Tree { axes: view(&axes)?.as_standard_layout().into_owned(), cuts: floats(&cuts)? };
        let scorer = match &votes {
            Matrix::Single(votes) => {
                learned::Scorer::new(geometry, positions, tree, patterns, view(votes)?)
                    .map(Scorer::Single)
            }
            Matrix::Double(votes) => {
                learned::Scorer::new(geometry, positions, tree, patterns, view(votes)?)
                    .map(Scorer::Double)
            }
        };
        Ok(Self { scorer: scorer.map_err(to_python)?, kernel })
    }

    fn score<'py>(&self, py: Python<'py>, positions: Rows<'py>, threads: usize) -> Output<'py> {
        let (geometry, positions) = (&self.kernel.get().0, view(&positions)?);
        match &self.scorer {
            Scorer::Single(scorer) => scores(py, scorer, geometry, positions, threads),
            Scorer::Double(scorer) => scores(py, scorer, geometry, positions, threads),
        }
    }
}

fn scores<'py, T: pnn_core::simd::Real>(
    py: Python<'py>,
    scorer: &learned::Scorer<T>,
    geometry: &learned::Geometry,
    positions: ArrayView2<f64>,
    threads: usize,
) -> Output<'py> {
    // Column-major, as NumPy is slow on rows of two or three numbers.
    let shape = (scorer.n_outputs(), positions.nrows());
    filled(py, shape, threads, |threads, out| scorer.score(geometry, positions, threads, out))?
        .getattr("T")
}

//! Properties that need no oracle. The Python tests hold the engine to the formulas.

use ndarray::Array2;
use pnn_core::simd::{Real, levels};
use pnn_core::{Error, Kernel, PatternSet, Patterns, Queries, Result, Threads, Tuning};

const KERNELS: [Kernel; 3] = [Kernel::Gaussian, Kernel::Exponential, Kernel::Laplacian];
const TWO: Threads = Threads { count: 2, interrupted: &|| false };

fn scattered(n_rows: usize, seed: usize) -> Array2<f64> {
    Array2::from_shape_fn((n_rows, 3), |(i, j)| ((3 * i + j + seed).pow(2) as f64).sin())
}

fn set(rows: &Array2<f64>, width: f64, kernel: Kernel, tuning: Tuning) -> PatternSet {
    let classes: Vec<_> = (0..rows.nrows()).map(|row| row % 2).collect();
    let patterns = Patterns {
        rows: rows.view(),
        widths: &vec![width; rows.ncols()],
        kernel,
        classes: Some(&classes),
        n_classes: 2,
        weights: None,
        values: None,
        groups: None,
    };
    PatternSet::new(&patterns, tuning).unwrap()
}

fn log_sums<T: Real>(set: &PatternSet, rows: &Array2<f64>, threads: &Threads) -> Result<Vec<f64>> {
    let (rows, mut out) = (rows.mapv(T::of), vec![T::ZERO; 2 * rows.nrows()]);
    set.log_sums(Queries { rows: rows.view(), groups: None }, threads, &mut out)?;
    Ok(out.into_iter().map(Into::into).collect())
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!(
            (found - expected).abs() <= tolerance * expected.abs().max(1.0),
            "{found} {expected}"
        );
    }
}

#[test]
fn each_kernel_measures_a_three_four_five_triangle() {
    let (patterns, origin) = (ndarray::array![[3.0, -4.0], [300.0, 400.0]], Array2::zeros((1, 2)));
    for (kernel, expected) in
        KERNELS.into_iter().zip([[-25.0, -25e4], [-5.0, -500.0], [-7.0, -700.0]])
    {
        for (_, level) in levels() {
            let set = set(&patterns, 1.0, kernel, Tuning { level, skip: true });
            assert_close(&log_sums::<f64>(&set, &origin, &TWO).unwrap(), &expected, 1e-9);
        }
    }
}

#[test]
fn neither_level_nor_precision_nor_skipping_changes_a_sum() {
    let (patterns, mut queries) =
        (scattered(3001, 0), scattered(101, 9999).mapv(|v| f64::from(v as f32)));
    queries[(7, 1)] = f64::NAN;
    for (kernel, width) in KERNELS.into_iter().flat_map(|kernel| [(kernel, 0.01), (kernel, 2.0)]) {
        let plain = set(&patterns, width, kernel, Tuning { level: levels()[0].1, skip: false });
        let expected = log_sums::<f64>(&plain, &queries, &TWO).unwrap();
        for (_, level) in levels() {
            let set = set(&patterns, width, kernel, Tuning { level, skip: true });
            assert_close(&log_sums::<f64>(&set, &queries, &TWO).unwrap(), &expected, 1e-9);
            assert_close(&log_sums::<f32>(&set, &queries, &TWO).unwrap(), &expected, 1e-4);
        }
    }
}

#[test]
fn long_work_is_abandoned_when_interrupted() {
    let rows = scattered(200_000, 0);
    let set = set(&rows, 2.0, Kernel::Gaussian, Tuning { level: levels()[0].1, skip: false });
    let impatient = Threads { count: 2, interrupted: &|| true };
    assert_eq!(log_sums::<f64>(&set, &rows, &impatient), Err(Error::Interrupted));
}

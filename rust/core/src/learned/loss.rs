//! What learning minimises on a batch, and its gradient in the matrix that is solved.

use std::str::FromStr;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{DenseSolveCore, Llt};
use faer::{Accum, Mat, Par};

use super::solve::{LeftOut, Solvable, Training};
use crate::{Error, Result};

/// Keeps the logarithm finite for a batch that is fitted exactly. The values have unit variance.
const LEAST_VARIANCE: f64 = 1e-10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// Minus the log likelihood of a Gaussian process, at its best variance. It ignores groups.
    Likelihood,
    /// Half the count of rows, times the log of their mean squared held-out error.
    Squared,
    /// The log loss of the softmax of the held-out scores, times a sharpness. The values are the
    /// classes' indicators less their priors.
    Log,
}

impl FromStr for Loss {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "likelihood" => Ok(Self::Likelihood),
            "squared" => Ok(Self::Squared),
            "log" => Ok(Self::Log),
            _ => Err(Error::Invalid {
                name: "loss",
                requirement: r#""likelihood", "squared" or "log""#,
                found: format!("{name:?}"),
            }),
        }
    }
}

pub(super) struct Evaluated<T> {
    pub loss: f64,
    pub by_sharpness: f64,
    /// Symmetric, and padded with rows of zeros to whole strips.
    pub by_matrix: Mat<T>,
}

impl Loss {
    pub(super) fn evaluate<T: Solvable>(
        self,
        factor: &Llt<T>,
        (training, rows): (&Training, &[usize]),
        sharpness: f64,
        lanes: usize,
    ) -> Result<Evaluated<T>> {
        let (n_rows, inverse, values) = (rows.len(), factor.inverse(), training.values_of(rows));
        let votes = &inverse * &values;
        let mut by_matrix = Mat::zeros(n_rows.next_multiple_of(lanes), n_rows);
        let mut add = |left: &Mat<T>, right: &Mat<T>, times: f64| {
            let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            let (to, right) = (by_matrix.subrows_mut(0, n_rows), right.transpose());
            matmul(to, lower, Accum::Add, left, whole, right, whole, T::of(times), Par::Seq);
        };
        let (loss, by_sharpness) = if self == Self::Likelihood {
            let fit = (0..n_rows).map(|i| row_product(&values, i, &votes, i)).sum::<f64>();
            let variance = fit / n_rows as f64 + LEAST_VARIANCE;
            add(&votes, &votes, -0.5 / variance);
            let mut square = by_matrix.subrows_mut(0, n_rows);
            square += &inverse * faer::Scale(T::of(0.5));
            let half_log_det: f64 = (0..n_rows).map(|i| factor.L()[(i, i)].into().ln()).sum();
            (half_log_det + 0.5 * n_rows as f64 * variance.ln(), 0.0)
        } else {
            let groups = Vec::from_iter(rows.iter().map(|&row| training.groups[row]));
            let left_out = LeftOut::new(&groups, |own| {
                Mat::from_fn(own.len(), own.len(), |i, j| inverse[(own[i], own[j])])
            })?;
            let errors = left_out.solve(votes.as_ref());
            let weights = Vec::from_iter(rows.iter().map(|&row| training.weights[row]));
            let (loss, by_errors, by_sharpness) = match self {
                Self::Log => log_loss(&errors, &values, &weights, sharpness),
                _ => squared_loss(&errors, &weights),
            };
            // With u = A[g, g]^-1 by_errors, the gradient is A B A - (A u) votes', made symmetric,
            // where B is u errors' within each group and zero between them.
            let pulls = left_out.solve(by_errors.as_ref());
            let mut mixed = Mat::<T>::zeros(n_rows, n_rows);
            for members in left_out.groups() {
                for (&i, &j) in members.iter().flat_map(|i| members.iter().map(move |j| (i, j))) {
                    let both =
                        row_product(&pulls, i, &errors, j) + row_product(&pulls, j, &errors, i);
                    let (share, from) = (T::of(both / 2.0), inverse.col_as_slice(j));
                    for (to, &from) in mixed.col_as_slice_mut(i).iter_mut().zip(from) {
                        *to += share * from;
                    }
                }
            }
            add(&mixed, &inverse, 1.0);
            let back = &inverse * &pulls;
            add(&back, &votes, -0.5);
            add(&votes, &back, -0.5);
            (loss, by_sharpness)
        };
        for j in 0..n_rows {
            for i in 0..j {
                by_matrix[(i, j)] = by_matrix[(j, i)];
            }
        }
        Ok(Evaluated { loss, by_sharpness, by_matrix })
    }
}

/// The loss, and its gradients in the errors and the sharpness.
type OnErrors<T> = (f64, Mat<T>, f64);

fn squared_loss<T: Solvable>(errors: &Mat<T>, weights: &[f64]) -> OnErrors<T> {
    let count = weights.len() as f64;
    let squares = weights.iter().enumerate().map(|(i, w)| w * row_product(errors, i, errors, i));
    let variance = squares.sum::<f64>() / count + LEAST_VARIANCE;
    let slope = |i: usize, k| T::of(weights[i] * errors[(i, k)].into() / variance);
    (0.5 * count * variance.ln(), Mat::from_fn(errors.nrows(), errors.ncols(), slope), 0.0)
}

fn log_loss<T: Solvable>(
    errors: &Mat<T>,
    values: &Mat<T>,
    weights: &[f64],
    sharpness: f64,
) -> OnErrors<T> {
    let (mut loss, mut by_sharpness) = (0.0, 0.0);
    let mut by_errors = Mat::zeros(errors.nrows(), errors.ncols());
    for (i, weight) in weights.iter().enumerate() {
        let truth = |k| f64::from(values[(i, k)].into() > 0.0);
        let scores = Vec::from_iter((0..errors.ncols()).map(|k| truth(k) - errors[(i, k)].into()));
        let top = scores.iter().copied().fold(f64::MIN, f64::max);
        let odds = Vec::from_iter(scores.iter().map(|score| (sharpness * (score - top)).exp()));
        let total: f64 = odds.iter().sum();
        loss += weight * total.ln();
        for (k, (score, odds)) in scores.iter().zip(odds).enumerate() {
            let miss = weight * (truth(k) - odds / total);
            loss -= weight * truth(k) * sharpness * (score - top);
            by_errors[(i, k)] = T::of(sharpness * miss);
            by_sharpness -= miss * score;
        }
    }
    (loss, by_errors, by_sharpness)
}

fn row_product<T: Solvable>(left: &Mat<T>, i: usize, right: &Mat<T>, j: usize) -> f64 {
    left.row(i).iter().zip(right.row(j).iter()).map(|(&a, &b)| a.into() * b.into()).sum()
}

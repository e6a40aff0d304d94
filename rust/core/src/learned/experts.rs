//! Solving for each expert's votes, and for the errors of its own rows when they are left out.

use std::collections::HashSet;

use faer::linalg::solvers::Solve;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, Par};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis};

use super::geometry::{Geometry, Placer};
use super::solve::{LeftOut, Solvable, System, Training};
use crate::error::{check_each, check_size};
use crate::{Result, Threads};

/// Each expert's rows, one expert after another.
pub struct Solved {
    /// One row for each pattern.
    pub votes: Array2<f64>,
    /// One row for each own row: its values, less its scores when its group is left out.
    pub errors: Array2<f64>,
    /// For each own row, the greatest kernel value among the patterns of other groups.
    pub likeness: Array1<f64>,
}

/// Each row of `patterns` is an expert, and ends in its count in `n_own` of rows of its own.
pub fn solve_experts<T: Solvable>(
    geometry: &Geometry,
    ridge: f64,
    training: &Training,
    (patterns, n_own): (ArrayView2<u32>, &[usize]),
    threads: &Threads,
) -> Result<Solved> {
    let (size, n_values) = (patterns.ncols(), training.values.ncols());
    check_size("n_own", "values", n_own.len(), patterns.nrows())?;
    check_each("n_own", "within an expert", n_own, |own| (1..=size).contains(*own))?;
    let n_errors = n_own.iter().sum();
    let mut solved = Solved {
        votes: Array2::zeros((patterns.len(), n_values)),
        errors: Array2::zeros((n_errors, n_values)),
        likeness: Array1::zeros(n_errors),
    };
    let mut rest = Some((solved.errors.view_mut(), solved.likeness.view_mut()));
    let held_out = n_own.iter().map(|&own| {
        let (errors, likeness) = rest.take().expect("it is put back");
        let (errors, likeness) = (errors.split_at(Axis(0), own), likeness.split_at(Axis(0), own));
        rest = Some((errors.1, likeness.1));
        (errors.0, likeness.0)
    });
    let votes = solved.votes.axis_chunks_iter_mut(Axis(0), size.max(1));
    let tasks = patterns.rows().into_iter().zip(votes).zip(held_out);
    let placer = Placer::<T>::new(geometry);
    let work = patterns.len() * size * (size + geometry.work());
    threads.run(tasks, work, |((rows, votes), held_out)| {
        let rows = Vec::from_iter(rows.iter().map(|&row| row as usize));
        training.check(geometry, &rows)?;
        solve_expert(&placer, ridge, (training, &rows), votes, held_out)
    })?;
    Ok(solved)
}

fn solve_expert<T: Solvable>(
    placer: &Placer<T>,
    ridge: f64,
    (training, rows): (&Training, &[usize]),
    mut votes_out: ArrayViewMut2<f64>,
    (mut errors_out, mut likeness): (ArrayViewMut2<f64>, ArrayViewMut1<f64>),
) -> Result<()> {
    let (size, first_own) = (rows.len(), rows.len() - likeness.len());
    let groups = Vec::from_iter(rows.iter().map(|&row| training.groups[row]));
    let mut system = System::new(placer, training.positions, rows);
    likeness.assign(&system.likeness(&groups, first_own));
    let factor = system.factored(rows.iter().map(|&row| ridge / training.weights[row]))?;
    let votes = factor.solve(training.values_of::<T>(rows));
    votes_out.indexed_iter_mut().for_each(|(at, out)| *out = votes[at].into());

    // The last rows' block of the inverse follows from their block of the factor alone.
    let own_groups: HashSet<_> = groups[first_own..].iter().collect();
    let start = groups.iter().position(|group| own_groups.contains(group)).unwrap_or(first_own);
    let tail = size - start;
    let mut root = Mat::zeros(tail, tail);
    invert_lower_triangular(
        root.as_mut(),
        factor.L().submatrix(start, start, tail, tail),
        Par::Seq,
    );
    let left_out = LeftOut::new(&groups[start..], |own| {
        let columns = Mat::from_fn(tail, own.len(), |i, j| root[(i, own[j])]);
        columns.transpose() * &columns
    })?;
    let errors = left_out.solve(votes.subrows(start, tail));
    for ((i, k), out) in errors_out.indexed_iter_mut() {
        *out = errors[(first_own - start + i, k)].into();
    }
    Ok(())
}

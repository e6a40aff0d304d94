//! The default models: a kernel whose geometry is learned, and votes that are solved for.
//!
//! A row goes through three forms. [`curves`] turn its coded cells into *positions* among each
//! feature's bins. A [`Geometry`] warps these, and places one *point* for each term of the kernel.
//! The [`kernel`] is then a sum of [`Shape`]s of the distances between points.
//!
//! - [`gradient`] differentiates a [`loss`] on a batch of rows, for the caller's optimiser.
//! - [`cells`] cuts a large table up, and gives each cell the rows around it as its patterns.
//! - [`experts`] solves for each cell's votes, by the algebra in [`solve`].
//! - [`scoring`] sends each query to its cell, and sums the votes there.
//!
//! The PNN's engine lays patterns across the vector lanes. Here they are shared between cells and
//! read in place, so the queries of one cell lie across the lanes instead, in a *strip*.
//! No result depends on the other queries or on the number of threads.

mod cells;
mod curves;
mod experts;
mod geometry;
mod gradient;
mod kernel;
mod loss;
mod scoring;
mod solve;

pub use cells::{Tree, expert_patterns};
pub use curves::Curves;
pub use experts::{Solved, solve_experts};
pub use geometry::Geometry;
pub use gradient::{Gradient, Step, gradients};
pub use kernel::Shape;
pub use loss::Loss;
pub use scoring::Scorer;
pub use solve::{Solvable, Training};

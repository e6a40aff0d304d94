//! The kernel between a strip of queries and a few patterns: the innermost loop.

use std::f64::consts::LOG2_E;
use std::str::FromStr;

use fearless_simd::prelude::*;

use crate::Error;
use crate::simd::{Exp2, Real, STRIP_VECTORS, Vector, lanes, load, series, splat};

/// How many patterns meet a strip at once. Their sums then fill half of AVX2's registers.
pub const BLOCK: usize = 4;
/// How many patterns go through each stage together, so that its constants stay in registers.
pub const RUN: usize = 8 * BLOCK;

/// One value for each query of a strip.
pub type Lanes<T, S> = [Vector<T, S>; STRIP_VECTORS];
pub type Block<T, S> = [Lanes<T, S>; BLOCK];

/// The exponential's slope is unbounded at zero distance, where two rows pull neither way.
const LEAST_DISTANCE: f64 = 1e-3;
/// Up to this distance the terms of Matern's formula nearly cancel, which `f32` cannot afford.
const MATERN_NEAR: f64 = 1.5;
/// There, its fall from one over `r^2`, highest order first. Relative error 1.5e-8.
const MATERN_FALL: &[f64] = &[
    -2.022_281_95e-5,
    2.384_799_78e-4,
    -1.526_591_85e-3,
    6.903_025_17e-3,
    -2.220_661_3e-2,
    4.166_374_65e-2,
    2.096_927_54e-7,
    -1.666_666_69e-1,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// `exp(-m)`, of the Manhattan distance `m`.
    Laplacian,
    /// `exp(-r)`, of the Euclidean distance `r`.
    Exponential,
    /// `(1 + r + r^2 / 3) exp(-r)`: Matern's kernel of smoothness 5/2.
    Matern,
    /// `s + s^2`, of the inner product `s`: the Ito polynomial of degree two.
    Quadratic,
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "laplacian" => Ok(Self::Laplacian),
            "exponential" => Ok(Self::Exponential),
            "matern" => Ok(Self::Matern),
            "quadratic" => Ok(Self::Quadratic),
            _ => Err(Error::Invalid {
                name: "a shape",
                requirement: r#""laplacian", "exponential", "matern" or "quadratic""#,
                found: format!("{name:?}"),
            }),
        }
    }
}

impl Shape {
    /// Whether it follows the Euclidean distance, and so takes the rotation.
    pub fn is_round(self) -> bool {
        matches!(self, Self::Exponential | Self::Matern)
    }

    /// What [`Shape::at`] leaves out of the value. Signed votes would cancel it, and with it most
    /// of the digits that tell near rows apart.
    pub(super) fn base(self) -> f64 {
        f64::from(self != Self::Quadratic)
    }

    /// The shape's argument: `m` in bits, `r^2` or `s`. The strip holds coordinate after coordinate.
    #[inline(always)]
    pub(super) fn measure<T: Real, S: Simd>(
        self,
        simd: S,
        strip: &[T],
        patterns: [&[T]; BLOCK],
    ) -> Block<T, S> {
        match self {
            Self::Laplacian => sums(
                simd,
                strip,
                patterns,
                #[inline(always)]
                |sum, query, pattern| (query - pattern).abs().mul_add(T::of(LOG2_E), sum),
            ),
            Self::Exponential | Self::Matern => sums(
                simd,
                strip,
                patterns,
                #[inline(always)]
                |sum, query, pattern| (query - pattern).mul_add(query - pattern, sum),
            ),
            Self::Quadratic => inner_products(simd, strip, patterns),
        }
    }

    /// The value less its base, and the slope: the factor on each coordinate's [`Shape::pull`].
    #[inline(always)]
    pub(super) fn at<T: Real, S: Simd>(
        self,
        simd: S,
        measure: Vector<T, S>,
    ) -> (Vector<T, S>, Vector<T, S>) {
        let (one, exp2) = (T::of(1.0), Exp2::<T, S>::new(simd, 0.0));
        match self {
            Self::Laplacian => {
                let fall = exp2.less_one(simd, measure);
                (fall, -(fall + one))
            }
            Self::Exponential => {
                let fall = exp2.less_one(simd, measure.sqrt() * T::of(LOG2_E));
                (fall, -(fall + one) / measure.sqrt().max(T::of(LEAST_DISTANCE)))
            }
            Self::Matern => {
                let (distance, third) = (measure.sqrt(), T::of(1.0 / 3.0));
                let fall = exp2.less_one(simd, distance * T::of(LOG2_E));
                let mut value = measure.mul_add(third, distance).mul_add(fall + one, fall);
                if size_of::<T>() == size_of::<f32>() {
                    let near = measure * series::<T, S>(simd, MATERN_FALL, distance);
                    value = distance.simd_lt(T::of(MATERN_NEAR)).select(near, value);
                }
                (value, -((distance + one) * (fall + one) * third))
            }
            Self::Quadratic => (measure.mul_add(measure, measure), measure + measure + one),
        }
    }

    /// How the value changes with one coordinate of the query, up to the slope.
    #[inline(always)]
    pub(super) fn pull<T: Real, S: Simd>(
        self,
        query: Vector<T, S>,
        pattern: Vector<T, S>,
    ) -> Vector<T, S> {
        match self {
            // The sign of the difference, which is zero for a tie.
            Self::Laplacian => ((query - pattern) * T::of(1e20)).min(T::of(1.0)).max(T::of(-1.0)),
            Self::Exponential | Self::Matern => query - pattern,
            Self::Quadratic => pattern,
        }
    }
}

/// Evaluates `$body` with `$shape` as a constant, so that its loops hold no branch.
macro_rules! specialised {
    ($shape:ident => $body:expr) => {
        specialised!($shape => $body, Laplacian Exponential Matern Quadratic)
    };
    ($shape:ident => $body:expr, $($each:ident)*) => {
        match $shape {
            $(Shape::$each => {
                let $shape = Shape::$each;
                $body
            })*
        }
    };
}
pub(super) use specialised;

#[inline(always)]
pub fn strip_len<T: Real, S: Simd>(simd: S) -> usize {
    STRIP_VECTORS * lanes::<T, S>(simd)
}

#[inline(always)]
pub fn zeros<T: Real, S: Simd>(simd: S) -> Block<T, S> {
    [[splat(simd, T::ZERO); STRIP_VECTORS]; BLOCK]
}

#[inline(always)]
pub fn load_lanes<T: Real, S: Simd>(simd: S, strips: &[T], index: usize) -> Lanes<T, S> {
    [load(simd, strips, STRIP_VECTORS * index), load(simd, strips, STRIP_VECTORS * index + 1)]
}

#[inline(always)]
pub fn store_lanes<T: Real, S: Simd>(simd: S, values: Lanes<T, S>, to: &mut [T], index: usize) {
    for (at, vector) in values.into_iter().enumerate() {
        crate::simd::store(simd, vector, to, STRIP_VECTORS * index + at);
    }
}

/// The `N` indices from `first`. Past the last of `count`, that one is repeated.
#[inline(always)]
pub fn indices_from<const N: usize>(first: usize, count: usize) -> [usize; N] {
    std::array::from_fn(|offset| (first + offset).min(count - 1))
}

/// These rows of a row-major matrix, `stride` wide, from the column `start` on.
#[inline(always)]
pub fn rows_of<T>(
    matrix: &[T],
    stride: usize,
    rows: [usize; BLOCK],
    start: usize,
) -> [&[T]; BLOCK] {
    std::array::from_fn(|at| &matrix[rows[at] * stride + start..])
}

#[inline(always)]
pub fn inner_products<T: Real, S: Simd>(
    simd: S,
    strip: &[T],
    patterns: [&[T]; BLOCK],
) -> Block<T, S> {
    sums(
        simd,
        strip,
        patterns,
        #[inline(always)]
        |sum, query, pattern| query.mul_add(pattern, sum),
    )
}

#[inline(always)]
fn sums<T: Real, S: Simd>(
    simd: S,
    strip: &[T],
    [a, b, c, d]: [&[T]; BLOCK],
    add: impl Fn(Vector<T, S>, Vector<T, S>, Vector<T, S>) -> Vector<T, S>,
) -> Block<T, S> {
    let mut block = zeros::<T, S>(simd);
    let coordinates = strip.chunks_exact(strip_len::<T, S>(simd));
    let width = coordinates.len();
    let (a, b, c, d) = (&a[..width], &b[..width], &c[..width], &d[..width]);
    for (j, queries) in (0..width).zip(coordinates) {
        let queries = load_lanes(simd, queries, 0);
        for (sums, pattern) in block.iter_mut().zip([a[j], b[j], c[j], d[j]]) {
            for (sum, query) in sums.iter_mut().zip(queries) {
                *sum = add(*sum, query, splat(simd, pattern));
            }
        }
    }
    block
}

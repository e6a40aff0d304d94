//! The kernel between a strip of queries and a few patterns: the innermost loop.

use std::f64::consts::LOG2_E;
use std::str::FromStr;

use fearless_simd::prelude::*;

use crate::Error;
use crate::simd::{Exp2, Real, STRIP_VECTORS, Vector, lanes, load, splat};

/// How many patterns meet a strip at once. Their sums then fill half of AVX2's registers.
pub const BLOCK: usize = 4;

/// One value for each query of a strip.
pub type Lanes<T, S> = [Vector<T, S>; STRIP_VECTORS];
pub type Block<T, S> = [Lanes<T, S>; BLOCK];

/// The exponential's slope is unbounded at zero distance, where two rows pull neither way.
const LEAST_DISTANCE: f64 = 1e-3;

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

    /// The shape's argument, `m`, `r^2` or `s`. The strip holds one coordinate after another.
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
                |sum, query, pattern| sum + (query - pattern).abs(),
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

    /// The shape's value, and its slope: the factor on each coordinate's [`Shape::pull`].
    #[inline(always)]
    pub(super) fn at<T: Real, S: Simd>(
        self,
        simd: S,
        measure: Vector<T, S>,
    ) -> (Vector<T, S>, Vector<T, S>) {
        let one = T::of(1.0);
        match self {
            Self::Laplacian => (decay::<T, S>(simd, measure), -decay::<T, S>(simd, measure)),
            Self::Exponential => {
                let value = decay::<T, S>(simd, measure.sqrt());
                (value, -value / measure.sqrt().max(T::of(LEAST_DISTANCE)))
            }
            Self::Matern => {
                let (decay, linear) = (decay::<T, S>(simd, measure.sqrt()), measure.sqrt() + one);
                let third = T::of(1.0 / 3.0);
                (measure.mul_add(third, linear) * decay, -(linear * decay * third))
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

/// The `BLOCK` indices from `first`. Past the last of `count`, that one is repeated.
#[inline(always)]
pub fn block_from(first: usize, count: usize) -> [usize; BLOCK] {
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
    for ((((queries, &a), &b), &c), &d) in coordinates.zip(a).zip(b).zip(c).zip(d) {
        let queries = load_lanes(simd, queries, 0);
        for (sums, pattern) in block.iter_mut().zip([a, b, c, d]) {
            for (sum, query) in sums.iter_mut().zip(queries) {
                *sum = add(*sum, query, splat(simd, pattern));
            }
        }
    }
    block
}

#[inline(always)]
fn decay<T: Real, S: Simd>(simd: S, distance: Vector<T, S>) -> Vector<T, S> {
    Exp2::<T, S>::new(simd, 0.0).fine(simd, distance * T::of(LOG2_E))
}

//! Reading rows of a caller's matrix, whatever its layout.

use std::ops::Range;

use ndarray::{ArrayView2, Axis};

use crate::simd::Real;
use crate::{Error, Result, memory};

/// Whether NaN, which marks a missing value, is acceptable. Infinity never is.
#[derive(Clone, Copy, PartialEq)]
pub enum Gaps {
    Allowed,
    Refused,
}

/// A checked, row-major copy of `rows`.
pub fn read<T: Real>(
    name: &'static str,
    matrix: ArrayView2<T>,
    rows: Range<usize>,
    gaps: Gaps,
) -> Result<Vec<f64>> {
    let width = matrix.ncols();
    let part = matrix.slice_axis(Axis(0), rows.clone().into());
    let mut values = memory::reserve(part.len())?;
    match part.as_slice() {
        Some(contiguous) => values.extend(contiguous.iter().map(|&value| value.into())),
        None => part.rows().into_iter().for_each(|row| {
            values.extend((0..width).map(|column| row[column].into()));
        }),
    }

    let refused = |value: &f64| value.is_infinite() || (value.is_nan() && gaps == Gaps::Refused);
    if !all_finite(&values)
        && let Some(at) = values.iter().position(refused)
    {
        let (row, column) = (rows.start + at / width, at % width);
        return Err(Error::NotFinite { name, row, column, value: values[at] });
    }
    Ok(values)
}

/// Zero times a value is NaN unless the value is finite. Unlike a search, this is vectorised.
#[inline(always)]
pub fn all_finite(values: &[f64]) -> bool {
    values.iter().fold(0, |bits, value| bits | (value * 0.0).to_bits()) << 1 == 0
}

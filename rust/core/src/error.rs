use std::fmt::Debug;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{name} has {found} {unit}, but {expected} were expected.")]
    Size { name: &'static str, unit: &'static str, found: usize, expected: usize },
    #[error(
        "Found {} in {name}, in column {column} of row {row} (counting from 0).",
        if value.is_nan() { "NaN" } else { "infinity" }
    )]
    NotFinite { name: &'static str, row: usize, column: usize, value: f64 },
    #[error("{name} must be {requirement}, got {found}.")]
    Invalid { name: &'static str, requirement: &'static str, found: String },
    #[error(
        "The kernel's exponent overflows float64 for row {row}: it is too many widths from a \
         training row. Raise sigma, or look for a wild value in that row or the training data."
    )]
    Overflow { row: usize },
    #[error("Could not allocate {bytes} bytes for the patterns.")]
    OutOfMemory { bytes: usize },
    #[error("Interrupted.")]
    Interrupted,
}

pub(crate) fn check_size(
    name: &'static str,
    unit: &'static str,
    found: usize,
    expected: usize,
) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::Size { name, unit, found, expected })
}

/// Fails on the first of `values` that `valid` refuses.
pub(crate) fn check_each<V: Debug>(
    name: &'static str,
    requirement: &'static str,
    values: impl IntoIterator<Item = V>,
    valid: impl Fn(&V) -> bool,
) -> Result<()> {
    match values.into_iter().find(|value| !valid(value)) {
        Some(value) => Err(Error::Invalid { name, requirement, found: format!("{value:?}") }),
        None => Ok(()),
    }
}

//! The kernels, as formulas on single numbers.

use std::f64::consts::LOG2_E;
use std::str::FromStr;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    /// `exp(-d^2 / sigma^2)`
    Gaussian,
    /// `exp(-d / sigma)`
    Exponential,
    /// `exp(-sum |q - p| / sigma)`
    Laplacian,
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "gaussian" => Ok(Self::Gaussian),
            "exponential" => Ok(Self::Exponential),
            "laplacian" => Ok(Self::Laplacian),
            _ => Err(Error::Invalid {
                name: "kernel",
                requirement: r#""gaussian", "exponential" or "laplacian""#,
                found: format!("{name:?}"),
            }),
        }
    }
}

impl Kernel {
    /// The factor on a column's differences that gives exponents in bits.
    pub(super) fn scale(self, width: f64) -> f64 {
        if self == Self::Gaussian { LOG2_E.sqrt() / width } else { LOG2_E / width }
    }

    /// What one scaled difference adds to the sum over the columns.
    #[inline(always)]
    pub(crate) fn part(self, difference: f64) -> f64 {
        if self == Self::Laplacian { difference.abs() } else { difference * difference }
    }

    /// The length of a vector of scaled differences, from the sum of their parts.
    #[inline(always)]
    pub(super) fn norm(self, parts: f64) -> f64 {
        if self == Self::Laplacian { parts } else { parts.sqrt() }
    }

    /// The exponent at a scaled distance.
    pub(crate) fn exponent(self, norm: f64) -> f64 {
        if self == Self::Gaussian { norm * norm } else { norm }
    }
}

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

    /// The length of a vector of scaled differences.
    #[inline(always)]
    pub(super) fn norm(self, differences: &[f64]) -> f64 {
        let (quads, rest) = differences.as_chunks::<4>();
        let mut sums = [0.0; 4];
        for quad in quads {
            sums.iter_mut().zip(quad).for_each(|(sum, &difference)| *sum += self.part(difference));
        }
        let sum =
            rest.iter().fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, &difference| {
                sum + self.part(difference)
            });
        if self == Self::Laplacian { sum } else { sum.sqrt() }
    }

    /// The exponent at a scaled distance.
    pub(crate) fn exponent(self, norm: f64) -> f64 {
        if self == Self::Gaussian { norm * norm } else { norm }
    }
}

//! Prints one core's peak rate of float64 multiply-adds, in billions a second.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::{dispatch, prelude::*};
use pnn_core::simd::{Level, Vector};

/// Enough independent sums to fill every pipeline.
const CHAINS: usize = 12;
const STEPS: usize = 1_000_000;

#[inline(always)]
fn rate<S: Simd>(simd: S) -> f64 {
    let factor = black_box(Vector::<f64, S>::splat(simd, 0.7));
    let mut sums = black_box([factor; CHAINS]);
    let start = Instant::now();
    for _ in 0..STEPS {
        for sum in &mut sums {
            *sum = sum.mul_add(factor, factor);
        }
    }
    black_box(sums);
    (STEPS * CHAINS * Vector::<f64, S>::LEN) as f64 / start.elapsed().as_secs_f64() / 1e9
}

fn main() {
    let rates = (0..200).map(|_| dispatch!(Level::new(), simd => rate(simd)));
    println!("{}", rates.fold(0.0, f64::max));
}

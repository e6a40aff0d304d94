//! The numerical core of pnn_fast: kernel sums ([`PatternSet`]), the Ito polynomial ([`ito`])
//! and the default models' kernel ([`learned`]).
//!
//! Start with the overview in `engine/mod.rs`.

mod engine;
mod error;
mod hybrid;
pub mod ito;
pub mod learned;
mod memory;
mod reductions;
mod rows;
pub mod simd;
mod threads;

pub use engine::{Kernel, PatternSet, Patterns, Queries, Tuning};
pub use error::{Error, Result};
pub use hybrid::Hybrid;
pub use threads::Threads;

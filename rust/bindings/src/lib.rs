//! `pnn_fast._pnn_fast`: check, detach, call, map errors. The methods are documented in
//! `python/pnn_fast/_pnn_fast.pyi`.

mod calls;
mod ito;
mod learned;
mod patterns;

#[pyo3::pymodule]
mod _pnn_fast {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{ito::Polynomial, ito::expand, patterns::PatternSet};

    #[pymodule_export]
    use crate::learned::{CurveSet, ExpertSet, LearnedKernel, grow_tree, loss_gradients};

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    /// The machine's, in bytes.
    #[pyfunction]
    fn total_memory() -> u64 {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        system.total_memory()
    }

    #[pyfunction]
    fn simd_levels() -> Vec<&'static str> {
        pnn_core::simd::levels().into_iter().map(|(name, _)| name).collect()
    }
}

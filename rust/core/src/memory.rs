//! Large buffers, which fail cleanly and fill quickly.

use std::mem::MaybeUninit;

use crate::{Error, Result};

/// An empty vector with room for `len` values.
pub fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    (buffer.try_reserve_exact(len))
        .map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })?;
    ask_for_huge_pages(buffer.spare_capacity_mut());
    Ok(buffer)
}

/// Touching small pages for the first time costs several times more than packing patterns in them.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(buffer: &mut [MaybeUninit<T>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = buffer.as_mut_ptr().cast::<u8>();
    let lead = start.align_offset(HUGE_PAGE);
    let len = size_of_val(buffer).saturating_sub(lead) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies within `buffer`, and this advice changes none of its contents.
        unsafe { libc::madvise(start.add(lead).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &mut [MaybeUninit<T>]) {}

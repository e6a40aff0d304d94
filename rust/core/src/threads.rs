//! Spreading work over cores, interruptibly.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Work is counted in multiply-adds. Under this much (about 0.1 ms), waking a pool costs more
/// than it saves.
const WORTH_SHARING: usize = 1 << 20;
/// Under this much (about 30 ms), nobody reaches for Ctrl-C.
const WORTH_INTERRUPTING: usize = 1 << 28;

pub struct Threads<'a> {
    pub count: usize,
    /// Polled on the calling thread during long work; `true` abandons it.
    pub interrupted: &'a dyn Fn() -> bool,
}

impl Threads<'_> {
    /// Runs every task, and returns the error of the earliest one that fails.
    pub(crate) fn run<Task: Send>(
        &self,
        tasks: impl Iterator<Item = Task>,
        work: usize,
        run: impl Fn(Task) -> Result<()> + Sync,
    ) -> Result<()> {
        let small = if self.count > 1 { WORTH_SHARING } else { WORTH_INTERRUPTING };
        let Some(pool) = (work >= small).then(|| Pool::take(self.count)).flatten() else {
            return tasks.into_iter().try_for_each(run);
        };
        let tasks: Vec<_> = tasks.collect();
        let stop = AtomicBool::new(false);
        let (sender, receiver) = mpsc::channel();
        let failure = pool.threads.in_place_scope(|scope| {
            let (stop, run) = (&stop, &run);
            scope.spawn(move |_| {
                let failure = tasks.into_par_iter().with_max_len(1).find_map_first(|task| {
                    if stop.load(Relaxed) { Some(Error::Interrupted) } else { run(task).err() }
                });
                sender.send(failure).ok();
            });
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) if !stop.load(Relaxed) => {
                        stop.store((self.interrupted)(), Relaxed);
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    // A lost sender means a panic, which the scope raises again as it closes.
                    finished => break finished.ok().flatten(),
                }
            }
        });
        POOL.set(Some(pool));
        if stop.into_inner() { Err(Error::Interrupted) } else { failure.map_or(Ok(()), Err) }
    }
}

/// Maps `0..count` in order, in parallel if called from a task that [`Threads::run`] shared out.
pub(crate) fn map_within_task<R: Send>(count: usize, map: impl Fn(usize) -> R + Sync) -> Vec<R> {
    match rayon::current_thread_index() {
        Some(_) => (0..count).into_par_iter().map(&map).collect(),
        None => (0..count).map(map).collect(),
    }
}

/// rayon's global pool hangs in a forked child, so each calling thread keeps its own. That also
/// needs no lock for `fork` to strand, and never queues a short call behind another's long one.
struct Pool {
    threads: ThreadPool,
    process: u32,
}

thread_local! {
    static POOL: Cell<Option<Pool>> = const { Cell::new(None) };
}

impl Pool {
    /// `None` if the system will not start threads.
    fn take(count: usize) -> Option<Self> {
        let process = std::process::id();
        match POOL.take() {
            // Its threads stayed in the parent, perhaps holding locks that dropping it would need.
            Some(inherited) if inherited.process != process => std::mem::forget(inherited),
            Some(pool) if pool.threads.current_num_threads() == count => return Some(pool),
            _ => {}
        }
        let threads = ThreadPoolBuilder::new().num_threads(count.max(1)).build().ok()?;
        Some(Self { threads, process })
    }
}

//! Runs the store's own code under loom, which tries every order of two threads, and every older value that a weak
//! memory order lets a load see. Only the cargo feature `model-check` has this.
//!
//! loom's atomics cannot lie in a mapped file. So during a race, each word of the file that is touched has one of
//! loom's as its *shadow*, which takes the loads and stores with their orderings. The file stays as it was, and every
//! run of the race starts from it.

mod shadows;
mod word;

pub use word::{AtomicU64, pause};

use super::mapping::Page;
use loom::thread::JoinHandle;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

/// loom's own default is too small for a repair.
const STACK_WORDS: usize = 1 << 16;
/// How often a run may take the processor from a thread that could go on.
const MAX_PREEMPTIONS: usize = 3;
const MAX_ACCESSES: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orderings {
    AsWritten,
    /// A race should go wrong with these. Otherwise it shows nothing about the real ones.
    AllRelaxed,
}

/// Two sides that run at once, each on its own mapping of one file.
pub struct Race<First, Second, Judge> {
    /// The first page of each mapping.
    pub mappings: [&'static Page; 2],
    pub first: First,
    pub second: Second,
    /// Is given what the two sides returned, and sees the file as they left it.
    pub judge: Judge,
}

impl<First, Second, Judge> Race<First, Second, Judge> {
    /// What the judge says of each way that the race can go, up to the first that is not `expected`.
    pub fn outcomes<A: 'static, B: 'static, Outcome: Ord + 'static>(
        self,
        orderings: Orderings,
        expected: Rc<BTreeSet<Outcome>>,
    ) -> BTreeSet<Outcome>
    where
        First: Fn() -> A + 'static,
        Second: Fn() -> B + 'static,
        Judge: Fn(A, B) -> Outcome + 'static,
    {
        let outcomes = Rc::new(RefCell::new(BTreeSet::new()));
        let noted = outcomes.clone();
        shadows::prepare(self.mappings, orderings);
        let race = Rc::new(self);
        explore_while(Rc::new(move || {
            shadows::begin();
            let other = race.clone();
            let second = spawn(move || (other.second)());
            let first = (race.first)();
            let second = second.join().expect("the second side ends").into_inner();
            let outcome = shadows::end(|| (race.judge)(first, second));
            let is_expected = expected.contains(&outcome);
            noted.borrow_mut().insert(outcome);
            is_expected
        }));
        outcomes.take()
    }
}

/// Has loom repeat `run` in every order, or until that returns false.
fn explore_while(run: Rc<dyn Fn() -> bool>) {
    /// Only a panic stops loom.
    struct Stop;

    let run = OnThisThread(run);
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(MAX_PREEMPTIONS);
    model.max_branches = MAX_ACCESSES;
    let one_run = move || {
        let run = run.get().clone();
        let goes_on = spawn(move || run()).join().expect("the run ends");
        if !goes_on.into_inner() {
            resume_unwind(Box::new(Stop));
        }
    };
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| model.check(one_run)))
        && !panic.is::<Stop>()
    {
        resume_unwind(panic);
    }
}

/// Like loom's own, with a larger stack.
fn spawn<T: 'static>(work: impl FnOnce() -> T + 'static) -> JoinHandle<OnThisThread<T>> {
    let work = OnThisThread(work);
    let builder = loom::thread::Builder::new().stack_size(STACK_WORDS);
    builder
        .spawn(move || OnThisThread(work.into_inner()()))
        .expect("loom has room for a thread")
}

/// loom asks for values that can be sent, though all its threads take turns on the caller's.
struct OnThisThread<T>(T);

// SAFETY: it is only ever given to loom.
unsafe impl<T> Send for OnThisThread<T> {}
// SAFETY: the same.
unsafe impl<T> Sync for OnThisThread<T> {}

impl<T> OnThisThread<T> {
    fn get(&self) -> &T {
        &self.0
    }

    fn into_inner(self) -> T {
        self.0
    }
}

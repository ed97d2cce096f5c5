//! Bounds the work and memory that one function may cost, in proportion to its size.
//!
//! Every search that could grow faster than the function charges the budget, and gives up, with the answer that allows
//! no rewrite, when its share is spent. Only counts are involved, so the output is the same on every machine.
//!
//! Work is counted in steps: one access, edge or alias query each. Memory that a search keeps is charged as steps too.
//! Each pass starts with the full number, so that one pass's bad case does not starve the others. Phis outlive their
//! pass, so all passes share one allowance for them.

/// Enough for a clobber query for every other value, each of which walks as far as it can and then uses the index.
const STEPS_PER_VALUE: u64 = 128;
/// Some tens of milliseconds. It lets a function of a few thousand values be quadratic.
const SPARE_STEPS: u64 = 1 << 20;
/// Filling this much new memory takes about as long as a step.
const BYTES_PER_STEP: usize = 4;
/// One search may take one part in this many of what is left, so that a hopeless one does not starve the rest.
const SEARCH_SHARE: u64 = 4;
/// What a search may take even when nothing is left, so that local rewrites are still made.
const SHORT_SEARCH: u64 = 512;

/// The phi inputs that come free with each access that a rewrite removes: enough for two joins or loops.
const PHI_INPUTS_PER_ACCESS: usize = 4;
/// Beyond those, a function may gain this many phi inputs for every eight of its values. An input takes a little more text
/// than a short instruction, so that keeps a large function from doubling.
const PHI_INPUTS_PER_EIGHT_VALUES: usize = 7;
/// And this many, whatever its size.
const SPARE_PHI_INPUTS: usize = 1024;
/// The budget is running low once one part in this many of either allowance is gone.
const WARNING_SHARE: u64 = 4;

pub(crate) struct Budget {
    steps_per_pass: u64,
    /// The steps taken so far, by all passes.
    spent: u64,
    /// The value of `spent` at which the running pass has nothing left.
    limit: u64,
    phi_inputs: usize,
    phi_inputs_left: usize,
    /// Whether the running pass has given something up.
    is_reached: bool,
}

/// The count of steps at which one search must give up.
#[derive(Clone, Copy, Default)]
pub(crate) struct Deadline(u64);

impl Deadline {
    /// For work that a rewrite cannot do without, once it has begun.
    pub const NEVER: Self = Self(u64::MAX);
}

impl Budget {
    /// The budget of a function with this many values. Work has no limit until a pass starts.
    pub fn new(values: usize) -> Self {
        let phi_inputs = SPARE_PHI_INPUTS + PHI_INPUTS_PER_EIGHT_VALUES * values / 8;
        Self {
            steps_per_pass: SPARE_STEPS + STEPS_PER_VALUE * values as u64,
            spent: 0,
            limit: u64::MAX,
            phi_inputs,
            phi_inputs_left: phi_inputs,
            is_reached: false,
        }
    }

    pub fn start_pass(&mut self) {
        self.limit = self.spent + self.steps_per_pass;
    }

    /// Lifts the limit on work, and returns whether the pass gave anything up.
    pub fn end_pass(&mut self) -> bool {
        self.limit = u64::MAX;
        std::mem::take(&mut self.is_reached)
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    #[inline]
    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent)
    }

    #[inline]
    pub fn charge(&mut self, steps: u64) {
        self.spent += steps;
    }

    /// The steps that it costs to keep `count` items in memory.
    #[inline]
    pub fn cost_of<T>(count: usize) -> u64 {
        (count * size_of::<T>() / BYTES_PER_STEP) as u64
    }

    /// Whether nothing is left. The caller is taken to give something up if so.
    #[inline]
    pub fn is_spent(&mut self) -> bool {
        !self.grant(self.spent < self.limit)
    }

    /// Notes that a search which counts its own steps has run out of them.
    pub fn give_up(&mut self) {
        self.is_reached = true;
    }

    #[inline]
    pub fn start_search(&self) -> Deadline {
        Deadline(self.spent + (self.left() / SEARCH_SHARE).max(SHORT_SEARCH))
    }

    /// How many more steps a search may take.
    pub fn left_until(&self, deadline: Deadline) -> u64 {
        deadline.0.saturating_sub(self.spent)
    }

    /// Charges steps that a search is about to take. False, with nothing charged, if it must give up instead.
    #[inline]
    pub fn try_charge(&mut self, deadline: Deadline, steps: u64) -> bool {
        let fits = self.grant(self.spent + steps <= deadline.0);
        self.spent += if fits { steps } else { 0 };
        fits
    }

    /// How many phi inputs a rewrite may add if it removes this many accesses.
    #[inline]
    pub fn room_for_phi_inputs(&self, accesses: usize) -> usize {
        self.phi_inputs_left + PHI_INPUTS_PER_ACCESS * accesses
    }

    /// Whether the inputs fit in that room. The caller is taken to give something up if not.
    #[inline]
    pub fn allows_phi_inputs(&mut self, inputs: usize, accesses: usize) -> bool {
        self.grant(inputs <= self.room_for_phi_inputs(accesses))
    }

    pub fn charge_phi_inputs(&mut self, inputs: usize, accesses: usize) {
        let excess = inputs.saturating_sub(PHI_INPUTS_PER_ACCESS * accesses);
        self.phi_inputs_left = self.phi_inputs_left.saturating_sub(excess);
    }

    /// Whether so much is gone that the rest should be kept for what matters most.
    #[inline]
    pub fn is_running_low(&self) -> bool {
        let is_low = |left: u64, whole: u64| left < whole - whole / WARNING_SHARE;
        is_low(self.left(), self.steps_per_pass) || is_low(self.phi_inputs_left as u64, self.phi_inputs as u64)
    }

    #[inline]
    fn grant(&mut self, fits: bool) -> bool {
        self.is_reached |= !fits;
        fits
    }
}

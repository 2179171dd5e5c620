"""The thresholds that decide which sampler a node gets, and how samplers tune themselves.

They trade speed against mixing. The sampled distribution depends on none of them, except those of
nested sweeps. Costs are in the counted operations of `cost.py`, so that no choice needs a clock.
"""

# --- Warm-up (chain.py)

# The samplers are tuned after these numbers of sweeps. Each lies well before a round length of
# burn-in, which leaves time for a step size to settle after the last change.
WINDOW_ENDS = (10, 20, 35, 55, 80, 120, 170, 260, 400, 780, 1600, 3500, 8000)

# --- Summing out (reductions/summing_out.py)

# Slice sampling this few nodes from their sufficient statistics costs less than summing classes
# out so that NUTS can move those nodes.
SUMMING_OUT_FEW_NODES = 4

# --- Hidden states (reductions/hidden_states.py, window_watch.py)

# A sum may take this many operations, or this many for each node. The second allows about 50 states
# in a chain, or counts of up to a few hundred that depend on no others.
HIDDEN_OPERATIONS, HIDDEN_OPERATIONS_EACH = 4e5, 3e4
# Even a small model may build tables of this many entries. No model may have more hidden nodes.
HIDDEN_LEAST_ENTRIES, HIDDEN_MOST_NODES = 3e6, 2_000_000
# With more neighbours than this that have no gradient, the states are drawn as a block.
HIDDEN_MOST_ROUGH = 8
# A chance with a shape below this is also proposed from its prior, alone if there are so few.
ALL_OR_NOTHING_SHAPE, ALL_OR_NOTHING_SINGLY = 0.1, 8
# Conjugate draws give way to NUTS only if merged histories make a sum this much cheaper than a
# single pass over the terms.
HIDDEN_MERGED_SHARE = 0.5
# A chain's first sweeps may go anywhere, so this many do not widen a window. After a widening its
# samplers are new, and are tuned in this many uncounted sweeps.
WINDOW_GRACE, WINDOW_TUNING = 30, 300

# --- Trials of other plans (trials.py)

# A trial is held after this many sweeps, or far sooner if an iteration takes this many operations.
TRIAL_AT, TRIAL_URGENT_WORK = 170, 1e8
# Cheaper iterations than this could not repay the compiling of another plan.
TRIAL_LEAST_WORK = 1e6
# Nor could iterations that cost fewer evaluations of the plain density than this, in a model with
# discrete nodes and in one without.
TRIAL_PASSES_WITH_STATES, TRIAL_PASSES = 20, 150
# The chain's own plan is measured for this many operations, within these numbers of sweeps.
TRIAL_WORK, TRIAL_SWEEPS = 1e10, (20, 100)
# A rival's cost is known after its first sweeps. It then gets the same work, up to this many.
TRIAL_FIRST_SWEEPS, TRIAL_MOST_SWEEPS = 20, 2000
# It must be this many times as efficient, since short runs are rough guides, with this many
# effective draws. None of this many nodes may differ by more than this many standard errors.
TRIAL_MARGIN, TRIAL_LEAST_EFFECTIVE, TRIAL_NODES, TRIAL_ERRORS = 1.5, 30, 32, 4
# Nor may more than this share of the chain's own draws lie well outside the rival's.
TRIAL_STRAYS = 0.04
# Without NUTS, each element of a map is an update to compile, and one that moves all the others.
TRIAL_LONGEST_ZERO_SUM = 30

# --- Enumeration (samplers/single_site.py)

# With more values than this, a slice needs fewer evaluations than trying each value does.
ENUMERATION_MOST_VALUES = 20
# Categories have no order for a slice to follow, so they are enumerated for far longer.
ENUMERATION_MOST_CATEGORIES = 5000

# --- Slice sampling and Metropolis (samplers/slice.py, metropolis.py, real_line.py)

# The first width of a slice or a proposal suits a node of about unit scale on the real line.
FIRST_WIDTH = 2.0
# A narrower interval than this would seldom reach the next value of a count.
LEAST_DISCRETE_WIDTH = 2.0
# Stepping out stops after this many widths, which bounds the cost of a width that is too small.
SLICE_MOST_STEPS = 16
# After a cut has moved, a slice may be millions of widths long. So while nodes catch up, each step
# outwards extends the interval by this multiple of its length.
SLICE_CATCHING_UP_GROWTH = 3
# Two uniform points of an interval lie a third of it apart, so this many jumps make up a slice.
SLICE_WIDTH_IN_JUMPS = 3
# This acceptance rate is best in one dimension (Gelman, Roberts and Gilks 1996).
METROPOLIS_ACCEPTANCE = 0.44
# Metropolis hardly moves with a poor width, so it takes these sweeps even after no burn-in.
METROPOLIS_LEAST_TUNING = 200

# --- Adaptive rejection (samplers/adaptive_rejection.py)

# The first points lie this many of the chain's mean jumps apart, so that they bracket the mode.
REJECTION_SPACING = 1.1
# An envelope that rises further than this above the best log density would mostly be rejected.
REJECTION_LOOSEST_ENVELOPE = 3.0

# --- Running sums (samplers/running_sums.py) and bounded sums (samplers/bounded_sum.py)

# For fewer nodes, computing a sum afresh costs no more than keeping it up to date.
RUNNING_SUM_LEAST_NODES = 5
# A joint draw can save little where the nodes take fewer single-site updates than this.
BOUNDED_SUM_LEAST_UPDATES = 4

# --- Fixed sums (samplers/fixed_sum/)

# A round moves one pair of the nodes that share a term. This limits the rounds in a sweep.
FIXED_SUM_MOST_ROUNDS = 60
# Each choice of nodes for which to solve the non-linear sums is compiled by itself.
FIXED_SUM_MOST_CHOICES = 5
# The chance that a move takes in another pair. Overlapping sums may leave no path by pairs alone.
FIXED_SUM_FURTHER_PAIR = 0.15

# --- NUTS (samplers/nuts/)

# A trajectory doubles at most this many times, as in Stan.
NUTS_MAX_DEPTH = 10
# Long trajectories are wasted while the mass matrix is rough. The early iterations, before its
# first estimate, have the first limit. Later ones start from the second and gain a level at times.
NUTS_EARLY, NUTS_EARLY_DEPTH, NUTS_WARM_UP_DEPTH, NUTS_DEPTH_EVERY = 10, 3, 5, 30
# A step that changes the energy by more than this has almost no weight, so it is split. It counts
# as a divergence if it needs more than this many parts, or this many while its size is a guess.
NUTS_ENERGY_TOLERANCE, NUTS_MOST_PARTS, NUTS_EARLY_PARTS = 4.0, 128, 8
# A tree stops growing at this many parts, or an iteration in a funnel's neck could take 100,000.
NUTS_TREE_PARTS = 1024
# A gradient of fewer operations leaves time for work that the user did not ask for: a search for
# plateaus, and this many sweeps of tuning even after no burn-in.
NUTS_CHEAP_GRADIENT, NUTS_LEAST_TUNING = 1e6, 200
# Non-centring is fixed after this many iterations, so that later windows learn the mass matrix in
# constant coordinates. It goes on if trajectories average more than this many steps.
NUTS_LAST_NONCENTRING, NUTS_MANY_STEPS = 300, 40

# --- Isokinetic trajectories (samplers/nuts/gliding.py)

# They begin after this many iterations, if no coordinate's sd is this many times what the mass
# matrix takes it to be.
GLIDE_FROM, GLIDE_WIDEST = 250, 2.0
# NUTS keeps these shares of the iterations. In the warm-up it still has its step size to tune.
GLIDE_NUTS_SHARE, GLIDE_NUTS_SHARE_IN_WARM_UP = 0.07, 0.25
# The duration and the target acceptance rate for blocks of these sizes, between which they follow
# the log of the size. A quarter of a period of a standard normal is 1.57.
GLIDE_SIZES, GLIDE_DURATIONS, GLIDE_ACCEPTANCES = (4, 200), (1.9, 2.4), (0.91, 0.84)
# Where the misfit of a normal is above this, long steps stick in the tails, so the target is this.
GLIDE_FAR_MISFIT, GLIDE_FAR_ACCEPTANCE = 1.0, 0.95
# Each duration is varied by up to this share.
GLIDE_JITTER = 0.3
# A trajectory whose log odds of acceptance are this far below 0 has met a cliff.
GLIDE_CLIFF = 1000.0

# --- Rotations about a fitted normal (samplers/nuts/normal_fit.py)

# A full matrix may have this many more elements than a gradient has operations.
ROTATION_ALLOWANCE = 1000
# A fit is close if its misfit is less than this.
ROTATION_MISFIT = 0.2
# Their duration, the share by which it varies, and the target acceptance rate.
ROTATION = 1.75, 0.15, 0.93

# --- Skewed coordinates (samplers/nuts/skew.py)

# From this iteration, up to this many are bent, whose skewness beats chance by this many errors.
SKEW_FROM, SKEW_MOST_BENDS, SKEW_MARGIN = 250, 32, 0.7
# A bend would curve any ridge that its coordinate lies on. So it must lower the product of the sds
# of the coordinate and of its gradient: by this share for each unit of that, up to the second.
SKEW_LEAST_GAIN, SKEW_AMPLE_GAIN = 0.005, 0.2

# --- Walls (protocol.py, samplers/nuts/reflection.py)

# Each bounce measures every wall, so with more than this many slices are the cheaper.
WALLS_MOST = 64
# The force of a wall is averaged with this share of its past kept at each iteration.
WALL_MEMORY = 0.9

# --- The step size of NUTS (samplers/nuts/step_size.py)

# The first step is a cautious one for scales near 1. The target acceptance rate is Stan's.
STEP_FIRST, STEP_ACCEPTANCE = 0.25, 0.8
# Each step size is varied by up to this share, so that trajectories do not become periodic.
STEP_JITTER = 0.2
# The gain falls as a power of the updates, which must lie between 1/2 and 1 for convergence.
STEP_GAIN, STEP_GAIN_DECAY = 1.6, 0.65
# At first the step may be wrong by orders of magnitude. For this many iterations its log takes a
# fixed rise if nearly all is accepted, and a fixed fall if nearly nothing is.
STEP_COARSE_ITERATIONS, STEP_COARSE_RISE, STEP_COARSE_FALL = 60, 0.4, 1.2
STEP_ALL_ACCEPTED, STEP_NONE_ACCEPTED = 0.98, 0.02
# Leapfrog is unstable on a standard normal beyond a step of 2. The lower limit avoids underflow.
STEP_LEAST_LOG, STEP_MOST_LOG = -40.0, 0.7
# A divergence this late is not due to the start, so the target goes this share of the way to this.
STEP_LATE_DIVERGENCE, STEP_TARGET_RISE, STEP_HIGHEST_TARGET = 150, 0.1, 0.97
# A new mass matrix sets the gain back to that after the iterations divided by the first number.
# Before the second it may be so unlike the last that the step itself is partly reset.
STEP_AGE_DIVISOR, STEP_RESET_ITERATIONS = 40, 200

# --- The mass matrix of NUTS (samplers/nuts/mass_adaptation.py)

# Estimates need at least this many draws, and for this many iterations suffice only for scales.
MASS_LEAST_DRAWS, MASS_DIAGONAL_ITERATIONS = 8, 30
# Before this many iterations, an estimate of directions must cost less than the steps before it.
MASS_EARLY_ITERATIONS = 150
# The history is part of every saved chain, so its size is limited.
MASS_HISTORY_CELLS = 2_000_000
# The cost of an estimate grows with the size of the block. For blocks up to this size, and for
# larger ones: the most draws that are kept, and the directions allowed however cheap the gradient.
MASS_SIZE, MASS_MOST_DRAWS, MASS_LEAST_RANKS = 256, (512, 128), (16, 4)
# The most directions. A history of fewer draws than this gives a diagonal matrix.
MASS_MOST_RANK = 64
# Coordinates are collinear if their sd is this many times what it is given the others, and if
# together they lie on a ridge that is this many times longer than it is wide.
RIDGE_INFLATION, RIDGE_LEAST_RATIO, RIDGE_MOST_COORDINATES = 5.0, 100.0, 32

# --- The first iterations of NUTS (samplers/nuts/early_search.py)

# From a gradient this steep, leapfrog steps would be too short to get far. The ascent is limited.
ASCENT_STEEP, ASCENT_MOST_STEPS = 1000.0, 300
# A stride starts small, grows while the gradient keeps its sign, and shrinks after a failed step.
ASCENT_FIRST_STRIDE, ASCENT_GROWTH, ASCENT_RETREAT = 0.05, 1.4, 0.3
# A gain below this plus the number of coordinates is within the posterior's own spread of log
# densities. The ascent ends after this many such gains in a row.
ASCENT_SMALL_GAIN, ASCENT_PATIENCE = 5, 4
# Each coordinate costs eight evaluations, so only this many are tried.
PLATEAU_MOST_COORDINATES = 16
# A jump must raise the log density by more than ordinary moves do.
PLATEAU_LEAST_GAIN = 3.0
# Random jumps are wide, since jumps of 4 or 8 have shown the density to be flat.
PLATEAU_RANDOM_JUMPS, PLATEAU_JUMP_SD = 100, 5

# --- NUTS on counts (samplers/rounded_nuts/)

# Rounding a count of conditional variance v adds 1 / (this v^2) to the variance of the log of the
# acceptance ratio. At first the counts that move may add up to the second number, which leaves an
# acceptance rate of about a half.
ROUNDING_DIVISOR, ROUNDING_BUDGET = 75.0, 2.0
# Below the first acceptance rate that budget is divided by the last number, and above the second it
# is multiplied by it.
ROUNDING_LEAST_ACCEPTED, ROUNDING_MOST_ACCEPTED, ROUNDING_BUDGET_FACTOR = 0.2, 0.6, 3.0
# A count whose squared slope averages more than this keeps to one or two values, and is held.
ROUNDING_STEEPEST = 3.0
# The move is judged after this many sweeps, when its mass matrix has settled.
ROUNDING_JUDGED_AFTER = 400
# Squared jumps overrate a slow chain, so the move's gain in them is raised to this power.
ROUNDING_GAIN_POWER = 1.5

# --- The normal block (samplers/gaussian_block.py)

# Each entry of the precision matrix is an expression for Python to build.
BLOCK_MOST_ENTRIES = 3000
# An entry that must be summed over the data in every sweep also takes time to compile.
BLOCK_MOST_VARYING_ENTRIES = 400
# The factorisation may cost a fixed allowance and this many times a pass over the data. Beyond
# that, several gradients for NUTS are the cheaper way to a new draw.
BLOCK_ALLOWANCE, BLOCK_MOST_DATA_PASSES = 20_000, 30

# --- Interweaving (samplers/interweaving.py)

# Each scale costs several passes over the data, so only a few are interwoven with one plate.
INTERWEAVING_MOST_SCALES = 8
# Effects with more data than this each are so well determined that their scale mixes well.
INTERWEAVING_MOST_ROWS_PER_EFFECT = 200
# It is dropped if its squared jumps add less than this share to those of the other updates.
INTERWEAVING_LEAST_GAIN = 0.1
# Such a move is judged after this many sweeps, when the chain has left its start behind.
TRIAL_JUDGED_AFTER = 250

# --- Marginal slices (samplers/marginal_slice.py)

# Each scale costs about six factorisations of the normal block, so only this many get the move.
MARGINAL_MOST_SCALES = 12
# Nodes that lie this many deep make a series, and not just a hierarchy.
MARGINAL_SHORTEST_SERIES = 9
# The move is dear, so it is kept only if its squared jumps are this many times the others'.
MARGINAL_LEAST_GAIN = 4.0

# --- The scale move (samplers/scale_move.py)

# Each unknown that must shrink thins the ridge's tail by a further power, so many leave no tail.
SCALE_MOVE_MOST_NODES = 5
# Each proposal evaluates all the terms of its nodes, so the ridges and proposals are few.
SCALE_MOVE_MOST_RIDGES, SCALE_MOVE_PROPOSALS = 4, 6
# The sd of the log of the multiplier: a typical proposal triples or thirds a factor.
SCALE_MOVE_LOG_SD = 1.2
# The chance of a negative multiplier, which reaches the ridge's other branch.
SCALE_MOVE_SIGN_CHANGE = 0.3

# --- The curve move (samplers/curve_move.py)

# Each curve has a density of its own to compile, so a model with more of them gets no such move.
# A curve that bears on few of the data gets up to the second number of proposals in a sweep.
CURVE_MOVE_MOST, CURVE_MOVE_MOST_PROPOSALS = 16, 10
# The sd of the log of the shape's multiplier: a tenth of the proposals change it fiftyfold.
CURVE_MOVE_LOG_SD = 2.4

# --- Spike and slab (samplers/spike_and_slab.py)

# Pairs are flipped one after another, which pays only for few pairs that each bear on many data.
FLIP_MOST_PAIRS, FLIP_LEAST_ROWS = 500, 8
# Fitting a proposal stops after this many parabolas. A poor fit only lowers the acceptance rate.
FLIP_MOST_FITS = 12

# --- Repeated sweeps (sweeps/repeated.py)

# Sweeps are repeated until the slowest watched node has an autocorrelation time within these
# limits, and 1 higher for each so many operations. A cheap sweep costs less than keeping a draw.
REPEATS_WORK_PER_TIME, REPEATS_WANTED_TIMES = 5e4, (1.3, 4.0)
# An iteration has at most this many sweeps and operations, so that a run's time stays foreseeable.
REPEATS_MOST, REPEATS_BUDGET = 16, 3e6
# Before this many sweeps the chain may still be drifting, which would pass for slow mixing.
REPEATS_JUDGED_AFTER = 400

# --- Nested sweeps below a cut (sweeps/nested.py)

# A block of sweeps lasts this multiple of the lag at which autocorrelations fall below this level.
# If they decay geometrically, about 0.02 is then left.
NESTED_LAGS_IN_A_BLOCK, NESTED_AUTOCORRELATION = 2.5, 0.2
# The most sweeps in a block and in an iteration. Nodes that need longer blocks get a warning.
NESTED_LONGEST_BLOCK, NESTED_MOST_SWEEPS = 200, 20_000
# A climb out of a heavy tail is taken to have ended after this many sweeps without a new best.
NESTED_PATIENCE = 100
# That wait is skipped above the usual log density plus this multiple of its excess spread.
NESTED_LEVEL_MARGIN = 5
# Autocorrelations are estimated from at least this many sweeps, and this many blocks. The sweeps
# fill the history of NUTS, so that its mass matrix is learnt with the nodes above the cut fixed.
NESTED_LEAST_TRIAL, NESTED_BLOCKS_IN_A_TRIAL = 512, 10
# Too short a block biases the draws, so its length is tuned even after no burn-in.
NESTED_LEAST_TUNING = 200

# --- The search for modes (modes/)

# The sweeps of a short run that are discarded, and those that show its basin.
SCOUT_SETTLING, SCOUT_WATCHED = 20, 10
# The first chain's search gets as many sweeps as these operations pay for, within these limits.
SEARCH_BUDGET, SEARCH_LEAST_SWEEPS, SEARCH_MOST_SWEEPS = 4e7, 200, 2000
# A model that is log-concave given its scales seldom has several modes, and at first gets this.
SEARCH_LINEAR_SWEEPS = 400
# Once separate modes have been seen there may be more, so the effort is multiplied by this.
SEARCH_RUGGED_FACTOR = 3
# Later chains search briefly and by themselves, so that they stay an independent check.
SEARCH_LATER_CHAIN_SWEEPS = 120
# Sweeps that cost more than the first halve the effort. Above the second there is no search.
SEARCH_COSTLY_SWEEP, SEARCH_COSTLIEST_SWEEP = 1e7, 5e7

# --- Jumps between modes (crossing/jump_fitting.py)

# A map is fitted to this many further draws in each basin, and tried on up to this many others.
JUMP_FITTED_DRAWS, JUMP_TRIED_DRAWS = 200, 40
# The sum of a jump's acceptance rates in its two directions, which is at least 1 for a perfect map.
# Above the first figure no denser map is tried, and below the second a map has failed.
JUMP_GOOD_FLOW, JUMP_LEAST_FLOW = 0.6, 0.1
# A change of signs is kept if it is accepted this often. Each costs an evaluation in every sweep.
JUMP_LEAST_ACCEPTANCE, JUMP_MOST = 0.005, 100
# Where more basins than this need a map of their own, the search has probably missed some.
JUMP_MOST_FITTED = 2
# Jumps begin after this many sweeps.
JUMP_WAIT = 100
# The covariance of more coordinates than this cannot be fitted from so few draws.
JUMP_MOST_DENSE = 24

# --- Tempering (crossing/ladder.py, crossing/heating.py)

# The hottest rung has this power of the likelihood. Unlike 0, it keeps the impossible impossible.
LADDER_LEAST_POWER = 1e-20
# The first ladder has this many rungs, whose powers fall by this factor.
LADDER_FIRST_RUNGS, LADDER_FIRST_RATIO = 12, 5.0
# Two rungs to each unit of the barrier give most round trips for the work (Syed and others 2022).
LADDER_RUNGS_PER_BARRIER, LADDER_LEAST_RUNGS, LADDER_MOST_RUNGS = 2.0, 4, 64
# Each rung has a memory of its own, and all are part of a saved chain.
LADDER_MOST_CELLS = 50_000_000
# An untuned ladder lets nothing pass, so it takes these sweeps even after no burn-in.
LADDER_LEAST_TUNING = 500
# Rungs that together take fewer operations are not worth the cost of waking threads.
LADDER_THREADED_WORK = 2e6
# A run with fewer round trips, or fewer passages between known modes, gets a warning.
LADDER_LEAST_TRIPS = 20
# So does one with more than this share of its draws beyond the middle of a light mode.
LADDER_MOST_STRAYS = 0.02
# Where the search has found rivals, sweeps of up to the first cost are tempered in case it has
# missed others. Those of up to the second are tempered if jumps do not suffice.
LADDER_CHEAP_SWEEP, LADDER_COSTLIEST_SWEEP = 1e5, 2e6
# So is one of up to this many, if a periodic function gives the density many peaks.
LADDER_PERIODIC_SWEEP = 3e5
# Hot rungs do without NUTS where this many nodes are conjugate for each that is not.
HEATED_CONJUGATE_RATIO = 30
# A gamma prior with a smaller shape than this is given this much more of it on the hot rungs.
REFERENCE_SHAPE = 0.25
# A reference is this many times wider than its node's size, and for a gamma this many.
REFERENCE_NORMAL_WIDTH, REFERENCE_GAMMA_WIDTH = 3.0, 100.0

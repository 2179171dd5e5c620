"""The lists of reductions, samplers and extra moves that `--sampler` chooses between.

Exact draws are cheap, but crawl where nodes depend strongly on each other. NUTS follows such
dependence, at several gradients a draw. So by default nodes that are jointly normal are drawn as a
block, and nodes with no standard conditional go to NUTS, with the conjugate ones that they touch.
"""

from bugs_cli.sampling import nuts_claims, singly
from bugs_cli.sampling.collapsed_effects import integrate_out_conjugate_effects
from bugs_cli.sampling.confined import bounded_sum
from bugs_cli.sampling.dependent_counts import joint_redraw
from bugs_cli.sampling.gaussian import gaussian_block
from bugs_cli.sampling.interweaving import interweaving
from bugs_cli.sampling.protocol import Strategy
from bugs_cli.sampling.ridges import scale_move
from bugs_cli.sampling.summing_out import sum_out_classes
from bugs_cli.sampling.switches import spike_and_slab
from bugs_cli.sampling.totals import fixed_sum

STRATEGIES = {
    "auto": Strategy(
        reductions=[integrate_out_conjugate_effects, sum_out_classes],
        samplers=[
            fixed_sum,
            bounded_sum,
            gaussian_block,
            nuts_claims.where_needed,
            singly.best_method,
        ],
        moves=[joint_redraw, spike_and_slab, interweaving, scale_move],
        repeats=True,
    ),
    "nuts": Strategy(
        reductions=[],
        samplers=[fixed_sum, bounded_sum, nuts_claims.wherever_smooth, singly.best_method],
        moves=[joint_redraw],
    ),
    "gibbs": Strategy(reductions=[], samplers=[fixed_sum, singly.gibbs], moves=[joint_redraw]),
    "metropolis": Strategy(
        reductions=[], samplers=[fixed_sum, singly.metropolis], moves=[joint_redraw]
    ),
}

"""Integrals, roots and differential equations of a function that is given as a program.

Each solver takes one row of `given` values: its own arguments, and then what the function reads,
which it first copies to the cells `slots`. The program reads `frame` and leaves its result further
along it. A result that does not exist is NaN. So is one that the solver gives up on, but that is
noted in `record`, and whoever ran the solver must turn it into an error.

quadrature     `integral`, by adaptive quadrature.
roots          `solution`, by bisection.
equations      `ode`: the control of step length, stiffness and switches.
stepping       The explicit and the implicit step of `ode`.
sensitivities  The gradient of `ode`.
switches       The search for places where a function jumps or has a corner.
frames         What the solvers share: calling the function, and recording a failure.
"""

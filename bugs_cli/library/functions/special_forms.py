"""The calls that need more than their arguments' values, which `graph/special` evaluates."""

AT_A_VALUE = ("density", "cumulative", "deviance", "hrf", "R")
FROM_THE_PRIOR = ("replicate.prior", "prior.p.value")
REPLICATES = ("replicate.post", "replicate.postM", "post.p.value", "p.valueM", *FROM_THE_PRIOR)
ARGUMENTS = {
    "cut": ("value",),
    **dict.fromkeys(AT_A_VALUE, ("node", "value")),
    **dict.fromkeys(REPLICATES, ("node",)),
    **dict.fromkeys(("integral", "solution"), ("F(x)", "lower", "upper", "tolerance")),
    "ode": ("start[]", "times[]", "D(C[], t)", "first time", "tolerance"),
}
RESERVED = (*ARGUMENTS, "D", "F")  # the last two name the function that a solver works on

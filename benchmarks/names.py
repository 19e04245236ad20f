"""The names on which the benchmarks and the page that reads their saved runs must agree."""

OURS = "segflow"
"""Our contender. A variant of it has a name that starts with this one, and no peer's name contains it."""

# The sections of the performance page.
LIBRARY = "The instance library"
TRANSPORT = "Other transport problems"
CLOSED_FORM = "Formulations against the closed form"
CUSTOMERS = "Comparison, personas, baskets and coupons"
FUNCTIONS = "Every function and command"
FIRST_CALLS = "First calls"
BEYOND_MEMORY = "Beyond memory"
CHOICE_OF_K = "Choice of k"

EMD_1D = "emd_1d"
"""The contender against which the formulations are measured."""

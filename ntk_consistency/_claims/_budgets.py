"""How much work each part of a check may do.

Work is estimated from shapes, and never read off a clock, so a seed's result is the same anywhere.
Times are in seconds on one core. Those of search and splitting are for an effort of 1.
"""

SECOND_IN_FLOATS, SECOND_IF_EXACT = 1e9, 1e6  # in the units of `Cost.time`, and of `exact_work`

# Exact arithmetic.
CONFIRMING = 5 * SECOND_IF_EXACT  # one violation
EXAMINING = 1.5 * SECOND_IF_EXACT  # the violated draws together, or a round of a search
AUDITING = 0.02 * SECOND_IF_EXACT  # each kind of draw that is not violated
AUDITING_ONE = 0.3 * SECOND_IF_EXACT  # the first of a kind, and a point that a search lost
ESCALATING = 10 * SECOND_IF_EXACT  # the draws of a kind, once floats were wrong about one
DISTURBING = 4 * SECOND_IN_FLOATS  # a draw that is run a few times more, with other rounding

SEARCH_EVALUATIONS, FEWEST_SEARCH_EVALUATIONS = 115_200, 600
SEARCHING, LONGEST_SEARCH = 1.5 * SECOND_IN_FLOATS, 60 * SECOND_IN_FLOATS
GAINING = 11  # times as much again, for a search that is still gaining; by the root of the effort
COMPILING_SLOPES = 6 * SECOND_IN_FLOATS

LONGEST_CALL = 0.5 * SECOND_IN_FLOATS  # of a compiled loop, so that Ctrl-C is heard

SPLITTING = 2**35  # likewise in nanoseconds

PROBES, FEWEST_PROBES = 2048, 256  # of the tail of a mean
PROBING = 0.1 * SECOND_IN_FLOATS  # or as long as the draws took, if that is more

# In entries computed at one point of a study.
MEASURING, SURVEYING = 2**29, 2**26

# The search for the worst instance, which grows with the root of the effort.
SCREENING, MOST_SCREENED, FEWEST_SCREENED = 20 * SECOND_IN_FLOATS, 30_000, 600

# The steps of a proof divide the searches of so many claims, and each gets at least this share.
SHARED, LEAST_SHARE = 2.0, 0.1

SHRINKING = 0.8 * SECOND_IN_FLOATS  # the samples of a counterexample, and likewise its fields
RESIZING = 1.8 * SECOND_IN_FLOATS  # its sizes, each of which is compiled

ESTIMATING = 30 * SECOND_IN_FLOATS  # the worst function, at all settings of the other fields
MEASURING_A_PROOF = 0.01  # the effort of the search for the tightest instance of what is proved
TRACING_FOR_A_PROOF = 0.3 * SECOND_IF_EXACT  # a draw beyond which no brief proof is tried

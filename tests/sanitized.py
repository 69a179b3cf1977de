"""Small searches that use every kernel, for compute-sanitizer to watch."""

import oracles

import secateur as sc

method = sc.Exact(explorers=300)  # not a whole number of blocks
# The limit ends this process even if the test gives up on it: a tool can slow it a hundredfold.
where = {"device": "gpu:0,gpu:0", "time_limit": 60}
assert sc.solve(sc.read("ta014"), method, cutoff=1378, **where).objective == 1377
wide = sc.flowshop(oracles.random_table(131, 2, 0), bound="both")
assert sc.solve(wide, method, cutoff=6904, **where).objective == 6903  # one dive is enough
for settings in (
    {"stealing": "hypercube", "explorers": 300},
    {"scheme": "two-level", "explorers": 300},
    {"scheme": "active-set", "explorers": 300},
    {"scheme": "multi-pool", "batch": (1, 300)},
):
    assert sc.solve(sc.queens(8), sc.Exact(**settings), threads=2, **where).count == 92
assert sc.solve(sc.read("ta021"), method, cutoff=2100, **where).status == "cutoff"  # with pairs

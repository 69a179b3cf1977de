"""Small searches that use every kernel, for compute-sanitizer to watch."""

import oracles

import secateur as sc

method = sc.Exact(explorers=300)  # not a whole number of blocks
assert sc.solve(sc.read("ta014"), method, device="gpu:0,gpu:0", cutoff=1390).objective == 1377
wide = sc.flowshop(oracles.random_table(131, 2, 0), bound="both")
assert sc.solve(wide, method, device="gpu:0,gpu:0", cutoff=10**9).status == "optimal"

"""Problems of states beside DIDPPy's CABS: the same models, in the same run.

pip install didppy
python benchmarks/states.py tours n40w100.001.txt n40w160.001.txt
python benchmarks/states.py tardiness wt40.txt:11 wt40.txt:66
python benchmarks/states.py talent film103.dat film116.dat MobStory
"""

import argparse
import statistics
from pathlib import Path

import states_instances
import states_models

import secateur as sc

WARM_UP_SECONDS = 0.3
SHORTEST, LONGEST = 1, 60  # seconds of a proof by the peer that counts towards the mean


def parsed():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", choices=["tours", "tardiness", "talent"])
    parser.add_argument("instances", nargs="+", help="files; for tardiness, FILE:NUMBER")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--memory")
    parser.add_argument("--seconds", type=float, default=LONGEST, help="for each search")
    parser.add_argument("--peer-threads", type=int, default=1)
    parser.add_argument("--no-peer", action="store_true", help="do not run DIDPPy")
    return parser.parse_args()


def solve(instance, options):
    problem = getattr(states_models, options.model)(instance)
    where = {"device": options.device, "threads": options.threads, "memory": options.memory}
    sc.solve(problem, options.method, time_limit=WARM_UP_SECONDS, **where)
    result = sc.solve(problem, options.method, time_limit=options.seconds, **where)
    return states_instances.Run(
        result.status, result.objective, result.nodes, result.search_seconds
    )


def solve_with_peer(instance, options):
    import states_peer

    model = getattr(states_peer, options.model)(instance)
    return states_peer.solve(model, options.seconds, options.peer_threads)


def show(name, solver, run):
    print(
        f"{name:<18} {solver:<9} {run.status:<10} {run.objective!s:>9} "
        f"{run.states or 0:>14,} states {run.seconds:>8.3f} s",
        flush=True,
    )


def main():
    options, speed_ups, unproved = parsed(), [], 0
    for source in options.instances:
        name, instance = Path(source).name, getattr(states_instances, options.model)(source)
        show(name, "secateur", ours := solve(instance, options))
        if options.no_peer:
            continue
        show(name, "DIDPPy", theirs := solve_with_peer(instance, options))
        if ours.refutes(theirs) or theirs.refutes(ours):
            raise SystemExit(f"{name}: the two solvers contradict each other")
        if theirs.is_proof and SHORTEST <= theirs.seconds <= LONGEST:
            speed_ups.append(theirs.seconds / ours.seconds)
            unproved += not ours.is_proof
    if speed_ups:
        print(
            f"speed-up {'at most ' * bool(unproved)}{statistics.geometric_mean(speed_ups):.2f}: "
            f"the geometric mean over the {len(speed_ups)} that DIDPPy proved in "
            f"{SHORTEST} to {LONGEST} s, of which secateur proved {len(speed_ups) - unproved}"
        )
    elif not options.no_peer:
        print(f"no speed-up: DIDPPy proved no instance in {SHORTEST} to {LONGEST} s")


if __name__ == "__main__":
    main()

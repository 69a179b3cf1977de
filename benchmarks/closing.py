"""How far off the method bound's estimate of a proof is, where that proof can be run.

    python benchmarks/closing.py ta022=2099 ta051=3770 nug17.dat=1732 --device cpu --threads 1

Each cutoff must be one that no solution beats. The method gets a share of the time of the proof.
The true size is that of a proof which resumes its checkpoint, and so has its setting of the dial.
"""

import argparse
import tempfile
from pathlib import Path

import secateur as sc


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="+", metavar="INSTANCE=CUTOFF")
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()

    print(f"{'':<12} {'cutoff':>8} {'bound':>8} {'nodes of the proof':>18} {'estimate / true':>16}")
    for instance, _, cutoff in (case.rpartition("=") for case in options.cases):
        problem = sc.read(instance)
        common = {"cutoff": int(cutoff), "device": options.device, "threads": options.threads}
        proof = sc.solve(problem, "exact", **common)
        if proof.status != "cutoff":
            raise SystemExit(f"{instance}: {proof.objective} beats the cutoff")
        seconds = options.share * proof.search_seconds
        with tempfile.TemporaryDirectory() as folder:
            common["checkpoint"] = Path(folder, "checkpoint")
            result = sc.solve(problem, "bound", time_limit=seconds, **common)
            nodes = sc.solve(problem, "exact", **common).nodes - result.nodes
        ratio = f"{result.nodes_to_close / nodes:.2f}" if result.nodes_to_close else "-"
        name, bound = Path(instance).stem, result.bound
        print(f"{name:<12} {cutoff:>8} {bound:>8} {nodes:>18,} {ratio:>16}", flush=True)


if __name__ == "__main__":
    main()

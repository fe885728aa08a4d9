"""Attractors beside BoolNet's and beside a plain call of biodivine-aeon: whether they agree, and the time.

    python benchmarks/attractors.py DATA [--seconds 10]

DATA holds ``networks/*.bnet``. Five random networks of 50 genes follow those. It needs R with BoolNet.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sklearn_nmfdnn.dynamics import LogicProgram, random_program

BOOLNET = Path(__file__).with_name("boolnet_attractors.R")
AEON = """
import sys, time, biodivine_aeon as aeon
start = time.perf_counter()
graph = aeon.AsynchronousGraph(aeon.BooleanNetwork.from_file(sys.argv[1]).infer_valid_graph())
print(len(aeon.Attractors.attractors(graph)), time.perf_counter() - start)
"""


def peer(seconds: float, *command: object) -> str | None:
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=seconds).stdout
    except subprocess.TimeoutExpired, subprocess.CalledProcessError:
        return None


def compare(program: LogicProgram, update: str, file: Path, seconds: float) -> str:
    start = time.perf_counter()
    try:
        ours = sorted(program.attractors(update).fillna(2).to_numpy().tolist())
    except ValueError:
        return f"refused after {time.perf_counter() - start:.2f} s"
    text = f"{len(ours):>4} in {time.perf_counter() - start:5.2f} s; BoolNet "
    if peer(seconds, "Rscript", BOOLNET, update, file) is None:
        text += "gave no result"
    else:
        theirs = sorted(np.loadtxt(f"{file}.{update}", skiprows=1, ndmin=2).tolist())
        verdict = (
            "the same" if theirs == ours else "a part" if all(row in ours for row in theirs) else "OTHERS"
        )
        text += f"{len(theirs)}, {verdict}, in {np.loadtxt(f'{file}.{update}', max_rows=1):.2f} s"
    if update == "asynchronous":
        answer = (peer(seconds, sys.executable, "-c", AEON, file) or "").split()
        text += f"; aeon {answer[0]} in {float(answer[1]):.2f} s" if answer else "; aeon gave no result"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=10, help="the time that a peer gets")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="networks whose name holds this"
    )
    args = parser.parse_args()
    programs = {file.stem: LogicProgram.from_bnet(file) for file in sorted(args.data.glob("networks/*.bnet"))}
    programs |= {f"random_{seed}": random_program(50, kind="gene", random_state=seed) for seed in range(5)}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "network.bnet")
        for name, program in programs.items():
            if any(text in name for text in args.only):
                file.write_text(program.to_bnet())
                for update in ("asynchronous", "synchronous"):
                    result = compare(program, update, file, args.seconds)
                    print(f"{name[:24]:<24} {len(program.variables):>3} {update:<12} {result}", flush=True)


if __name__ == "__main__":
    main()

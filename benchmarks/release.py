"""This checkout beside an earlier commit, each in processes of its own and turn by turn.

Usage: python benchmarks/release.py DATA COMMIT [first] [tutorials] [equilibrium] [threads] [rules]
       [verdict]
"""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import require_agreement

ROOT = Path(__file__).parents[1]
SMALL = ("SiouxFalls", "Eastern-Massachusetts", "Anaheim", "Berlin-Friedrichshain")
LARGE = ("Barcelona", "Winnipeg", "Terrassa-Asymmetric", "Chicago-Sketch", "Berlin-Center")
_BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
_TIMING = """
import sys, time, dataclasses, routelearn as rl
loaded, times = rl.load(sys.argv[1]), []
while len(times) < 2 or sum(times[1:]) < 2:
    game, began = dataclasses.replace(loaded), time.perf_counter()
    with rl.threads({threads}):
        answer = {call}
    times.append(time.perf_counter() - began)
print(min(times), answer)
"""
_SOLVE = "rl.user_equilibrium(game).potential"
_FOREL = "rl.simulate(game, rl.FoReL('tsallis:0.5'), rate=0.9, days=300).mean_flow.sum()"

Row = tuple[str, float, float]
"""The work, and its seconds at the earlier commit and here."""


class Sides:
    """The two trees, and a folder to work in."""

    def __init__(self, commit: str, work: Path) -> None:
        self.work, self.trees = work, (work / "earlier", ROOT)
        self.trees[0].mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=self.trees[0], check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", *self.trees[:1], ROOT / "src"])

    def run(self, tree: Path, words: list[str], cache: Path | None = None) -> str:
        """Run Python on that tree. Without a `cache`, kernels are kept as they are for a user."""
        chosen = {"PYTHONPATH": str(tree / "src")}
        chosen |= {"NUMBA_CACHE_DIR": str(cache)} if cache else {}
        options = {"cwd": self.work, "env": os.environ | chosen, "stderr": subprocess.DEVNULL}
        return subprocess.check_output([sys.executable, *words], text=True, **options)

    def cold(self, work: str, commands: list[list[str]], rounds: int) -> Row:
        """The wall time of the `commands`, from an empty cache."""
        times = []
        for tree in self.trees * rounds:
            with TemporaryDirectory() as cache:
                began = time.perf_counter()
                for words in commands:
                    self.run(tree, words, Path(cache))
                times.append(time.perf_counter() - began)
        return work, min(times[::2]), min(times[1::2])

    def warm(self, work: str, network: Path | str, call: str, threads: int = 1) -> Row:
        """The best time of a `call` on ``game``, which must give the same number on both sides."""
        words = ["-c", _TIMING.format(call=call, threads=threads), str(network)]
        (then, theirs), (now, ours) = (map(float, self.run(t, words).split()) for t in self.trees)
        require_agreement(abs(ours / theirs - 1) < 1e-4, f"{work}: {theirs} and {ours}")
        return work, then, now


def rows(section: str, sides: Sides, networks: Path) -> Iterator[Row]:
    match section:
        case "first":
            words = ["-m", "routelearn", "analyze", "city", "--out", "report"]
            yield sides.cold("The first `analyze city`", [words], 2)
        case "tutorials":
            for name in ("modeller", "theorist"):
                page = sides.trees[0] / "docs" / f"tutorial-{name}.md"
                yield sides.cold(f"The {name}'s tutorial", steps_of(page, sides.work), 1)
        case "equilibrium":
            for name in SMALL + LARGE:
                yield sides.warm(f"Equilibrium, {name}", networks / name, _SOLVE)
        case "threads":
            for threads in (1, 2):
                work = f"Equilibrium, Austin-sdb, {threads} threads"
                yield sides.warm(work, networks / "Austin-sdb", _SOLVE, threads)
        case "rules":
            yield sides.warm('`FoReL("tsallis:0.5")`, `grid:30`', "grid:30", _FOREL)
        case "verdict":
            for name in ("Anaheim", *LARGE):
                call = "rl.analyze(game).stability.critical_rate"
                yield sides.warm(f"`analyze`, {name}", networks / name, call)


def steps_of(page: Path, work: Path) -> list[list[str]]:
    """Write the files of a tutorial, and return its commands and then its program."""
    commands, program = [], ""
    for kind, title, text in _BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            (work / title).write_text(text, encoding="utf-8")
        elif kind == "sh":
            commands += [["-m", *shlex.split(line)] for line in text.splitlines()]
        elif kind == "python":
            program += text
    return [*commands, ["-c", program]]


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print("| Work | Then, s | Now, s | Faster |\n|---|---|---|---|")
    with TemporaryDirectory() as work:
        sides = Sides(sys.argv[2], Path(work))
        for section in sys.argv[3:] or re.findall(r"\[(\w+)\]", __doc__):
            for name, then, now in rows(section, sides, Path(sys.argv[1]).resolve() / "tntp"):
                print(f"| {name} | {then:.3g} | {now:.3g} | {then / now:.2f} × |", flush=True)


if __name__ == "__main__":
    main()

"""The verdict on a whole region, stage by stage, beside SciPy's Dijkstra.

Usage: python benchmarks/region.py NETWORK [TRIPS]
"""

import resource
import sys
from dataclasses import replace

from measure import best_seconds, dijkstra_seconds, require_agreement

import routelearn as rl


def stages(game: rl.RoutingGame) -> tuple[dict[str, float], list[str]]:
    """The seconds of each stage, and the runs' outcomes. A game remembers its equilibrium alone."""
    solving = best_seconds(lambda: rl.user_equilibrium(game), 1)[0]
    critical = best_seconds(lambda: rl.stability(game), 1)[0]
    rest, analysis = best_seconds(lambda: rl.analyze(game), 1)
    seconds = {"Equilibrium to 1e-12": solving, "Critical rate, after it": critical}
    return seconds | {"All of `analyze`": solving + rest}, [run.outcome for run in analysis.runs]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    rl.analyze(rl.load("grid:60"), days=50)  # Large enough to compile what a region needs.
    game = rl.load(sys.argv[1], demand=sys.argv[2] if sys.argv[2:] else None)
    with rl.threads(1):
        one, outcomes = stages(replace(game))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with rl.threads(2):
        two, again = stages(replace(game))
    require_agreement(again == outcomes, "two threads change the outcomes")
    sweep = dijkstra_seconds(game)
    print("| Work | Seconds | SciPy sweeps | Two threads |\n|---|---|---|---|")
    for work, seconds in one.items():
        print(f"| {work} | {seconds:.3g} | {seconds / sweep:.1f} | {seconds / two[work]:.2f} × |")
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"\nOn one thread: {gigabytes:.2f} GB at the peak. Outcomes: {', '.join(outcomes)}.")


if __name__ == "__main__":
    main()

"""How well `fit` recovers a known rate on Sioux Falls.

Usage: python benchmarks/fit_accuracy.py DATA [TRIALS] [REGIME ...]

Each trial takes 60 simulated days, counts a random half of the links, and adds 2% noise.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import routelearn as rl

# The multiple of the critical rate, and the range of days from free flow before counting begins.
REGIMES = {
    "settling": (0.5, 0, 1),
    "periodic": (1.3, 100, 400),
    "chaotic": (2.0, 100, 400),
    "chaotic, from free flow": (2.0, 0, 1),
}
DAYS, NOISE = 60, 0.02


def trial(game: rl.RoutingGame, rate: float, earliest: int, latest: int, seed: int) -> rl.Fit:
    random = np.random.default_rng((2027, seed))
    days, count = int(random.integers(earliest, latest)) + DAYS, game.network.links
    links = random.choice(game.network.link_ids, count // 2, replace=False)
    flows = rl.simulate(game, rate=rate, days=days, keep=DAYS, links=links.tolist()).flows
    counts = pd.DataFrame(flows * random.normal(1, NOISE, flows.shape), columns=links)
    return rl.fit(game, counts.stack().rename_axis(["day", "link_id"]).reset_index(name="flow"))


def main() -> None:
    game = rl.load(Path(sys.argv[1]) / "tntp" / "SiouxFalls")
    trials, critical = int(sys.argv[2]) if sys.argv[2:] else 100, rl.stability(game).critical_rate
    print("| Regime | Trials | Median error | Within 5% | Interval covers | No estimate |")
    print("|---|---|---|---|---|---|")
    for name in sys.argv[3:] or REGIMES:
        multiple, *window = REGIMES[name]
        rate = multiple * critical
        fits = [trial(game, rate, *window, seed) for seed in range(trials)]
        found = [fit for fit in fits if fit.rate is not None]
        errors = np.abs([fit.rate / rate - 1 for fit in found])
        covered = sum(fit.interval[0] <= rate <= fit.interval[1] for fit in found)
        counts = [np.sum(errors <= 0.05), covered, trials - len(found)]
        cells = [f"{name} ({multiple} × critical)", trials, f"{np.median(errors):.1%}", *counts]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()

"""How well `fit` recovers a known rate, and how often it finds one where there is none.

Usage: python benchmarks/fit_accuracy.py DATA [TRIALS] [FIRST_SEED] [STUDY ...]

Each trial counts a random half of the links, or all six of the tutorial's town, with 2% noise. The
network is Sioux Falls unless the row names another. A STUDY is the beginning of a row's name.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import routelearn as rl

NOISY = {"noise": 0.05, "demand_noise": 0.05, "start": "equilibrium"}
# The multiple of the critical rate, the days counted, the most days before them, and the options.
LEARNING = {
    "noisy, 0.5": (0.5, 120, 400, NOISY),
    "noisy, 0.9": (0.9, 120, 400, NOISY),
    "noisy, 1.3": (1.3, 120, 400, NOISY),
    "noisy, 2": (2.0, 120, 400, NOISY),
    "periodic, 1.3": (1.3, 60, 400, {}),
    "chaotic, 2": (2.0, 60, 400, {}),
    "recovering, 0.5": (0.5, 120, 400, NOISY | {"start": "free-flow"}),
    "from free flow, 2": (2.0, 60, 0, {}),
    "10% more demand, 0.5": (0.5, 120, 400, NOISY | {"demand": 1.1}),
}
QUIET = 0.8, 60, 400, NOISY | {"noise": 0.01, "demand_noise": 0.02}
# The rate of each, as Hedge has it: for Logit that is θ times the smoothing.
OTHER_MODELS = {"logit": 0.06, "habit": 0.05, "pair noise": 0.05, "unknown change": 0.05}
COUNT_NOISE, STILL_DAYS, TOWN_DAYS = 0.02, 60, 200


def town() -> rl.RoutingGame:
    columns = ["from", "to", "free_flow_time", "capacity"]
    rows = [(0, 1, 4, 2000), (0, 2, 6, 2500), (1, 3, 7, 1500), (2, 3, 6, 1800), (1, 2, 2, 800)]
    links = pd.DataFrame([*rows, (0, 3, 22, 3000)], columns=columns)
    trips = pd.DataFrame({"origin": [0, 1], "destination": 3, "trips": [4200, 700]})
    return rl.load(links, demand=trips)


def counted(
    game: rl.RoutingGame, flows: np.ndarray, random: np.random.Generator, counters: int = 0
) -> pd.DataFrame:
    """Noisy counts of `flows`, which are by (day, link)."""
    size = game.network.links
    links = random.choice(size, counters or (size // 2 if size > 6 else size), replace=False)
    counts = flows[:, links] * random.normal(1, COUNT_NOISE, (len(flows), len(links)))
    table = pd.DataFrame(counts, columns=[game.network.link_ids[link] for link in links])
    return table.stack().rename_axis(["day", "link_id"]).reset_index(name="flow")


def learning_counts(
    game: rl.RoutingGame, rate: float, days: int, latest: int, seed: int, demand=1.0, **options
) -> pd.DataFrame:
    """Counts that begin 100 to `latest` days after the start, or on its first day."""
    random = np.random.default_rng((2027, seed))
    before = int(random.integers(100, latest)) if latest else 0
    scaled = game.with_demand_scale(demand)
    run = rl.simulate(scaled, rate=rate, days=before + days, keep=days, seed=seed, **options)
    return counted(game, run.flows, random)


def still_counts(game: rl.RoutingGame, seed: int) -> pd.DataFrame:
    """The equilibrium under weather; with weekdays too; or with demand and links that drift."""
    random, flow = np.random.default_rng((2028, seed)), rl.user_equilibrium(game).flow
    kept, logs = random.uniform(0, 0.9), random.normal(0, 0.05, (STILL_DAYS, 1))
    for day in range(1, STILL_DAYS):
        logs[day] = kept * logs[day - 1] + np.sqrt(1 - kept**2) * logs[day]
    if seed % 3 == 1:
        logs += np.log([1.0, 1.04, 1.05, 1.05, 1.08, 0.8, 0.65])[np.arange(STILL_DAYS) % 7, None]
    if seed % 3 == 2:
        logs += np.linspace(-1, 1, STILL_DAYS)[:, None] * random.uniform(-0.1, 0.1)
        logs = logs + random.normal(0, 0.005, (STILL_DAYS, len(flow))).cumsum(axis=0)
    return counted(game, flow * np.exp(logs), random)


def pair_noise_flows(game: rl.RoutingGame, rate: float, seed: int) -> np.ndarray:
    """Hedge from its rest point, with each pair's demand varying by 5% on its own."""
    found, random, flows = rl.route_flows(game), np.random.default_rng((2029, seed)), []
    routes, scores = found.routes, -np.log(found.flow)
    for _ in range(100 + TOWN_DAYS):
        weights = np.exp(-routes.recentred(scores))
        demand = random.lognormal(-0.00125, 0.05, len(game.demand))[routes.pair]
        flows.append(routes.link_flow(demand * weights / routes.pair_sum(weights)))
        scores += rate * routes.costs(game.costs(flows[-1]))
    return np.array(flows[100:])


def other_model_counts(game: rl.RoutingGame, kind: str, rate: float, seed: int) -> pd.DataFrame:
    """Counts of travellers whose rule, noise or network is not what the fit is told."""
    random = np.random.default_rng((2030, seed))
    if kind == "pair noise":
        return counted(game, pair_noise_flows(game, rate, seed), random)
    rule = {"logit": rl.Logit(0.3), "habit": rl.Hedge(habit=0.6)}.get(kind)
    options = {"demand_noise": 0.05, "start": "equilibrium", "seed": seed, "keep": TOWN_DAYS}
    if kind == "unknown change":
        options["changes"] = unknown_change(game, random, 100)
    theta = rate / 0.3 if kind == "logit" else rate
    return counted(
        game, rl.simulate(game, rule, rate=theta, days=100 + TOWN_DAYS, **options).flows, random
    )


def unknown_change(game: rl.RoutingGame, random: np.random.Generator, before: int) -> rl.Change:
    """A busy link loses 10 to 40% of its capacity, for ten days or for good."""
    busy = np.argsort(-rl.user_equilibrium(game).flow)[: max(game.network.links // 4, 4)]
    link, first = game.network.link_ids[random.choice(busy)], before + int(random.integers(60, 180))
    last = first + 9 if random.random() < 0.5 else None
    return rl.Change("capacity", link, random.uniform(0.6, 0.9), first, last)


def other_model(game: rl.RoutingGame, kind: str, rate: float, seeds: range) -> list[object]:
    return figures([rl.fit(game, other_model_counts(game, kind, rate, s)) for s in seeds], rate)


def recovery(game: rl.RoutingGame, setting: tuple, seeds: range) -> list[object]:
    multiple, days, latest, options = setting
    rate = multiple * rl.stability(game).critical_rate
    counts = (learning_counts(game, rate, days, latest, seed, **options) for seed in seeds)
    return figures([rl.fit(game, own) for own in counts], rate)


def figures(fits: list[rl.Fit], rate: float) -> list[object]:
    found = [fit for fit in fits if fit.rate is not None]
    # A trial without an estimate counts as a miss.
    errors = np.abs([(fit.rate or np.inf) / rate - 1 for fit in fits])
    covered = sum(fit.interval[0] <= rate <= fit.interval[1] for fit in found)
    excluded = len(found) - covered + sum((fit.upper_bound or np.inf) < rate for fit in fits)
    return [len(found), f"{np.median(errors):.1%}", np.sum(errors <= 0.05), covered, excluded]


def jumping_counts(game: rl.RoutingGame, seed: int) -> pd.DataFrame:
    """Each day is at its network's equilibrium, under weather and a change that the fit lacks."""
    random = np.random.default_rng((2031, seed))
    change, days = unknown_change(game, random, 0), np.arange(TOWN_DAYS)[:, None]
    edited = game.with_changes(rl.Change(change.kind, change.link, change.value))
    holds = (change.span[0] <= days) & (days < change.span[1])
    flows = np.where(holds, *(rl.user_equilibrium(own).flow for own in (edited, game)))
    return counted(game, flows * random.lognormal(0, 0.05, days.shape), random)


def false_rates(game: rl.RoutingGame, counts: Callable, seeds: range) -> list[object]:
    wrong = sum(rl.fit(game, counts(game, seed)).rate is not None for seed in seeds)
    return [wrong, "", "", "", wrong]


def studies(data: Path) -> Iterator[tuple[str, Callable[[range], list[object]]]]:
    sioux_falls = rl.load(data / "tntp" / "SiouxFalls")
    for name, setting in LEARNING.items():
        yield f"{name} × critical", partial(recovery, sioux_falls, setting)
    for game in map(rl.load, (data / "tntp" / "Eastern-Massachusetts", "grid:14", "city")):
        yield f"quiet, {game.name}", partial(recovery, game, QUIET)
    for kind, rate in OTHER_MODELS.items():
        yield f"{kind}, town", partial(other_model, town(), kind, rate)
    yield "no learning, town", partial(false_rates, town(), still_counts)
    yield "no learning, Sioux Falls", partial(false_rates, sioux_falls, still_counts)
    yield "no learning, unknown change, town", partial(false_rates, town(), jumping_counts)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    trials, first = map(int, [*sys.argv[2:4], *("100", "0")[len(sys.argv[2:4]) :]])
    print("| Study | Trials | Get a rate | Median error | Within 5% | Covers | Excludes |")
    print("|---|---|---|---|---|---|---|")
    for name, study in studies(Path(sys.argv[1])):
        if name.startswith(tuple(sys.argv[4:]) or ""):
            cells = [name, trials, *study(range(first, first + trials))]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()

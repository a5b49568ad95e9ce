"""The time of `fit`, beside an iterated extended Kalman filter in plain NumPy and `analyze`."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from fit_accuracy import NOISY, counted, learning_counts
from measure import Row, best_seconds, require_agreement
from scipy.optimize import minimize

import routelearn as rl

DAYS, COUNTERS, SERIES = 120, 200, 5
cpu_seconds = partial(best_seconds, repeats=1, clock=time.process_time)


def rows(data: Path) -> Iterator[Row]:
    yield sioux_falls(rl.load(data / "tntp" / "SiouxFalls"))
    yield chicago(data / "tntp" / "Chicago-Sketch")


def sioux_falls(game: rl.RoutingGame) -> Row:
    critical = rl.stability(game).critical_rate
    counts = learning_counts(game, 0.9 * critical, DAYS, 400, 0, **NOISY)
    rl.fit(game, counts[counts.day < 10])
    ours, found = cpu_seconds(lambda: rl.fit(game, counts))
    plain, rate = cpu_seconds(lambda: numpy_fit(game, counts, critical))
    require_agreement(abs(rate / found.rate - 1) < 0.05, f"rates of {rate:g} and {found.rate:g}")
    measured = f"{ours:.1f} s; NumPy {plain:.1f} s: {ours / plain:.2f} of it"
    return f"`fit`, Sioux Falls, {DAYS} days", measured


def chicago(folder: Path) -> Row:
    rl.analyze(rl.load(folder.with_name("SiouxFalls")))
    own, _ = cpu_seconds(lambda: rl.analyze(rl.load(folder)))
    game = rl.load(folder)
    rate = 0.9 * rl.stability(game).critical_rate
    times, covered = [], 0
    for seed in range(SERIES):
        flows = rl.simulate(game, rate=rate, days=100 + DAYS, keep=DAYS, seed=seed, **NOISY).flows
        counts = counted(game, flows, np.random.default_rng(seed), COUNTERS)
        seconds, found = cpu_seconds(lambda counts=counts: rl.fit(rl.load(folder), counts))
        times.append(seconds / own)
        covered += bool(found.interval and found.interval[0] <= rate <= found.interval[1])
    measured = f"{np.median(times):.0f} × `analyze` ({own:.1f} s), and at most {max(times):.0f} ×"
    work = f"`fit`, Chicago-Sketch, {DAYS} days, {COUNTERS} counters"
    return work, f"{measured}; {covered} of {SERIES} intervals cover"


def numpy_fit(game: rl.RoutingGame, counts: pd.DataFrame, critical: float) -> float:
    """The rate by the bare filter: no weekdays, biases, rival model or interval."""
    routes, size = rl.list_routes(game, "equilibrium"), game.network.links
    uses = np.array([routes.costs(own) for own in np.eye(size)])
    table = counts.pivot(index="day", columns="link_id", values="flow")
    links, logs = game.network.find_links(table.columns), np.log(table.to_numpy())
    first, trips = routes.offsets[:-1], game.demand.volume

    def day(state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The link flows, and their derivative by the scores and the log demand."""
        weights = np.exp(-routes.recentred(state[:-1] @ uses))
        loaded = uses * (routes.trips * weights / routes.pair_sum(weights))
        by_pair = np.add.reduceat(loaded, first, axis=1)
        flow, spread = loaded.sum(axis=1), loaded @ uses.T - (by_pair / trips) @ by_pair.T
        return np.exp(state[-1]) * flow, np.exp(state[-1]) * np.c_[-spread, flow]

    def misfit(parameters: np.ndarray) -> float:
        rate, cost_noise, demand_noise, count_noise = np.exp(parameters)
        mean, covariance, total = np.zeros(size + 1), np.eye(size + 1), 0.0
        for seen in logs:
            mean[-1] = covariance[-1] = covariance[:, -1] = 0.0
            covariance[-1, -1], state = demand_noise**2, mean
            for _ in range(2):
                point, (flow, change) = state, day(state)
                response = change[links] / flow[links, None]
                innovation = seen - np.log(flow[links]) + response @ (point - mean)
                spread = response @ covariance @ response.T + count_noise**2 * np.eye(len(links))
                gain = np.linalg.solve(spread, response @ covariance).T
                state = mean + gain @ innovation
            total += innovation @ np.linalg.solve(spread, innovation) + np.linalg.slogdet(spread)[1]
            cost, slope = game.costs.with_slope(flow)
            step = np.eye(size + 1)
            step[:-1] += rate * slope[:, None] * change
            mean = point + np.r_[rate * cost, 0] + step @ (state - point)
            covariance = step @ (covariance - gain @ response @ covariance) @ step.T
            covariance += np.diag(np.r_[rate * cost_noise * cost, 0] ** 2)
        return total / logs.size

    start = np.log([critical, 0.1, 0.04, 0.025])
    bounds = np.c_[start - 2, start + 1]
    return float(np.exp(minimize(misfit, start, method="L-BFGS-B", bounds=bounds).x[0]))

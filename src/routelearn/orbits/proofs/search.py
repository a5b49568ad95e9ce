"""`prove`: find sets that cover each other, and have the checker confirm them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Unpack

import numpy as np

from routelearn.dynamics.model import Learners, Model, Options
from routelearn.errors import InputError, TargetMissed, require_count, require_positive
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.orbits.proofs.certificate import CLAIMS, MOST_WORK, Loop, NetworkCertificate
from routelearn.orbits.proofs.checker import BITS, check_claim, check_game
from routelearn.orbits.proofs.day import ExactDay
from routelearn.orbits.proofs.exact_game import exact_game
from routelearn.orbits.proofs.floats import Cycle, FloatDay, frames_along, refined
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress
from routelearn.symbolic.balls import precision
from routelearn.symbolic.statements import Rejected

_RUN_DAYS = 12_000
_LONGEST_PERIOD, _LONGEST_EXCURSION, _LONGEST_LOOP = 64, 150, 4000
# The search tries this many near returns, and this many excursions from each cycle. It gives up
# once its loops add up to this many days, or to twice the work that a certificate may take.
_RETURNS, _EXCURSIONS, _MOST_TRIED_DAYS = 60, 3, 40_000
# The ends of a loop must come this near to its cycle, and points that do are the same.
_ON_CYCLE, _SAME = 1e-14, 1e-7
# The sets are these multiples of the least size that the mismatch allows.
_MARGINS = (30.0, 1000.0, 3.0)
_SINGLE_PRECISION_FROM = 100_000


@interruptible()
def prove(
    game: RoutingGame | Model,
    rule: Learners = None,
    *,
    rate: float,
    claim: str | None = None,
    period: int | None = None,
    **options: Unpack[Options],
) -> NetworkCertificate:
    """Prove chaos, a cycle, or that the rest point attracts or repels, in ball arithmetic.

    Parameters
    ----------
    game, rule, rate
        As for `simulate`: `Hedge`, with or without memory loss, or `Logit`, on BPR or polynomial
        costs. Numbers count to 15 digits.
    claim
        Only this one: "chaos", "entropy", "periodic-orbit", "attracting-orbit",
        "equilibrium-attracts" or "equilibrium-repels". By default, all that are found.
    period
        That of the orbit to prove.
    **options
        The route set, fixed tolls and the seed: see `Options`.

    Returns
    -------
    NetworkCertificate
        For `verify` and `save_certificate`.

    Raises
    ------
    TargetMissed
        If nothing was proved. That does not show the claim to be false.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.verify(rl.prove(rl.load("two-links"), rate=10))
    <Theorem: equilibrium-repels, attracting-orbit>
    """
    claim = (
        "chaos"
        if claim == "entropy"
        else claim or (period is not None and "periodic-orbit") or None
    )
    if claim not in (None, *CLAIMS):
        raise InputError(f"The claim is {claim!r}; give one of entropy, {', '.join(CLAIMS)}.")
    if period is not None:
        require_count("The period", period, 2, _LONGEST_PERIOD)
        if "orbit" not in str(claim):
            raise InputError("A period goes with the claim periodic-orbit or attracting-orbit.")
    model, rate = Model.of(game, rule, **options), require_positive("The learning rate", rate)
    certificate, scores = exact_game(model, rate, at_rest=str(claim).startswith("equilibrium"))
    check_game(certificate)
    with precision(BITS), np.errstate(all="ignore"):
        loops = tuple(_Search(certificate, scores).claims(claim, period))
    if not loops:
        raise TargetMissed(f"Not proved: {claim or 'anything'}. That does not show it to be false.")
    check_game(certificate := replace(certificate, claims=loops))
    return certificate


class _Search:
    """The rows of `scores` are those of the routes near rest, and where a long run begins."""

    def __init__(self, certificate: NetworkCertificate, scores: Floats) -> None:
        self._exact = ExactDay(certificate)
        self._day = day = FloatDay(certificate, self._exact)
        lags = scores - scores[:, self._exact.offsets[:-1]][:, day.pair]
        self._near_rest, first = np.linalg.lstsq(day.scoring, lags.T)[0].T
        self._run = np.empty((_RUN_DAYS, len(first)))
        for index in range(_RUN_DAYS):
            self._run[index] = first = day(first)
        self._run = self._run[_RUN_DAYS // 20 :]
        self._size = 1 + np.abs(self._run).max()
        most = MOST_WORK // (certificate.routes * len(certificate.links))
        self._longest = min(most - 2 * _LONGEST_PERIOD, _LONGEST_LOOP)
        self._days_left = min(2 * most, _MOST_TRIED_DAYS)

    def claims(self, wanted: str | None, period: int | None) -> Iterator[Loop]:
        """Those that the checker confirms, of the kind that is `wanted` or of all."""
        if not np.isfinite(self._size):
            return
        rest = refined(self._day, self._near_rest[None])
        if rest and (loop := self._of_cycle(rest, "equilibrium-attracts", "equilibrium-repels")):
            yield from [loop] * (wanted in (None, loop.name))
        if str(wanted).startswith("equilibrium"):
            return
        cycles = list(self._cycles(period))
        stable = "periodic-orbit" if wanted == "periodic-orbit" else "attracting-orbit"
        cycles.sort(key=lambda cycle: (cycle.exponents().max() > 0, len(cycle.points)))
        found = (self._of_cycle(cycle, stable, "periodic-orbit") for cycle in cycles)
        if wanted != "chaos":
            yield from islice((one for one in found if one and wanted in (None, one.name)), 1)
        if wanted in (None, "chaos"):
            yield from islice(self._horseshoes(cycles + ([rest] if rest else [])), 1)

    def _cycles(self, period: int | None) -> Iterator[Cycle]:
        """From the run's nearest returns. Each has a least period of 2 or more."""
        run, returns, known = self._run, [], list[Floats]()
        for lag in [period] if period else range(2, _LONGEST_PERIOD // 2 + 1):
            apart = np.linalg.norm(run[lag:] - run[:-lag], axis=1)
            for part in np.array_split(np.arange(len(apart)), 20 if period else 4):
                nearest = part[apart[part].argmin()]
                returns.append((lag * (apart[nearest] + _SAME), nearest, lag))
        for _, first, lag in sorted(returns)[:_RETURNS]:
            if not (cycle := refined(self._day, run[first : first + lag])):
                continue
            others = np.vstack([cycle.points[1:], *known])
            if np.abs(others - cycle.points[0]).max(axis=1).min() > _SAME * self._size:
                known.append(cycle.points)
                yield cycle

    def _of_cycle(self, cycle: Cycle, if_stable: str, if_unstable: str) -> Loop | None:
        exponents = cycle.exponents()
        name = if_unstable if exponents.max() > 0 else if_stable
        return self._confirmed(name, cycle, len(cycle.points), exponents)

    def _horseshoes(self, cycles: list[Cycle]) -> Iterator[Loop]:
        """Refine each piece of the run that leaves a cycle and comes back, the best first."""
        guesses = [guess for cycle in cycles for guess in self._excursions(cycle)]
        for done, (_, cycle, pieces) in enumerate(sorted(guesses, key=lambda guess: guess[0])):
            report_progress("Loops", done, len(guesses))
            points, period = np.vstack(pieces), len(cycle.points)
            self._days_left -= len(points)
            if self._days_left < 0:
                break
            long = refined(self._day, points)
            if long and (loop := self._confirmed("chaos", long, period, cycle.exponents())):
                yield loop
        report_progress("Loops", 1, 1)

    def _excursions(self, cycle: Cycle) -> Iterator[tuple[float, Cycle, list[Floats]]]:
        """How unpromising each is, and the pieces of its loop."""
        exponents, period, run = cycle.exponents(), len(cycle.points), self._run
        if exponents.max() <= 0:
            return
        leaving = exponents[exponents > 0].min()
        nearing = -exponents[exponents <= 0].max(initial=-3.0)
        distances = np.array([np.linalg.norm(run - point, axis=1) for point in cycle.points])
        phase, apart = distances.argmin(axis=0), distances.min(axis=0)
        spread, pairs = np.linalg.norm(run.std(axis=0)), []
        for length in range(2, _LONGEST_EXCURSION):
            # It must go much further away on its way than it is at its ends.
            ends = np.maximum(apart[length:], apart[:-length])
            middle = np.maximum(*(apart[n * length // 3 :][: len(ends)] for n in (1, 2)))
            ends[middle < np.maximum(4 * ends, 0.02 * spread)] = np.inf
            pairs.append((ends.min() * (1 + length / 30), int(ends.argmin()), length))
        tried: list[int] = []
        for nearness, first, length in sorted(pairs):
            if len(tried) == _EXCURSIONS or not 0 < nearness < np.inf:
                break
            if any(abs(first - other) < _LONGEST_EXCURSION for other in tried):
                continue
            tried.append(first)
            to_shed = max(math.log(nearness / (_ON_CYCLE * self._size)), 1.0)
            if to_shed / leaving + to_shed / (nearing + 1e-300) > self._longest:
                break
            before = period * math.ceil(1 + to_shed / leaving / period) + phase[first]
            after = math.ceil(to_shed / nearing)
            after += -(phase[first + length] + after) % period
            if before + length + after > self._longest:
                break
            approach, departure = np.arange(before), phase[first + length] + np.arange(after)
            pieces = [cycle.points[approach % period], run[first : first + length]]
            pieces.append(cycle.points[departure % period])
            yield nearness * (before + length + after), cycle, pieces

    def _confirmed(self, name: str, cycle: Cycle, period: int, exponents: Floats) -> Loop | None:
        unstable, days = int((exponents > 0).sum()), len(cycle.points)
        gap = min(np.abs(exponents).min(), 1.0)
        if gap < 1e-5:
            return None
        bound = Fraction(math.floor(1e6 * math.log(2) / days), 10**6) * (name == "chaos")
        with suppress(np.linalg.LinAlgError):
            frames = frames_along(cycle.jacobians, unstable, gap)
            missed = np.abs(cycle.mismatch).max() + 1e-15 * self._size
            missed += np.abs(cycle.points[period % days] - cycle.points[0]).max()
            least = missed * np.linalg.norm(np.linalg.inv(frames), axis=(1, 2)).max() / gap
            for margin in _MARGINS:
                stored = margin * least * frames
                stored = stored.astype(
                    np.float32 if frames.size > _SINGLE_PRECISION_FROM else float
                )
                loop = Loop(name, period, unstable, cycle.points, stored, bound)
                with suppress(Rejected):
                    check_claim(self._exact, loop)
                    return loop
        return None

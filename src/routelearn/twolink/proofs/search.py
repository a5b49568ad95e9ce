"""Find out what can be proved about a map, or about a range of them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import islice

import numpy as np

from routelearn.choice import Regularizer
from routelearn.errors import InputError, TargetMissed, require_count
from routelearn.runtime.progress import report_progress
from routelearn.symbolic.formula import number_text, parse_number
from routelearn.symbolic.statements import Rejected
from routelearn.twolink.attractor import attractors
from routelearn.twolink.costs import Cost, parse_costs
from routelearn.twolink.cycles import MAX_PERIOD, Cycle, periodic_orbits, two_cycles
from routelearn.twolink.entropy import topological_entropy
from routelearn.twolink.limits import require_a, require_memory_loss, require_share
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.proofs.certificate import (
    LIMITS_BY_DOMINANCE,
    WITNESSES,
    Certificate,
    Claim,
    Interval,
)
from routelearn.twolink.proofs.checker import MAX_WORK, check_claim, work
from routelearn.twolink.proofs.premises import ExactMap, checked_difference, checked_regularizer
from routelearn.twolink.proofs.theorem import merged
from routelearn.twolink.proofs.witnesses import chaos_witnesses, entropy_witnesses, orbit_witnesses
from routelearn.twolink.shape import has_negative_third_derivative

Number = str | int | float | Fraction

_TRIES = 4
_LONGEST_PROVED_CYCLE = 256
_COARSEST_OPEN_PART, _FINEST_PIECE = Fraction(1, 2**6), Fraction(1, 2**12)
_MAX_PIECES_TRIED = 1500


def prove(
    regularizer: str | Regularizer,
    a: Number | tuple[Number, Number],
    b: Number | None = None,
    *,
    cost1: Cost | None = None,
    cost2: Cost | None = None,
    memory_loss: Number = 0,
    claim: str | None = None,
    period: int | None = None,
) -> Certificate:
    """Search for proofs, and return a certificate of those that the checker accepts.

    Parameters
    ----------
    regularizer, a, b, cost1, cost2, memory_loss
        As for `TwoLinkMap`, but exact: 0.61 means 61/100, and ``"5/12"`` is allowed. `a` may be
        a pair, for all values in that range; the parts left unproved are the certificate's `open`.
    claim
        One of ``equilibrium-attracts``, ``equilibrium-repels``, ``global-convergence``,
        ``periodic-orbit``, ``attracting-orbit``, ``chaos`` and ``entropy``. The default is all
        that can be proved for one a, and chaos for a range.
    period
        The period of the orbit to prove. The default is 3, and those of the attracting cycles.

    Returns
    -------
    Certificate
        For `verify` and `routelearn.save_certificate`.

    Raises
    ------
    TargetMissed
        If nothing was proved. That does not show the claim to be false.

    Examples
    --------
    >>> [claim.name for claim in prove("perturbed:5/12", a=3.25, b=0.61).claims]
    ['equilibrium-attracts', 'chaos', 'entropy']
    >>> prove("shannon", a=(25, 30), b=0.61).open
    ()
    """
    ends = a if isinstance(a, tuple | list) else (a, a)
    if len(ends) != 2:
        raise InputError("a must be one number, or a pair for a range.")
    low, high = (_exact("a", end, require_a) for end in ends)
    if low > high:
        raise InputError("The range of a runs backwards; give its smaller end first.")
    names = _wanted(claim, period, low < high)
    share = None if b is None else _exact("b", b, partial(require_share, "b"))
    lost = _exact("The memory loss", memory_loss, require_memory_loss)
    costs = parse_costs(None if share is None else float(share), cost1, cost2).parameters
    f = TwoLinkMap(regularizer, float(high), memory_loss=float(lost), **costs)
    formulas = (costs["cost1"], costs["cost2"]) if share is None else None
    blank = Certificate(f.regularizer.spec, (low, high), share, (), (), formulas, lost)
    search = _Search(f, blank, period)
    if low < high:
        certificate = search.subdivide(names[0])
    else:
        found = [one for name in names for one in search.all_of(name)]
        attracting = {one.period for one in found if one.name == "attracting-orbit"}
        found = [
            c for c in found if c.name != "periodic-orbit" or c.period not in attracting or period
        ]
        certificate = replace(search.blank, claims=tuple(found))
    if not certificate.claims:
        where = f"a = {number_text(low)}" if low == high else "any part of the range"
        reason = f.costs.dominance if f.abandoned_link else "That does not show it to be false."
        raise TargetMissed(f"Not proved for {where}: {', '.join(names)}. {reason}")
    return certificate


def _exact(name: str, value: Number, require: Callable[[float], float]) -> Fraction:
    number = parse_number(name, str(value))
    require(float(number) if abs(number) < 1e300 else np.inf)
    return number


def _wanted(claim: str | None, period: int | None, is_range: bool) -> list[str]:
    orbits = ["periodic-orbit", "attracting-orbit"]
    if claim is not None and claim not in WITNESSES:
        raise InputError(f"{claim!r} is not a claim. Give one of {', '.join(WITNESSES)}.")
    if is_range and claim == "entropy":
        raise InputError("The entropy is bounded for one a at a time. Give a single a.")
    if period is None:
        if is_range and claim in orbits:
            raise InputError(f"Over a range, the claim {claim} needs a period. Give one.")
        return [claim] if claim else ["chaos"] if is_range else list(WITNESSES)
    require_count("The period", period, 1, MAX_PERIOD)
    if claim not in (None, *orbits):
        raise InputError(f"The claim {claim} has no period. Leave one of the two out.")
    return [claim] if claim else orbits


class _Search:
    def __init__(self, f: TwoLinkMap, blank: Certificate, period: int | None) -> None:
        try:
            r = checked_regularizer(blank.regularizer)
        except Rejected as failure:
            raise TargetMissed(
                f"Not proved: for the regularizer {blank.regularizer!r} {failure}. A simpler "
                "formula of the form g(x) + g(1 - x) may succeed."
            ) from None
        try:
            self._exact = ExactMap(r, checked_difference(blank), blank.memory_loss)
        except Rejected as failure:
            raise TargetMissed(f"Not proved: for the costs {failure}.") from None
        self._f, self.blank, self._period = f, blank, period

    def all_of(self, name: str) -> list[Claim]:
        """The claims of this kind that can be proved at a single a: one for each period."""
        a = self.blank.a
        if "orbit" not in name or self._period:
            attempts = [self._candidates(name, a)]
        else:
            [f] = self._maps(a)
            found = attractors(f, 512) if name == "attracting-orbit" else []
            stable = {one.period: one.cycle for one in found if one.cycle and one.period != 1}
            cycles = list(stable.values()) if found else _cycles(f, 3)[:1]
            attempts = [
                orbit_witnesses(name, [f], a, cycle)
                for cycle in cycles
                if cycle.period <= _LONGEST_PROVED_CYCLE
            ]
        return [claim for claim in map(self._first_valid, attempts[:8]) if claim]

    def subdivide(self, name: str) -> Certificate:
        """Halve the range, widest pieces first, until the claim is proved or seems hopeless."""

        @cache
        def plausible(a: Fraction) -> bool:
            return next(self._candidates(name, (a, a)), None) is not None

        whole = self.blank.a[1] - self.blank.a[0]
        waiting, proved, left_open = deque([self.blank.a]), [], []
        settled, budget = Fraction(0), MAX_WORK
        for _ in range(_MAX_PIECES_TRIED):
            if not waiting:
                break
            low, high = piece = waiting.popleft()
            middle, share = (low + high) / 2, (high - low) / whole
            hopes = [plausible(a) for a in (low, middle, high)]
            claim = self._first_valid(self._candidates(name, piece)) if all(hopes) else None
            if claim and work(claim) <= budget:
                proved.append(claim)
                budget -= work(claim)
            elif share > (_FINEST_PIECE if any(hopes) else _COARSEST_OPEN_PART):
                waiting += [(low, middle), (middle, high)]
                continue
            else:
                left_open.append(piece)
            settled += share
            report_progress("Proving", float(settled), 1)
        report_progress("Proving", 1, 1)
        claims = tuple(sorted(proved, key=lambda claim: claim.a))
        return replace(self.blank, claims=claims, open=tuple(merged([*left_open, *waiting])))

    def _first_valid(self, candidates: Iterable[Claim]) -> Claim | None:
        for claim in islice(candidates, _TRIES):
            with suppress(Rejected):
                check_claim(self._exact, claim)
                return claim
        return None

    def _maps(self, a: Interval) -> list[TwoLinkMap]:
        values = np.linspace(float(a[0]), float(a[1]), 1 if a[0] == a[1] else 5)
        return [self._f.with_a(value) for value in values]

    def _candidates(self, name: str, a: Interval) -> Iterator[Claim]:
        """Claims that look true in floats."""
        maps = self._maps(a)
        middle, top = maps[len(maps) // 2], maps[-1]
        if middle.abandoned_link:
            if name == "global-convergence":
                yield Claim(name, a, method=list(LIMITS_BY_DOMINANCE)[middle.abandoned_link - 1])
            return
        stable = all(f.rest_multiplier >= -1 - 1e-13 for f in maps)
        linear = top.costs.affine and not top.memory_loss
        match name:
            case "equilibrium-attracts" if stable:
                yield Claim(name, a)
            case "equilibrium-repels" if all(f.rest_multiplier <= -1 + 1e-13 for f in maps):
                yield Claim(name, a)
            case "global-convergence" if stable:
                if linear and has_negative_third_derivative(top.regularizer):
                    yield Claim(name, a, method="third-derivative")
                if not two_cycles(top):
                    yield from [Claim(name, a, method="no-2-cycle")] * linear
                    yield Claim(name, a, method="second-iterate")
            case "periodic-orbit" | "attracting-orbit" if self._period:
                for cycle in _cycles(middle, self._period):
                    if cycle.attracting or name == "periodic-orbit":
                        yield from orbit_witnesses(name, maps, a, cycle)
            case "chaos":
                single = self.blank.a[0] == self.blank.a[1]
                yield from chaos_witnesses(maps, a, longest=1280 if single else 96)
            case "entropy" if topological_entropy(middle).value:
                yield from entropy_witnesses(middle, a)


def _cycles(f: TwoLinkMap, period: int) -> list[Cycle]:
    """The cycles of this period, the most stable first."""
    with suppress(TargetMissed):
        return sorted(periodic_orbits(f, period), key=lambda cycle: cycle.log_multiplier)
    return []

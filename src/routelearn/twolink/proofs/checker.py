"""Check a certificate from its exact contents alone.

All arithmetic is on balls that enclose the true values. A comparison of balls is true only if it
holds for every pair of points in them, so a step passes only if it is certain. Nothing here comes
from the search, and f is handled as the conjugate map F(y) = y + a(Ψ⁻¹(y) - b) on scores.
"""

from functools import lru_cache
from itertools import pairwise

from flint import arb

from routelearn.choice.definitions import define
from routelearn.errors import InputError
from routelearn.symbolic.balls import ball, precision
from routelearn.symbolic.expression import Expression, derivative, is_symmetric, mirror, negate
from routelearn.symbolic.signs import doubtful_piece, holds_on_left_half
from routelearn.symbolic.tails import growth_near_zero
from routelearn.twolink.proofs.certificate import Certificate, Claim, Rejected
from routelearn.twolink.proofs.enclosure import BallMap
from routelearn.twolink.proofs.theorem import Theorem

BITS = 192
MAX_WORK = 20_000  # enclosures of one step of the map


def verify(certificate: Certificate) -> Theorem:
    """The theorem that `certificate` proves.

    Raises
    ------
    TargetMissed
        If it proves less than it claims. The message names the step that fails.

    Examples
    --------
    >>> from routelearn.twolink import prove
    >>> verify(prove("shannon", a=8, b=0.61)).claims
    ['equilibrium-attracts', 'global-convergence']
    """
    step = "the parameters"
    try:
        _check_parameters(certificate)
        step = "the regularizer"
        r = checked_regularizer(certificate.regularizer)
        for number, claim in enumerate(certificate.claims, start=1):
            step = f"claim {number} ({claim.name})"
            check_claim(r, certificate, claim)
    except (Rejected, InputError) as failure:
        raise Rejected(f"Rejected at {step}: {str(failure).rstrip('.')}.") from None
    return Theorem(certificate)


@lru_cache(maxsize=16)
def checked_regularizer(spec: str) -> Expression:
    """r, once it is proved to be defined, symmetric, convex and steep on (0, 1).

    Then Ψ = -r' is an odd, decreasing homeomorphism onto the line (Proposition 3.1).
    """
    r = define(spec).r
    _require(is_symmetric(r), "r(1 - x) = r(x), by collecting terms")
    with precision(BITS):
        _require(holds_on_left_half(r, arb.is_finite), "r is defined on (0, ½]")
        _require(holds_on_left_half(mirror(r), arb.is_finite), "r is defined on [½, 1)")
        _require(holds_on_left_half(derivative(r, 2), _positive), "r'' > 0 on (0, ½]")
        psi = growth_near_zero(negate(derivative(r)), 2**60)
        _require(psi.unbounded and psi.factor > 0, "r'(x) → -∞ as x → 0")
    return r


def check_claim(r: Expression, certificate: Certificate, claim: Claim) -> None:
    """Raise `Rejected` unless the witness proves `claim` for the checked regularizer `r`."""
    _require(claim.name in _CHECKS, "the claim is of a known kind")
    with precision(BITS):
        _CHECKS[claim.name](BallMap(r, claim.a, certificate.b), claim)


def work(claim: Claim) -> int:
    """What it costs to check `claim`, in steps of the map."""
    steps = 3 * abs(claim.period) if "orbit" in claim.name else abs(claim.power * claim.period)
    return 1 + steps + 100 * bool(claim.method) + len(claim.scores) + len(claim.weights) ** 2 // 500


def _check_parameters(certificate: Certificate) -> None:
    (low, high), claims = certificate.a, certificate.claims
    _require(0 < low <= high and 0 < certificate.b < 1, "a > 0 and 0 < b < 1")
    _require(len(claims) > 0, "there is a claim")
    _require(sum(map(work, claims)) <= MAX_WORK, f"the check takes at most {MAX_WORK} steps")
    _require(all(u < v for u, v in certificate.open), "each open part is an interval")
    _require(not certificate.open or len({c.assertion for c in claims}) == 1, "one claim is open")
    parts = {claim.assertion: list(certificate.open) for claim in claims}
    for claim in claims:
        parts[claim.assertion].append(claim.a)
    for intervals in parts.values():
        chain = [(low, low), *sorted(intervals), (high, high)]
        _require(
            all(u <= v == next_u for (u, v), (next_u, _) in pairwise(chain)),
            "the ranges of a claim and the open parts make up the range of a",
        )


def _equilibrium_attracts(f: BallMap, _: Claim) -> None:
    """f'(b) = 1 + a/Ψ'(b) is below 1, so only the bound at -1 matters."""
    _require(f.a < -2 * f.psi_slope(f.b), "a < -2Ψ'(b)")


def _equilibrium_repels(f: BallMap, _: Claim) -> None:
    _require(f.a > -2 * f.psi_slope(f.b), "a > -2Ψ'(b)")


def _global_convergence(f: BallMap, claim: Claim) -> None:
    """Without a 2-cycle every orbit converges to a fixed point, and 0 and 1 repel.

    A 2-cycle is {b - d, b + d} with H(d) = Ψ(b - d) - Ψ(b + d) - ad = 0 (proof of Theorem 6.2).
    The first two terms of H increase with d, and H(0) = 0.
    """
    a, b = f.a.upper(), f.b  # H falls as a grows
    if claim.method == "third-derivative":
        # H is then strictly convex, so H'(0) ≥ 0 is enough.
        _require(holds_on_left_half(derivative(f.r, 4), _positive), "Ψ''' < 0 on (0, 1)")
        _require(a <= -2 * f.psi_slope(b), "a ≤ -2Ψ'(b)")
        return
    _require(claim.method == "no-2-cycle", "the method is a known one")

    def stays_positive(left: arb, right: arb) -> bool:
        d = left.union(right)
        drop = f.psi(b - left) - f.psi(b + left)
        slope = -f.psi_slope(b - d) - f.psi_slope(b + d) - a
        return drop > a * right or slope > 0 or drop - a * left + slope * (d - left) > 0

    _require(doubtful_piece(stays_positive, arb(0), b.min(1 - b)) is None, "there is no 2-cycle")


def _periodic_orbit(f: BallMap, claim: Claim) -> arb:
    """Fⁿ(y) - y changes sign on an interval that no smaller divisor of n brings back to itself.

    Returns the derivative of Fⁿ on that interval.
    """
    n = claim.period
    _require(n >= 1 and len(claim.scores) == 2, "there are a period and two scores")
    u, v = map(ball, claim.scores)
    moves = (f.iterate(u, n)[0][n] - u) * (f.iterate(v, n)[0][n] - v)
    _require(moves < 0, f"F^{n}(y) - y changes sign between the scores")
    orbit, multiplier = f.iterate(u.union(v), n)
    for k in range(1, n):
        apart = orbit[k] < orbit[0] or orbit[k] > orbit[0]
        _require(n % k != 0 or apart, f"the period is not {k}")
    return multiplier


def _attracting_orbit(f: BallMap, claim: Claim) -> None:
    _require(abs(_periodic_orbit(f, claim)) < 1, "the multiplier is between -1 and 1")


def _chaos(f: BallMap, claim: Claim) -> None:
    """If y lies between g(y) and gⁿ(y) for g = F^power and an odd n > 1, g has period n.

    So F has a period that is no power of 2, and with it positive entropy and Li-Yorke chaos.
    This is the argument of Proposition 6.4.
    """
    power, n = claim.power, claim.period
    _require(n >= 3 and n % 2 == 1, "the period is odd and at least 3")
    _require(power >= 1 and len(claim.scores) == 1, "there are a power and one score")
    y = ball(claim.scores[0])
    orbit, _ = f.iterate(y, power * n)
    once, last = orbit[power], orbit[power * n]
    _require(
        last < y < once or once < y < last, f"y lies between F^{power}(y) and F^{power * n}(y)"
    )


def _entropy(f: BallMap, claim: Claim) -> None:
    """The entropy is at least the log spectral radius of the covering matrix of disjoint intervals.

    That radius is at least λ if positive weights w satisfy (Aw)ᵢ ≥ λwᵢ for all i.
    """
    ends, weights = [ball(score) for score in claim.scores], claim.weights
    _require(len(ends) == 2 * len(weights) > 0, "each interval has two ends and a weight")
    _require(all(u < v for u, v in pairwise(ends)), "the intervals are disjoint and in order")
    _require(claim.bound > 0 and min(weights) > 0, "the bound and the weights are positive")
    intervals = list(zip(ends[::2], ends[1::2], weights, strict=True))
    for number, (left, right, weight) in enumerate(intervals, start=1):
        p, q = (f.iterate(end, 1)[0][1] for end in (left, right))
        low, high = (p, q) if p < q else (q, p)
        covered = sum(w for u, v, w in intervals if low < u and v < high)
        _require(covered >= ball(claim.bound).exp() * weight, f"interval {number} covers enough")


def _positive(value: arb) -> bool:
    return value.is_finite() and value > 0


def _require(holds: bool, statement: str) -> None:
    if not holds:
        raise Rejected(f"it is not certain that {statement}")


_CHECKS = {
    "equilibrium-attracts": _equilibrium_attracts,
    "equilibrium-repels": _equilibrium_repels,
    "global-convergence": _global_convergence,
    "periodic-orbit": _periodic_orbit,
    "attracting-orbit": _attracting_orbit,
    "chaos": _chaos,
    "entropy": _entropy,
}

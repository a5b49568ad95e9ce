"""Check a certificate from its exact contents alone.

All arithmetic is on balls that enclose the true values. A comparison of balls is true only if it
holds for every pair of points in them, so a step passes only if it is certain. Nothing here comes
from the search, and f is handled as the conjugate map F(y) = (1 - m)y + a·g(Ψ⁻¹(y)) on scores.
"""

from fractions import Fraction
from itertools import pairwise

from flint import arb

from routelearn.errors import InputError
from routelearn.symbolic.balls import ball, precision
from routelearn.symbolic.expression import derivative
from routelearn.symbolic.signs import doubtful_piece, holds_on_left_half, is_positive
from routelearn.symbolic.statements import Rejected
from routelearn.twolink.proofs.certificate import (
    LIMITS_BY_DOMINANCE,
    Certificate,
    Claim,
    Interval,
)
from routelearn.twolink.proofs.enclosure import BallMap, share
from routelearn.twolink.proofs.premises import (
    BITS,
    ExactMap,
    checked_difference,
    checked_regularizer,
    require,
)
from routelearn.twolink.proofs.theorem import Theorem

MAX_WORK = 20_000  # enclosures of one step of the map
_MAX_PIECES_OF_SCORES = 1000
_SHOWN_PLACES = 12


def verify(certificate: Certificate) -> Theorem:
    """The theorem that `certificate` proves.

    Parameters
    ----------
    certificate
        From `prove`, or from `routelearn.load_certificate`.

    Returns
    -------
    Theorem
        What has been established. Print it, or ask for its LaTeX.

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
        step = "the costs"
        exact = ExactMap(r, checked_difference(certificate), certificate.memory_loss)
        for number, claim in enumerate(certificate.claims, start=1):
            step = f"claim {number} ({claim.name})"
            check_claim(exact, claim)
        step = "the rest point"
        return Theorem(certificate, _rest_point(exact, certificate))
    except (Rejected, InputError) as failure:
        raise Rejected(f"Rejected at {step}: {str(failure).rstrip('.')}.") from None


def check_claim(exact: ExactMap, claim: Claim) -> None:
    """Raise `Rejected` unless the witness proves `claim` for a map whose premises are checked."""
    require(claim.name in _CHECKS, "the claim is of a known kind")
    with precision(BITS):
        _CHECKS[claim.name](BallMap(exact, claim.a), claim)


def work(claim: Claim) -> int:
    """What it costs to check `claim`, in steps of the map."""
    steps = 3 * abs(claim.period) if "orbit" in claim.name else abs(claim.power * claim.period)
    return 1 + steps + 100 * bool(claim.method) + len(claim.scores) + len(claim.weights) ** 2 // 500


def _check_parameters(certificate: Certificate) -> None:
    (low, high), claims = certificate.a, certificate.claims
    require(0 < low <= high and 0 <= certificate.memory_loss <= 1, "a > 0 and 0 ≤ m ≤ 1")
    require(len(claims) > 0, "there is a claim")
    require(sum(map(work, claims)) <= MAX_WORK, f"the check takes at most {MAX_WORK} steps")
    require(all(u < v for u, v in certificate.open), "each open part is an interval")
    require(not certificate.open or len({c.assertion for c in claims}) == 1, "one claim is open")
    parts = {claim.assertion: list(certificate.open) for claim in claims}
    for claim in claims:
        parts[claim.assertion].append(claim.a)
    for intervals in parts.values():
        chain = [(low, low), *sorted(intervals), (high, high)]
        require(
            all(u <= v == next_u for (u, v), (next_u, _) in pairwise(chain)),
            "the ranges of a claim and the open parts make up the range of a",
        )


def _rest_point(exact: ExactMap, certificate: Certificate) -> Interval | None:
    """Decimals around the rest point's share, if a claim speaks of it."""
    claims = [c for c in certificate.claims if c.name.startswith(("equilibrium", "global"))]
    if certificate.b is not None and not exact.memory_loss:
        return certificate.b, certificate.b
    if not claims:
        return None
    if claims[0].method in LIMITS_BY_DOMINANCE:
        return (Fraction(LIMITS_BY_DOMINANCE[claims[0].method]),) * 2
    with precision(BITS):
        a = min(c.a[0] for c in claims), max(c.a[1] for c in claims)
        most, least = (share(z) * 10**_SHOWN_PLACES for z in BallMap(exact, a).rest)
        low, high = least.lower().floor().unique_fmpz(), most.upper().ceil().unique_fmpz()
    return Fraction(int(low), 10**_SHOWN_PLACES), Fraction(int(high), 10**_SHOWN_PLACES)


def _flip_margin(f: BallMap) -> arb:
    """A ball with the sign of F' + 1 at the rest point."""
    if f.linear:
        a, b = f.linear
        return -2 * f.psi_slope(b) - a
    return f.slope(arb.union(*f.rest)) + 1


def _equilibrium_attracts(f: BallMap, _: Claim) -> None:
    """F(y) - y falls strictly, so only the slope's bound at -1 matters."""
    require(_flip_margin(f) > 0, "F' > -1 at the rest point")


def _equilibrium_repels(f: BallMap, _: Claim) -> None:
    require(_flip_margin(f) < 0, "F' < -1 at the rest point")


def _global_convergence(f: BallMap, claim: Claim) -> None:
    """Without a 2-cycle every orbit converges to a fixed point of f."""
    if claim.method in LIMITS_BY_DOMINANCE:
        # g has one sign inside (0, 1), so every score moves one way without end.
        low, high = f.ends if LIMITS_BY_DOMINANCE[claim.method] == 0 else (-f.ends[1], -f.ends[0])
        require(f.exact.memory_loss == 0 and low >= 0 and high > 0, "that link is always dearer")
    elif claim.method == "second-iterate":
        _second_iterate_moves_inwards(f)
    else:
        _no_linear_two_cycle(f, claim.method)


def _second_iterate_moves_inwards(f: BallMap) -> None:
    """D(y) = y - F²(y) is 0 at the rest point. Above it, wherever D > 0 is in doubt, D' > 0.

    So D has no further zero. A 2-cycle would give one, since it has a score on either side of
    the rest point, and the two differ by at most a(g(1) - g(0)).
    """
    first, last = (f.score(z) for z in f.rest)
    start = first.lower()

    def stays_positive(left: arb, right: arb) -> bool:
        orbit, multiplier = f.iterate(start + left.union(right), 2)
        if multiplier < 1 or orbit[2] < start + left:
            return True
        y = (start + (left + right) / 2).mid()
        return y - f.iterate(y, 2)[0][2] + (1 - multiplier) * (orbit[0] - y) > 0

    reach = last - start + f.a * (f.ends[1] - f.ends[0]) + 1
    doubt = doubtful_piece(stays_positive, arb(0), reach, _MAX_PIECES_OF_SCORES)
    require(doubt is None, "there is no 2-cycle")


def _no_linear_two_cycle(f: BallMap, method: str) -> None:
    """A 2-cycle of the paper's map is {b - d, b + d} with H(d) = Ψ(b - d) - Ψ(b + d) - ad = 0.

    The first two terms of H increase with d, and H(0) = 0 (proof of Theorem 6.2).
    """
    if not f.linear or method not in ("third-derivative", "no-2-cycle"):
        raise Rejected("the method is not one for this map")
    a, b = f.linear[0].upper(), f.linear[1]  # H falls as a grows
    if method == "third-derivative":
        # H is then strictly convex, so H'(0) ≥ 0 is enough.
        require(holds_on_left_half(derivative(f.exact.r, 4), is_positive), "Ψ''' < 0 on (0, 1)")
        require(a <= -2 * f.psi_slope(b), "a ≤ -2Ψ'(b)")
        return

    def stays_positive(left: arb, right: arb) -> bool:
        d = left.union(right)
        drop = f.psi(b - left) - f.psi(b + left)
        slope = -f.psi_slope(b - d) - f.psi_slope(b + d) - a
        return drop > a * right or slope > 0 or drop - a * left + slope * (d - left) > 0

    require(doubtful_piece(stays_positive, arb(0), b.min(1 - b)) is None, "there is no 2-cycle")


def _periodic_orbit(f: BallMap, claim: Claim) -> arb:
    """Fⁿ(y) - y changes sign on an interval that no smaller divisor of n brings back to itself.

    Returns the derivative of Fⁿ on that interval.
    """
    n = claim.period
    require(n >= 1 and len(claim.scores) == 2, "there are a period and two scores")
    u, v = map(ball, claim.scores)
    moves = (f.iterate(u, n)[0][n] - u) * (f.iterate(v, n)[0][n] - v)
    require(moves < 0, f"F^{n}(y) - y changes sign between the scores")
    orbit, multiplier = f.iterate(u.union(v), n)
    for k in range(1, n):
        apart = orbit[k] < orbit[0] or orbit[k] > orbit[0]
        require(n % k != 0 or apart, f"the period is not {k}")
    return multiplier


def _attracting_orbit(f: BallMap, claim: Claim) -> None:
    require(abs(_periodic_orbit(f, claim)) < 1, "the multiplier is between -1 and 1")


def _chaos(f: BallMap, claim: Claim) -> None:
    """If y lies between G(y) and Gⁿ(y) for G = F^power and an odd n > 1, G has period n.

    So F has a period that is no power of 2, and with it positive entropy and Li-Yorke chaos.
    This is the argument of Proposition 6.4.
    """
    power, n = claim.power, claim.period
    require(n >= 3 and n % 2 == 1, "the period is odd and at least 3")
    require(power >= 1 and len(claim.scores) == 1, "there are a power and one score")
    y = ball(claim.scores[0])
    orbit, _ = f.iterate(y, power * n)
    once, last = orbit[power], orbit[power * n]
    require(last < y < once or once < y < last, f"y lies between F^{power}(y) and F^{power * n}(y)")


def _entropy(f: BallMap, claim: Claim) -> None:
    """The entropy is at least the log spectral radius of the covering matrix of disjoint intervals.

    That radius is at least λ if positive weights w satisfy (Aw)ᵢ ≥ λwᵢ for all i.
    """
    ends, weights = [ball(score) for score in claim.scores], claim.weights
    require(len(ends) == 2 * len(weights) > 0, "each interval has two ends and a weight")
    require(all(u < v for u, v in pairwise(ends)), "the intervals are disjoint and in order")
    require(claim.bound > 0 and min(weights) > 0, "the bound and the weights are positive")
    intervals = list(zip(ends[::2], ends[1::2], weights, strict=True))
    for number, (left, right, weight) in enumerate(intervals, start=1):
        p, q = (f.iterate(end, 1)[0][1] for end in (left, right))
        low, high = (p, q) if p < q else (q, p)
        covered = sum(w for u, v, w in intervals if low < u and v < high)
        require(covered >= ball(claim.bound).exp() * weight, f"interval {number} covers enough")


_CHECKS = {
    "equilibrium-attracts": _equilibrium_attracts,
    "equilibrium-repels": _equilibrium_repels,
    "global-convergence": _global_convergence,
    "periodic-orbit": _periodic_orbit,
    "attracting-orbit": _attracting_orbit,
    "chaos": _chaos,
    "entropy": _entropy,
}

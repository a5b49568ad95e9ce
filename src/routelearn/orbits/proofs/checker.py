"""Check a certificate about a network from its exact contents alone.

A set N *covers* N' if the day stretches it right across N' in the unstable directions, and keeps it
strictly inside in the others. For any closed chain of sets that each cover the next, some orbit
goes through them and returns to its start: Zgliczyński and Gidea, *Covering relations for
multidimensional dynamical systems*. The manual shows why the tests below suffice.
"""

from typing import NamedTuple

import numpy as np
from flint import arb

from routelearn.orbits.proofs.certificate import (
    CLAIMS,
    MOST_DAYS,
    MOST_LINKS,
    MOST_ROUTES,
    MOST_WORK,
    Loop,
    NetworkCertificate,
)
from routelearn.orbits.proofs.day import ExactDay
from routelearn.orbits.proofs.matrices import Balls
from routelearn.orbits.proofs.theorem import NetworkTheorem
from routelearn.runtime.progress import report_progress
from routelearn.symbolic.balls import ball, precision
from routelearn.symbolic.statements import Rejected

BITS = 100
_MOST_TERMS = 8


class _Set(NamedTuple):
    """No coordinate of any of its points is further than `reach` from the `centre`'s."""

    centre: np.ndarray
    frame: Balls
    reach: np.ndarray


def verify(certificate: NetworkCertificate) -> NetworkTheorem:
    """The theorem that a certificate about a network proves.

    Parameters
    ----------
    certificate
        From `prove`, or from `load_certificate`.

    Returns
    -------
    NetworkTheorem
        What has been established. Print it, or ask for its LaTeX.

    Raises
    ------
    TargetMissed
        If it proves less than it claims. The message names the step that fails.
    """
    step = "the game"
    try:
        _require(isinstance(certificate, NetworkCertificate), "it is not about a network.")
        _require(bool(certificate.claims), "it claims nothing.")
        check_game(certificate)
        with precision(BITS):
            day = ExactDay(certificate)
            for number, loop in enumerate(certificate.claims, start=1):
                step = f"claim {number} ({loop.name if loop.name in CLAIMS else 'unknown'})"
                check_claim(day, loop)
    except Rejected as failure:
        raise Rejected(f"Rejected at {step}: {failure}") from None
    return NetworkTheorem(certificate)


def check_game(certificate: NetworkCertificate) -> None:
    """That it is a game, whose day is smooth, and that checking it will not take too long."""
    links, pairs, loss = certificate.links, certificate.pairs, certificate.memory_loss
    days = sum(len(loop.centres) for loop in certificate.claims)
    small = len(links) <= MOST_LINKS and certificate.routes <= MOST_ROUTES and days <= MOST_DAYS
    # A route takes some work however few links there are.
    work = days * certificate.routes * max(len(links), 50)
    _require(small and work <= MOST_WORK, "it is too large.")
    _require(certificate.rule in ("hedge", "logit"), "the rule is neither hedge nor logit.")
    _require(0 <= loss <= 1 and certificate.step_size > 0, "a setting is out of its range.")
    for link in links:
        numbers = link.capacity, *(number for term in link.terms for number in term)
        sound = link.constant >= 0 and min(numbers) > 0 and len(link.terms) <= _MOST_TERMS
        _require(sound, "a link's cost has a number that is not positive, or too many terms.")
    for pair in pairs:
        sets = {frozenset(route) for route in pair.routes if len(set(route)) == len(route)}
        _require(pair.trips > 0 and 0 < len(sets) == len(pair.routes), "a pair is not sound.")
    # Every link then has some flow, so that any power of it is smooth.
    used = {link for pair in pairs for route in pair.routes for link in route}
    _require(bool(used) and used == set(range(len(links))), "the routes and the links differ.")


def check_claim(day: ExactDay, loop: Loop) -> None:
    """That each set of the `loop` covers the next, and that the claim follows."""
    days, size, period, unstable = len(loop.centres), day.dimension, loop.period, loop.unstable
    shapes = loop.centres.shape, loop.frames.shape
    _require(shapes == ((days, size), (days, size, size)), "its sets have the wrong dimension.")
    _require(loop.name in CLAIMS and 0 <= unstable <= size and period >= 1, "it makes no sense.")
    with np.errstate(all="ignore"):
        sets = [
            _set(centre, frame) for centre, frame in zip(loop.centres, loop.frames, strict=True)
        ]
        steps = [(index, (index + 1) % days) for index in range(days)]
        if loop.name == "chaos":
            # From set 0, the long loop and rounds of the short one are apart on some day.
            differ = (_disjoint(sets[index], sets[index % period]) for index in range(period, days))
            _require(period < days and any(differ), "the two loops are not seen to differ.")
            _require(
                loop.bound > 0 and ball(loop.bound) * days < arb.const_log2(), "too high a bound."
            )
            steps.append((period - 1, 0))
        else:
            _require(days == period, "the period is not the loop's.")
            _require(all(_disjoint(sets[0], other) for other in sets[1:]), "a lower period fits.")
            _require((period == 1) == loop.name.startswith("equilibrium"), "the period is wrong.")
            _require("attract" not in loop.name or not unstable, "a direction is unstable.")
            _require("repels" not in loop.name or unstable > 0, "no direction is unstable.")
        for done, (today, tomorrow) in enumerate(steps):
            report_progress("Checking", done, len(steps))
            covers = _covers(day, sets[today], sets[tomorrow], unstable)
            _require(covers, f"set {today} is not seen to cover set {tomorrow}.")
        report_progress("Checking", 1, 1)


def _set(centre: np.ndarray, frame: np.ndarray) -> _Set:
    _require(bool(np.isfinite(centre).all() and np.isfinite(frame).all()), "a set is not finite.")
    # No entry of (a, b) is beyond 1. The product's radius covers the rounding of its size.
    reach = Balls.exactly(abs(frame)) @ Balls.exactly(np.ones((len(frame), 1)))
    return _Set(centre.astype(np.float64), Balls.exactly(frame), reach.size[:, 0])


def _covers(day: ExactDay, today: _Set, tomorrow: _Set, unstable: int) -> bool:
    """In the two frames, the day is w ↦ e + M w, for some M in `matrix` that depends on w."""
    image, jacobian = day.around(today.centre, today.reach)
    missed = [value - centre for value, centre in zip(image, tomorrow.centre.tolist(), strict=True)]
    inverse = tomorrow.frame.inverse()
    offset, matrix = inverse @ Balls.around(missed), inverse @ (jacobian @ today.frame)
    u, s, whole = slice(unstable), slice(unstable, None), slice(None)
    stays_inside = matrix[s, s].norm() + matrix[s, u].norm() + offset[s, whole].norm() < 1
    if not unstable:
        return stays_inside
    return stays_inside and (
        matrix[u, u].inverse().norm() * (1 + matrix[u, s].norm() + offset[u, whole].norm()) < 1
    )


def _disjoint(first: _Set, second: _Set) -> bool:
    """Twice their reach leaves room for any rounding."""
    return bool((abs(first.centre - second.centre) > 2 * (first.reach + second.reach)).any())


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise Rejected(fault)

"""In words: where an orbit on two links ends, and where other starts do."""

import numpy as np

import routelearn as rl
from routelearn.twolink import Attractor, TwoLinkMap
from routelearn.twolink.attractor import limit_cycle

# Fewer starts than `attractors` takes by default, so that the words keep up with a slider.
_STARTS = 256
_DAYS, _LAST_DAYS = 100_000, 256
# An orbit is on a cycle once its scores are this near, relatively: far below a pixel.
_ON_CYCLE = 1e-5
# The 4096 shares that stand for a chaotic attractor are about a quarter of this apart, or less.
_ON_SAMPLE = 1e-3
_VISIBLY_OFF = 5e-3
_MOST_LISTED = 6


def rest_in_words(f: TwoLinkMap) -> str:
    """Whether the rest point attracts, and at which a it does not."""
    if f.abandoned_link:
        return f"Link {f.abandoned_link} is dearer at every split, so there is no threshold."
    name = "rest point" if f.memory_loss else "equilibrium"
    does = "attracts the starts near it" if f.rest_multiplier >= -1 else "repels"
    spans = [
        f"from {low:.5g} to {high:.5g}" if np.isfinite(high) else f"above {low:.5g}"
        for low, high in f.unstable_ranges
    ]
    where = f"It is unstable for a {' and '.join(spans)}." if spans else "It is stable at every a."
    return f"At a = {f.a:.10g} the {name}, a share of {f.rest_point:.4g}, {does}. {where}"


def fate_in_words(f: TwoLinkMap, start: float, shown: np.ndarray | None = None) -> str:
    """What the orbit of `start` does, of which these shares are `shown`; and what others do."""
    if f.abandoned_link:
        return f"Everybody leaves link {f.abandoned_link}, from every start."
    found = rl.twolink.attractors(f, _STARTS)
    scores = rl.twolink.orbit(f, start, _DAYS).scores[-_LAST_DAYS:]
    reached = _reached(f, scores, found)
    if reached:
        ending = _behaviour(reached)
    elif np.all(scores == f.rest_score):
        ending = "stays exactly on the rest point, which any nudge would end"
    elif cycle := limit_cycle(f, scores[-1]):
        reached = _reached(f, cycle.scores, found)
        limit = f"a cycle of period {cycle.period}" if cycle.period > 1 else "the rest point"
        ending = f"creeps towards {limit}, and is not yet there after {_DAYS:,} days"
    else:
        ending = f"is undecided: after {_DAYS:,} days it is on no attractor that was found"
    lines = [f"The orbit from {start:.6g} {ending}."]
    if (
        reached
        and shown is not None
        and _distances(shown[-8:], reached.shares).max() > _VISIBLY_OFF
    ):
        lines[0] += " The days in the plots are still on the way: choose a later first day."
    if len(found) > 1:
        lines.append(f"{len(found)} attractors coexist, so the start matters:")
        lines += [
            f"• {_part(one.basin)} of the starts: the orbit {_behaviour(one)}"
            + " ← this orbit" * (one is reached)
            for one in found[:_MOST_LISTED]
        ]
        lines += [f"• and {len(found) - _MOST_LISTED} more"] * (len(found) > _MOST_LISTED)
    elif reached:
        lines[0] += " No other attractor was found."
    return "\n".join(lines)


def _reached(f: TwoLinkMap, scores: np.ndarray, found: list[Attractor]) -> Attractor | None:
    """The attractor that the orbit with these late `scores` is on."""
    for one in found:
        near = _ON_CYCLE * (np.abs(scores) + f.score_scale)
        if one.cycle is not None and np.all(_distances(scores, one.cycle.scores) <= near):
            return one
    shares = f.regularizer.share(scores)
    apart = {
        one: np.quantile(_distances(shares, one.shares), 0.75) for one in found if one.cycle is None
    }
    nearest = min(apart, key=apart.__getitem__, default=None)
    if nearest is None or apart[nearest] > _ON_SAMPLE:
        return None
    # A cycle that the search missed can lie among the points of a chaotic attractor.
    return nearest if np.unique(scores).size == scores.size else None


def _distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.abs(points[:, None] - others).min(axis=1)


def _part(basin: float) -> str:
    return f"{basin:.0%}" if basin >= 0.01 else "under 1%"


def _behaviour(attractor: Attractor) -> str:
    shares = attractor.shares
    if attractor.period == 1:
        return f"settles at the share {shares[0]:.4g}"
    between = f"between the shares {shares.min():.4g} and {shares.max():.4g}"
    if attractor.period:
        return f"is periodic, with period {attractor.period}, {between}"
    if attractor.kind == "chaotic":
        return f"is chaotic, with Lyapunov exponent {attractor.lyapunov:.2g}, {between}"
    return f"is undecided, neither repeating nor clearly chaotic, {between}"

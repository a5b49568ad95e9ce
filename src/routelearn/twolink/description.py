"""Everything about one map, in one call."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from routelearn.twolink.attractor import Attractor, attractors
from routelearn.twolink.cycles import Cycle, two_cycles
from routelearn.twolink.entropy import topological_entropy
from routelearn.twolink.map import TwoLinkMap
from routelearn.twolink.orbits import Estimate
from routelearn.twolink.shape import has_negative_third_derivative


@dataclass(frozen=True, eq=False)
class Description:
    """Numerical findings about `map`. None stands for "undecided", and ``str`` gives a summary.

    Attributes
    ----------
    negative_third_derivative : bool
        Whether Ψ''' < 0 on a fine grid. Then local stability is global (Theorem 6.2).
    negative_schwarzian : bool or None
        Whether Sf < 0 on a fine grid. Then critical orbits find every attracting cycle.
    two_cycles : list of Cycle or None
        All of them; at b = ½ these are the σ of Theorem 7.3.
    converges_globally : bool or None
        Whether every start converges to b, which is so exactly if there is no 2-cycle.
    """

    map: TwoLinkMap
    negative_third_derivative: bool
    negative_schwarzian: bool | None
    two_cycles: list[Cycle] | None
    converges_globally: bool | None
    topological_entropy: Estimate
    attractors: list[Attractor]

    def __str__(self) -> str:
        f, entropy = self.map, self.topological_entropy
        answer = {True: "yes", False: "no", None: "undecided"}
        side = "neutral" if f.a == f.threshold else "stable" if f.a < f.threshold else "unstable"
        cycles = "undecided" if self.two_cycles is None else _listed(map(_pair, self.two_cycles))
        rows = {
            "Regularizer": f.regularizer.spec,
            "Parameters": f"a = {f.a:.15g}, b = {f.b:.15g}",
            "Threshold -2Ψ'(b)": f"{f.threshold:.10g}, so the equilibrium is locally {side}",
            "Every start converges": answer[self.converges_globally],
            "Ψ''' < 0": answer[self.negative_third_derivative],
            "Schwarzian < 0": answer[self.negative_schwarzian],
            "Critical points": _listed(f"{x:.8g}" for x in f.critical_points),
            "Absorbing interval": "[{:.8g}, {:.8g}]".format(*f.absorbing_interval),
            "2-cycles": cycles,
            "Topological entropy": f"{entropy.value:.6f} ± {max(entropy.error, 1e-6):.1g}",
        }
        lines = [f"{name:<23}{value}" for name, value in rows.items()]
        lines += ["Attractors", *map(_attractor_line, self.attractors)]
        if (unsettled := 1 - sum(one.basin for one in self.attractors)) > 1e-9:
            lines.append(f"  {unsettled:6.1%} of starts: undecided, they had not settled")
        return "\n".join(lines)


def describe(f: TwoLinkMap) -> Description:
    """The stability, 2-cycles, entropy and attractors of `f`.

    Examples
    --------
    >>> found = describe(TwoLinkMap("log-barrier", a=18, b=0.61))
    >>> found.converges_globally, [one.period for one in found.attractors]
    (True, [1])
    """
    cycles = two_cycles(f)
    converges = False if f.a > f.threshold else None if cycles is None else not cycles
    return Description(
        map=f,
        negative_third_derivative=has_negative_third_derivative(f.regularizer),
        negative_schwarzian=_has_negative_schwarzian(f),
        two_cycles=cycles,
        converges_globally=converges,
        topological_entropy=topological_entropy(f),
        attractors=attractors(f),
    )


def _has_negative_schwarzian(f: TwoLinkMap) -> bool | None:
    # Further out the two terms of the Schwarzian cancel to below their rounding.
    half = np.concatenate([np.geomspace(1e-6, 0.01, 500), np.linspace(0.01, 0.5, 2000)])
    values = f.schwarzian(np.concatenate([half, 1 - half]))
    if np.any(values > 0):
        return False
    return True if np.all(values < 0) else None


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"


def _pair(cycle: Cycle) -> str:
    return "{{{:.6g}, {:.6g}}} with multiplier {:.4g}".format(*cycle.shares, cycle.multiplier)


def _attractor_line(one: Attractor) -> str:
    name = {None: one.kind, 1: "the equilibrium"}.get(one.period, f"period {one.period}")
    return (
        f"  {one.basin:6.1%} of starts: {name}, Lyapunov exponent {one.lyapunov:.3f}, "
        f"mean share {one.mean:.4f}"
    )

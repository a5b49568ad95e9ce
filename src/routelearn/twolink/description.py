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


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """Numerical findings about `map`. None stands for "undecided", and ``str`` gives a summary.

    Attributes
    ----------
    map : TwoLinkMap
        It has the rest point, the threshold and the critical points.
    negative_third_derivative : bool
        Whether Ψ''' < 0 on a fine grid. For affine costs without memory loss, local stability
        is then global (Theorem 6.2).
    negative_schwarzian : bool or None
        Whether Sf < 0 on a fine grid. Then critical orbits find every attracting cycle.
    two_cycles : list of Cycle or None
        All of them; at b = ½ these are the σ of Theorem 7.3.
    converges_globally : bool or None
        Whether every start converges to the rest point, which is so exactly if there is no 2-cycle.
    topological_entropy : Estimate
        In nats, as from `topological_entropy`.
    attractors : list of Attractor
        By falling basin, as from `attractors`.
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
        if f.abandoned_link:
            return f.costs.dominance
        cycles = "undecided" if self.two_cycles is None else _listed(map(_pair, self.two_cycles))
        memory = f", memory loss {f.memory_loss:.15g}" if f.memory_loss else ""
        rows = {
            "Regularizer": f.regularizer.spec,
            "Parameters": f"a = {f.a:.15g}, {f.costs}{memory}",
            **_stability_rows(f),
            "Every start converges": answer[self.converges_globally],
            **({"Ψ''' < 0": answer[self.negative_third_derivative]} if _linear(f) else {}),
            "Schwarzian < 0": answer[self.negative_schwarzian],
            "Critical points": _listed(f"{x:.8g}" for x in f.critical_points),
            "Absorbing interval": "[{:.8g}, {:.8g}]".format(*f.absorbing_interval),
            "2-cycles": cycles,
            "Topological entropy": f"{entropy.value:.6f} ± {max(entropy.error, 1e-6):.1g}",
            "In the long run": _what_averages_out(f),
        }
        lines = [f"{name:<23}{value}" for name, value in rows.items()]
        lines += ["Attractors", *(_attractor_line(f, one) for one in self.attractors)]
        if (unsettled := 1 - sum(one.basin for one in self.attractors)) > 1e-9:
            lines.append(f"  {unsettled:6.1%} of starts: undecided, they had not settled")
        return "\n".join(lines)

    def __repr__(self) -> str:
        entropy, count = self.topological_entropy.value, len(self.attractors)
        return f"<Description at a = {self.map.a:g}: entropy {entropy:.4g}, {count} attractor(s)>"


def describe(f: TwoLinkMap) -> Description:
    """The stability, 2-cycles, entropy and attractors of `f`.

    Parameters
    ----------
    f
        The map.

    Returns
    -------
    Description
        The findings. Print it for a summary.

    Examples
    --------
    >>> found = describe(TwoLinkMap("log-barrier", a=18, b=0.61))
    >>> found.converges_globally, [one.period for one in found.attractors]
    (True, [1])
    """
    cycles = two_cycles(f)
    converges = False if f.rest_multiplier < -1 else None if cycles is None else not cycles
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


def _linear(f: TwoLinkMap) -> bool:
    """Whether the paper's theorems apply."""
    return f.costs.affine and not f.memory_loss


def _stability_rows(f: TwoLinkMap) -> dict[str, str]:
    multiplier = f.rest_multiplier
    side = "neutral" if multiplier == -1 else "stable" if multiplier > -1 else "unstable"
    if "b" in f.costs.parameters and not f.memory_loss:
        return {"Threshold -2Ψ'(b)": f"{f.threshold:.10g}, so the equilibrium is locally {side}"}
    ranges = (
        f"above {low:.10g}" if high == np.inf else f"from {low:.10g} to {high:.10g}"
        for low, high in f.unstable_ranges
    )
    return {
        "Equilibrium": f"{f.b:.10g}",
        "Rest point": f"{f.rest_point:.10g}, locally {side}, with multiplier {multiplier:.6g}",
        "Unstable for a": _listed(ranges),
    }


def _what_averages_out(f: TwoLinkMap) -> str:
    if f.memory_loss:
        return "the mean costs differ by m/a times the mean score"
    return "the mean share is the equilibrium's" if _linear(f) else "the mean costs are equal"


def _listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"


def _pair(cycle: Cycle) -> str:
    return "{{{:.6g}, {:.6g}}} with multiplier {:.4g}".format(*cycle.shares, cycle.multiplier)


def _attractor_line(f: TwoLinkMap, one: Attractor) -> str:
    rest = "the rest point" if f.memory_loss else "the equilibrium"
    name = {None: one.kind, 1: rest}.get(one.period, f"period {one.period}")
    cost = f"cost {one.cost_against_optimum:.4g} × the optimum, " * (f.costs.optimum > 0)
    return (
        f"  {one.basin:6.1%} of starts: {name}, Lyapunov exponent {one.lyapunov:.3f}, "
        f"mean share {one.mean:.4f},\n{'':20}{cost}regret {round(one.regret, 12) + 0:.4g}"
    )

"""The result of a simulation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from routelearn.dynamics.regret import Regret
from routelearn.equilibrium.solve import system_optimum, user_equilibrium
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.simulation.datasets import id_array, labelled, link_coordinates, provenance
from routelearn.simulation.outcome import Outcome

if TYPE_CHECKING:
    import xarray as xr


class History(NamedTuple):
    """Figures for every day of a run, or for 10,000 evenly spaced days of a longer one."""

    day: Ints
    rate: Floats
    potential: Floats
    total_cost: Floats
    max_toll: Floats


class Checks(NamedTuple):
    """The figures that need shortest paths, on a few evenly spaced days that end with the last."""

    day: Ints
    relative_gap: Floats
    regret: Floats
    regret_bound: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `simulate` found.

    Attributes
    ----------
    outcome, period
        See `Outcome`. The period is None unless the run is periodic.
    lyapunov, lyapunov_error
        The largest Lyapunov exponent per day over the second half, and its standard error. None
        where there is chance, or where no small change moves any flow.
    relative_gap, gap_within_routes
        On the last day: against the whole network, and against the run's own routes.
    route_set
        The kind of route set, in words.
    flow, routes, shares
        On the last day: the link flows, and each population's listed routes and shares.
    flows, links
        The kept flows, with a row for each of the last days, and the position of each column.
    mean_flow, discounted_mean_flow
        The average over all days: plain, and weighted by each day's rate.
    regrets
        Plain and discounted regret and the bound, per pair where that was kept.
    max_toll, peak_toll, revenue
        The scheme's largest toll or rebate on the last day and on any day, and its net income.
    """

    game: RoutingGame
    tolled_game: RoutingGame
    settings: dict[str, Any]
    route_set: str
    routes: list[ListedRoutes]
    outcome: Outcome
    period: int | None
    lyapunov: float | None
    lyapunov_error: float | None
    gap_within_routes: float
    flow: Floats
    shares: list[Floats]
    flows: Floats
    links: Ints
    mean_flow: Floats
    discounted_mean_flow: Floats
    history: History
    checks: Checks
    regrets: Regret | None
    peak_toll: float
    revenue: float

    def __repr__(self) -> str:
        return f"<Run on {self.game.name} at rate {self.rate:.4g}: {self.verdict()}>"

    @property
    def rate(self) -> float:
        """The learning rate, before the schedule."""
        return self.settings["rate"]

    @property
    def days(self) -> int:
        """The length of the run."""
        return self.settings["days"]

    @property
    def kept_days(self) -> Ints:
        """The day of each row of `flows`. Days count from 0."""
        return np.arange(self.days - len(self.flows), self.days)

    @property
    def relative_gap(self) -> float:
        return float(self.checks.relative_gap[-1])

    @property
    def regret(self) -> float | None:
        """The discounted regret per day, as a mean over trips."""
        return _number(self.checks.regret[-1])

    @property
    def regret_bound(self) -> float | None:
        """What the rule guarantees for `regret`, if anything."""
        return _number(self.checks.regret_bound[-1])

    @property
    def max_toll(self) -> float:
        return float(self.history.max_toll[-1])

    @property
    def late_total_cost(self) -> float:
        """The mean total travel cost over the second half, in whole periods if there are any."""
        late = self.history.total_cost[len(self.history.day) // 2 :]
        return float(late[len(late) % (self.period or 1) :].mean())

    def potential_gap(self) -> Floats:
        """On each day of `history`, how far the potential is above its minimum, relatively."""
        least = user_equilibrium(self.tolled_game).potential
        return (self.history.potential - least) / (least or 1.0)

    def density_within(self, epsilon: float) -> float:
        """The rate-weighted fraction of `history`'s days with a potential gap up to `epsilon`."""
        return float(np.average(self.potential_gap() <= epsilon, weights=self.history.rate))

    def cost_against_optimum(self) -> float:
        """`late_total_cost` as a multiple of the system optimum's total cost."""
        least = system_optimum(self.game).total_cost
        return self.late_total_cost / least if least else 1.0

    def verdict(self) -> str:
        """The outcome in a few words."""
        exponent, error = self.lyapunov or 0.0, self.lyapunov_error or 0.0
        unstable = (
            f", but unstable (exponent {exponent:.3f})" if exponent > 10 * error + 1e-3 else ""
        )
        if self.outcome == Outcome.PERIODIC:
            return f"periodic, with period {self.period}{unstable}"
        if self.outcome == Outcome.CHAOTIC:
            return (
                f"chaotic, with Lyapunov exponent {self.lyapunov:.3f} ± "
                f"{self.lyapunov_error:.3f} per day"
            )
        return f"{self.outcome}, with relative gap {self.relative_gap:.1e}{unstable}"

    def to_xarray(self) -> "xr.Dataset":
        """The run as a labelled dataset, which `save` stores."""
        import xarray as xr

        unit, history, checks = self.game.cost_unit, self.history, self.checks
        total = f"trip {unit}"
        variables: dict[str, Any] = {
            "flow": (("day", "link"), self.flows, labelled("link flow", "trip")),
            "mean_flow": ("link", self.mean_flow[self.links], labelled("mean flow", "trip")),
            "rate": ("sample_day", history.rate, labelled("learning rate", f"1/{unit}")),
            "potential": ("sample_day", history.potential, labelled("potential", total)),
            "total_cost": ("sample_day", history.total_cost, labelled("total travel cost", total)),
            "max_toll": ("sample_day", history.max_toll, labelled("largest toll", unit)),
            "relative_gap": ("check_day", checks.relative_gap, labelled("relative gap")),
            "regret": ("check_day", checks.regret, labelled("discounted regret per day", unit)),
            "regret_bound": ("check_day", checks.regret_bound, labelled("bound on regret", unit)),
            "outcome": ((), str(self.outcome)),
            "period": ((), self.period or 0, labelled("period, or 0", "day")),
            "lyapunov": ((), _nan(self.lyapunov), labelled("Lyapunov exponent", "1/day")),
            "lyapunov_error": ((), _nan(self.lyapunov_error), labelled("standard error", "1/day")),
        }
        coordinates = link_coordinates(self.game, self.links)
        coordinates |= {"day": self.kept_days, "sample_day": history.day, "check_day": checks.day}
        if self.regrets is not None and len(self.regrets.plain) == len(self.game.demand):
            nodes, demand = id_array(self.game.network.node_ids), self.game.demand
            coordinates["origin"] = "pair", nodes[demand.origin]
            coordinates["destination"] = "pair", nodes[demand.destination]
            for name, values in vars(self.regrets).items():
                variables[f"pair_regret_{name}"] = "pair", values, labelled(f"regret: {name}", unit)
        attributes = provenance(self.game, self.settings) | {"kind": "run"}
        return xr.Dataset(variables, coordinates, attributes)


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _nan(value: float | None) -> float:
    return np.nan if value is None else value

"""The result of a simulation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from routelearn.dynamics.events.periods import Period, periods_of
from routelearn.dynamics.model import Model
from routelearn.dynamics.rests.optimum import least_total_cost, times_optimum
from routelearn.dynamics.starts.continuation import STATE
from routelearn.equilibrium.solve import best_equilibrium
from routelearn.errors import InputError
from routelearn.game.classes import ClassResult
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.exponent import Exponent
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.state import Arrays
from routelearn.simulation.datasets import (
    as_variables,
    id_array,
    labelled,
    link_coordinates,
    provenance,
)
from routelearn.simulation.density import bin_ends
from routelearn.simulation.disruption import Disruption
from routelearn.simulation.lyapunov import kaplan_yorke
from routelearn.simulation.outcome import Outcome
from routelearn.simulation.regret import Regret
from routelearn.simulation.shares import member_names

if TYPE_CHECKING:
    import xarray as xr


class History(NamedTuple):
    """Figures for every day of a run, or for 10,000 evenly spaced days of a longer one.

    Attributes
    ----------
    day, rate
        The day, and its learning rate.
    potential, total_cost, max_toll
        Beckmann's potential or NaN, Σ flow × travel cost, and the scheme's largest toll or rebate.
    """

    day: Ints
    rate: Floats
    potential: Floats
    total_cost: Floats
    max_toll: Floats


class Checks(NamedTuple):
    """The figures that need shortest paths, on a few evenly spaced days that end with the last.

    Attributes
    ----------
    day, relative_gap
        The day, and its gap against the whole network.
    regret, regret_bound
        The discounted regret up to then, as a mean over trips, and its bound or NaN.
    """

    day: Ints
    relative_gap: Floats
    regret: Floats
    regret_bound: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `simulate` found.

    Attributes
    ----------
    model, settings
        What was run, and the same in JSON's types.
    outcome, period
        See `Outcome`. The period is None unless the run is periodic.
    exponents
        The estimates behind `lyapunov` and `lyapunov_spectrum`.
    gap_within_routes
        The last day's relative gap against the run's own routes.
    route_set
        The kind of route set, in words.
    flow, routes, shares
        On the last day: the link flows, and each population's listed routes and shares.
    flows, links
        The kept flows, with a row for each of the last days, and the position of each column.
    mean_flow, discounted_mean_flow
        The average over all days: plain, and weighted by each day's rate.
    late_mean_flow, flow_deviation
        The mean and the standard deviation of each link's flow over the second half.
    late_total_cost
        The mean total travel cost over the second half, in whole periods if there are any.
    classes
        A `ClassResult` by name for each user class: its means over the second half.
    history, checks
        Figures over the days: see `History` and `Checks`.
    regrets
        Plain and discounted regret and the bound, per pair where that was kept: see `Regret`.
    peak_toll, revenue
        The scheme's largest toll or rebate on any day, and its net income.
    rest_flow
        The link flows of the rest point that it began at, if it did.
    potential_histogram
        What `density_within` goes by, if `history` does not have every day.
    last_state
        What ``start=run`` goes on from.
    disruption
        What its events came to, if it had any: see `Disruption`. The outcome, the exponents and
        the figures over the second half are then those of the last period, and there is no regret.
    link_shares
        With ``shares=True``: by (kept day, population, kept link), the share of the population's
        trips that uses the link. With classes, each class's populations follow in turn.
    """

    model: Model
    settings: dict[str, Any]
    route_set: str
    routes: list[ListedRoutes]
    outcome: Outcome
    period: int | None
    exponents: list[Exponent | None]
    gap_within_routes: float
    flow: Floats
    shares: list[Floats]
    flows: Floats
    links: Ints
    mean_flow: Floats
    discounted_mean_flow: Floats
    late_mean_flow: Floats
    flow_deviation: Floats
    late_total_cost: float
    classes: dict[str, ClassResult]
    history: History
    checks: Checks
    regrets: Regret | None
    peak_toll: float
    revenue: float
    rest_flow: Floats | None
    potential_histogram: Floats | None
    last_state: Arrays
    disruption: Disruption | None = None
    link_shares: Floats | None = None

    def __repr__(self) -> str:
        return f"<Run on {self.game.name} at rate {self.rate:.4g}: {self.verdict()}>"

    @property
    def game(self) -> RoutingGame:
        """The game, without the toll scheme."""
        return self.model.game.shown

    @property
    def lyapunov(self) -> float | None:
        """The largest Lyapunov exponent per day over the second half; None if no flow can move."""
        return self.exponents[0] and self.exponents[0].value

    @property
    def lyapunov_error(self) -> float | None:
        """The standard error of `lyapunov`."""
        return self.exponents[0] and self.exponents[0].error

    @property
    def lyapunov_spectrum(self) -> Floats:
        """The leading exponents that were asked for; NaN for a direction that moves no flow."""
        return np.array([exponent.value if exponent else np.nan for exponent in self.exponents])

    @property
    def lyapunov_spectrum_error(self) -> Floats:
        """The standard error of each exponent of the `lyapunov_spectrum`."""
        return np.array([exponent.error if exponent else np.nan for exponent in self.exponents])

    @property
    def kaplan_yorke_dimension(self) -> float | None:
        """The attractor's dimension, if the `lyapunov_spectrum` is long and exact enough."""
        return kaplan_yorke(self.lyapunov_spectrum, self.lyapunov_spectrum_error)

    @property
    def unstable(self) -> bool:
        """Whether a small change grows."""
        return bool(self.exponents[0] and self.exponents[0].unstable)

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
        """On the last day, against the whole network. For `Logit` it is the logit equilibrium's."""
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
        """The scheme's largest toll or rebate on the last day."""
        return float(self.history.max_toll[-1])

    def potential_gap(self) -> Floats:
        """On each day of `history`, how far the potential is above its minimum, relatively."""
        if not self.model.tolled.costs.separable:
            raise InputError(
                "These links delay each other, so there is no potential. Go by the gap."
            )
        firsts, _, models = zip(*self._periods(), strict=True)
        minima = np.array([best_equilibrium(model.tolled, model.gap).potential for model in models])
        least = minima[np.searchsorted(firsts, self.history.day, "right") - 1]
        return (self.history.potential - least) / np.where(least, least, 1.0)

    def density_within(self, epsilon: float) -> float:
        """The rate-weighted fraction of all days with a potential gap up to `epsilon`.

        In a run of over 10,000 days, `epsilon` counts to three digits.
        """
        if self.potential_histogram is None:
            return float(np.average(self.potential_gap() <= epsilon, weights=self.history.rate))
        return float(np.average(bin_ends() <= epsilon, weights=self.potential_histogram))

    def cost_against_optimum(self) -> float:
        """`late_total_cost` as a multiple of the system optimum's, on your own routes if given."""
        return times_optimum(self.late_total_cost, least_total_cost(self._periods()[-1].model))

    def verdict(self) -> str:
        """The outcome in a few words."""
        unstable = f", but unstable (exponent {self.lyapunov:.3f})" if self.unstable else ""
        if self.outcome == Outcome.PERIODIC:
            return f"periodic, with period {self.period}{unstable}"
        if self.outcome == Outcome.CHAOTIC:
            return (
                f"chaotic, with Lyapunov exponent {self.lyapunov:.3f} ± "
                f"{self.lyapunov_error:.3f} per day"
            )
        if self.outcome == Outcome.FLUCTUATING:
            return "fluctuating around a stable rest point"
        if self.outcome in (Outcome.QUASI_PERIODIC, Outcome.OSCILLATING):
            return str(self.outcome)
        return f"{self.outcome}, with relative gap {self.relative_gap:.2g}{unstable}"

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
            "late_total_cost": ((), self.late_total_cost, labelled("second half's mean", total)),
            "outcome": ((), str(self.outcome)),
            "period": ((), self.period or 0, labelled("period, or 0", "day")),
            "lyapunov": ((), _nan(self.lyapunov), labelled("Lyapunov exponent", "1/day")),
            "lyapunov_error": ((), _nan(self.lyapunov_error), labelled("standard error", "1/day")),
        }
        coordinates = link_coordinates(self.game, self.links)
        coordinates |= {"day": self.kept_days, "sample_day": history.day, "check_day": checks.day}
        if results := list(self.classes.values()):
            coordinates["user_class"] = id_array(list(self.classes))
            flows, costs = [c.flow[self.links] for c in results], [c.total_cost for c in results]
            late = "second half's mean"
            variables["class_flow"] = ("user_class", "link"), flows, labelled(late, "vehicle")
            variables["class_total_cost"] = "user_class", costs, labelled(late, total)
        demands = [layer.demand for layer in self.game.layers]
        if self.regrets is not None and len(self.regrets.plain) == sum(map(len, demands)):
            nodes = id_array(self.game.network.node_ids)
            for end in ("origin", "destination"):
                coordinates[end] = "pair", nodes[np.concatenate([getattr(d, end) for d in demands])]
            if self.classes:
                names = np.repeat(coordinates["user_class"], list(map(len, demands)))
                coordinates["pair_class"] = "pair", names
            for name, values in vars(self.regrets).items():
                variables[f"pair_regret_{name}"] = "pair", values, labelled(f"regret: {name}", unit)
        if len(self.exponents) > 1:
            spectrum = self.lyapunov_spectrum, labelled("Lyapunov exponents", "1/day")
            variables["lyapunov_spectrum"] = "exponent", *spectrum
            errors = self.lyapunov_spectrum_error, labelled("standard errors", "1/day")
            variables["lyapunov_spectrum_error"] = "exponent", *errors
            dimension = _nan(self.kaplan_yorke_dimension), labelled("Kaplan-Yorke dimension")
            variables["kaplan_yorke_dimension"] = (), *dimension
        if self.link_shares is not None:
            coordinates["population"] = id_array(member_names(self.model))
            shares = self.link_shares, labelled("share of the population's trips")
            variables["link_share"] = ("day", "population", "link"), *shares
        if self.disruption:
            variables |= self.disruption.variables(unit)
        variables |= as_variables(self.last_state, f"{STATE}.")
        attributes = provenance(self.game, self.settings) | {"kind": "run"}
        attributes["route_set"] = self.route_set
        return xr.Dataset(variables, coordinates, attributes)

    def _periods(self) -> list[Period]:
        return [period for period in periods_of(self.model) if period.first_day < self.days]


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _nan(value: float | None) -> float:
    return np.nan if value is None else value

"""The maps of a sweep: which parameters vary, and what is known of each map without iterating."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from routelearn.choice import Regularizer, parse_regularizer
from routelearn.choice.definitions import define
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.runtime.progress import report_progress
from routelearn.twolink.costs import Cost, Costs, against_optimum, parse_costs
from routelearn.twolink.ensemble import Ensemble
from routelearn.twolink.limits import require_a, require_memory_loss, require_share
from routelearn.twolink.rest import lowest_difference, rest_points
from routelearn.twolink.shape import score_scale, turning_scores

PARAMETERS = ("a", "b", "memory_loss", "q")
# Every q has a table of its own to be built.
MAX_VALUES_OF_Q = 2000
_NUDGE = 1e-6


@dataclass(frozen=True)
class Grid:
    """Maps of one regularizer, whose other parameters vary along `dims`."""

    regularizer: Regularizer
    costs: Costs
    values: dict[str, Floats]  # of each parameter given: a flat array if it varies, else 0-d
    dims: tuple[str, ...]

    @classmethod
    def of(
        cls,
        regularizer: str | Regularizer,
        cost1: Cost | None,
        cost2: Cost | None,
        count: int,
        **given: ArrayLike | None,
    ) -> "Grid":
        """Check the `given` parameters, of which `count` vary: the lists, or else a and b."""
        values = {name: _values(name, v) for name, v in given.items() if v is not None}
        if "a" not in values:
            raise InputError("a is missing; give a number, or a list of them.")
        lists = [name for name in values if values[name].ndim]
        varied = list(dict.fromkeys([*lists, *(n for n in ("a", "b") if n in values)]))[:count]
        if len(lists) > count or len(varied) < count:
            raise InputError(
                f"Give a list of values for {count} of {', '.join(PARAMETERS)}, not {len(lists)}."
            )
        values |= {name: np.atleast_1d(values[name]) for name in varied}
        costs = parse_costs(values["b"].min() if "b" in values else None, cost1, cost2)
        checks: dict[str, Callable[[float], object]] = {
            "a": lambda a: require_a(a, costs.size),
            "b": lambda b: require_share("b", b),
            "memory_loss": require_memory_loss,
            "q": lambda q: define(_of_order(regularizer, q)),
        }
        for name, array in values.items():
            checks[name](array.min())
            checks[name](array.max())
        if "q" in values:
            if values["q"].size > MAX_VALUES_OF_Q:
                raise InputError(f"q has {values['q'].size:,} values; the limit is 2,000.")
            regularizer = _of_order(regularizer, values["q"].min())
        dims = tuple(name for name in reversed(PARAMETERS) if name in varied)
        return cls(parse_regularizer(regularizer), costs, values, dims)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values[name].size for name in self.dims)

    def along(self, name: str) -> Floats:
        """A parameter's values, shaped to broadcast against the grid."""
        if name == "b" and name not in self.values:
            return np.asarray(self.costs.equilibrium)
        return self.values[name].reshape([-1 if dim == name else 1 for dim in self.dims])

    @cached_property
    def rest(self) -> tuple[Floats, Floats]:
        """The score of each map's rest point, and its multiplier."""
        return rest_points(self.regularizer, self.costs, *map(self.along, PARAMETERS[:3]))

    def near_rest(self) -> Floats:
        """A score beside each rest point, or 0 where a link is abandoned."""
        rest = np.where(np.isinf(self.rest[0]), 0.0, self.rest[0])
        return rest + _NUDGE * (np.abs(rest) + score_scale(self.regularizer))

    def turning_scores(self) -> Floats:
        """The scores of the critical points, ascending along a first axis, and NaN if absent."""
        retained = 1 - self.along("memory_loss")
        return turning_scores(self.regularizer, self.costs, self.along("a"), retained)

    def orbits(self, scores: Floats) -> Ensemble:
        """Orbits from `scores`, whose last axes are the grid's. NaN stands for no orbit."""
        exists, memory_loss = ~np.isnan(scores), self.along("memory_loss")
        # An orbit that does not exist rests at 0, where it costs next to nothing.
        return Ensemble(
            self.regularizer.inverse,
            self.costs.compiled(bool(memory_loss.any())),
            self.along("a") * exists,
            lowest_difference(self.costs, self.along("b")),
            memory_loss,
            np.where(exists, scores, 0.0),
        )

    def means(self, orbits: Ensemble, starts: Floats, steps: int) -> dict[str, Floats]:
        """The figures of the `steps` measured steps of the `orbits` from these `starts`."""
        sums = orbits.sums.T.reshape(-1, *starts.shape)
        growth, difference, weighted, second = sums * np.where(np.isnan(starts), np.nan, 1 / steps)
        if "b" in self.values:
            b = self.along("b")
            optimum, second = b * (1 - b), b * (1 - b - difference)
        else:
            optimum = np.asarray(self.costs.optimum)
        # A trip costs c₂ + xg on average, and c₂ + g on the first link.
        return {
            "lyapunov": growth,
            "social_cost": second + weighted,
            "cost_against_optimum": against_optimum(second + weighted, optimum),
            "regret": weighted - np.minimum(difference, 0),
        }

    def dataset(self, variables: dict, coords: dict, attrs: dict) -> xr.Dataset:
        """These results, with the rest points and the parameters."""
        scores, multipliers = self.rest
        variables = variables | {
            "rest_point": (self.dims, self.regularizer.share(scores)),
            "rest_multiplier": (self.dims, multipliers),
        }
        fixed = {name: float(value) for name, value in self.values.items() if not value.ndim}
        formulas = {} if "b" in self.values else self.costs.parameters
        return xr.Dataset(
            variables,
            coords={name: self.values[name] for name in self.dims} | coords,
            attrs={"regularizer": self.regularizer.spec, **formulas, **fixed, **attrs},
        )

    def for_each_q(self, family: object, sweep: Callable[["Grid"], xr.Dataset]) -> xr.Dataset:
        """The result of `sweep`, which is run for one regularizer at a time if q varies."""
        if "q" not in self.dims:
            return sweep(self)
        parts = [sweep(one) for one in self._by_q(family)]
        whole = xr.concat(parts, "q", data_vars="all", coords="minimal", join="outer")
        whole.attrs = {key: value for key, value in parts[0].attrs.items() if key != "q"}
        for key in whole.attrs.keys() & {"map_steps", "computed_steps", "seconds"}:
            whole.attrs[key] = sum(part.attrs[key] for part in parts)
        whole = whole.assign_coords(q=self.values["q"]).assign_attrs(regularizer=_family(family))
        return whole.transpose("start", *self.dims, ..., missing_dims="ignore")

    def _by_q(self, family: object) -> Iterator["Grid"]:
        for done, q in enumerate(self.values["q"], start=1):
            regularizer = parse_regularizer(_of_order(family, q))
            values = self.values | {"q": np.asarray(q)}
            yield replace(self, regularizer=regularizer, values=values, dims=self.dims[1:])
            report_progress("Sweeping q", done, self.values["q"].size)


def _values(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim > 1 or not array.size:
        raise InputError(f"{name} must be a number or a flat list of at least one number.")
    return array


def _family(regularizer: object) -> str:
    family = str(regularizer).strip().lower()
    if family not in ("tsallis", "renyi"):
        raise InputError(
            f"The regularizer is {family[:40]!r}. With q, give just tsallis or renyi, without :Q."
        )
    return family


def _of_order(regularizer: object, q: float) -> str:
    return f"{_family(regularizer)}:{q:.15g}"

"""Costs that depend on other links' flows.

Each link's delay function is then taken at its *load*, which follows from all the flows. A load
may be asked for with further arcs after the user's links, which delay nobody.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, eye_array, issparse

from routelearn.errors import InputError
from routelearn.game.checks import Place, non_negative, require_distinct_pairs
from routelearn.game.delay import CostTable
from routelearn.numerics.arrays import Floats, Ints, resized
from routelearn.runtime.program import Stage
from routelearn.runtime.steps import Runs, step

# Differences of second order go this part of the largest flow, which leaves an error of 1e-10.
_STEP = 1e-5
# This many random sets of links are loaded, to see how steep a cost function is.
_PROBES = 3
# No cost counts as flatter than this part of the mean cost over the largest flow.
_FLATTEST = 1e-9
# A steeper power law would overflow long before the true function does.
_HIGHEST_POWER = 8.0


class Coupling(ABC):
    """From link flows to loads."""

    separable = False
    """Whether each load follows from that link's flow alone."""

    @abstractmethod
    def load(self, flow: Floats) -> Floats:
        """The load of each link."""

    @abstractmethod
    def derivative(self, flow: Floats) -> Any:
        """The Jacobian of the loads of the user's links, as a sparse matrix."""

    def steepness(self, flow: Floats) -> Floats | float:
        """How fast each load rises with the flows, as a scale for solvers."""
        return 1.0

    def stiffness(self, links: int) -> Floats:
        """How many times faster each load rises with all flows than its `steepness` says."""
        return np.ones(links)

    def held(self, table: CostTable, flow: Floats) -> tuple[CostTable, Floats]:
        """Separable costs that are the true ones at `flow`: a table, and a load to add to flows."""
        return table, self.load(flow) - flow

    def widened(self, capacity: Floats) -> tuple["Coupling", Floats]:
        """Under these factors on `capacity`: the coupling, and the factors for the delays."""
        return self, capacity

    def loading(self, flow: Runs, load: Runs) -> Stage:
        """The stage that fills `load`."""

        def fill(day: int) -> None:
            for run in range(flow.shape[1]):
                load[:, run] = self.load(flow[:, run])

        return fill

    def varying(self, flow: Runs, flow_tangent: Runs, load_tangent: Runs) -> Stage:
        """The stage that fills the derivative of the loads along `flow_tangent`."""
        raise NotImplementedError

    def digest(self, trips: float) -> bytes:
        """What tells it from another, in a game with this many `trips`."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Background(Coupling):
    """Each link has a fixed further `flow`."""

    flow: Floats
    separable = True

    def load(self, flow: Floats) -> Floats:
        return flow + resized(self.flow, len(flow))

    def derivative(self, flow: Floats) -> Any:
        return eye_array(len(flow))


@dataclass(frozen=True, eq=False)
class Interactions(Coupling):
    """A link's load is its own flow, plus the flows of the `others` times their `weights`."""

    links: Ints
    others: Ints
    weights: Floats

    @classmethod
    def of(
        cls, links: Ints, others: Ints, weights: ArrayLike, place: Place
    ) -> "Interactions | None":
        """The checked rows, by the links' positions; None if all weights are 0."""
        weights = non_negative("weight", weights, place)
        for row in np.flatnonzero(links == others)[:1]:
            raise InputError(
                f"{place(int(row))}: both links are the same. A link's own flow counts anyway; "
                "remove the row, or change its capacity."
            )
        require_distinct_pairs("pair of links", links, others, place)
        rows = np.lexsort((others, links))
        rows = rows[weights[rows] > 0]
        return cls(links[rows], others[rows], weights[rows]) if len(rows) else None

    def load(self, flow: Floats) -> Floats:
        return flow + np.bincount(self.links, self.weights * flow[self.others], len(flow))

    def stiffness(self, links: int) -> Floats:
        return self.load(np.ones(links))

    def derivative(self, flow: Floats) -> Any:
        size = len(flow)
        return eye_array(size) + csr_array((self.weights, (self.links, self.others)), (size, size))

    def loading(self, flow: Runs, load: Runs) -> Stage:
        return _add_others(self.links, self.others, self.weights, flow, load)

    def varying(self, flow: Runs, flow_tangent: Runs, load_tangent: Runs) -> Stage:
        return self.loading(flow_tangent, load_tangent)

    def digest(self, trips: float) -> bytes:
        return np.array([self.links, self.others, self.weights], "<f8").tobytes()


@dataclass(frozen=True, eq=False)
class CostFunction(Coupling):
    """The loads are the values of a `function`, and each link's delay is its load.

    A link with k times the `capacity` passes 1/k of its flow to the function.
    """

    function: Callable[[Floats], ArrayLike]
    jacobian: Callable[[Floats], Any] | None
    capacity: Floats
    place: Place

    def load(self, flow: Floats) -> Floats:
        links, load = len(self.capacity), np.zeros(len(flow))
        cost = self.function(flow[:links].clip(0) / self.capacity)
        if np.shape(cost) != (links,):
            raise InputError(
                f"The cost function returns the shape {np.shape(cost)}; it must return one cost "
                f"for each of the {links} links."
            )
        load[:links] = non_negative("cost that the cost function returns", cost, self.place)
        return load

    def derivative(self, flow: Floats) -> Any:
        links = len(self.capacity)
        if self.jacobian is None:
            units, load = (np.eye(1, len(flow), n)[0] for n in range(links)), self.load(flow)
            matrix = csr_array(np.array([self._rise(flow, unit, load) for unit in units]).T)
        else:
            given: Any = self.jacobian(flow[:links].clip(0) / self.capacity)
            if np.shape(given) != (links, links):
                raise InputError(
                    f"The Jacobian has the shape {np.shape(given)}; it must be {(links, links)}, "
                    "with a row for each cost."
                )
            matrix = csr_array(given if issparse(given) else np.asarray(given, float))
            if not np.isfinite(matrix.data).all():
                raise InputError("The Jacobian of the cost function is not finite.")
            matrix = csr_array(matrix / self.capacity)
        matrix.resize(len(flow), len(flow))
        return matrix

    def steepness(self, flow: Floats) -> Floats:
        load, steepest = self.load(flow), np.zeros(len(flow))
        for probe in self._probes:
            rise = self._rise(flow, np.resize(probe, len(flow)), load)
            steepest = np.maximum(steepest, np.abs(rise))
        return np.maximum(steepest, _FLATTEST * load.mean() / (flow.max() or 1.0))

    def held(self, table: CostTable, flow: Floats) -> tuple[CostTable, Floats]:
        """A power law with each link's cost and steepness, so that no cost falls below 0."""
        load, scale = self.load(flow), np.maximum(flow, _STEP * (flow.max() or 1.0))
        rise = self.steepness(flow) * scale
        power = np.clip(rise / np.where(load > 0, load, np.inf), 1.0, _HIGHEST_POWER)
        weight, reached = rise / power, (flow.clip(0) / scale) ** power
        weight = np.where(weight * reached > load, load / np.maximum(reached, 1e-300), weight)
        factor = table.weight[:, 0]
        free = table.free + factor * (load - weight * reached).clip(0)
        held = CostTable(free, scale, (factor * weight)[:, None], power[:, None], table.hyperbola)
        return held, np.zeros(len(flow))

    def widened(self, capacity: Floats) -> tuple[Coupling, Floats]:
        wider = replace(self, capacity=self.capacity * capacity[: len(self.capacity)])
        return wider, np.ones(len(capacity))

    def varying(self, flow: Runs, flow_tangent: Runs, load_tangent: Runs) -> Stage:
        def fill(day: int) -> None:
            for run, (at, along) in enumerate(zip(flow.T, flow_tangent.T, strict=True)):
                if self.jacobian:
                    load_tangent[:, run] = self.derivative(at) @ along
                    continue
                # Flows only ever rise in a difference, as the function may refuse negative ones.
                load = self.load(at)
                up, down = (self._rise(at, (sign * along).clip(0), load) for sign in (1, -1))
                load_tangent[:, run] = up - down

        return fill

    def digest(self, trips: float) -> bytes:
        """Its values at some flows. They may lie where it is not defined."""
        flows = np.random.default_rng(0).random((3, len(self.capacity))) * [[0.01], [0.3], [1.0]]
        with np.errstate(all="ignore"):
            costs = np.ravel([self.function(trips * flow / self.capacity) for flow in flows])
        return " ".join(f"{cost:.10g}" for cost in costs).encode()

    @cached_property
    def _probes(self) -> Floats:
        chosen = np.random.default_rng(0).random((_PROBES, len(self.capacity))) < 0.5
        few = len(self.capacity) <= 2 * _PROBES
        return np.vstack(
            [np.ones(len(self.capacity)), np.eye(len(self.capacity)) if few else chosen]
        )

    def _rise(self, flow: Floats, direction: Floats, load: Floats) -> Floats:
        """The derivative of the `load` along a `direction` that is nowhere negative."""
        if not direction.any():
            return np.zeros(len(flow))
        length = _STEP * (flow.max() or 1.0) / direction.max()
        near, far = (self.load(flow + steps * length * direction) - load for steps in (1, 2))
        return (4 * near - far) / (2 * length)


@step
def _add_others(links: Ints, others: Ints, weights: Floats, flow: Runs, load: Runs) -> None:
    for link in range(len(flow)):
        load[link] = flow[link]
    for row in range(len(links)):
        load[links[row]] += weights[row] * flow[others[row]]

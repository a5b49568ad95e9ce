"""Link costs: a constant plus the delay that the flow causes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from routelearn.errors import InputError
from routelearn.game.checks import Place
from routelearn.game.coupling import Background, CostFunction, Coupling, Interactions
from routelearn.game.delay import CostTable, evaluate
from routelearn.numerics.arrays import Floats, Ints, frozen
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs

# Among more links than this, a matrix is only known to be definite if its diagonal dominates.
_MOST_DENSE = 1500


@dataclass(frozen=True, eq=False, repr=False)
class LinkCosts:
    """The cost of each link as a function of its flow. Call it with the flows.

    Build these with `bpr`, `polynomial`, `conical` or `akcelik`.

    Attributes
    ----------
    free
        The cost of each link when it is empty.
    scale
        Its capacity, or 1 if it has none.
    weight, power
        A row per link: the terms ``weight * (flow / scale) ** power``.
    hyperbola
        A row per link for the conical and Akçelik's term, with no columns if no link has one.
    capacity
        As it was given, or NaN.
    untimed
        The part of `free` that is no time, such as the cost of distance.
    coupling
        How the links' flows delay each other, or None if they do not.
    """

    free: Floats
    scale: Floats
    weight: Floats
    power: Floats
    hyperbola: Floats = field(default_factory=lambda: np.zeros(0))
    capacity: Floats = field(default_factory=lambda: np.full(1, np.nan))
    untimed: Floats = field(default_factory=lambda: np.zeros(1))
    coupling: Coupling | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not self.hyperbola.size:
            object.__setattr__(self, "hyperbola", np.zeros((len(self), 0)))
        for name in ("capacity", "untimed"):
            object.__setattr__(self, name, np.broadcast_to(getattr(self, name), len(self)).copy())
        for array in self._arrays:
            frozen(array)

    @classmethod
    def of_function(
        cls,
        function: Callable[[Floats], ArrayLike],
        jacobian: Callable[[Floats], Any] | None,
        links: int,
        place: Place,
    ) -> "LinkCosts":
        """For the engine: the costs that `function` gives for the flows of all `links`."""
        coupling = CostFunction(function, jacobian, np.ones(links), place)
        return cls(np.zeros(links), np.ones(links), *np.ones((2, links, 1)), coupling=coupling)

    def __repr__(self) -> str:
        return f"<LinkCosts of {len(self):,} links>"

    def __len__(self) -> int:
        return len(self.free)

    def __call__(self, flow: ArrayLike) -> Floats:
        """The cost of each link at `flow`."""
        return self._evaluated(flow)[0]

    @property
    def table(self) -> CostTable:
        """The arrays, as kernels take them."""
        return CostTable(self.free, self.scale, self.weight, self.power, self.hyperbola)

    @property
    def _arrays(self) -> tuple[Floats, ...]:
        return *self.table, self.capacity, self.untimed

    @property
    def rises(self) -> np.ndarray:
        """Whether each link's cost depends on its flow."""
        return self.weight.sum(axis=1) + self.hyperbola[:, :1].sum(axis=1) > 0

    @property
    def separable(self) -> bool:
        """Whether each link's cost depends on its own flow alone, so that there is a potential."""
        return self.coupling is None or self.coupling.separable

    @cached_property
    def monotone(self) -> bool:
        """Whether it is sure that the equilibrium is unique, and that total cost is convex.

        With interactions, that is known of linear costs whose Jacobian is positive definite.
        """
        if not isinstance(self.coupling, Interactions):
            return self.separable
        links = np.union1d(self.coupling.links, self.coupling.others)
        curved = (self.weight > 0) & (self.power != 1)
        if curved[links].any() or self.hyperbola[links].any():
            return False
        jacobian = self.jacobian(np.ones(len(self)))[links][:, links]
        both = jacobian + jacobian.T
        if (2 * both.diagonal() > both.sum(axis=1)).all():
            return True
        least = len(links) <= _MOST_DENSE and np.linalg.eigvalsh(both.toarray())[0]
        return bool(least > 1e-12 * both.max())

    def with_slope(self, flow: ArrayLike) -> tuple[Floats, Floats]:
        """The cost of each link at `flow`, and its derivative by that link's flow.

        Of a cost function it is only the size of the derivatives: see `jacobian`.
        """
        cost, slope, _, _ = self._evaluated(flow)
        steepness = self.coupling.steepness(np.asarray(flow, float)) if self.coupling else 1.0
        return cost, slope * steepness

    def jacobian(self, flow: ArrayLike) -> Any:
        """The derivative of each link's cost by each link's flow, as a SciPy sparse array."""
        from scipy.sparse import diags_array

        slopes, flow = diags_array(self._evaluated(flow)[1]), np.asarray(flow, float)
        return (slopes @ self.coupling.derivative(flow) if self.coupling else slopes).tocsr()

    def external(self, flow: Floats) -> Floats:
        """What one more traveller on each link costs all the others."""
        return self.jacobian(flow).T @ flow if self.coupling else flow * self._evaluated(flow)[1]

    def curvature(self, flow: ArrayLike) -> Floats:
        """The second derivative of each link's delay function at `flow`."""
        return self._evaluated(flow)[2]

    def integral(self, flow: ArrayLike) -> Floats:
        """The integral of each link's cost from 0 to `flow`: its part of the potential, or NaN."""
        return np.full(len(self), np.nan) if self.coupling else self._evaluated(flow)[3]

    def marginal(self) -> "LinkCosts":
        """c(x) + x c'(x): what one more traveller costs everybody."""
        if self.coupling:
            delay = replace(self, free=np.zeros(len(self)))
            varying = LinkCosts.of_function(
                lambda flow: delay(flow) + delay.external(flow),
                None,
                len(self),
                lambda link: f"With marginal costs, link number {link + 1}",
            )
            return replace(varying, free=self.free, untimed=self.untimed)
        hyperbola = self.hyperbola.copy()
        hyperbola[:, -1:] = 1.0
        return replace(self, weight=self.weight * (1 + self.power), hyperbola=hyperbola)

    def held_at(self, flow: Floats) -> "LinkCosts":
        """For the engine: separable costs that are the true ones at this `flow`."""
        assert self.coupling
        table, background = self.coupling.held(self.table, flow)
        return replace(self, **table._asdict(), coupling=Background(background))

    def loading(self, flow: Runs) -> tuple[list[Stage], Runs]:
        """For the engine: the stages that give the loads for `table`, and the array they fill."""
        if self.coupling is None:
            return [], flow
        load = zeros(*flow.shape)
        return [self.coupling.loading(flow, load)], load

    def plus(self, fixed: ArrayLike) -> "LinkCosts":
        """These costs with a `fixed` amount added to each link."""
        fixed = np.asarray(fixed, dtype=np.float64)
        return replace(self, free=self.free + fixed, untimed=self.untimed + fixed)

    def scaled(self, time: Floats, capacity: Floats) -> "LinkCosts":
        """These costs with each link's `time` and `capacity` multiplied by a factor."""
        hyperbola, coupling = self.hyperbola.copy(), self.coupling
        if coupling:
            coupling, capacity = coupling.widened(capacity)
        hyperbola[:, :1] *= time[:, None]
        hyperbola[:, 1:2] /= capacity[:, None]  # Akçelik's 8 J / capacity
        return replace(
            self,
            free=self.free + (self.free - self.untimed) * (time - 1),
            scale=self.scale * capacity,
            weight=self.weight * time[:, None],
            hyperbola=hyperbola,
            capacity=self.capacity * capacity,
            coupling=coupling,
        )

    def of_links(self, links: Ints) -> "LinkCosts":
        """The costs of the `links` at these positions."""
        return LinkCosts(*(array[links] for array in self._arrays))

    def followed_by(self, constants: Floats) -> "LinkCosts":
        """For the engine: these costs, and after them those of further arcs."""
        none = np.zeros((len(constants), 1))
        more = LinkCosts(constants.copy(), np.ones(len(constants)), none, none)
        return replace(LinkCosts.joined([self, more]), coupling=self.coupling)

    @staticmethod
    def joined(parts: Sequence["LinkCosts"]) -> "LinkCosts":
        """The costs of these `parts` of a network, one after the other."""

        def whole(arrays: Sequence[Floats]) -> Floats:
            if arrays[0].ndim == 1:
                return np.concatenate(arrays)
            columns = max(array.shape[1] for array in arrays)
            return np.concatenate([np.pad(a, ((0, 0), (0, columns - a.shape[1]))) for a in arrays])

        return LinkCosts(*map(whole, zip(*(part._arrays for part in parts), strict=True)))

    def _evaluated(self, flow: ArrayLike) -> Floats:
        flow = np.array(flow, dtype=np.float64, ndmin=1)
        if flow.shape != self.free.shape:
            raise InputError(f"There are {len(self)} links but {flow.size} flows.")
        values = np.empty((4, len(flow)))
        evaluate(self.table, self.coupling.load(flow) if self.coupling else flow, values)()
        return values

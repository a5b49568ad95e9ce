"""What a rule tells the engine: the stages of its day, and what is known of its behaviour."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from routelearn.choice.simplex import SimplexForm
from routelearn.dynamics.link_state import Counterfactual
from routelearn.dynamics.rules.bandits import Bandits
from routelearn.numerics.arrays import Floats
from routelearn.runtime.program import Stage
from routelearn.runtime.steps import Runs


class UpdateInputs(NamedTuple):
    """The arrays that one population's rule works on. The last axis of each is that of the runs."""

    loader: Any
    """Its `Loader`. That of listed routes has today's `shares`, and their `routes`."""
    state: Runs
    cost: Runs
    """What each option cost today."""
    rate: Runs
    seed: tuple[int, ...]
    failure: Runs
    """A step that cannot be taken puts the day, plus 1, in row 0, and what went wrong in row 1."""
    counterfactual: Counterfactual


class TangentInputs(NamedTuple):
    """A tangent vector's part in a `UpdateInputs`."""

    state: Runs
    cost: Runs
    counterfactual: Counterfactual


@dataclass(frozen=True)
class Response:
    """A score rule's behaviour near rest.

    Attributes
    ----------
    flip_gain
        The swing of the scores, per unit of rate and of a cost that alternates by the day.
    logit_scale
        With memory loss: the scores at rest, per unit of rate and of cost.
    route_gain
        If the gain also depends on the rate and the routes' costs: that factor, for each route.
    drifts
        Whether it can move for good between route flows that have the same link flows.
    memory_loss, optimism, weight
        Those of the `cumulative` rule that it is near rest.
    """

    flip_gain: float = 0.5
    logit_scale: float | None = None
    route_gain: Callable[[float, Floats], Floats] | None = None
    drifts: bool = False
    memory_loss: float = 0.0
    optimism: float = 0.0
    weight: float = 1.0


@dataclass(frozen=True)
class Declaration:
    """Generic code goes by this, and never by a rule's type.

    Attributes
    ----------
    learn
        The stages that take the state to tomorrow's, in place.
    form
        The regularizer, if row 0 of the state holds scores and the shares follow from them.
    choose
        Otherwise, the stages that fill the loader's shares.
    vary
        The stages that take a tangent vector to tomorrow's, before `learn`. If there are none,
        differences of `learn` are taken.
    from_scores
        With a `form`: the state that has these scores, and this latest rate × cost.
    crowd
        What chooses and learns instead, if each traveller has scores of their own. The state then
        only holds those that they begin with, and the routes are a fixed list.
    additive
        Whether a route's score is a sum over its links, so that it needs no list of routes.
    innovative
        Whether it takes up a route that nobody uses by itself, and so needs no rule of entry.
    side_by_side
        Whether its steps take several runs at once.
    response
        Its linear response. Without one, the day is linearised numerically.
    no_threshold
        The reason, if there is no rate at which it stops settling.
    descends_potential
        Whether that reason holds only in a game that has a potential.
    regret_factor, regret_limit
        A day adds that factor × (rate × spread of costs)² to the regret bound, as long as rate ×
        spread is within the limit.
    logit_equilibrium
        Whether its gap is measured against the logit equilibrium.
    failure
        Words for a `UpdateInputs.failure`, from its day, its figure and the rate.
    """

    learn: Callable[[UpdateInputs], list[Stage]]
    form: SimplexForm | None = None
    choose: Callable[[UpdateInputs], list[Stage]] | None = None
    vary: Callable[[UpdateInputs, TangentInputs], list[Stage]] | None = None
    from_scores: Callable[[Floats, Floats], Floats] = lambda scores, _last: scores[None].copy()
    crowd: type[Bandits] | None = None
    additive: bool = False
    innovative: bool = False
    side_by_side: bool = False
    response: Response | None = None
    no_threshold: str | None = None
    descends_potential: bool = False
    regret_factor: float | None = None
    regret_limit: float = float("inf")
    logit_equilibrium: bool = False
    failure: Callable[[int, float, float], str] | None = None

    def choosing(self, inputs: UpdateInputs) -> list[Stage]:
        """The stages that fill the shares of listed routes."""
        return self.choose(inputs) if self.choose else inputs.loader.choosing(inputs.state[0])

    @property
    def logit_scale(self) -> float | None:
        """As in `Response`, so None unless the rule is known to forget."""
        return self.response.logit_scale if self.response else None

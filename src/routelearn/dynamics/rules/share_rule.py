"""Rules whose state is the shares themselves."""

from abc import abstractmethod

from routelearn.dynamics.declaration import Declaration, UpdateInputs
from routelearn.dynamics.rule import Rule, Today
from routelearn.dynamics.rules import python_rules
from routelearn.dynamics.rules.scores import stepped
from routelearn.numerics.arrays import Floats, Ints
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.program import Stage, copy
from routelearn.runtime.steps import Runs


class ShareRule(Rule):
    """A rule that moves today's shares by today's costs. A closed route takes no part in that."""

    def __init__(self, *, habit: float = 0.0) -> None:
        self.habit = float(habit)
        self.check()

    def init(self, routes: ListedRoutes, shares: Floats) -> Floats:
        return shares.copy()

    def shares(self, routes: ListedRoutes, state: Floats) -> Floats:
        return state

    def step(self, routes: ListedRoutes, state: Floats, today: Today) -> Floats:
        return stepped(self.declare(), routes, state, today)

    def declare(self) -> Declaration:
        def choose(inputs: UpdateInputs) -> list[Stage]:
            if inputs.loader.routes.barred is not None and inputs.counterfactual:
                return python_rules.choosing(self, inputs)
            return [copy(inputs.state, inputs.loader.shares)]

        def learn(inputs: UpdateInputs) -> list[Stage]:
            # The loader's shares are the state, with the displaced on the routes that are open.
            barring, cost = inputs.loader.barring(inputs.cost)
            return barring + self.moving(
                inputs.loader.routes.offsets, inputs.loader.shares, cost, inputs.rate, inputs.state
            )

        return Declaration(learn, choose=choose, side_by_side=True)

    @abstractmethod
    def moving(
        self, offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs
    ) -> list[Stage]:
        """The stages that fill `moved` with tomorrow's shares. A closed route costs infinity."""

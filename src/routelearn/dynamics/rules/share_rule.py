"""Rules whose state is the shares themselves."""

from abc import abstractmethod

from routelearn.dynamics.declaration import Declaration, Lesson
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
        def choose(lesson: Lesson) -> list[Stage]:
            if lesson.loader.routes.barred is not None and lesson.counterfactual:
                return python_rules.choosing(self, lesson)
            return [copy(lesson.state, lesson.loader.shares)]

        def learn(lesson: Lesson) -> list[Stage]:
            # The loader's shares are the state, with the displaced on the routes that are open.
            barring, cost = lesson.loader.barring(lesson.cost)
            return barring + self.moving(
                lesson.loader.routes.offsets, lesson.loader.shares, cost, lesson.rate, lesson.state
            )

        return Declaration(learn, choose=choose, side_by_side=True)

    @abstractmethod
    def moving(
        self, offsets: Ints, shares: Runs, cost: Runs, rate: Runs, moved: Runs
    ) -> list[Stage]:
        """The stages that fill `moved` with tomorrow's shares. A closed route costs infinity."""

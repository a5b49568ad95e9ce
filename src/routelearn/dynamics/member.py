"""A population within a user class: the unit that chooses and learns."""

from typing import NamedTuple

from routelearn.dynamics.declaration import Declaration, Response
from routelearn.dynamics.population import Population


class Member(NamedTuple):
    """One population within one user class."""

    population: Population
    declared: Declaration
    layer: int
    seed: int
    """What sets its random numbers apart."""

    @property
    def forgets(self) -> bool:
        """Whether it learns, and is known to have memory loss."""
        return bool(self.declared.logit_scale and self.population.relative_rate)

    def logit_scale(self, rate: float) -> float:
        """Its scores at rest per unit of cost, in a run at that `rate`; 0 if it forgets nothing."""
        return rate * self.population.relative_rate * (self.declared.logit_scale or 0.0)

    @property
    def may_drift(self) -> bool:
        """Whether it may move for good between route flows that have the same link flows."""
        response, population = self.declared.response, self.population
        learns = bool(population.relative_rate and population.share)
        return learns and (response is None or response.drifts)

    @property
    def is_hedge(self) -> bool:
        """Whether its rule, under whatever name, declares itself to be Hedge with no settings."""
        declared = self.declared
        return (
            declared.additive and declared.response == Response() and not self.population.rule.habit
        )

"""Exponential weights under bandit feedback."""

from dataclasses import replace

from routelearn.dynamics.declaration import Declaration
from routelearn.dynamics.rules.bandits import Bandits
from routelearn.dynamics.rules.scores import ScoreRule, cumulative


class Exp3(ScoreRule):
    """Each traveller draws a route, and sees the cost of that one alone.

    Its score grows by rate × cost / the chance with which it was drawn, so on average the step is
    Hedge's. Every traveller has scores of their own, so the option ``travellers`` is needed. This
    is the form with losses, and no added exploration, of Auer, Cesa-Bianchi, Freund and Schapire,
    *The nonstochastic multiarmed bandit problem*.

    Examples
    --------
    >>> import routelearn as rl
    >>> run = rl.simulate(rl.load("braess"), rl.Exp3(), rate=0.001, travellers=500)
    >>> run.regret < run.regret_bound
    True
    """

    differentiable = False
    random = True

    def __init__(self) -> None:
        pass

    def declare(self) -> Declaration:
        return replace(
            cumulative(self.form, 0.0),
            crowd=Bandits,
            additive=False,
            side_by_side=False,
            response=None,
            no_threshold="Under Exp3 each traveller learns from draws of their own, so traffic "
            "never comes to rest. Simulate it, or ask for the threshold of Hedge, its mean step.",
            regret_factor=0.5,
        )

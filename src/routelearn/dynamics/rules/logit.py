"""The standard day-to-day model of transport planning."""

from dataclasses import replace

from routelearn.dynamics.declaration import Declaration
from routelearn.dynamics.rules.scores import ScoreRule, cumulative
from routelearn.errors import InputError


class Logit(ScoreRule):
    """Logit choice on smoothed costs. Its rate is the logit scale θ.

    perceived cost ← (1 - smoothing) × perceived cost + smoothing × cost, and those who choose
    afresh split in proportion to exp(-θ × perceived cost). It rests at the logit equilibrium.
    After Cantarella and Cascetta, *Dynamic processes and equilibrium in transportation networks*.

    Parameters
    ----------
    smoothing
        The weight β of the latest day, above 0 and up to 1.
    habit
        The part of the travellers who keep yesterday's route, from 0 up to 1.

    Examples
    --------
    >>> import routelearn as rl
    >>> rl.simulate(rl.load("braess"), rl.Logit(0.3, habit=0.5), rate=0.5).outcome
    'converged'
    """

    def __init__(self, smoothing: float = 0.5, *, habit: float = 0.0) -> None:
        self.smoothing = float(smoothing)
        super().__init__(habit=habit)

    def check(self) -> None:
        super().check()
        if not 0 < self.smoothing <= 1:
            raise InputError(f"The smoothing is {self.smoothing:g}; give one above 0 and up to 1.")

    def declare(self) -> Declaration:
        smoothed = cumulative(self.form, self.smoothing, weight=self.smoothing)
        return replace(smoothed, logit_equilibrium=True)

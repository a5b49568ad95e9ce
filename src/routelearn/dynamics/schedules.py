"""How the learning rate changes from day to day."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from routelearn.dynamics.settings import described
from routelearn.errors import InputError, require_positive
from routelearn.runtime.program import Stage
from routelearn.runtime.steps import Runs, step


@dataclass(frozen=True)
class Schedule:
    """The factor on the rate on day t = 0, 1, …: ``(1 + t) ** -power``, or a function of t.

    Parameters
    ----------
    power
        How fast the rate falls. 0 keeps it constant.
    function
        Your own factor, in place of the power.

    Examples
    --------
    >>> Schedule.of("harmonic")(3), Schedule.of("harmonic").no_regret
    (0.25, True)
    """

    power: float = 0.0
    function: Callable[[int], float] | None = None

    @classmethod
    def of(cls, spec: "str | Schedule | Callable[[int], float]") -> "Schedule":
        """From a `spec`: "constant", "harmonic", "power:P" or a function of the day."""
        if isinstance(spec, Schedule):
            return spec
        if callable(spec):
            return cls(function=spec)
        name, _, text = str(spec).strip().lower().partition(":")
        try:
            power = float(text) if name == "power" else {"constant": 0, "harmonic": 1}[name + text]
        except (KeyError, ValueError):
            power = math.nan
        if not 0 <= power <= 10:
            raise InputError(
                f"The schedule is {spec!r}; give constant, harmonic or power:P with P from 0 to 10."
            )
        return cls(power)

    def __call__(self, day: int) -> float:
        if self.function is None:
            return (1.0 + day) ** -self.power
        return require_positive(f"The schedule's factor on day {day}", self.function(day))

    def scaling(self, base: Runs, rate: Runs) -> list[Stage]:
        """For the engine: the stages that set the day's `rate`, from the `base` one."""
        if self.function is None:
            return [] if self.constant else [_power_law(base, self.power, rate[None])]

        def scale(day: int) -> None:
            rate[:] = base * self(day)

        return [scale]

    def __str__(self) -> str:
        if self.function is not None:
            return described(self.function)
        return {0.0: "constant", 1.0: "harmonic"}.get(self.power, f"power:{self.power!r}")

    @property
    def constant(self) -> bool:
        """Whether the rate is known to stay the same."""
        return self.function is None and self.power == 0

    @property
    def no_regret(self) -> bool | None:
        """Whether the rates tend to 0 and have an infinite sum; None for a function.

        That is what the convergence theorems ask for.
        """
        return None if self.function else 0 < self.power <= 1

    @property
    def square_summable(self) -> bool | None:
        """Whether the squares have a finite sum, which averages out any bounded random noise."""
        return None if self.function else self.power > 0.5


@step
def _power_law(day: int, base: Runs, power: float, rate: Runs) -> None:
    rate[0] = base * (1.0 + day) ** -power

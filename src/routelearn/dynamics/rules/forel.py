"""Follow the regularized leader."""

from routelearn.choice.regularizer import Regularizer, parse_regularizer
from routelearn.dynamics.scores import CumulativeRule


class FoReL(CumulativeRule):
    """Choose the shares μ that minimise (Σ rate × past costs) · μ + R(μ).

    Parameters
    ----------
    regularizer
        R: "shannon" (which is Hedge), "tsallis:Q", "renyi:Q", "log-barrier" or "arimoto:FORMULA".
    memory_loss, optimism
        As for `Hedge`.
    """

    def __init__(
        self, regularizer: str | Regularizer, *, memory_loss: float = 0.0, optimism: float = 0.0
    ) -> None:
        parsed = parse_regularizer(regularizer)
        self.regularizer = parsed.spec
        self._form = parsed.on_simplex()
        super().__init__(memory_loss=memory_loss, optimism=optimism)

"""Follow the regularized leader."""

from routelearn.choice.regularizer import Regularizer, parse_regularizer
from routelearn.choice.simplex import EUCLIDEAN, SimplexForm
from routelearn.dynamics.rules.scores import CumulativeRule


class FoReL(CumulativeRule):
    """Choose the shares μ that minimise (Σ rate × past costs) · μ + R(μ).

    Parameters
    ----------
    regularizer
        R: "shannon" (which is Hedge), "tsallis:Q", "renyi:Q", "log-barrier", "arimoto:FORMULA",
        or "euclidean" for Σ μ².
    memory_loss, optimism, habit
        As for `Hedge`.

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.stability(rl.load("two-links"), rl.FoReL("euclidean")).critical_rate, 6)
    8.0
    """

    def __init__(
        self,
        regularizer: str | Regularizer,
        *,
        memory_loss: float = 0.0,
        optimism: float = 0.0,
        habit: float = 0.0,
    ) -> None:
        euclidean = str(regularizer).strip().lower() == "euclidean"
        self.regularizer = "euclidean" if euclidean else parse_regularizer(regularizer).spec
        super().__init__(memory_loss=memory_loss, optimism=optimism, habit=habit)
        self.declare()  # A regularizer of two links is refused here, and not on the first day.

    @property
    def form(self) -> SimplexForm:
        """The regularizer."""
        if self.regularizer == "euclidean":
            return EUCLIDEAN
        return parse_regularizer(self.regularizer).on_simplex()

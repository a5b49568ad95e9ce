"""The stochastic user equilibrium: where choice at a finite logit scale comes to rest."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from routelearn.equilibrium.dual import (
    TOLERANCE,
    ChoiceModel,
    Dual,
    Solution,
    congestion,
    responsive_links,
)
from routelearn.errors import TargetMissed
from routelearn.game.game import RoutingGame
from routelearn.numerics.arrays import Floats
from routelearn.routes.bushes.routes import Bushes
from routelearn.routes.listed.routes import ListedRoutes

_SHARPENING = 5.0
# On the way to the last scale, a rough solution is a good enough start for the next.
_ROUGHLY = 1e-3


def stochastic_rest(
    game: RoutingGame,
    models: Sequence[ChoiceModel],
    flow: Floats,
    background: Floats,
    near: Solution | None = None,
    tolerance: float = TOLERANCE,
) -> Solution:
    """The rest point of `models`, whose anchors are their scores when all prices are 0.

    `flow` is the Wardrop equilibrium, and `near` a solution at a similar scale, if there is one.
    Route-free scores come back as their bushes have anchored them.
    """
    if near:
        with suppress(TargetMissed):
            scaled = [_at(game, model, near.price, model.scale) for model in models]
            return Dual(game, scaled, near.price, background, tolerance).solve(near.flow)
    # Sharpen step by step from a choice so blunt that Newton's method cannot fail.
    largest, price = max(model.scale for model in models), game.costs(flow)
    spread = congestion(game, flow, responsive_links(models))
    stages = max(int(np.ceil(np.log(largest * spread) / np.log(_SHARPENING))), 0)
    earlier = None
    for stage in range(stages, -1, -1):
        scaled = [_at(game, model, price, largest / _SHARPENING**stage) for model in models]
        blunt = largest * congestion(game, flow) < 1e3 * _SHARPENING**stage
        accuracy = tolerance if stage == 0 else _ROUGHLY if blunt else TOLERANCE
        solution = Dual(game, scaled, price, background, accuracy).solve(flow)
        flow, reached = solution.flow, solution.price
        # Prices approach their limit like 1 / scale.
        price = reached if earlier is None else reached + (reached - earlier) / _SHARPENING
        earlier = reached
    return solution


def logit_residual(game: RoutingGame, models: Sequence[ChoiceModel], flow: Floats) -> float:
    """Σ |flow - the flow that is chosen at its costs| / Σ flow, which is 0 at the rest point."""
    scaled = [_at(game, model, game.costs(flow), model.scale) for model in models]
    chosen = sum(model.share * model.loader.load(model.anchor) for model in scaled)
    return float(np.abs(flow - chosen).sum() / flow.sum())


def class_prices(game: RoutingGame, layer: RoutingGame, price: Floats) -> Floats:
    """The link prices for the user class whose game is `layer`."""
    return price if layer is game else price + game.extra_costs(layer)


def _at(game: RoutingGame, model: ChoiceModel, price: Floats, most: float) -> ChoiceModel:
    """`model` at a scale of at `most`, with small scores that stand for those at `price`."""
    routes, scale = model.loader.routes, min(model.scale, most)
    scores = model.anchor + scale * routes.costs(class_prices(game, routes.game, price))
    if isinstance(routes, Bushes):
        routes.halvings[:] = 0.0
        routes.anchor(scores[:, None])
    elif isinstance(routes, ListedRoutes):
        scores = routes.recentred(scores)
    return model._replace(scale=scale, anchor=scores)

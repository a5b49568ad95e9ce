"""Stages for a rule that declares nothing: its Python methods."""

from functools import partial

import numpy as np

from routelearn.dynamics.declaration import Declaration, UpdateInputs
from routelearn.dynamics.rule import Rule, Today
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.program import Stage

# A closed route gains no further once the open ones are left with this share, lest they underflow.
_LEAST_OPEN = 1e-100


def declaration_of(rule: Rule) -> Declaration:
    """What `rule` declares, unless a subclass has since changed what it does."""
    for owner in (rule, *type(rule).__mro__):
        if "declare" in vars(owner):
            if declared := rule.declare():
                return declared
            break
        if {"init", "shares", "step"} & vars(owner).keys():
            break
    return Declaration(partial(learning, rule), choose=partial(choosing, rule))


def learning(rule: Rule, inputs: UpdateInputs) -> list[Stage]:
    """The stage that calls the rule's `step`."""

    def learn(day: int) -> None:
        inputs.state[..., 0] = tomorrow(rule, inputs, day)

    return [learn]


def tomorrow(rule: Rule, inputs: UpdateInputs, day: int) -> Floats:
    """The state that the rule's `step` leads to."""
    routes, state, cost = (
        inputs.loader.routes,
        inputs.state[..., 0].copy(),
        inputs.cost[:, 0].copy(),
    )
    if routes.barred is not None:
        shares = np.where(routes.barred, 0.0, rule.shares(routes, state))
        left = routes.pair_sum(shares)
        mean = routes.pair_sum(shares * cost) / np.maximum(left, np.finfo(float).tiny)
        cost = np.where((routes.barred > 0) & (left < _LEAST_OPEN), np.maximum(cost, mean), cost)

    def cost_at(shares: Floats) -> Floats:
        return routes.costs(inputs.counterfactual.link_costs(routes.arc_flow(shares)))

    today = Today(day, float(inputs.rate[0]), cost, cost_at, inputs.seed)
    stepped = np.asarray(rule.step(routes, state, today), dtype=np.float64)
    if stepped.shape != state.shape:
        raise InputError(
            f"The step of {rule!r} turned a state of shape {state.shape} into one of shape "
            f"{stepped.shape}. Keep the shape that init gives."
        )
    return stepped


def checked_shares(rule: Rule, routes: ListedRoutes, state: Floats) -> Floats:
    """The rule's shares, if they are shares."""
    shares = np.asarray(rule.shares(routes, state), dtype=np.float64)
    if shares.shape != (routes.size,) or not (
        shares.min() >= 0 and np.abs(routes.pair_sum(shares) - 1).max() < 1e-6
    ):
        raise InputError(
            f"{rule!r} gave shares that are negative or do not add up to 1 for each pair. "
            "Divide its weights by routes.pair_sum(weights), or lower the rate."
        )
    return shares


def choosing(rule: Rule, inputs: UpdateInputs) -> list[Stage]:
    """The stage that calls the rule's `shares`. Those of barred routes go to the others."""
    routes = inputs.loader.routes
    # A state that is displaced for a difference may lie just outside the simplex.
    shares_of = rule.shares if inputs.counterfactual.displacement else partial(checked_shares, rule)

    def choose(_day: int) -> None:
        shares = shares_of(routes, inputs.state[..., 0].copy())
        if routes.barred is not None:
            kept = np.where(routes.barred, 0.0, shares)
            # Where no other route has a share, all take the one that was cheapest the day before.
            cost = routes.opened(routes.costs(inputs.counterfactual.links.cost[:, 0]))
            kept = np.where(routes.pair_sum(kept) > 0, kept, cost == routes.pair_min(cost))
            shares = kept / routes.pair_sum(kept)
        inputs.loader.shares[:, 0] = shares

    return [choose]

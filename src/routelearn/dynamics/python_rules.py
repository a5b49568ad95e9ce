"""Stages for a rule that declares nothing: its Python methods, and their differences."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from routelearn.dynamics.declaration import Declaration, Lesson, Variation
from routelearn.dynamics.rule import Rule, Today
from routelearn.errors import InputError
from routelearn.numerics.arrays import Floats
from routelearn.routes.listed.routes import ListedRoutes
from routelearn.runtime.program import Stage, zeros
from routelearn.runtime.steps import Runs

# The step of central differences, in scores. It is small enough to stay on one side of a kink.
_SMALL = 1e-7
# Tied costs are parted by this many scores first, since a rule may take the least of them.
_PARTING = 3e-5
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


def learning(rule: Rule, lesson: Lesson) -> list[Stage]:
    """The stage that calls the rule's `step`."""

    def learn(day: int) -> None:
        lesson.state[..., 0] = tomorrow(rule, lesson, day)

    return [learn]


def tomorrow(rule: Rule, lesson: Lesson, day: int) -> Floats:
    """The state that the rule's `step` leads to."""
    return _stepped(rule, lesson.loader.routes, lesson.state[..., 0].copy(), _today(lesson, day))


def varying(rule: Rule, lesson: Lesson, variation: Variation) -> list[Stage]:
    """The stage that takes differences of the rule's `step`."""
    routes, state, direction = lesson.loader.routes, lesson.state[..., 0], variation.state[..., 0]
    parting = np.random.default_rng(0).uniform(0, _PARTING, routes.size)

    def vary(day: int) -> None:
        rate = float(lesson.rate[0])
        apart = parting / rate if rate else 0.0

        def nearby(h: float) -> Floats:
            today = _today(lesson, day, variation, h, apart)
            return _stepped(rule, routes, state + h * direction, today)

        direction[...] = _derivative(nearby, state, direction, rate * variation.cost)

    return [vary]


def differentiating(rule: Rule, lesson: Lesson, direction: Runs, change: Runs) -> list[Stage]:
    """The stages that take differences of the rule's `shares`, and give the flows' `change`."""
    loader: Any = lesson.loader
    state, along, moved = lesson.state[..., 0], direction[..., 0], zeros(loader.routes.size, 1)
    shares = _among_open(rule.shares, lesson)

    def differentiate(_day: int) -> None:
        moved[:, 0] = _derivative(lambda h: shares(state + h * along), state, along)

    return [differentiate, loader.driving(moved, change)]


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


def choosing(rule: Rule, lesson: Lesson) -> list[Stage]:
    """The stage that calls the rule's `shares`."""
    loader: Any = lesson.loader
    shares = _among_open(partial(checked_shares, rule), lesson)

    def choose(_day: int) -> None:
        loader.shares[:, 0] = shares(lesson.state[..., 0].copy())

    return [choose]


def _among_open(
    shares: Callable[[ListedRoutes, Floats], Floats], lesson: Lesson
) -> Callable[[Floats], Floats]:
    """From a state to shares, with those of barred routes moved to the others in proportion."""
    routes: Any = lesson.loader.routes
    if routes.barred is None:
        return partial(shares, routes)

    def displaced(state: Floats) -> Floats:
        kept = np.where(routes.barred, 0.0, shares(routes, state))
        # Where no other route has a share, all take the one that was cheapest the day before.
        cost = routes.opened(routes.costs(lesson.counterfactual.market.cost[:, 0]))
        kept = np.where(routes.pair_sum(kept) > 0, kept, cost == routes.pair_min(cost))
        return kept / routes.pair_sum(kept)

    return displaced


def _today(
    lesson: Lesson, day: int, variation: Variation | None = None, h: float = 0.0, apart: Any = 0.0
) -> Today:
    cost = lesson.cost[:, 0] + apart + (h * variation.cost[:, 0] if variation else 0.0)

    def cost_at(shares: Floats) -> Floats:
        routes: Any = lesson.loader.routes
        nearby = variation.counterfactual if variation else None
        seen = lesson.counterfactual.link_costs(routes.link_flow(shares), nearby, h)
        return routes.costs(seen) + apart

    return Today(day, float(lesson.rate[0]), cost, cost_at, lesson.seed)


def _stepped(rule: Rule, routes: Any, state: Floats, today: Today) -> Floats:
    if routes.barred is not None:
        shares = np.where(routes.barred, 0.0, rule.shares(routes, state))
        left = routes.pair_sum(shares)
        mean = routes.pair_sum(shares * today.cost) / np.maximum(left, np.finfo(float).tiny)
        held = (routes.barred > 0) & (left < _LEAST_OPEN)
        today = replace(today, cost=np.where(held, np.maximum(today.cost, mean), today.cost))
    stepped = np.asarray(rule.step(routes, state, today), dtype=np.float64)
    if stepped.shape != state.shape:
        raise InputError(
            f"The step of {rule!r} turned a state of shape {state.shape} into one of shape "
            f"{stepped.shape}. Keep the shape that init gives."
        )
    return stepped


def _derivative(function: Callable[[float], Floats], state: Floats, *directions: Floats) -> Floats:
    # Scores that have grown large are rounded coarsely, and need a longer step.
    small = _SMALL * np.sqrt(np.clip(np.abs(state).max() / 100, 1, 1e4))
    h = small / (max(np.abs(direction).max() for direction in directions) or 1.0)
    return (np.asarray(function(h)) - function(-h)) / (2 * h)

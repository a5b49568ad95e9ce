"""A game under a list of changes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from routelearn.errors import InputError
from routelearn.game.changes import Change, demand_factor, in_words
from routelearn.game.classes import ClassPart, pair_keys, summed
from routelearn.game.demand import Demand, Unreachable
from routelearn.game.network import Network
from routelearn.game.parts import GameParts
from routelearn.numerics.arrays import Floats
from routelearn.runtime.memo import remembered

_Game = TypeVar("_Game", bound=GameParts)


def edited(game: _Game, changes: Sequence[Change], drop_unreachable: bool) -> _Game:
    """`game` under all these checked `changes`, whatever their days."""
    return _edited(game, tuple(changes), drop_unreachable) if changes else game


@remembered
def _edited(game: _Game, changes: tuple[Change, ...], drop: bool) -> _Game:
    network, for_all = game.network, [change for change in changes if change.user_class is None]
    tolls = game.tolls + _by_link(network, for_all, "toll")
    classes = [_class_under(part, network, changes) for part in game.classes]
    for change in (change for change in changes if change.kind == "toll"):
        link = network.link_index[change.link]
        class_part = classes[game.class_index(change.user_class)] if change.user_class else None
        if (
            class_part.toll_factor * tolls[link] + class_part.tolls[link]
            if class_part
            else tolls[link]
        ) < 0:
            raise InputError(
                f"{change.where}: the link's toll is {game.tolls[link]:g}, so this would make "
                "it negative. Take off no more than that."
            )
    served = [
        _still_served(layer, name, changes, drop).scaled(
            demand_factor([change for change in changes if change.user_class], name)
        )
        for layer, name in zip(game.layers, game.class_names, strict=True)
    ]
    demand = game.demand if classes else served[0]
    if classes and any(
        trips.unreachable or change.user_class for trips in served for change in changes
    ):
        total, fractions = summed(served)
        lost = demand.unreachable + total.unreachable
        demand = replace(demand, pairs=total.pairs, unreachable=lost)
        classes = [
            part._replace(keys=pair_keys(trips), fractions=fraction)
            for part, trips, fraction in zip(classes, served, fractions, strict=True)
        ]
    factors = (_by_link(network, for_all, kind, 1.0) for kind in ("time", "capacity"))
    costs = game.travel_costs.scaled(*factors)
    return game.scenario(
        network=_closed(network, for_all),
        travel_costs=replace(costs, free=costs.free + _by_link(network, for_all, "delay")),
        tolls=tolls,
        classes=tuple(classes),
        demand=demand.scaled(demand_factor(for_all)),
        notes=(*game.notes, f"Changes: {in_words(changes)}."),
    )


def _class_under(part: ClassPart, network: Network, changes: Sequence[Change]) -> ClassPart:
    """That class's bans and costs under those `changes` that are for it alone."""
    of_class = [change for change in changes if change.user_class == part.name]
    return part._replace(
        banned=part.banned | (_by_link(network, of_class, "close") > 0),
        distance=part.distance + _by_link(network, of_class, "delay"),
        tolls=part.tolls + part.toll_factor * _by_link(network, of_class, "toll"),
    )


def _by_link(network: Network, changes: Sequence[Change], kind: str, usual: float = 0.0) -> Floats:
    """The value of each link's change of that `kind`, which for a closure is 1."""
    values = np.full(network.links, usual)
    for change in (change for change in changes if change.kind == kind):
        values[network.link_index[change.link]] = 1.0 if change.value is None else change.value
    return values


def _closed(network: Network, changes: Sequence[Change]) -> Network:
    closed = _by_link(network, changes, "close") > 0
    return network.with_blocked(closed) if closed.any() else network


def _still_served(
    game: GameParts, user_class: str | None, changes: Sequence[Change], drop: bool
) -> Demand:
    """The trips of one class's `game` that have a route in spite of these `changes`."""
    network, demand = game.network, game.demand
    closures = [
        change for change in changes if change.kind == "close" and change.holds_for(user_class)
    ]
    if not closures:
        return demand
    served = demand.connected(_closed(network, closures))
    if served.all() or (drop and served.any()):
        return demand.only(served)
    pair = int(served.argmin())
    alone = demand.only(np.arange(len(demand)) == pair)
    culprit = next(
        change
        for count, change in enumerate(closures, start=1)
        if not alone.connected(_closed(network, closures[:count])).all()
    )
    origin, destination = (network.node_ids[n[pair]] for n in (demand.origin, demand.destination))
    day = f" on day {max(change.span[0] for change in closures)}" if culprit.dated else ""
    whom = f" for the class {user_class}" if user_class else ""
    remedy = (
        "Open a way, or leave these trips out with --drop-unreachable (drop_unreachable=True)."
        if served.any()
        else "No trips would be left. Leave a way open."
    )
    raise Unreachable(
        f"{culprit.where}: with link {culprit.link} closed, no route leads from {origin} to "
        f"{destination}{whom}{day}, which has "
        f"{demand.volume[pair]:g} trips ({np.count_nonzero(~served)} such pairs in all). {remedy}"
    )

"""The numeric settings of a model that a study can vary, beside the rate."""

import inspect
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any

from routelearn.dynamics.model import Model
from routelearn.dynamics.population import Population
from routelearn.errors import InputError, require_non_negative
from routelearn.game.changes import Change
from routelearn.game.labels import link_id_of

_OF_LINKS = "capacity", "time", "delay", "toll"
_OPTIONS = "noise", "demand_noise", "travellers", "seed"
_OF_FIRST_POPULATION = "share", "relative_rate"


def parameter_name(name: str) -> str:
    """The Python spelling of a parameter's `name`."""
    kind, colon, link = name.partition(":")
    kind = kind.strip().replace("-", "_")
    return ("demand_scale" if kind.lower() == "demand" else kind) + colon + link


def varied(model: Model, name: str, value: float) -> Model:
    """`model` with the parameter of that `name` set to `value`.

    The name is a rule's setting, which comes first, one of the model's, or KIND:LINK.
    """
    kind, colon, link = parameter_name(name).partition(":")
    game, populations, value = model.game, model.populations, float(value)
    of_rules = {name for one in populations for name in _numeric_settings(one.rule)}
    if kind not in of_rules:
        kind = next(
            (name for name in sorted(of_rules) if name.lower() == kind.lower()), kind.lower()
        )
    of_tolls = [f"toll_{name}" for name in _numeric_settings(model.tolls)]
    if colon and kind not in _OF_LINKS:
        raise InputError(f"Only {', '.join(_OF_LINKS)} name a link; {name!r} is no parameter.")
    if kind in of_rules and not colon:
        return model.replace(
            rule=[replace(one, rule=_with(one.rule, kind, value)) for one in populations]
        )
    if kind == "demand_scale":
        return model if value == 1 else model.replace(game.with_demand_scale(value))
    if kind in _OF_LINKS and colon:
        return model.replace(game.with_changes(Change(kind, link_id_of(game.network, link), value)))
    if kind in _OPTIONS:
        option: Any = {kind: round(value) if kind in ("travellers", "seed") else value}
        return model.replace(**option)
    if kind in of_tolls:
        return model.replace(tolls=_with(model.tolls, kind.removeprefix("toll_"), value))
    if kind == "relative_rate":
        return model.replace(rule=[replace(populations[0], relative_rate=value), *populations[1:]])
    if kind == "share":
        return model.replace(rule=_with_first_share(populations, value))
    known = [*sorted(of_rules), "demand_scale", *_OPTIONS, *of_tolls, *_OF_FIRST_POPULATION]
    known += [f"{kind}:LINK" for kind in _OF_LINKS]
    raise InputError(f"{model!r} has no parameter {name!r}; give one of {', '.join(known)}.")


def _with_first_share(populations: tuple[Population, ...], share: float) -> list[Population]:
    """The others of its class share the rest as they did before, or else evenly."""
    first, *others = populations
    rivals = [other for other in others if other.user_class == first.user_class]
    if not rivals:
        raise InputError("To vary the share of the first population, give at least two.")
    rest, total = (
        1 - require_non_negative("The share", share, 1),
        sum(rival.share for rival in rivals),
    )
    return [replace(first, share=share)] + [
        replace(other, share=rest * (other.share / total if total else 1 / len(rivals)))
        if other in rivals
        else other
        for other in others
    ]


def _numeric_settings(owner: object) -> list[str]:
    values = {
        name: getattr(owner, name)
        for name in dir(owner)
        if not name.startswith("_") and not isinstance(getattr(type(owner), name, None), property)
    }
    return [
        name
        for name, value in values.items()
        if isinstance(value, Real) and not isinstance(value, bool)
    ]


def _with(owner: Any, name: str, value: float) -> Any:
    """A copy of a rule or toll scheme with that setting, if it has it."""
    if name not in _numeric_settings(owner):
        return owner
    whole = isinstance(getattr(owner, name), int) and value.is_integer()
    changed, arguments = copy(owner), inspect.signature(type(owner)).parameters
    object.__setattr__(changed, name, int(value) if whole else value)
    if name in arguments and all(hasattr(owner, argument) for argument in arguments):
        # Whatever it works out from its settings must follow them.
        changed.__init__(**{argument: getattr(changed, argument) for argument in arguments})
    return changed

"""The parameters that a study can vary, beside the rate."""

from copy import copy
from dataclasses import replace

from routelearn.dynamics.model import Model
from routelearn.dynamics.population import Population
from routelearn.errors import InputError, require_non_negative
from routelearn.game.changes import Change
from routelearn.game.labels import link_id_of

_OF_RULES = ("memory_loss", "habit", "smoothing")
PARAMETERS = ("demand_scale", *_OF_RULES, "noise", "share", "capacity:LINK")


def parameter_name(name: str) -> str:
    """The Python spelling of a parameter's `name`. An unknown one is refused."""
    kind, colon, link = name.partition(":")
    kind = kind.strip().lower().replace("-", "_")
    kind = "demand_scale" if kind == "demand" else kind
    if f"{kind}{colon and ':LINK'}" not in PARAMETERS:
        raise InputError(f"There is no parameter {name!r}; give one of {', '.join(PARAMETERS)}.")
    return kind + colon + link


def varied(model: Model, name: str, value: float) -> Model:
    """`model` with the parameter of that `name` set to `value`."""
    kind, _, link = parameter_name(name).partition(":")
    game, populations, value = model.game, model.populations, float(value)
    if kind == "demand_scale":
        return model if value == 1 else model.replace(game.with_demand_scale(value))
    if kind == "noise":
        return model.replace(noise=value)
    if kind == "capacity":
        change = Change("capacity", link_id_of(game.network, link), value)
        return model.replace(game.with_changes(change))
    if kind == "share":
        return model.replace(rule=_with_first_share(populations, value))
    if not any(kind in vars(own.rule) for own in populations):
        rules = " or ".join(repr(own.rule) for own in populations)
        raise InputError(
            f"{rules} has no {kind.replace('_', ' ')} to vary; choose a rule that has."
        )
    return model.replace(rule=[_with_setting(own, kind, value) for own in populations])


def _with_first_share(populations: tuple[Population, ...], share: float) -> list[Population]:
    """The others of its class share the rest as they did before, or else evenly."""
    first, *others = populations
    rivals = [own for own in others if own.user_class == first.user_class]
    if not rivals:
        raise InputError("To vary the share of the first population, give at least two.")
    rest, total = 1 - require_non_negative("The share", share, 1), sum(own.share for own in rivals)
    return [replace(first, share=share)] + [
        replace(own, share=rest * (own.share / total if total else 1 / len(rivals)))
        if own in rivals
        else own
        for own in others
    ]


def _with_setting(population: Population, name: str, value: float) -> Population:
    if name not in vars(population.rule):
        return population
    rule = copy(population.rule)
    setattr(rule, name, value)
    rule.check()
    return replace(population, rule=rule)

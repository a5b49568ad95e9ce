"""The result of `analyze`, in words that a planner can read."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from routelearn.dynamics.model import Model
from routelearn.equilibrium.solve import Equilibrium
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.game.labels import link_label
from routelearn.linear.sensitivity import LinkElasticity, Sensitivity
from routelearn.linear.stability import Stability
from routelearn.numerics.digits import percent, plain
from routelearn.simulation.outcome import Outcome
from routelearn.simulation.run import Run
from routelearn.simulation.simulate import is_small
from routelearn.studies.answer import answer
from routelearn.studies.logit_threshold import LogitThreshold
from routelearn.studies.reaction import moved_by
from routelearn.studies.swing import Swing, swing_of

if TYPE_CHECKING:
    import xarray as xr

_PER_MINUTE = {"second": 60.0, "minute": 1.0, "hour": 1 / 60}
# Once a minute's delay moves more than this, it no longer tells one rate from another.
_NEARLY_ALL = 0.9

_RULES = {
    "Hedge": "shift each day towards the routes that have been cheapest so far",
    "Logit": "choose by a logit model on smoothed costs",
    "FoReL": "favour the routes that have been cheapest so far, but keep some spread",
    "MWU": "cut their use of each route in proportion to its cost",
    "REP": "shift towards the routes that were cheaper than their average",
    "Smith": "switch to each cheaper route in proportion to what it saves",
    "BNN": "switch to the routes that were cheaper than their average, by what those save",
    "Projection": "move to cheaper routes in numbers that follow the difference in cost",
    "Gawron": "shift the odds of any two routes by their relative difference in cost",
    "Replicator": "imitate those on cheaper routes, in continuous time",
    "Exp3": "each learn from the cost of the one route that they drove",
    "Greedy": "take the route that was cheapest yesterday",
}
_SETTINGS = {
    "habit": "{:.0%} keep yesterday's route out of habit",
    "smoothing": "the latest day has a weight of {:.0%}",
    "memory_loss": "they forget {:.3g} of the past each day",
    "optimism": "the latest day has an extra weight of {:g}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `analyze` found.

    Attributes
    ----------
    model, equilibrium, stability
        What was analysed, its Wardrop equilibrium, and what `stability` finds.
    runs
        At 0.9, 1.1 and 2 times the critical rate, and last at the rate that was given.
    costs_at_rest
        For each run, the total travel cost at its rule's rest point. That is the equilibrium's,
        unless the rule has memory loss.
    refused
        Why any of those runs could not be made, as when a step of REP leaves the simplex.
    sweep
        From 0.5 to 3 times the critical rate, if there is one.
    widening
        A rough `sensitivity`, good for naming the best links to widen.
    logit
        The threshold of `Logit` travellers, for comparison: see `LogitThreshold`.
    damping
        The rate that was given if it is unstable, or else twice the critical rate; and the part of
        the daily swing in costs that a stabilising toll must offset there.
    """

    model: Model
    equilibrium: Equilibrium
    stability: Stability
    runs: list[Run]
    costs_at_rest: list[float]
    refused: list[str]
    sweep: "xr.Dataset | None"
    widening: Sensitivity
    logit: LogitThreshold | None = None
    damping: tuple[float, float] | None = None

    def __repr__(self) -> str:
        return self.verdict()

    @property
    def game(self) -> RoutingGame:
        """The game, without the toll scheme."""
        return self.model.game.shown

    @property
    def best_links(self) -> list[LinkElasticity]:
        """The links whose widening by 1% is confirmed to raise the critical rate most."""
        most = advised_links(self.game)
        return list(map(self.widening.as_solved, self.widening.steadying(most)))

    def verdict(self) -> str:
        """The findings in plain words, a sentence or two to a line."""
        return "\n\n".join("\n".join(lines) for lines in sections(self).values())

    def extra_cost(self, run: Run) -> float:
        """How much more `run` costs in total travel than its rest point, as a fraction."""
        at_rest = self.costs_at_rest[self.runs.index(run)]
        return run.late_total_cost / at_rest - 1 if at_rest else 0.0

    def swing(self, run: Run) -> Swing | None:
        """How large the oscillation of `run` is, if it does not settle."""
        return swing_of(run, self.extra_cost(run))


def sections(analysis: Analysis) -> dict[str, list[str]]:
    """The verdict's lines, under their headings."""
    found = {
        "The answer": _answer(analysis),
        "The threshold": _threshold(analysis),
        "How large the trouble is": [
            *(line for run in analysis.runs for line in _trouble(analysis, run)),
            *analysis.refused,
        ],
        "What helps": _toll(analysis) + analysis.widening.sentences(advised_links(analysis.game)),
    }
    return {heading: lines for heading, lines in found.items() if lines}


def advised_links(game: RoutingGame) -> int:
    """How many links to name for widening. Each takes a solution of its own to confirm."""
    return 3 if is_small(game) else 1


def travellers(model: Model) -> list[str]:
    """Who learns how, with each rule's name after its meaning."""
    lines = []
    for population in model.populations:
        rule, name = population.rule, type(population.rule).__name__
        who = (
            "Travellers" if population.share == 1 else f"{percent(population.share)} of travellers"
        )
        who += f" of the class {population.user_class}" if population.user_class else ""
        if not population.relative_rate:
            lines.append(f"{who} never change their routes.")
            continue
        parts = [f"{who} {_RULES.get(name, 'follow a rule of your own')} (the rule {name})"]
        settings = vars(rule) if name in _RULES else {}
        parts += [
            words.format(settings[key]) for key, words in _SETTINGS.items() if settings.get(key)
        ]
        if population.relative_rate != 1:
            parts.append(f"they learn at {population.relative_rate:g} times the rate")
        lines.append(f"{'; '.join(parts)}.")
    return lines


def _threshold(analysis: Analysis) -> list[str]:
    game, stability = analysis.game, analysis.stability
    mean = analysis.equilibrium.cost_in(game) / game.demand.total
    first, *others = stability.sentences(game.cost_unit)
    lines = [f"At equilibrium the mean trip costs {mean:.4g} {game.cost_unit}s."]
    lines += [*travellers(analysis.model), first]
    if critical := stability.critical_rate:
        if _PER_MINUTE.get(game.cost_unit, 1) != 1:
            lines.append(f"That is {_rate(analysis, critical, stability.digits)}.")
        lines += _meaning(analysis, "At the critical rate", critical)
    lines += others + _margin(analysis)
    if stability.rate:
        lines += _meaning(analysis, "At your rate", stability.rate)
    return lines + _logit(analysis)


def _rate(analysis: Analysis, rate: float, digits: int = 4) -> str:
    unit = analysis.game.cost_unit
    shown = "minute" if unit in _PER_MINUTE else unit
    return f"{float(f'{rate * _PER_MINUTE.get(unit, 1):.{digits}g}'):g} per {shown}"


def _answer(analysis: Analysis) -> list[str]:
    stability, critical = analysis.stability, analysis.stability.critical_rate
    delays = _reactions(analysis, critical) if critical else []
    reaction = None
    if delays and delays[-1][1] <= _NEARLY_ALL:
        name, moved = delays[-1]
        reaction = (
            f"a delay of one {name} makes over {percent(moved)} of a route's drivers switch to an "
            "equally busy one the next day"
        )
    rate = stability.rate or 2 * (critical or 0.0)
    runs = [run for run in analysis.runs if run.rate == rate and run.outcome.swings]
    return answer(stability, reaction, analysis.extra_cost(runs[0]) if runs else None)


def _reactions(analysis: Analysis, rate: float) -> list[tuple[str, float]]:
    """The part of a route's drivers that a minute's delay moves; if nearly all, a second's too."""
    game, model = analysis.game, analysis.model
    unit, trip = game.cost_unit, analysis.equilibrium.cost_in(game) / game.demand.total
    delay, name = _PER_MINUTE.get(unit, 1.0), "minute" if unit in _PER_MINUTE else unit
    # A user's rule may fit their network alone, and a random one has no one answer.
    if not all(own.declared.response and not own.population.rule.random for own in model.members):
        return []
    # A rule may have no step for such a delay, and then there is nothing to say.
    with suppress(InputError):
        found = [(name, moved_by(model, rate, delay, trip))]
        if found[0][1] > _NEARLY_ALL and unit in _PER_MINUTE:
            found.append(("second", moved_by(model, rate, delay / 60, trip)))
        return found
    return []


def _meaning(analysis: Analysis, where: str, rate: float) -> list[str]:
    if not (delays := _reactions(analysis, rate)):
        return []
    (name, moved), *shorter = delays
    line = (
        f"{where}, a delay of one {name} on one of two equally used routes moves "
        f"{_drivers(moved)} of its drivers the next day"
    )
    for _, moved in shorter:
        nearly_all = ". Even one second moves nearly all"
        line += nearly_all if moved > _NEARLY_ALL else f", and one second {percent(moved)}"
    return [f"{line}."]


def _drivers(part: float) -> str:
    return "over 99%" if part > 0.99 else percent(part)


def _margin(analysis: Analysis) -> list[str]:
    rate, ranges = analysis.stability.rate, analysis.stability.unstable_ranges
    if rate is None or analysis.stability.stable is None:
        return []
    for low, high in ranges:
        if rate < low:
            return [f"Your rate could rise by {percent(low / rate - 1)} before traffic oscillates."]
        if low and (high is None or rate < high):
            return [f"Your rate would have to fall by {percent(1 - low / rate)} to be stable."]
    return []


def _logit(analysis: Analysis) -> list[str]:
    if (found := analysis.logit) is None:
        return []
    rule, scale = found.rule, found.critical_scale
    who = (
        f"travellers who choose by a logit model, of whom {rule.habit:.0%} keep yesterday's route "
        f"(habit) and who give the latest day a weight of {rule.smoothing:.0%} (smoothing)"
    )
    if scale is None:
        return [f"No threshold is given for {who}. {found.reason}"]
    digits = min(analysis.stability.digits, 3)
    return [f"For {who}, the critical logit scale is {_rate(analysis, scale, digits)}."]


def _trouble(analysis: Analysis, run: Run) -> list[str]:
    critical = analysis.stability.critical_rate
    where = f" ({run.rate / critical:.3g} × critical)" if critical else ""
    sentence = f"At rate {plain(run.rate, 4)}{where}: {run.verdict()}"
    if (swing := analysis.swing(run)) is None:
        return [f"{sentence}.{_elsewhere(analysis, run)}"]
    side = "more" if swing.extra_cost >= 0 else "less"
    rest = "rest" if analysis.model.forgets else "equilibrium"
    size = percent(abs(swing.extra_cost))
    if size == percent(0):
        sentence += f"; travel costs the same as at {rest}, to a millionth."
        return [sentence, _extent(run, swing)]
    sentence += f"; travel costs {size} {side} than at {rest}"
    return [sentence + ", which is negligible" * swing.negligible + ".", _extent(run, swing)]


def _elsewhere(analysis: Analysis, run: Run) -> str:
    """Why a run is at rest at a rate that is unstable, if it is."""
    ranges = analysis.stability.unstable_ranges
    repels = any(low < run.rate < (high or math.inf) for low, high in ranges)
    if not (repels and analysis.stability.may_drift and run.outcome.settles):
        return ""
    finds = "is nearing" if run.outcome == Outcome.SETTLING else "has found"
    return f" It {finds} another rest point than the one that repels."


def _extent(run: Run, swing: Swing) -> str:
    network = run.game.network
    links = ", ".join(
        f"±{plain(link.trips, 2)} trips (±{percent(link.fraction)}) on "
        + link_label(network, network.link_index[link.link_id])
        for link in swing.links
    )
    return (
        f"  The swing is {'local' if swing.local else 'spread over the network'}, on "
        f"{swing.moving_links:,} of {swing.used_links:,} links in use: {links}."
    )


def _toll(analysis: Analysis) -> list[str]:
    if analysis.damping is None:
        return []
    rate, part = analysis.damping
    return [
        "A stabilising toll charges a link on days when it is cheaper than usual, refunds when it "
        f"is dearer, and is 0 at rest. At rate {plain(rate, 4)} it must offset over "
        f"{percent(part)} of the daily swing in costs; "
        f"`--tolls stabilizing --rate {float(f'{rate:.4g}'):g}` tries it."
    ]

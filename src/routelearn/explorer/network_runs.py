"""From the network view's settings to a run, and what is said of it."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import routelearn as rl
from routelearn.explorer.form import number
from routelearn.game.labels import link_id_of, route_set_label

LOGIT = "Logit"
RULES: dict[str, Callable[..., rl.Rule]] = {
    "Hedge": rl.Hedge,
    LOGIT: rl.Logit,
    "Hedge, memory loss 0.1": partial(rl.Hedge, memory_loss=0.1),
    "Optimistic Hedge": partial(rl.Hedge, optimism=1),
    "Tsallis 0.5": partial(rl.FoReL, "tsallis:0.5"),
    "Log-barrier": partial(rl.FoReL, "log-barrier"),
    "REP": rl.REP,
    "Smith": rl.Smith,
    "Brown-von Neumann-Nash": rl.BNN,
    "Projection": rl.Projection,
    "Gawron": rl.Gawron,
}
TOLLS: dict[str, Any] = {
    "none": None,
    "optimal": rl.OptimalTolls(),
    "marginal": rl.MarginalTolls(),
    "stabilizing": rl.StabilizingTolls(),
}
DAYS = 600
FIRST_CLOSED_DAY, LAST_CLOSED_DAY = 10, 39
# The first run is this far above the critical rate, so that there is an oscillation to see.
_FIRST_RATE = 1.3


class Source(NamedTuple):
    """The game, the Python that reads it, and whether a closure may cut trips off."""

    game: rl.RoutingGame
    call: str
    drop_unreachable: bool


class Result(NamedTuple):
    """A run, the threshold of its settings, and the position of the link that it closes."""

    run: rl.Run
    limit: rl.Stability
    usual_rate: float  # the critical rate, or Hedge's where there is none
    closed: int | None
    program: list[str]

    def caption(self) -> str:
        """The findings in plain words."""
        run, limit = self.run, self.limit
        network, unit = run.game.network, run.game.cost_unit
        lines = [f"At rate {run.rate:.6g}: {run.verdict()}."]
        if limit.critical_rate is None:
            lines.append(f"There is no critical rate. {limit.reason}")
        else:
            lines.append(f"Critical rate: {limit.rounded(limit.critical_rate)} per {unit}.")
            if len(limit.unstable_ranges) > 1 or limit.unstable_ranges[0][1]:
                lines[-1] = limit.sentences(unit)[0]
        if limit.weights is not None:
            link = int(limit.weights.argmax())
            lines[-1] += (
                f" The most unstable link is {network.describe_link(link).removeprefix('link ')}, "
                f"with {limit.weights[link]:.0%} of the first oscillation."
            )
        if limit.bifurcation:
            lines[-1] += f" {limit.onset}."
        lines[-1] += f" Route set: {route_set_label(run.route_set)}."
        if run.disruption and self.closed is not None:
            lines[0] = (
                f"At rate {run.rate:.6g}, with {network.describe_link(self.closed)} closed on days "
                f"{FIRST_CLOSED_DAY} to {LAST_CLOSED_DAY}. Afterwards: {run.verdict()}."
            )
            lines.append(" ".join(run.disruption.sentences(unit)[len(run.disruption.periods) :]))
        return "\n".join(lines)


class Runs:
    """Runs one game, and keeps what a change of the rate alone need not compute again."""

    def __init__(self, source: Source) -> None:
        self._source, self._game = source, source.game
        self._scaled = lru_cache(1)(source.game.with_demand_scale)
        self._limit = lru_cache(8)(self._stability)

    def position(self, link_id: str) -> int:
        """The position of the link with that id."""
        network = self._game.network
        if (link := network.link_index.get(link_id_of(network, link_id))) is None:
            raise rl.InputError(f"No link has the id {link_id!r}. Point at a link to see its id.")
        return link

    def result(self, settings: dict[str, str]) -> Result:
        """The run with these `settings`. An empty rate stands for one that oscillates."""
        scale, name = number("The demand scale", settings["demand"]), settings["rule"]
        traits = tuple(
            (trait, number(f"The {trait}", settings[trait]))
            for trait in ("habit", "smoothing")[: 1 + (name == LOGIT)]
        )
        rule, tolls = RULES[name](**dict(traits)), settings["tolls"]
        closed = self.position(settings["closed"]) if settings["closed"] else None
        if settings["rate"]:
            rate = number("The rate", settings["rate"])
        else:
            rate = float(f"{_FIRST_RATE * self._usual_rate(scale, name, traits):.3g}")
        options: dict[str, Any] = {"start": "equilibrium", "keep": "all", "regret_by_pair": False}
        typed = [f"rl.{rule!r}", f"rate={rate!r}", f"days={DAYS}"]
        typed += ['start="equilibrium"', 'keep="all"']
        typed += [f"tolls=rl.{type(TOLLS[tolls]).__name__}()"] * bool(TOLLS[tolls])
        if closed is not None:
            link_id = self._game.network.link_ids[closed]
            days = FIRST_CLOSED_DAY, LAST_CLOSED_DAY
            options["changes"] = [rl.Change("close", link_id, None, *days)]
            options["drop_unreachable"] = drop = self._source.drop_unreachable
            typed.append(f'changes=[rl.Change("close", {link_id!r}, None, {days[0]}, {days[1]})]')
            typed += ["drop_unreachable=True"] * drop
        game = self._scaled(scale)
        run = rl.simulate(game, rule, rate=rate, days=DAYS, tolls=TOLLS[tolls], **options)
        tuned = tolls == "stabilizing"
        limit = self._limit(scale, name, traits, tolls, rate if tuned else None)
        # A tuned toll's threshold moves with the rate, and the slider must not run away from it.
        usual = (not tuned and limit.critical_rate) or self._usual_rate(scale, name, traits)
        program = [
            f"game = {self._source.call}.with_demand_scale({scale!r})",
            f"flows = rl.simulate(game, {', '.join(typed)}).flows",
        ]
        return Result(run, limit, usual, closed, program)

    def _usual_rate(self, scale: float, name: str, traits: tuple) -> float:
        critical = self._limit(scale, name, traits, "none", None).critical_rate
        return critical or self._limit(scale, "Hedge", (), "none", None).critical_rate or 1.0

    def _stability(
        self, scale: float, name: str, traits: tuple, tolls: str, rate: float | None
    ) -> rl.Stability:
        scheme = TOLLS[tolls] and TOLLS[tolls].for_rate(rate)
        return rl.stability(self._scaled(scale), RULES[name](**dict(traits)), tolls=scheme)

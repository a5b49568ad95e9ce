"""The options that say who learns how, and under which tolls."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from routelearn.cli.network_options import NetworkOptions
from routelearn.errors import InputError

if TYPE_CHECKING:
    from routelearn.dynamics.population import Population
    from routelearn.dynamics.rule import Rule
    from routelearn.dynamics.tolls import TollScheme
    from routelearn.game.game import RoutingGame

_POPULATION_NUMBERS = ("rate", "memory-loss", "optimism", "habit", "smoothing", "perturbation")
_POPULATION_WORDS = ("rule", "regularizer", "start", "class")
_RULE_SETTINGS = ("regularizer", "memory_loss", "optimism", "habit", "smoothing", "perturbation")


def _option(help_: str, metavar: str, panel: str = "Learning", **more: Any) -> Any:
    return typer.Option(help=help_, metavar=metavar, rich_help_panel=panel, **more)


Rate = Annotated[float, typer.Option(metavar="R", help="The learning rate, per unit of cost.")]
KnownRate = Annotated[
    float | None, typer.Option(metavar="R", help="The travellers' learning rate, per unit of cost.")
]
DayCount = Annotated[int, typer.Option(metavar="N", help="The length of a run.")]
TollLinks = Annotated[
    int | None, _option("Stabilise on the K links that matter most.", "K", "Tolls")
]
TollCap = Annotated[float | None, _option("The largest stabilising toll or rebate.", "C", "Tolls")]


@dataclass(frozen=True)
class RuleOptions:
    """The rule or the populations, and `routelearn.Options` but for the tolls."""

    rule: Annotated[
        str | None,
        _option(
            "hedge, logit, ftrl, rep, mwu, smith, bnn, projection, gawron, exp3, greedy or "
            "replicator.",
            "NAME",
            show_default="hedge",
        ),
    ] = None
    regularizer: Annotated[
        str | None,
        _option(
            "For ftrl: shannon, tsallis:Q, renyi:Q, log-barrier, euclidean, arimoto:ETA.", "SPEC"
        ),
    ] = None
    memory_loss: Annotated[float, _option("The part of each score forgotten daily.", "A")] = 0.0
    optimism: Annotated[float, _option("The extra weight of the latest day.", "W")] = 0.0
    habit: Annotated[float, _option("The part who keep yesterday's route.", "H")] = 0.0
    smoothing: Annotated[
        float | None, _option("For logit: the latest day's weight.", "B", show_default="0.5")
    ] = None
    perturbation: Annotated[float, _option("For rep: the most a cost is misjudged by.", "U")] = 0.0
    population: Annotated[
        list[str] | None,
        _option(
            "One of several populations, such as 0.3,rate=2,regularizer=log-barrier: its share, "
            "its multiple of the rate, and any of the options above, start or class.",
            "SHARE,KEY=VALUE",
        ),
    ] = None
    schedule: Annotated[str, _option("constant, harmonic or power:P.", "NAME")] = "constant"
    routes: Annotated[
        str, _option("auto, route-free, all, equilibrium, efficient, shortest:K or growing.", "SET")
    ] = "auto"
    start: Annotated[
        str | None,
        _option(
            "free-flow, uniform, equilibrium, settled, random, or a stored run.", "NAME|RUN.nc"
        ),
    ] = None
    noise: Annotated[float, _option("Relative noise on the costs that are seen.", "SD")] = 0.0
    demand_noise: Annotated[float, _option("Relative noise on each day's trips.", "SD")] = 0.0
    travellers: Annotated[int | None, _option("This many travellers draw their routes.", "N")] = (
        None
    )
    seed: Annotated[int, _option("For all that is random.", "N")] = 0
    gap: Annotated[
        float | None,
        _option("The equilibrium's relative gap.", "G", show_default="1e-12, or what is reached"),
    ] = None

    def arguments(self, **more: Any) -> dict[str, Any]:
        """The keyword arguments of the library's functions, with any `more`."""
        names = (
            "schedule",
            "routes",
            "start",
            "noise",
            "demand_noise",
            "travellers",
            "seed",
            "gap",
        )
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.start and self.start.lower().endswith(".nc"):
            from routelearn.runtime.atomic import note_input
            from routelearn.storage.netcdf import open_dataset

            given["start"] = open_dataset(self.start)
            note_input(self.start)
        populations = [self._population(text) for text in self.population or ()]
        return given | more | {"rule": populations or self._rule()}

    def _rule(self) -> "Rule":
        import routelearn as rl

        name = (self.rule or ("ftrl" if self.regularizer else "hedge")).lower()
        habit = {"habit": self.habit}
        scores = habit | {"memory_loss": self.memory_loss, "optimism": self.optimism}
        rules: dict[str, tuple[Any, dict[str, Any]]] = {
            "hedge": (rl.Hedge, scores),
            "ftrl": (rl.FoReL, scores | {"regularizer": self.regularizer or "shannon"}),
            "logit": (
                rl.Logit,
                habit | {"smoothing": 0.5 if self.smoothing is None else self.smoothing},
            ),
            "mwu": (rl.MWU, habit),
            "rep": (rl.REP, habit | {"perturbation": self.perturbation}),
            "smith": (rl.Smith, habit),
            "bnn": (rl.BNN, habit),
            "projection": (rl.Projection, habit),
            "gawron": (rl.Gawron, habit),
            "exp3": (rl.Exp3, {}),
            "greedy": (rl.Greedy, {}),
            "replicator": (rl.Replicator, {}),
        }
        if name not in rules:
            raise InputError(f"The rule is {name!r}; give one of {', '.join(rules)}.")
        build, settings = rules[name]
        for option in _RULE_SETTINGS:
            is_implied = (name, getattr(self, option)) == ("hedge", "shannon")
            given = getattr(self, option) != getattr(RuleOptions, option)
            if given and option not in settings and not is_implied:
                takers = " or ".join(key for key, (_, taken) in rules.items() if option in taken)
                flag = option.replace("_", "-")
                raise InputError(
                    f"The rule {name} has no --{flag}; that goes with --rule {takers}."
                )
        return build(**settings)

    def _population(self, text: str) -> "Population":
        from routelearn.dynamics.population import Population

        share, *parts = text.split(",")
        settings: dict[str, Any] = {}
        try:
            for key, value in (map(str.strip, part.split("=")) for part in parts):
                if key not in _POPULATION_NUMBERS + _POPULATION_WORDS:
                    raise ValueError(key)
                settings[key.replace("-", "_")] = (
                    float(value) if key in _POPULATION_NUMBERS else value
                )
            size = float(share)
        except ValueError:
            keys = ", ".join(_POPULATION_NUMBERS + _POPULATION_WORDS)
            raise InputError(
                f"--population {text}: give a share and then KEY=VALUE, with keys among {keys}."
            ) from None
        rate, start = settings.pop("rate", 1.0), settings.pop("start", None)
        user_class = settings.pop("class", None)
        # A population that names its rule takes no settings that were meant for another.
        base = RuleOptions() if "rule" in settings else self
        return Population(size, replace(base, **settings)._rule(), rate, start, user_class)


@dataclass(frozen=True)
class TollOptions:
    """One toll scheme."""

    tolls: Annotated[
        str,
        _option(
            "none, optimal, marginal, stabilizing, a CSV file of link_id,toll, or one of those "
            "with +stabilizing after it.",
            "SCHEME",
            "Tolls",
        ),
    ] = "none"
    toll_links: TollLinks = None
    toll_cap: TollCap = None
    toll_rate: Annotated[
        float | None,
        _option("Tune the stabilising toll for this rate, not the run's.", "R", "Tolls"),
    ] = None

    def with_game(self, source: NetworkOptions) -> tuple["RoutingGame", "TollScheme | None"]:
        """The game of that `source`, and the scheme for it."""
        with source.reading():
            game = source.load()
            return game, self.scheme(game)

    def scheme(self, game: "RoutingGame") -> "TollScheme | None":
        """The scheme that these options describe."""
        import routelearn as rl

        name, stabilizes = re.subn(r"(^|\+)stabili[sz]ing$", "", self.tolls)
        name = name or "none"
        named = {"none": None, "optimal": rl.OptimalTolls(), "marginal": rl.MarginalTolls()}
        if name not in named and not Path(name).is_file():
            raise InputError(
                f"--tolls {self.tolls} is no file, and not none, optimal, marginal or stabilizing."
            )
        base = named[name] if name in named else rl.FixedTolls(rl.read_tolls(game, name))
        tuning = self.toll_links, self.toll_cap, self.toll_rate
        if stabilizes:
            return rl.StabilizingTolls(self.toll_links, self.toll_cap, base, self.toll_rate)
        if tuning != (None, None, None):
            raise InputError(
                "--toll-links, --toll-cap and --toll-rate go with --tolls stabilizing."
            )
        return base

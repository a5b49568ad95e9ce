"""The ``fit`` and ``fit-choices`` commands."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import routelearn as rl
from routelearn.cli.fields import game_fields, picked
from routelearn.cli.network_options import NetworkOptions
from routelearn.cli.rule_options import RuleOptions
from routelearn.cli.shell import AsJson, show
from routelearn.cli.simulate import FigurePath, check_figure
from routelearn.errors import InputError

_FIT_KEYS = (
    "rate interval upper_bound reason memory_loss memory_loss_interval habit habit_interval "
    "critical_rate demand_level noise demand_noise cost_noise evidence allows_for_habit "
    "jump_day jump_link"
)


@dataclass(frozen=True)
class OptionalNetwork(NetworkOptions):
    """For a command that can do without one."""

    network: Annotated[
        str,
        typer.Option(
            metavar="NETWORK", help="The game that was played, to give its critical rate."
        ),
    ] = ""


def _setting(name: str) -> Any:
    words = f"Estimate the {name.replace('-', ' ')}, or take it to be 0."
    return typer.Option(f"--{name}/--no-{name}", help=words, show_default="as the counts decide")


def fit(
    source: NetworkOptions,
    observed: Annotated[
        Path, typer.Argument(metavar="OBSERVED.csv", help="Daily counts as day,link_id,flow.")
    ],
    rule: Annotated[str, typer.Option(metavar="NAME", help="hedge or logit.")] = "hedge",
    smoothing: Annotated[
        float | None,
        typer.Option(metavar="B", help="For logit: the latest day's weight, if it is known."),
    ] = None,
    memory_loss: Annotated[bool | None, _setting("memory-loss")] = None,
    habit: Annotated[bool | None, _setting("habit")] = None,
    figure: FigurePath = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the learning rate from daily link counts."""
    learners = RuleOptions(rule=rule, smoothing=smoothing).arguments()["rule"]
    if memory_loss and smoothing is not None:
        raise InputError("The smoothing is logit's memory loss; give it or estimate it, not both.")
    with source.reading():
        game, events = source.load_with_events()
        counts = rl.read_counts(game, observed)
    check_figure(figure)
    if isinstance(learners, rl.Logit) and smoothing is None:
        if memory_loss is False:
            raise InputError("Logit always forgets. Give its --smoothing, or use --rule hedge.")
        memory_loss = True
    found = rl.fit(game, counts, learners, memory_loss=memory_loss, habit=habit, **events)
    if figure:
        rl.plots.save_figure(rl.plots.fit_figure(found), figure)
    text = f"{game.summary()}\n\n{found.verdict()}"
    show(game_fields(game) | picked(found, _FIT_KEYS), text, as_json)


def fit_choices(
    choices: Annotated[
        Path,
        typer.Argument(
            metavar="CHOICES.csv", help="A row for each choice: group,day,traveller,route,cost_A,…"
        ),
    ],
    source: OptionalNetwork,
    as_json: AsJson = False,
) -> None:
    """Compare ways of learning on the route choices of an experiment or a panel."""
    if not source.network and source != OptionalNetwork(
        columns=source.columns, encoding=source.encoding
    ):
        raise InputError("The options of a network need that network; give it with --network.")
    with source.reading():
        game = source.load() if source.network else None
        table = rl.read_choices(choices)
    found = rl.fit_choices(table, game)
    names = "rate interval reason habit memory_loss log_likelihood critical_rate choices"
    fields: dict[str, Any] = picked(found, names)
    fields |= {"model": found.best.name, "models": [asdict(model) for model in found.models]}
    show((game_fields(game) if game else {}) | fields, found.verdict(), as_json)

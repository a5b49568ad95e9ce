"""The ``twolink`` commands."""

from pathlib import Path
from typing import Annotated

import typer

from routelearn.cli import twolink_proofs, twolink_sweeps
from routelearn.cli.fields import picked
from routelearn.cli.groups import Command, command
from routelearn.cli.shell import AsJson, show
from routelearn.cli.twolink_options import A_HELP, MapOptions
from routelearn.errors import InputError, TargetMissed
from routelearn.runtime.atomic import require_writable

app = typer.Typer(help="The interval map of two parallel links.", no_args_is_help=True)

_CASCADE_KEYS = "flips fold accumulation accumulation_error first_period_three"


@app.command(cls=Command)
@command
def describe(
    a: Annotated[float, typer.Option("-a", help=A_HELP)],
    options: MapOptions,
    as_json: AsJson = False,
) -> None:
    """Find the threshold, the critical points, the entropy and every attractor of one map."""
    from routelearn import twolink

    f = twolink.TwoLinkMap(a=a, **options.rounded())
    found = twolink.describe(f)
    cycles = [{"shares": c.shares, "multiplier": c.multiplier} for c in found.two_cycles or []]
    keys = "kind period lyapunov lyapunov_error mean basin cost_against_optimum regret"
    fields = {
        "regularizer": f.regularizer.spec,
        "equilibrium": f.b,
        "dearer_link": f.costs.dearer_link,
        **picked(f, "rest_point rest_multiplier threshold unstable_ranges"),
        "converges_globally": found.converges_globally,
        "negative_third_derivative": found.negative_third_derivative,
        "negative_schwarzian": found.negative_schwarzian,
        "critical_points": f.critical_points,
        "absorbing_interval": f.absorbing_interval,
        "two_cycles": None if found.two_cycles is None else cycles,
        "topological_entropy": found.topological_entropy.value,
        "topological_entropy_error": found.topological_entropy.error,
        "attractors": [picked(one, keys) for one in found.attractors],
    }
    show(fields, str(found), as_json)


@app.command(cls=Command)
@command
def cascade(options: MapOptions, as_json: AsJson = False) -> None:
    """Find the period doublings as a grows, their limit, and the first period 3."""
    from routelearn import twolink

    given = options.rounded()
    if not given.get("memory_loss"):
        from routelearn.twolink.costs import parse_costs

        costs = parse_costs(given.get("b"), options.cost1, options.cost2)
        if costs.dearer_link:
            nothing: dict[str, object] = dict.fromkeys(_CASCADE_KEYS.split()) | {"flips": []}
            show(nothing, f"{costs.dominance} There is no cascade.", as_json)
            return
    found = twolink.period_doubling(**given)
    try:
        third, remark = twolink.first_period_three(**given)[0], ""
    except TargetMissed as failure:  # with memory loss, chaos need not go that far
        third, remark = None, f"\n{failure}"
    events = [(a, f"period {period} loses stability") for period, a in found.flips.items()]
    events += [(found.fold, "a stable 2-cycle is born in a fold")] if found.fold else []
    limit, error = found.accumulation
    events += [(limit, f"the doublings accumulate (± {error:.0e})")]
    events += [(third, "period 3 appears")] if third else []
    flips = [{"period": period, "a": a} for period, a in found.flips.items()]
    fields = dict(zip(_CASCADE_KEYS.split(), (flips, found.fold, limit, error, third), strict=True))
    text = "\n".join(f"a = {a:<15.11g}{what}" for a, what in sorted(events))
    show(fields, text + remark, as_json)


app.command(cls=Command)(command(twolink_sweeps.bifurcation))
app.command(cls=Command)(command(twolink_sweeps.plane))


@app.command(cls=Command)
@command
def figures(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    suffix: Annotated[str, typer.Option("--format", help="png, svg or pdf.")] = "png",
    as_json: AsJson = False,
) -> None:
    """Draw Figures 1 to 8 of "Follow-the-Regularized-Leader routes to chaos"."""
    from routelearn.plots.style import FIGURE_SUFFIXES, save_figure
    from routelearn.plots.twolink_paper import FIGURE_NUMBERS, paper_figure

    if f".{suffix}" not in FIGURE_SUFFIXES:
        raise InputError(f"The format is {suffix!r}; give png, svg or pdf.")
    files = [folder / f"figure-{number}.{suffix}" for number in FIGURE_NUMBERS]
    for file in files:
        require_writable(file)
    for number, file in zip(FIGURE_NUMBERS, files, strict=True):
        save_figure(paper_figure(number), file)
    show({"files": files}, f"Wrote {files[0]} to {files[-1].name}.", as_json)


app.command(cls=Command)(command(twolink_proofs.prove))
app.command(cls=Command)(command(twolink_proofs.verify))

"""The ``twolink`` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from routelearn.cli import twolink_proofs
from routelearn.cli.fields import picked
from routelearn.cli.groups import command
from routelearn.cli.shell import AsJson, show
from routelearn.cli.twolink_options import B_HELP, Spec
from routelearn.errors import InputError, require_count
from routelearn.runtime.atomic import require_writable

app = typer.Typer(help="The interval map of two parallel links.", no_args_is_help=True)

_B = Annotated[float, typer.Option("-b", help=B_HELP)]
_Window = tuple[float, float]
_Out = Annotated[Path, typer.Option(help="A figure (.png, .svg, .pdf) or the data (.nc).")]
_Range = Annotated[_Window, typer.Option("--range", metavar="LO HI", help="The range of a.")]
_Transient = Annotated[int, typer.Option(help="Steps to drop at the start of each orbit.")]
_MAX_GRID = 10**7


@app.command()
@command
def describe(
    a: Annotated[float, typer.Option("-a", help="Demand times learning rate.")],
    b: _B,
    regularizer: Spec = "shannon",
    as_json: AsJson = False,
) -> None:
    """Find the threshold, the critical points, the entropy and every attractor of one map."""
    from routelearn import twolink

    f = twolink.TwoLinkMap(regularizer, a, b)
    found = twolink.describe(f)
    cycles = [{"shares": c.shares, "multiplier": c.multiplier} for c in found.two_cycles or []]
    keys = "kind period lyapunov lyapunov_error mean basin"
    fields = {
        "regularizer": f.regularizer.spec,
        "threshold": f.threshold,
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


@app.command()
@command
def cascade(b: _B, regularizer: Spec = "shannon", as_json: AsJson = False) -> None:
    """Find the period doublings as a grows, their limit, and the first period 3."""
    from routelearn import twolink

    found = twolink.period_doubling(regularizer, b)
    third, _ = twolink.first_period_three(regularizer, b)
    events = [(a, f"period {period} loses stability") for period, a in found.flips.items()]
    events += [(found.fold, "a stable 2-cycle is born in a fold")] if found.fold else []
    limit, error = found.accumulation
    events += [
        (limit, f"the doublings accumulate (± {error:.0e})"),
        (third, "period 3 appears"),
    ]
    fields = {
        "flips": [{"period": period, "a": a} for period, a in found.flips.items()],
        "fold": found.fold,
        "accumulation": limit,
        "accumulation_error": error,
        "first_period_three": third,
    }
    show(fields, "\n".join(f"a = {a:<15.11g}{what}" for a, what in sorted(events)), as_json)


@app.command()
@command
def bifurcation(
    b: _B,
    a_range: _Range,
    out: _Out,
    regularizer: Spec = "shannon",
    steps: Annotated[int, typer.Option(help="The number of values of a.")] = 2800,
    transient: _Transient = 4000,
    keep: Annotated[int, typer.Option(help="Steps to keep after the transient.")] = 200,
    shares: Annotated[_Window, typer.Option(metavar="LO HI", help="Shares to show.")] = (0, 1),
    as_json: AsJson = False,
) -> None:
    """Draw where orbits settle as a varies, with the Lyapunov exponent beneath."""
    from routelearn.twolink import bifurcation_diagram

    _check_out(out)
    a = _grid("a", a_range, steps)
    diagram = bifurcation_diagram(regularizer, b, a, transient=transient, keep=keep)
    _save(diagram, out, "bifurcation", shares=shares)
    fields = {key: diagram.attrs[key] for key in ("map_steps", "computed_steps", "seconds")}
    text = "Wrote {out}: {map_steps:,} steps of the map in {seconds:.2g} s."
    show({**fields, "out": out}, text.format(out=out, **fields), as_json)


@app.command()
@command
def plane(
    a_range: _Range,
    out: _Out,
    regularizer: Spec = "shannon",
    b_range: Annotated[_Window, typer.Option(metavar="LO HI", help="That of b.")] = (0.01, 0.99),
    steps: Annotated[int, typer.Option(help="The number of values of a, and of b.")] = 800,
    transient: _Transient = 2000,
    lyapunov: Annotated[bool, typer.Option("--lyapunov", help="Colour by exponent.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw the (a, b) plane, coloured by period or by Lyapunov exponent."""
    from routelearn.twolink import parameter_plane

    _check_out(out)
    a, b = _grid("a", a_range, steps), _grid("b", b_range, steps)
    result = parameter_plane(regularizer, a, b, transient=transient)
    _save(result, out, "plane", colour="lyapunov" if lyapunov else "period")
    show({"out": out}, f"Wrote {out}.", as_json)


@app.command()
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
    for number, file in zip(FIGURE_NUMBERS, files, strict=True):
        save_figure(paper_figure(number), file)
    show({"files": files}, f"Wrote {files[0]} to {files[-1].name}.", as_json)


app.command()(command(twolink_proofs.prove))
app.command()(command(twolink_proofs.verify))


def _grid(name: str, ends: _Window, steps: int) -> Any:
    import numpy as np

    if not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError(
            f"The range of {name} is {ends[0]:g} to {ends[1]:g}; give two finite, rising numbers."
        )
    return np.linspace(*ends, require_count("--steps", steps, 1, _MAX_GRID))


def _check_out(out: Path) -> None:
    if out.suffix.lower() not in (".png", ".svg", ".pdf", ".nc"):
        raise InputError(f"{out}: the name must end in .png, .svg, .pdf or .nc.")
    require_writable(out)


def _save(result: Any, out: Path, kind: str, **options: Any) -> None:
    if out.suffix.lower() == ".nc":
        from routelearn.storage.netcdf import save_dataset

        save_dataset(result, out, f"twolink-{kind}")
    else:
        from routelearn.plots.style import save_figure
        from routelearn.plots.twolink import bifurcation_figure, plane_figure

        draw: Any = plane_figure if kind == "plane" else bifurcation_figure
        save_figure(draw(result, **options), out)

"""The commands ``twolink bifurcation`` and ``twolink plane``."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from routelearn.cli.shell import AsJson, show
from routelearn.cli.twolink_options import A_HELP, MapOptions
from routelearn.errors import InputError, require_count
from routelearn.runtime.atomic import require_writable

_PARAMETERS = ("a", "b", "memory-loss", "q")
_MEANS = ("lyapunov", "social-cost", "cost-against-optimum", "regret")
_DEFAULT_RANGES = {"b": (0.01, 0.99), "memory-loss": (0.0, 1.0), "q": (0.05, 1.0)}
# Each q needs a table of its own, which takes longer than its orbits.
_DEFAULT_VALUES_OF_Q = 200
_MAX_GRID = 10**7

_Window = tuple[float, float]
_A = Annotated[float | None, typer.Option("-a", help=f"{A_HELP} Unless a varies.")]
_Out = Annotated[Path, typer.Option(help="A figure (.png, .svg, .pdf) or the data (.nc).")]
_Over = Annotated[
    str, typer.Option(help="What varies: a, b, memory-loss, or the q of tsallis or renyi.")
]
_Range = Annotated[_Window, typer.Option("--range", metavar="LO HI", help="The range of --over.")]
_Transient = Annotated[int, typer.Option(help="Steps to drop at the start of each orbit.")]


def bifurcation(
    options: MapOptions,
    ends: _Range,
    out: _Out,
    over: _Over = "a",
    a: _A = None,
    steps: Annotated[
        int | None, typer.Option(help="The number of values.", show_default="2800; 200 of q")
    ] = None,
    transient: _Transient = 4000,
    keep: Annotated[int, typer.Option(help="Steps to keep after the transient.")] = 200,
    shares: Annotated[_Window, typer.Option(metavar="LO HI", help="Shares to show.")] = (0, 1),
    beneath: Annotated[str, typer.Option(help=f"One of {', '.join(_MEANS)}.")] = "lyapunov",
    as_json: AsJson = False,
) -> None:
    """Draw where orbits settle as a parameter varies, with the exponent, cost or regret beneath."""
    from routelearn.twolink import bifurcation_diagram

    mean = _chosen("--beneath", beneath, _MEANS)
    if _is_figure(out):
        from routelearn.plots.twolink_sweeps import require_window

        require_window(shares)
    given = _parameters(options, a, {_chosen("--over", over, _PARAMETERS): ends}, steps, 2800)
    diagram = bifurcation_diagram(**given, transient=transient, keep=keep)
    _save(diagram, out, "bifurcation", shares=shares, beneath=mean)
    fields = {key: diagram.attrs[key] for key in ("map_steps", "computed_steps", "seconds")}
    text = "Wrote {out}: {map_steps:,} steps of the map in {seconds:.2g} s."
    show({**fields, "out": out}, text.format(out=out, **fields), as_json)


def plane(
    options: MapOptions,
    ends: _Range,
    out: _Out,
    over: _Over = "a",
    against: Annotated[
        str | None,
        typer.Option(help="What else varies.", show_default="b, or else memory-loss"),
    ] = None,
    other_ends: Annotated[
        _Window | None,
        typer.Option("--against-range", metavar="LO HI", help="Its range.", show_default="all"),
    ] = None,
    b_range: Annotated[
        _Window | None, typer.Option(metavar="LO HI", help="Short for --against b, with its range.")
    ] = None,
    a: _A = None,
    steps: Annotated[
        int | None, typer.Option(help="The number of values of each.", show_default="800; 200 of q")
    ] = None,
    transient: _Transient = 2000,
    colour: Annotated[
        str | None, typer.Option(help=f"period, {', '.join(_MEANS)}.", show_default="period")
    ] = None,
    lyapunov: Annotated[bool, typer.Option("--lyapunov", help="Colour by exponent.")] = False,
    as_json: AsJson = False,
) -> None:
    """Draw a plane of two parameters, coloured by period, exponent, cost or regret."""
    from routelearn.twolink import parameter_plane

    if (lyapunov and colour) or (b_range and (other_ends or against not in (None, "b"))):
        raise InputError("--lyapunov stands for --colour, and --b-range for --against. Give one.")
    shown = _chosen(
        "--colour", colour or ("lyapunov" if lyapunov else "period"), ("period", *_MEANS)
    )
    _is_figure(out)
    b_is_free = b_range or (over != "b" and options.b is None and options.cost1 is None)
    against = against or ("b" if b_is_free else "memory-loss")
    names = _chosen("--over", over, _PARAMETERS), _chosen("--against", against, _PARAMETERS)
    other = b_range or other_ends or _DEFAULT_RANGES.get(names[1].replace("_", "-"))
    if names[0] == names[1] or other is None:
        raise InputError("Give --against another parameter than --over, and --against-range.")
    given = _parameters(options, a, {names[0]: ends, names[1]: other}, steps, 800)
    _save(parameter_plane(**given, transient=transient), out, "plane", colour=shown)
    show({"out": out}, f"Wrote {out}.", as_json)


def _chosen(option: str, value: str, known: tuple[str, ...]) -> str:
    """The name that the library has for `value`."""
    if value.lower().replace("_", "-") not in known:
        raise InputError(f"{option} is {value!r}; give one of {', '.join(known)}.")
    return value.lower().replace("-", "_")


def _parameters(
    options: MapOptions, a: float | None, ranges: dict[str, _Window], steps: int | None, usual: int
) -> dict[str, Any]:
    import numpy as np

    given = options.rounded(b_varies="b" in ranges) | ({} if a is None else {"a": a})
    for name, ends in ranges.items():
        words = name.replace("_", " ")
        if name in given:
            raise InputError(f"{words} varies, so it cannot have one value too. Leave that out.")
        if not -np.inf < ends[0] < ends[1] < np.inf:
            raise InputError(
                f"The range of {words} is {ends[0]:g} to {ends[1]:g}; give two finite, rising "
                "numbers."
            )
        count = (_DEFAULT_VALUES_OF_Q if name == "q" else usual) if steps is None else steps
        given[name] = np.linspace(*ends, require_count("--steps", count, 1, _MAX_GRID))
    if "a" not in given:
        raise InputError("Give -a, since a is not what varies.")
    return given


def _is_figure(out: Path) -> bool:
    """Whether `out` names a figure and not the data. Any other name is refused."""
    require_writable(out, ".png", ".svg", ".pdf", ".nc")
    return out.suffix.lower() != ".nc"


def _save(result: Any, out: Path, kind: str, **options: Any) -> None:
    if out.suffix.lower() == ".nc":
        from routelearn.storage.netcdf import save_dataset

        save_dataset(result, out, f"twolink-{kind}")
    else:
        from routelearn.plots.style import save_figure
        from routelearn.plots.twolink_sweeps import bifurcation_figure, plane_figure

        draw: Callable[..., Any] = plane_figure if kind == "plane" else bifurcation_figure
        save_figure(draw(result, **options), out)

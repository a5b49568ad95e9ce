"""Two-link sweeps beside pynamicalsys.

Both sides follow the same orbits. The peer takes every eighth value of a, and its time is scaled.
Ours is that of the whole public call. Orbits that become exactly periodic are not stepped further,
so the rows "per computed step" charge our whole time to the steps that we did compute.
"""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from measure import Row, ask_peer, best_seconds, require_agreement

import routelearn as rl
from routelearn.choice import parse_regularizer
from routelearn.twolink import bifurcation_diagram

_best = partial(best_seconds, repeats=15)

B, START, VALUES, PEER_STRIDE = 0.61, 0.3, 8192, 8
TRANSIENT, KEEP, AVERAGED = 4000, 200, 8000
FORMULA = "-sqrt(x*(1-x)) + x*log(x) + (1-x)*log(1-x)"
# From the equilibrium to well into chaos. The log-barrier window is that of the paper's Figure 6.
WINDOWS = {
    "shannon": (4, 54),
    "log-barrier": (10, 190),
    "tsallis:0.3": (3, 40),
    "renyi:0.5": (3, 35),
    FORMULA: (6, 85),
}
# Each window covers the same stages as Shannon's: rest, doubling, and chaos with its windows.
GENERAL_MAPS = {
    "costs x⁴ and 4x⁴": ((2, 12), {"b": None, "cost1": "x^4", "cost2": "4*x^4"}),
    "memory loss 0.1": ((4, 54), {"memory_loss": 0.1}),
    "costs x^4.5 and 4x^4.5": ((2, 12), {"b": None, "cost1": "x^4.5", "cost2": "4*x^4.5"}),
}


def rows(peer_python: str) -> list[Row]:
    table, cost = [], {}
    with rl.threads(1):
        for spec in WINDOWS:
            seconds, diagram = _best(partial(_sweep, spec, keep=KEEP, averaged=0))
            cost[spec] = seconds / diagram.computed_steps
            if spec in ("shannon", "log-barrier"):
                table += _against_peer(peer_python, spec, seconds, diagram)
            else:
                name = "a typed formula" if spec == FORMULA else spec
                ratio = cost[spec] / cost["shannon"]
                work = f"Two-link sweep per computed step, {name}"
                table.append((work, f"{ratio:.1f} × Shannon's time"))
        table += general_maps()
    return [*table, _two_threads()]


def general_maps() -> list[Row]:
    """The time per computed step of other costs and of memory loss, against the paper's map."""

    def seconds_per_step(**options: Any) -> float:
        seconds, diagram = _best(partial(_sweep, "shannon", keep=KEEP, **options))
        return seconds / diagram.computed_steps

    table, papers = [], seconds_per_step()
    for name, (window, options) in GENERAL_MAPS.items():
        ratio = seconds_per_step(window=window, **options) / papers
        work = f"Two-link diagram per computed step, {name}"
        table.append((work, f"{ratio:.1f} × the paper's map"))
    return table


def _against_peer(peer_python: str, spec: str, seconds: float, diagram: xr.Dataset) -> list[Row]:
    # Chaotic orbits part ways with rounding, so points are compared where orbits contract.
    peer_seconds, scores = _peer(peer_python, "diagram", spec, TRANSIENT, KEEP)
    sample = diagram.isel(start=0, a=slice(None, None, PEER_STRIDE))
    apart = np.abs(parse_regularizer(spec).share(scores).max(1) - sample.share.values.max(1))
    require_agreement(
        np.mean(apart[sample.lyapunov < -0.05] < 1e-9) > 0.97, f"{spec} diagrams differ"
    )
    speedup = peer_seconds / seconds

    seconds, exponents = _best(partial(_sweep, spec, transient=AVERAGED + 200, averaged=AVERAGED))
    peer_seconds, expected = _peer(peer_python, "exponents", spec, 200, AVERAGED + 1)
    apart = np.abs(exponents.lyapunov.values[0, ::PEER_STRIDE] - expected)
    require_agreement(np.quantile(apart, 0.95) < 0.03, f"{spec} exponents differ")
    computed = diagram.computed_steps / diagram.map_steps
    return [
        _faster(f"Bifurcation diagram, {spec}", speedup),
        _faster(f"The same per computed step, {spec}", speedup * computed),
        _faster(f"Lyapunov exponents, {spec}", peer_seconds / seconds),
    ]


def _two_threads() -> Row:
    sweep, results = partial(_sweep, "shannon", values=4 * VALUES, keep=KEEP), []
    for count in (1, 2):
        with rl.threads(count):
            results.append(_best(sweep))
    (one, expected), (two, result) = results
    require_agreement(result.equals(expected), "two threads change the result")
    return (
        "Two threads on a two-link sweep",
        f"{one / two:.2f} × one thread",
    )


def _sweep(
    spec: str, values: int = VALUES, window: tuple[float, float] | None = None, **options: Any
) -> xr.Dataset:
    options = {"b": B, "transient": TRANSIENT, "keep": 1} | options
    a = np.linspace(*(window or WINDOWS[spec]), values)
    return bifurcation_diagram(spec, a=a, starts=[START], **options)


def _peer(
    peer_python: str, work: str, spec: str, transient: int, counted: int
) -> tuple[float, np.ndarray]:
    job = {
        "work": work,
        "regularizer": spec,
        "score": float(parse_regularizer(spec).psi(START)),
        "a": np.linspace(*WINDOWS[spec], VALUES)[::PEER_STRIDE].tolist(),
        "b": B,
        "transient": transient,
        "counted": counted,
        "repeats": 3,
    }
    reply = ask_peer(peer_python, "twolink_peer.py", job)
    return reply["seconds"] * PEER_STRIDE, np.array(reply["answer"])


def _faster(work: str, ratio: float) -> Row:
    return work, f"{ratio:.0f} × pynamicalsys"

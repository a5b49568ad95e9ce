"""Proofs and cycles on networks, beside `analyze` and plain days."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from measure import Row, best_seconds

import routelearn as rl


def rows(data: Path) -> Iterator[Row]:
    with rl.threads(1):
        game, rule = rl.load(data / "tntp" / "SiouxFalls"), rl.Logit(0.5)
        verdict = best_seconds(lambda: rl.analyze(replace(game), rule), 2)[0]
        proving, certificate = best_seconds(lambda: rl.prove(game, rule, rate=0.06), 1)
        checking = best_seconds(lambda: rl.verify(certificate), 1)[0]
        ratios = f"{proving / verdict:.0f} ×; {checking / verdict:.0f} × its `analyze`"
        yield (
            "Chaos on Sioux Falls: proving; checking",
            f"{ratios} ({proving:.0f}; {checking:.1f} s)",
        )

        game = rl.load(data / "tntp" / "Chicago-Sketch")
        rate = 1.1 * rl.stability(game).critical_rate
        days = best_seconds(
            lambda: rl.simulate(game, rate=rate, days=2000, start="equilibrium"), 2
        )[0]
        finding = best_seconds(lambda: rl.orbit(game, rate=rate), 2)[0]
        measured = f"{finding / days:.2f} × 2,000 days from rest ({finding:.1f} s)"
        yield "The 2-cycle of Chicago-Sketch, route-free", measured

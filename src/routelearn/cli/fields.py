"""Results as the JSON objects that several commands print."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from routelearn.equilibrium.solve import Equilibrium
    from routelearn.game.classes import ClassResult
    from routelearn.game.game import RoutingGame
    from routelearn.linear.stability import Stability
    from routelearn.simulation.run import Run


def picked(result: object, names: str) -> dict[str, Any]:
    """The attributes of `result` with these space-separated `names`."""
    return {name: getattr(result, name) for name in names.split()}


def game_fields(game: "RoutingGame") -> dict[str, Any]:
    return {
        "network": game.name,
        "cost_unit": game.cost_unit,
        "trips_within_zones": game.demand.within_zones,
        "trips_unreachable": game.demand.unreachable,
        "notes": game.notes,
    }


def equilibrium_fields(equilibrium: "Equilibrium") -> dict[str, Any]:
    return picked(
        equilibrium, "relative_gap potential total_cost unique solve_seconds"
    ) | class_fields(equilibrium.classes)


def class_fields(classes: Mapping[str, "ClassResult"]) -> dict[str, Any]:
    names = "trips pce total_cost mean_cost toll_cost"
    return (
        {"classes": {name: picked(result, names) for name, result in classes.items()}}
        if classes
        else {}
    )


def stability_fields(stability: "Stability") -> dict[str, Any]:
    fields = picked(
        stability, "critical_rate bifurcation period unstable_ranges digits reason route_set"
    )
    fields["links"] = [link._asdict() for link in stability.links]
    if stability.rate is not None:
        fields |= picked(stability, "rate stable critical_demand_scale")
    return fields


def run_fields(run: "Run") -> dict[str, Any]:
    return (
        picked(
            run,
            "rate days outcome period relative_gap gap_within_routes lyapunov lyapunov_error "
            "unstable regret regret_bound max_toll peak_toll revenue route_set",
        )
        | {"total_cost": run.late_total_cost, "potential": run.history.potential[-1]}
        | class_fields(run.classes)
    )


def class_columns(equilibrium: "Equilibrium") -> dict[str, Any]:
    """Each class's vehicles, as columns of the link results."""
    return {f"flow_{name}": result.flow for name, result in equilibrium.classes.items()}


def class_lines(classes: Mapping[str, "ClassResult"], unit: str) -> list[str]:
    return [
        f"Class {name}: {one.mean_cost:,.6g} {unit}s a trip, and {one.total_cost:,.7g} in all."
        for name, one in classes.items()
    ]

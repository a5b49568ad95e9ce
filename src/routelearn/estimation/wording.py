"""The sentences that all estimates share."""

Interval = tuple[float, float]


def with_interval(
    name: str, value: float | None, interval: Interval | None, unit: str = ""
) -> list[str]:
    """The sentence for an estimate, if there is one."""
    if value is None or interval is None:
        return []
    return [
        f"The {name} is {value:.4g}{unit} (95% interval {interval[0]:.4g} to {interval[1]:.4g})."
    ]


def beside_critical(rate: float, interval: Interval, critical: float | None) -> list[str]:
    """The sentence that sets a `rate` against the `critical` one, if there is one."""
    if not critical:
        return []
    low, high = interval
    side = "below it" if high < critical else "above it" if low > critical else "on both sides"
    return [
        f"The rate is {rate / critical:.3g} times the critical rate of {critical:.4g}, and the "
        f"interval lies {side}."
    ]

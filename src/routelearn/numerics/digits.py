"""Numbers as sentences and tables show them."""


def plain(value: float, digits: int = 7, sign: str = "") -> str:
    """`value` to this many `digits`, but a large one whole and without an exponent."""
    whole = 10 ** (digits - 1) <= abs(value) < 1e15
    return f"{value:{sign}z,.0f}" if whole else f"{value:{sign}z,.{digits}g}"


def percent(fraction: float, sign: str = "") -> str:
    """A `fraction` to two digits, as the verdict and the report's tables both show it."""
    value = round(100 * fraction, 4)
    return f"{plain(value, 2, sign if value else '')}%"

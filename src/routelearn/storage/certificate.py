"""Proof certificates as JSON. Exact numbers are strings, so that no reader rounds them."""

import json
from fractions import Fraction
from pathlib import Path
from typing import Any

from routelearn.errors import InputError
from routelearn.runtime.atomic import written_whole
from routelearn.symbolic.formula import number_text, parse_number
from routelearn.twolink.proofs.certificate import WITNESSES, Certificate, Claim, Interval, Rejected

FORMAT = "routelearn-certificate"
FORMAT_VERSION = 2
MAX_BYTES = 1_000_000
_KEYS = ["format", "format_version", "regularizer", "a", "open", "claims"]


def save_certificate(certificate: Certificate, path: str | Path) -> None:
    """Write `certificate`, whole or not at all.

    Parameters
    ----------
    certificate
        From `routelearn.twolink.prove`.
    path
        A name that ends in ``.json``.
    """
    require_certificate_name(path)
    if not isinstance(certificate, Certificate):
        raise InputError(f"A {type(certificate).__name__} is no certificate; get one from prove.")
    costs = dict(zip(("cost1", "cost2"), certificate.costs or (), strict=False))
    fields = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "regularizer": certificate.regularizer,
        "a": _interval_text(certificate.a),
        **({} if certificate.b is None else {"b": number_text(certificate.b)}),
        **costs,
        "memory_loss": number_text(certificate.memory_loss),
        "open": [_interval_text(part) for part in certificate.open],
        "claims": [_claim_fields(claim) for claim in certificate.claims],
    }
    with written_whole(path) as scratch:
        scratch.write_text(json.dumps(fields, indent=1) + "\n", encoding="utf-8")


def require_certificate_name(path: str | Path) -> None:
    """Refuse a name that would hide what the file is, or overwrite a file of another kind."""
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"{path}: a certificate is JSON; give a name that ends in .json.")


def _claim_fields(claim: Claim) -> dict[str, Any]:
    witness = {key: _exact_text(getattr(claim, key)) for key in WITNESSES[claim.name]}
    return {"name": claim.name, "a": _interval_text(claim.a), **witness}


def load_certificate(path: str | Path) -> Certificate:
    """Read a certificate, to be checked by `routelearn.twolink.verify`.

    Parameters
    ----------
    path
        A file from `save_certificate`, of this or an earlier format version.

    Returns
    -------
    Certificate
        What the file says, not yet checked.

    Raises
    ------
    InputError
        If the file cannot be opened.
    TargetMissed
        If its contents are not a certificate of a known version.

    Examples
    --------
    >>> import tempfile
    >>> from routelearn.twolink import prove
    >>> certificate = prove("shannon", a=8, b=0.61)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_certificate(certificate, f"{folder}/proof.json")
    ...     load_certificate(f"{folder}/proof.json") == certificate
    True
    """
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a certificate.") from error
    try:
        return _certificate(_parsed(content))
    except InputError as failure:
        raise Rejected(f"Rejected at reading {path}: {failure}") from None


def _interval_text(interval: Interval) -> str | list[str]:
    return number_text(interval[0]) if interval[0] == interval[1] else _exact_text(interval)


def _exact_text(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_exact_text(item) for item in value]
    return number_text(value) if isinstance(value, Fraction) else value


def _parsed(content: bytes) -> Any:
    if len(content) > MAX_BYTES:
        raise InputError(f"it is larger than {MAX_BYTES:,} bytes.")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not complete, valid JSON ({str(error)[:100]}).") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A referee would read the first of two equal keys, and Python the last.
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError("an object has the same key twice.")
    return fields


def _certificate(fields: Any) -> Certificate:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(f'it does not say "format": "{FORMAT}".')
    version = _typed("format_version", fields.get("format_version"), int)
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            f"it has format version {version}, and this routelearn reads versions 1 to "
            f"{FORMAT_VERSION}."
        )
    # Version 1 knew only the costs of a share b, and no memory loss.
    links = ["b"] if version == 1 or "b" in fields else ["cost1", "cost2"]
    _require_keys("the file", fields, [*_KEYS, *links, *["memory_loss"] * (version > 1)])
    formulas = tuple(_typed(key, fields[key], str) for key in links if key != "b")
    claims = _typed("claims", fields["claims"], list)
    return Certificate(
        regularizer=_typed("regularizer", fields["regularizer"], str),
        a=_interval("a", fields["a"]),
        b=None if formulas else _number("b", fields["b"]),
        claims=tuple(_claim(f"claim {n}", claim) for n, claim in enumerate(claims, start=1)),
        open=tuple(_interval("open", part) for part in _typed("open", fields["open"], list)),
        costs=formulas or None,
        memory_loss=_number("memory_loss", fields.get("memory_loss", "0")),
    )


def _claim(place: str, fields: Any) -> Claim:
    name = _typed(f"the name of {place}", _typed(place, fields, dict).get("name"), str)
    if name not in WITNESSES:
        raise InputError(f"{place} has the unknown name {name[:40]!r}.")
    _require_keys(place, fields, ["name", "a", *WITNESSES[name]])
    witness = {key: _witness(key, f"{key} of {place}", fields[key]) for key in WITNESSES[name]}
    return Claim(name, _interval(f"a of {place}", fields["a"]), **witness)


def _witness(key: str, place: str, value: Any) -> Any:
    match key:
        case "method":
            return _typed(place, value, str)
        case "bound":
            return _number(place, value)
        case "scores":
            return tuple(_number(place, item) for item in _typed(place, value, list))
        case "weights":
            return tuple(_typed(place, item, int) for item in _typed(place, value, list))
    return _typed(place, value, int)


def _interval(place: str, value: Any) -> Interval:
    low, high = value if isinstance(value, list) and len(value) == 2 else (value, value)
    return _number(place, low), _number(place, high)


def _number(place: str, value: Any) -> Fraction:
    return parse_number(place, _typed(place, value, str))


def _typed(place: str, value: Any, kind: type) -> Any:
    if type(value) is not kind:
        expected = {str: "in quotes", int: "a whole number", list: "a list", dict: "an object"}
        raise InputError(f"{place} must be {expected[kind]}.")
    return value


def _require_keys(place: str, fields: dict[str, Any], keys: list[str]) -> None:
    for key in sorted(fields.keys() ^ set(keys)):
        raise InputError(
            f"{place} {'lacks' if key in keys else 'has an unknown'} key {key[:40]!r}."
        )

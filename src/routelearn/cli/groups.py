"""Let commands share groups of options, each written once as a dataclass."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

from routelearn.cli.shell import Threads, running


def command(body: Callable[..., None]) -> Callable[..., None]:
    """`body` as Typer wants it: with each dataclass parameter spread out, and with --threads."""
    own = inspect.signature(body).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    parameters: list[inspect.Parameter] = []
    for name, parameter in own.items():
        parameters += (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters.append(inspect.Parameter("threads", keyword, default=None, annotation=Threads))

    @functools.wraps(body)
    def spread(threads: int | None, **given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        with running(threads):
            body(**given)

    spread.__signature__ = inspect.Signature([p.replace(kind=keyword) for p in parameters])  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread

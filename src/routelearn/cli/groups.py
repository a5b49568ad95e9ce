"""Let commands share groups of options, each written once as a dataclass."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand

from routelearn.cli.shell import Threads, running


class Command(TyperCommand):
    """Refuses a second file or link for an option that takes one. Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option in given:
            names_one = re.match(r"FILE|F\.|DIR|ID", option.metavar or "")
            if names_one and not option.multiple and given.count(option) > 1:
                ctx.fail(f"{option.opts[0]} is given more than once, and takes one value.")
        return super().parse_args(ctx, args)


def command(body: Callable[..., None]) -> Callable[..., None]:
    """`body` as Typer wants it: with each dataclass parameter spread out, and with --threads."""
    declared = inspect.signature(body).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.items() if dataclasses.is_dataclass(p.annotation)
    }
    parameters: list[inspect.Parameter] = []
    for name, parameter in declared.items():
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

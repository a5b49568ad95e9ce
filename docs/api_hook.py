"""Fill the API page with every public name, so that the list cannot fall behind."""

import inspect
from typing import Any

import routelearn as rl


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri != "api.md":
        return markdown
    for package in (rl, rl.sumo, rl.twolink, rl.plots):
        title = package.__name__.replace("routelearn", "rl")
        markdown += f"\n## `{title}`\n"
        for name in package.__all__:
            if not inspect.ismodule(member := getattr(package, name)):
                markdown += f"\n::: {member.__module__}.{name}\n"
    return markdown

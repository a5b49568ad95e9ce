"""Run SUMO's programs on a scenario."""

import os
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from urllib.parse import unquote

from routelearn.errors import InputError
from routelearn.io.sumo import NO_SUMO, elements

_MOST_LINES = 6


def run(program: str, *arguments: object, folder: Path | None = None) -> None:
    """Run a `program` in that `folder`. If it fails, the error has its own words."""
    home = _home()
    if not (path := which(program, path=home and home / "bin")):
        raise InputError(f"There is no {program} in {home / 'bin'}. {NO_SUMO}" if home else NO_SUMO)
    # An exception kills the child too, so Ctrl-C and SIGTERM stop both.
    finished = subprocess.run(
        [path, *map(str, arguments)],
        cwd=folder,
        env=dict(os.environ, SUMO_HOME=str(home)) if home else None,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if "Interrupt signal received" in finished.stdout + finished.stderr:
        raise KeyboardInterrupt  # It then ends as if it had finished.
    if finished.returncode:
        said = finished.stderr[max(finished.stderr.find("Error:"), 0) :].splitlines()
        lines = [line.strip() for line in said if not line.startswith(("Quitting", "Warning"))]
        cause = " ".join(lines[:_MOST_LINES]).removeprefix("Error: ")
        raise InputError(f"{program} failed: {cause or f'exit status {finished.returncode}'}")


class Configuration:
    """All that SUMO is told of a scenario, as it saves that itself in the file `path`."""

    def __init__(self, arguments: Sequence[object], path: Path) -> None:
        self.path = path.resolve()
        run("sumo", *arguments, "--save-configuration", self.path)
        self.options = {
            option.tag: option.get("value", "") for group in elements(path) for option in group
        }

    def files(self, option: str) -> list[Path]:
        """Those that an `option` names."""
        names = filter(None, self.options.get(option, "").split(","))
        return [(self.path.parent / unquote(name.strip())).resolve() for name in names]

    def simulate(self, folder: Path, *arguments: object) -> None:
        """Run it with all outputs in that `folder`, and none beside the user's files."""
        # SUMO puts its prefix between an output's folder and its name, so that has to climb out.
        named = (file for option in self.options for file in self.files(option))
        climb = "../" * (max(len(file.parts) for file in (*named, folder)) + 2)
        prefix = f"{climb}{folder.relative_to(folder.anchor).as_posix()}/"
        quiet = "--no-step-log", "--no-warnings"
        run("sumo", "-c", self.path, "--output-prefix", prefix, *quiet, *arguments, folder=folder)


def _home() -> Path | None:
    if home := os.environ.get("SUMO_HOME"):
        return Path(home)
    package = find_spec("sumo")
    return Path(package.origin).parent if package and package.origin else None

"""`assign`: let SUMO's vehicles learn their routes, day after day."""

import gzip
import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr
from filelock import FileLock, Timeout

from routelearn.dynamics.model import Learners
from routelearn.dynamics.population import Population
from routelearn.dynamics.rules.classical import Projection
from routelearn.dynamics.schedules import Schedule
from routelearn.dynamics.settings import digest
from routelearn.errors import InputError, require_count, require_positive
from routelearn.numerics.arrays import Floats
from routelearn.numerics.random import random_key
from routelearn.routes.listed.table import RouteTable
from routelearn.runtime.atomic import note_input, protecting_inputs, require_writable, written_whole
from routelearn.runtime.interrupts import interruptible
from routelearn.runtime.progress import report_progress
from routelearn.simulation.datasets import as_variables
from routelearn.simulation.outcome import Outcome
from routelearn.storage.netcdf import open_dataset, save_dataset
from routelearn.sumo.choices import Choices, needs_rate
from routelearn.sumo.day import Figures, or_else, simulated
from routelearn.sumo.diagnosis import Diagnosis, diagnosed
from routelearn.sumo.programs import Configuration
from routelearn.sumo.report import write_days
from routelearn.sumo.roads import Roads
from routelearn.sumo.vehicles import Vehicles

# The automatic rate, per trip, is this over a count of days. A day on which the gap rises counts
# as the first figure below, and any other as the second. After Liu, He and He, *Method of
# successive weighted averages (MSWA) and self-regulated averaging schemes*.
_FIRST_RATE = 1.3
_AFTER_A_RISE, _AFTER_A_FALL = 1.2, 0.1
# On the first day, each vehicle misjudges each edge by up to this part.
_FIRST_NOISE = 0.2
# A low gap may be the luck of a seed, so each later day is preferred by this factor.
_PREFERENCE = 1.03
_MOST_DAYS = 100_000
_INPUTS = "net-file", "route-files", "additional-files"

File = str | Path


@dataclass(frozen=True, eq=False, repr=False)
class Assignment:
    """What `assign` found.

    Attributes
    ----------
    routes, day, report
        The route file, the day on which those routes were driven, and the page about all days.
    gaps, mean_trip_times, mean_waits
        By day: the relative gap, the seconds of a trip from its planned departure, and those of
        them that it waited to enter. A trip that does not end counts up to the end of the day.
    teleported, never_entered, never_arrived
        By day, counts of vehicles.
    vehicles, unchanged
        How many vehicles choose their routes, and how many other entries pass through.
    diagnosis
        What `diagnose` makes of these days.
    """

    routes: Path
    day: int
    report: Path
    vehicles: int
    unchanged: int
    diagnosis: Diagnosis
    gaps: Floats
    mean_trip_times: Floats
    mean_waits: Floats
    teleported: Floats
    never_entered: Floats
    never_arrived: Floats

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    @property
    def outcome(self) -> Outcome:
        """That of the `diagnosis`."""
        return self.diagnosis.outcome

    def sentences(self) -> list[str]:
        """The findings in plain words."""
        day, gaps, trips = self.day, self.gaps, self.mean_trip_times
        return [
            f"{self.vehicles:,} vehicles chose their routes on {len(gaps):,} days."
            + f" {self.unchanged:,} other entries pass through unchanged." * bool(self.unchanged),
            f"The routes are those of day {day}, with a gap of {gaps[day]:.1%} and a mean trip of "
            f"{trips[day]:.0f} s. On day 0 these were {gaps[0]:.1%} and {trips[0]:.0f} s.",
            f"On that day a vehicle waited {self.mean_waits[day]:.0f} s to enter. Teleports: "
            f"{self.teleported[day]:,.0f}. Never entered: {self.never_entered[day]:,.0f}. Never "
            f"arrived: {self.never_arrived[day]:,.0f}.",
            *self.diagnosis.findings(),
        ]


@protecting_inputs()
def assign(
    net: File,
    trips: File | Sequence[File] = (),
    *,
    out: File,
    days: int = 30,
    meso: bool = False,
    rule: Learners = None,
    rate: float | None = None,
    schedule: str | Schedule | Callable[[int], float] = "constant",
    seed: int = 0,
    options: Sequence[str] = (),
    resume: bool = True,
) -> Assignment:
    """Find routes that hardly any vehicle could improve on, with SUMO as each day's traffic.

    Parameters
    ----------
    net, trips
        A network and its files of trips, flows or vehicles. Or a ``.sumocfg``, whose route files
        any `trips` replace.
    out
        The folder for ``routes.rou.xml``, ``report.html``, and each day's routes.
    days, meso
        The number of simulations, and whether they are mesoscopic.
    rule
        A `Rule` (by default `Projection`), or a list of `Population`.
    rate, schedule
        The learning rate per second, and its factor by day. By default the rate is in proportion
        to each trip, and falls whenever the gap rises.
    seed
        For the first routes and the first day. Each further day has the next seed.
    options
        More of SUMO's own, such as ``["--time-to-teleport", "600"]``.
    resume
        Whether to go on from the days that are in `out`, if they had the same input.

    Returns
    -------
    Assignment
    """
    days = require_count("The number of days", days, 1, _MOST_DAYS)
    require_count("The seed", seed, 0, 2**30)
    populations, schedule = _populations(rule, rate), Schedule.of(schedule)
    files = [trips] if isinstance(trips, str | Path) else trips
    with _workplace(folder := Path(out).resolve()) as scratch:
        configuration = _configured(net, files, [*options, *["--mesosim"] * meso], scratch)
        settings = [repr(populations), digest([[one.rule for one in populations], schedule])]
        fingerprint = _fingerprint(configuration, [*settings, rate, str(schedule), seed])
        roads = Roads(configuration.files("net-file")[0])
        vehicles = Vehicles(configuration, roads, seed, scratch)
        require_writable(routes := folder / "routes.rou.xml")
        choices = Choices(_first_routes(roads, vehicles, seed), len(roads.ids), populations)
        if not resume:
            (folder / "state.nc").unlink(missing_ok=True)
        history = _resumed(folder / "state.nc", fingerprint, choices)
        stale = len(history)
        while _file_of(folder, stale).exists():
            _file_of(folder, stale).unlink()
            stale += 1
        for number in range(len(history), days):
            gap = f", gap {history[-1].gap:.1%}" if history else ""
            report_progress(task := f"Day {number}{gap}", number, days)
            file = scratch / "day.rou.xml"
            day = simulated(configuration, roads, vehicles, choices.driven, file, seed + number)
            history.append(day.figures)
            with interruptible():
                today = schedule(number) * (rate or _automatic_rate(history))
                choices.learn(day, number, seed, today, is_relative=rate is None)
            with written_whole(_file_of(folder, number)) as stored:
                stored.write_bytes(gzip.compress(file.read_bytes(), 1, mtime=0))
            if _best_day(history) == number:
                with written_whole(routes) as best:
                    shutil.copyfile(file, best)
            state = as_variables(choices.arrays() | {"figures": np.array(history, float)})
            dataset = xr.Dataset(state, attrs={"fingerprint": fingerprint})
            save_dataset(dataset, folder / "state.nc", "checkpoint")
            report_progress(task, days, days)
        diagnosis = diagnosed([[_file_of(folder, number)] for number in range(len(history))])
        sizes = len(vehicles.ids), vehicles.others
        found = Assignment(
            routes,
            _best_day(history),
            folder / "report.html",
            *sizes,
            diagnosis,
            *np.transpose(history),
        )
        write_days(found.report, Path(net).name, found.sentences(), history, found.day)
    return found


def _automatic_rate(history: list[Figures]) -> float:
    rose = np.diff([figures.gap for figures in history]) > 0
    return _FIRST_RATE / (1 + np.where(rose, _AFTER_A_RISE, _AFTER_A_FALL).sum())


def _best_day(history: list[Figures]) -> int:
    gaps = np.log([figures.gap + 1e-12 for figures in history])
    return int(np.argmin(gaps - np.log(_PREFERENCE) * np.arange(len(gaps))))


def _file_of(folder: Path, day: int) -> Path:
    """As SUMO's own iterations lay them out."""
    return folder / f"{day:03}" / f"routes_{day:03}.rou.xml.gz"


def _populations(rule: Learners, rate: float | None) -> list[Population]:
    listed = list(rule) if isinstance(rule, Sequence) else [Population(1.0, rule or Projection())]
    if abs(sum(population.share for population in listed) - 1) > 1e-9:
        raise InputError("The populations' shares must add up to 1.")
    for population in listed:
        declared = population.rule.declare()
        if population.start is not None or population.user_class or (declared and declared.crowd):
            raise InputError("In SUMO, a population has no start or class, and no rule Exp3.")
        if needs_rate(population.rule) and rate is None:
            raise InputError(f"{population.rule!r} cannot find its own rate; give one (--rate).")
    if rate is not None:
        require_positive("The learning rate", rate)
    return listed


@contextmanager
def _workplace(folder: Path) -> Iterator[Path]:
    """Hold the lock of that `folder`, and yield one for scratch files."""
    require_writable(folder / "state.nc")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", blocking=False).acquire()
    except Timeout:
        raise InputError(f"Another run is writing {folder} just now. Choose another.") from None
    with lock, TemporaryDirectory(prefix="routelearn-") as scratch:
        yield Path(scratch).resolve()


def _configured(
    net: File, trips: Sequence[File], options: list[str], scratch: Path
) -> Configuration:
    for path in (net, *trips):
        if not Path(path).is_file():
            raise InputError(f"{path} does not exist, or is no file.")
        note_input(path)
    is_configuration = Path(net).name.lower().endswith(("cfg", "cfg.xml"))
    given = ["-c" if is_configuration else "-n", str(Path(net).resolve())]
    given += ["-r", ",".join(str(Path(path).resolve()) for path in trips)] * bool(trips)
    configuration = Configuration([*given, *options], scratch / "scenario.sumocfg")
    if len(configuration.files("net-file")) != 1 or not configuration.files("route-files"):
        raise InputError("Give one network and its trips, or a .sumocfg that names both.")
    return configuration


def _fingerprint(configuration: Configuration, settings: list[object]) -> str:
    """Of the input files' contents, and of the options that are no files."""
    options = {name: value for name, value in configuration.options.items() if "/" not in value}
    hashed = hashlib.sha256(json.dumps([settings, options], sort_keys=True).encode())
    for path in (path for option in _INPUTS for path in configuration.files(option)):
        try:
            with path.open("rb") as file:
                hashed.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return hashed.hexdigest()


def _first_routes(roads: Roads, vehicles: Vehicles, seed: int) -> RouteTable:
    empty = roads.times(np.zeros(0, int), np.zeros(0), np.zeros(0))
    with interruptible():
        guessed = roads.quickest(vehicles.trips, empty, _FIRST_NOISE, random_key(seed))
    return or_else(guessed, vehicles.routes, ~vehicles.is_given)


def _resumed(path: Path, fingerprint: str, choices: Choices) -> list[Figures]:
    """The figures of the days that are stored at `path`, from which the `choices` then go on."""
    if not path.exists():
        if any(path.parent.glob("[0-9]*/*.sumocfg")):
            raise InputError(f"{path.parent} holds other iterations. Choose another folder.")
        return []
    stored = open_dataset(path)
    if stored.attrs.get("fingerprint") != fingerprint:
        raise InputError(
            f"{path.parent} holds the days of other input or settings. Choose another folder, or "
            "begin anew with --no-resume (resume=False)."
        )
    choices.restore({str(name): variable.values for name, variable in stored.items()})
    return [Figures(*row) for row in stored["figures"].values.tolist()]

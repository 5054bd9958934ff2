"""A learned diagnoser: identify the events in recordings with it, and keep it as a study folder."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from gridsieve.classifiers.scorers import SCORERS, Subspaces
from gridsieve.diagnosis.detector import Detector
from gridsieve.diagnosis.recogniser import Recogniser
from gridsieve.diagnosis.watch import Finding, Watch
from gridsieve.diagnosis.window import Window
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case
from gridsieve.measurements.recording import Archive, Recording, read_archive
from gridsieve.storage.studies import Files, Study, open_study, prefixed, write_study
from gridsieve.storage.tables import source_name

_KIND = "diagnosis"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Diagnoser:
    """Finds events in PMU measurements and names them. `learn` and `load` make one."""

    recognisers: dict[float, Recogniser]
    """By frames a second."""
    summary: dict[str, Any]
    """The content of summary.json: PMUs, events, settings and scores."""
    files: Files
    read_case: Callable[[], Case]

    def __repr__(self) -> str:
        return f"Diagnoser({self.summary['case']}, {len(self.events) - 1} events, {len(self.pmus)} PMUs)"

    @property
    def pmus(self) -> list[int]:
        """The buses that are measured, most useful first."""
        return self.summary["pmus"]

    @property
    def events(self) -> dict[str, list[int]]:
        """Each class with the buses where it happens. Normal operation is first."""
        return self.summary["events"]

    @property
    def rates(self) -> list[float]:
        """The frames a second that it has learned: its PMUs' own, and the usual slower ones."""
        return sorted(self.recognisers, reverse=True)

    @cached_property
    def case(self) -> Case:
        return self.read_case()

    def watch(self, rate: float | None = None) -> Watch:
        """Follow frames with a column for each of `pmus`, at one of `rates`: by default the first."""
        if rate is not None and rate not in self.rates:
            raise InputError(f"This diagnoser takes {listed(self.rates)} frames a second, not {rate:g}.")
        return Watch(self.recognisers[rate or self.rates[0]], self.events, self.pmus)

    def identify(
        self, recording: pd.DataFrame | str | Path, channels: str | Path | None = None
    ) -> pd.DataFrame:
        """A row for each event: its `time`, `event`, `probability`, the `pmus` it rests on, and a `reason`.

        `channels` is a channel map, for a recording with names and units of its own. `scenario` and
        `timestamp` are added where the recording has them. `attrs` holds the `seconds` that were searched,
        the `blind_seconds` among them in which too few PMUs gave good values, and the `rate` that was used.
        """
        archive = read_archive(recording, self.pmus, self.rates, channels)
        parts, rate, rows, blind = archive.recordings, archive.rate, [], 0
        for part in parts:
            watch = self.watch(rate)
            rows += [self._row(part, found) for found in watch.feed(part.phasors) + watch.finish()]
            blind += watch.blind_frames
        frames = sum(len(part.time) for part in parts)
        self._check_coverage(archive, frames, blind, source_name(recording))
        columns = [
            *["scenario"] * any(part.scenario is not None for part in parts),
            "time",
            *["timestamp"] * any(part.start is not None for part in parts),
            *("event", "probability", "pmus", "reason"),
        ]
        table = pd.DataFrame(rows, columns=columns).astype({"time": float, "probability": float})
        table.attrs.update(
            rate=rate,
            seconds=frames / rate,
            blind_seconds=blind / rate,
            unmodelled=self.summary["unmodelled"],
        )
        return table

    def _row(self, recording: Recording, found: Finding) -> dict[str, Any]:
        time = float(recording.time[found.frame])
        timestamp = recording.start and recording.start + timedelta(seconds=time)
        return vars(found) | {
            "scenario": recording.scenario,
            "time": time,
            "timestamp": timestamp,
            "pmus": [*found.pmus],
        }

    def _check_coverage(self, archive: Archive, frames: int, blind: int, source: str) -> None:
        """An empty answer must not be taken for a quiet grid where nothing could have been seen."""
        parts, window = archive.recordings, self.recognisers[archive.rate].detector.window
        shortest = window.guard + window.shortest_baseline + window.length
        if max(len(part.time) for part in parts) < shortest:
            raise InputError(
                f"{source} is too short: finding an event takes {shortest / window.rate:.2g} s of frames "
                "without a break, starting before it."
            )
        if frames - blind < shortest:
            raise InputError(
                f"{source} has good values from fewer than half of the study's PMUs, which are at bus "
                f"{listed(self.pmus, 20)}. Check the channel names, or learn a study for your own buses with "
                "--pmus-at."
            )
        if blind >= window.length:
            _log.warning(
                "%s has too few good values for %.3g s, in which an event can be missed.",
                source,
                blind / window.rate,
            )

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the study folder, whole or not at all."""
        arrays = {
            f"{number}_{name}": array
            for number, rate in enumerate(self.rates)
            for name, array in _arrays_of(self.recognisers[rate]).items()
        }
        write_study(path, _KIND, Study(self.summary, arrays, self.files), overwrite)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with open_study(path, _KIND) as study:
            rates = study.summary["rates"]
            recognisers = {rate: _recogniser_in(study, f"{number}_") for number, rate in enumerate(rates)}
            # The kernels do not check bounds.
            events, pmus = len(study.summary["events"]) - 1, len(study.summary["pmus"])
            for detector in (each.detector for each in recognisers.values()):
                if detector.templates.shape != (events, len(detector.window.edges) - 1, 2 * pmus):
                    raise InputError(
                        f"The summary and the model of {path} disagree. Copy or learn the study again."
                    )
            network, dynamics = (
                name and Path(path, "case", Path(name).name).absolute()
                for name in study.summary["case_files"]
            )
        return cls(recognisers, study.summary, study.files, partial(_read_case, network, dynamics))


def _arrays_of(recogniser: Recogniser) -> dict[str, Any]:
    detector, classifier = recogniser.detector, recogniser.classifier
    return {
        "templates": detector.templates,
        "temperatures": recogniser.temperatures,
        **{f"window_{name}": value for name, value in detector.window._asdict().items()},
        **prefixed("subspaces_", recogniser.subspaces),
        **({} if classifier is recogniser.subspaces else prefixed("classifier_", classifier)),
    }


def _recogniser_in(study: Study, prefix: str) -> Recogniser:
    subspaces, own = Subspaces(**study.fields(f"{prefix}subspaces_")), study.fields(f"{prefix}classifier_")
    return Recogniser(
        Detector(Window(**study.fields(f"{prefix}window_")), study.arrays[f"{prefix}templates"]),
        subspaces,
        SCORERS[study.summary["classifier"]](**own) if own else subspaces,
        tuple(study.arrays[f"{prefix}temperatures"]),
    )


def _read_case(network: Path, dynamics: Path | None) -> Case:
    from gridsieve.grid.loading import TYPICAL, load_case  # `identify` starts faster without the case readers

    return load_case(network, dynamics or TYPICAL)


def identify(
    study: Diagnoser | str | Path, recording: pd.DataFrame | str | Path, channels: str | Path | None = None
) -> pd.DataFrame:
    """Find the events in `recording` with a diagnoser or a study folder. See `Diagnoser.identify`."""
    return (study if isinstance(study, Diagnoser) else Diagnoser.load(study)).identify(recording, channels)

"""Follow a stream of frames, and say what happens in it. Recordings and live data both go through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gridsieve.diagnosis.recogniser import CUT_SHORT, SWINGING, TOO_FEW_PMUS, UNLIKE, Recogniser
from gridsieve.diagnosis.scanner import Scanner, Sighting, enough
from gridsieve.diagnosis.window import seen_by
from gridsieve.errors import InputError
from gridsieve.grid.case import Flags
from gridsieve.measurements.framing import Phasors

UNKNOWN = "unknown"
_FIRST_BINS = 3  # show where an event is. Later ones show the swings that it starts.
_REASONS = {
    UNLIKE: "it is unlike every trained event",
    CUT_SHORT: "the frames end too soon after it",
    TOO_FEW_PMUS: "fewer than half of the PMUs saw it",
    SWINGING: "no trained event stands out from the swings",
}


@dataclass(frozen=True)
class Finding:
    frame: int
    """The onset, counted from the first frame."""
    event: str
    probability: float | None
    """Among the trained events. None for `unknown`."""
    buses: tuple[int, ...]
    """Where the event is."""
    pmus: tuple[int, ...]
    """The buses whose PMUs the answer rests on."""
    reason: str
    """Why the event is unknown."""


class Watch:
    """Made by `Diagnoser.watch`. Its memory does not grow, and how frames are split makes no difference."""

    def __init__(self, recogniser: Recogniser, events: dict[str, list[int]], pmus: Sequence[int]) -> None:
        self._recogniser, self._scanner = recogniser, Scanner(recogniser.detector)
        self._events, self._pmus = list(events.items()), np.array(pmus)

    @property
    def usable(self) -> Flags:
        """For each PMU, whether it has given a good value lately."""
        return self._scanner.usable

    @property
    def blind_frames(self) -> int:
        """How many frames so far had good values from too few PMUs."""
        return self._scanner.blind_frames

    def feed(self, phasors: Phasors) -> list[Finding]:
        """Take the next [frame, pmu] in pu, with NaN for what is missing. Give what is then complete."""
        if np.ndim(phasors) != 2 or np.shape(phasors)[1] != len(self._pmus):
            raise InputError(
                f"Give frames with a column for each of {len(self._pmus)} PMUs, not {np.shape(phasors)}."
            )
        return self._findings(self._scanner.feed(phasors))

    def prepare(self) -> None:
        """Get ready for an answer from the PMUs that are usable now. The answer is the same without it."""
        if enough(self.usable):
            self._recogniser.prepare(self.usable)

    def finish(self) -> list[Finding]:
        """Give what is left when the frames end."""
        return self._findings(self._scanner.finish())

    def _findings(self, sightings: list[Sighting]) -> list[Finding]:
        findings = []
        for sighting, label, probability in zip(sightings, *self._recogniser.name(sightings), strict=True):
            pmus = tuple(self._pmus[sighting.usable].tolist())
            if label > 0:
                event, buses = self._events[label]
                findings.append(Finding(sighting.onset, event, float(probability), tuple(buses), pmus, ""))
            elif label < 0:
                reason = _REASONS[label] + self._whereabouts(sighting) * (label in (UNLIKE, SWINGING))
                findings.append(Finding(sighting.onset, UNKNOWN, None, (), pmus, reason))
        return findings

    def _whereabouts(self, sighting: Sighting) -> str:
        change = sighting.features if sighting.jump is None else seen_by(sighting.usable, sighting.jump)
        sizes = np.square(change.reshape(-1, len(self._pmus), 2)[:_FIRST_BINS]).sum(axis=(0, 2))
        return f"; the PMU at bus {self._pmus[sizes.argmax()]} moved most"

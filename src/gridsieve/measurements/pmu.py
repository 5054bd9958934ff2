"""A phasor measurement unit: its filter, its frames, its fixed errors and its noise."""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gridsieve.errors import InputError
from gridsieve.grid.case import Floats
from gridsieve.jobs.seeds import random_stream

Complex = TypeVar("Complex", np.complex64, np.complex128)

QUANTITIES = ("V", "angle", "freq")
SLOWEST_RATE, FASTEST_RATE, FASTEST_SAMPLING = 25, 120, 20_000
USUAL_RATES = (60.0, 50.0, 30.0, 25.0)
"""One frame a cycle and one every other, on grids of 60 and of 50 Hz."""
_TAPS = 15
MOST_VALUES = 200_000_000


@dataclass(frozen=True)
class PMU:
    rate: float = 60.0
    """Frames a second."""
    snr: float | None = 45.0
    """Decibels of the phasor over its complex noise. None for no noise."""
    window: float = 2.0
    """Cycles that the triangular filter spans. 2 is the P class of IEEE C37.118.1; 0 is an ideal PMU."""
    gain_error: float = 0.003
    angle_error: float = 0.2
    """Degrees. Each PMU's gain and angle are off by a fixed amount, drawn evenly within these bounds."""

    def __post_init__(self) -> None:
        if not SLOWEST_RATE <= self.rate <= FASTEST_SAMPLING:
            raise InputError(
                f"The rate must be from {SLOWEST_RATE} to {FASTEST_SAMPLING:,} a second, not {self.rate:g}."
            )
        if self.snr is not None and not 10 <= self.snr <= 200:
            raise InputError(f"The signal-to-noise ratio must be from 10 to 200 dB, not {self.snr:g}.")
        if not (0 <= self.window <= 12 and 0 <= self.gain_error < 1 and 0 <= self.angle_error <= 180):
            raise InputError(
                "The window must be from 0 to 12 cycles, and the fixed errors small and not negative."
            )

    @property
    def noise(self) -> float:
        """The root mean square of the noise, as a share of the phasor's magnitude."""
        return 0.0 if self.snr is None else 10 ** (-self.snr / 20)

    def filter(self, time: Floats, frames: Floats, nominal: float) -> csr_array:
        """[frame, sample]: the weights that give the phasor at `frames` from the true ones at `time`."""
        offsets = np.linspace(-1, 1, _TAPS + 2)[1:-1]
        weights = (1 - np.abs(offsets)) / (1 - np.abs(offsets)).sum()
        place = np.interp(frames[:, None] + offsets * self.window / (2 * nominal), time, np.arange(len(time)))
        before, beyond = place.astype(int), place % 1
        rows = np.broadcast_to(np.arange(len(frames))[:, None], place.shape).ravel()
        samples = np.concatenate([before.ravel(), np.minimum(before + 1, len(time) - 1).ravel()])
        shares = np.concatenate([(weights * (1 - beyond)).ravel(), (weights * beyond).ravel()])
        return csr_array((shares, (np.tile(rows, 2), samples)), shape=(len(frames), len(time)))

    def corrupt(self, phasors: NDArray[Complex], rng: np.random.Generator) -> NDArray[Complex]:
        """Add the fixed errors and the noise to `phasors[..., frame, pmu]`."""
        gain, angle = rng.uniform(-1, 1, (2, *phasors.shape[:-2], 1, phasors.shape[-1]))
        fixed = (1 + self.gain_error * gain) * np.exp(1j * math.radians(self.angle_error) * angle)
        noise = rng.standard_normal((*phasors.shape, 2), np.float32).view(np.complex64)[..., 0]
        return phasors * fixed.astype(phasors.dtype) * (1 + self.noise / math.sqrt(2) * noise)

    def channels(self, phasors: NDArray[Complex], nominal: float) -> Floats:
        """[..., frame, channel] in the order of `channel_names`, with angles wrapped as a PMU sends them.

        Frequency is the change of the measured angle over the frames on either side, so its noise matches.
        """
        angle = np.angle(phasors).astype(float)
        frequency = nominal + np.gradient(np.unwrap(angle, axis=-2), axis=-2) * (self.rate / (2 * math.pi))
        return np.concatenate([np.abs(phasors), np.degrees(angle), frequency], axis=-1)

    def record(self, trajectory: pd.DataFrame, *, nominal: float = 60.0, seed: int = 0) -> pd.DataFrame:
        """What these PMUs report at every bus of a table that `simulate` gave."""
        buses = [int(name[2:]) for name in trajectory.columns if name.startswith("V_")]
        magnitude, angle = (
            trajectory[[f"{kind}_{bus}" for bus in buses]].to_numpy() for kind in QUANTITIES[:2]
        )
        time = trajectory["time"].to_numpy()
        count = math.floor((time[-1] - time[0]) * self.rate + 1e-6) + 1
        if count * len(QUANTITIES) * len(buses) > MOST_VALUES:
            raise InputError(
                f"{count:,} frames of {len(buses):,} PMUs would pass the limit of {MOST_VALUES:,} values. "
                "Lower the rate, or take fewer buses or a shorter time."
            )
        frames = time[0] + np.arange(count) / self.rate
        if len(frames) < 2:
            raise InputError(
                f"The simulation is shorter than one frame at {self.rate:g} a second. Raise --until."
            )
        true = np.nan_to_num(magnitude * np.exp(1j * np.radians(angle)))
        phasors = self.corrupt(self.filter(time, frames, nominal) @ true, random_stream(seed))
        table = pd.DataFrame(self.channels(phasors, nominal), columns=channel_names(buses))
        return pd.concat([pd.DataFrame({"time": frames}), table], axis=1)


def channel_names(buses: list[int]) -> list[str]:
    return [f"{quantity}_{bus}" for quantity in QUANTITIES for bus in buses]


def with_channel_noise(
    channels: Floats, snr: float | None, rng: np.random.Generator, mean_square: Floats | None = None
) -> Floats:
    """White noise on each column, relative to that column's root mean square. The fault paper's noise.

    For a part of a table, give the `mean_square` of the whole.
    """
    if snr is None:
        return channels
    mean_square = np.square(channels).mean(axis=0) if mean_square is None else mean_square
    return channels + np.sqrt(mean_square) * 10 ** (-snr / 20) * rng.standard_normal(channels.shape)

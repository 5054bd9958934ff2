"""Reading recordings against pandas, and decoding C37.118 against tshark, on 118 PMUs. In CPU seconds."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsieve.measurements.c37118.configuration import pack_configuration
from gridsieve.measurements.c37118.frames import Kind
from gridsieve.measurements.c37118.session import Session
from gridsieve.measurements.playback import Playback
from gridsieve.measurements.pmu import channel_names
from gridsieve.measurements.recording import read_archive
from gridsieve.storage.tables import write_table

Row = dict[str, Any]
BUSES, RATE = list(range(1, 119)), 60


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and of those that it starts."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def quiet_table(minutes: int) -> pd.DataFrame:
    frames = minutes * 60 * RATE
    noise = np.random.default_rng(0).normal(0, 0.004, (frames, 3 * len(BUSES)))
    table = pd.DataFrame((np.repeat([1, 20, 60], len(BUSES)) + noise).round(5), columns=channel_names(BUSES))
    return pd.concat([pd.DataFrame({"time": (np.arange(frames) / RATE).round(4)}), table], axis=1)


def with_pandas(path: Path, engine: Any) -> object:
    """The least that gives phasors: no units, no gaps and no order are seen to."""
    sizes, angles = ([f"{quantity}_{bus}" for bus in BUSES] for quantity in ("V", "angle"))
    table = pd.read_csv(path, usecols=["time", *sizes, *angles], engine=engine)
    return table[sizes].to_numpy() * np.exp(1j * np.radians(table[angles].to_numpy()))


def reading_rows(folder: Path, minutes: int) -> list[Row]:
    path = folder / "recording.csv"
    write_table(quiet_table(minutes), path)
    ours = cpu_seconds(lambda: read_archive(path, BUSES, [RATE]))
    return [
        {
            "job": f"Read {minutes} minutes of 118 PMUs from CSV",
            "peer": f"pandas ({engine} engine)",
            "ours_s": ours,
            "peer_s": cpu_seconds(partial(with_pandas, path, engine)),
            "note": "pandas only parses the needed columns and forms phasors",
        }
        for engine in ("c", "pyarrow")
    ]


def decoding_row(folder: Path) -> Row:
    playback = Playback(read_archive(quiet_table(2)), data_format="float-polar")
    frames = [*pack_configuration(playback.configuration, Kind.CONFIGURATION_2, 0), *playback.frames()]
    dump, capture = folder / "frames.txt", folder / "frames.pcap"
    dump.write_text("".join(f"000000 {frame.hex(' ')}\n" for frame in frames))
    quietly = partial(subprocess.run, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    quietly(["text2pcap", "-u", "4713,50000", dump, capture])
    session = Session()
    return {
        "job": f"Decode {len(frames) - 1:,} frames of 118 PMUs",
        "peer": "tshark",
        "ours_s": cpu_seconds(lambda: [session.feed(frame) for frame in frames]),
        "peer_s": cpu_seconds(lambda: quietly(["tshark", "-r", capture, "-Tfields", "-esynphasor.phasor"])),
        "note": "one frame at a time, as they come live",
    }


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [*reading_rows(Path(folder), minutes=20), decoding_row(Path(folder))]


if __name__ == "__main__":
    print(pd.DataFrame(run()).to_string(index=False))

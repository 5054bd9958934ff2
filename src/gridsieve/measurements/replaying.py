"""Serve a recording, or events simulated on a case, as a C37.118 stream."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from gridsieve.dynamics.settings import SimulationOptions
from gridsieve.errors import InputError
from gridsieve.grid.case import Case
from gridsieve.grid.loading import load_case
from gridsieve.measurements.address import LOOPBACK, Address
from gridsieve.measurements.playback import Playback, simulated_archive
from gridsieve.measurements.pmu import PMU
from gridsieve.measurements.recording import read_archive
from gridsieve.measurements.server import ReplayServer

_log = logging.getLogger(__name__)


def replay(
    source: pd.DataFrame | Case | str | Path,
    port: int = 4712,
    *,
    events: str | Sequence[str] = (),
    host: str = LOOPBACK,
    udp: bool = False,
    speed: float = 1.0,
    loop: bool = False,
    buses: list[int] | None = None,
    rate: float | None = None,
    channels: str | Path | None = None,
    stream_id: int = 1,
    data_format: str = "float-rectangular",
    dyr: str | Path | None = None,
    snr: float | None = PMU.snr,
    seed: int = 0,
    **options: Unpack[SimulationOptions],
) -> None:
    """Serve `source` until a client has had all of it or, with `loop`, for ever.

    `source` is a recording or, with `events`, a case. Each item of `events` is a scenario of its own.
    """
    if isinstance(source, Case) or (events and not isinstance(source, pd.DataFrame)):
        case = load_case(source, dyr)
        archive = simulated_archive(
            case, events or "", PMU(rate or case.frequency, snr), buses, seed, **options
        )
    elif not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in ("", ".raw", ".m"):
        raise InputError(f"{source} is no recording. To serve a case, give events to simulate with --events.")
    else:
        archive = read_archive(source, buses, [rate] if rate else [], channels)
    playback = Playback(archive, stream_id=stream_id, data_format=data_format, loop=loop)
    server = ReplayServer(playback, Address(host, port, udp), speed)
    _log.info(
        "Serving %d PMUs at %g frames a second on %s (%s).",
        *(len(archive.buses), archive.rate, server.address, "UDP" if udp else "TCP"),
    )
    try:
        server.serve()
    finally:
        server.stop()

"""Watch a live C37.118 stream: log its events, and show them on a page."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from gridsieve.diagnosis.diagnoser import Diagnoser
from gridsieve.diagnosis.live_server import serving_page
from gridsieve.diagnosis.monitor_log import EventLog
from gridsieve.diagnosis.monitor_state import Event, Monitor
from gridsieve.errors import InputError
from gridsieve.measurements.address import LOOPBACK, Address
from gridsieve.measurements.channels import read_map
from gridsieve.measurements.client import Client
from gridsieve.measurements.playback import Playback, simulated_archive
from gridsieve.measurements.pmu import PMU
from gridsieve.measurements.server import ReplayServer
from gridsieve.measurements.stream import PhasorStream

_log = logging.getLogger(__name__)


def monitor(
    study: Diagnoser | str | Path,
    pdc: str | None = None,
    *,
    udp: bool = False,
    stream_id: int = 1,
    channels: str | Path | None = None,
    simulate: str | Sequence[str] = (),
    log: str | Path | None = None,
    host: str = LOOPBACK,
    port: int = 0,
    on_event: Callable[[Event], None] | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Watch the stream at `pdc` (`HOST:PORT`) until `stop` is set, or for ever.

    Each event is appended to `log`, shown on the page at `host` and `port` (0 takes a free one) and passed
    to `on_event`. Instead of `pdc`, `simulate` plays these scenarios on the study's case, round and round.
    """
    if bool(pdc) == bool(simulate):
        raise InputError("Give either the stream's address with --pdc, or events to play with --simulate.")
    diagnoser = study if isinstance(study, Diagnoser) else Diagnoser.load(study)
    mapped = read_map(channels) if channels else None
    with ExitStack() as stack:
        address = Address.parse(pdc, udp) if pdc else stack.enter_context(_simulating(diagnoser, simulate))
        source = str(address) if pdc else "simulation"
        client = stack.enter_context(closing(Client(address, stream_id)))
        stream = PhasorStream(client, diagnoser.pmus, diagnoser.rates, mapped)
        watching = Monitor(diagnoser, stream, source, EventLog(Path(log)) if log else None, on_event)
        url = stack.enter_context(serving_page(watching, diagnoser, source, Address(host, port)))
        _log.info("The live page is at %s", url)
        stack.callback(watching.finish)
        while not (stop and stop.is_set()):
            watching.step()


@contextmanager
def _simulating(diagnoser: Diagnoser, scenarios: str | Sequence[str]) -> Iterator[Address]:
    case, settings = diagnoser.case, diagnoser.summary["settings"]
    archive = simulated_archive(
        case,
        scenarios,
        PMU(**settings["pmu"]),
        diagnoser.pmus,
        loads=settings["loads"],
        step=settings["step"],
        out=settings["out"],
        allow_unmodelled=bool(diagnoser.summary["unmodelled"]),
    )
    server = ReplayServer(Playback(archive, loop=True), Address(LOOPBACK, 0))
    threading.Thread(target=server.serve, daemon=True).start()
    try:
        yield server.address
    finally:
        server.stop()

"""The commands for users' own measurements and for live streams."""

import json
import re
import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gridsieve.cli.options import (
    Dyr,
    Json,
    Models,
    OutputTable,
    Seed,
    declare_models,
    modelling,
    show,
    with_options,
)
from gridsieve.errors import InputError

Pdc = Annotated[str | None, Option(metavar="HOST:PORT", help="The PMU or data concentrator to connect to.")]
Udp = Annotated[bool, Option("--udp", help="Use UDP instead of TCP.")]
StreamId = Annotated[int, Option("--id", min=1, max=65534, metavar="N", help="The stream's IDCODE.")]
Channels = Annotated[
    Path | None, Option(metavar="FILE", help="A channel map, for names and units other than ours.")
]
Host = Annotated[
    str, Option(metavar="ADDRESS", help="Where to listen. By default only this machine can connect.")
]


def described(event: Mapping[Any, Any]) -> str:
    verdict = event["reason"] or f"probability {event['probability']:.3f}"
    return f"{event['event']}  ({len(event['pmus'])} PMUs; {verdict})"


def channels(
    output: OutputTable,
    recording: Annotated[
        Path | None, Argument(metavar="RECORDING", help="A CSV, Parquet, xlsx or COMTRADE file.")
    ] = None,
    pdc: Pdc = None,
    udp: Udp = False,
    stream_id: StreamId = 1,
    case: Annotated[
        str | None,
        Option("--case", metavar="CASE", help="Take bus names and nominal voltages from this grid."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a map that is already there.")] = False,
    as_json: Json = False,
) -> None:
    """Draft the map that ties a recording's or a stream's channels to buses."""
    from gridsieve.measurements.drafting import draft_channels
    from gridsieve.storage.tables import check_table_path, write_table

    check_table_path(output, inputs=[recording])
    if output.exists() and not overwrite:
        raise InputError(
            f"{output} exists, and may hold your edits. Choose another name, or add --overwrite."
        )
    draft = draft_channels(recording, pdc=pdc, udp=udp, stream_id=stream_id, case=case)
    write_table(draft, output)
    noted = int((draft["note"] != "").sum())
    text = f"{len(draft)} channels, of which {noted} have a note to act on. Then use --channels {output}."
    show(as_json, {"channels": json.loads(draft.to_json(orient="records"))}, text)


def monitor(
    study: Annotated[Path, Argument(metavar="STUDY", help="A folder that `learn` wrote.")],
    pdc: Pdc = None,
    udp: Udp = False,
    stream_id: StreamId = 1,
    channels: Channels = None,
    simulate: Annotated[
        list[str] | None,
        Option(
            metavar="EVENTS", help="Instead of --pdc, play these on the study's case. Repeat for several."
        ),
    ] = None,
    models: Models = None,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Append events here. By default events.jsonl, with --pdc.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Annotated[
        int,
        Option(
            "--port",
            min=0,
            max=65535,
            metavar="PORT",
            show_default="a free one",
            help="The live page's port.",
        ),
    ] = 0,
    as_json: Annotated[bool, Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Watch a C37.118 stream: log its events, and show them on a live page. Ctrl-C stops."""
    from gridsieve.diagnosis import monitoring

    def announce(event: dict[str, Any]) -> None:
        print(json.dumps(event) if as_json else f"{event['timestamp']}  {described(event)}", flush=True)

    def wind_down(number: int, _: object) -> None:
        """Stopping between frames lets an event that is under way reach the log. A second signal kills."""
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    declare_models(models)
    stop = threading.Event()
    signal.signal(signal.SIGINT, wind_down)
    signal.signal(signal.SIGTERM, wind_down)
    monitoring.monitor(
        study,
        pdc,
        udp=udp,
        stream_id=stream_id,
        channels=channels,
        simulate=simulate or (),
        log=log or (pdc and "events.jsonl"),
        host=host,
        port=port,
        on_event=announce,
        stop=stop,
    )


@with_options("model", modelling)
def replay(
    source: Annotated[str, Argument(metavar="RECORDING", help="A recording or, with --events, a case.")],
    model: Any,
    port: Annotated[
        int, Option("--port", min=0, max=65535, metavar="PORT", help="The port to listen on.")
    ] = 4712,
    host: Host = "127.0.0.1",
    udp: Udp = False,
    stream_id: StreamId = 1,
    speed: Annotated[
        float, Option(metavar="X", help="Times real time. inf is as fast as the client reads.")
    ] = 1,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, instead of stopping.")] = False,
    channels: Channels = None,
    buses: Annotated[
        str | None, Option("--buses", metavar="BUSES", help="Serve only these, such as 12,49,80.")
    ] = None,
    rate: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Frames a second. By default the recording's, or one a cycle."),
    ] = None,
    data_format: Annotated[
        str, Option("--format", metavar="NAME", help="float or integer, then -rectangular or -polar.")
    ] = "float-rectangular",
    events: Annotated[
        list[str] | None,
        Option("--events", "-e", metavar="EVENTS", help="Simulate these on the case. Repeat for several."),
    ] = None,
    dyr: Dyr = None,
    snr: Annotated[float, Option(metavar="DB", help="Signal-to-noise ratio of simulated PMUs.")] = 45.0,
    seed: Seed = 0,
) -> None:
    """Serve a recording, or simulated events, as a C37.118 stream."""
    from gridsieve.measurements import replaying

    if buses and not re.fullmatch(r"[\d\s,;]+", buses):
        raise InputError(f"--buses takes bus numbers, such as 12,49,80, not {buses!r}.")
    with suppress(KeyboardInterrupt):
        replaying.replay(
            source,
            port,
            events=events or (),
            host=host,
            udp=udp,
            speed=speed,
            loop=loop,
            buses=list(dict.fromkeys(map(int, re.findall(r"\d+", buses or "")))) or None,
            rate=rate,
            channels=channels,
            stream_id=stream_id,
            data_format=data_format,
            dyr=dyr,
            snr=snr,
            seed=seed,
            **model,
        )

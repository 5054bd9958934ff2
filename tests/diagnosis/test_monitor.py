import http.client
import json
import logging
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat
from typer.testing import CliRunner

from gridsieve import PMU, simulate
from gridsieve.cli.commands import app
from gridsieve.diagnosis.monitor_log import EventLog
from gridsieve.diagnosis.monitoring import monitor
from gridsieve.errors import GridsieveError, InputError
from gridsieve.measurements.c37118.configuration import pack_configuration
from gridsieve.measurements.c37118.frames import Command, Kind
from gridsieve.measurements.playback import Playback
from gridsieve.measurements.recording import read_archive
from tests.browser import open_page
from tests.measurements.signals import replaying, scripted

EVENTS = ["trip load 8", "fault bus 38"]
MARKUP = "<img src=x onerror=alert(1)></td><b>"


@pytest.fixture(scope="module")
def recording():
    """Two events at 120 frames a second, with lost frames."""
    trajectory = simulate("ieee39", "trip load 8 at 2s; fault bus 38 for 4cy at 12s", until=14)
    return PMU(rate=120).record(trajectory).drop(range(7, 1600, 45))


def until(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("it never happened")


@contextmanager
def monitoring(caplog, study, *arguments, **options):
    """Yield the page's URL and the list to which events are added."""
    caplog.set_level(logging.INFO, "gridsieve")
    stop, events = threading.Event(), []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(monitor, study, *arguments, on_event=events.append, stop=stop, **options)
        try:
            yield until(lambda: running.done() or re.search(r"http://\S+", caplog.text))[0], events
        finally:
            stop.set()
            running.result()


def get(url, path, **headers):
    link = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    link.request("GET", path, headers=headers)
    with link.getresponse() as response:
        return response.status, response.read()


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def opening(playback, kind=Kind.CONFIGURATION_2, **changes):
    configuration = pack_configuration(replace(playback.configuration, **changes), kind, 0)
    return [Command.SEND_CONFIGURATION_2, *configuration, Command.START]


@pytest.mark.parametrize(("udp", "every"), [(False, 1), (True, 1), (False, 4)])
def test_live_and_offline_give_the_same_events(diagnoser, recording, tmp_path, caplog, udp, every):
    recording = recording[recording.index % every == 0]
    offline, log = diagnoser.identify(recording), tmp_path / "new" / "events.jsonl"
    with (
        replaying(read_archive(recording, diagnoser.pmus), udp, speed=20) as address,
        monitoring(caplog, diagnoser, str(address), udp=udp, log=log) as (_, events),
    ):
        until(lambda: len(events) == len(offline))
    live = pd.DataFrame(logged(log))
    assert logged(log) == events
    assert live["event"].tolist() == EVENTS
    pd.testing.assert_frame_equal(live[offline.columns], offline, atol=1e-4)


def test_no_fault_of_the_server_stops_the_monitor_or_loses_an_event(diagnoser, recording, tmp_path, caplog):
    playback = Playback(read_archive(recording, diagnoser.pmus))
    frames, log = list(playback.frames()), tmp_path / "events.jsonl"
    log.write_text('{"event": "earlier"}\n{"event": "cut by a cra')
    strangers = tuple(replace(station, name="Elsewhere") for station in playback.configuration.stations)
    rubbish = [b"\xaa\x01\xff\xff" + bytes(70_000), np.random.default_rng(0).bytes(5000), frames[99][:-9]]
    with (
        scripted(
            [*opening(playback), *frames[:100], *rubbish, *frames[100:400], frames[400][:30]],
            [*opening(playback, stations=strangers), *frames[500:600]],
            [*opening(playback), *frames[1200:]],
        ) as address,
        monitoring(caplog, diagnoser, str(address), log=log) as (_, events),
    ):
        until(lambda: len(events) == 2)
    earlier, _, *lines = log.read_text().splitlines()
    assert [json.loads(line)["event"] for line in (earlier, *lines)] == ["earlier", *EVENTS]
    assert "changed its configuration" in caplog.text


def test_an_event_that_is_under_way_at_the_stop_is_logged(diagnoser, recording, tmp_path, caplog):
    with (
        replaying(read_archive(recording[recording["time"] < 2.3], diagnoser.pmus)) as address,
        monitoring(caplog, diagnoser, str(address), log=tmp_path / "events.jsonl"),
    ):
        until(lambda: "closed the connection" in caplog.text)
    (event,) = logged(tmp_path / "events.jsonl")
    assert event["time"] == pytest.approx(2, abs=0.06)


def test_real_noise_gaps_and_an_oscillation_raise_no_trained_event(diagnoser, reference_data):
    export = loadmat(reference_data / "recordings/pmu-isone-case3/case3row.mat")["num"]
    real = export[:, 2::5] * np.exp(1j * np.radians(export[:, 3::5]))
    watch = diagnoser.watch()
    findings = watch.feed((real / real[0])[:, :34:3].astype(np.complex64)) + watch.finish()
    assert {found.event for found in findings} <= {"unknown"}


def test_events_wait_while_the_log_cannot_be_written(tmp_path):
    path = tmp_path / "events.jsonl"
    log = EventLog(path)
    path.unlink()
    path.mkdir()
    log.append({"event": 1})
    assert "Cannot write" in log.problem
    with pytest.raises(GridsieveError, match="Cannot write"):
        EventLog(path)
    path.rmdir()
    log.append({"event": 2})
    assert (logged(path), log.problem) == ([{"event": 1}, {"event": 2}], "")


def test_a_saved_study_plays_simulated_events_to_a_page_that_other_sites_cannot_read(
    diagnoser, tmp_path, caplog
):
    diagnoser.save(tmp_path / "study")
    with monitoring(caplog, tmp_path / "study", simulate="trip load 8") as (url, events):
        assert url.startswith("http://127.0.0.1:")
        names = ["localhost:1", "[::1]", "rebound.example", "localhost.rebound.example", ""]
        assert [get(url, "/state", Host=name)[0] for name in names] == [200, 200, 403, 403, 403]
        assert get(url, "/../summary.json")[0] == get(url, "/traces/9")[0] == 404
        until(lambda: events)
    assert (events[0]["event"], events[0]["source"]) == ("trip load 8", "simulation")


def test_a_browser_sees_an_event_appear(diagnoser, recording, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("gridsieve.measurements.client.PATIENCE", 120)
    archive = read_archive(recording, diagnoser.pmus)
    archive.recordings[0].phasors[:, 1] = np.nan
    playback = Playback(archive)
    frames, stations = list(playback.frames()), playback.configuration.stations
    # The map finds the first station under a name that would be markup.
    rows = [
        f'"{MARKUP if bus == diagnoser.pmus[0] else f"Bus {bus}"} V pu",{bus},phasor,pu'
        for bus in diagnoser.pmus
    ]
    (tmp_path / "map.csv").write_text("\n".join(["channel,bus,quantity,unit", *rows]))
    renamed = (replace(stations[0], name=MARKUP), *stations[1:])
    page_is_open = threading.Event()
    script = [*opening(playback, Kind.CONFIGURATION_3, stations=renamed), page_is_open, *frames]
    (tmp_path / "blank.html").write_text("")
    with (
        open_page(tmp_path / "blank.html") as page,
        scripted(script) as address,
        monitoring(caplog, diagnoser, str(address), channels=tmp_path / "map.csv") as (url, _),
    ):
        page.unroute_all()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        page.get_by_role("cell", name=MARKUP).wait_for()
        assert page.inner_text("#headline") == "No event so far"
        assert page.locator("#health img, #health b").count() == 0
        page_is_open.set()
        page.get_by_role("heading", name=EVENTS[1]).wait_for()
        page.get_by_role("cell", name=EVENTS[0]).click()
        assert page.inner_text("#headline") == EVENTS[0]
        assert "11 of 12 PMUs" in page.inner_text("#details")
        page.locator("#angle .scatterlayer .trace").nth(5).wait_for()
        marked = "document.getElementById('network').data.find((trace) => trace.name === 'Event').x"
        assert page.evaluate(marked) == page.evaluate("[setup.places[8][0]]")
        assert all(request.startswith(url) for request in requests)
        page.goto("about:blank")


def test_the_commands_draft_a_map_replay_through_it_and_monitor(
    diagnoser, recording, tmp_path, monkeypatch, caplog
):
    runner = CliRunner()
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "gridsieve")
    diagnoser.save("study")
    export = {"Timestamp": datetime(2024, 1, 1) + pd.to_timedelta(recording["time"], unit="s")}
    for bus in diagnoser.pmus:
        export[f"Bus {bus} Vmag (kV)"] = recording[f"V_{bus}"] * 345
        export[f"Bus {bus} Vang (rad)"] = np.radians(recording[f"angle_{bus}"])
    pd.DataFrame(export).to_csv("export.csv", index=False)
    draft = ["diagnosis", "channels", "export.csv", "-o", "map.csv"]
    assert "24 channels" in runner.invoke(app, draft).output
    assert isinstance(runner.invoke(app, draft).exception, InputError)

    handlers = {}
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    with ThreadPoolExecutor(2) as pool:
        serving = ["replay", "export.csv", "--channels", "map.csv", "--port", "0", "--speed", "inf"]
        replayed = pool.submit(app, serving, standalone_mode=False)
        address = until(lambda: replayed.done() or re.search(r"on (\S+) \(TCP", caplog.text))[1]
        pool.submit(replayed.result).add_done_callback(
            lambda _: handlers[signal.SIGTERM](signal.SIGTERM, None)
        )
        lines = runner.invoke(
            app, ["diagnosis", "monitor", "study", "--pdc", address, "--json"]
        ).stdout.splitlines()
    assert list(map(json.loads, lines)) == logged(tmp_path / "events.jsonl")
    found = [(event["event"], event["timestamp"][:16]) for event in map(json.loads, lines)]
    assert found == [(event, "2024-01-01T00:00") for event in EVENTS]

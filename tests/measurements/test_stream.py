from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridsieve import load_case, replay
from gridsieve.errors import InputError
from gridsieve.measurements import client
from gridsieve.measurements.address import LOOPBACK, Address
from gridsieve.measurements.c37118.configuration import (
    Configuration,
    Format,
    Phasor,
    Station,
    pack_configuration,
)
from gridsieve.measurements.c37118.data import Codec, Data
from gridsieve.measurements.c37118.frames import Command, Kind
from gridsieve.measurements.channels import read_map
from gridsieve.measurements.drafting import draft_channels
from gridsieve.measurements.ordering import Orderer
from gridsieve.measurements.playback import FORMATS, Playback
from gridsieve.measurements.recording import Archive
from gridsieve.measurements.stream import PhasorStream
from gridsieve.storage.tables import write_table
from tests.measurements.signals import BUSES, archive_of, replaying, scripted, true_phasors

ASKED, STARTED = Command.SEND_CONFIGURATION_2, Command.START


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "_RETRY", 0.2)


def receive(address, frames, buses=BUSES, rate=60, mapped=None):
    """The first `frames` frames, as unbroken runs."""
    runs = []
    with closing(client.Client(address)) as link:
        stream = PhasorStream(link, buses, [rate], mapped)
        for _ in range(frames + 200):
            for batch in stream.poll():
                runs += [[]] * (batch.start is not None)
                runs[-1] += list(batch.phasors)
            if sum(map(len, runs)) >= frames:
                break
    return [np.array(run) for run in runs]


def frames_of(playback):
    return *pack_configuration(playback.configuration, Kind.CONFIGURATION_2, 0), list(playback.frames())


@pytest.mark.parametrize("udp", [False, True])
@pytest.mark.parametrize("data_format", FORMATS)
def test_a_replay_arrives_as_it_was_recorded(udp, data_format):
    phasors = true_phasors()
    phasors[5] = phasors[9, 1] = np.nan
    with replaying(archive_of(phasors), udp, data_format=data_format) as address:
        (run,) = receive(address, 120, [3, 99, 16])
    np.testing.assert_allclose(run[:, [2, 0]], phasors, atol=1e-4 if "integer" in data_format else 1e-6)
    assert np.isnan(run[:, 1]).all()


def test_a_faster_stream_is_thinned_and_each_recording_starts_anew():
    (recording,) = archive_of(true_phasors(240, 120), rate=120).recordings
    with replaying(Archive(BUSES, 120, [recording] * 2)) as address:
        np.testing.assert_allclose(receive(address, 240), [true_phasors()] * 2, atol=1e-6)


def test_frame_3_is_asked_for_when_frame_2_cannot_hold_the_pmus():
    phasors = true_phasors(3, pmus=1400)
    with replaying(archive_of(phasors, list(range(1400)))) as address:
        np.testing.assert_allclose(receive(address, 3, [1399, 2]), [phasors[:, [1399, 2]]], atol=1e-6)


def test_the_client_gets_over_rubbish_a_lost_server_and_a_changed_configuration():
    phasors = true_phasors()
    configuration, frames = frames_of(Playback(archive_of(phasors)))
    changed, others = frames_of(
        Playback(archive_of(phasors[:, ::-1], BUSES[::-1]), data_format="integer-polar")
    )
    spoiled = [*frames[:10], frames[10][:-3], b"\xaa\x01\xff\xff", frames[12], frames[11], *frames[11:40]]
    with scripted(
        [ASKED, configuration, STARTED, *spoiled, frames[40][:20]],
        [],
        [ASKED, configuration, STARTED, *frames[50:80], *others[80:], ASKED, changed],
    ) as address:
        before, after = receive(address, 120)
    phasors[10] = phasors[40:50] = np.nan
    np.testing.assert_allclose(before, phasors[:80], atol=1e-6)
    np.testing.assert_allclose(after, phasors[80:], atol=1e-4)


def test_a_utilitys_stream_through_its_drafted_map(tmp_path):
    phasors = (*(Phasor(f"V{phase}") for phase in "ABC"), Phasor("IA", is_current=True))
    configuration = Configuration(1, (Station("BUS 16", 1, Format(3), phasors),), 60)
    true = true_phasors()[:, :1]
    status = np.zeros((120, 1), np.uint16)
    status[[4, 8], 0] = 0x2000, 0x8000
    data = Data(np.arange(120), status, true * 345e3 / 3**0.5 * np.exp(-2j * np.pi / 3 * np.arange(4)))
    script = [ASKED, *pack_configuration(configuration, Kind.CONFIGURATION_2, 0), STARTED]
    script.append(b"".join(Codec(configuration).encode(data, np.zeros((120, 1)))))
    with scripted(script[:2], script, script) as address:
        with pytest.raises(InputError, match=r"'BUS 16 VA'.*diagnosis channels"):
            receive(address, 120, [16])
        write_table(draft_channels(pdc=str(address), case=load_case("ieee39")), tmp_path / "map.csv")
        runs = receive(address, 120, [16], mapped=read_map(tmp_path / "map.csv"))
    true[[4, 8]] = np.nan
    np.testing.assert_allclose(runs, [true], atol=1e-5)


def ordered(counts, size=1):
    orderer, counts = Orderer(60), np.array(counts)
    batches = np.split(counts, range(size, len(counts), size))
    runs = [run for batch in batches for run in orderer.feed(batch, batch[:, None].astype(np.complex64))]
    return {
        first + at: frame[0].real
        for first, frames in runs + orderer.flush()
        for at, frame in enumerate(frames)
    }


@given(st.integers(0, 2**32 - 1), st.integers(1, 50))
def test_frames_that_are_late_repeated_or_lost_are_put_in_order(seed, size):
    rng = np.random.default_rng(seed)
    sent = rng.integers(1, 200, 400)
    counts = [0, *sent[np.argsort(sent + rng.uniform(0, 10, 400))]]
    settled = ordered(counts, size)
    assert list(settled) == list(range(max(counts) + 1))
    assert [value for value in settled.values() if not np.isnan(value)] == sorted(set(counts))


@pytest.mark.parametrize("jump", [10**6, -(10**6)])
def test_one_wild_time_is_dropped_and_a_lasting_jump_is_followed(jump):
    assert list(ordered([0, 1, jump, 2, 3])) == [0, 1, 2, 3]
    assert list(ordered([0, 1, *range(jump, jump + 30)])) == [0, 1, *range(jump, jump + 30)]


def test_a_frame_in_order_does_not_wait():
    assert len(Orderer(60).feed(np.array([5]), np.ones((1, 2), np.complex64))) == 1


@pytest.mark.parametrize(
    "text", ["", "host", ":4712", "host:0", "host:70000", "tcp://host:1", "a..b:1", "a@b:1"]
)
def test_what_is_no_address_is_refused(text):
    with pytest.raises(InputError, match="HOST:PORT"):
        Address.parse(text)


def test_addresses_and_a_port_in_use():
    assert [str(Address.parse(text)) for text in ("[::1]:4712", "pdc:1")] == ["[::1]:4712", "pdc:1"]
    with Address(LOOPBACK, 0).listen() as taken, pytest.raises(InputError, match="another port"):
        Address(*taken.getsockname()).listen()


def test_a_case_without_events_is_no_recording():
    with pytest.raises(InputError, match="--events"):
        replay("ieee39", 0)

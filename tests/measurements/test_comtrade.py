from datetime import datetime

import numpy as np
import pytest

from gridsieve.errors import InputError
from gridsieve.measurements.drafting import draft_channels
from gridsieve.measurements.recording import read_archive
from gridsieve.storage.tables import write_table
from tests.measurements.signals import true_phasors


def record(folder, lines, values, time):
    """Save an ASCII record that goes by its timestamps, and its map for bus 16 at 200 kV."""
    settings = ["Station,relay,1999", f"{len(lines)},{len(lines)}A,0D"]
    settings += [f"{number},{line}" for number, line in enumerate(lines, 1)]
    settings += ["60", "0", f"0,{len(time)}", *["31/12/2024,10:00:00.250000"] * 2, "ASCII", "1"]
    (folder / "record.cfg").write_text("\n".join(settings))
    np.savetxt(folder / "record.DAT", np.c_[np.arange(len(time)) + 1, time * 1e6, values], "%.10g", ",")
    write_table(draft_channels(folder / "record.cfg").assign(bus=16, base=200), folder / "map.csv")
    return folder / "record.cfg"


def waveform_record(folder, time, extra=0.0):
    # Secondary values, with phase B sampled 200 microseconds late.
    lines = [f"V{phase},{phase},,kV,1,0,{200 * (phase == 'B')},-9,9,2000,1,S" for phase in "ABC"]
    moment = time[:, None] + [0, 200e-6, 0]
    angle = 2 * np.pi * (60.1 * moment - np.arange(3) / 3) + 0.5
    size = np.where(moment < 0.5, 1.0, 0.9)
    return record(
        folder, lines, 0.1 * (np.sqrt(2) * size * np.cos(angle) + extra * (1 + np.cos(5 * angle))), time
    )


@pytest.mark.parametrize(
    ("time", "extra"),
    [(np.arange(1920) / 1920, 0.1), (np.r_[np.arange(0, 0.3, 1 / 4000), np.arange(0.3, 1, 1 / 500)], 0)],
    ids=["offset and harmonic", "two rates"],
)
def test_phasors_are_estimated_from_waveforms(tmp_path, time, extra):
    (recording,) = read_archive(
        waveform_record(tmp_path, time, extra), [16], [60], tmp_path / "map.csv"
    ).recordings
    true = np.where(recording.time < 0.5, 1.0, 0.9) * np.exp(1j * (2 * np.pi * 0.1 * recording.time + 0.5))
    is_steady = np.abs(recording.time - 0.5) > 0.01
    np.testing.assert_allclose(recording.phasors[is_steady, 0], true[is_steady], atol=5e-4)
    assert len(true) >= 58
    assert recording.start == datetime(2024, 12, 31, 10, 0, 0, 250_000)


def test_a_record_of_phasors(tmp_path):
    true = true_phasors()[:, 0]
    lines = ["North:V1,+m,,kV,1,0,0,-9,9,1,1,P", "North:V1,+a,,rad,1,0,0,-9,9,1,1,P"]
    path = record(tmp_path, lines, np.c_[200 * np.abs(true), np.angle(true)], np.arange(120) / 60)
    (recording,) = read_archive(path, [16], [60], tmp_path / "map.csv").recordings
    np.testing.assert_allclose(recording.phasors[:, 0], true, atol=2e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("\n".join(path.read_text().split("\n")[:200])), "data end"),
        (lambda path: path.write_text("1,0,x,y,z"), "cannot be read as COMTRADE"),
        (lambda path: path.unlink(), r"needs record\.dat beside it"),
    ],
)
def test_a_damaged_record_is_refused(tmp_path, spoil, message):
    path = waveform_record(tmp_path, np.arange(300) / 960)
    spoil(tmp_path / "record.DAT")
    with pytest.raises(InputError, match=message):
        read_archive(path, channels=tmp_path / "map.csv")


def test_every_sample_record_is_read_or_refused_with_the_cause(reference_data):
    read, causes = [], ("speaks of a voltage", "beside it", "too few for two frames")
    for path in sorted((reference_data / "recordings").glob("comtrade-*/*.[cC][fF][gGfF]")):
        try:
            draft_channels(path)
            read.append(path.stem)
        except InputError as error:
            assert any(cause in str(error) for cause in causes), error
    assert read == ["keating_1999", "1", "3", "4", "5"]


def test_our_estimate_agrees_with_a_relays_own(tmp_path, reference_data):
    path = reference_data / "recordings/comtrade-wisp/3.cfg"
    draft = draft_channels(path).head(9).assign(bus=[1] * 3 + [2] * 6, base=[195e3] * 3 + [195] * 6)
    write_table(draft, tmp_path / "map.csv")
    ours, relays = np.abs(read_archive(path, channels=tmp_path / "map.csv").recordings[0].phasors[2:22].T)
    # The RMS value of this record's own samples is 0.6% under the relay's.
    np.testing.assert_allclose(ours, relays, rtol=0.01)

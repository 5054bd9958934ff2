from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridsieve import load_case
from gridsieve.errors import InputError
from gridsieve.measurements.drafting import draft_channels
from gridsieve.measurements.framing import Retimer
from gridsieve.measurements.recording import read_archive
from gridsieve.storage.tables import write_table
from tests.measurements.signals import BUSES, own_table, true_phasors

START = datetime(2024, 12, 31, 23, 59, 59)
STAMPS = (START + pd.to_timedelta(own_table()["time"], unit="s")).dt.round("ms")


def read_one(source, channels=None, buses=BUSES, rate=60):
    (recording,) = read_archive(source, buses, [rate], channels).recordings
    return recording


def assert_true(recording, expected=None):
    expected = true_phasors() if expected is None else expected
    np.testing.assert_allclose(recording.phasors, expected, atol=2e-6)
    np.testing.assert_allclose(np.diff(recording.time), 1 / 60)


def saved(folder, text, name="map.csv"):
    (folder / name).write_text(text)
    return folder / name


def with_header(folder, header, table=None, **options):
    table = own_table() if table is None else table
    return saved(folder, header + table.to_csv(index=False, header=False, **options), "recording.csv")


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_our_own_columns_need_no_map(tmp_path, extension):
    write_table(own_table().assign(time=STAMPS, remark="calm"), tmp_path / f"recording.{extension}")
    recording = read_one(tmp_path / f"recording.{extension}")
    assert_true(recording)
    assert (recording.start, recording.time[0], recording.phasors.dtype) == (START, 0, np.complex64)


@pytest.mark.parametrize(
    "header",
    [
        "TIME, v_16,ANGLE_16,v_3,Angle_3\n",
        "Export of 31 December\n\ntime,V_16,angle_16,V_3,angle_3\ns,p.u.,deg,-,°\n",
        "Time (s),V_16 [pu],angle_16 (degrees),V_3 (pu),angle_3 (deg)\n",
        "time,Bus 16,,Bus 3,\n,V,angle,V,angle\n",
        ",Bus 16,Bus 16,Bus 3,Bus 3\ntime,V,angle,V,angle\ns,pu,deg,pu,deg\n",
    ],
)
def test_headers_as_people_write_them(tmp_path, header):
    assert_true(read_one(with_header(tmp_path, header)))
    assert_true(read_one(with_header(tmp_path, header.replace(",", ";"), sep=";", decimal=",")))


@pytest.mark.parametrize(
    ("layout", "start"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", START.replace(tzinfo=UTC)),
        ("%Y/%m/%d %H:%M:%S.%f", START),
        ("%m/%d/%Y %I:%M:%S.%f %p", START),
        ("%d.%m.%Y %H:%M:%S,%f", START),
        ("%d-%b-%Y %H:%M:%S.%f", START),
        ("%m/%d/%Y %H:%M:%S:%f", START),
        ("%m/%d/%Y %H:%M:%S.%f UTC", START.replace(tzinfo=UTC)),
        ("%d/%m/%y %H:%M:%S.%f -05:00", START.replace(tzinfo=UTC) + timedelta(hours=5)),
        ("%Y-%m-%d %H:%M:%S.%f EST", START),
        ("%H:%M:%S.%f", None),
    ],
)
def test_timestamps_across_midnight(tmp_path, layout, start):
    write_table(own_table().assign(time=STAMPS.dt.strftime(layout)), tmp_path / "recording.csv")
    recording = read_one(tmp_path / "recording.csv")
    assert_true(recording)
    assert recording.start == start


@pytest.mark.parametrize("per_second", [1, 10**3, 10**9])
def test_unix_time_gives_timestamps(per_second):
    start, table = START.replace(tzinfo=UTC), own_table()
    recording = read_one(table.assign(time=(start.timestamp() + table["time"]) * per_second))
    np.testing.assert_allclose(recording.phasors, true_phasors(), atol=2e-6)
    assert recording.start + timedelta(seconds=recording.time[0]) == start


def test_timestamps_in_the_index():
    assert read_one(own_table().drop(columns="time").set_index(STAMPS.to_numpy())).start == START


def test_a_date_beside_a_time_and_a_unit_of_time():
    recording = read_one(own_table().assign(time=STAMPS.dt.time, Date=STAMPS.dt.date))
    assert_true(recording)
    assert recording.start == START
    table = own_table()
    assert_true(read_one(table.assign(**{"time (ms)": table.pop("time") * 1000})))


def test_a_date_that_reads_both_ways_is_not_guessed(caplog):
    stamps = (STAMPS + pd.Timedelta(hours=30)).dt.strftime("%d/%m/%Y %H:%M:%S.%f")
    recording = read_one(own_table().assign(time=stamps))
    assert_true(recording)
    assert recording.start is None
    assert "day or the month first" in caplog.text


@given(st.sampled_from([25, 30, 50, 60, 120, 240]), st.integers(0, 2**32 - 1))
def test_lost_repeated_and_late_rows_with_rounded_times_find_their_frames(rate, seed):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.r_[0, 299, rng.integers(0, 300, 600)])
    archive = read_archive(own_table(300, rate).round({"time": 3}).iloc[rows])
    expected = np.where(np.isin(np.arange(300), rows)[:, None], true_phasors(300, rate), np.nan)
    assert (archive.rate, archive.buses) == (rate, BUSES)
    np.testing.assert_allclose(archive.recordings[0].phasors, expected, atol=2e-6)


@pytest.mark.parametrize(("own_rate", "rate"), [(240, 60), (60, 60), (30, 30), (50, 25)])
def test_a_recording_is_thinned_to_the_highest_rate_that_it_reaches(own_rate, rate):
    archive = read_archive(own_table(2 * own_rate, own_rate), BUSES, [60, 25] if own_rate == 50 else [30, 60])
    assert archive.rate == rate
    np.testing.assert_allclose(archive.recordings[0].phasors, true_phasors(2 * rate, rate), atol=2e-6)


@given(st.sampled_from([50, 60, 100, 120]), st.lists(st.integers(0, 200), max_size=8))
def test_retiming_does_not_depend_on_the_batches(rate, cuts):
    frames = true_phasors(200).astype(np.complex64)
    frames[[7, 20, 21]] = np.nan
    retimer = Retimer(rate, 50)
    pieces = [retimer.feed(piece) for piece in np.split(frames, sorted(cuts))]
    np.testing.assert_array_equal(np.concatenate(pieces), Retimer(rate, 50).feed(frames))


def test_scenarios_and_long_gaps_make_several_recordings():
    later = own_table().assign(time=lambda table: table["time"] + 1e9)
    table = pd.concat([pd.concat([own_table(), later]).assign(scenario=7), own_table().assign(scenario=2)])
    recordings = read_archive(table, BUSES, [60]).recordings
    assert [(each.scenario, each.time[0]) for each in recordings] == [(7, 0), (7, 1e9), (2, 0)]
    for recording in recordings:
        np.testing.assert_allclose(recording.phasors, true_phasors(), atol=2e-6)


def test_what_is_absent_flagged_or_no_number_is_nan(caplog):
    table = own_table().astype({"V_3": object}).assign(status_16=0x0800, status_3="Good")
    table.loc[1:4, "status_16"] = [0x8000, 0x4000, 0x2000, 0x1000]
    table.loc[5:7, "status_3"] = ["Bad", "0x2000", "0x0000"]
    table.loc[8:10, "V_3"] = ["No Data", np.inf, -9999]
    expected = np.c_[true_phasors(), np.full(120, np.nan)]
    expected[1:5, 0] = expected[[5, 6, 8, 9, 10], 1] = np.nan
    assert_true(read_one(table, buses=[*BUSES, 99]), expected)
    assert "no voltage of bus 99" in caplog.text
    assert "'No Data'" in caplog.text


def test_a_long_table_with_a_row_for_each_pmu(tmp_path):
    table = pd.wide_to_long(own_table(), ["V", "angle"], "time", "bus", sep="_").reset_index()
    table["status"] = np.where(table.index == 5, 0x8000, 0)
    table["id"], table["remark"] = table.index, "calm"
    # One PMU's clock is a little off, and the rows are in no order.
    table.loc[table["bus"] == 3, "time"] += 0.001
    write_table(table.sample(frac=1, random_state=0), tmp_path / "long.csv")
    expected = true_phasors()
    expected[5, 0] = np.nan
    assert_true(read_one(tmp_path / "long.csv"), expected)


def test_a_historians_long_export_through_its_drafted_map(tmp_path):
    phasors = true_phasors().T
    signals = [("Bus16.Vmag", "kV", np.abs(phasors[0]) * 345), ("Bus16.Vang", "rad", np.angle(phasors[0]))]
    signals += [("BUS 3 VPHM", "V", np.abs(phasors[1]) * 345e3 / 3**0.5), ("Bus16.Freq", "Hz", 60.0)]
    signals += [("BUS 3 VPHA", "deg", np.angle(phasors[1], deg=True)), ("BUS 3 IPHA", "deg", 1.0)]
    columns = [
        {"Tag": tag, "Timestamp": STAMPS, "Value": values, "Unit": unit} for tag, unit, values in signals
    ]
    write_table(pd.concat(map(pd.DataFrame, columns)), tmp_path / "export.csv")
    with pytest.raises(InputError, match=r"'Bus16\.Vmag'.*diagnosis channels"):
        read_one(tmp_path / "export.csv")
    draft = draft_channels(tmp_path / "export.csv", case=load_case("ieee39"))
    assert draft["note"].str.contains("guessed").all()
    write_table(draft, tmp_path / "map.csv")
    assert_true(read_one(tmp_path / "export.csv", tmp_path / "map.csv"))


def test_a_draft_leaves_unstated_units_open_and_the_reader_asks_for_them(tmp_path):
    path = with_header(tmp_path, "t,Bus 16 Vmag,Bus 16 Vang,Olive V2 Vmag,Elsewhere Vang\n")
    draft = draft_channels(path, case=load_case("ieee118"))
    assert draft["bus"].fillna(0).tolist() == [16, 16, 5, 0]
    assert (draft["unit"] == "").all()
    write_table(draft, tmp_path / "map.csv")
    with pytest.raises(InputError, match="'Bus 16 Vmag': Give its unit"):
        read_one(path, tmp_path / "map.csv")


def test_a_draft_needs_only_what_the_file_does_not_say(tmp_path):
    """Volts under one of our own names, and an angle whose name says nothing."""
    table = own_table().assign(V_16=lambda table: table["V_16"] * 345e3 / 3**0.5, Frequency=60.0)
    table = table.rename(columns={"V_3": "Vm_3", "angle_3": "PA1:VH"})
    draft = draft_channels(table, case="ieee39").set_index("channel")
    assert draft["unit"].to_dict() == {"V_16": "", "angle_16": "deg", "Vm_3": "", "PA1:VH": ""}
    draft["unit"] = ["V", "deg", "pu", "deg"]
    draft.loc["PA1:VH", ["bus", "quantity"]] = 3, "angle"
    write_table(draft.reset_index(), tmp_path / "map.csv")
    assert_true(read_one(table, tmp_path / "map.csv"))


def test_three_phases_give_the_positive_sequence(tmp_path):
    positive, table, rows = true_phasors()[:, 0], own_table()[["time"]].assign(alarm=np.eye(120)[3]), ""
    for phase, turn in zip("ABC", np.exp(-2j * np.pi / 3 * np.arange(3)), strict=True):
        unbalanced = 200 * (positive * turn + 0.1 / turn + 0.05)
        table[f"{phase} x"], table[f"{phase} y"] = unbalanced.real, unbalanced.imag
        rows += f"{phase} X,16,real,KV,200,{phase}\n{phase} y,16,Imaginary,kV,200,{phase}\n"
    path = saved(tmp_path, f"Channel,Bus,Quantity,Unit,Base,Phase\n{rows}alarm,16,flag,,,\nother,,,,,\n")
    positive[3] = np.nan
    assert_true(read_one(table, path, [16]), positive[:, None])


def test_a_voltage_that_an_event_leaves_low_is_no_wrong_unit():
    table, sag = own_table(), np.where(np.arange(120) < 8, 1, 0.5)
    assert_true(read_one(table.assign(V_3=table["V_3"] * sag)), true_phasors() * np.c_[np.ones(120), sag])


def in_radians(table):
    return table.assign(angle_16=np.radians(table["angle_16"]), angle_3=np.radians(table["angle_3"]))


def test_radians_that_the_header_states():
    assert_true(
        read_one(in_radians(own_table()).rename(columns=lambda name: name + " (rad)" * ("angle" in name)))
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (in_radians, "wrap at 3.14"),
        (lambda table: table.assign(V_3=table["V_3"] * 345), "in pu is 352 at bus 3"),
        (lambda table: table.rename(columns={"V_3": "V_3 (kV)"}), "is in kV, with no base"),
        (lambda table: table.drop(columns="angle_3"), "bus 3 has the magnitude 'V_3'"),
        (lambda table: table.drop(columns="time"), "no column `time`"),
        (lambda table: table.assign(time=table["time"] * 1000), "no two frames within"),
        (lambda table: table.assign(time=table["time"].round(1)), "repeat the time"),
        (lambda table: table.assign(time=table["time"] ** 1.5), "no steady frame rate"),
        (lambda table: table.assign(time=["noon", *table["time"][1:]]), "'noon' is no time"),
        (lambda table: table.assign(V_3=["(1.0)", *table["V_3"][1:]]), r"V_3: '\(1.0\)' is not a number"),
        (lambda table: table.assign(time=np.nan), "time is empty"),
        (lambda table: table.iloc[::6], "10 frames a second, and 60 or more"),
        (lambda table: table.head(0), "no rows"),
        (
            lambda table: table.assign(time=np.r_[np.arange(70) * 2**-15, 4 * np.arange(1, 51)]),
            "too few to fill",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(spoil, message):
    with pytest.raises(InputError, match=message):
        read_one(spoil(own_table()), buses=[*BUSES, *range(100, 130)])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("V_16,,magnitude,pu,", "ties no channel"),
        ("V_16,16,size,pu,", "quantity must be"),
        ("V_16,16.5,magnitude,pu,", "whole number"),
        ("V_16,16,magnitude,kV,", "Give its base"),
        ("V_16,16,magnitude,pu,\nV_3,16,magnitude,pu,\nangle_16,16,angle,deg,", "It takes one magnitude"),
        ("V_16,16,magnitude,kV,1.73\nangle_16,16,angle,deg,", "in pu is 0.589 at bus 16"),
        ("V16,16,magnitude,pu,\nangle_16,16,angle,deg,", "Correct the channel map"),
        ("V_16,16,phasor,pu,", "is no phasor"),
        ("V_16,16,waveform,pu,", "COMTRADE only"),
    ],
)
def test_a_faulty_map_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_one(own_table(), saved(tmp_path, f"channel,bus,quantity,unit,base\n{rows}\n"))


def test_the_iso_new_england_export_reads_whole(tmp_path, reference_data):
    path = reference_data / "recordings/pmu-isone-case3/first-30-seconds.csv"
    write_table(draft_channels(path).assign(bus=np.arange(70) // 2 + 1, base=200), tmp_path / "map.csv")
    archive = read_archive(path, channels=tmp_path / "map.csv")
    raw = np.genfromtxt(path, delimiter=",", skip_header=4)
    assert archive.rate == 30
    expected = raw[:, 2::5] / 200 * np.exp(1j * np.radians(raw[:, 3::5]))
    np.testing.assert_allclose(archive.recordings[0].phasors, expected, atol=2e-6)

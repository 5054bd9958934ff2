import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gridsieve
from gridsieve.classifiers.scorers import Subspaces
from gridsieve.grid.powerflow import SetPoints, solve, stored_set_points
from gridsieve.measurements.pmu import PMU, channel_names
from tests.diagnosis.conftest import EVENTS


def share_right(diagnoser, table):
    said = diagnoser.identify(table).groupby("scenario")["event"].agg(" and ".join)
    truth = table.groupby("scenario")["event"].first()
    return (said.reindex(truth.index, fill_value="normal") == truth).mean()


def columns(kind, buses):
    return [f"{kind}_{bus}" for bus in buses]


def phasors(table, buses):
    magnitude, angle = (table[columns(kind, buses)].to_numpy() for kind in ("V", "angle"))
    return (magnitude * np.exp(1j * np.radians(angle))).astype(np.complex64)


@pytest.fixture(scope="module")
def story(diagnoser):
    """Two trained events, and then one that is not."""
    load, fault = (
        next(name for name in diagnoser.events if name.startswith(kind)) for kind in ("trip load", "fault")
    )
    events = f"{load} at 2s; {fault} through 4ohm for 5cy at 9s; trip line 21-22 at 19s"
    table = PMU().record(gridsieve.simulate("ieee39", events, until=21), seed=5)
    return table, [load, fault, "unknown"]


def test_events_are_found_and_named_on_unseen_operating_points(diagnoser, scenarios):
    assert share_right(diagnoser, scenarios) >= 0.97
    found = diagnoser.identify(scenarios)
    onset = scenarios.groupby("scenario")["onset"].first()[found["scenario"]].to_numpy()
    assert np.abs(found["time"] - onset).max() < 0.05


def test_several_events_are_each_found_against_the_state_before_them(diagnoser, story):
    table, events = story
    found = diagnoser.identify(table)
    assert found["event"].tolist() == events
    np.testing.assert_allclose(found["time"], [2, 9, 19], atol=0.04)
    assert (found["probability"][:2] > 0.9).all()
    assert np.isnan(found["probability"][2])
    assert found["pmus"].tolist() == [diagnoser.pmus] * 3


def test_an_unknown_event_is_located(diagnoser):
    bus = next(bus for bus in diagnoser.pmus if bus < 30)
    (reason,) = diagnoser.identify(gridsieve.simulate("ieee39", f"fault bus {bus} for 4cy", until=2))[
        "reason"
    ]
    assert reason == f"it is unlike every trained event; the PMU at bus {bus} moved most"


@pytest.mark.parametrize("rate", [60, 30])
def test_events_are_found_through_the_swings_of_earlier_ones(diagnoser, crowded, rate):
    found = diagnoser.identify(PMU(rate).record(crowded))
    assert found["event"].tolist() == ["trip load 39", "trip load 20", "unknown"]
    np.testing.assert_allclose(found["time"], [1, 2.5, 4.5], atol=0.05)


@pytest.mark.parametrize("rate", [25, 30, 50])
def test_slower_recordings_need_no_study_of_their_own(diagnoser, rate):
    table = gridsieve.diagnosis.sample("ieee39", 4, rate=rate, catalogue=EVENTS, seed=12)
    assert share_right(diagnoser, table) >= 0.95
    assert diagnoser.identify(table).attrs["rate"] == rate


def test_a_prepared_watch_cuts_no_model_while_an_event_waits(diagnoser, story, monkeypatch):
    frames, watch = phasors(story[0], diagnoser.pmus), diagnoser.watch()
    frames[:, [2, 7]] = np.nan
    watch.feed(frames[:60])
    watch.prepare()
    monkeypatch.delattr(Subspaces, "projected")
    assert [found.event for found in watch.feed(frames[60:])] == story[1]


def test_a_trajectory_without_noise_is_a_recording_too(diagnoser, story):
    event = story[1][0]
    assert diagnoser.identify(gridsieve.simulate("ieee39", event, until=3))["event"].tolist() == [event]
    assert diagnoser.identify(gridsieve.simulate("ieee39", until=3)).empty


@given(turn=st.floats(-720, 720), hertz=st.floats(-0.5, 0.5), wrapped=st.booleans())
def test_turning_or_wrapping_the_angles_changes_nothing(diagnoser, story, turn, hertz, wrapped):
    table, angles = story[0].copy(), columns("angle", diagnoser.pmus)
    turned = table[angles].add(turn + 360 * hertz * table["time"], axis=0)
    table[angles] = (turned + 180) % 360 - 180 if wrapped else turned
    pd.testing.assert_frame_equal(diagnoser.identify(table), diagnoser.identify(story[0]), atol=1e-3)


@pytest.fixture(scope="module")
def crowded():
    """Each event comes while the grid swings from the one before. The last is not trained."""
    return gridsieve.simulate(
        "ieee39", "trip load 39 at 1s; trip load 20 at 2.5s; trip gen 33 at 4.5s", until=9
    )


@given(cuts=st.lists(st.integers(0, 320), max_size=30))
def test_how_the_frames_are_split_changes_nothing(diagnoser, crowded, cuts):
    frames = phasors(PMU().record(crowded), diagnoser.pmus)
    frames[np.random.default_rng(0).random(frames.shape) < 0.03] = np.nan

    def follow(parts):
        watch = diagnoser.watch()
        found = [each for part in parts for each in watch.feed(part)] + watch.finish()
        return [(each.frame, each.event, each.pmus) for each in found]

    assert follow(np.split(frames, sorted(cuts))) == follow([frames])
    assert len(follow([frames])) == 3


def test_an_answer_comes_within_half_a_second(diagnoser, story):
    watch = diagnoser.watch()
    answered = [
        number for number, frame in enumerate(phasors(story[0], diagnoser.pmus)) if watch.feed(frame[None])
    ]
    assert np.all(np.array(answered) / 60 - [2, 9, 19] <= 0.5)


@pytest.mark.parametrize("snr", [45, 30])
def test_an_hour_of_drifting_load_and_frequency_raises_no_event(diagnoser, snr):
    case, rng, minutes = diagnoser.case, np.random.default_rng(snr), np.arange(61)
    stored = stored_set_points(case)
    level = 1 + 0.1 * np.sin(minutes / 10)
    wander = 1 + np.cumsum(rng.normal(0, 0.005, (len(stored.demand), len(minutes))), axis=1)
    voltage = solve(case, SetPoints(stored.generation * level, stored.demand * level * wander)).voltage
    time = np.arange(216_000) / 60
    buses = np.searchsorted(case.buses.number, diagnoser.pmus)
    true = np.column_stack([np.interp(time / 60, minutes, voltage[bus]) for bus in buses])
    true *= np.exp(2j * np.pi * np.cumsum(0.05 * np.sin(time / 40)) / 60)[:, None]
    channels = PMU(snr=snr).channels(PMU(snr=snr).corrupt(true, rng), 60)
    table = pd.DataFrame(channels, columns=channel_names(diagnoser.pmus)).assign(time=time)
    found = diagnoser.identify(table)
    assert found.empty
    assert found.attrs["seconds"] == 3600


@pytest.mark.parametrize("window", [0, 6])
def test_pmus_with_another_filter_do_as_well(diagnoser, window):
    table = gridsieve.diagnosis.sample("ieee39", 6, window=window, catalogue=EVENTS, seed=11)
    assert share_right(diagnoser, table) >= 0.97


def test_lost_frames_cost_little(diagnoser, scenarios):
    rng = np.random.default_rng(1)
    table = scenarios[rng.random(len(scenarios)) > 0.05].copy()
    magnitudes = columns("V", diagnoser.pmus)
    table[magnitudes] = table[magnitudes].mask(rng.random((len(table), len(magnitudes))) < 0.03)
    assert share_right(diagnoser, table) >= 0.95


@pytest.mark.parametrize("fault", ["empty", "zero", "frozen", "absent"])
def test_a_pmu_that_is_down_is_left_out_of_the_answer(diagnoser, story, fault, caplog):
    (table, events), down = story, diagnoser.pmus[3]
    own = [f"V_{down}", f"angle_{down}"]
    table = table.drop(columns=own) if fault == "absent" else table.copy()
    if fault != "absent":
        table.loc[30:, own] = {"empty": np.nan, "zero": 0.0, "frozen": table.loc[30, own].to_numpy()}[fault]
    found = diagnoser.identify(table)
    assert found["event"].tolist() == events
    assert found["pmus"].tolist() == [[bus for bus in diagnoser.pmus if bus != down]] * 3
    assert caplog.text.count(f"bus {down}.") == (fault == "absent")


def test_spikes_and_a_pmu_that_comes_back_turned_raise_nothing(diagnoser, story):
    (table, events), rng = story, np.random.default_rng(2)
    table, bus = table.copy(), diagnoser.pmus[0]
    for row in range(10, len(table), 23):
        kind, size = ("V", 0.4) if row % 2 else ("angle", 40)
        table.loc[row, f"{kind}_{rng.choice(diagnoser.pmus)}"] += size * rng.choice([-1, 1])
    table.loc[240:340, f"V_{bus}"] = np.nan
    table.loc[340:, f"angle_{bus}"] += 100
    assert diagnoser.identify(table)["event"].tolist() == events


def test_a_growing_oscillation_is_no_trained_event(diagnoser):
    rng, time = np.random.default_rng(4), np.arange(7200) / 60
    swing = 0.02 * time / time[-1] * np.sin(2 * np.pi * 1.1 * time)
    frames = PMU().corrupt(np.exp(1j * swing[:, None] * rng.normal(size=len(diagnoser.pmus))), rng)
    watch = diagnoser.watch()
    assert {found.event for found in watch.feed(frames) + watch.finish()} <= {"unknown"}


def test_too_few_pmus_give_no_name(diagnoser, story, caplog):
    table = story[0].copy()
    table.loc[60:300, columns("V", diagnoser.pmus[5:])] = np.nan
    with caplog.at_level(logging.WARNING):
        found = diagnoser.identify(table)
    assert (found["event"][0], found["reason"][0]) == ("unknown", "fewer than half of the PMUs saw it")
    assert found.attrs["blind_seconds"] == pytest.approx(4, abs=0.1)
    assert "an event can be missed" in caplog.text


def test_an_event_at_the_very_end_is_reported_without_a_name(diagnoser, story):
    found = diagnoser.identify(story[0][:128])
    assert found[["event", "reason"]].to_numpy().tolist() == [["unknown", "the frames end too soon after it"]]


def test_a_recording_in_which_nothing_could_be_seen_is_refused(diagnoser, story):
    with pytest.raises(gridsieve.InputError, match="too short"):
        diagnoser.identify(story[0][:20])
    kept = ["time", *columns("V", diagnoser.pmus[:4]), *columns("angle", diagnoser.pmus[:4])]
    with pytest.raises(gridsieve.InputError, match=f"fewer than half .* bus {diagnoser.pmus[0]}, "):
        diagnoser.identify(story[0][kept])
    with pytest.raises(gridsieve.InputError, match="each of 12 PMUs"):
        diagnoser.watch().feed(np.ones((5, 3)))

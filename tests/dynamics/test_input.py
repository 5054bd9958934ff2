"""Events, records and settings that are wrong, odd or merely typed differently."""

import contextlib
import math
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gridsieve import InputError, check, load_case, simulate
from gridsieve.dynamics.events import parse_events
from gridsieve.dynamics.schedule import make_schedule
from gridsieve.dynamics.settings import Settings
from gridsieve.dynamics.system import prepare
from tests.dynamics.plants import record
from tests.dynamics.records import with_controls
from tests.grid.case_files import load_raw, plus
from tests.small_cases import GENROU, machine_on_infinite_bus

IEEE39 = load_case("ieee39")


def meaning(text):
    return [replace(event, text="") for event in parse_events(IEEE39, text)]


@pytest.mark.parametrize(
    "text",
    [
        "FAULT Line 15 - 14 near bus 15 for 100 ms",
        "fault line 14-15 circuit 1 for 0.1s near 15 at 1s;",
        "3-phase fault on line 14 to 15 near 15 for 100 msec at 1 second",
        "fault line 14\u221215-1 near 15 for 6cyc",
        "  fault  branch 14\u201315 ckt '1' near 15 for 6 cycles",
    ],
)
def test_spellings_of_one_event(text):
    assert meaning(text) == meaning("fault line 14-15 near 15 for 6cy")


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("open line 14-15", "trip line 14-15"),
        ("trip machine at bus 32", "trip gen 32"),
        ("step vref 30 by 2%", "step vref 30 by 0.02pu"),
        ("fault at bus 16 through j1e-1 \u03a9 for 5cy", "fault bus 16 through 0.1johm for 5cy"),
        (
            "fault line 14-15 near 15 for 5cy delayed by 3cy reclose after 1s",
            "fault line 14-15 near 15 for 5cy delayed 3cy reclose 1s",
        ),
    ],
)
def test_other_words_for_the_same_event(text, plain):
    assert meaning(text) == meaning(plain)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trip line 14-15-2 circuit 1", "Drop one"),
        ("fault bus 99 for 5cy", "no bus 99"),
        ("fault bus 16", "how long"),
        ("fault bus 16 for 5", "number and its unit"),
        ("fault bus 16 for -5cy", "between 0 and"),
        ("fault bus 16 for nans", "number and its unit"),
        ("fault bus 16 through -1pu for 5cy", "negative"),
        ("fault line 14-15 for 5cy", "near 14"),
        ("fault line 14-15 near 16 for 5cy", "near 14"),
        ("trip line 14-16", "joined to 4, 13, 15"),
        ("trip line 14-15 circuit 2", "circuits in service, 1"),
        ("trip gen 16", "no unit"),
        ("trip gen 32 id 2", "only 1"),
        ("trip load 2", "no load"),
        ("trip load 8 near 3", "Cannot use 'near'"),
        ("trip load 8 trip load 4", "semicolon"),
        ("step vref 30", "how much"),
        ("fault bus 16 z0/z1 2 for 5cy", "Add 'slg'"),
        ("fault bus 16 slg z0/z1 -2 for 5cy", "plain ratio"),
        ("fault bus 16 slg 2 for 5cy", "takes no value"),
        ("fault bus 16 for 5cy reclose 1s", "Cannot use 'reclose'"),
        ("fault line 14-15 near 15 for 5cy unsuccessful", "when the line recloses"),
        ("fault bus 16 for 5cy opening 16", "Give lines"),
        ("explode bus 3", "written like"),
    ],
)
def test_a_bad_event_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        simulate(IEEE39, text)


WORDS = "fault trip bus line gen load 14 15 32 14-15 near for at through by id circuit ; 5cy 1e999s 0 jpu -"
PHRASES = [
    "slg",
    "z0/z1 2",
    "delayed 3cy",
    "reclose 0s",
    "unsuccessful",
    "opening 14-15,",
    "for 0s",
    "near 15",
]


@settings(max_examples=400)
@given(
    st.sampled_from(
        ["", "fault bus 16", "fault line 14-15", "fault line 14-15 near 14 for 5cy", "trip gen 32"]
    ),
    st.lists(st.sampled_from(PHRASES) | st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=6),
)
def test_any_text_gives_events_or_a_clear_error(opening, words):
    with contextlib.suppress(InputError):
        events = parse_events(IEEE39, " ".join([opening, *words]))
        assert all(0 <= event.start <= event.last_switching < math.inf for event in events)
        actions = make_schedule(prepare(IEEE39, Settings()), [events]).actions
        assert np.isfinite(actions.amount).all() and not np.isnan(actions.time).any()


RECORDS = [
    [GENROU, "'SEXS' 1 0.1 10 100 0.1 0 5 /", "'TGOV1' 1 0.05 0.5 1 0 2 7 0 /"],
    [record("REGCA1"), record("REECA1"), record("REPCA1")],
]
FIELDS = "0 -1 1 2 1e-300 1e300 -1e300 1e18 1D-2 nan 'A' ' / , 'USRMDL' 'GENCLS' 'REECB1'"


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(RECORDS), st.data())
def test_any_damage_to_records_gives_a_result_or_a_clear_error(tmp_path, records, data):
    fields = "\n2 ".join(records).split(" ")
    for place in data.draw(st.lists(st.integers(0, len(fields) - 1), min_size=1, max_size=3)):
        fields[place] = data.draw(st.sampled_from(FIELDS.split()) | st.text("01.e-'/, A", max_size=3))
    with contextlib.suppress(InputError), warnings.catch_warnings(action="error"):
        outcome = simulate(
            machine_on_infinite_bus(tmp_path, " ".join(fields)), "trip line 1-2 circuit 1", until=1.2
        )
        assert np.isfinite(outcome.filter(like="V_")).all(axis=None)


def test_parallel_circuits_must_be_told_apart(tmp_path):
    with pytest.raises(InputError, match="1, 2"):
        simulate(machine_on_infinite_bus(tmp_path, GENROU), "trip line 1-2")


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([], "gen 2 id 1 has no record"),
        ([GENROU, "'MYSTERY' 1 1 2 /"], "MYSTERY of gen 2 id 1"),
        ([GENROU, "'GENCLS' 1 3 0 /"], "line 3.*second machine"),
        ([GENROU, "'SEXS' 7 0.1 10 100 0.1 0 5 /"], "id 7 matches no unit"),
        ([f"{GENROU}\n'B 230' 'GENCLS' 1 3 0 /"], "line 3: GENCLS needs the number of its bus"),
        (["'GENCLS' 1 3 /"], "1 values where 2 are needed"),
        (["'GENCLS' 1 three 0 /"], "H is 'three', not a number"),
        (["'GENCLS' 1 -3 0 /"], "H must be at least 0"),
        (["'GENCLS' 1 1e-12 0 /"], "cannot be computed with"),
        ([GENROU.replace("0.25 0.2", "0.25 0.3")], "Xl must differ from X'd"),
        ([GENROU.replace("0.1 0.4 /", "0.4 0.1 /")], "saturation must rise"),
        ([GENROU, "'TGOV1' 1 0 0.5 1 0 2 7 0 /"], "TGOV1 at bus 2, id 1: R must be above 0"),
    ],
)
def test_a_bad_record_names_its_cause(tmp_path, records, cause):
    with pytest.raises(InputError, match=cause):
        check(machine_on_infinite_bus(tmp_path, *records))


def test_unmodelled_equipment_is_held_constant_and_said(tmp_path):
    case = machine_on_infinite_bus(tmp_path, GENROU, "'MYSTERY' 1 1 2 /")
    table = simulate(case, "fault bus 2 for 3cy", allow_unmodelled=True)
    assert table.attrs["unmodelled"] == ["MYSTERY of gen 2 id 1"]
    assert table["efd_2_1"].nunique() == 1


@pytest.mark.parametrize(
    ("odd", "said"),
    [
        ("'SEXS' 7 0.1 10 100 0.1 0 5 /\n9 'GENCLS' 1 3 0 /", ["has the units 1", "no unit at bus 9"]),
        ("'IEEEG1' 1 1 'L' 20 0 0 0.1 1 -1 2 0 0.3 1 0.5 0 0 0 0 0 0 0 0 0 /", ["low-pressure machine"]),
    ],
)
def test_records_that_reach_beyond_the_case_are_all_listed_and_can_be_passed(tmp_path, odd, said):
    case = machine_on_infinite_bus(tmp_path, GENROU, odd)
    with pytest.raises(InputError, match="(?s)" + ".*".join([*said, "--allow-unmodelled"])):
        check(case)
    assert len(check(case, allow_unmodelled=True).unmodelled) == len(said)


def test_a_unit_without_a_machine_is_netted_as_load(tmp_path):
    table = simulate(machine_on_infinite_bus(tmp_path), "trip gen 2", allow_unmodelled=True)
    assert table["pe_1_1"].iloc[[0, -1]].tolist() == pytest.approx([-0.8, 0], abs=1e-6)


def test_check_says_where_the_model_departs_from_the_files(tmp_path):
    stabiliser = "'IEEEST' 1 1 0 0 0 0 0 0 0 0 0 0 0 1 1 1 0.1 -0.1 0 0 /"
    case = machine_on_infinite_bus(tmp_path, GENROU, "'TGOV1' 1 0.05 0.5 0.6 0 2 7 0 /", stabiliser)
    notes = " ".join(check(case).notes)
    assert "valve of TGOV1 starts beyond a limit" in notes
    assert "X''d differs from ZSORCE" in notes
    assert "no effect without an exciter" in notes
    assert (simulate(case)["speed_2_1"] - 1).abs().max() < 1e-9


def test_check_names_every_control_that_starts_beyond_its_limit(tmp_path):
    case = with_controls("ieee39", tmp_path, [["'TGOV1' 1 0.05 0.5 0.05 0 2 7 0 /"]])
    (note,) = check(case).notes
    assert all(f"gen {bus} id 1" in note for bus in range(30, 40))


def test_check_compares_the_files_voltages_with_the_whole_case(tmp_path):
    case = load_raw(tmp_path, **plus("branch", "1,3,'1',0,0.1"))
    assert check(case, out="line 1-3").max_voltage_change == check(case).max_voltage_change > 0.01


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loads": "motor"}, "load model"),
        ({"loads": "power=0.5,current=0.2"}, "add up to 0.7"),
        ({"until": float("nan")}, "until must be"),
        ({"until": 0.5}, "simulation ends at 0.5"),
        ({"step": 0}, "step must be"),
        ({"until": 3600, "step": 0.002}, "limit of"),
    ],
)
def test_a_bad_setting_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(IEEE39, "trip load 8", **options)

"""Faults of one phase, delayed clearing, reclosing, islands, and equipment that is already out."""

import numpy as np
import pytest

from gridsieve import Criteria, InputError, check, load_case, security, simulate
from tests.grid.case_files import load_raw, plus
from tests.small_cases import machine_on_infinite_bus

IEEE39 = load_case("ieee39")


def by_time(*arguments, **options):
    table = simulate(*arguments, **options)
    return table.set_index(table["time"].round(6))


@pytest.mark.parametrize(("clause", "retained"), [("", 2 / 3), ("z0/z1 3", 4 / 5), ("z0/z1 0", 1 / 2)])
def test_a_fault_of_one_phase_leaves_what_the_sequence_networks_say(clause, retained):
    voltage = by_time(IEEE39, f"fault bus 16 slg {clause} for 5cy")["V_16"]
    assert voltage[1.0] / voltage[0.0] == pytest.approx(retained, abs=1e-5)


def test_the_impedance_of_a_fault_of_one_phase_counts_three_times(tmp_path):
    case = machine_on_infinite_bus(tmp_path, "'GENCLS' 1 4 0 /")
    positive = 0.2 * 0.3 / (0.2 + 0.3)
    shunt = 2 * positive + 3 * 0.05
    voltage = by_time(case, "fault bus 2 slg through 0.05jpu for 5cy")["V_2"]
    assert voltage[1.0] == pytest.approx(shunt / (shunt + positive), abs=1e-5)


@pytest.mark.parametrize(("kind", "shunt"), [("", 0.4), ("slg", 0.4 + 2 * (0.4 + 0.4 * 0.3 / 0.7))])
def test_with_delayed_clearing_the_far_end_feeds_the_fault_through_the_line(tmp_path, kind, shunt):
    """The machine is too heavy to move, and idle, so bus 2 is a divider of 1 pu behind 0.4 and 0.3 pu."""
    case = machine_on_infinite_bus(tmp_path, "'GENCLS' 1 1e9 0 /", power=0)
    table = by_time(case, f"fault line 1-2 circuit 1 near 1 {kind} for 0.1s delayed 0.2s", flows=True)
    voltage = shunt / (shunt + 0.4 * 0.3 / 0.7)
    assert table.loc[[1.1, 1.25, 1.3], "V_2"].tolist() == pytest.approx([voltage, voltage, 1], abs=1e-4)
    fed = table.loc[1.25, ["Q_2_1_1", "Q_1_2_1"]].tolist()
    assert fed == pytest.approx([100 * voltage**2 / shunt, 0], abs=0.05)
    assert table.loc[1.3, "Q_2_1_1"] == 0


@pytest.mark.parametrize(
    ("said", "spelt_out"),
    [
        (
            "fault line 14-15 near 15 for 0.1s reclose 0.5s",
            "fault bus 15 for 0.1s; trip line 14-15 at 1.1s for 0.5s",
        ),
        (
            "fault line 14-15 near 15 for 0.1s reclose 0.5s unsuccessful",
            "fault bus 15 for 0.1s; trip line 14-15 at 1.1s for 0.5s; "
            "fault line 14-15 near 15 for 0.1s at 1.6s",
        ),
        (
            "fault bus 4 slg for 0.25s opening 3-4, 4-14-1",
            "fault bus 4 slg for 0.25s; trip line 3-4 at 1.25s; trip line 4-14 at 1.25s",
        ),
    ],
)
def test_a_sequence_is_the_sum_of_its_switchings(said, spelt_out):
    ours, theirs = (simulate(IEEE39, events, flows=True) for events in (said, spelt_out))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_harsher_faults_and_clearing_shorten_the_critical_time():
    fault = "fault line 16-17 near 16"
    one_phase, plain, delayed, again = (
        security.cct(IEEE39, f"{fault} {clause}", until=12)
        for clause in ("slg", "", "delayed 10cy", "reclose 0.1s unsuccessful")
    )
    assert one_phase > plain > max(delayed, again) and min(delayed, again) > 0


def test_islands_run_at_their_own_frequencies_and_are_judged_apart():
    table = simulate(IEEE39, "trip line 1-39; trip line 9-39", criteria=Criteria(splitting=False), until=20)
    last = table.iloc[-1]
    assert table.attrs["status"] == "stable"
    assert abs(last["delta_39_1"] - last["delta_30_1"]) > 360
    assert (last["freq_39"], last["freq_2"]) == pytest.approx(
        60 * last[["speed_39_1", "speed_30_1"]], abs=1e-3
    )


def test_a_bus_that_is_cut_off_from_all_units_is_dead():
    table = simulate(IEEE39, "trip line 14-15; trip line 15-16")
    assert table["V_15"].iloc[-1] == 0
    assert "bus 15" in table.attrs["reason"]


def test_a_three_winding_transformer_is_named_by_its_buses(tmp_path):
    windings = ["1,2,3,'1',1,1,1,0,0,2,'T',1", "0,0.1,100,0,0.12,100,0,0.14,100,1,0", *["1.0,0,0"] * 3]
    case = load_case(load_raw(tmp_path, transformer=windings), "typical")
    legs = ["P_1_4_1", "P_2_4_1", "P_3_4_1"]
    for events in ("trip transformer 3-1-2", "fault transformer 1-2-3 near 3 for 3cy"):
        flows = simulate(case, events, flows=True, until=1.2)[[*legs, "P_1_2_1"]]
        assert (flows.iloc[[0, -1]] != 0).to_numpy().tolist() == [[True] * 4, [False] * 3 + [True]]
    assert check(case, out="transformer 1-2-3").branches == 2
    with pytest.raises(InputError, match="name three buses"):
        simulate(case, "trip line 1-3")


def test_a_unit_behind_the_step_up_of_its_record_is_tripped_by_the_records_bus(tmp_path):
    moved = plus("generator", "2,'G',20,0,40,-40,1.03,0,100,0,0.2,0,0.1,1")
    table = simulate(load_case(load_raw(tmp_path, **moved), "typical"), "trip gen 2 id G", until=1.2)
    assert table["pe_4_G"].iloc[[0, -1]].tolist() == pytest.approx([0.2, 0])
    assert table["pe_2_1"].iloc[-1] > 0.3


def test_a_study_starts_at_rest_without_what_is_out():
    out = "line 14-15; trip gen 32"
    table = simulate(IEEE39, out=out, flows=True)
    assert not {"P_14_15_1", "delta_32_1"} & set(table)
    assert (table.filter(like="speed_") - 1).abs().max(axis=None) < 1e-8
    found = check(IEEE39, out=out)
    assert (found.branches, found.machines) == (45, 9)
    assert "Out of service from the start: line 14-15 circuit 1, gen 32 id 1." in found.notes
    points = security.sample(IEEE39, "fault bus 16 for 5cy", 16, out=out)
    assert "Pgen_32_1" not in points and (points["status"] == "stable").any()
    assert security.cct(IEEE39, "fault bus 29", out="line 26-29") < security.cct(IEEE39, "fault bus 29")


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("line 14-16", "joined to"),
        ("load 8", "it is a load"),
        ("gen 32 at 2s", "has a time"),
        ("14-15", "Name lines"),
    ],
)
def test_a_bad_outage_names_its_cause(out, cause):
    with pytest.raises(InputError, match=cause):
        simulate(IEEE39, out=out)

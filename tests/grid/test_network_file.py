import cmath
import re

import numpy as np
import pytest
from pypower.api import case9

from gridsieve.errors import InputError
from gridsieve.grid.admittance import bus_admittance
from gridsieve.grid.loading import load_case
from tests.grid.case_files import load_raw, load_text, matpower_text, plus, power_mismatch, raw_text

TWELVE_RATINGS = ",0" * 12


def three_winding(status=1, table=0):
    return [
        f"1,2,3,'T',1,2,1,0,0,2,'',{status}",
        "0,0.1,50,0,0.6,200,0,0.4,100",
        f"1,0,0,0,0,0,0,0,1.1,0.9,1.1,0.9,33,{table}",
        "1",
        "1",
    ]


def test_sections_are_told_apart_by_order_not_by_comment(tmp_path):
    case = load_raw(tmp_path)
    assert (case.base_mva, case.frequency, case.notes) == (100, 50, ())
    assert case.buses.name == ("A", "B", "C")
    assert case.buses.voltage[2] == pytest.approx(cmath.rect(0.99, np.radians(-5)))
    assert case.generators.power.tolist() == [0.5 + 0.1j, 0.3 + 0.2j]
    assert case.loads.power.tolist() == [0.8 + 0.3j]
    np.testing.assert_allclose(case.branches.admittance[1], [[-5j, 5j], [5j, -5j]])


def test_the_version_may_stand_in_the_comment_alone(tmp_path):
    text = raw_text().replace("0, 100.0, 33, 0, 1, 50.0", "0, 200.0 / PSS/E-33.2")
    case = load_text(tmp_path, text)
    assert (case.base_mva, case.frequency) == (200, 60)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_windows_files_keep_their_names(tmp_path, encoding):
    text = raw_text().replace("'B'", "'Malmö/Süd'").replace("\n", "\r\n")
    assert load_text(tmp_path, text, "GRID.RAW", encoding).buses.name[1] == "Malmö/Süd"


def test_loads_keep_ids_and_zip_parts(tmp_path):
    loads = ["3,'a ',1,1,1,1,2,3,4,5,-6", "3,NaN,0,1,1,9,9", "3,'1',1,1,1,7,8"]
    case = load_raw(tmp_path, load=loads)
    assert case.loads.id == ("A", "1")
    np.testing.assert_allclose(case.loads.power, [0.01 + 0.02j, 0.07 + 0.08j])
    np.testing.assert_allclose(case.loads.current, [0.03 + 0.04j, 0])
    # A negative YQ is inductive.
    np.testing.assert_allclose(case.loads.impedance, [0.05 + 0.06j, 0])


def test_distributed_generation_is_netted_when_it_is_on(tmp_path):
    loads = ["3,'1',1,1,1,10,20,5,0,0,0,1,1,0,4,3,1", "3,'2',1,1,1,10,20,5,0,0,0,1,1,0,4,3,0"]
    case = load_raw(tmp_path, version=34, load=loads)
    np.testing.assert_allclose(case.loads.power, [0.06 + 0.17j, 0.1 + 0.2j])


def test_machines_keep_ids_in_any_order_and_get_psse_defaults(tmp_path):
    machines = ["1,'2',1,0,3,-4,1.0,0,50,0.01,0.3,0,0,1,1,100,10,2", "1,'1',2", "1,'g',3"]
    generators = load_raw(tmp_path, generator=machines).generators
    assert generators.id == ("2", "1", "G")
    assert generators.source_impedance.tolist() == [0.01 + 0.3j, 1j, 1j]
    assert generators.base_mva.tolist() == [50, 100, 100]
    limits = np.stack([generators.p_min, generators.p_max, generators.q_min, generators.q_max], axis=1)
    np.testing.assert_allclose(limits[:2], [[0.02, 0.1, -0.04, 0.03], [-99.99, 99.99, -99.99, 99.99]])


def test_renewable_plants_follow_their_power_factor(tmp_path):
    plant = "2,'{0}',40,0,99,-99,1.03,0,100,0,1,0,0,1,1,100,50,0,1,1,0,1,0,1,0,1,{0},{1}"
    generators = load_raw(
        tmp_path, **plus("generator", plant.format(2, 0.8), plant.format(3, -0.8))
    ).generators
    assert (generators.q_min[2], generators.q_max[2]) == pytest.approx((-0.3, 0.3))
    assert generators.power[3] == pytest.approx(0.4 - 0.3j)
    assert generators.regulates[2:].tolist() == [True, False]


def test_fixed_and_switched_shunts_count_once(tmp_path):
    case = load_raw(
        tmp_path,
        shunt=["3,'1',1,2,10", "3,'2',0,0,99"],
        switched_shunt=["3,1,0,1,1.1,0.9,0,100,'',25,4,25", "2,1,0,0,1.1,0.9,0,100,'',25,4,25"],
    )
    np.testing.assert_allclose(case.buses.shunt, [0, 0, 0.02 + 0.35j])


def test_line_end_shunts_and_rating(tmp_path):
    case = load_raw(tmp_path, branch=["1,2,'1',0,0.1,0.2,150,0,0,0.01,0.02,0.03,0.04", "2,3,'1',0,0.2"])
    np.testing.assert_allclose(case.branches.admittance[0], [[0.01 - 9.88j, 10j], [10j, 0.03 - 9.86j]])
    assert case.branches.rating.tolist() == [1.5, np.inf]


@pytest.mark.parametrize(
    ("codes", "impedance", "first", "second"),
    [
        ("1,1,1", "0.01,0.1,100", "1.05,0", "0.9,0"),
        ("2,2,1", "0.005,0.05,50", "21,0", "180,0"),
        ("3,1,1", "0.01,0.1,100", "1,21", "1,180"),
        ("3,2,1", "0.02,0.2,200", "1.05,0", "0.9,0"),
        ("1,3,1", f"250000,{abs(0.005 + 0.05j)},50", "1.05,0", "0.9,0"),
    ],
)
def test_transformer_codes_give_the_two_ratio_circuit(tmp_path, codes, impedance, first, second):
    record = [f"1,2,0,'T',{codes},0.001,-0.002", impedance, f"{first},30", second]
    case = load_raw(tmp_path, transformer=record)
    # An ideal transformer at each end of the impedance, and the magnetising branch at the first bus.
    turns = np.array([1 / cmath.rect(1.05, np.radians(30)), -1 / 0.9])
    expected = np.outer(turns.conj(), turns) / (0.01 + 0.1j) + np.diag([0.001 - 0.002j, 0])
    np.testing.assert_allclose(case.branches.admittance[2], expected)


def test_no_load_loss_and_exciting_current_give_the_magnetising_admittance(tmp_path):
    case = load_raw(tmp_path, transformer=["1,2,0,'T',1,1,2,300000,0.01", "0,0.1,50", "1,25", "1"])
    at_nominal_voltage = 0.003 - 0.004j
    assert case.branches.admittance[2, 0].sum() == pytest.approx(at_nominal_voltage * (20 / 25) ** 2)


@pytest.mark.parametrize(("code", "second"), [(1, "0.9"), (2, "180"), (3, "0.9")])
@pytest.mark.parametrize(("first", "noted"), [("0,0", True), (",0", False)])
def test_a_winding_voltage_of_zero_or_none_is_the_nominal_one(tmp_path, code, second, first, noted):
    case = load_raw(tmp_path, transformer=[f"1,2,0,'T',{code}", ",0.1,100", first, second])
    turns = np.array([1, -1 / 0.9])
    np.testing.assert_allclose(case.branches.admittance[2], np.outer(turns, turns) / 0.1j)
    assert ("winding voltage of 0" in " ".join(case.notes)) == noted


def test_impedance_correction_of_three_windings_acts_on_its_own_leg(tmp_path):
    case = load_raw(tmp_path, transformer=three_winding(table=1), correction=["1,0.9,1,1.1,2"])
    np.testing.assert_allclose(1 / case.branches.admittance[2:, 1, 1], [1.5 * 0.15j, 0.05j, 0.25j])


def test_impedance_correction_is_interpolated_at_the_tap(tmp_path):
    record = ["1,2,0,'T'", "0,0.1,100", "1.05,0,0,0,0,0,0,0,1.1,0.9,1.1,0.9,33,1", "1"]
    case = load_raw(tmp_path, transformer=record, correction=["1,0.9,1.0,1.1,2.0"])
    assert 1 / case.branches.admittance[2, 1, 1] == pytest.approx(0.175j)


def test_three_windings_give_their_short_circuit_impedances(tmp_path):
    case = load_raw(tmp_path, branch=[], transformer=three_winding())
    assert "Bus 4 is the star point" in case.notes[0]
    assert case.star_buses == {4}
    z = np.linalg.pinv(bus_admittance(case).toarray(), rcond=1e-10)
    between = [z[i, i] + z[j, j] - 2 * z[i, j] for i, j in [(0, 1), (1, 2), (2, 0)]]
    np.testing.assert_allclose(between, [0.2j, 0.3j, 0.4j], atol=1e-9)


@pytest.mark.parametrize(("status", "connected"), [(0, []), (2, [1, 3]), (3, [1, 2]), (4, [2, 3])])
def test_windings_that_are_off_are_left_out(tmp_path, status, connected):
    case = load_raw(tmp_path, transformer=three_winding(status))
    assert case.buses.number[case.branches.from_bus[2:]].tolist() == connected


def test_closed_switches_are_branches(tmp_path):
    switches = [f"1,3,'@1',0.0001{TWELVE_RATINGS},1", f"1,3,'@2',0.0001{TWELVE_RATINGS},0"]
    branches = load_raw(tmp_path, version=34, switch=switches).branches
    assert branches.circuit == ("1", "1", "@1")
    assert branches.admittance[2, 0, 0] == pytest.approx(-1e4j)


def test_a_blocked_multi_terminal_line_is_no_obstacle(tmp_path):
    case = load_raw(tmp_path, multi_terminal=["'M',1,1,1,0", "2,1,9,5", "1,2", "1,2"])
    assert case.loads.power.tolist() == [0.8 + 0.3j]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"version": 30}, "version 30"),
        ({"multi_terminal": ["'M',2,2,1,1"]}, "multi-terminal DC line"),
        ({"facts": ["'SVC',3,0"]}, "'SVC' is a FACTS device"),
        ({"gne": ["'G','model',1,3"]}, "GNE device"),
        ({"induction": ["3,'1',1"]}, "induction machine"),
        ({"transformer": three_winding()[:4]}, "fewer than its 5 lines"),
        ({"transformer": ["1,2,0,'T',7", "0,0.1", "1", "1"]}, "1-2 circuit T has CW = 7"),
        ({"transformer": ["1,2,0,'T',1,3", "1e9,0.1,50", "1", "1"]}, "load loss .* above its whole"),
        ({"transformer": ["1,2,0,'T',1,1", "3e5,0.1,50", "1", "1"]}, "set CZ to 3"),
        (
            {"transformer": ["1,2,0,'T',2", "0,0.1", "21", "200"], "bus": ["1,'',0,3", "2", "3"]},
            "base kV is 0",
        ),
        ({"transformer": three_winding(table=7)}, "correction table.* 7"),
        (plus("generator", "2,'2',1,0,9,-9,1,0,100,0,0.2,0,0.1,-1"), "GTAP is -1"),
        (plus("load", "9,'1',1,1,1,1,1"), "unknown bus 9"),
        (plus("load", "2,'1',1,1,1,NaN,1"), "line 9: .*NaN"),
        (plus("generator", "0,'1',5"), "line 13 starts with no bus number"),
        ({"transformer": ["1,2,0,'T'", "0,0.1", "1e200", "1"]}, "too large or too small"),
        (plus("bus", "4,'D',200,7"), "line 7: bus 4 has type '7'"),
        (plus("bus", "3,'D',200,1"), "duplicate bus id 3"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, sections, message):
    with pytest.raises(InputError, match=f"grid.raw.*{message}"):
        load_raw(tmp_path, **sections)


def test_a_lost_section_is_refused(tmp_path):
    text = re.sub(r".*BEGIN FIXED SHUNT DATA\n", "", load_case("ieee39").network_file.read_text())
    with pytest.raises(InputError, match="begins generator data where version 33 has fixed shunt data"):
        load_text(tmp_path, text)


def test_a_raw_file_cut_anywhere_before_its_last_equipment_is_refused(tmp_path):
    text = load_case("ieee39").network_file.read_text()
    end = text.index("0 / END OF GNE")
    line_ends = [match.end() for match in re.finditer("\n", text[:end])]
    for cut in [*line_ends, *range(1, end, 37)]:
        with pytest.raises(InputError, match="truncated"):
            load_text(tmp_path, text[:cut])


def test_a_matpower_file_cut_anywhere_is_refused(tmp_path):
    text = matpower_text(case9())
    for cut in range(0, text.rindex("]") + 1, 7):
        with pytest.raises(InputError, match="truncated"):
            load_text(tmp_path, text[:cut], "grid.m")


def test_matpower_devices_are_numbered_by_position(tmp_path):
    tables = case9()
    gen, branch = tables["gen"][[0, 1, 1, 2]].astype(float), tables["branch"][[*range(9), 1]]
    gen[1, 7], gen[2, 3] = 0, np.inf
    branch[-1, :2] = branch[-1, [1, 0]]
    text = matpower_text(tables | {"gen": gen, "branch": branch}).replace("inf", "Inf")
    case = load_text(tmp_path, text, "grid.m")
    assert case.generators.id == ("1", "2", "1")
    assert case.generators.q_max[1] == np.inf
    assert case.branches.circuit == (*"1" * 9, "2")
    assert case.notes == ()


def test_matlab_block_comments_are_skipped(tmp_path):
    text = matpower_text(case9()).replace("mpc.gen = [", "mpc.gen = [\n%{\n4 9 0 9 -9 1 100 1 9 0;\n%}")
    case = load_text(tmp_path, text + "%{\nmpc.baseMVA = 5;\n%}\n", "grid.m")
    assert (case.base_mva, len(case.generators.id)) == (100, 3)


@pytest.mark.parametrize(
    "code",
    ["mpc.bus(:, 3) = mpc.bus(:, 3) / 1e3;", "mpc.baseMVA = 2 * mpc.baseMVA;", "mpc = scale_load(2, mpc);"],
)
def test_matpower_code_that_changes_the_tables_is_refused(tmp_path, code):
    text = matpower_text(case9())
    assert len(load_text(tmp_path, f"{text}% {code}", "grid.m").buses.number) == 9
    with pytest.raises(InputError, match="line 31 changes the case in MATLAB code"):
        load_text(tmp_path, text + code, "grid.m")


def test_matpower_code_that_is_switched_off_is_skipped(tmp_path):
    text = matpower_text(case9()) + "fixed = {};  % 1 fixes them\nif fixed\n    mpc.gen(:, 4) = 0;\nend\n"
    assert load_text(tmp_path, text.format(0), "grid.m").generators.q_max.tolist() == [3, 3, 3]
    with pytest.raises(InputError, match="line 33 changes the case"):
        load_text(tmp_path, text.format(1), "grid.m")


def test_matpower_quotients_are_worked_out(tmp_path):
    text = matpower_text(case9() | {"baseMVA": "50/4"}).replace("345.0", "600/sqrt(9)")
    case = load_text(tmp_path, text, "grid.m")
    assert (case.base_mva, case.buses.base_kv[0]) == (12.5, 200)


def test_matpower_nan_is_refused_by_device(tmp_path):
    tables = case9()
    tables["branch"][1, 3] = np.nan
    with pytest.raises(InputError, match="impedance of branch 4-5 circuit 1 is not a finite number"):
        load_text(tmp_path, matpower_text(tables).replace("nan", "NaN"), "grid.m")


@pytest.mark.parametrize(
    "name",
    ["activsg200", "activsg2000", "hawaii40", "ieee39-inverters", "kundur", "npcc140", "wecc240", "wscc9"],
)
def test_public_cases_balance_at_their_stored_voltages(reference_data, name):
    (path,) = (reference_data / "cases" / name).glob("*.[rR][aA][wW]")
    case = load_case(path)
    # Files round voltages to five decimals, and a bus's own admittance magnifies that.
    assert (power_mismatch(case) / np.abs(bus_admittance(case).diagonal())).max() < 5e-5


def test_a_negative_second_bus_only_marks_the_metered_end(tmp_path):
    assert load_raw(tmp_path, branch=["1,-2,'1',0,0.1", "2 -3 '1' 0 0.2"]).branches.to_bus.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("fields", "note"), [("40,-30,1.03,77", "regulate their own bus"), ("-30,40,1.03,0", "are swapped")]
)
def test_a_unit_that_is_not_taken_as_written_is_named(tmp_path, fields, note):
    case = load_raw(tmp_path, **plus("generator", f"2,'G',20,0,{fields},100"))
    units = case.generators
    assert (units.q_min[2], units.q_max[2], units.regulated_bus[2]) == (-0.3, 0.4, 1)
    assert [note in each and "2" in each for each in case.notes] == [True]

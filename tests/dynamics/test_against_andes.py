import re
from dataclasses import replace

import numpy as np
import pytest

from gridsieve import load_case, simulate
from gridsieve.dynamics.declaration import MODELS
from gridsieve.dynamics.models.gencls import Classical
from gridsieve.dynamics.models.genrou import RoundRotor
from tests.dynamics.records import record
from tests.small_cases import GENROU, INFINITE_BUS, machine_on_infinite_bus, public_case

pytest.importorskip("andes")


class UndividedRoundRotor(RoundRotor):
    """ANDES does not divide mechanical power by speed."""

    accelerating_torque = Classical.accelerating_torque


ANDES_GENROU = replace(MODELS["GENROU"], declaration=UndividedRoundRotor)


@pytest.fixture
def as_in_andes(monkeypatch):
    monkeypatch.setitem(MODELS, "GENROU", ANDES_GENROU)


@pytest.mark.parametrize(("name", "bus"), [("ieee39", 15), ("npcc140", 1), ("activsg200", 105)])
def test_angles_between_machines_agree(request, as_in_andes, name, bus):
    from benchmarks.andes_peer import run_fault

    case = (
        load_case(name) if name == "ieee39" else public_case(request.getfixturevalue("reference_data"), name)
    )
    theirs = run_fault(case, bus, step=1 / 240).delta
    ours = simulate(case, f"fault bus {bus} through 0.01jpu for 5cy")
    assert sorted(theirs) == sorted(ours.filter(like="delta_"))
    difference = [np.interp(ours["time"], theirs.index, theirs[column]) - ours[column] for column in theirs]
    assert np.ptp(difference, axis=0).max() < 1.0
    assert np.ptp((theirs - theirs.iloc[0]).to_numpy(), axis=1).max() > 15


# The changes keep clear of where ANDES departs from the diagrams. docs/validation.md lists those places.
CONTROLS = {
    "IEEET1 IEEEG1": {},
    "IEEEX1 IEESGO": {},
    "EXDC2 TGOV1": {"EXDC2": {"VRMAX": 30}},
    "ESDC2A TGOV1": {"ESDC2A": {"TR": 0}},
    "ESST3A TGOV1 ST2CUT": {},
    "ESST4B TGOV1": {},
    "EXAC2 TGOV1": {"EXAC2": {"TR": 0, "KH": 1, "KL": 1, "VLR": 6}},
}


def control_errors(folder, names):
    """The largest difference in field voltage and in mechanical power, as shares of their ranges."""
    from benchmarks.andes_peer import run_fault

    records = [record(name, **CONTROLS[names].get(name, {})) for name in names.split()]
    case = machine_on_infinite_bus(folder, GENROU, *records, source=0.25)
    # ANDES needs a comment at the end of each section, and takes no H = 0.
    raw, dyr = case.network_file, case.dynamics_file
    raw.write_text(re.sub("(?m)^0$", "0 /", raw.read_text()))
    dyr.write_text(dyr.read_text().replace(INFINITE_BUS, "1 'GENCLS' 1 1e9 0 /"))
    theirs = run_fault(case, 2, step=1 / 240, until=2, reactance=0.2).controls[["efd_2_1", "pm_2_1"]]
    theirs = theirs[(np.abs(theirs.index.to_numpy()[:, None] - [1, 1 + 5 / 60]) > 0.02).all(axis=1)]
    ours = simulate(case, "fault bus 2 through 0.2jpu for 5cy", until=2, interval=1 / 120)
    return [
        np.abs(np.interp(theirs.index, ours["time"], ours[column]) - values).max() / np.ptp(values)
        for column, values in theirs.items()
    ]


@pytest.mark.filterwarnings("ignore:invalid value encountered in sqrt")  # while ANDES starts its EXAC2
@pytest.mark.parametrize("names", CONTROLS)
def test_controls_agree(tmp_path, as_in_andes, names):
    assert max(control_errors(tmp_path, names)) < 0.01

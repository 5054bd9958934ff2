"""The built-in machines of ieee39 against two public copies of the classic data."""

import numpy as np
import pytest

from gridsieve import load_case
from tests.small_cases import public_case

IEEE39 = load_case("ieee39")
# Fields of GENROU.
T_D, T_Q, INERTIA, X_D, X_Q, X_D_TRANSIENT, X_Q_TRANSIENT, X_LEAK = 0, 2, 4, 6, 7, 8, 9, 11


def machines(case):
    return {each.bus: np.array(each.values, float) for each in case.records if each.model == "GENROU"}


def test_all_but_the_transient_q_reactance_are_those_of_a_copy_on_1000_mva(reference_data):
    theirs = machines(public_case(reference_data, "ieee39-esdc1a"))
    fields = [T_D, T_Q, INERTIA, X_D, X_Q, X_D_TRANSIENT, X_LEAK]
    for (bus, ours), base in zip(machines(IEEE39).items(), IEEE39.generators.base_mva, strict=True):
        ours[INERTIA] *= base / 1000
        ours[X_D:] *= 1000 / base
        assert ours[fields] == pytest.approx(theirs[bus][fields], rel=1e-5)


def test_the_transient_reactances_have_the_ratios_of_a_copy_on_other_bases(reference_data):
    ours, theirs = machines(IEEE39), machines(public_case(reference_data, "ieee39-inverters"))
    for bus in range(31, 40):
        ratios = [each[bus][X_Q_TRANSIENT] / each[bus][X_D_TRANSIENT] for each in (ours, theirs)]
        assert ratios[0] == pytest.approx(ratios[1], rel=1e-4)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from gridsieve.classifiers.scorer_fitting import fit_subspaces
from gridsieve.diagnosis.cleaning import Cleaner, fill_gaps, without_turning
from gridsieve.diagnosis.detector import Detector
from gridsieve.diagnosis.jumps import as_jumps, jump_in, reach
from gridsieve.diagnosis.trials import Answers
from gridsieve.diagnosis.window import changes, make_window, seen_by
from gridsieve.measurements.pmu import PMU

SEEDS = st.integers(0, 2**32 - 1)
WINDOW = make_window(60, PMU().noise)


def quiet(rng, *shape):
    return PMU().corrupt(np.ones(shape, np.complex64), rng)


def features(phasors, weight, window=WINDOW):
    return changes(window, without_turning(phasors), np.full(len(phasors), window.lead_in), weight)


@pytest.mark.parametrize("rate", [25, 60, 120])
def test_noise_comes_out_white_and_of_unit_variance(rate):
    window = make_window(rate, PMU().noise)
    noise = quiet(np.random.default_rng(rate), 6000, window.lead_in + window.length, 4)
    in_phase = features(noise, np.ones(4), window)[:, :, 0]
    np.testing.assert_allclose(np.cov(in_phase.T), np.eye(in_phase.shape[1]), atol=0.07)


def test_a_step_has_the_step_shape_and_the_textbook_strength():
    phasors = np.ones((1, 90, 3), np.complex64)
    phasors[:, WINDOW.lead_in :, 0] = 1.01
    found = features(phasors, np.ones(3))[0, :, 0]
    two_means = 0.01 / (WINDOW.noise / np.sqrt(2) * np.sqrt(1 / 60 + 1 / 27))
    np.testing.assert_allclose(found, two_means * WINDOW.step_shape(), rtol=1e-4)


@given(SEEDS)
def test_features_of_fewer_pmus_are_a_projection_of_those_of_all(seed):
    rng = np.random.default_rng(seed)
    phasors, usable = quiet(rng, 1, 90, 6), rng.permutation([True] * 4 + [False] * 2)
    whole, part = (features(phasors, weight).reshape(1, -1) for weight in (np.ones(6), usable * 1.0))
    np.testing.assert_allclose(seen_by(usable, whole), part, atol=1e-4)


def test_the_running_filters_equal_filters_applied_to_cut_out_windows():
    rng = np.random.default_rng(0)
    templates = rng.normal(size=(5, 7, 8)).astype(np.float32)
    detector = Detector(WINDOW, templates)
    frames = without_turning(PMU(snr=55).corrupt(np.ones((1, 150, 4), np.complex64), rng))
    levels = detector.read(detector.start(), frames[0], 150, 0)["level"]
    for end in (100, 117):
        best = 0
        for bins, length in enumerate(WINDOW.edges[1:], 1):
            cut = changes(WINDOW, frames, np.array([end - length]), np.ones(4))[0, :bins].ravel()
            filters = templates[:, :bins].reshape(5, -1)
            best = max(best, (filters @ cut / np.linalg.norm(filters, axis=1)).max())
        assert levels[end - 1] == pytest.approx(best, rel=1e-4)


def test_a_jump_has_unit_noise_and_is_blind_to_a_parabola():
    span, rng = reach(WINDOW), np.random.default_rng(0)
    swing = 1 + 0.1j * np.linspace(-1, 0.5, 2 * span)[:, None] ** 2
    jumps = jump_in(WINDOW, (quiet(rng, 2 * span, 4000) * swing).astype(np.complex64))
    assert (jumps.mean(), jumps.std()) == pytest.approx((0, 1), abs=0.04)


@pytest.mark.parametrize("rate", [30, 60, 120])
def test_a_model_of_the_features_gives_the_jump_of_a_step(rate):
    window = make_window(rate, PMU().noise)
    phasors, onset = np.ones((1, window.lead_in + window.length, 2), np.complex64), window.lead_in
    phasors[0, onset:] = [1.02 + 0.01j, 0.99 - 0.01j]
    model = fit_subspaces(
        changes(window, phasors, np.array([onset]), np.ones(2)).reshape(1, -1), *np.zeros((2, 1), int)
    )
    jump = jump_in(window, phasors[0, onset - reach(window) : onset + reach(window)])
    np.testing.assert_allclose(as_jumps(window, model).mean[0], jump, rtol=1e-3)


def test_a_gap_at_a_jump_is_filled_at_the_pace_of_the_others():
    pace = np.array([0, 0, 0.1, 0.9, 1, 1])[:, None]
    whole = (1 - pace * np.array([0.5, 0.2 + 0.1j, 0.1])).astype(np.complex64)
    frames = whole.copy()
    frames[2:4, 0] = frames[5, 1] = np.nan
    fill_gaps(frames)
    np.testing.assert_allclose(frames, whole, atol=1e-5)


def test_a_dip_of_one_frame_is_a_spike_only_where_few_pmus_see_it():
    frames = quiet(np.random.default_rng(0), 30, 12)
    frames[10, 4] *= 0.5
    frames[20] *= 0.5
    cleaned = Cleaner(WINDOW, 12).finish(frames)
    assert np.argwhere(np.isnan(cleaned)).tolist() == [[10, 4]]


@given(SEEDS)
def test_macro_f_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 6, 40)
    label = np.where(rng.random(40) < 0.6, truth, rng.integers(-3, 7, 40))
    expected = f1_score(truth, label, labels=np.unique(truth), average="macro", zero_division=0)
    assert Answers(truth, label, None, None).f_measure() == pytest.approx(expected)

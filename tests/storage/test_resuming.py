import shutil
import sys
from contextlib import contextmanager

import pytest

from gridsieve.errors import GridsieveError, InputError
from gridsieve.storage.files import new_file
from gridsieve.storage.folders import new_folder, read_summary, write_summary
from gridsieve.storage.resuming import DRAFT, STEPS, working_on

SETTINGS = {"seed": 0, "grid": (1.0, 2.0)}


@contextmanager
def resumable_folder(path, settings, replace=False):
    with working_on(path, settings) as partial, new_folder(path, replace):
        yield partial


def stop_after(folder, *files):
    with pytest.raises(KeyboardInterrupt), resumable_folder(folder, SETTINGS) as partial:
        (partial / STEPS).mkdir()
        for name in files:
            (partial / name).write_text("work")
        raise KeyboardInterrupt


def test_steps_wait_for_the_same_settings_and_leave_no_trace(tmp_path):
    stop_after(tmp_path / "out", f"{STEPS}/first", f"{DRAFT}/torn")
    with pytest.raises(InputError, match="unfinished"):
        read_summary(tmp_path / "out", "trial")
    with resumable_folder(tmp_path / "out", SETTINGS) as partial:
        assert (partial / STEPS / "first").read_text() == "work"
        write_summary(partial / DRAFT, "trial", {})
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "summary.json"]


def test_nothing_is_left_before_the_first_step_is_whole(tmp_path):
    stop_after(tmp_path / "new" / "out", f"{STEPS}/.torn.partial")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [(SETTINGS | {"seed": 1}, "seed was 0"), (SETTINGS | {"more": 1}, "another command")],
)
def test_other_settings_are_refused_even_when_replacing(tmp_path, settings, message):
    stop_after(tmp_path / "out", f"{STEPS}/first")
    with pytest.raises(InputError, match=message), resumable_folder(tmp_path / "out", settings, replace=True):
        pass
    assert (tmp_path / "out.partial" / STEPS / "first").exists()


def test_steps_of_unknown_settings_are_refused(tmp_path):
    stop_after(tmp_path / "out", f"{STEPS}/first")
    (tmp_path / "out.partial" / ".gridsieve-unfinished").write_text("")
    with pytest.raises(InputError, match="unreadable"), resumable_folder(tmp_path / "out", SETTINGS):
        pass


def test_two_commands_do_not_share_the_work(tmp_path):
    with (
        resumable_folder(tmp_path / "out", SETTINGS),
        pytest.raises(GridsieveError, match="Another command"),
        resumable_folder(tmp_path / "out", SETTINGS),
    ):
        pass


def test_a_kill_at_any_moment_of_replacing_a_study_loses_nothing(tmp_path):
    """What a kill would leave is copied before each call to the system."""

    def learn(folder, seed, **options):
        with working_on(folder / "out", SETTINGS) as partial, new_folder(folder / "out", **options) as draft:
            (partial / STEPS).mkdir(exist_ok=True)
            (partial / STEPS / "first").touch()
            (draft / "model").write_text(str(seed))
            write_summary(draft, "trial", {"seed": seed})

    def copy_state(frame, event, function):
        if event == "c_call" and function.__name__ in {
            "mkdir",
            "rename",
            "replace",
            "rmdir",
            "unlink",
            "open",
        }:
            files = frozenset(path.relative_to(work) for path in work.rglob("*"))
            if files not in states:
                states[files] = shutil.copytree(work, tmp_path / str(len(states)))

    work, states = tmp_path / "work", {}
    learn(work, 0)
    (work / "out" / "notes").write_text("mine")
    sys.setprofile(copy_state)
    try:
        learn(work, 1, replace=True)
    finally:
        sys.setprofile(None)

    assert len(states) > 15
    worked = False
    for folder in states.values():
        out, has_step = folder / "out", (folder / "out.partial" / STEPS / "first").exists()
        seed = read_summary(out, "trial")["seed"] if out.exists() else None
        assert seed is None or (out / "model").read_text() == str(seed)
        assert has_step or seed == 1 or not worked
        worked |= has_step
        learn(folder, 2, replace=True)
        assert sorted(path.name for path in folder.rglob("*")) == ["model", "notes", "out", "summary.json"]


def test_the_half_written_table_of_a_killed_command_is_cleared(tmp_path):
    with new_file(tmp_path / "a[1].csv") as scratch, new_file(tmp_path / "b.csv") as others:
        scratch.touch()
        others.touch()
    scratch.touch()
    others.touch()
    with working_on(tmp_path / "a[1].csv", SETTINGS):
        assert (scratch.exists(), others.exists()) == (False, True)

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from gridsieve.errors import GridsieveError, InputError
from gridsieve.storage.folders import (
    check_destination,
    new_folder,
    read_arrays,
    read_summary,
    write_arrays,
    write_summary,
)
from gridsieve.storage.resuming import DRAFT


@pytest.fixture
def study(tmp_path):
    return tmp_path / "study"


def learn(path, *files, replace=False, seed=0):
    with new_folder(path, replace) as folder:
        write_summary(folder, "security", {"seed": seed})
        for name in files:
            (folder / name).write_text("ours")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_study_appears_only_when_whole(study):
    with new_folder(study) as folder:
        write_summary(folder, "security", {})
        assert folder.parent.name == "study.partial"
        assert not study.exists()
        for path in (study, folder.parent):
            with pytest.raises(InputError, match="unfinished"):
                read_summary(path, "security")
    assert names(study.parent) == ["study"]
    assert names(study) == ["summary.json"]


def test_an_interruption_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "new" / "study") as folder:
        (folder / "half").touch()
        raise KeyboardInterrupt
    assert names(tmp_path) == []


def test_a_study_is_replaced_only_on_request_and_users_files_stay(study):
    learn(study, "old.parquet")
    (study / "notes").mkdir()
    for name in ("notes/monday.txt", "new.parquet"):
        (study / name).write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        learn(study, seed=1)

    for seed in (1, 2):
        learn(study, "new.parquet", replace=True, seed=seed)
        assert read_summary(study, "security")["seed"] == seed
        assert names(study) == ["new-kept.parquet", "new.parquet", "notes", "summary.json"]
        assert (study / "notes/monday.txt").read_text() == (study / "new-kept.parquet").read_text() == "mine"
    assert names(study.parent) == ["study"]


def test_the_old_study_survives_a_full_disk(study):
    learn(study)
    with pytest.raises(GridsieveError, match="No space left"), new_folder(study, replace=True):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert read_summary(study, "security")["seed"] == 0


def test_the_old_study_survives_a_failed_swap(study, monkeypatch):
    learn(study)
    rename = Path.rename

    def refuse_partial(path, target):
        if path.name == DRAFT:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", refuse_partial)
    with pytest.raises(GridsieveError, match="Access is denied"):
        learn(study, replace=True, seed=1)
    assert read_summary(study, "security")["seed"] == 0
    assert names(study.parent) == ["study"]


@pytest.mark.parametrize("name", ["study", "study/thesis.tex", "study/summary.json", "study.partial/data"])
def test_what_is_not_ours_is_never_replaced(tmp_path, study, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="another name"):
        learn(study, replace=True)
    assert (tmp_path / name).read_text() == "{}"


def test_a_place_taken_during_the_work_is_not_replaced(study):
    study.mkdir()
    with pytest.raises(InputError, match="not a gridsieve study"), new_folder(study, replace=True):
        (study / "thesis.tex").touch()
    assert names(study) == ["thesis.tex"]


def test_the_current_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="current folder"):
        check_destination(".")


def test_what_a_killed_command_left_is_cleared(tmp_path, study):
    with new_folder(tmp_path / "other") as folder:
        (folder / "half").touch()
        shutil.copytree(folder.parent, tmp_path / "study.partial")
    learn(study)
    assert names(study) == ["summary.json"]


def test_a_second_writer_is_turned_away_without_harm(study):
    with new_folder(study) as folder:
        (folder / "first").touch()
        with pytest.raises(GridsieveError, match="Another command is writing"):
            learn(study)
    assert names(study) == ["first"]


def test_a_summary_is_strict_json(tmp_path):
    content = {"scores": np.array([0.5, np.nan]), "sizes": {np.int64(3): (np.inf, np.True_)}}
    write_summary(tmp_path, "security", content)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["scores"], summary["sizes"]) == ([0.5, None], {"3": [None, True]})
    assert (summary["format_version"], summary["versions"]["numpy"]) == (1, np.__version__)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "is not a study"),
        ('{"format_version": 1, "ki', "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 2}', "Upgrade gridsieve"),
        ('{"format_version": 1, "kind": "diagnosis"}', "is a diagnosis study"),
    ],
)
def test_an_unusable_summary_is_explained(tmp_path, content, message):
    if content:
        (tmp_path / "summary.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_summary(tmp_path, "security")


def test_arrays_come_back_and_damage_is_noticed(tmp_path):
    path = tmp_path / "model.npz"
    write_arrays(path, {"weights": np.eye(30), "names": ["P_1", "Q_1"]})
    arrays = read_arrays(path)
    np.testing.assert_array_equal(arrays["weights"], np.eye(30))
    assert arrays["names"].tolist() == ["P_1", "Q_1"]

    whole = path.read_bytes()
    for damaged in (b"", whole[:-30], whole[:999] + b"!" + whole[1000:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_arrays(path)


def test_pickle_is_neither_written_nor_read(tmp_path):
    objects = np.array([{}], dtype=object)
    with pytest.raises(TypeError):
        write_arrays(tmp_path / "model.npz", {"model": objects})
    np.savez(tmp_path / "model.npz", model=objects)
    with pytest.raises(InputError, match="damaged"):
        read_arrays(tmp_path / "model.npz")

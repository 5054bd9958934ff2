import os
import pickle
import shutil
from contextlib import suppress

import numpy as np
import pytest

from gridsieve.jobs import keeping_parts, share_tasks
from gridsieve.jobs.keeping import keep
from gridsieve.jobs.parts import remembering


@pytest.fixture
def squares(tmp_path):
    """Runs a job that keeps its parts, and gives its results with the items that it really worked on."""
    log = tmp_path / "log"

    def run(items, power=2, workers=1):
        def task(item):
            if item == 3 and os.environ.get("BREAK"):
                raise RuntimeError
            with log.open("a") as file:
                file.write(f"{item} ")
            return np.array([item**power])

        log.write_text("")
        with keeping_parts(tmp_path / "parts"):
            results = np.concatenate([*share_tasks(task, items, workers, keep=True)])
        return results.tolist(), sorted(map(int, log.read_text().split()))

    return run


def test_a_job_goes_on_from_the_parts_that_it_finished(squares, monkeypatch):
    monkeypatch.setenv("BREAK", "1")
    with pytest.raises(RuntimeError):
        squares(range(5))
    monkeypatch.delenv("BREAK")
    assert squares(range(5), workers=2) == ([0, 1, 4, 9, 16], [3, 4])


def test_a_part_never_stands_in_for_one_with_other_data(squares):
    squares([2])
    assert squares([2], power=3) == ([8], [2])


class Intruder:
    def __reduce__(self):
        return os.getenv, ("PATH",)


@pytest.mark.parametrize(
    "damage",
    [
        lambda part: part.write_bytes(b""),
        lambda part: part.write_bytes(part.read_bytes().replace(np.int64(4).tobytes(), bytes(8))),
        lambda part: keep(part, pickle.dumps(Intruder())),
    ],
)
def test_a_part_that_is_damaged_or_not_plain_data_is_made_again(squares, tmp_path, damage):
    squares([2])
    damage(next((tmp_path / "parts").iterdir()))
    assert squares([2]) == ([4], [2])


def test_another_version_makes_its_own_parts(squares, monkeypatch):
    squares([2])
    monkeypatch.setattr("gridsieve.jobs.parts.__version__", "99")
    assert squares([2]) == ([4], [2])


def test_a_task_that_outlasts_its_job_does_not_bring_the_folder_back(tmp_path):
    late = remembering(tmp_path / "parts", abs, abs)
    shutil.rmtree(tmp_path / "parts", ignore_errors=True)
    with suppress(OSError):
        late(1)
    assert not list(tmp_path.iterdir())

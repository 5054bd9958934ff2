"""The cache of machine code. Each call of `kernel` starts afresh, as another command would."""

import errno
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from gridsieve.jobs.compiled import kernel
from tests.processes import running

ONES = np.ones(3)
FOUR_AT_ONCE = """
import sys, numpy as np
from gridsieve.jobs.compiled import kernel
from tests.jobs.test_compiled import doubled
double = kernel(doubled)
print(*(double(np.ones(3, kind)) for kind in sys.argv[1:]), sum(double.stats.cache_hits.values()))
"""


def doubled(values):
    return 2 * values[1]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDSIEVE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_four_commands_fill_one_empty_cache_and_a_fifth_compiles_nothing():
    kinds, options = ["f8", "i8", "f4", "i2"], {"cwd": Path(__file__).parents[2], "text": True}
    with ExitStack() as stack:
        started = [running("-c", FOUR_AT_ONCE, kind, stdout=subprocess.PIPE, **options) for kind in kinds]
        said = [process.communicate()[0] for process in [*map(stack.enter_context, started)]]
    assert said == ["2.0 0\n", "2 0\n"] * 2
    assert (
        subprocess.check_output([sys.executable, "-c", FOUR_AT_ONCE, *kinds], **options) == "2.0 2 2.0 2 4\n"
    )


def test_a_command_that_is_overtaken_and_then_killed_leaves_no_code_for_other_types(monkeypatch):
    replace = os.replace

    def overtaken_then_killed(*paths):
        monkeypatch.setattr(os, "replace", replace)
        kernel(doubled)(ONES.astype(np.int32))
        replace(*paths)
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", overtaken_then_killed)
    with pytest.raises(KeyboardInterrupt):
        kernel(doubled)(ONES)
    assert kernel(doubled)(ONES) == kernel(doubled)(ONES.astype(np.int32)) == 2


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda whole: whole[:-99], lambda whole: whole[:500] + bytes(500) + whole[1000:]],
)
def test_a_file_that_a_power_cut_damaged_is_compiled_again(cache, damage):
    kernel(doubled)(ONES)
    for file in cache.rglob("*.nbc"):
        file.write_bytes(damage(file.read_bytes()))
    for hits in (0, 1):
        double = kernel(doubled)
        assert (double(ONES), len(double.stats.cache_hits)) == (2, hits)


@pytest.mark.parametrize("error", [errno.ENOSPC, errno.EROFS])
def test_a_cache_that_takes_no_more_is_read_and_warned_of_once(cache, error, monkeypatch, caplog):
    def refuse(*_):
        raise OSError(error, os.strerror(error))

    kernel(doubled)(ONES)
    before = set(cache.rglob("*"))
    monkeypatch.setattr(os, "replace", refuse)
    double = kernel(doubled)
    assert [double(ONES.astype(kind)) for kind in ("f8", "i8", "i4")] == [2, 2, 2]
    assert (len(double.stats.cache_hits), set(cache.rglob("*"))) == (1, before)
    assert caplog.text.count("Set GRIDSIEVE_CACHE") == 1


def test_a_cache_that_cannot_be_made_stops_nothing(cache, caplog):
    cache.touch()
    assert kernel(doubled)(ONES) == 2
    assert "Set GRIDSIEVE_CACHE" in caplog.text

import json
import signal
import subprocess
import sys

import pytest

from tests.processes import running, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
LEARN = (
    "diagnosis",
    "learn",
    "ieee39",
    "--pmus",
    "4",
    "--selector",
    "separation",
    "--classifier",
    "subspace",
)
FEW = ("--load-events", "4", "--unit-events", "2", "-n", "200")
# A shell makes its background jobs ignore Ctrl-C, and their children too.
INTERRUPTIBLE = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
SMALL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))"


def command_line(setup):
    return "-c", f"{setup}; from gridsieve.cli import main; main()"


def finish(*arguments, setup="pass"):
    return subprocess.run([sys.executable, *command_line(setup), *arguments], capture_output=True, text=True)


def parts(output):
    return {
        part.name: part.stat().st_mtime_ns
        for part in output.parent.glob(f"{output.name}.partial/steps/*.part")
    }


def interrupt(command, output, how, after):
    with running(*command_line(INTERRUPTIBLE), *command, "-o", output, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(parts(output)) >= after)
        process.send_signal(how)
        return process.wait(60)


def test_a_study_goes_on_after_ctrl_c_and_after_a_kill(tmp_path):
    study, command = tmp_path / "study", (*LEARN, *FEW)
    assert interrupt(command, study, signal.SIGINT, after=3) == 130
    first = parts(study)
    interrupt((*command, "--workers", "1"), study, signal.SIGKILL, after=len(first) + 3)
    assert first.items() < parts(study).items()
    assert "unfinished" in finish("diagnosis", "identify", study, "any.csv").stderr

    other = finish(*command, "--seed", "1", "-o", study)
    assert (other.returncode, "seed was 0" in other.stderr) == (2, True)

    resumed, unbroken = (
        json.loads(finish(*command, "--json", "-o", name).stdout) for name in (study, tmp_path / "new")
    )
    assert resumed == unbroken
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "study"]


def test_a_security_study_takes_up_every_part_that_it_finished(tmp_path):
    study, fault = tmp_path / "study", "fault line 14-15 near 15 for cct"
    command = "security", "learn", "ieee39", "-c", fault, "-n", "800", "--calibration-points", "500"
    unwritable = "import gridsieve.security.region as r; r.write_study = None"
    assert finish(*command, "-o", study, setup=unwritable).returncode == 1
    finished = parts(study)
    finish(*command, "-o", study, "--workers", "1", setup=unwritable)
    assert len(finished) > 10
    assert parts(study) == finished


def test_ctrl_c_does_not_wait_for_a_long_simulation(tmp_path):
    """Blocking in C, as a kernel does, stands in for hours of simulation."""
    stuck = "import gridsieve; gridsieve.simulate = lambda *_, **__: (print(flush=True), sum(range(10**15)))"
    command = *command_line(f"{INTERRUPTIBLE}; {stuck}"), "simulate", "ieee39", "-o", tmp_path / "a.csv"
    with running(*command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_a_full_disk_is_a_clear_error_and_keeps_what_is_finished(tmp_path):
    command = ("diagnosis", "sample", "ieee39", "-n", "3", "-o", tmp_path / "table.parquet")
    stopped = finish(*command, setup=SMALL_DISK)
    assert (stopped.returncode, "Check that there is room" in stopped.stderr) == (2, True)
    assert parts(tmp_path / "table.parquet")
    assert "Resuming" in finish(*command).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["table.parquet"]

import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

import gridsieve
from gridsieve.diagnosis import Catalogue
from gridsieve.jobs import share_tasks
from tests.large import large
from tests.processes import LoopbackCluster, running, wait_until

pytest.importorskip("distributed")
FAULT = "fault line 14-15 near 15 for cct"
EVENTS = Catalogue(loads=3, units=2)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield LoopbackCluster(stack, tmp_path_factory.mktemp("cluster"))


def test_tasks_run_in_the_workers_and_their_errors_come_back(cluster):
    def refuse(item):
        raise gridsieve.InputError(f"No {item}.")

    with gridsieve.on_cluster(cluster.address):
        processes = set(share_tasks(lambda _: os.getpid(), range(20)))
        with pytest.raises(gridsieve.InputError, match="No 0"):
            list(share_tasks(refuse, range(3)))
    assert processes <= {worker.pid for worker in cluster.workers}


def test_a_diagnoser_is_the_same_as_on_one_thread(cluster):
    settings = {"n": 20, "pmus": 5, "catalogue": EVENTS, "selector": "separation", "classifier": "subspace"}
    with gridsieve.on_cluster(cluster.client):
        shared = gridsieve.diagnosis.learn("ieee39", **settings)
    assert shared.summary == gridsieve.diagnosis.learn("ieee39", **settings, workers=1).summary


@pytest.mark.parametrize("pipeline", ["boundary", "paper"])
def test_a_region_is_the_same_as_on_one_thread(cluster, pipeline):
    settings = {
        "pipeline": pipeline,
        "calibration_points": 600,
        "risks": gridsieve.security.Risks(secure=0.02),
    }
    with gridsieve.on_cluster(cluster.address):
        shared = gridsieve.security.learn("ieee39", FAULT, 400, **settings)
        points = gridsieve.security.sample("ieee39", FAULT, 1200)
    alone = gridsieve.security.learn("ieee39", FAULT, 400, **settings, workers=1)
    np.testing.assert_equal(shared.summary, alone.summary)
    pd.testing.assert_frame_equal(
        points, gridsieve.security.sample("ieee39", FAULT, 1200, workers=1), check_exact=True
    )
    pd.testing.assert_frame_equal(shared.assess(points), alone.assess(points), check_exact=True)


def test_a_worker_that_is_killed_changes_nothing(cluster):
    def kill_when_busy():
        wait_until(lambda: all(map(len, cluster.client.processing().values())))
        cluster.workers.pop().kill()

    (killer := threading.Thread(target=kill_when_busy)).start()
    with gridsieve.on_cluster(cluster.address):
        shared = gridsieve.diagnosis.sample("ieee39", 150, catalogue=EVENTS)
    killer.join()
    assert len(cluster.workers) == 1
    pd.testing.assert_frame_equal(
        shared, gridsieve.diagnosis.sample("ieee39", 150, catalogue=EVENTS), check_exact=True
    )


@pytest.mark.parametrize("accepts", [False, True])
def test_a_scheduler_that_is_not_there_is_reported(monkeypatch, accepts):
    monkeypatch.setattr("gridsieve.jobs.cluster._CONNECTING_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if accepts:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        with pytest.raises(gridsieve.GridsieveError, match="Cannot reach"), gridsieve.on_cluster(address):
            pass


@pytest.mark.parametrize(("scheme", "encryption"), [("tls", "False"), ("tcp", "True")])
def test_an_address_at_odds_with_the_tls_settings_is_a_plain_error(cluster, tmp_path, scheme, encryption):
    command = "-m", "gridsieve", "select", "a.csv", "--target", "b", "--scheduler"
    ended = subprocess.run(
        [sys.executable, *command, cluster.address.replace("tcp", scheme)],
        env=os.environ
        | {"DASK_CONFIG": str(tmp_path), "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": encryption},
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, "needs tls://" in ended.stderr, "Traceback" in ended.stderr) == (2, True, False)


@large
def test_a_scheduler_that_is_killed_is_a_plain_error_and_the_parts_stay(cluster, tmp_path):
    """This ends the cluster, so it comes last."""
    command = "security", "sample", "ieee39", "-c", FAULT, "-n", 100_000, "-o", tmp_path / "a.parquet"
    options = {"stderr": subprocess.PIPE, "text": True}
    with running("-m", "gridsieve", *command, "--scheduler", cluster.address, **options) as process:
        wait_until(lambda: any(tmp_path.rglob("*.part")))
        cluster.scheduler.kill()
        said = process.communicate()[1]
    assert (process.returncode, "was lost" in said, "Traceback" in said) == (2, True, False)
    assert any(tmp_path.rglob("*.part"))

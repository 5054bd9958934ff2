"""Real processes for tests: commands, and a Dask cluster on loopback."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class LoopbackCluster:
    """A real scheduler and worker processes."""

    def __init__(self, stack, folder):
        from distributed import Client

        self._stack, file = stack, folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        self.client = stack.enter_context(Client(scheduler_file=file, timeout=120, set_as_default=False))
        self.address, self.workers = self.client.scheduler.address, []
        self.add_workers(2)

    def add_workers(self, count):
        self.workers += [
            self._start("worker", self.address, "--no-nanny", "--nthreads", 1) for _ in range(count)
        ]
        wait_until(lambda: len(self.client.nthreads()) == len(self.workers))

    def _start(self, *arguments):
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        quiet = os.environ | {"OMP_NUM_THREADS": "1", "DASK_LOGGING__DISTRIBUTED": "error"}
        return self._stack.enter_context(running("-m", "dask", *arguments, *loopback, env=quiet))

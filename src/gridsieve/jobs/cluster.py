"""Send tasks to a Dask cluster. Dask schedules them, and runs them again if a worker is lost."""

import asyncio
import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from gridsieve import __version__
from gridsieve.errors import GridsieveError
from gridsieve.jobs.packing import Resident, digest_of, pack, unpack

try:
    import distributed
except ImportError as error:
    raise GridsieveError(
        'A cluster needs Dask. In the gridsieve folder, run: pip install ".[cluster]"'
    ) from error

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECTING_SECONDS = 10
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 16, 2048
_HELD_BY_A_WORKER = 8
_log = logging.getLogger(__name__)


class _Client(distributed.Client):
    async def _start(self, *arguments: Any, **options: Any) -> Any:
        """Dask would wait for ever at a port that accepts and says nothing, as a broken tunnel does."""
        return await asyncio.wait_for(super()._start(*arguments, **options), _CONNECTING_SECONDS + 1)

    def __del__(self) -> None:
        """`connect` closes it. After a failed start, Dask's would hold up the exit and print a traceback."""


@contextmanager
def connect(scheduler: "str | distributed.Client") -> Iterator["Cluster"]:
    """A client that the caller gives stays open."""
    if isinstance(scheduler, distributed.Client):
        yield Cluster(scheduler)
        return
    try:
        client = _Client(scheduler, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise GridsieveError(
            f"Cannot reach a Dask scheduler at {scheduler}: {str(error).rstrip('.') or 'no answer'}. Check "
            "the address, and that it runs. One with TLS needs tls://, and certificates in Dask's settings."
        ) from error
    try:
        yield Cluster(client)
    finally:
        # Closing cancels Dask's attempts to reach a lost scheduler, which it would log with a traceback.
        with distributed.utils.silence_logging_cmgr(logging.CRITICAL), suppress(TimeoutError):
            client.close(timeout=1)


class Cluster:
    def __init__(self, client: distributed.Client) -> None:
        self._client = client
        self._residents: dict[str, distributed.Future[Any]] = {}
        if not client.nthreads():
            _log.info("The scheduler has no workers yet. Waiting for one.")

    def tasks_at_once(self) -> int:
        """Enough that no worker waits for its next one."""
        with _reporting():
            return min(max(2 * sum(self._client.nthreads().values()), _FEWEST_AT_ONCE), _MOST_AT_ONCE)

    @contextmanager
    def sending(self, task: Callable[[Item], Result]) -> Iterator[Callable[[Item], Result]]:
        """A function that has a worker apply `task` to an item, and waits. A worker fetches `task` once."""
        packed, residents = pack(task)
        with _reporting():
            for digest in residents.keys() - self._residents.keys():
                self._residents[digest] = self._store(digest, pickle.dumps(residents[digest]))
            name = digest_of(packed)
            shared = (
                name,
                self._store(name, packed),
                {digest: self._residents[digest] for digest in residents},
            )
        under_way: set[distributed.Future[Any]] = set()

        def run(item: Item) -> Result:
            with _reporting():
                future = self._client.submit(_apply, __version__, *shared, pickle.dumps(item), pure=False)
                under_way.add(future)
                result = future.result()
            under_way.remove(future)
            return result

        try:
            yield run
        finally:
            for future in under_way.copy():
                future.release()

    def _store(self, digest: str, packed: bytes) -> distributed.Future[bytes]:
        """Scattered data would be lost with its worker. The scheduler can make a task's result again."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(bytes, packed, key=f"data-{digest}")


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker as error:
        raise GridsieveError(f"A task ended every worker that tried it. See their logs: {error}") from error
    except ImportError as error:
        raise GridsieveError(f"A worker lacks a package ({error}). Install gridsieve on each.") from error
    except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
        raise GridsieveError(
            "The connection to the scheduler was lost. Run the same command again."
        ) from error


_held: dict[str, Any] = {}
_unpacking = threading.Lock()


def _apply(version: str, name: str, packed: bytes, residents: dict[str, bytes], item: bytes) -> Any:
    """Runs on a worker, whose threads share what it has unpacked."""
    if version != __version__:
        raise GridsieveError(
            f"A worker has gridsieve {__version__}, not {version}. Install the same on each."
        )
    with _unpacking:
        known: dict[str, Resident] = {
            digest: _hold(digest, pickle.loads, each) for digest, each in residents.items()
        }
        task = _hold(name, unpack, packed, known)
    return task(pickle.loads(item))


def _hold(digest: str, load: Callable[..., Any], *arguments: Any) -> Any:
    _held[digest] = value = _held.pop(digest) if digest in _held else load(*arguments)
    if len(_held) > _HELD_BY_A_WORKER:
        del _held[next(iter(_held))]
    return value

"""Under `ulimit -v`, compiled libraries that run out of memory may crash or spin, and say nothing."""

import os
import signal
import sys

from hqrecog.core.errors import InputError

LEAST_BYTES = 200 * 1000 * 1024  # below this the libraries cannot even be loaded
CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS")
SET_PARENT_DEATH_SIGNAL = 1  # of prctl(2)


def memory_cap() -> int | None:
    """The limit on the address space, in bytes. Only Linux enforces one."""
    if sys.platform != "linux":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def watch_memory() -> None:
    """Under a cap, return in a child process. This one stays to pass on its status, or to report its crash."""
    if (cap := memory_cap()) is None:
        return
    if cap < LEAST_BYTES:
        raise InputError(f"not enough memory: ulimit -v must be at least {LEAST_BYTES // 1024}")
    import ctypes

    if not (child := os.fork()):
        ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        return
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in [signal.Signals[name] for name in CRASHES]:
        raise MemoryError
    os._exit(status if status >= 0 else 128 - status)

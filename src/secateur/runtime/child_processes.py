"""What a process that we start must not share with its job: the signals, and a rank's identity."""

import contextlib
import os
import re
import signal
from collections.abc import Iterator

from secateur.common.signals import ENDINGS

SIGNALS = [signal.SIGINT, *ENDINGS]
# By these MPI_Init finds its launcher and its rank. The user's own settings for MPI are not here.
_OF_A_RANK = re.compile(
    r"PMI_|PMIX_(?!MCA_|INSTALL_)|PALS_|ALPS_APP_|FLUX_(JOB_ID|PMI_)"
    r"|OMPI_(COMM_WORLD_|UNIVERSE_|APP_CTX_|NUM_APP_|FIRST_RANKS|MCA_(ess|orte_|pmix))"
    r"|SLURM_(PROCID|STEPID|STEP_)"
)


@contextlib.contextmanager
def signals_held() -> Iterator[None]:
    """Put off the signals that end a job, on this thread and in what it starts."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def release_signals() -> None:
    """Unblock those signals in a process that began with them held, once it is ready for them."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)


def forget_rank() -> None:
    """Clear the launcher's variables, so that a user's import of mpi4py starts a job of one."""
    for name in list(filter(_OF_A_RANK.match, os.environ)):
        del os.environ[name]

"""A run's writer holds a lock on its log. It dies with the process, so it also tells a live run from a dead one."""

import os
import sys

if sys.platform == "win32":
    import msvcrt

    def try_lock(descriptor: int, shared: bool = False) -> bool:
        os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)  # past the text, which a lock would bar readers from
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            return False
        return True

else:
    import fcntl

    def try_lock(descriptor: int, shared: bool = False) -> bool:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:
            pass  # some network drives have no locks
        return True


def is_live(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as log:
        return not try_lock(log.fileno(), shared=True)

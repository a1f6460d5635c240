"""The daemon's background work. A failure is logged, and the work is tried again."""

import logging
import threading
import time
from collections.abc import Callable

from hpcc_study.network.daemon.errors import NetworkError

log = logging.getLogger(__name__)

_PAUSE = 1  # the seconds after a failure


def attempt(work: Callable[[], object], *, is_quiet: bool = False) -> bool:
    try:
        work()
    except (NetworkError, OSError) as error:
        if not is_quiet:
            log.warning("%s", error)
        return False
    except Exception:
        log.exception("unexpected failure")
        return False
    return True


def repeat(work: Callable[[], object], every: float, until: Callable[[], bool] = lambda: False) -> None:
    """Start a thread for it. Of several failures in a row, only the first is logged."""

    def loop() -> None:
        has_worked = True
        while not until():
            has_worked = attempt(work, is_quiet=not has_worked)
            time.sleep(every if has_worked else _PAUSE)

    threading.Thread(target=loop, daemon=True).start()


class Backlog:
    """Does the work once for each number, however often that was added while it waited."""

    def __init__(self, work: Callable[[int], None]) -> None:
        self._work, self._news = work, threading.Condition()
        self._waiting: dict[int, None] = {}

    def add(self, number: int) -> None:
        with self._news:
            self._waiting[number] = None
            self._news.notify()

    def do_next(self) -> None:
        with self._news:
            self._news.wait_for(lambda: self._waiting)
            number = next(iter(self._waiting))
            del self._waiting[number]
        try:
            self._work(number)
        except Exception:
            self.add(number)
            raise

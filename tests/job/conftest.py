import signal

import pytest

from hpcc_study.job.events import Events


class SkippingEvents(Events):
    """While `can_skip` holds, a wait in which nothing happens passes at once on the job's clock."""

    def __init__(self):
        super().__init__()
        self.skipped, self.can_skip, self.real_seconds = 0, lambda: False, 0.002

    def now(self):
        return super().now() + self.skipped

    def _poll(self, seconds):
        if 1 <= seconds <= 10 and self.can_skip():  # Shorter and longer waits are for real processes to end.
            super()._poll(self.real_seconds)
            self.skipped += seconds
        else:
            super()._poll(seconds)


@pytest.fixture
def events():
    handlers = {
        number: signal.getsignal(number) for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT)
    }
    yield SkippingEvents()
    signal.set_wakeup_fd(-1)
    for number, handler in handlers.items():
        signal.signal(number, handler)

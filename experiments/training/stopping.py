"""Turns Ctrl-C and SIGTERM into a flag, so that work can be saved before it stops."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """A second Ctrl-C stops at once. A second SIGTERM does not, as schedulers repeat it."""
    requested = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    seen: set[int] = set()

    def request(number: int, _: object) -> None:
        if number == signal.SIGINT and number in seen:
            raise KeyboardInterrupt
        seen.add(number)
        requested.set()

    earlier = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)

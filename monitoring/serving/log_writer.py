"""Logging off the request path: rows wait in a bounded buffer, and those that cannot be kept are counted."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from itertools import islice

from monitoring.domain.errors import SpiaError
from monitoring.serving.log_rows import LogRow
from monitoring.serving.log_table import LogTable, RowsRefusedError

FLUSH_SECONDS = 0.25
# Small, because encoding a batch holds up the requests in other threads.
_BATCH_ROWS = 500
_CLOSING_SECONDS = 15

_logger = logging.getLogger(__name__)


class LogWriter:
    """Every row that is added ends up in exactly one of `logged`, `lost` and `waiting`."""

    def __init__(self, table: LogTable, capacity: int) -> None:
        self.table, self._capacity = table, capacity
        self._buffer: deque[LogRow] = deque()
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self.logged = self.lost = self._reported = 0
        self.problem: str | None = None
        self._refusal: str | None = None
        self._thread = threading.Thread(target=self._run, name="spia-log", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._buffer)

    def add(self, rows: Sequence[LogRow]) -> None:
        with self._lock:
            kept = rows[: self._capacity - len(self._buffer)]
            self._buffer.extend(kept)
            self.lost += len(rows) - len(kept)

    def close(self) -> None:
        """Try once more to write what waits."""
        self._stopping.set()
        self._thread.join(_CLOSING_SECONDS)
        with self._lock:
            self.lost, self._capacity = self.lost + len(self._buffer), 0
            self._buffer.clear()
        self._report_losses()

    def _run(self) -> None:
        while not self._stopping.wait(FLUSH_SECONDS):
            self._drain()
        self._drain()
        self.table.close()

    def _drain(self) -> None:
        try:
            while self._buffer:
                with self._lock:
                    batch = list(islice(self._buffer, _BATCH_ROWS))
                self._write(batch)
                self.problem = None
        except Exception as error:
            problem = str(error) if isinstance(error, SpiaError) else type(error).__name__
            if problem != self.problem:
                _logger.warning("log rows wait in memory: %s", problem)
            self.problem = problem
        else:
            self._report_losses()

    def _write(self, rows: list[LogRow]) -> None:
        try:
            kept = self.table.insert(rows)
        except RowsRefusedError as refusal:
            if middle := len(rows) // 2:
                # Halve the batch, so that one bad row takes no other with it.
                self._write(rows[:middle])
                self._write(rows[middle:])
                return
            kept, self._refusal = 0, str(refusal)
        with self._lock:
            if self._capacity:
                for _ in rows:
                    self._buffer.popleft()
                self.logged, self.lost = self.logged + kept, self.lost + len(rows) - kept

    def _report_losses(self) -> None:
        if self.lost > self._reported:
            refusal = f"; the table last refused one with {self._refusal}" if self._refusal else ""
            _logger.warning("%d log rows have been lost so far%s", self.lost, refusal)
            self._reported = self.lost

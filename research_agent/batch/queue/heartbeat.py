"""Says that this worker lives, and puts the rows of dead ones back in the queue, which DBOS itself does not."""

import contextlib
import threading
import time

from dbos import DBOS

from research_agent.batch.queue.database import DEAD_SECONDS, IS_ALIVE, QUEUE, Database
from research_agent.core.notices import Notice, Notify

BEAT_SECONDS = 2
_BEAT = "insert into research_agent.workers values (%s, now(), %s) on conflict (id) do update set beat = now()"
_DEAD = f"""
select distinct executor_id from dbos.workflow_status where status = 'PENDING' and queue_name = %s
and executor_id not in (select id from research_agent.workers where {IS_ALIVE})"""


class Heartbeat:
    """On a thread and a connection of its own, so that a busy worker is not taken for a dead one."""

    def __init__(self, url: str, worker: str, at_once: int, notify: Notify) -> None:
        self._database, self._identity, self._notify = Database(url, lambda _: None), (worker, at_once), notify
        self._stopping = threading.Event()
        self._database.execute("delete from research_agent.workers where beat < now() - interval '1 day'")
        self._database.execute(_BEAT, *self._identity)
        threading.Thread(target=self._beat, daemon=True).start()

    def close(self) -> None:
        self._stopping.set()

    def _beat(self) -> None:
        with contextlib.closing(self._database):
            while not self._stopping.wait(BEAT_SECONDS):
                try:
                    self._database.execute(_BEAT, *self._identity)
                    self._take_over()
                except Exception as error:  # the next beat tries again
                    self._notify(Notice(f"A heartbeat failed: {type(error).__name__}."))

    def _take_over(self) -> None:
        dead = [worker for (worker,) in self._database.execute(_DEAD, QUEUE)]
        # After an outage every heartbeat is stale, until the others have connected again too.
        is_settled = time.monotonic() - self._database.connected_at > DEAD_SECONDS
        if dead and is_settled and (rows := DBOS.recover_workflows(dead)):
            self._notify(Notice(f"Put {len(rows)} rows of a dead worker back in the queue."))

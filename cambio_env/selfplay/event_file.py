"""TensorBoard's log. Torch's own writer has a thread, which a full disk kills with a traceback."""

import os
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class EventFile:
    def __init__(self, folder: Path, first_step: int) -> None:
        self.path = folder / f"events.out.tfevents.{int(time.time())}.{os.getpid()}"
        restart = Event(step=first_step + 1, session_log=SessionLog(status=SessionLog.START))
        self._pending = [Event(file_version="brain.Event:2"), restart]  # which hides what a killed run logged last

    def add(self, step: int, scalars: dict[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in scalars.items()]
        self._pending.append(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("ab") as file:
            for event in self._pending:
                RecordWriter(file).write(event.SerializeToString())
        self._pending.clear()

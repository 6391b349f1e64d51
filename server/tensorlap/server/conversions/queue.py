"""Puts conversions in Huey's queue, cancels them, and finds those that a worker has dropped."""

import json
import logging
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from uuid import UUID

from huey import Huey, RedisHuey, SqliteHuey
from huey.exceptions import ConfigurationError, HueyException
from huey.registry import Message
from huey.serializer import Serializer

from tensorlap.common.errors import UserError, summary_of
from tensorlap.server.records.conversions import UNFINISHED, Conversion, ConversionRequest, DemoName
from tensorlap.server.storage.store import Store

SILENCE_SECONDS, MAX_ATTEMPTS = 15, 2
CHUNK_BYTES = 2**20
UPLOAD_FILE, LABELS_STEM = "upload", "labels"
CUT_OFF = (
    "Its worker stopped twice while converting it, perhaps for lack of memory. Upload it again, or a smaller model."
)

log = logging.getLogger("tensorlap")


class _Json(Serializer):  # type: ignore[misc]
    """Huey's own choice is pickle, with which whoever can write to Redis could run code on every worker."""

    def _serialize(self, message: Message) -> bytes:
        return json.dumps(message._asdict()).encode()

    def _deserialize(self, data: bytes) -> Message:
        return Message(**json.loads(data))


def conversion(job_id: str) -> str:
    """The queue's one task. A worker takes it out, and does the work itself."""
    return job_id


class Queue:
    def __init__(self, store: Store, url: str | None = None) -> None:
        if url is not None and not url.startswith(("redis://", "rediss://", "unix://")):
            raise UserError("--queue must look like redis://HOST:6379/0. For a queue in the data folder, leave it out.")
        self.store, self._url = store, url

    def check(self) -> None:
        try:
            self._task.huey.pending_count()
        except ConfigurationError as error:
            raise UserError("Redis needs an extra. In a clone of tensorlap: pip install '.[redis]'") from error
        except Exception as error:
            raise UserError(f"The queue cannot be reached: {summary_of(error)}. Check --queue and --data.") from error

    def folder_of(self, job: Conversion) -> Path:
        return self.store.folder / "uploads" / str(job.id)

    def submit(
        self, request: ConversionRequest, files: Mapping[str, IO[bytes]], demo: DemoName | None = None
    ) -> Conversion:
        """`files` are by the names that they get in the job's folder: UPLOAD_FILE, and perhaps one of labels."""
        job = Conversion(id=uuid.uuid4(), created_at=datetime.now(UTC), state="queued", demo=demo, request=request)
        folder = self.folder_of(job)
        folder.parent.mkdir(exist_ok=True)
        with self.store.scratch() as scratch:
            (scratch / "job").mkdir()
            for name, content in files.items():
                with (scratch / "job" / name).open("wb") as file:
                    shutil.copyfileobj(content, file, CHUNK_BYTES)
            (scratch / "job").rename(folder)
        try:
            with self.store.database.writing() as connection:
                self.store.jobs.add(connection, [job])
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self.wake_a_worker(job)
        return job

    def wake_a_worker(self, job: Conversion) -> None:
        """Doing so twice is harmless, and `recover` makes up for a failure."""
        try:
            self._task(str(job.id))
        except Exception as error:
            log.warning("queue_unreachable", extra={"fields": {"cause": summary_of(error)}})

    def take(self) -> Conversion | None:
        """The next job, now marked as running. With Redis it waits up to a second for one."""
        try:
            task = self._task.huey.dequeue()
        except HueyException:  # a message that cannot be read counts as lost, and `recover` sends another
            return None
        job = task and self.store.jobs.get(UUID(self._task.huey.execute(task)))
        if job is None or job.state != "queued":
            return None
        return self.store.jobs.change(job, state="running", attempts=job.attempts + 1, message="Starting")

    def end(self, job: Conversion, **changes: Any) -> Conversion | None:
        if ended := self.store.jobs.change(job, **changes):
            shutil.rmtree(self.folder_of(job), ignore_errors=True)
            log.info("conversion_ended", extra={"fields": {"conversion": str(job.id), "state": ended.state}})
        return ended

    def cancel(self, job_id: UUID) -> Conversion | None:
        """The job as it now is: one that has ended stays as it was."""
        while (job := self.store.jobs.get(job_id)) and job.state in UNFINISHED:
            self.end(job, state="cancelled", message=None)
        return job

    def recover(self) -> None:
        for job in self.store.jobs.unfinished(SILENCE_SECONDS)[::-1]:
            if job.state == "running" and job.attempts >= MAX_ATTEMPTS:
                self.end(job, state="failed", message=CUT_OFF)
            elif (job.state == "running" or self._has_lost_messages()) and self.store.jobs.change(
                job, state="queued", message=None
            ):
                self.wake_a_worker(job)

    def _has_lost_messages(self) -> bool:
        with suppress(Exception):
            return bool(
                self._task.huey.pending_count() < sum(job.state == "queued" for job in self.store.jobs.unfinished())
            )
        return False

    @cached_property
    def _task(self) -> Any:
        shared = {"name": "tensorlap", "results": False, "serializer": _Json()}
        huey: Huey = (
            RedisHuey(url=self._url, **shared)
            if self._url
            else SqliteHuey(filename=str(self.store.folder / "queue.db"), **shared)
        )
        return huey.task()(conversion)

"""Takes conversions from the queue, one at a time, and runs each in a child process under limits."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field

from tensorlap.common.errors import AT_HOME, UserError, summary_of
from tensorlap.server.conversions.child import Child
from tensorlap.server.conversions.queue import LABELS_STEM, UPLOAD_FILE, Queue
from tensorlap.server.limits import Limits
from tensorlap.server.records.conversions import Conversion
from tensorlap.server.records.models import Model

IDLE_SECONDS, WATCH_SECONDS, HEARTBEAT_SECONDS, RECOVERY_SECONDS = 0.25, 0.05, 0.5, 2

log = logging.getLogger("tensorlap")


class _Withdrawn(Exception):
    """The job was cancelled, or given to another worker."""


class _Stopping(Exception):
    pass


@dataclass
class Worker:
    queue: Queue
    limits: Limits
    verbose: bool = False
    _stopping: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, a job that is under way goes back into the queue."""
        thread = threading.Thread(target=self._work, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    def _work(self) -> None:
        self.queue.store.files.clear_abandoned_scratch()
        recovered_at = -float("inf")
        while not self._stopping.is_set():
            try:
                if time.monotonic() - recovered_at > RECOVERY_SECONDS:
                    recovered_at = time.monotonic()
                    self.queue.recover()
                if job := self.queue.take():
                    self._settle(job)
                else:
                    self._stopping.wait(IDLE_SECONDS)
            except Exception as error:  # the database or the queue is away, or the disk is full
                log.error("worker_fault", extra={"fields": {"cause": summary_of(error)}})
                self._stopping.wait(RECOVERY_SECONDS)

    def _settle(self, job: Conversion) -> None:
        log.info("conversion_started", extra={"fields": {"conversion": str(job.id), "attempt": job.attempts}})
        try:
            self.queue.end(job, state="done", message=None, bundle=self._convert(job).id)
        except _Withdrawn:
            pass
        except _Stopping:
            if self.queue.store.jobs.change(job, state="queued", attempts=job.attempts - 1, message=None):
                self.queue.wake_a_worker(job)
        except UserError as error:
            self.queue.end(job, state="failed", message=str(error))
        except OSError as error:
            self.queue.end(
                job, state="failed", message=f"The server could not write: {summary_of(error)}. Free some space."
            )

    def _convert(self, job: Conversion) -> Model:
        # Inside the job's own folder, which goes when the job ends, whatever became of this process.
        scratch = self.queue.folder_of(job) / f"attempt-{uuid.uuid4().hex}"
        if not scratch.parent.is_dir():
            raise UserError("The upload is not in this worker's data folder. Give every process the same --data.")
        scratch.mkdir()
        if job.demo:
            child = Child("demo", job.demo, scratch / "bundle", self.verbose, {})
        else:
            facts = {"filename": job.request.filename, "max_unpacked_bytes": self.limits.unpacked_bytes}
            labels = next(map(str, scratch.parent.glob(f"{LABELS_STEM}.*")), None)
            options = job.request.options() | facts | {"labels": labels}
            child = Child("upload", str(scratch.with_name(UPLOAD_FILE)), scratch / "bundle", False, options)
        steps = [job.message or ""]

        def finish() -> Model:
            bundle = child.finish(steps.append)
            steps.append("Storing the bundle")
            return self.queue.store.add_bundle(bundle, demo=job.demo)

        with ThreadPoolExecutor(1) as pool:
            outcome = pool.submit(finish)
            try:
                started = beaten = time.monotonic()
                while not wait([outcome], WATCH_SECONDS).done:
                    self._enforce_limits(child, time.monotonic() - started)
                    if time.monotonic() - beaten > HEARTBEAT_SECONDS:
                        beaten = time.monotonic()
                        if not self.queue.store.jobs.change(job, message=steps[-1]):
                            raise _Withdrawn
            finally:
                child.stop()
        return outcome.result()

    def _enforce_limits(self, child: Child, seconds: float) -> None:
        if self._stopping.is_set():
            raise _Stopping
        if seconds > self.limits.job_seconds:
            raise UserError(f"It was stopped at this server's limit of {self.limits.job_seconds} s. {AT_HOME}")
        # TensorFlow reserves far more addresses than it uses, so the system's own limit on those would not do.
        if child.memory_bytes() > self.limits.job_mib * 2**20:
            raise UserError(
                f"It was stopped at this server's limit of {self.limits.job_mib:,} MiB of memory. {AT_HOME}"
            )

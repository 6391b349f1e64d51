from contextlib import suppress

from tensorlap.common.terminal import Verbose, stdout, wait_for_a_signal
from tensorlap.common.text import printable
from tensorlap.server.commands.options import Data, Database, JobMemory, JobSeconds, LogLevel, MaxUpload, QueueUrl
from tensorlap.server.limits import Limits


def worker(
    queue: QueueUrl = None,
    data: Data = None,
    database: Database = None,
    max_upload: MaxUpload = Limits.upload_mib,
    job_seconds: JobSeconds = Limits.job_seconds,
    job_memory: JobMemory = Limits.job_mib,
    log_level: LogLevel = "info",
    verbose: Verbose = False,
) -> None:
    """Convert a server's uploads, one at a time."""
    from tensorlap.server.conversions.queue import Queue
    from tensorlap.server.conversions.worker import Worker
    from tensorlap.server.hosting.logs import start_logging
    from tensorlap.server.storage.store import opened

    start_logging(log_level)
    with opened(data, database) as store:
        jobs = Queue(store, queue)
        jobs.check()
        limits = Limits(upload_mib=max_upload, job_seconds=job_seconds, job_mib=job_memory)
        with suppress(KeyboardInterrupt), Worker(jobs, limits, verbose).running():
            stdout.print(printable(f"Waiting for uploads to {store.title}. Press Ctrl-C to stop."))
            wait_for_a_signal()

"""What a server allows. docs/team.md states these, and a test holds the two together."""

from dataclasses import dataclass

BODY_BYTES = 4 * 2**20
UNPACKED_PER_UPLOADED = 4
UPLOADS_PER_MINUTE, BAD_TOKENS_PER_MINUTE, WAITING_JOBS = 30, 60, 20
VISIT_BYTES, VISITS_PER_MINUTE, VISITS_PER_VERSION, VISIT_DAYS = 2048, 1200, 100_000, 90


@dataclass(frozen=True)
class Limits:
    upload_mib: int = 1024
    requests_per_minute: int = 18_000
    job_seconds: int = 900
    job_mib: int = 8192

    @property
    def unpacked_bytes(self) -> int:
        return UNPACKED_PER_UPLOADED * self.upload_mib * 2**20

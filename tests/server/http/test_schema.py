"""The server against its own OpenAPI document."""

import subprocess
import sys

import pytest

from tests.support.commands import serve
from tests.support.runs import stored

# Ids that exist, for half the requests. Rules across fields, such as that a verdict fits its checks, have no form in a schema.
CONFIGURATION = """
[checks]
positive_data_acceptance.expected-statuses = ["2xx", "400", "404", "409", "429"]
negative_data_rejection.expected-statuses = ["400", "401", "404", "405", "413", "415", "429"]
[dictionaries]
models.values = ["{model}"]
runs.values = ["{run}"]
benchmarks.values = ["{benchmark}"]
[parameters]
"path.model_id" = {{ dictionary = "models", probability = 0.5 }}
"query.bundle" = {{ dictionary = "models", probability = 0.5 }}
"body.bundle" = {{ dictionary = "models", probability = 0.8 }}
"path.run_id" = {{ dictionary = "runs", probability = 0.5 }}
"query.base" = {{ dictionary = "runs", probability = 0.8 }}
"query.new" = {{ dictionary = "runs", probability = 0.8 }}
"path.benchmark_id" = {{ dictionary = "benchmarks", probability = 0.5 }}
"""


@pytest.mark.thorough
def test_schemathesis_finds_nothing(store, model, bundle, tmp_path):
    result = stored(store, model)
    (tmp_path / "schemathesis.toml").write_text(
        CONFIGURATION.format(model=model.id, run=result.id, benchmark=result.benchmark)
    )
    # With so little memory, whatever it starts converting ends at once.
    with serve(bundle, "--job-memory", 1) as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/openapi.json", "--checks", "all"]
        command += [
            "--seed",
            "1",
            "--max-examples",
            "15",
            "--generation-database",
            "none",
            "--suppress-health-check",
            "all",
            "--no-color",
        ]
        command += ["--header", f"Authorization: Bearer {server.token}"]
        # Deleting comes last, so that the rest have something to read.
        for choice in ("--exclude-method", "--include-method"):
            done = subprocess.run([*command, choice, "DELETE"], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, "\n".join(line[:300] for line in (done.stdout + done.stderr).splitlines())

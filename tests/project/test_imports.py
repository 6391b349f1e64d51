import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("imported", "absent"),
    [
        ("tensorlap.server.cli", ["tensorflow", "numpy", "flask", "pydantic", "sqlalchemy", "playwright"]),
        (
            "tensorlap.server.hosting.serving, tensorlap.server.benchmarking.headless.driver, tensorlap.server.benchmarking.gate, tensorlap.server.wsgi, tensorlap.server.conversions.worker, tensorlap.server.conversions.sources",
            ["tensorflow", "keras", "numpy"],
        ),
        (
            "tensorlap.converter.commands, tensorlap.converter.child, tensorlap.converter.sources.detect",
            ["tensorflow", "tensorlap.server"],
        ),
    ],
)
def test_heavy_imports_come_late_and_point_one_way(imported, absent):
    script = f"import sys, {imported}; print([name for name in {absent} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

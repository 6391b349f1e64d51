"""What a converter's process is told of the server's environment."""

import subprocess

import pytest

from tensorlap.converter.sources.pytorch.installation import INSTALLER
from tensorlap.server.conversions.child import Child


def test_it_can_install_pytorch_and_sees_no_password(tmp_path, monkeypatch):
    def start(_command, env, **_):
        raise LookupError(env)

    monkeypatch.setattr(subprocess, "Popen", start)
    for name in (INSTALLER, "TENSORLAP_TOKEN", "PGPASSWORD"):
        monkeypatch.setenv(name, "set")
    with pytest.raises(LookupError) as started:
        Child("model", "model.pt2", tmp_path / "bundle", False, {})
    assert started.value.args[0].keys() & {INSTALLER, "TENSORLAP_TOKEN", "PGPASSWORD"} == {INSTALLER}

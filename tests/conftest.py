import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

BUILD_SETTINGS = {"HERMES_TRIALS_BASE_IMAGE", "HERMES_TRIALS_BUILD_NETWORK", "HERMES_TRIALS_CACHE"}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Keeps tests off the developer's own server and store."""
    for name in set(os.environ) - BUILD_SETTINGS:
        if name.startswith("HERMES_TRIALS_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HERMES_TRIALS_HOME", str(tmp_path / "trials-home"))

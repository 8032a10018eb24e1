import json
from types import SimpleNamespace

import pytest

from tests.support.cli import hermes_trials
from tests.support.needs import need_docker


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The one real run of the demo. Tests that share it carry `xdist_group("demo")`."""
    need_docker()
    folder = tmp_path_factory.mktemp("demo")
    home, html, result = folder / "home", folder / "report.html", folder / "result.json"
    settings = {"HERMES_TRIALS_HOME": str(home), "HERMES_TRIALS_SERVER": ""}
    done = hermes_trials("demo", "--html", html, "--json", result, env=settings, timeout=1800)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(
        home=home, html=html, result=json.loads(result.read_text()), stdout=done.stdout
    )


@pytest.fixture
def docker():
    need_docker()

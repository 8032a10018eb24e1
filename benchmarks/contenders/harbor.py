"""Harbor, tuned for speed: a prebuilt image, an init process, no grace on stop and no bridge."""

import os
import subprocess
import tempfile
from pathlib import Path

import uv

from benchmarks.contenders.workloads import AT_ONCE, TASK, Workload

RELEASE = "harbor==0.26.*"
COMPOSE = "services: {main: {init: true, stop_grace_period: 0s, network_mode: host}}\n"
VERIFIER = "#!/bin/sh\ntest -e /tmp/work/out.txt && echo 1 >/logs/verifier/reward.txt\n"


def what_is_missing() -> str | None:
    if subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        return "it needs `docker compose`"
    if subprocess.run([uv.find_uv_bin(), "python", "find", "3.12"], capture_output=True).returncode:
        return "it needs Python 3.12"
    return None


def install(folder: Path) -> Path:
    for arguments in (
        ["venv", "--python", "3.12", "harbor"],
        ["pip", "install", "--compile-bytecode", "--python", "harbor", RELEASE],
    ):
        subprocess.run([uv.find_uv_bin(), "--quiet", *arguments], cwd=folder, check=True)
    return folder / "harbor/bin/harbor"


def run(workload: Workload, program: Path) -> None:
    folder = Path(tempfile.mkdtemp(dir=workload.folder))
    files = {
        "instruction.md": TASK,
        "task.toml": f'[environment]\ndocker_image = "{workload.image}"\n',
        "environment/docker-compose.yaml": COMPOSE,
        "solution/solve.sh": f"#!/bin/sh\n{workload.script}",
        "tests/test.sh": VERIFIER,
    }
    for name, content in files.items():
        (folder / "task" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "task" / name).write_text(content)
    arguments = ["--path=task", "--agent=oracle", "--jobs-dir=jobs", "--no-delete", "--quiet"]
    done = subprocess.run(
        [program, "run", *arguments, f"-k{workload.trials}", f"-n{AT_ONCE}"],
        cwd=folder,
        env=os.environ | {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        capture_output=True,
        text=True,
    )
    rewards = list(folder.glob("jobs/*/*/verifier/reward.txt"))
    assert len(rewards) == workload.trials, done.stdout + done.stderr

"""The least that can be done: `xargs -P docker run`, with no isolation, evidence or verdict."""

import subprocess

from benchmarks.contenders.workloads import AT_ONCE, Workload


def loop(workload: Workload) -> None:
    # Only Hermes needs the provider on this machine's loopback. Neither kind sets a bridge up.
    network = "none" if workload.script == "true" else "host"
    trial = ["docker", "run", "--rm", "--network", network, workload.image, "sh", "-c"]
    done = subprocess.run(
        ["xargs", f"-P{AT_ONCE}", "-n1", *trial, workload.script],
        input=b"trial\n" * workload.trials,
        capture_output=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()

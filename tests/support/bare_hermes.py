"""Hermes on its own, as its owner runs it."""

import signal
import subprocess


def bare_hermes(*arguments, env, cwd):
    """Its stdout. Like an attempt, it is tried again if it segfaults in starting."""
    for _ in range(4):
        done = subprocess.run(
            ["hermes", *arguments],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != -signal.SIGSEGV:
            break
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

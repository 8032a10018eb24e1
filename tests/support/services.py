"""A real Redis and a real PostgreSQL, each of a test's own."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.support.needs import lacking, need_program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(probe, seconds=30, pause=0.05):
    """The first true value of `probe`."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s"
        time.sleep(pause)
    return found


class RedisServer:
    def __init__(self, *options, host="127.0.0.1", prefix=()):
        """`client` uses a socket file, which works from any network namespace."""
        self.folder = Path(tempfile.mkdtemp(prefix="redis-"))
        self.port = free_port()
        self.password = secrets.token_hex(8)
        self.url = f"redis://:{self.password}@{host}:{self.port}/0"
        path = str(self.folder / "socket")
        self.client = redis.Redis.from_url(f"unix://:{self.password}@{path}", decode_responses=True)
        self._command = [
            *(*prefix, need_program("redis-server"), "--bind", host, "--port", self.port),
            *("--unixsocket", path, "--requirepass", self.password, "--dir", self.folder),
            *("--save", "", "--appendonly", "yes"),
            *(str(option).format(port=self.port) for option in options),
        ]
        self.start()

    def start(self):
        self._process = subprocess.Popen(list(map(str, self._command)), stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def stop(self, *, keep_data=True):
        self._process.terminate()
        self._process.wait()
        if not keep_data:
            shutil.rmtree(self.folder)
            self.folder.mkdir()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class PostgresServer:
    """It listens on a socket file only."""

    def __init__(self):
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        initdb = next(filter(None, found), None) or lacking("PostgreSQL is not installed")
        self._bin = Path(initdb).parent
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=trials", "--encoding=UTF8")
        self.start()

    def _run(self, program, *arguments):
        command = [self._bin / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-c listen_addresses= -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        name = f"trials_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://trials@/{database}?host={self.folder}"

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

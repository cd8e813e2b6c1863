"""Real servers on loopback: judgebox's own, Redis and PostgreSQL."""

import glob
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import httpx

from tests.support.traces import eventually

API = "/api/v1/submissions"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Daemon:
    """A process that can be killed, and started again."""

    def __init__(self, command, **options):
        self._command, self._options = list(map(str, command)), options
        self.start()

    def start(self):
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.process = subprocess.Popen(
            self._command, stdout=self._log, stderr=self._log, **self._options
        )
        try:
            assert eventually(lambda: self.process.poll() is not None or self.is_ready(), 120), (
                self.log
            )
            assert self.process.poll() is None, self.log
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class _Judgebox(Daemon):
    def __init__(self, *arguments, **options):
        super().__init__([sys.executable, "-m", "judgebox", *arguments], **options)

    def events(self, name):
        lines = [json.loads(x) for x in self.log.split("\n")[:-1] if x.startswith("{")]
        return [line for line in lines if line["event"] == name]


class Worker(_Judgebox):
    def __init__(self, *arguments, **options):
        super().__init__("worker", *arguments, **options)

    def is_ready(self):
        return self.events("working")


class Server(_Judgebox):
    """`judgebox serve`, with the methods of an HTTP client for it."""

    def __init__(self, data, *arguments, **options):
        self.data, self.port = data, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        super().__init__(
            "serve", *(("--data", data) if data else ()), "--port", self.port, *arguments, **options
        )

    def is_ready(self):
        return self.events("listening")

    def __getattr__(self, name):
        return getattr(self._client, name)

    def submit(self, source, language="bash", *, wait=False, status=201, headers=None, **fields):
        body = {"source": source, "language": language, **fields}
        reply = self.post(API, params={"wait": wait}, json=body, headers=headers)
        assert reply.status_code == status, reply.text
        return reply.json()

    def judge(self, *arguments, **fields):
        return self.submit(*arguments, wait=True, **fields)["judgement"]

    def show(self, submission, *, wait=False):
        return self.get(f"{API}/{submission['id']}", params={"wait": wait}).json()

    def result(self, submission):
        return self.show(submission, wait=True)["judgement"]


class Redis(Daemon):
    """A Redis with no persistence, so a restart loses every message."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        super().__init__([self.program(), "--bind", "127.0.0.1", "--port", self.port, "--save", ""])

    @staticmethod
    def program():
        return shutil.which("redis-server") or shutil.which("valkey-server")

    def is_ready(self):
        return "Ready to accept" in self.log


class Postgres(Daemon):
    def __init__(self):
        self._folder, self.port = tempfile.mkdtemp(), free_port()
        options = {"cwd": "/"}
        if not os.geteuid():  # It refuses to be root.
            user = pwd.getpwnam("nobody")
            os.chown(self._folder, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid}
        tools = Path(self.program()).parent
        initdb = [tools / "initdb", "-U", "judge", "-A", "trust", "-E", "UTF8", "-N", self._folder]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        place = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([tools / "postgres", "-D", self._folder, *place], **options)

    @staticmethod
    def program():
        return shutil.which("postgres") or max(
            glob.glob("/usr/lib/postgresql/*/bin/postgres"), default=None
        )

    def is_ready(self):
        return "ready to accept connections" in self.log

    def new_database(self):
        import psycopg

        base, name = f"postgresql://judge@127.0.0.1:{self.port}", f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{base}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{base}/{name}"

    def kill(self):
        """Stop as in a crash, with no checkpoint."""
        self.stop(signal.SIGQUIT)

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

"""A real PostgreSQL on loopback, and workers on it."""

import contextlib
import glob
import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile

INITDB = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
PASSWORD = "sesame-0123"


class Postgres:
    def __init__(self):
        self._folder, self._numbers = tempfile.mkdtemp(), itertools.count()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        with open(secret := f"{self._folder}/password", "w") as file:
            file.write(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run("initdb", "--username=agent", "--auth=scram-sha-256", f"--pwfile={secret}", "--no-sync", "-E", "UTF8")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def new_database(self):
        import psycopg

        server, name = f"postgresql://agent:{PASSWORD}@127.0.0.1:{self.port}", f"queue{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"create database {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [os.path.join(os.path.dirname(os.path.realpath(INITDB)), program), "-D", f"{self._folder}/data"]
        subprocess.run([*command, *arguments], user=self._user, cwd=self._folder, check=True, capture_output=True)


@contextlib.contextmanager
def worker(queue, *flags, **env):
    """In a folder of its own, as on another machine. Its `said()` gives what it has printed."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/said", "a+") as said:
        command = [sys.executable, "-m", "research_agent", "worker", "--queue", queue, *map(str, flags)]
        with subprocess.Popen(command, cwd=folder, stderr=said, env=os.environ | {"HOME": folder} | env) as process:
            process.said = lambda: (said.seek(0), said.read())[1]
            try:
                yield process
            finally:
                process.kill()
                assert "Traceback" not in process.said(), process.said()

"""A PostgreSQL server on the loopback address, which lasts as long as the tests do."""

import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Server:
    programs: Path
    folder: str
    port: int
    user: str | None

    def run(self, program, *arguments, text=None):
        command = [self.programs / program, *map(str, arguments)]
        done = subprocess.run(
            command,
            user=self.user,
            cwd=self.folder,
            input=text,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def query(self, query, text=None, database="postgres"):
        login = ("-h", "127.0.0.1", "-p", self.port, "-U", "test")
        return self.run("psql", *login, "-At0", "-c", query, database, text=text).split("\0")[:-1]

    def url(self, database):
        return f"postgresql+psycopg://test@127.0.0.1:{self.port}/{database}"


@pytest.fixture(scope="session")
def postgres():
    if (initdb := shutil.which("initdb", path=os.environ.get("NODEBITS_POSTGRES_BIN"))) is None:
        pytest.skip("PostgreSQL is not on PATH or in NODEBITS_POSTGRES_BIN")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            server = Server(Path(initdb).resolve().parent, folder, probe.getsockname()[1], user)
        if user:
            shutil.chown(folder, user)
        server.run("initdb", "-D", "db", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
        settings = f"-h 127.0.0.1 -p {server.port} -k {folder} -c fsync=off"
        server.run("pg_ctl", "-D", "db", "-l", "log", "-w", "-o", settings, "start")
        try:
            yield server
        finally:
            server.run("pg_ctl", "-D", "db", "-m", "immediate", "stop")

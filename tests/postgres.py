"""A PostgreSQL server and a pooler of the tests' own, from the system's packages."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

from tests.cluster import eventually, free_port

_USER = "postgres" if os.geteuid() == 0 else None  # Both refuse to run as root.


def _program(name):
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name))


class Postgres:
    def __init__(self, settings=()):
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="oakgall-postgres-"))
        self._settings = [f"port={self.port}", "unix_socket_directories=''", "listen_addresses=127.0.0.1", *settings]
        self._numbers = count(1)

    def __enter__(self):
        if _USER:
            shutil.chown(self._folder, _USER)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=oakgall", "--encoding=UTF8", "--locale=C")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = " ".join(f"-c {setting}" for setting in self._settings)
        self._run("pg_ctl", "start", "--wait", "--log", self._folder / "log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self, encoding="UTF8"):
        """The URL of an empty database."""
        server, name = f"postgresql://oakgall@127.0.0.1:{self.port}", f"db{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}'")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [_program(program), *arguments, "-D", self._folder / "data"]
        subprocess.run(command, user=_USER, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


class PgBouncer:
    """In session mode, and set to add each client's address to its `application_name`."""

    def __init__(self, postgres):
        self.port = free_port()
        self._postgres = postgres
        self._folder = Path(tempfile.mkdtemp(prefix="oakgall-pgbouncer-"))

    def __enter__(self):
        (self._folder / "settings.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port} user=oakgall\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = session\napplication_name_add_host = 1\nlogfile = log\n"
        )
        if _USER:
            for path in self._folder, self._folder / "settings.ini":
                shutil.chown(path, _USER)
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"  # Only root has that folder in its PATH.
        self._process = subprocess.Popen([program, "--quiet", "settings.ini"], user=_USER, cwd=self._folder)
        eventually(self._listens)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")

    def _listens(self):
        assert self._process.poll() is None, "PgBouncer has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

"""A MariaDB server of the tests' own, from the system's package."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import pymysql

from tests.cluster import eventually, free_port

_SERVER = shutil.which("mariadbd") or "/usr/sbin/mariadbd"  # Only root has that folder in its PATH.


class MariaDb:
    """It has the server's built-in settings, but for Debian's character set, whose collation ignores letter case."""

    def __init__(self):
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="oakgall-mariadb-"))
        self._user = "mysql" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._numbers = count(1)

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        options = [
            "--no-defaults",
            f"--datadir={self._folder}/data",
            "--skip-name-resolve",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, user=self._user, cwd=self._folder, check=True, capture_output=True)
        options += ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self._folder}/socket"]
        options += ["--character-set-server=utf8mb4", f"--log-error={self._folder}/log"]
        self._process = subprocess.Popen(
            [_SERVER, *options], user=self._user, cwd=self._folder, stderr=subprocess.DEVNULL
        )
        eventually(self._answers)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def new_database(self):
        """The URL of an empty database."""
        name = f"db{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return f"mariadb+pymysql://root@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        with pymysql.connect(host="127.0.0.1", port=self.port, user="root", ssl_disabled=True) as connection:
            return connection.cursor().execute(statement)

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            return self._execute("SELECT 1")
        except pymysql.OperationalError:
            return None

"""Opens a PostgreSQL database at the address that its URL gives, whatever the host's PG variables say.

libpq takes every parameter that a URL leaves out from a variable. PGHOSTADDR or PGSERVICE would then send the URL's
password and the data to another server, and PGPASSWORD would give one server the password of another.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

_DESTINATION = ("host", "hostaddr", "port", "dbname", "user", "options")
"""libpq gives an empty parameter its built-in default, and does not read its variable."""


def create_postgresql_engine(url: URL, defaults: Mapping[str, object], **options: Any) -> Engine:
    """Creates an engine. `defaults` fills the libpq parameters that the URL omits, and `options` go to SQLAlchemy."""
    engine = create_engine(url.set(drivername="postgresql+psycopg"), **options)

    def complete(_dialect: object, _record: object, _arguments: object, parameters: dict[str, object]) -> None:
        names_server = ("host" in parameters or "hostaddr" in parameters) and "service" not in parameters
        blanks = dict.fromkeys(_DESTINATION if names_server else (), "")
        # Without an encoding, a database in SQL_ASCII would return bytes for text.
        for name, value in {"client_encoding": "utf8", **blanks, **defaults}.items():
            if not (name == "password" and "service" in parameters):  # A service file may hold the password.
                parameters.setdefault(name, value)

    event.listen(engine, "do_connect", complete)
    return engine

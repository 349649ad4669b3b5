"""How a client finds a server that its own user started on this machine."""

import os
from pathlib import Path
from urllib.parse import quote

DEFAULT_URL = "http://127.0.0.1:8420"


def _folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "oakgall"


def register_server(url: str, token_file: Path | None) -> None:
    folder = _folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "url").write_text(url)
    link = folder / quote(url, safe="")
    link.unlink(missing_ok=True)
    if token_file:
        link.symlink_to(token_file.resolve())


def latest_url() -> str:
    file = _folder() / "url"
    return file.read_text() if file.exists() else DEFAULT_URL


def token_for(url: str) -> str:
    """Returns the token of the local server at that URL, so that a token is never sent to another server."""
    link = _folder() / quote(url.replace("//localhost:", "//127.0.0.1:"), safe="")
    return link.read_text().strip() if link.exists() else ""

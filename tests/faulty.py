"""Steps that misbehave on cue, for real engines to run. A document's name says what is to happen to it.

Tests talk to them through files in the folder `cues`.
"""

import os
import signal
import subprocess
import time
from pathlib import Path

from oakgall.model.failure import Fault


def misbehave(document, params, work):
    cues, name = Path(params["cues"]), document.name
    work.path(document.file)
    with (cues / name).open("a") as log:
        log.write(f"{params['stage']} {os.getpid()}\n")
    attempts = (cues / name).read_text().count(params["stage"])
    if params["stage"] != "second":
        return document
    if name.startswith("parent"):
        child = subprocess.Popen(["sleep", "600"])
        (work.scratch / "litter").write_text("litter")
        (cues / f"{name}.child").write_text(f"{child.pid} {work.scratch}")
    if name.startswith("crash") or (name.startswith("flaky") and attempts == 1):
        os.kill(os.getpid(), signal.SIGSEGV)
    if name.startswith("bad") and not (cues / f"{name}.go").exists():
        raise Fault("damaged", "It is damaged.", "Mend it.")
    hoard = []
    while name.startswith("leak"):
        hoard.append(b"x" * (10 << 20))
        time.sleep(0.01)
    while name.startswith(("hang", "parent")) and not (cues / f"{name}.go").exists():
        time.sleep(0.01)
    return document

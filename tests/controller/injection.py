"""Python loads this as `sitecustomize` in the hosts of test_duties.py, which steers it through the files beside it.

The first round of every duty raises an exception. So does each function that `targets.txt` lists, while there is a file
`armed/TARGET`: for every call whose arguments show that file's text or, if the file is empty, for one call.
"""

import inspect
import sys
from contextlib import suppress
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name

HERE = Path(__file__).parent


class Injected(Exception):
    pass


def fail_first_rounds(duty_class):
    construct = duty_class.__init__

    def constructed(duty, name, work, **options):
        caller, pending = sys._getframe(1), [Injected("the first round")]
        with (HERE / "duties.txt").open("a") as log:
            log.write(f"{name}\t{Path(caller.f_code.co_filename).resolve()}\t{caller.f_lineno}\n")

        async def failing_once():
            if pending:
                raise pending.pop()
            return await work()

        construct(duty, name, failing_once, **options)

    duty_class.__init__ = constructed


def fail_when_armed(target):
    path, _, name = f"oakgall.{target}".rpartition(".")
    owner, cue = resolve_name(path), HERE / "armed" / target
    function = getattr(owner, name)

    def check(arguments):
        with suppress(FileNotFoundError):
            if not (text := cue.read_text()):
                cue.unlink()
            if text in repr(arguments):
                raise Injected(target)
        (HERE / "passed" / target).touch()

    @wraps(function)
    def plain(*arguments, **options):
        check([arguments, options])
        return function(*arguments, **options)

    @wraps(function)
    async def awaited(*arguments, **options):
        check([arguments, options])
        return await function(*arguments, **options)

    setattr(owner, name, awaited if inspect.iscoroutinefunction(function) else plain)


if {"up", "join"} & set(sys.orig_argv):
    resolve_name("oakgall.cli.host.start")  # It sets gRPC up before that is imported.
    fail_first_rounds(resolve_name("oakgall.devices.duty:Duty"))
if "up" in sys.orig_argv:
    resolve_name("oakgall.controller.jobs.retention")._LONGEST_INTERVAL = 0.1
    for each in (HERE / "targets.txt").read_text().split():
        fail_when_armed(each)

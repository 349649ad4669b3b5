"""One package for each function. Its `__init__` holds the declaration, `FUNCTION`, and imports nothing heavy."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from ...model.failure import Fault
from ...model.function import Function

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


@cache
def installed() -> dict[str, Function]:
    """The built-in functions, and the plug-ins that name a `Function` in the entry point group `oakgall.functions`."""
    from importlib.metadata import entry_points  # Slow to import, and most engines never need it.

    functions = {name: find(name) for name in _built_in()}
    for entry in entry_points(group="oakgall.functions"):
        function = _load(entry)
        if functions.setdefault(function.name, function) is not function:
            raise _bad_plug_in(entry, f"declares the function '{function.name}', and that name is taken")
    return functions


def find(name: str) -> Function:
    """One function, without the cost of importing them all."""
    return import_module(f"{__name__}.{name}").FUNCTION if name in _built_in() else installed()[name]


@cache
def _built_in() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def _load(entry: "EntryPoint") -> Function:
    try:
        function = entry.load()
    except Exception as error:
        raise _bad_plug_in(entry, f"cannot be loaded: {type(error).__name__}: {error}") from error
    if not isinstance(function, Function):
        raise _bad_plug_in(entry, "is not a Function")
    return function


def _bad_plug_in(entry: "EntryPoint", problem: str) -> Fault:
    remedy = f"Mend or uninstall the package {entry.dist.name if entry.dist else entry.module}."
    return Fault("bad-plug-in", f"The plug-in {entry.value} {problem}.", remedy, "system")

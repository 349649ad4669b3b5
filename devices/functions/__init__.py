"""The built-in functions. Each module or package here declares one as `FUNCTION`, and is found automatically.

A function has the name of its module, with `-` in place of `_`. To write one, read `model/function.py`. `probe.py` is a
small example.
"""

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
    """Returns the built-in functions, and those that plug-ins declare in the entry point group `oakgall.functions`."""
    from importlib.metadata import entry_points  # It would add 15 ms to the start of an engine.

    functions = {name: find(name) for name in _built_in()}
    for entry in entry_points(group="oakgall.functions"):
        function = _load(entry)
        if functions.setdefault(function.name, function) is not function:
            raise _bad_plug_in(entry, f"declares the function '{function.name}', and that name is taken")
    return functions


def find(name: str) -> Function:
    """Returns one function. A built-in one is found without importing the others."""
    if name not in _built_in():
        return installed()[name]
    module = import_module(f"{__name__}.{_built_in()[name]}")
    function = getattr(module, "FUNCTION", None)
    if not (isinstance(function, Function) and function.name == name):
        remedy = f"Add FUNCTION = Function('{name}', …) to it, or move it out of this folder."
        raise Fault("bad-plug-in", f"{module.__file__} does not declare the function '{name}'.", remedy, "system")
    return function


@cache
def _built_in() -> dict[str, str]:
    """Returns the modules' names by their functions' names, which have `-` in place of `_`."""
    return {module.name.replace("_", "-"): module.name for module in pkgutil.iter_modules(__path__)}


def _load(entry: "EntryPoint") -> Function:
    try:
        function = entry.load()
    except Exception as error:
        raise _bad_plug_in(entry, f"cannot be loaded: {type(error).__name__}: {error}") from error
    if not isinstance(function, Function):
        raise _bad_plug_in(entry, "is not a Function")
    return function


def _bad_plug_in(entry: "EntryPoint", problem: str) -> Fault:
    remedy = f"Fix or uninstall the package {entry.dist.name if entry.dist else entry.module}."
    return Fault("bad-plug-in", f"The plug-in {entry.value} {problem}.", remedy, "system")

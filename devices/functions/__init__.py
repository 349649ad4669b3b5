"""One package for each function. Its `__init__` holds the declaration, `FUNCTION`, and imports nothing heavy."""

import pkgutil
from functools import cache
from importlib import import_module

from ...model.function import Function


@cache
def installed() -> dict[str, Function]:
    """The built-in functions, and the plug-ins that name a `Function` in the entry point group `oakgall.functions`."""
    from importlib.metadata import entry_points  # Slow to import, and most engines never need it.

    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    functions: list[Function] = [module.FUNCTION for module in modules]
    functions += [entry.load() for entry in entry_points(group="oakgall.functions")]
    return {function.name: function for function in functions}


def find(name: str) -> Function:
    """One function, without the cost of importing them all."""
    if any(module.name == name for module in pkgutil.iter_modules(__path__)):
        return import_module(f"{__name__}.{name}").FUNCTION
    return installed()[name]

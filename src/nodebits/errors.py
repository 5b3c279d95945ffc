"""The package's error types, and the checks that every layer raises them from."""

import importlib
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class WriteError(InputError):
    """A full or failing disk. The same job can succeed once that is put right."""


def check_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    expected = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise InputError(f"{name} must be a whole number {expected}, not {value!r}.")


def check_number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, Real) and low <= float(value) <= high:
        return float(value)
    raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that only one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs {module}. In the nodebits folder, run: pip install ".[{extra}]"'
        ) from error

"""A part that a Python program passes directly: copied for each run, sent whole, and hashed."""

import copy
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from qosdx.core.errors import InputError

_PLAIN = (int, float, complex, str, bytes, type(None), np.generic)


class Own:
    """Holds a class, a function, an instance, or a mapping of those."""

    def __init__(self, part: Any) -> None:
        self.part = part

    def copy(self) -> Any:
        """The part for one run. Classes and functions are their own copies."""
        try:
            return copy.deepcopy(self.part)
        except TypeError as error:
            raise InputError(
                f"Each run needs its own copy of {self.part!r}, and that fails ({error}). Pass a "
                "class, or a function that makes the part."
            ) from error

    @cached_property
    def sha256(self) -> str:
        """Of the part's code and state, to notice that a sweep is resumed with another."""
        digest = hashlib.sha256()
        for item in _ingredients(self.part):
            digest.update(_essence(item))
        return digest.hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may be unable to import the user's modules, so their code goes along."""
        import cloudpickle

        names = {_home(item) for item in _ingredients(self.part)}
        with ExitStack() as undo:
            for name in names - cloudpickle.list_registry_pickle_by_value():
                if name in sys.modules and is_the_users(name):
                    cloudpickle.register_pickle_by_value(sys.modules[name])
                    undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            return _unpickled, (cloudpickle.dumps(self.part),)


def name_of(part: Any) -> str:
    """What results call a part that was given no name: its own, or its class's."""
    inner = part.func if isinstance(part, partial) else part
    return str(getattr(inner, "__name__", type(inner).__name__))


def _unpickled(data: bytes) -> Own:
    return Own(pickle.loads(data))


def _home(item: Any) -> str:
    """The name of the module that defines a class or function, or an instance's class."""
    if isinstance(item, ModuleType):
        return item.__name__
    return str((item if isinstance(item, type | FunctionType) else type(item)).__module__)


def is_the_users(name: str) -> bool:
    """Whether a module is a script, a notebook or a file of the user's, and not a library."""
    if name == "__main__" or name not in sys.modules:
        return True
    file = getattr(sys.modules[name], "__file__", None)
    if file is None or name.partition(".")[0] == "qosdx":
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def _ingredients(part: Any) -> Iterator[Any]:
    """An object, and all data and all code of the user's that it refers to."""
    seen: dict[int, Any] = {}  # holding each one keeps its id from being used again
    waiting = [part]
    while waiting:
        item = waiting.pop()
        if isinstance(item, _PLAIN):
            yield item
        elif id(item) not in seen:
            seen[id(item)] = item
            yield item
            waiting += _referred_to(item)


def _referred_to(item: Any) -> list[Any]:
    """One step of `_ingredients`. A library's code is known by its name, and not followed."""
    if isinstance(item, Mapping):
        return [each for pair in item.items() for each in pair]
    if isinstance(item, list | tuple):
        return list(item)
    if isinstance(item, set | frozenset):
        return sorted(item, key=repr)
    if isinstance(item, partial):
        return [item.func, item.args, item.keywords]
    if isinstance(item, MethodType):
        return [item.__func__, item.__self__]
    if isinstance(item, staticmethod | classmethod | property):
        return [item.fget if isinstance(item, property) else item.__func__]
    if isinstance(item, CodeType):
        return [item.co_code, item.co_names, item.co_consts]
    if isinstance(item, np.ndarray):
        return [item.shape, item.tolist() if item.dtype.hasobject else item.tobytes()]
    if isinstance(item, ModuleType):
        return []
    if not isinstance(item, type | FunctionType):
        return [type(item), _state(item)]
    if not is_the_users(item.__module__):
        return []
    if isinstance(item, type):
        members = vars(item).items()
        own = {name: each for name, each in members if callable(each) or name[:2] != "__"}
        return [*item.__bases__, own]
    names = _names_in(item.__code__)
    used = [item.__globals__.get(name) for name in names]
    helpers = [
        each for each in used if isinstance(each, ModuleType) and is_the_users(each.__name__)
    ]
    used += [vars(helper).get(name) for helper in helpers for name in names]
    closure = [cell.cell_contents for cell in item.__closure__ or ()]
    return [item.__code__, item.__defaults__, item.__kwdefaults__, *closure, *used]


def _state(instance: Any) -> Any:
    """What a pickle of it would hold, wherever it keeps that; else its attributes."""
    try:
        reduced = instance.__reduce_ex__(4)
    except (TypeError, pickle.PicklingError):
        return getattr(instance, "__dict__", None)
    return [list(each) if isinstance(each, Iterator) else each for each in reduced[1:]]


def _names_in(code: CodeType) -> list[str]:
    """Those that a function uses, within its inner functions and comprehensions too."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def _essence(item: Any) -> bytes:
    """What an ingredient adds to the hash, beyond what it refers to. Never its address."""
    if isinstance(item, _PLAIN):
        return repr(item).encode()
    return (item if isinstance(item, type | FunctionType) else type(item)).__qualname__.encode()

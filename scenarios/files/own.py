"""Wraps a user's own part, such as a manager, that a Python program passes as an object.

Such a part needs three things. Each run needs its own copy, so that no state carries over. A worker
process needs the part's code, which it may be unable to import. And a resumed sweep needs a hash,
to notice that the part has changed. Sending and hashing both look at the part's *ingredients*: the
part itself, and all data and user code that it refers to, at any depth.
"""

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

# A value of these types refers to nothing else, and is hashed by its `repr`.
_PLAIN = (int, float, complex, str, bytes, type(None), np.generic)


class Own:
    """A user's part that can be copied for each run, sent to a worker, and hashed.

    Attributes:
        part: A class, a function, an instance, or a mapping of those.
    """

    def __init__(self, part: Any) -> None:
        self.part = part

    def copy(self) -> Any:
        """Return a deep copy of the part for one run. A class or a function is returned as it is.

        Raises:
            InputError: If the part cannot be copied, for example because it holds an open file.
        """
        try:
            return copy.deepcopy(self.part)
        except TypeError as error:
            raise InputError(
                f"Each run needs its own copy of {self.part!r}, and that fails ({error}). Pass a "
                "class, or a function that makes the part."
            ) from error

    @cached_property
    def sha256(self) -> str:
        """A hash of the part's code and state, by which a resumed sweep notices a changed part."""
        digest = hashlib.sha256()
        for item in _ingredients(self.part):
            digest.update(_essence(item))
        return digest.hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        """Return the part in pickled form, together with the code of the user's modules.

        Plain pickling stores only a module's name, and a worker may be unable to import it.
        """
        import cloudpickle

        names = {_home(item) for item in _ingredients(self.part)}
        with ExitStack() as undo:
            for name in names - cloudpickle.list_registry_pickle_by_value():
                if name in sys.modules and is_the_users(name):
                    cloudpickle.register_pickle_by_value(sys.modules[name])
                    undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            return _unpickled, (cloudpickle.dumps(self.part),)


def name_of(part: Any) -> str:
    """Return what results call a part that was given no label: its own name, or its class's."""
    inner = part.func if isinstance(part, partial) else part
    return str(getattr(inner, "__name__", type(inner).__name__))


def _unpickled(data: bytes) -> Own:
    return Own(pickle.loads(data))


def _home(item: Any) -> str:
    """Return the name of the module that defines a class, a function or an instance's class.

    For a module, this is its own name.
    """
    if isinstance(item, ModuleType):
        return item.__name__
    return str(_definition(item).__module__)


def _definition(item: Any) -> Any:
    """Return a class or a function itself, and the class of any other object."""
    return item if isinstance(item, type | FunctionType) else type(item)


def is_the_users(name: str) -> bool:
    """Return whether the module `name` is the user's own script, notebook or file.

    qosdx, the standard library and installed packages are not the user's. A module that is not
    loaded counts as the user's.
    """
    if name == "__main__" or name not in sys.modules:
        return True
    file = getattr(sys.modules[name], "__file__", None)
    if file is None or name.partition(".")[0] == "qosdx":
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def _ingredients(part: Any) -> Iterator[Any]:
    """Yield an object, and all data and all user code that it refers to, at any depth."""
    # The objects are kept beside their ids, because Python reuses the id of an object that it
    # frees.
    seen: dict[int, Any] = {}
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
    """Return the objects that one object refers to directly.

    A library's classes and functions are identified by their names, so their code is not followed.
    """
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
        # Python's own bookkeeping, such as `__module__`, is left out, but `__init__` is kept.
        members = vars(item).items()
        own = {name: each for name, each in members if callable(each) or not name.startswith("__")}
        return [*item.__bases__, own]
    # What is left is a user's function. It refers to globals, also through the user's modules.
    names = _names_in(item.__code__)
    used = [item.__globals__.get(name) for name in names]
    helpers = [
        each for each in used if isinstance(each, ModuleType) and is_the_users(each.__name__)
    ]
    used += [vars(helper).get(name) for helper in helpers for name in names]
    closure = [cell.cell_contents for cell in item.__closure__ or ()]
    return [item.__code__, item.__defaults__, item.__kwdefaults__, *closure, *used]


def _state(instance: Any) -> Any:
    """Return what a pickle of an instance would hold, or its attributes if it has no pickle.

    Asking as pickle does also finds state that is kept outside `__dict__`, such as in slots.
    """
    try:
        reduced = instance.__reduce_ex__(4)
    except (TypeError, pickle.PicklingError):
        return getattr(instance, "__dict__", None)
    return [list(each) if isinstance(each, Iterator) else each for each in reduced[1:]]


def _names_in(code: CodeType) -> list[str]:
    """Return the global and attribute names that code uses, also in its inner functions."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def _essence(item: Any) -> bytes:
    """Return the bytes that one ingredient adds to the hash: its value, or else its type's name.

    A class or a function adds its own name. No memory address is used, since that would differ
    between processes.
    """
    if isinstance(item, _PLAIN):
        return repr(item).encode()
    return _definition(item).__qualname__.encode()

"""A pickled estimator loads only in the version of minimaxlab that wrote it.

The check precedes the loading of the state, which may refer to classes that have since moved.
"""

import inspect
from abc import ABCMeta
from functools import cache
from importlib import metadata
from typing import Any, Self


class _BypassNewMeta(ABCMeta):
    """Constructs instances without `__new__`, so that only an unversioned pickle calls it."""

    def __call__(cls, *args: object, **kwargs: object) -> object:
        instance: Any = object.__new__(cls)  # type: ignore[arg-type]
        instance.__init__(*args, **kwargs)
        return instance

    @property
    def __signature__(cls) -> inspect.Signature:
        signature = inspect.signature(cls.__init__)  # type: ignore[misc]
        return signature.replace(parameters=list(signature.parameters.values())[1:])


class VersionedPickleMixin(metaclass=_BypassNewMeta):
    """Records minimaxlab's version in a pickle. Loading it in another raises `RuntimeError`."""

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        return create_instance(cls, "0.1.0 (no recorded version)")

    def __reduce__(self) -> tuple[object, ...]:
        return create_instance, (type(self), get_version()), self.__getstate__()


def create_instance[Instance](cls: type[Instance], pickled_version: str) -> Instance:
    """An uninitialised instance. Pickles refer to this function, so it must never move."""
    if pickled_version != get_version():
        raise RuntimeError(
            f"this {cls.__name__} was pickled by minimaxlab {pickled_version}, and cannot be loaded"
            f" by version {get_version()}: refit it, or install the version that wrote it"
        )
    return object.__new__(cls)


@cache
def get_version() -> str:
    return metadata.version("minimaxlab")

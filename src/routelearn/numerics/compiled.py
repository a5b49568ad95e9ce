"""The one set of compiler options, and bit-level primitives that Numba lacks."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

from routelearn.numerics.kernel_cache import KernelCache
from routelearn.numerics.linking import Compiled

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile `function`: cached on disk, free of the GIL, and dividing by zero as NumPy does."""
    return _compiled(function)


def inlined(function: _Function) -> _Function:
    """Compile a small step that is pasted into each kernel that calls it."""
    return _compiled(function, forceinline=True)


def _compiled(function: _Function, **options: bool) -> _Function:
    compiled = Compiled(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    compiled._cache = KernelCache(function, function.__module__)
    return cast(_Function, compiled)


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def float_from_bits(_context: Any, _bits: Any) -> Any:
    """The float64 with the bit pattern of an int64. For use inside kernels."""
    return numba.float64(numba.int64), _reinterpret


@intrinsic
def bits_from_float(_context: Any, _value: Any) -> Any:
    """The int64 with the bit pattern of a float64. For use inside kernels."""
    return numba.int64(numba.float64), _reinterpret

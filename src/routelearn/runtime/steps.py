"""Steps: small kernels that are bound to their arrays once, and then called by address.

A list of bound steps is a `Program`, which a compiled loop runs day after day. Each step compiles
on its own, the first time that it is used, so a feature that is not used costs nothing.

Inside a step, an argument that is annotated `Runs` has lost its last axis, that of the runs: each
element is a `Lanes` value. Arrays take whole indices and `len`, and nothing can be allocated.
"""

import ctypes
import hashlib
import inspect
import struct
import threading
import zlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache, update_wrapper
from itertools import count
from types import FunctionType
from typing import Annotated, Any, Generic, NamedTuple, TypeAlias, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.ccallback import CFunc
from numba.extending import intrinsic, models, register_model
from numba.mviewbuf import memoryview_get_buffer

from routelearn.numerics.arrays import Ints
from routelearn.numerics.compiled import inlined
from routelearn.numerics.kernel_cache import KernelCache
from routelearn.numerics.linking import EntryCompiler, hastened
from routelearn.numerics.vectors import Vector
from routelearn.numerics.views import WORD, View, view_or_value

Runs: TypeAlias = Annotated[Any, "last axis: runs"]
"""A float array whose last axis runs over the runs that go side by side."""

_Tuple = TypeVar("_Tuple", bound=tuple[Any, ...])
_KERNELS: dict[str, "Kernel"] = {}
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)
_compiling = threading.RLock()


class Step:
    """A kernel with its arguments. Calling it runs it once, and returns its status."""

    __slots__ = ("_alive", "_entry", "_frame", "addresses")

    def __init__(self, compiled: "_Compiled", words: list[int], alive: Any) -> None:
        self._frame, self._alive, self._entry = array("q", words), alive, compiled.entry
        self.addresses = compiled.address, self._frame.buffer_info()[0]

    def __call__(self, day: int = 0) -> int:
        if (status := self._entry(self.addresses[1], day)) < 0:
            name = next(name for name in _KERNELS if _fault_status(name) == status)
            raise IndexError(f"The step {name} used an index outside its array, and was stopped.")
        return status

    def keeping(self, others: object) -> "Step":
        """This step, which now keeps alive the `others` whose addresses it was given."""
        self._alive = self._alive, others
        return self

    def __reduce__(self) -> Any:
        raise TypeError("A bound step holds addresses, which mean nothing in another process.")


class Packed(Generic[_Tuple]):
    """An argument whose addresses are read once, for steps that are bound to it again and again."""

    def __init__(self, value: _Tuple) -> None:
        self.value, self.words = value, list[int]()
        self.key = _pack(value, None, self.words)


class _Compiled(NamedTuple):
    address: int
    entry: Callable[[int, int], int]
    code: CFunc


class Kernel:
    """What `step` makes of a function. Call it with the arguments to get a bound `Step`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.name, self.module = f"{function.__module__}.{function.__name__}", function.__module__
        if self.name in _KERNELS:
            # A notebook defines a step again, and Numba would take it for the earlier one.
            self.name += f"#{len(_KERNELS)}"
        self.inline: Any = inlined(function)
        """The kernel itself, for other steps to call."""
        parameters = dict(inspect.signature(function).parameters)
        self.takes_day = parameters.pop("day", None) is not None
        self._annotations = [parameter.annotation for parameter in parameters.values()]
        self._compiled: dict[tuple[Any, ...], _Compiled] = {}
        _KERNELS[self.name] = self

    def __call__(self, *arguments: Any) -> Step:
        words: list[int] = []
        pairs = zip(arguments, self._annotations, strict=True)
        key = tuple([_pack(value, annotation, words) for value, annotation in pairs])
        if key not in self._compiled:
            with _compiling:
                self._compiled[key] = self._compiled.get(key) or self._compile(key)
        return Step(self._compiled[key], words, arguments)

    def _compile(self, key: tuple[Any, ...]) -> _Compiled:
        checked = bool(numba.config.BOUNDSCHECK) or not self.module.startswith("routelearn.")
        frame = _Frame(self.name, tuple(_numba_type(item, checked) for item in key))
        entry = FunctionType(_entry.__code__, globals())
        # A file for each variant, since processes that add to one cache file can garble it.
        entry.__qualname__ = f"step_{hashlib.sha256(frame.name.encode()).hexdigest()[:12]}"
        compiled = CFunc(entry, ((frame, types.int64), types.int64), {}, {}, EntryCompiler)
        compiled._cache = KernelCache(entry, self.module)
        hastened(compiled.compile)
        return _Compiled(compiled.address, _ENTRY(compiled.address), compiled)


def step(function: Callable[..., Any]) -> Kernel:
    """Make a step of `function`. If its first parameter is ``day``, the program supplies that.

    It may return a whole number, 0 or more. Any but 0 ends the block of days: see `Program`.
    Indices are checked in steps from outside the package, and in all under ``NUMBA_BOUNDSCHECK=1``.
    """
    return Kernel(function)


def addresses(steps: Sequence[Step]) -> Ints:
    """`steps` as an argument of another step, which runs them by `call`: see `Step.keeping`."""
    return np.array([bound.addresses for bound in steps], np.int64).reshape(-1, 2)


def _pack(value: Any, annotation: Any, words: list[int]) -> Any:
    """Append `value` to a frame's `words`, and return a key for its type."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("A step takes contiguous arrays.")
        shape, width = value.shape, 1
        if annotation is Runs:
            shape, width = shape[:-1], shape[-1]
        words.append(memoryview_get_buffer(value, False, True))  # Ten times as quick as `.ctypes`.
        words += shape
        return value.dtype, len(shape), width
    if isinstance(value, Packed):
        words += value.words
        return value.key
    if isinstance(value, tuple):
        pairs = zip(value, _field_annotations(type(value)), strict=True)
        return type(value), tuple([_pack(item, kind, words) for item, kind in pairs])
    if annotation is float:
        words += struct.unpack("q", struct.pack("d", value))
        return float
    words.append(int(value))
    return int


@cache
def _field_annotations(kind: type) -> list[Any]:
    return list(kind.__annotations__.values())


def _fault_status(kernel: str) -> int:
    """What that kernel returns in place of an exception, which compiled callers cannot pass on."""
    return -1 - zlib.crc32(kernel.encode())


def _numba_type(key: Any, checked: bool) -> Any:
    match key:
        case (dtype, ndim, width):
            return View(numba.from_dtype(dtype) if width == 1 else Vector(width), ndim, checked)
        case (kind, items):
            return types.BaseTuple.from_types([_numba_type(item, checked) for item in items], kind)
    return types.float64 if key is float else types.int64


class _Frame(types.Type):
    """The address of the packed arguments of the kernel of that name."""

    def __init__(self, kernel: str, arguments: tuple[Any, ...]) -> None:
        self.kernel, self.arguments = kernel, arguments
        super().__init__(f"{kernel}{arguments}")


@register_model(_Frame)
class _FrameModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Frame) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


def _entry(frame: Any, day: int) -> int:
    return _invoke(frame, day)


def _received(kind: Any) -> Any:
    """An array with no axis but the runs arrives as its value."""
    if isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_received(item) for item in kind], kind.instance_class)
    return kind.element if isinstance(kind, View) and not kind.ndim else kind


def _unpack(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        items = [_unpack(context, builder, item, words) for item in kind]
        return context.make_tuple(builder, _received(kind), items)
    if not isinstance(kind, View):
        return builder.bitcast(next(words), context.get_value_type(kind))
    pointer = builder.inttoptr(next(words), context.get_data_type(kind.element).as_pointer())
    sizes = [next(words) for _ in range(kind.ndim)]
    return view_or_value(context, builder, _received(kind), pointer, sizes)


@intrinsic
def _invoke(typing: Any, frame: Any, day: Any) -> Any:
    kernel = _KERNELS[frame.kernel]
    function = typing.resolve_value_type(kernel.inline)
    kinds = (day,) * kernel.takes_day + tuple(map(_received, frame.arguments))
    inner = typing.resolve_function_type(function, kinds, {})

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        words = (builder.load(builder.gep(values[0], [WORD(n)])) for n in count())
        arguments = [_unpack(context, builder, kind, words) for kind in frame.arguments]
        compiled = kernel.inline.callee.overloads[inner.args]
        context.add_linking_libs([compiled.library])
        status, result = context.call_internal_no_propagate(
            builder, compiled.fndesc, inner, [values[1]] * kernel.takes_day + arguments
        )
        void = inner.return_type == types.none
        result = WORD(0) if void else context.cast(builder, result, inner.return_type, types.int64)
        return builder.select(status.is_error, WORD(_fault_status(frame.kernel)), result)

    return types.int64(frame, day), generate


@intrinsic
def _jump(_typing: Any, _function: Any, _frame: Any, _day: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(WORD, [WORD.as_pointer(), WORD])
        frame = builder.inttoptr(values[1], WORD.as_pointer())
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), [frame, values[2]])

    return types.int64(types.int64, types.int64, types.int64), generate


@step
def call(day: int, steps: Ints) -> int:
    """Run the steps at these `addresses`, and return their statuses, joined bit by bit."""
    status = 0
    for index in range(len(steps)):
        latest = _jump(steps[index, 0], steps[index, 1], day)
        if latest < 0:
            return latest
        status |= latest
    return status

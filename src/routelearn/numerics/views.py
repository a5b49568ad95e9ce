"""A Numba type for a contiguous array that Python keeps alive: an address and a shape.

It has no reference count and no negative indices, so it is quick to compile and to pass on. Its
elements may be vectors, in which case NumPy's last axis, that of the runs, is hidden.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr,
    models,
    register_model,
    type_callable,
)

from routelearn.numerics.vectors import Vector

WORD = ir.IntType(64)


class View(types.Type):
    """Index it by whole numbers, of which fewer than `ndim` give a view of the rest.

    If it is `checked`, an index out of range raises an error before anything is touched.
    """

    def __init__(self, element: Any, ndim: int, checked: bool) -> None:
        self.element, self.ndim, self.checked = element, ndim, checked
        super().__init__(f"{'checked_' * checked}view{ndim}_{element}")


@register_model(View)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: View) -> None:
        sizes = [(f"size{axis}", types.int64) for axis in range(kind.ndim)]
        super().__init__(manager, kind, [("data", types.CPointer(kind.element)), *sizes])


def view_or_value(context: Any, builder: Any, kind: Any, pointer: Any, sizes: list[Any]) -> Any:
    """The view of type `kind` at `pointer`, or the element there if no axis is left."""
    if not sizes:
        return context.unpack_value(builder, kind, pointer, _alignment(kind))
    view = ir.Constant(context.get_value_type(kind), None)
    for position, member in enumerate([pointer, *sizes]):
        view = builder.insert_value(view, member, position)
    return view


def _alignment(element: Any) -> int:
    return 8 if isinstance(element, Vector) else getattr(element, "bitwidth", 8) // 8


def _indexed(view: Any, index: Any) -> Any:
    """The type of ``view[index]``."""
    indices = tuple(index) if isinstance(index, types.BaseTuple) else (index,)
    if not (isinstance(view, View) and all(isinstance(item, types.Integer) for item in indices)):
        return None
    left = view.ndim - len(indices)
    return View(view.element, left, view.checked) if left > 0 else None if left else view.element


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, list[Any]]:
    """The address of ``view[index]``, and the sizes of the axes that are left."""
    (kind, index_kind), (view, index) = signature.args[:2], values[:2]
    indices = [(index, index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        indices = [(builder.extract_value(index, n), item) for n, item in enumerate(index_kind)]
    sizes = [builder.extract_value(view, 1 + axis) for axis in range(kind.ndim)]
    offset = WORD(0)
    for axis, size in enumerate(sizes):
        offset = builder.mul(offset, size)
        if axis < len(indices):
            position = context.cast(builder, *indices[axis], types.int64)
            if kind.checked:
                with builder.if_then(builder.icmp_unsigned(">=", position, size), likely=False):
                    context.call_conv.return_user_exc(builder, IndexError)
            offset = builder.add(offset, position)
    pointer = builder.gep(builder.extract_value(view, 0), [offset], inbounds=True)
    return pointer, sizes[len(indices) :]


@type_callable(operator.getitem)
def _type_get(_context: Any) -> Any:
    return _indexed


@type_callable(operator.setitem)
def _type_set(_context: Any) -> Any:
    def typer(view: Any, index: Any, _value: Any) -> Any:
        element = _indexed(view, index)
        return element and types.none(view, index, element)

    return typer


@type_callable(len)
def _type_len(_context: Any) -> Any:
    return lambda view: types.int64 if isinstance(view, View) else None


@lower_builtin(operator.getitem, View, types.Any)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _locate(context, builder, signature, values)
    return view_or_value(context, builder, signature.return_type, *place)


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, _ = _locate(context, builder, signature, values)
    context.pack_value(
        builder, signature.args[2], values[2], pointer, _alignment(signature.args[2])
    )
    return context.get_dummy_value()


@lower_builtin(len, View)
def _len(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = View

    def resolve_shape(self, view: View) -> Any:
        return types.UniTuple(types.int64, view.ndim)


@lower_getattr(View, "shape")
def _shape(context: Any, builder: Any, kind: View, view: Any) -> Any:
    sizes = [builder.extract_value(view, 1 + axis) for axis in range(kind.ndim)]
    return context.make_tuple(builder, types.UniTuple(types.int64, kind.ndim), sizes)

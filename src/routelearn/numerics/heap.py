"""A binary min-heap of (key, item) in two arrays, for use inside kernels."""

from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.compiled import inlined


@inlined
def heap_push(keys: Floats, items: Ints, size: int, key: float, item: int) -> int:
    """Add an entry in place, and return the new size."""
    slot = size
    while slot > 0 and keys[(slot - 1) >> 1] > key:
        parent = (slot - 1) >> 1
        keys[slot], items[slot] = keys[parent], items[parent]
        slot = parent
    keys[slot], items[slot] = key, item
    return size + 1


@inlined
def heap_drop_first(keys: Floats, items: Ints, size: int) -> int:
    """Remove the smallest entry, which is at position 0, and return the new size."""
    size -= 1
    key, item = keys[size], items[size]
    slot, child = 0, 1
    while child < size:
        child += keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[slot], items[slot] = keys[child], items[child]
        slot, child = child, 2 * child + 1
    keys[slot], items[slot] = key, item
    return size

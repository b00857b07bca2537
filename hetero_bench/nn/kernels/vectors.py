"""Short runs of floats that a kernel can hold in registers.

Numba keeps an array in memory, so a loop that sums into one loads and stores it at every step. These are
LLVM's vector types, which it lays over whatever registers the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

FLOAT, INDEX = ir.FloatType(), ir.IntType(32)
FLAGS = ("reassoc", "contract", "nsz")


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(FLOAT, vector.lanes))


@intrinsic(prefer_literal=True)
def load(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`matrix[row, column : column + lanes]`, unchecked. `lanes` must be a constant."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes.literal_value), align=4)

    return Vector(lanes.literal_value)(matrix, types.intp, types.intp, lanes), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values, vector.lanes), align=4)

    return types.void(matrix, types.intp, types.intp, vector), generate


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """`total + factor * vector`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        single = builder.insert_element(values[0].type(None), values[1], INDEX(0))
        factors = _lanes(builder, single, [0] * vector.lanes)
        return builder.fadd(values[0], builder.fmul(factors, values[2], flags=FLAGS), flags=FLAGS)

    return vector(vector, types.float32, vector), generate


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        products = builder.fmul(*values, flags=FLAGS)
        while half := products.type.count // 2:
            halves = (_lanes(builder, products, list(range(start, start + half))) for start in (0, half))
            products = builder.fadd(*halves, flags=FLAGS)
        return builder.extract_element(products, INDEX(0))

    return types.float32(left, right), generate


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: int) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    first = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, values[1:3])
    return builder.bitcast(first, ir.VectorType(FLOAT, lanes).as_pointer())


def _lanes(builder: Any, vector: Any, picked: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, len(picked))(picked))

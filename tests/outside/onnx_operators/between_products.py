"""Arithmetic on two tensors, reductions and resizing."""

from functools import reduce

import numpy as np

from onnx_operators.common import Inexpressible, run_layer

AS_STORED = {"scale": 1, "zero_point": 0}
COORDINATES = {
    "half_pixel": "half_pixel",
    "pytorch_half_pixel": "half_pixel",
    "align_corners": "align_corners",
    "asymmetric": "asymmetric",
}


def plain_integers(x, *names):
    return {"quant": dict.fromkeys(names, AS_STORED)} if x.dtype.kind in "iu" else {}


def combine(op, a, b):
    if a.dtype.kind != "f" and op in ("add", "sub", "mul", "div"):
        raise Inexpressible("integers that wrap or truncate")
    if a.dtype == np.float64 and np.abs(a).max() > np.finfo(np.float32).max:
        raise Inexpressible("values beyond f32")
    shape = np.broadcast_shapes(a.shape, b.shape)
    a, b = np.atleast_1d(a, b.astype(a.dtype))
    fields = {"shapes": [a.shape, b.shape], "op": op, **plain_integers(a, "a", "b", "dst")}
    return run_layer("elementwise", {"a": a, "b": b}, **fields).reshape(shape)


def in_turn(op):
    return lambda node: reduce(lambda a, b: combine(op, a, b), node.inputs)


def reduce_axes(node, op, x, axes):
    keep_dims = bool(node.get("keepdims", 1))
    result = run_layer("reduce", {"src": x}, shape=x.shape, axes=axes, op=op, keep_dims=keep_dims)
    return result.reshape(()) if len(axes) == x.ndim and not keep_dims else result


def reduction(op):
    def operator(node):
        x = node.input(0)
        axes = list(node.get("axes", []) if node.input(1) is None else node.input(1))
        if not axes and node.get("noop_with_empty_axes"):
            raise Inexpressible("no axis")
        return reduce_axes(node, op, x, axes or list(range(x.ndim)))

    return operator


def arg_extreme(node, sign):
    x, axis = sign * node.input(0), node.get("axis", 0)
    if node.get("select_last_index"):
        return x.shape[axis] - 1 - reduce_axes(node, "argmax", np.flip(x, axis), [axis])
    return reduce_axes(node, "argmax", x, [axis])


def resized_shape(node, x):
    axes = list(node.get("axes", range(x.ndim)))
    shape = np.array(x.shape, float)
    if node.input(3) is None:
        shape[axes] *= node.input(len(node.inputs) - 1)
    else:
        shape[axes] = node.input(3)
    if np.any(shape % 1) or node.get("keep_aspect_ratio_policy", b"stretch") != b"stretch":
        raise Inexpressible("a scale that is not the ratio of the sizes")
    return shape.astype(int)


def resize(node, given="half_pixel", rounding="round_prefer_floor"):
    x, mode = node.input(0), node.get("mode", b"nearest").decode()
    given = node.get("coordinate_transformation_mode", given.encode()).decode()
    rounding = node.get("nearest_mode", rounding.encode()).decode()
    if mode == "cubic" or node.get("antialias") or given not in COORDINATES:
        raise Inexpressible(f"{mode} with {given}" + (", antialiased" if node.get("antialias") else ""))
    size = resized_shape(node, x)[2:]
    if given == "pytorch_half_pixel" and 1 in size:
        raise Inexpressible("a lone output at 0")
    fields = {"shape": x.shape, "size": size, "coordinates": COORDINATES[given]}
    if mode == "linear":
        return run_layer("resize", {"src": x}, mode="bilinear", **fields)
    if rounding not in (("floor",) if given == "asymmetric" else ("round_prefer_floor", "round_prefer_ceil")):
        raise Inexpressible(f"{rounding} with {given}")
    # At a tie the reference gives the later pixel, which in a mirrored image is the earlier one.
    axes = (2, 3) if rounding == "round_prefer_floor" else ()
    return np.flip(run_layer("resize", {"src": np.flip(x, axes)}, mode="nearest", **fields), axes)


OPERATORS = {
    "Add": in_turn("add"),
    "ArgMax": lambda node: arg_extreme(node, 1),
    "ArgMin": lambda node: arg_extreme(node, -1),
    "Div": in_turn("div"),
    "Max": in_turn("max"),
    "Min": in_turn("min"),
    "Mul": in_turn("mul"),
    "Pow": in_turn("pow"),
    "ReduceMax": reduction("max"),
    "ReduceMean": reduction("mean"),
    "ReduceMin": reduction("min"),
    "ReduceSum": reduction("sum"),
    "Resize": resize,
    "Sub": in_turn("sub"),
    "Sum": in_turn("add"),
    "Upsample": lambda node: resize(node, "asymmetric", "floor"),
}

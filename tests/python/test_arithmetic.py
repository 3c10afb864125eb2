"""Lua's arithmetic, reductions and matrices against NumPy, on seeded random cases."""

import itertools

import numpy as np
import pytest
from lua_program import evaluate

FLOATS = ["float32", "float64", "complex64", "complex128"]
OTHERS = ["bool", "float16"] + [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]
FUNCTIONS = {"abs": np.abs, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan} | {
    name: getattr(np, name) for name in ["sqrt", "exp", "log", "sin", "cos", "tan", "tanh"]
}
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


def values(random, shape, dtype):
    if np.dtype(dtype).kind in "biu":
        return random.integers(1, 6, shape).astype(dtype)
    x = random.uniform(0.1, 0.9, shape)
    if np.dtype(dtype).kind == "c":
        x = x + 1j * random.uniform(-0.9, 0.9, shape)
    return x.astype(dtype)


def view(random, name, shape, dtype):
    """Gives Lua for a view of that shape, the array that it is a view of, and its values."""
    kind = random.integers(4) if len(shape) > 1 else 0
    if kind == 1:
        base = values(random, shape[::-1], dtype)
        return f"{name}:transpose()", base, base.T
    if kind == 2:
        base = values(random, (shape[0], shape[1] + 3, *shape[2:]), dtype)
        return f"{name}:columns(2, {shape[1] + 1})", base, base[:, 1:-2]
    if kind == 3 and dtype in FLOATS[:2]:
        base = values(random, shape, FLOATS[FLOATS.index(dtype) + 2])
        return f"{name}:real()", base, base.real
    base = values(random, shape, dtype)
    return name, base, base


def random_shape(random, most_values):
    while True:
        shape = tuple(int(2 ** random.uniform(0, 13)) for _ in range(random.integers(1, 5)))
        if np.prod(shape, dtype=float) <= most_values:
            return shape


def working_dtype(*dtypes):
    if all(np.dtype(dtype).kind in "biu" for dtype in dtypes):
        return np.dtype("float64")
    return np.result_type("float32", *dtypes)


def wide(x):
    return x.astype(np.result_type(x, "float64"))


def check(folder, device, cases, roundings):
    """Each case is (Lua, its arrays, the exact result, its dtype)."""
    results = evaluate(folder, device, [case[:2] for case in cases])
    for got, (lua, arrays, expected, dtype) in zip(results, cases, strict=True):
        expected = np.atleast_1d(expected)
        case = f"{lua} of {[(a.shape, a.dtype.name) for a in arrays.values()]}"
        assert (got.shape, got.dtype) == (expected.shape, dtype), case
        bound = roundings * np.finfo(dtype).eps if got.dtype.kind in "fc" else 0
        np.testing.assert_allclose(got, expected, rtol=bound, atol=bound, err_msg=case)


def test_operators_broadcast_views_of_every_dtype(tmp_path, device):
    random, cases = np.random.default_rng(1), []
    pairs = list(itertools.product(FLOATS, FLOATS)) * 5
    pairs += [pair for other in OTHERS for own in FLOATS for pair in [(other, own), (own, other)]]
    pairs += [(other, other) for other in OTHERS]
    for (first, second), (sign, operator) in zip(pairs, itertools.cycle(OPERATORS.items())):
        shape = random_shape(random, 200_000)
        other = tuple(1 if random.random() < 0.3 else size for size in shape)
        shapes = [shape, other[random.integers(len(shape)) :]]
        random.shuffle(shapes)
        a, base_a, x = view(random, "a", shapes[0], first)
        b, base_b, y = view(random, "b", shapes[1], second)
        expected, dtype = operator(wide(x), wide(y)), working_dtype(first, second)
        cases.append((f"{a} {sign} {b}", {"a": base_a, "b": base_b}, expected, dtype))
    check(tmp_path, device, cases, 32)


def test_numbers_take_the_dtype_of_the_buffer(tmp_path, device):
    random, cases = np.random.default_rng(2), []
    for dtype, (sign, operator) in itertools.product([*FLOATS, "uint8"], OPERATORS.items()):
        a = values(random, (33, 71), dtype)
        for number in (2, 0.5, 3, 0):
            if number or sign == "^":
                expected = operator(wide(a), number)
                cases.append((f"a {sign} {number}", {"a": a}, expected, working_dtype(dtype)))
        cases.append((f"1.5 {sign} a", {"a": a}, operator(1.5, wide(a)), working_dtype(dtype)))
    check(tmp_path, device, cases, 16)


def test_functions_and_parts(tmp_path, device):
    random, cases = np.random.default_rng(3), []
    for dtype in FLOATS:
        lua, base, x = view(random, "a", (37, 129), dtype)
        forms = {f"qdp.math.{name}({lua})": f(wide(x)) for name, f in FUNCTIONS.items()}
        forms |= {f"-{lua}": -x, f"{lua}:conj()": x.conj(), f"{lua}:transpose()": x.T}
        forms |= {f"{lua}:real()": x.real, f"{lua}:imag()": x.imag}
        for form, expected in forms.items():
            own = dtype if np.iscomplexobj(expected) else x.real.dtype
            cases.append((form, {"a": base}, expected, own))
    check(tmp_path, device, cases, 16)


@pytest.mark.parametrize("shape", [(300, 515), (70_000, 3), (2, 50_001), (65, 33, 67)])
def test_large_transposes_are_tiled_without_gaps(tmp_path, device, shape):
    random, cases = np.random.default_rng(4), []
    for dtype in FLOATS:
        a, b = values(random, shape, dtype), values(random, shape[::-1], dtype)
        cases.append(("a + b:transpose()", {"a": a, "b": b}, a + b.T, dtype))
        cases.append(("qdp.mul(a, 2, { out = b:transpose() })", {"a": a, "b": b}, a * 2, dtype))
    check(tmp_path, device, cases, 0)


def test_reductions(tmp_path, device):
    random, cases = np.random.default_rng(5), []
    shapes = [random_shape(random, 300_000) for _ in range(45)]
    shapes += [(300_001,), (100_003, 3), (3, 100_003), (601, 515), (1,), (1, 1), (70, 65, 67)]
    for shape, dtype in zip(shapes, itertools.cycle(FLOATS * 2 + OTHERS)):
        lua, base, x = view(random, "a", shape, dtype)
        for axis in [None, *range(len(shape))]:
            names = ["sum", "mean"] + ([] if "complex" in dtype else ["min", "max", "argmax"])
            for name in names:
                expected = getattr(np, name)(wide(x), axis) + (name == "argmax")
                own = "int64" if name == "argmax" else working_dtype(dtype)
                form = f"{lua}:{name}({'' if axis is None else axis + 1})"
                cases.append((form, {"a": base}, expected, own))
    check(tmp_path, device, [case for case in cases if case[3] in ("float32", "complex64")], 1)
    check(
        tmp_path, device, [case for case in cases if case[3] not in ("float32", "complex64")], 4096
    )


def test_reductions_of_narrow_values_that_fill_words(tmp_path, device):
    random, cases = np.random.default_rng(11), []
    shapes = [(40_000, 4), (5000, 12), (301, 100), (700, 784), (3, 70_000), (9, 20, 8)]
    dtypes = ["uint8", "int8", "int16", "uint16", "float16", "bool"]
    for shape, dtype in itertools.product(shapes, dtypes):
        low, high = (0, 2) if dtype == "bool" else (-2000, 2000)
        x = random.integers(low, high, shape).astype(dtype)
        for lua, part in [("a", x), (f"a:columns(3, {shape[1]})", x[:, 2:])]:
            for axis, name in itertools.product([None, 0, 1], ["sum", "min", "argmax"]):
                expected = getattr(np, name)(wide(part), axis) + (name == "argmax")
                own = "int64" if name == "argmax" else working_dtype(dtype)
                form = f"{lua}:{name}({'' if axis is None else axis + 1})"
                cases.append((form, {"a": x}, expected, own))
    check(tmp_path, device, cases, 1)


def test_matmul(tmp_path, device):
    random, cases = np.random.default_rng(6), []
    for first, second in itertools.product([*FLOATS, "uint8"], repeat=2):
        for vectors in range(4):
            m, k, n = (int(2 ** random.uniform(0, 7)) for _ in range(3))
            a, base_a, x = view(random, "a", (k,) if vectors & 1 else (m, k), first)
            b, base_b, y = view(random, "b", (k,) if vectors & 2 else (k, n), second)
            arrays, dtype = {"a": base_a, "b": base_b}, working_dtype(first, second)
            cases.append((f"qdp.matmul({a}, {b})", arrays, wide(x) @ wide(y), dtype))
    check(tmp_path, device, cases, 256)


def test_solve(tmp_path, device):
    random, cases = np.random.default_rng(7), []
    for (first, second), n in zip(itertools.product(FLOATS, FLOATS), itertools.cycle([1, 7, 130])):
        a = (values(random, (n, n), first) + n * np.eye(n)[random.permutation(n)]).astype(first)
        for shape in [(n,), (n, 1), (n, 5)]:
            b, base, y = view(random, "b", shape, second)
            expected, dtype = np.linalg.solve(wide(a), wide(y)), working_dtype(first, second)
            cases.append((f"qdp.solve(a, {b})", {"a": a, "b": base}, expected, dtype))
    check(tmp_path, device, cases, 16)


def test_eigh(tmp_path, device):
    random, cases = np.random.default_rng(8), []
    for dtype, n in itertools.product(FLOATS, [1, 2, 9, 150]):
        half = values(random, (n, n), dtype)
        a = half + half.conj().T
        found, vectors = np.linalg.eigh(wide(a))
        largest = vectors[np.abs(vectors).argmax(0), np.arange(n)]
        cases.append(("(qdp.eigh(a))", {"a": a}, found, a.real.dtype))
        cases.append(("select(2, qdp.eigh(a))", {"a": a}, vectors * abs(largest) / largest, dtype))
    check(tmp_path, device, [case for case in cases if case[3] in ("float32", "complex64")], 1)
    check(
        tmp_path,
        device,
        [case for case in cases if case[3] not in ("float32", "complex64")],
        10_000,
    )


def test_concat_and_broadcast_copies(tmp_path, device):
    random, cases = np.random.default_rng(9), []
    for dtype in ["int16", *FLOATS]:
        a, row = values(random, (5, 6, 7), dtype), values(random, (6, 1), dtype)
        for axis in range(3):
            b = np.take(a, [0, 3], axis) * 2
            lua = f"qdp.concat({{ a, b, a }}, {{ axis = {axis + 1} }})"
            cases.append((lua, {"a": a, "b": b}, np.concatenate([a, b, a], axis), dtype))
        for source in ("b", 'b:to("cpu")'):
            expected = np.broadcast_to(row, a.shape)
            cases.append((f"a:copy_from({source})", {"a": a, "b": row}, expected, dtype))
    check(tmp_path, device, cases, 0)


def test_allclose(tmp_path, device):
    random, cases = np.random.default_rng(10), []
    for dtype, gap in itertools.product(FLOATS, [0, 1e-6, 1e-4, 3e-3, np.inf, np.nan]):
        a = values(random, (50, 41), dtype)
        a[3, 4] = np.inf
        b = a.copy()
        b[random.integers(4, 50), random.integers(41)] += gap
        for options in [{}, {"atol": 1e-3, "rtol": 0}, {"atol": 0, "rtol": 0.1}]:
            table = ", ".join(f"{name} = {value}" for name, value in options.items())
            lua = f"qdp.allclose(a, b, {{ {table} }})"
            cases.append((lua, {"a": a, "b": b}, np.allclose(a, b, **options)))
    assert evaluate(tmp_path, device, [case[:2] for case in cases]) == [case[2] for case in cases]


def test_adam_takes_the_steps_of_torch(tmp_path, device, torch):
    start = np.random.default_rng(11).normal(size=(4, 5))
    weights = torch.tensor(start, requires_grad=True)
    adam = torch.optim.Adam([weights], lr=0.05, betas=(0.8, 0.99))
    for _ in range(30):
        adam.zero_grad()
        torch.sin(weights).sum().backward()
        adam.step()
    lua = """(function()
        local adam = qdp.adam(w, { rate = 0.05, beta1 = 0.8, beta2 = 0.99 })
        for _ = 1, 30 do adam:step(qdp.math.cos(w)) end
        return w
    end)()"""
    check(tmp_path, device, [(lua, {"w": start}, weights.detach().numpy(), "float64")], 1000)

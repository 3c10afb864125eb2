"""Encoder.from_qiskit against Qiskit's own simulator."""

import math
import pickle
import random
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import assert_states, rows

import qdp

pytest.importorskip("qiskit")
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter, ParameterExpression, ParameterVector
from qiskit.circuit.classical import expr
from qiskit.circuit.library import (
    efficient_su2,
    get_standard_gate_name_mapping,
    pauli_feature_map,
    z_feature_map,
    zz_feature_map,
)
from qiskit.quantum_info import Kraus, Statevector
from qiskit.transpiler import CouplingMap

GATES = """h x y z s sdg t tdg sx sxdg id rx ry rz p r u u1 u2 u3
    cx cy cz swap ccx cswap crx cry crz cp rxx ryy rzz rzx"""
BASIS = ["h", "rx", "ry", "rz", "cx", "swap"]


def assert_equals_qiskit(circuit, device="cpu", transpiled=None):
    x = rows(2, circuit.num_parameters, dtype="float64")
    given = circuit if transpiled is None else transpiled
    encoder = qdp.Encoder.from_qiskit(given, dtype="complex128", device=device)
    expected = [Statevector(circuit.assign_parameters(row)).data for row in x]
    assert_states(pickle.loads(pickle.dumps(encoder))(x), expected, 1e-11)


@pytest.mark.parametrize(
    "circuit", [zz_feature_map(4), pauli_feature_map(3, paulis=["Y", "XZ"]), efficient_su2(3)]
)
def test_library_circuits(device, circuit):
    assert_equals_qiskit(circuit, device)


def test_every_gate_and_the_global_phase():
    x, chance = ParameterVector("x", 12), random.Random(0)
    circuit = QuantumCircuit(3, global_phase=x[11] / 3)
    for name in GATES.split() * 2:
        model = get_standard_gate_name_mapping()[name]
        angles = [chance.choice([*x, 0.25]) for _ in model.params]
        circuit.append(model.base_class(*angles), chance.sample(range(3), model.num_qubits))
        circuit.barrier()
    assert_equals_qiskit(circuit)


def test_random_expressions_of_oddly_named_parameters():
    a, b, c = map(Parameter, ["θ 1", "sin", '1"); os.exit() --'])
    chance = random.Random(1)
    forms = [
        lambda u, v: u + v,
        lambda u, v: u - v,
        lambda u, v: -u * v,
        lambda u, v: u / (v.abs() + 0.3),
        lambda u, v: (u.abs() + 0.1) ** v.cos(),
        lambda u, v: (-u) ** 2 - np.pi * v.sin(),
        lambda u, v: u.arctan().exp() / (v * v + 2).log(),
        lambda u, v: (u.sin() / 2).arcsin() - (v.cos() / 2).arccos().tan() / 50,
    ]

    def expression(depth):
        if depth == 0:
            return chance.choice([a, b, c])
        return chance.choice(forms)(expression(depth - 1), expression(depth - 1))

    for _ in range(30):
        circuit = QuantumCircuit(1)
        circuit.ry(expression(3), 0)
        circuit.rz(a + b + c, 0)
        assert_equals_qiskit(circuit)


def test_the_conjugate_of_an_angle_is_the_angle():
    a, b = Parameter("re"), Parameter("conj")
    circuit = QuantumCircuit(1)
    circuit.ry((a - b.sin()).conjugate() * b.exp().abs(), 0)
    assert_equals_qiskit(circuit)


def test_a_circuit_that_was_made_a_gate_is_opened():
    inner = zz_feature_map(2)
    inner.name, inner.global_phase = "h", 0.4
    circuit = QuantumCircuit(3)
    circuit.append(inner.to_gate(), [2, 0])
    assert_equals_qiskit(circuit)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda c, t: c.measure_all(), "'measure'.*remove_final_measurements"),
        (lambda c, t: c.reset(0), "'reset'.* is not a gate"),
        (lambda c, t: c.initialize("1", 0), "`initialize` must come before the gates"),
        (
            lambda c, t: c.append(Kraus([np.diag([1, 0]), np.diag([0, 1])]), [1]),
            "'kraus'.* is not a gate",
        ),
        (
            lambda c, t: c.if_test((expr.lift(True)), c.copy(), c.qubits, []),
            "'if_else'.* classical condition",
        ),
        (lambda c, t: c.for_loop(range(10**9), None, c.copy(), c.qubits, []), "at most 200000"),
        (lambda c, t: c.append(Gate("id", 1, []), [0]), "'id'.* has no definition"),
        (lambda c, t: c.append(Gate("global_phase", 1, [t]), [0]), "has no definition"),
        (lambda c, t: c.rx(1j * t, 0), "cannot compute the angle"),
        (lambda c, t: c.rx(t.sign(), 0), r"sign\(t\)"),
    ],
)
def test_anything_else_is_named(add, message):
    circuit, t = QuantumCircuit(3), Parameter("t")
    circuit.ry(t, 0)
    add(circuit, t)
    with pytest.raises(ValueError, match=message):
        qdp.Encoder.from_qiskit(circuit)


def test_what_the_circuit_decides_is_no_option():
    circuit = QuantumCircuit(3)
    circuit.ry(Parameter("t"), 0)
    with pytest.raises(TypeError, match="decides `qubits`"):
        qdp.Encoder.from_qiskit(circuit, qubits=4)


def test_a_swap_that_the_transpiler_took_out_is_put_back():
    circuit = QuantumCircuit(2)
    circuit.u(Parameter("t"), 0, 0, 0)
    circuit.swap(0, 1)
    encoder = qdp.Encoder.from_qiskit(transpile(circuit, basis_gates=BASIS, optimization_level=2))
    assert_states(abs(encoder(np.array([[np.pi]]))), [[0, 0, 1, 0]])


def test_an_error_about_the_width_names_the_parameters():
    circuit = zz_feature_map(3).compose(efficient_su2(3, reps=1))
    circuit.rz(Parameter("a\x1b[2J"), 0)
    encoder = pickle.loads(pickle.dumps(qdp.Encoder.from_qiskit(circuit)))
    names = "a?[2J, x[0] to x[2], θ[0] to θ[11]"
    with pytest.raises(qdp.DataError) as refusal:
        encoder.gram(np.ones((2, 3)))
    assert f"have 3 values, but the circuit takes 16 values on 3 qubits: {names}" in str(
        refusal.value
    )
    assert "row_holds" not in encoder.encode(np.ones(16)).meta


@pytest.mark.parametrize(("name", "make"), [("zz", zz_feature_map), ("z", z_feature_map)])
@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0.7},
        {"entanglement": {1: [(0,), (2,)], 2: [(2, 1), (0, 1)]}, "alpha": -1},
        {"entanglement": {2: [(0, 2)]}},
        {"entanglement": {1: [(1,), (1,)], 2: [], 3: [(0, 1, 2)]}},
    ],
)
def test_the_built_in_maps_take_qiskits_options(name, make, options):
    x, circuit = rows(2, 3, dtype="float64"), make(3, **options)
    expected = [
        Statevector(circuit.assign_parameters({p: row[p.index] for p in circuit.parameters})).data
        for row in x
    ]
    encoder = qdp.Encoder(f"qiskit.{name}", dtype="complex128", **options)
    assert_states(pickle.loads(pickle.dumps(encoder))(x), expected, 1e-12)


def trainable():
    """A circuit whose weights sort between its features, and have names that need replacing."""
    a, z, theta = Parameter("a"), Parameter("z"), ParameterVector("t 1", 3)
    circuit = QuantumCircuit(2, global_phase=theta[0] / 2)
    circuit.u(theta[2] * a, z, theta[1], 0)
    circuit.ry(z - theta[0], 1)
    circuit.rzx((a + theta[1]).sin(), 0, 1)
    return circuit, theta


@pytest.mark.parametrize(
    "choose",
    [
        lambda theta: theta,
        lambda theta: [theta[2], theta[0]],
        lambda theta: QuantumCircuit(1, global_phase=sum(theta)).parameters,
    ],
    ids=["vector", "list", "view"],
)
def test_chosen_parameters_become_weights(device, choose):
    circuit, theta = trainable()
    chosen = choose(theta)
    features = [parameter for parameter in circuit.parameters if parameter not in list(chosen)]
    x = rows(2, len(features), dtype="float64")

    def expected(values):
        bound = circuit.assign_parameters(dict(zip(chosen, values, strict=True)))
        return [Statevector(bound.assign_parameters(row)).data for row in x]

    encoder = qdp.Encoder.from_qiskit(circuit, weights=chosen, dtype="complex128", device=device)
    assert_states(pickle.loads(pickle.dumps(encoder))(x), expected([0] * len(chosen)), 1e-12)
    values = [0.3, -1.1, 2.0][: len(chosen)]
    started = qdp.Encoder.from_qiskit(circuit, weights=dict(zip(chosen, values, strict=True)))
    assert started.weights.tolist() == values
    trained = qdp.Encoder(**{**encoder.spec, "weights": values}, device=device)
    assert_states(trained(x), expected(values), 1e-12)


@pytest.mark.parametrize(
    ("choose", "error", "message"),
    [
        (lambda c, t: [Parameter("b")], ValueError, "b is not a parameter of the circuit$"),
        (lambda c, t: [Parameter("a")], ValueError, "another Parameter of that name"),
        (lambda c, t: [*t, t[1]], ValueError, r"t 1\[1\] is listed twice"),
        (lambda c, t: c.parameters, ValueError, "no feature is left"),
        (lambda c, t: np.ones(3), TypeError, "is not a Parameter"),
        (lambda c, t: t[0], TypeError, "lists some of the circuit's parameters"),
        (lambda c, t: set(t), TypeError, "a set has no order"),
    ],
)
def test_a_wrong_choice_of_weights_is_named(choose, error, message):
    circuit, theta = trainable()
    with pytest.raises(error, match=message):
        qdp.Encoder.from_qiskit(circuit, weights=choose(circuit, theta))


def triangle():
    """Three qubits that all meet, which a line of qubits cannot run without routing."""
    x, circuit = ParameterVector("x", 4), QuantumCircuit(3, global_phase=0.3)
    for qubit in range(3):
        circuit.ry(x[qubit], qubit)
        circuit.cx(qubit, (qubit + 1) % 3, ctrl_state=qubit % 2)
    circuit.swap(0, 2)
    circuit.crx(x[3], 2, 1)
    return circuit


@pytest.mark.parametrize("level", [0, 1, 2])
@pytest.mark.parametrize(("line", "places"), [(3, [2, 0, 1]), (70, [41, 42, 40])])
def test_a_layout_is_undone_and_idle_ancillas_are_dropped(level, line, places):
    measured = triangle()
    measured.barrier()
    transpiled = transpile(
        measured,
        basis_gates=BASIS,
        coupling_map=CouplingMap.from_line(line),
        initial_layout=places,
        optimization_level=level,
        seed_transpiler=1,
    )
    assert_equals_qiskit(triangle(), transpiled=transpiled)


def test_ancillas_that_routing_uses_are_the_highest_qubits():
    transpiled = transpile(
        triangle(),
        basis_gates=BASIS,
        coupling_map=CouplingMap.from_line(5),
        initial_layout=[4, 0, 2],
        seed_transpiler=1,
    )
    with pytest.warns(RuntimeWarning, match="5 qubits and not 3"):
        encoder = qdp.Encoder.from_qiskit(transpiled)
    x = rows(1, 4, dtype="float64")
    expected = Statevector(triangle().assign_parameters(x[0])).data
    assert_states(encoder(x), [np.pad(expected, (0, 24))])


def test_a_condition_of_qiskit_1_is_refused():
    circuit = QuantumCircuit(1, 1)
    circuit.ry(Parameter("t"), 0)
    flip = get_standard_gate_name_mapping()["x"]
    operation = SimpleNamespace(name="x", base_class=flip.base_class, _condition=(0, 1))
    stand_in = SimpleNamespace(
        data=[*circuit.data, SimpleNamespace(operation=operation, qubits=circuit.qubits)],
        **{
            name: getattr(circuit, name)
            for name in ("find_bit", "parameters", "num_qubits", "global_phase", "layout")
        },
    )
    with pytest.raises(ValueError, match=r"'x'.* has a classical condition"):
        qdp.Encoder.from_qiskit(stand_in)


@pytest.mark.parametrize("name", ["x", "id", "sxdg", "barrier"])
def test_a_gate_of_the_users_own_class_is_not_taken_for_its_namesake(name):
    class Mine(Gate):
        def _define(self):
            self.definition = QuantumCircuit(1)
            self.definition.ry(0.5, 0)

    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("t"), 0)
    circuit.append(Mine(name, 1, []), [0])
    assert_states(qdp.Encoder.from_qiskit(circuit)(np.array([[1.5]])), [[np.cos(1), np.sin(1)]])


def test_long_sums_and_products(monkeypatch):
    x, circuit = ParameterVector("θ", 3000), QuantumCircuit(1)
    circuit.ry((sum(x[:2000]) / 50).sin(), 0)
    circuit.ry(sum((-1) ** k * 0.5 * p for k, p in enumerate(x[:100])), 0)
    circuit.ry(math.prod(x[2000:2900]) / math.prod(x[2900:]), 0)
    # Qiskit's own renaming takes quadratic time.
    monkeypatch.setattr(ParameterExpression, "subs", None)
    row = 1 + rows(1, 3000, dtype="float64")[0] / 1000
    angle = np.sin(row[:2000].sum() / 50) + (row[0:100:2].sum() - row[1:100:2].sum()) / 2
    angle += row[2000:2900].prod() / row[2900:].prod()
    states = qdp.Encoder.from_qiskit(circuit, dtype="complex128")(row[None])
    assert_states(states, [[np.cos(angle / 2), np.sin(angle / 2)]], 1e-11)


def test_names_that_look_like_parts_of_a_formula():
    names = ["e", "x", "x[1]", "2", "a + b", "a", "b", "I", "$\\phi_{1}$", "1e", "exp", "a-b"]
    circuit = QuantumCircuit(1)
    terms = [(1e-7 + k) * Parameter(name) for k, name in enumerate(names)]
    circuit.ry((sum(terms) / 100).exp(), 0)
    assert_equals_qiskit(circuit)


def test_a_negated_divisor_ends_where_it_was_written_to(monkeypatch):
    pytest.importorskip("sympy")
    a, b, c = map(Parameter, "abc")
    circuit = QuantumCircuit(1)
    for angle in (a / -(b * c), a / -b * c, a / -(b / c), c.exp().abs() / -(a * b)):
        circuit.ry(angle, 0)
        assert_equals_qiskit(circuit)
    if str(a / -(b * c)) == str(a / -b * c):
        wrong = (b * c / -a).sympify()
        monkeypatch.setattr(ParameterExpression, "sympify", lambda _: wrong)
        with pytest.raises(ValueError, match="divisor ends; move the minus sign"):
            qdp.Encoder.from_qiskit(circuit)
        monkeypatch.setitem(sys.modules, "sympy", None)
        with pytest.raises(ValueError, match="install sympy, or move the minus sign"):
            qdp.Encoder.from_qiskit(circuit)
        circuit.clear()
        circuit.ry(-(a / (b * c)) + a / -b, 0)
        assert_equals_qiskit(circuit)


def test_random_formulas_keep_their_values():
    """Each formula is computed twice: by Qiskit's symbols for qdp, and on plain numbers."""
    pytest.importorskip("sympy")
    parameters = [Parameter(name) for name in ("", "a", "qdp_feature_x0")]
    chance, row = random.Random(2), [0.7, 1.3, 1.9]
    forms = [
        lambda u, v: u + v,
        lambda u, v: u - v / 3,
        lambda u, v: -(u * v),
        lambda u, v: u / v,
        lambda u, v: 2 / -u * v,
        lambda u, v: u / -(v * v),
        lambda u, v: -1e-5 * u**2 - v,
        lambda u, v: (u * u + 1) ** -0.5 * -v,
    ]

    def formula(depth):
        if depth == 0:
            return chance.choice(list(zip(parameters, row, strict=True)))
        form, (u, a), (v, b) = chance.choice(forms), formula(depth - 1), formula(depth // 2)
        return form(u, v), form(a, b)

    for _ in range(200):
        symbolic, value = formula(3)
        circuit = QuantumCircuit(1, global_phase=sum(parameters))
        circuit.ry(symbolic, 0)
        state = qdp.Encoder.from_qiskit(circuit, dtype="complex128")(np.array([row]))
        expected = np.exp(1j * sum(row)) * np.array([[np.cos(value / 2), np.sin(value / 2)]])
        assert_states(state, expected, 1e-9)


@pytest.mark.parametrize(
    ("text", "value"), [("pi - t + E", math.pi - 1 + math.e), ("log(t, 2)", None), ("()", None)]
)
def test_the_text_of_other_versions(monkeypatch, text, value):
    circuit = QuantumCircuit(1)
    circuit.ry(2 * Parameter("t"), 0)
    monkeypatch.setattr(ParameterExpression, "__str__", lambda _: text)
    if value is None:
        with pytest.raises(ValueError, match="cannot compute the angle"):
            qdp.Encoder.from_qiskit(circuit)
    else:
        states = qdp.Encoder.from_qiskit(circuit)(np.ones((1, 1)))
        assert_states(states, [[np.cos(value / 2), np.sin(value / 2)]])

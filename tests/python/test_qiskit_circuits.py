"""Encoder.from_qiskit on the operations that qdp has no gate for."""

import warnings

import numpy as np
import pytest
from support import assert_states, rows

import qdp

pytest.importorskip("qiskit")
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import AnnotatedOperation, Gate, Parameter, ParameterVector, PowerModifier
from qiskit.circuit import library as lib
from qiskit.quantum_info import SparsePauliOp, Statevector, random_clifford, random_unitary

T = Parameter("t")
ISING = SparsePauliOp(["IZZ", "ZZI", "III"], [0.5, -1, 0.3])
HEISENBERG = SparsePauliOp(["XIIX", "YIIY", "IIIZ", "IIII"], [1, 0.5, -0.7, 0.2])
QASM = """OPENQASM 2.0; include "qelib1.inc"; qreg q[3];
gate mix(a) b, c { cu3(a, 0.1, 0.2) b, c; ch c, b; }
mix(0.4) q[0], q[2]; ccx q[0], q[1], q[2]; cu1(0.3) q[1], q[0];"""


class OnlyAMatrix(Gate):
    def __array__(self, dtype=None, copy=None):
        return random_unitary(4, seed=4).data


OPERATIONS = {
    "open controls": lib.CCXGate(ctrl_state=1),
    "mcx": lib.MCXGate(4),
    "mcphase": lib.MCPhaseGate(T, 3),
    "controlled ry": lib.RYGate(2 * T).control(3, annotated=False),
    "controlled map": lib.zz_feature_map(2).to_gate().control(1, annotated=False),
    "annotated": lib.RZZGate(T).control(2, ctrl_state=1, annotated=True).inverse(annotated=True),
    "annotated power": AnnotatedOperation(lib.CXGate(), PowerModifier(0.3)),
    "annotated repetition": AnnotatedOperation(lib.U2Gate(T, 0.2), PowerModifier(-2)),
    "qft": lib.QFTGate(4),
    "matrix": lib.UnitaryGate(random_unitary(8, seed=1)),
    "matrix near the identity": lib.UnitaryGate(lib.RXXGate(2e-5).to_matrix()),
    "matrix with repeated eigenvalues": lib.UnitaryGate(lib.CSwapGate().to_matrix()),
    "only a matrix": OnlyAMatrix("mine", 2, []),
    "diagonal": lib.DiagonalGate(np.exp(1j * np.arange(8)).tolist()),
    "permutation": lib.PermutationGate([2, 0, 3, 1]),
    "clifford": random_clifford(3, seed=2),
    "linear function": lib.LinearFunction([[1, 1, 0], [0, 1, 0], [1, 0, 1]]),
    "pauli": lib.PauliGate("XYZ"),
    "multiplexer": lib.UCRYGate([0.1, 0.2, 0.3, 0.4]),
    "commuting evolution": lib.PauliEvolutionGate([ISING, SparsePauliOp("XXX")], T),
    "evolution": lib.PauliEvolutionGate(HEISENBERG, T),
    "controlled evolution": lib.PauliEvolutionGate(HEISENBERG, 0.4).control(1),
    "hamiltonian": lib.HamiltonianGate(HEISENBERG.to_matrix(), T),
    "qaoa": lib.qaoa_ansatz(ISING, reps=2),
    "excitation preserving": lib.excitation_preserving(3, mode="fsim", reps=1),
    "grover": lib.grover_operator(lib.PhaseOracleGate("a & ~b & c").definition),
    "qasm": qasm2.loads(QASM),
}


def assert_equals_qiskit(circuit, device="cpu", reference=None):
    x = rows(2, circuit.num_parameters, dtype="float64")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy's, from Qiskit's exponential
        expected = [Statevector((reference or circuit).assign_parameters(row)).data for row in x]
    encoder = qdp.Encoder.from_qiskit(circuit, dtype="complex128", device=device)
    assert_states(encoder(x), expected, 1e-11)


def after_a_layer(operation):
    circuit = lib.efficient_su2(5, reps=0, parameter_prefix="a")
    return circuit.compose(operation, [3, 0, 4, 1, 2][: operation.num_qubits])


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_gives_qiskits_states(device, name):
    assert_equals_qiskit(after_a_layer(OPERATIONS[name]), device)


def test_every_standard_gate():
    for model in lib.get_standard_gate_name_mapping().values():
        if isinstance(model, Gate):
            assert_equals_qiskit(after_a_layer(model))


def test_loops_and_boxes_are_unrolled():
    looped, unrolled = QuantumCircuit(2), QuantumCircuit(2)
    with looped.box(), looped.for_loop(range(3)):
        looped.ry(T, 1)
        looped.cx(1, 0)
    for _ in range(3):
        unrolled.ry(T, 1)
        unrolled.cx(1, 0)
    assert_equals_qiskit(looped, reference=unrolled)


def test_the_inputs_of_openqasm_3_are_features():
    pytest.importorskip("qiskit_qasm3_import")
    circuit = qasm3.loads("""
        OPENQASM 3.0; include "stdgates.inc";
        input float a; input float b; qubit[3] q;
        gate mix(t) c, d { h c; cry(t) c, d; gphase(0.3); }
        mix(a) q[0], q[2]; negctrl @ rx(2 * b - a) q[2], q[1]; inv @ mix(b) q[1], q[0];
        pow(0.5) @ x q[2]; ctrl @ mix(a * b) q[2], q[0], q[1];
    """)
    assert circuit.num_parameters == 2
    assert_equals_qiskit(circuit)


def test_qubits_that_are_still_zero_may_be_initialised():
    circuit = QuantumCircuit(3)
    circuit.ry(T, 0)
    circuit.barrier()
    circuit.initialize(random_unitary(4, seed=3).data[0], [2, 1])
    circuit.cx(0, 2)
    assert_equals_qiskit(circuit)


@pytest.mark.skipif(
    "to_matrix" not in vars(lib.PauliEvolutionGate), reason="this Qiskit takes the formula too"
)
def test_a_wide_evolution_warns_of_its_product_formula():
    terms = SparsePauliOp(["X" * 7, "IIIIIIZ"])
    circuit = QuantumCircuit(7).compose(lib.PauliEvolutionGate(terms, T))
    with pytest.warns(RuntimeWarning, match=r"7 qubits do not commute.*circuit.decompose\(\)"):
        assert_equals_qiskit(circuit, reference=circuit.decompose())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        qdp.Encoder.from_qiskit(circuit.decompose())


def test_a_large_matrix_is_refused():
    circuit = QuantumCircuit(9, global_phase=T)
    circuit.unitary(np.eye(512), range(9))
    with pytest.raises(ValueError, match=r"'unitary' \(on 9 qubits\): .* at most 8 qubits"):
        qdp.Encoder.from_qiskit(circuit)


@pytest.fixture
def raw():
    return pytest.importorskip("qiskit_machine_learning.circuit.library").raw_feature_vector


@pytest.mark.parametrize("qubits", [[0, 1], [1, 0], [3, 1], [2, 3]])
@pytest.mark.parametrize("prefix", ["a", "θ"], ids=["angles first", "amplitudes first"])
def test_raw_feature_vector_beside_other_features(device, raw, qubits, prefix):
    circuit = QuantumCircuit(4)
    circuit.h([qubit for qubit in range(4) if qubit not in qubits])
    circuit.compose(raw(4), qubits, inplace=True)
    circuit.compose(lib.real_amplitudes(4, reps=1, parameter_prefix=prefix), inplace=True)
    assert_equals_qiskit(circuit, device)
    x = rows(2, 12, dtype="float64")
    little, big = (qdp.Encoder.from_qiskit(circuit, order=order) for order in ("little", "big"))
    assert np.allclose(little.bloch(x), big.bloch(x), atol=1e-5)


def test_raw_feature_vector_takes_complex_rows_before_weights(raw):
    ansatz = lib.real_amplitudes(3, reps=1)
    circuit, values = raw(8).compose(ansatz), rows(1, 6, dtype="float64")[0]
    encoder = qdp.Encoder.from_qiskit(circuit, weights=ansatz.parameters, dtype="complex128")
    x = rows(2, 8, dtype="float64") + 1j * rows(2, 8, seed=1)
    bound = ansatz.assign_parameters(values)
    expected = [Statevector(row / np.linalg.norm(row)).evolve(bound).data for row in x]
    assert_states(encoder(x, weights=values), expected, 1e-12)


def test_a_raw_feature_vector_that_qdp_cannot_load_is_named(raw):
    late = QuantumCircuit(1)
    late.h(0)
    other = raw(2).assign_parameters(ParameterVector("y", 2))
    for circuit, message in [
        (late.compose(raw(2)), "must come before their gates"),
        (raw(2).tensor(other), "may have only one"),
        (raw(2).assign_parameters([T, 1]), "must be features that follow each other"),
    ]:
        with pytest.raises(ValueError, match=f"'raw_feature_vector'.*{message}"):
            qdp.Encoder.from_qiskit(circuit)

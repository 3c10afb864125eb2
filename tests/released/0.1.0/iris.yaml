# Qiskit's ZZ feature map of 150 flowers, with each measurement scaled to [0, pi].
source: { path: iris.csv, label: species }
scale: { method: minmax, range: [0, 3.141592653589793] }
encoder: { encoding: qiskit.zz, qubits: 4, reps: 2 }
output: iris.dlpack

# Which encoding tells the species of iris apart best? Run it with `qdp compare study.yaml`.
source: { path: iris.csv, label: species }
encodings:
  - angle
  - amplitude
  - { encoding: qiskit.zz, reps: 1 }
  - { encoding: qiskit.zz, reps: 2 }
folds: 5
seed: 1

"""Classifies handwritten digits with Qiskit's ZZ feature map, and a qubit for each pixel.

The map entangles 64 qubits, so one state would take 128 EiB. Its gates join only neighbours, which
lets the chain engine give the exact kernel with no states.
"""

from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import qdp


def main() -> None:
    pixels, digits = qdp.load(Path(__file__).with_name("digits.csv"), label="label")
    train, test, train_digits, test_digits = train_test_split(
        np.asarray(pixels), digits, test_size=0.25, random_state=0
    )
    # Wide states are nearly orthogonal unless the angles are small, so the bandwidth is too.
    encoder = qdp.Encoder("qiskit.zz", qubits=64, entanglement="linear", bandwidth=0.002)
    print(encoder.explain())
    model = SVC(kernel=encoder.gram, C=10).fit(train, train_digits)
    print(f"{model.score(test, test_digits):.1%} of the test set")


if __name__ == "__main__":
    main()

"""A support vector machine on handwritten digits, with a quantum fidelity kernel.

The 64 pixels turn 64 qubits. No such state could be stored, and none is: the overlaps of a product
encoding have a closed form.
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
    encoder = qdp.Encoder("angle", bandwidth=0.03)
    model = SVC(kernel=encoder.gram).fit(train, train_digits)
    print(f"{encoder} on {encoder.device}: {model.score(test, test_digits):.1%} of the test set")


if __name__ == "__main__":
    main()

"""Trains a classifier on quantum states of the handwritten digits, fed by `qdp.batches`.

The model is a learned measurement: a complex linear map, then the squared size of each output,
summed for each class.

    python train_digits.py
"""

from pathlib import Path

import torch
from torch.utils.dlpack import from_dlpack

import qdp

DIGITS = Path(__file__).with_name("digits.csv")
QUBITS, CLASSES, OUTCOMES_PER_CLASS = 6, 10, 4
EPOCHS = 8
TRAINING_ROWS = 1400  # the rest is held out


class Measurement(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        outcomes = CLASSES * OUTCOMES_PER_CLASS
        self.basis = torch.nn.Linear(2**QUBITS, outcomes, bias=False, dtype=torch.complex64)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        weights: torch.Tensor = self.basis(states).abs().square()
        return weights.view(len(states), CLASSES, OUTCOMES_PER_CLASS).sum(dim=2)


def main() -> None:
    torch.manual_seed(0)
    source = qdp.open(DIGITS, label="label")
    device = qdp.device().name if torch.cuda.is_available() else "cpu"
    encoder = qdp.Encoder("amplitude", qubits=QUBITS, device=device)
    model = Measurement().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)

    for epoch in range(EPOCHS):
        right = held_out = 0
        for buffer, batch in qdp.batches(source, encoder, batch=128, shuffle=epoch):
            scores = model(from_dlpack(buffer))  # no copy, and ordered on torch's stream
            labels = torch.as_tensor(batch.labels, device=device)
            training = torch.as_tensor(batch.indices < TRAINING_ROWS, device=device)

            loss = torch.nn.functional.cross_entropy(scores[training], labels[training])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()

            right += int((scores.argmax(dim=1) == labels)[~training].sum())
            held_out += int((~training).sum())
        print(f"epoch {epoch + 1} on {device}: held-out accuracy {right / held_out:.3f}")


if __name__ == "__main__":
    main()

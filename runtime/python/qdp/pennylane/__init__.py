"""The PennyLane device `qdp.qubit`, which `pennylane.device` finds by that name."""

from qdp._common import needing

with needing("pennylane"):
    from qdp.pennylane._device import QubitDevice

__all__ = ["QubitDevice"]

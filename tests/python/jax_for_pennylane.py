"""A pytest plugin that gives JAX back two names which PennyLane 0.45 uses and JAX has since moved.

Without them PennyLane fails under `jit`, and in its own gradient transforms, on every device.
"""

import contextlib

with contextlib.suppress(ImportError):
    import jax.core
    from jax._src import core

    for name in ("concrete_or_error", "is_concrete"):
        if name not in vars(jax.core):
            setattr(jax.core, name, getattr(core, name))

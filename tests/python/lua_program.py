"""Runs Lua on NumPy arrays, for tests that compare qdp with NumPy and scikit-learn."""

import json
import os
import subprocess

import numpy as np
from conftest import PROGRAM


def run_program(*arguments, cwd=None):
    # The tests of races ask for many hardware queues, which take seconds to open.
    env = os.environ | {"CUDA_DEVICE_MAX_CONNECTIONS": "8"}
    command = [PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=cwd, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def evaluate(folder, device, cases):
    """Gives the value of each Lua expression, as an array if it is a Buffer and else from JSON.

    A case is the expression and a dict of arrays, which are on the device under those names.
    """
    lines = ['local qdp, json = require "qdp", require "qdp.json"', "local values = {}"]
    lines.append(
        """
        local function load(path, shape)
          local data = qdp.load(path):reshape(shape)
          return data:to(qdp.device())
        end
        local function keep(i, value)
          if type(value) == "userdata" then
            assert(value.device.name == qdp.device().name)
            qdp.save(i .. ".npy", value)
            value = "saved"
          end
          values[i] = value
        end
        """
    )
    for number, (expression, arrays) in enumerate(cases, 1):
        lines.append("do")
        for name, array in arrays.items():
            np.save(folder / f"{number}{name}.npy", array.reshape(-1, 1))
            shape = ", ".join(map(str, array.shape))
            lines.append(f'local {name} = load("{number}{name}.npy", {{ {shape} }})')
        lines.append(f"keep({number}, {expression}) end")
    lines.append("print(json.encode(values))")
    (folder / "cases.lua").write_text("\n".join(lines))
    values = json.loads(run_program("run", "--device", device.name, "cases.lua", cwd=folder))
    return [
        np.load(folder / f"{number}.npy") if value == "saved" else value
        for number, value in enumerate(values, 1)
    ]

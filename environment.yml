# All that building qdp needs, from conda-forge. `scripts/qdp` uses this list where it has no root.
#
#   micromamba create -f environment.yml && micromamba activate qdp && pip install .
name: qdp
channels:
  - conda-forge # without nodefaults, which conda 26.7 takes for a channel's name
dependencies:
  - gcc_linux-64=14
  - gxx_linux-64=14
  - sysroot_linux-64=2.28 # as on RHEL 8, so that what is built runs on any node
  - cmake
  - ninja
  - pkg-config
  - patchelf
  - python=3.12
  - pip
  - numpy
  - luajit
  - luarocks
  - jansson
  - dlpack
  - zlib
  - libdeflate
  - fast_float
  - libedit
  - yaml
  - libsvm
  - libopenblas
  # The newest that this machine's driver runs. CONDA_OVERRIDE_CUDA=12.4 names another driver.
  - cuda-version>=12.4,<14
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev

# shellcheck shell=bash disable=SC2034 # the lists are for the scripts that source this
# What the scripts share: installing what is missing, and building. Sourced, not run.
#
#   QDP_BUILD    the build folder (build/)
#   QDP_PYTHON   a Python that has the tests' packages, in place of the one made here
#   QDP_CMAKE    more arguments for cmake
#   QDP_CONDA    1 takes the libraries and the compilers from conda-forge, even with root

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath -m "${QDP_BUILD:-$root/build}")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/qdp

build_packages=(
    build-essential cmake ninja-build pkg-config python3-dev python3-venv
    libluajit-5.1-dev lua-busted libjansson-dev libdlpack-dev
    zlib1g-dev libdeflate-dev libfast-float-dev
    libedit-dev libyaml-dev libsvm-dev libopenblas0-pthread
)
test_packages=(git file dpkg-dev patchelf groff-base openmpi-bin)

pyarrow="pyarrow==25.0.1"
python_packages=(
    "$pyarrow" numpy pandas polars pytest safetensors scikit-learn qiskit h5py openpyxl jax
    qiskit-machine-learning qiskit-qasm3-import pennylane flaky pytest-mock matplotlib build scikit-build-core
    'mypy==2.5.*' 'ruff==0.17.*' # a later release would bring new findings
)
# PyPI's torch brings gigabytes of CUDA libraries with it.
conda_packages=(python=3.12 pip numpy pytorch-cpu)

say() { echo "qdp: $*" >&2; }

# Runs a command, and shows its output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1 </dev/null) || status=$?
    if ((status != 0)); then echo "$output" >&2; fi
    return "$status"
}

is_installed() { dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null; }

# shellcheck source=scripts/lib/conda.sh
source "$root/scripts/lib/conda.sh"

may_install() { ((EUID == 0)) || sudo -n true 2>/dev/null; }

# Installs the Debian packages that are missing, or prints the command where it may not. Without
# root, a conda environment takes their place if it can.
need_packages() {
    if uses_conda "$@"; then
        enter_conda_environment
        return
    fi
    if ! command -v dpkg-query >/dev/null; then
        say "this is not Debian or Ubuntu; assuming that it has the equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do is_installed "$package" || missing+=("$package"); done
    if ((${#missing[@]} == 0)); then return; fi
    if ((EUID != 0)); then
        if sudo -n true 2>/dev/null || { [[ -t 0 ]] && say "installing needs sudo" && sudo -v; }; then
            as_root=(sudo)
        else
            say "some packages are missing. Install them, and run this again:"
            echo "    sudo apt-get update && sudo apt-get install -y ${missing[*]}" >&2
            say "without root, qdp takes them from conda-forge if micromamba, mamba or conda is on the path"
            if is_configured "$build"; then say "for that, remove $build, or name another folder in QDP_BUILD"; fi
            return 1
        fi
    fi
    say "installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
    quietly "${apt[@]}" update || say "going on with the package lists as they are"
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

checksum() { cksum | cut -d ' ' -f 1; }

# Prints the folder of a cached environment, which `maker FOLDER PACKAGES...` fills the first time.
cached_environment() {
    local name=$1 maker=$2
    shift 2
    local folder
    folder=$cache/$name-$(checksum <<<"$maker $* ${conda_packages[*]}")
    mkdir -p "$cache"
    (
        flock 9
        if [[ -e $folder/.complete ]]; then exit; fi
        say "installing $* into $folder"
        rm -rf "$folder"
        "$maker" "$folder" "$@" && touch "$folder/.complete"
    ) 9>"$folder.lock" && echo "$folder"
}

make_conda() { quietly "$(conda_program)" create -y -q -p "$1" --override-channels -c conda-forge "${@:2}"; }
pip_install() { quietly "$1/bin/python" -m pip install -q "${@:2}"; }
make_venv() { quietly python3 -m venv --system-site-packages "$1" && pip_install "$@"; }
make_conda_python() { make_conda "$1" "${conda_packages[@]}" && pip_install "$@"; }

# Prints the path of a Python with the packages of the tests and the linters.
test_python() {
    local maker=make_venv folder
    if [[ -n ${QDP_PYTHON:-} ]]; then
        command -v "$QDP_PYTHON"
        return
    fi
    if conda_program >/dev/null; then maker=make_conda_python; fi
    folder=$(cached_environment python "$maker" "${python_packages[@]}") && echo "$folder/bin/python"
}

# oldest_of NAMES...: prints the oldest release of each package that pyproject.toml admits.
oldest_of() {
    local name
    for name in "$@"; do
        echo "$name==$(grep -m 1 -oP "\"$name(>=\K[\d.]+|==\K[\d.]+(?=\.\*))" "$root/pyproject.toml")"
    done
}

make_oldest_python() { make_conda "$1" python=3.10 pip && pip_install "$@"; }

# Prints the path of the oldest Python that pyproject.toml declares, with its oldest NumPy.
oldest_python() {
    local folder
    folder=$(cached_environment oldest make_oldest_python "$(oldest_of numpy)" pytest) && echo "$folder/bin/python"
}

# Prints the path of a Python with the oldest release of each extra, and of the build backend.
extras_python() {
    local folder packages
    mapfile -t packages < <(oldest_of pennylane pyarrow qiskit qiskit-machine-learning scikit-learn scikit-build-core)
    folder=$(cached_environment extras make_venv "${packages[@]}" pandas pytest pytest-mock flaky) && echo "$folder/bin/python"
}

# Prints the folder of a pyarrow, whose libraries serve where the system has no Arrow.
pyarrow_of() { "$1" -c 'import pyarrow; print(pyarrow.__path__[0])' 2>/dev/null; }

find_pyarrow() {
    local folder
    pyarrow_of "${QDP_PYTHON:-python3}" && return
    folder=$(cached_environment arrow make_venv "$pyarrow") && pyarrow_of "$folder/bin/python"
}

# configure FOLDER [CMAKE ARGUMENTS...]
configure() {
    local folder=$1 more=() generator=()
    shift
    if [[ -n $in_conda ]]; then set -- "$@" "-DQDP_CONDA_PREFIX=$CONDA_PREFIX"; fi
    read -r -a more <<<"${QDP_CMAKE:-}"
    if [[ ! -e $folder/CMakeCache.txt ]]; then generator=(-G Ninja); fi
    quietly cmake -S "$root" -B "$folder" "${generator[@]}" --no-warn-unused-cli "$@" "${more[@]}"
}

# The architectures of this machine's cards, since each one takes minutes to compile.
local_architectures() {
    nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
        grep -E '^[0-9]+\.[0-9]+$' | tr -d . | sort -u | paste -s -d ';'
}

is_configured() { [[ -e $1/build.ninja || -e $1/Makefile ]]; }

# Prints a variable of the build folder's CMake cache, or nothing.
cached_value() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt" 2>/dev/null || true; }

first_configure() {
    local architectures=${CUDAARCHS:-$(local_architectures || true)}
    say "building in $build; the first time takes a few minutes"
    if ! configure "$build" "-DCMAKE_CUDA_ARCHITECTURES=${architectures:-90}" "$@"; then
        rm -f "$build/CMakeCache.txt" # or the next try would keep these compilers
        return 1
    fi
    if [[ -z $(cached_value CMAKE_CUDA_COMPILER) ]]; then
        say "there is no CUDA toolkit here, so this build runs on the CPU alone"
    elif [[ -z $architectures ]]; then
        say "there is no GPU here, so the kernels are for an H100 or later; CUDAARCHS chooses others"
    fi
}

wants_other_cards() { [[ -n ${CUDAARCHS:-} && $CUDAARCHS != "$(cached_value CMAKE_CUDA_ARCHITECTURES)" ]]; }

ensure_configured() {
    if wants_other_cards; then set -- "$@" "-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS"; fi
    if is_configured "$build"; then configure "$build" "$@"; else first_configure "$@"; fi
}

# compile FOLDER [TARGETS...]
compile() {
    local folder=$1
    shift
    # Two runs at once, such as the ranks of one job, must not build over each other.
    quietly flock "$folder" cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
        ${1:+--target} "$@"
}

# shellcheck shell=bash disable=SC2154 # setup.sh sources this, and sets the folders and lists
# Building without root, with the libraries and the compilers that environment.yml lists.

in_conda=
busted_packages=(
    lua-busted lua-cliargs lua-dkjson lua-filesystem lua-luassert lua-mediator lua-penlight lua-say
    lua-system lua-term
)

# Once a shell is set up for conda, the names are its functions, and variables name the programs.
conda_program() {
    local program
    for program in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
        type -P "$program" && return
    done
    return 1
}

has_dependencies() { [[ -e $1/lib/pkgconfig/luajit.pc && -e $1/include/fast_float && -x $1/bin/cmake ]]; }

# uses_conda DEBIAN_PACKAGES...: whether conda-forge is to take the place of those.
uses_conda() {
    local package
    if [[ -n $in_conda ]]; then return; fi
    if is_configured "$build"; then # a build folder keeps the compilers that it started with
        if [[ -n $(cached_value QDP_CONDA_PREFIX) ]]; then return; fi
        if [[ ${QDP_CONDA:-} != 1 ]]; then return 1; fi
        say "$build was built with the system's packages; remove it, or name another folder in QDP_BUILD"
        exit 1
    fi
    if [[ ${QDP_CONDA:-} == 1 ]] || has_dependencies "${CONDA_PREFIX:-/nonexistent}"; then return; fi
    conda_program >/dev/null || return
    if ! command -v dpkg-query >/dev/null; then return; fi
    for package in "$@"; do
        if ! is_installed "$package"; then ! may_install && return; fi
    done
    return 1
}

make_from_list() {
    local program
    if ! program=$(conda_program); then
        say "conda-forge's packages need micromamba, mamba or conda on the path"
        return 1
    fi
    if [[ $1 == *[[:space:]]* ]]; then
        say "conda-forge's compilers cannot work in a path with a space; name another in XDG_CACHE_HOME"
        return 1
    fi
    say "that takes about 5 GB with its downloads, most of it CUDA"
    if [[ -z ${CONDA_OVERRIDE_CUDA:-} ]] && ! command -v nvidia-smi >/dev/null; then
        say "there is no driver here, so it gets the newest CUDA; for an older driver set CONDA_OVERRIDE_CUDA=12.4"
    fi
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true quietly "$program" env create -q -p "$1" -f "$root/environment.yml"
}

# Prints the environment to build in: that of the build folder, the active one, or one of qdp's own.
conda_environment() {
    local folder list
    for folder in "$(cached_value QDP_CONDA_PREFIX)" "${CONDA_PREFIX:-}"; do
        if [[ -n $folder ]] && has_dependencies "$folder"; then echo "$folder" && return; fi
    done
    list=$(sed -e 's/ *#.*//' -e '/^$/d' "$root/environment.yml" | checksum)
    cached_environment "build-$list${CONDA_OVERRIDE_CUDA:+-$CONDA_OVERRIDE_CUDA}" make_from_list environment.yml
}

enter_conda_environment() {
    local folder script
    if [[ -n $in_conda ]]; then return; fi
    folder=$(conda_environment)
    in_conda=1
    if [[ $folder == "${CONDA_PREFIX:-}" ]]; then return; fi
    if [[ -n ${CONDA_PREFIX:-} ]]; then unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_PREFIX_PATH; fi
    export CONDA_PREFIX=$folder PATH=$folder/bin:$PATH
    set +eu # the packages' scripts expect an interactive shell's leniency
    for script in "$folder"/etc/conda/activate.d/*.sh; do
        # shellcheck source=/dev/null
        source "$script" >/dev/null
    done
    set -eu
}

# Unpacks Debian's or Ubuntu's packages of busted into the environment, which needs no root.
unpack_busted() (
    local folder package apt
    folder=$(mktemp -d) && cd "$folder" && mkdir partial || exit
    trap 'rm -rf "$folder"' EXIT
    apt=(apt-get -q -o "Dir::State::Lists=$folder" -o "Dir::Cache=$folder")
    quietly "${apt[@]}" update && quietly "${apt[@]}" download "${busted_packages[@]}" || exit
    for package in *.deb; do dpkg-deb -x "$package" files || exit; done
    mkdir -p "$CONDA_PREFIX"/{share,lib}/lua/5.1
    cp -rL files/usr/lib/*/lua/5.1 "$CONDA_PREFIX/lib/lua/" && cp -rL files/usr/share/lua/5.1 "$CONDA_PREFIX/share/lua/"
)

# conda-forge has no busted. Elsewhere it is among the packages that need_packages installs.
need_busted() {
    if [[ -z $in_conda || -e $CONDA_PREFIX/share/lua/5.1/busted ]]; then return; fi
    say "installing busted into $CONDA_PREFIX"
    if command -v apt-get >/dev/null && unpack_busted; then return; fi
    quietly luarocks --lua-version 5.1 --lua-dir "$CONDA_PREFIX" --tree "$CONDA_PREFIX" install busted
}

# shellcheck shell=bash disable=SC2154 # setup.sh sets root and build
# The linters. Each function takes files, relative to the checkout, which is the current folder.

is_offered() { apt-cache show "$1" >/dev/null 2>&1; }

# Sets clang_format and clang_tidy. The layout differs between versions, so the version is fixed.
need_linters() {
    need_packages git lua-check shellcheck
    clang_format=clang-format-22 clang_tidy=clang-tidy-22
    if command -v "$clang_format" >/dev/null && command -v "$clang_tidy" >/dev/null; then return; fi
    if is_offered "$clang_tidy"; then
        need_packages "$clang_format" "$clang_tidy"
    else
        need_packages python3-venv
        local folder
        folder=$(cached_environment clang make_venv 'clang-format==22.*' 'clang-tidy==22.*')
        clang_format=$folder/bin/clang-format clang_tidy=$folder/bin/clang-tidy
    fi
}

lint_format() { "$clang_format" --dry-run --Werror "$@"; }

lint_layers() { python3 "$root/scripts/lib/layers.py" "$@"; }

lint_luacheck() { luacheck --quiet --no-color "$@"; }

lint_shell() { shellcheck --external-sources "$@"; }

lint_python() {
    local python status=0
    python=$(test_python) || return
    "$python" -m ruff check --quiet "$@" || status=1
    "$python" -m ruff format --quiet --diff "$@" || status=1
    "$python" -m mypy || status=1
    return "$status"
}

# The server reads the whole tree, since types cross files. Only the files given are reported.
lint_lua_types() {
    local server=lua-language-server folder logs
    if ! command -v "$server" >/dev/null; then
        if ! conda_program >/dev/null; then
            say "skipped: install lua-language-server, or micromamba, mamba or conda to have it fetched"
            return
        fi
        folder=$(cached_environment luals make_conda "$server=3.17.1") || return
        server=$folder/bin/$server
    fi
    logs=$build/lint/lua
    rm -rf "$logs"
    mkdir -p "$logs"
    # It exits with 1 for a finding in any file, so its report decides.
    "$server" --check="$root" --checklevel=Warning --check_format=json --logpath="$logs" \
        --metapath="$logs/meta" >"$logs/output" 2>&1 || true
    python3 "$root/scripts/lib/lua_findings.py" "$logs/check.json" "$@"
}

lint_tidy() {
    need_packages "${build_packages[@]}" && ensure_configured || return
    local commands=$build/lint/tidy
    python3 "$root/scripts/lib/tidy_commands.py" "$build/compile_commands.json" "$commands" "$@" |
        xargs -r -d '\n' -n 1 -P "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
            "$clang_tidy" --quiet -p "$commands" 2>&1 | { grep -v ' generated\.$\| generated when' || true; }
}

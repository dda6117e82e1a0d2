# shellcheck shell=bash
# Sourced by the other scripts, from the repository's root.

die() {
    echo "$0: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

has_gpu() {
    [[ $(nvidia-smi -L 2>/dev/null) == *GPU* ]]
}

conda_platform() {
    uname -m | sed 's/^/linux-/; s/x86_//'
}

# The oldest glibc on which the packages run.
glibc_floor() {
    echo 2.28
}

# configure FOLDER [MESON-OPTION...]. Quiet unless it fails. An existing build is kept.
configure() {
    local again=() log
    [[ -f $1/build.ninja ]] && again=(--reconfigure)
    log=$(meson setup "${again[@]}" "$@" 2>&1) && return
    echo "$log" >&2
    return 1
}

# compile FOLDER [TARGET...]. A terminal gets ninja's progress line; a log gets only warnings and errors.
compile() {
    if [[ -t 1 ]]; then
        ninja -C "$@"
    else
        ninja -C "$@" | sed '/^\[[0-9]*\/[0-9]*\] /d; /^ninja: \(Entering\|no work\)/d'
        return "${PIPESTATUS[0]}"
    fi
}

# build FOLDER [MESON-OPTION...]
build() {
    configure "$@" && compile "$1"
}

# step RESULTS NAME COMMAND... A failure is noted in the folder RESULTS for scripts/tally.
step() {
    local results=$1 name=$2 start=$SECONDS
    shift 2
    echo "== $name"
    if "$@"; then
        echo "== $name: ok in $((SECONDS - start)) s"
    else
        echo "== $name: FAILED in $((SECONDS - start)) s"
        touch "$results/$name.failed"
        return 1
    fi
}

# run_meson RESULTS NAME BUILD [OPTION...]
run_meson() {
    local junit=$3/meson-logs/testlog.junit.xml status=0
    rm -f "$junit"
    step "$1" "$2" meson test -C "$3" --print-errorlogs "${@:4}" || status=1
    [[ ! -f $junit ]] || cp "$junit" "$1/$2.xml"
    return "$status"
}

# run_pytest RESULTS NAME BUILD PYTEST-ARGUMENT...
# Tests spend much of their time asleep, so two run for each processor. -n 0 runs them in turn.
run_pytest() {
    local python workers=$(($(nproc) < 4 ? 2 * $(nproc) : 8))
    for python in python3 /usr/bin/python3; do
        if "$python" -c 'import pytest, xdist' 2>/dev/null; then
            CUPROF_BUILD=$3 step "$1" "$2" "$python" -m pytest -q -p no:cacheprovider \
                -n "$workers" --junitxml="$1/$2.xml" "${@:4}"
            return
        fi
    done
    die "no python3 here has pytest and pytest-xdist; run scripts/setup"
}

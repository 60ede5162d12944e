# shellcheck shell=bash
# What the examples share.
set -euo pipefail

EXAMPLES=$(realpath "${BASH_SOURCE[0]%/*}")
BUILD=${BUILD:-$EXAMPLES/../build}
[[ -x $BUILD/pg_lockscope ]] || {
    printf '%s: there is no %s\nhint: run make first\n' "${0##*/}" "$BUILD/pg_lockscope" >&2
    exit 1
}

# shellcheck disable=SC2034 # for the examples
LOAD=(pgbench --no-vacuum --jobs "$(nproc)")

# compare NAME ARGUMENT...: on a throwaway cluster. Draws $CHARTS/NAME.svg if CHARTS is set.
compare() {
    printf '\n== %s\n' "$1"
    "$BUILD/pg_lockscope" compare --throwaway ${CHARTS:+-o "$CHARTS/$1.svg"} "${@:2}"
}

# compare takes Ctrl-C for an early end, after which a script would go on to its next step.
trap 'exit 130' INT

# shellcheck shell=bash
# What the benchmarks share. Each runs its contestants in turn, many times, in shuffled order, and
# prints the median of the rounds with the quartiles in brackets.
set -euo pipefail
# shellcheck source=tests/lib/cluster.sh
source "${BASH_SOURCE[0]%/*}/../lib/cluster.sh"
scratch_open
mkdir figures

declare -A CLUSTERS
ORIGINAL_PATH=$PATH

use() {
    PATH=$ORIGINAL_PATH
    cluster_use "${CLUSTERS[$1]}"
}

# contestant NAME [SETTING...]: starts a server on a copy of the binary. "stock" and "bpftrace" run
# without the library, and "recording" has a recorder. $ALSO_PRELOAD goes into all of them.
contestant() {
    cluster_create
    cluster_copy_binary
    cluster_configure "autovacuum = off" "${@:2}"
    CLUSTERS[$1]=$CLUSTER
    case $1 in
    stock | bpftrace) cluster_start_with env LD_PRELOAD="${ALSO_PRELOAD:-}" ;;
    *) cluster_start_with env LD_PRELOAD="$LIBRARY:${ALSO_PRELOAD:-}" ;;
    esac
    extension_create "$SOURCE/tests/bench/bench.sql"
    if [[ $1 == recording ]]; then start_recorder trace; fi
}

# fresh_server [WORKLOAD]: in the place of the last one.
fresh_server() {
    if [[ ${CLUSTER:-} ]]; then scratch_remove "$CLUSTER" && cd "$SCRATCH"; fi
    PATH=$ORIGINAL_PATH
    cluster_create
    cluster_configure "autovacuum = off"
    workload_configure "${1:-none}"
    cluster_start
}

# WORKLOAD limits a benchmark to some of them.
workload_names() {
    echo "${WORKLOAD:-$(basename -a "$WORKLOADS"/*/)}"
}

no_sleep_library() {
    echo "$INSTALLED/extensions/$(default_version)/no_sleep.so"
}

start_recorder() {
    background pg_lockscope record -o "$1" --max-size 8GB 2>"$1.log"
    RECORDER=$!
    wait_until grep -qs Recording "$1.log"
}

stop_recorder() {
    kill -TERM "$RECORDER"
    wait "$RECORDER"
}

# start_bpftrace PROGRAM [OPTION...]: fails, saying why, where bpftrace cannot run.
start_bpftrace() {
    background bpftrace "${@:2}" -e "$1 interval:ms:100 { if (!@told) { printf(\"ready\\n\"); @told = 1; } }" \
        >bpftrace.log 2>&1
    BPFTRACE=$!
    wait_until bpftrace_has_settled
    has_ended "$BPFTRACE" || return 0
    echo "  (bpftrace left out: $(tail -n 1 bpftrace.log))"
    return 1
}

bpftrace_has_settled() {
    grep -qs '^ready' bpftrace.log || has_ended "$BPFTRACE"
}

stop_bpftrace() {
    end_process TERM "$BPFTRACE"
}

# What people write to get wait stacks with bpftrace. It needs a server built with USDT probes.
usdt_program() {
    echo "usdt:$POSTGRES:lwlock__wait__start { @start[tid] = nsecs; }
          usdt:$POSTGRES:lwlock__wait__done /@start[tid]/ {
              @ns[str(arg0), ustack] = hist(nsecs - @start[tid]); delete(@start[tid]); }"
}

# rounds COUNT FIGURE FUNCTION NAME...: appends what FUNCTION prints to figures/FIGURE.NAME.
rounds() {
    local round name
    for ((round = 0; round < $1; round++)); do
        for name in $(shuf -e "${@:4}"); do
            use "$name"
            "$3" "$name" >>"figures/$2.$name"
        done
    done
}

# spread FORMAT: of the numbers on standard input.
spread() {
    sort -g | awk -v f="$1" '{ v[NR] = $1 }
        END { q = int((NR + 3) / 4); printf f " [" f ", " f "]", v[int((NR + 1) / 2)], v[q], v[NR + 1 - q] }'
}

# against_stock FIGURE NAME OPERATOR: round by round.
against_stock() {
    paste "figures/$1.$2" "figures/$1.stock" | awk "{ print \$1 $3 \$2 }"
}

# show FIGURE OPERATOR FORMAT RELATIVE_FORMAT: a line for each contestant.
show() {
    local name
    for name in stock preloaded recording bpftrace; do
        [[ -f figures/$1.$name ]] || continue
        printf '  %-10s %-32s' "$name" "$(spread "$3" <"figures/$1.$name")"
        if [[ $name != stock ]]; then against_stock "$1" "$name" "$2" | spread "$4"; fi
        echo
    done
}

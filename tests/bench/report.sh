#!/bin/bash
# The time and memory that `report` takes, against babeltrace2 on the same trace.
# MILLIONS=100 shows ten times the size, and needs some 6 GB of disk.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"
# shellcheck source=tests/lib/synthetic.bash
source "$SOURCE/tests/lib/synthetic.bash"

MILLIONS=${MILLIONS:-10}
ROUNDS=${ROUNDS:-3}
CLIENTS=4
ALSO_PRELOAD=$(no_sleep_library)
contestant preloaded

# record_waits TRACE WAITS_PER_SECOND SECONDS
record_waits() {
    start_recorder "$1"
    echo "SELECT bench_wait_at_rate($2 / $CLIENTS, $3)" >flood.sql
    pgbench -n -f flood.sql -c "$CLIENTS" -t 1 >/dev/null
    stop_recorder
}

# measure FIGURE COMMAND...: appends its seconds, and the peak kB of its largest process.
measure() {
    command time -f '%e %M' -a -o "figures/$1" "${@:2}" >/dev/null
}

seconds() {
    cut -d ' ' -f 1 "figures/$1" | spread %.2f
}

megabytes() {
    awk '$2 > kb { kb = $2 } END { printf "%.0f MB", kb / 1024 }' "figures/$1"
}

waits_in() {
    pg_lockscope report "$1" --format csv --by kind |
        awk -F , 'NR > 1 { waits += $2 } END { printf "%d", waits }'
}

record_waits small 10000 1
record_waits tenth 1000000 "$MILLIONS / 10.0"
record_waits large 1000000 "$MILLIONS"
small_waits=$(waits_in small) tenth_waits=$(waits_in tenth) large_waits=$(waits_in large)

for ((round = 0; round < ROUNDS; round++)); do
    for name in $(shuf -e report counter printing); do
        case $name in
        report) measure report pg_lockscope report large ;;
        counter) measure counter babeltrace2 large -c sink.utils.counter -p step=+0 ;;
        printing) measure printing babeltrace2 tenth ;;
        esac
    done
done
measure tenth pg_lockscope report tenth

# ratio FIGURE SCALE: of report's time to that figure's, round by round.
ratio() {
    paste -d ' ' figures/report "figures/$1" | awk "{ print \$1 / (\$3 * $2) }" | spread %.2f
}

echo "$large_waits waits, seconds"
echo "  report               $(seconds report)"
echo "  babeltrace2 counts   $(seconds counter); report takes $(ratio counter 1) of that (target: at most 1.3)"
echo "  babeltrace2 prints   $(seconds printing) for $tenth_waits waits; extrapolated to all," \
    "report takes $(ratio printing "$large_waits / $tenth_waits") of that (target: under 0.33)"
echo "Peak memory of the larger of report's two processes (target: under 200 MB, and flat)"
echo "  $(megabytes tenth) for $tenth_waits waits, $(megabytes report) for $large_waits"

# on_both ARGUMENT...: TRACE stands for each trace in turn.
on_both() {
    local trace
    printf '  %-44s' "$*"
    for trace in small large; do
        rm -f figures/once
        measure once pg_lockscope "${@/TRACE/$trace}"
        printf '%8s s %7s' "$(cut -d ' ' -f 1 figures/once)" "$(megabytes once)"
    done
    echo
}

echo "Once each, on $small_waits and on $large_waits waits"
for format in $(pg_lockscope report --help | sed -n 's/.*--format.*One of //p' | tr -d ,); do
    on_both report TRACE --format "$format"
done
on_both report TRACE --where kind=lwlock
on_both report TRACE --where state=held
on_both report TRACE --since 0.5s --min-wait 1us
on_both report TRACE --timeline
on_both diff small TRACE

# on_distinct KINDS OPTIONS...: a synthetic trace in which those all differ, with each set of options.
on_distinct() {
    local options
    rm -rf distinct
    distinct_trace distinct 1000000 "$1"
    echo "  $1"
    for options in '--format text' '--format json' '--format html' "${@:2}"; do
        rm -f figures/once
        # shellcheck disable=SC2086 # several words
        measure once pg_lockscope report distinct $options
        printf '    %-42s%8s s %7s\n' "$options" "$(cut -d ' ' -f 1 figures/once)" "$(megabytes once)"
    done
}

echo "A million waits, nearly all with values of their own (target: under 200 MB without --by)"
on_distinct stack '--by stack'
on_distinct query '--by query'
on_distinct 'stack query object holder_stack holder_query'

#!/bin/bash
# What the library adds to starting and ending a backend.
# shellcheck source=tests/bench/lib.sh
source "${0%/*}/lib.sh"

ROUNDS=${ROUNDS:-301}
names=(stock preloaded recording)
for name in "${names[@]}" bpftrace; do
    contestant "$name"
    pgbench -i -q 2>/dev/null
done

connection_rate() {
    pgbench -n -S -C -t 15 | awk '/^tps/ { print $3 }'
}

echo "pgbench -S -C, connections a second, and the ratio to stock (target: at least 0.97)"
start_bpftrace "$(usdt_program)" --usdt-file-activation && names+=(bpftrace)
rounds "$ROUNDS" rate connection_rate "${names[@]}"
show rate / %.0f %.3f

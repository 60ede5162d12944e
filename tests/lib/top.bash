# shellcheck shell=bash
# For the tests of `top`: sessions that hang, and what it says of them.

# session NAME STATEMENT: runs it in the background, and sets the variable NAME to its backend's pid.
session() {
    background "${PSQL[@]}" -c "\\o $1.pid" -c 'SELECT pg_backend_pid()' -c '\o' -c "$2" >/dev/null 2>&1
    wait_until test -s "$1.pid"
    read -r "${1?}" <"$1.pid"
}

# Sets TOP.
top_json() {
    TOP=$(pg_lockscope top --format json --interval "${1:-100ms}")
}

top_says() {
    top_json && assert_json "$TOP" "$1" 2>top.log
}

# await_top FILTER: leaves the first answer for which it holds in TOP. FILTER is a precondition, such
# as the age of a wait, and never what the test claims.
await_top() {
    wait_until top_says "$1"
}

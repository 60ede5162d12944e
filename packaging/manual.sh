#!/bin/bash
# manual.sh PROGRAM: prints the manual page, which is manual.1.in with each verb's --help in it.
set -euo pipefail
program=$1
template=${0%/*}/manual.1.in

# The parts of a --help: "Usage:", the summary, "Options:" and "Examples:".
help_to_roff() {
    # shellcheck disable=SC2016 # quotes in the text
    sed -E -e 's/\\/\\e/g; s/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/`([^`]*)`/\\fB\1\\fP/g' \
        -e '/^Usage:/ { N; s/.*\n +(pg_lockscope ([a-z]+)) ?(.*)/.SS \2\n.B \1\n\3/; s/ -/ \\-/; b }' \
        -e '/^Options:/,/^$/ { /^Options:/d; s/^  (([^ ]| [^ ])+)  +/.TP\n.B \1\n\\\&/ }' \
        -e '/^Examples:/,$ { s/^Examples:/&\n.EX/; $ s/$/\n.EE/ }' \
        -e 's/^$/.PP/'
}

sed -e "s/@VERSION@/$("$program" --version)/" -e '/^@VERBS@$/,$d' "$template"
for verb in $("$program" --help | awk '/^  [a-z]/ { print $1 }'); do
    "$program" "$verb" --help | help_to_roff
done
sed '1,/^@VERBS@$/d' "$template"

#!/usr/bin/env bats
# --help, and what is made from it: the manual page and the completion. Also the licences.

load ../lib/test
load ../lib/synthetic

verbs() {
    pg_lockscope --help | awk '/^  [a-z]/ { print $1 }'
}

# complete_line WORD...: prints what Tab offers for the last word, as bash has split them.
complete_line() {
    # shellcheck source=packaging/completion.bash
    source "$INSTALLED/share/bash-completion/completions/pg_lockscope"
    COMP_WORDS=(pg_lockscope "$@")
    COMP_CWORD=$#
    # After "=", the word under the cursor is empty.
    _pg_lockscope pg_lockscope "${COMP_WORDS[-1]#=}" "${COMP_WORDS[-2]}" || true
    echo "${COMPREPLY[*]}"
}

@test "every verb has help with examples, all of which is in the manual page and completes" {
    local page=$INSTALLED/share/man/man1/pg_lockscope.1 manual verb help section line
    assert_equal "$(groff -man -ww -z "$page" 2>&1)" ""
    manual=$(groff -man -Tascii -P-cbou -rLL=2000n "$page" | tr -s ' \n' ' ')
    assert_match "$(pg_lockscope --version)" '^pg_lockscope [0-9]+\.[0-9]+\.[0-9]+$'
    assert_match "$manual" "$(pg_lockscope --version)"
    assert_match "$(verbs)" record
    assert_equal "$(complete_line help '')" "$(verbs | xargs)"
    for verb in $(verbs); do
        help=$(LC_ALL=C pg_lockscope "$verb" --help)
        assert_equal "$(pg_lockscope help "$verb")" "$help"
        assert_match "$help" "\[OPTION\.\.\.].*Examples:.*pg_lockscope $verb"
        section=$(grep -vxE 'Usage:|Options:' <<<"$help" | tr -d '`' | tr -s ' \n' ' ')
        [[ $manual == *" $verb$section"* ]] || assert_equal "$manual" "$section"
        line=$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help" | xargs)
        assert_equal "$(complete_line "$verb" -)" "$line"
    done
    assert_refused 'unknown verb' pg_lockscope help nothing
}

@test "strategies, keys, formats, workloads and clusters complete" {
    assert_equal "$(complete_line re)" "record report"
    assert_equal "$(complete_line set --spin '')" "${SPINS[*]}"
    assert_equal "$(complete_line run --lwlock =)" "${LWLOCKS[*]}"
    assert_equal "$(complete_line compare --lwlock = hint,tt)" "hint,ttas hint,ttas-hint"
    assert_equal "$(complete_line report --by lock,holder_s)" "lock,holder_site lock,holder_stack"
    assert_equal "$(complete_line diff --where back)" "backend_type="
    assert_equal "$(complete_line report --format p)" "pprof perfetto"
    assert_equal "$(complete_line diff --format p)" ""
    assert_equal "$(complete_line compare --format s)" svg
    assert_equal "$(complete_line top --format '')" "text json"
    assert_equal "$(complete_line status --format '')" "text json"
    assert_equal "$(complete_line demo wal)" "wal_insert wal_write"
    assert_equal "$(complete_line record --duration '')" ""
    assert_match "$(complete_line run -- pg_locks)" '^pg_lockscope'
    assert_equal "$(complete_line nothing '')" ""

    local odd="16/\$(touch ran)"
    mkdir -p etc/{15/main,16/other,16/dropped,"$odd"}
    touch etc/{15/main,16/other,"$odd"}/postgresql.conf
    assert_equal "$(PG_CLUSTER_CONF_ROOT=etc complete_line top --cluster 1)" "15/main 16/other"
    [[ ! -e ran ]]
}

@test "each bundled library's licence is listed, installed, and inside an HTML report" {
    make_trace "$(waited 1 5000)"
    pg_lockscope report trace -o page.html
    local page folder name notices=$INSTALLED/share/doc/pg-lockscope/third_party
    page=$(sed -n '/id="licenses"/,$p' page.html)
    for folder in "$SOURCE"/third_party/*/; do
        name=$(basename "$folder")
        grep -F "($name/LICENSE)" "$notices/NOTICES.md"
        [[ -s $notices/$name/LICENSE ]]
        [[ $page == *"$name"$'\n\n'"$(<"$notices/$name/LICENSE")"* ]]
    done
}

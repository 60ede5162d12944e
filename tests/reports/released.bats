#!/usr/bin/env bats
# Traces that a release has stored open whole. Each archive has real traces of one format, and beside
# each what that release reported of it.

load ../lib/test

KEYS=lock,kind,mode,instance,relation,block,stack,holder,holder_stack,query,pid,backend_type,database
KEYS+=,strategy,host

@test "a trace of each released format gives every figure that it gave then" {
    local archive stored now
    for archive in "$SOURCE"/tests/released/format-*.tar.gz; do
        tar -xzf "$archive" --one-top-level
    done
    for stored in format-*/*.json; do
        now=$(report_json "${stored%.json}" "$KEYS")
        assert_json "$now" '.damage == null and .waits > 100'
        # Later releases may add to the report.
        assert_equal "$(jq --slurpfile earlier "$stored" '. as $now | $earlier[0]
            | [paths(scalars) as $path | select(getpath($path) != ($now | getpath($path))) | $path][:5]
            ' -c <<<"$now")" "[]"
    done
}

# A recording and a snapshot of the hot_sequence workload, each beside the number of waits that was
# counted on its own host, and a trace that `lttng create` made there in its default format.
@test "traces recorded with LTTng 2.16 open whole, and CTF 2 is not called damage" {
    tar -xzf "$SOURCE/tests/released/lttng-2.16.tar.gz"
    local trace metadata
    for trace in recording flight; do
        assert_json "$(report_json "$trace" relation)" ".complete and .damage == null
            and .waits == $(<"$trace.waits") and any(.rows[]; .relation == \"order_number\")"
    done
    assert_refused 'format CTF 2' pg_lockscope report ctf-2
    # The same without the header of its first packet, as other programs write it.
    metadata=$(find ctf-2 -name metadata)
    grep -aoPz '(?s)\x1e.*' "$metadata" >bare
    mv bare "$metadata"
    assert_refused 'format CTF 2' pg_lockscope report ctf-2
}

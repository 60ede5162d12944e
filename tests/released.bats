#!/usr/bin/env bats
# Traces that a release has stored open whole. Each archive has real traces of one format, and beside
# each what that release reported of it.

load lib/test

KEYS=lock,kind,mode,instance,relation,block,stack,holder,holder_stack,query,pid,backend_type,database
KEYS+=,strategy,host

@test "a trace of each released format gives every figure that it gave then" {
    local archive stored now
    for archive in "$SOURCE"/tests/released/*.tar.gz; do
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

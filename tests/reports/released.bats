#!/usr/bin/env bats
# Stored traces open whole, and give the figures that they gave before. format-N.tar.gz has real
# traces of that format, and beside each what its release reported of it. NAME.reports.jsonl.gz has
# later reports of the traces in NAME.tar.gz, one a line, as {trace, options, report}.

load ../lib/test

KEYS=lock,kind,mode,instance,relation,block,stack,holder,holder_stack,query,pid,backend_type,database
KEYS+=,strategy,host

# unpack ARCHIVE: into a directory of its name. Its build ids become zeros, so that no debug file on
# this machine adds frames to its stacks.
unpack() {
    local directory
    directory=$(basename "$1" .tar.gz)
    mkdir "$directory"
    tar -xzf "$1" -C "$directory"
    LC_ALL=C find "$directory" -name 'waits_*' ! -name '*.idx' \
        -exec sed -Ei "s/[0-9a-f]{40}\\x00/$(printf %040d 0)\\x00/g" {} +
}

# Turns the numbers that jq would round, such as query ids, into strings.
quote_large_numbers() {
    sed -E 's/": *(-?[0-9]{16,})/": "\1"/g'
}

# changes EARLIER_FILE NOW_FILE: prints the first values that differ. Objects may gain fields.
changes() {
    jq -nc --slurpfile earlier "$1" --slurpfile now "$2" '
        def changes($path; $earlier; $now):
            if ($earlier | type) == "object" and ($now | type) == "object" then
                ($earlier | keys[]) as $key
                | if $now | has($key) then changes($path + [$key]; $earlier[$key]; $now[$key])
                  else {missing: ($path + [$key])} end
            elif [$earlier, $now | arrays | length] | length == 2 and .[0] == .[1] then
                ($earlier | keys[]) as $i | changes($path + [$i]; $earlier[$i]; $now[$i])
            else
                select($earlier != $now) | {$path, $earlier, $now} | tojson[:300]
            end;
        limit(5; changes([]; $earlier[0] // error("no report is stored"); $now[0]))'
}

@test "the comparison notices any change to a report, but for a new field" {
    local now
    echo '{"rows": [{"id": 1234567890123456789, "site": null}], "gaps": false}' >report.json
    quote_large_numbers <report.json >earlier.json
    for now in s/789/788/ s/null/1/ s/false/null/ 's/, "site": null//' 's/}]/}, {}]/' d; do
        sed "$now" report.json | quote_large_numbers >now.json
        assert_match "$(changes earlier.json now.json)" 'path|missing'
    done
    jq '.rows[0].novelty = 1' earlier.json >now.json
    assert_no_output changes earlier.json now.json
}

@test "a trace of each released format gives every figure that it gave then" {
    local archive stored
    for archive in "$SOURCE"/tests/released/format-*.tar.gz; do unpack "$archive"; done
    for stored in format-*/*.json; do
        report_json "${stored%.json}" "$KEYS" >now.json
        assert_json "$(<now.json)" '.damage == null and .waits > 100'
        assert_no_output changes "$stored" now.json
    done
}

# The stored reports leave out what may be reworded: caveats, notes and the prose of findings.
@test "stored traces give the same JSON as before, under each grouping and filter" {
    local archive line arguments
    for archive in "$SOURCE"/tests/released/*.tar.gz; do
        unpack "$archive"
        gzip -dc "${archive%.tar.gz}.reports.jsonl.gz" >reports
        [[ -s reports ]]
        while read -r line; do
            jq .report <<<"$line" >earlier.json
            mapfile -t arguments < <(jq -r '.trace, .options[]' <<<"$line")
            echo "report ${arguments[*]}"
            pg_lockscope report "${arguments[@]}" --format json | quote_large_numbers >now.json
            assert_no_output changes earlier.json now.json
        done <reports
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

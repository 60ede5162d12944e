#!/usr/bin/env bats
# Names and source lines from debug files.

load ../lib/test
load ../lib/synthetic
load ../lib/top

# split_library LIBRARY NAME: into NAME.so and debug/NAME.debug.
split_library() {
    mkdir -p debug
    objcopy --only-keep-debug --compress-debug-sections "$1" "debug/$2.debug"
    objcopy --strip-all "$1" "$2.so"
}

build_id() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# small_library NAME [FLAG...]: `outer` calls `hidden`, into which four levels are inlined.
small_library() {
    cat >small.c <<'END'
#define INLINE static inline __attribute__((always_inline))
struct shared_by_all_builds { long first, second, third, fourth, fifth, sixth, seventh; } shared;
void take(void);
INLINE void asks(void) { take(); }
INLINE void third(void) { asks(); }
INLINE void second(void) { third(); }
INLINE void first(void) { second(); }
static __attribute__((noipa)) void hidden(void) {
    take();
    first();
    take();
}
void outer(void) { hidden(); }
END
    gcc -O2 -g -shared -fPIC -fno-optimize-sibling-calls -Wl,--build-id "${@:2}" small.c -o "$1.full"
    split_library "$1.full" "$1"
}

# small_trace CALL...: a wait at each of these calls of `take` in small.so, counted from 1.
small_trace() {
    local call calls lines=()
    mapfile -t calls < <(objdump -d small.full | awk '/^ .*<take@plt>/ { print $1 }' | tr -d :)
    for call; do
        lines+=("frame id=11 module=2 offset=$((16#${calls[call - 1]})) function="
            'stack id=2 truncated=0 frames=[1,11,10]' "$(context 1 3 2 0 41 1)" "$(waited 1 1000000000)")
    done
    make_trace "module id=2 path=$PWD/small.full build_id=${BUILD_ID:-$(build_id small.so)}" \
        'lock id=3 kind=0 name=LockManager' 'frame id=10 module=1 offset=1 function=LockRelationOid' \
        'target id=1 address=64 partitions=16 instance= object=relation database=0 relation=0 is_file=0 fork=0 block=0' \
        'activity time_ns=2000 cpu_ns=0 lwlock_ns=2000000000 spinlock_ns=0 lock_ns=0 io_ns=0 other_ns=0' \
        "${lines[@]}"
}

first_stack() {
    pg_lockscope report trace --by stack --format json "$@" | jq -r '.rows[0].stack | join(" ")'
}

NAMED='LWLockAcquire asks third second first hidden LockRelationOid'
UNNAMED='^LWLockAcquire small.full\+0x[0-9a-f]+ LockRelationOid$'

@test "a stripped extension gets its static functions and lines from its debug file" {
    cluster_create
    cluster_start
    split_library "$INSTALLED/extensions/$SERVER_VERSION/lock_probe.so" stripped
    probe_create "$PWD/stripped.so"
    record_contention exclusive exclusive
    assert_match "$(report_json trace site)" '"site": "stripped\.so\+0x'

    local line
    line=$(awk '/ wait_exclusive\(/ { found = 1 } found && /LWLockAcquire/ { print NR; exit }' \
        "$SOURCE/tests/extension/probe_timed.c")
    assert_json "$(pg_lockscope report trace --debug-dir debug --by site,stack,extension --format json)" \
        ".rows[0] | .site == \"wait_exclusive\" and .extension == \"stripped\" and
         .stack[:3] == [\"LWLockAcquire\", \"wait_exclusive\", \"probe_wait\"] and
         .site_source == \"probe_timed.c:$line\""
    assert_match "$(pg_lockscope report trace --debug-dir .)" \
        "behind hold_exclusive.*Site: wait_exclusive, probe_timed.c:$line"

    session HOLDER 'SELECT probe_grip(2, held => 0)'
    session WAITER 'SELECT probe_grip(2, wanted => 0)'
    await_top '.in_progress[0].holders | length == 1'
    assert_json "$TOP" '.in_progress[0].site | startswith("stripped.so+0x")'
    assert_json "$(pg_lockscope top --debug-dir debug --interval 100ms --format json)" \
        '.in_progress[0] | .site == "reach_for" and .holders[0].site == "grip_exclusive"'
}

@test "inlined functions become frames, with or without link-time optimization" {
    local flag
    for flag in -gdwarf-4 -gdwarf-5 -flto; do
        small_library small "$flag"
        small_trace 2
        assert_equal "$(first_stack --debug-dir debug)" "$NAMED"
        pg_lockscope report trace --debug-dir debug -o "waits$flag.pprof"
        assert_match "$(go tool pprof -raw "waits$flag.pprof")" \
            'M=1 asks small.c:4 s=0[()]*\s+third small.c:5 .* first small.c:7 s=0[()]*\s+hidden small.c:10 '
    done
}

@test "inlined frames do not hide a finding" {
    small_library small
    small_trace 2 2
    local before
    before=$(report_json trace lock | jq -c '.findings | map(.rule)')
    assert_match "$before" fast_path_overflow
    assert_equal "$(pg_lockscope report trace --debug-dir debug --format json |
        jq -c '.findings | map(.rule)')" "$before"
}

@test "stacks that differ only in lines stay one, and claim neither line" {
    small_library small
    small_trace 1
    assert_match "$(pg_lockscope report trace --debug-dir debug)" 'Site: hidden, small.c:9'
    small_trace 1 3
    assert_json "$(pg_lockscope report trace --debug-dir debug --by stack --format json)" \
        '.rows | map([.count, .site_source]) == [[2, "small.c"]]'
}

@test "the file of another build is not used, whatever its name, nor is the trace's own path" {
    small_library small
    small_trace 2
    local id
    id=$(build_id small.so)
    small_library other -Wl,--build-id=0x0123456789abcdef
    mkdir -p "wrong/.build-id/${id:0:2}"
    cp debug/other.debug "wrong/.build-id/${id:0:2}/${id:2}.debug"
    cp debug/other.debug wrong/small.debug
    mkfifo wrong/pipe
    assert_match "$(first_stack --debug-dir wrong 2>note.log)" "$UNNAMED"
    assert_match "$(<note.log)" 'no debug file under --debug-dir'
    assert_equal "$(first_stack --debug-dir wrong --debug-dir debug/small.debug 2>&1)" "$NAMED"
    BUILD_ID=../../../../..$PWD/debug/small small_trace 2
    assert_match "$(first_stack)" "$UNNAMED"
    assert_refused 'cannot read "missing"' pg_lockscope report trace --debug-dir missing
}

@test "the part that dwz has moved out must match too" {
    small_library small
    small_library other -Wl,--build-id=0x0123456789abcdef
    small_trace 2
    mkdir packed
    cp small.full other.full packed
    dwz -m shared.debug -M "$PWD/shared.debug" packed/*
    assert_equal "$(first_stack --debug-dir packed)" "$NAMED"
    cp debug/other.debug shared.debug
    assert_equal "$(first_stack --debug-dir packed)" 'LWLockAcquire hidden LockRelationOid'
}

# bats test_tags=slow
@test "a damaged debug file never fails a report" {
    small_library small
    small_trace 2
    local size
    size=$(stat -c %s small.full)
    RANDOM=1
    for _ in {1..30}; do
        cp small.full damaged
        for _ in {1..20}; do
            printf '\377\177' | dd of=damaged bs=1 seek=$((size - RANDOM % 5000)) conv=notrunc status=none
        done
        assert_json "$(pg_lockscope report trace --debug-dir damaged --format json)" '.waits == 1'
    done
}

debuginfod_has() {
    grep -qs "$1" debuginfod.log
}

@test "debuginfod is asked only if DEBUGINFOD_URLS is set, and its answer is checked" {
    needs_root
    unshare --net true 2>/dev/null || skip "cannot make a network namespace"
    small_library small
    small_library other -Wl,--build-id=0x0123456789abcdef
    small_trace 2
    # It listens on every address, so it gets a network that has only loopback.
    background unshare --net sh -c 'ip link set lo up && exec debuginfod -vvv -d :memory: -F debug' \
        >debuginfod.log 2>&1
    local server=$! id
    id=$(build_id small.so)
    wait_until debuginfod_has "recorded buildid=$id"
    local report=(nsenter --net="/proc/$server/ns/net" env no_proxy='*' DEBUGINFOD_CACHE_PATH="$PWD/cache"
        pg_lockscope report trace --format folded)
    assert_match "$("${report[@]}")" 'small.full\+0x'
    refute debuginfod_has GET
    assert_match "$(DEBUGINFOD_URLS=http://127.0.0.1:8002 "${report[@]}")" 'hidden;first;second;third;asks;'

    cp -f debug/other.debug "cache/$id/debuginfo"
    assert_match "$(DEBUGINFOD_URLS=http://127.0.0.1:8002 "${report[@]}")" 'small.full\+0x'
    rm -r cache
    assert_match "$(DEBUGINFOD_URLS=http://127.0.0.1:8003 "${report[@]}" 2>&1)" \
        'going on without debuginfod.*small.full\+0x'
}

#!/usr/bin/env bats
# A short, seeded run of each target in fuzz/. `make fuzz` runs them for long.
# bats file_tags=slow

load ../lib/test

# fuzz TARGET RUNS
fuzz() {
    "$SOURCE/tests/fuzz/run.sh" "$BUILD/fuzz/$1" "$1" -seed=1 -runs="$2"
}

@test "a scribbled segment harms neither the library, the recorder, status nor top" {
    fuzz segment 400
}

@test "any events and options give a valid report or diff, in every format" {
    fuzz report 800
}

@test "damaged files are checked and mended safely" {
    fuzz salvage 1000
}

@test "no literal survives the scrubber" {
    fuzz scrub 5000
}

@test "any prologue is refused, or patched within bounds, on each CPU" {
    local target
    for target in "$BUILD"/fuzz/patch_{aarch64,ppc64le,x86_64}; do
        [[ $target == *x86_64 && $(uname -m) != x86_64 ]] || fuzz "${target##*/}" 10000
    done
}

#!/usr/bin/env bats
# The shape of the source tree: which folder may include which, and how large a folder may grow.

load ../lib/test

PRODUCT=(analyzer arch cli common preload tracer)
MOST_FILES=16

# includes [ROOT]: prints "FILE HEADER" for each include of one of the product's headers.
includes() {
    (cd "${1:-$SOURCE}" && grep -rE --include='*.[ch]' '^\s*#\s*include\s*"' "${PRODUCT[@]}") |
        sed -E 's/^([^:]*):[^"]*"([^"]*)".*/\1 \2/' |
        # A bare name is a header of the CPU, of which the Makefile picks one.
        awk -v cpus="$(cd "${1:-$SOURCE}" && echo arch/*/)" '
            $2 ~ "/" { print; next }
            { for (i = split(cpus, folders); i > 0; i--) print $1, folders[i] $2 }' | grep .
}

# sort_units [ROOT]: fails on a cycle, and names its members. A .c file and its .h are one unit.
sort_units() {
    includes "$@" >edges && sed -E 's/\.[ch]( |$)/\1/g' edges | tsort >units
}

# assert_never_includes FILE_REGEX HEADER_REGEX [EXCEPTION_REGEX]: each matches the start of a path.
assert_never_includes() {
    includes >edges
    grep -qE "^($1)" edges
    # shellcheck disable=SC2016 # fields of awk
    assert_no_output awk -v file="^($1)" -v header="^($2)" -v exception="^(${3:-$})" \
        '$1 ~ file && $2 ~ header && $2 !~ exception' edges
}

@test "no files include each other in a cycle" {
    sort_units
}

@test "a cycle is found, also if it leads through a .c file" {
    mkdir -p "${PRODUCT[@]}"
    echo '#include "common/one.h"' | tee common/one.c >cli/two.h
    sort_units .
    echo '#include "cli/two.h"' >>common/one.c
    refute sort_units . 2>cycle.log
    grep cli/two cycle.log
}

@test "the rest of the product sees only preload/abi/ of the library" {
    assert_never_includes 'analyzer/|arch/|cli/|common/|tracer/|preload/abi/' preload/ preload/abi/
}

@test "the analyzer includes nothing of cli/, and of tracer/ only the events' schema at its top" {
    assert_never_includes analyzer/ 'cli/|tracer/' 'tracer/[^/]*$'
}

@test "common/ includes nothing of the programs" {
    assert_never_includes common/ 'analyzer/|cli/|tracer/'
}

@test "no folder has more than 16 source files at one level" {
    (cd "$SOURCE" && find "${PRODUCT[@]}" tests -name '*.[ch]' -printf '%h\n') | sort | uniq -c >counts
    grep -q ' common$' counts
    assert_no_output awk "\$1 > $MOST_FILES" counts
}

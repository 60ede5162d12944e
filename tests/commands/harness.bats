#!/usr/bin/env bats
# The test harness itself: no skip goes unnoticed, and its assertions can fail.

load ../lib/test

# A bats file and a cmocka program that each skip a test, and a cache with one server and no other CPU.
write_skipping_suite() {
    mkdir cache cpus
    ln -s "$SERVERS/$SERVER_VERSION" cache/
    # When a test ends at once, bats 1.8 can fail to stop its timer, and then waits for it.
    echo 'unset BATS_TEST_TIMEOUT' >some.bats
    printf '@%s\n' 'test "runs" { true; }' 'test "idles" { skip "no reason"; }' \
        'test "idles too" { skip; }' >>some.bats
    cp some.bats cpus/
    cc -x c - -lcmocka -o unit <<'END'
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
static void idles(void **state) { skip(); }
int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(idles)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
END
    MISSING=$((SERVER_VERSION == 13 ? 14 : 13))
}

# run_suite [NAME=VALUE...]
run_suite() {
    env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" BUILD="$BUILD" PG_LOCKSCOPE_SERVERS="$PWD/cache" \
        PG_VERSIONS="$SERVER_VERSION $MISSING" "$@" \
        "$SOURCE/tests/run.sh" some.bats unit cpus/some.bats >suite.log 3>&- 4>&-
}

unlisted_skips() {
    sed -n 's/^not ok - this skip is not in ALLOWED_SKIPS: //p' suite.log
}

@test "with a list of skips, any other test, version or CPU that is left out fails the run" {
    write_skipping_suite
    local skips
    # shellcheck disable=SC2207 # the names of CPUs have no spaces
    skips=("idles [some.bats on $SERVER_VERSION]" "idles too [some.bats on $SERVER_VERSION]"
        'idles [unit]' "PostgreSQL $MISSING" $(other_cpus))
    run_suite
    assert_equal "$(tail -n 1 suite.log)" "1 passed, 0 failed, ${#skips[@]} skipped"

    refute run_suite ALLOWED_SKIPS=
    assert_equal "$(unlisted_skips)" "$(printf '%s\n' "${skips[@]}")"

    refute run_suite ALLOWED_SKIPS="$(printf '%s: a reason\n' "${skips[@]:1}")"
    assert_equal "$(unlisted_skips)" "${skips[0]}"

    run_suite ALLOWED_SKIPS="$(printf '%s: a reason\n' "${skips[@]}")"
}

@test "a check that could not be made is a failure" {
    echo text >file
    refute grep other file
    refute refute grep text file
    refute refute grep other missing
    refute refute no-such-program

    refute_output other cat file
    refute refute_output text cat file
    refute refute_output other cat file missing
    refute refute_output other true

    assert_no_output find file -name other
    refute assert_no_output find file
    refute assert_no_output find missing
}

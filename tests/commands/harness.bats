#!/usr/bin/env bats
# The test harness itself: no test is skipped or left out unnoticed, and its assertions can fail.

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

# afresh [NAME=VALUE...] COMMAND...: without the variables and descriptors of this run of the tests.
afresh() {
    env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" BUILD="$BUILD" PG_LOCKSCOPE_SERVERS="$PWD/cache" "$@" 3>&- 4>&-
}

# run_suite [NAME=VALUE...]
run_suite() {
    afresh PG_VERSIONS="$SERVER_VERSION $MISSING" "$@" \
        "$SOURCE/tests/run.sh" some.bats unit cpus/some.bats >suite.log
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

@test "only a quick run leaves slow tests out, and it lists them, though not as skips" {
    mkdir cache
    ln -s "$SERVERS/$SERVER_VERSION" cache/
    local run=$SOURCE/tests/run.sh tags='# bats'
    printf '%s\n' 'unset BATS_TEST_TIMEOUT' '@''test "fast" { true; }' "$tags test_tags=slow" \
        '@''test "tagged" { true; }' >mixed.bats
    sed "1a$tags file_tags=slow" mixed.bats >slow.bats

    assert_match "$(afresh "$run" --quick mixed.bats slow.bats)" \
        "only PostgreSQL $SERVER_VERSION,.* 1 in [^ ]*/mixed.bats.* 2 in [^ ]*/slow.bats.*ALL=1.*1 passed, 0 failed$"
    local strict=(afresh ALLOWED_SKIPS= PG_VERSIONS="$SERVER_VERSION" "$run")
    assert_equal "$("${strict[@]}" mixed.bats slow.bats | tail -n 1)" '4 passed, 0 failed'
    refute "${strict[@]}" --quick mixed.bats 2>refusal.log
    grep ALL=1 refusal.log
}

# test_plan [NAME=VALUE...]: the commands of `make test`.
test_plan() {
    afresh make -s -n -C "$SOURCE" test MAKE=true "$@"
}

@test "make test sets up little by default, and with ALL=1 runs every file whole" {
    local plan file
    for plan in "$(test_plan)" "$(test_plan ALL=0)"; do
        assert_match "$plan" $'setup.sh build test *\n.*run.sh --quick '
        refute grep -E 'emulation.sh|suites.sh' <<<"$plan"
    done
    refute_output --quick test_plan TESTS=tests/commands/top.bats
    refute_output --quick test_plan FILTER=root
    refute_output --quick test_plan ALL=1
    plan=$(test_plan ALL=1)
    assert_match "$plan" 'test-all fuzz.*suites.sh'
    for file in $(cd "$SOURCE" && find tests -name '*.bats' -o -name 'test_*.c' ! -name '*_x86_64.c'); do
        file=${file/#tests\/unit/tests}
        assert_match "$plan " "run.sh .*${file%.c} "
    done
    grep 'make test ALL=1' "$SOURCE/.ci/run"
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

#!/usr/bin/env bats
# Our own protocols, checked exhaustively with spin. Each also has a known flaw that must be found.

load lib/test

# errors_in MODEL [OPTION of spin...]
errors_in() {
    spin "${@:2}" -a "$SOURCE/tests/models/$1.pml" >spin.log
    cc -O1 -w -DSAFETY pan.c -o pan
    ./pan -m1000000 >pan.log
    refute grep -E 'too small|out of memory' pan.log >&2
    sed -n 's/.*errors: //p' pan.log
}

@test "attempts beside PostgreSQL's queue keep exclusion and lose no wake-up" {
    assert_equal "$(errors_in lwlock)" 0
    assert_equal "$(errors_in lwlock -DSPLIT_ATTEMPT)" 1
}

@test "racing changes of strategy end with the last one in force" {
    assert_equal "$(errors_in settings)" 0
    assert_equal "$(errors_in settings -DNO_RECHECK)" 1
}

#!/usr/bin/env bats
# Our own protocols, checked exhaustively with spin. Each also has a known flaw that must be found.
# bats file_tags=slow

load ../lib/test

# assert_errors COUNT MODEL [OPTION of spin...]
assert_errors() {
    spin "${@:3}" -a "$SOURCE/tests/models/$2.pml" >spin.log
    cc -O1 -w -DSAFETY pan.c -o pan
    ./pan -m1000000 >pan.log
    refute grep -E 'too small|out of memory' pan.log
    assert_equal "$(sed -n 's/.*errors: //p' pan.log)" "$1"
}

@test "attempts beside PostgreSQL's queue keep exclusion and lose no wake-up" {
    assert_errors 0 lwlock
    assert_errors 1 lwlock -DSPLIT_ATTEMPT
}

@test "racing changes of strategy end with the last one in force" {
    assert_errors 0 settings
    assert_errors 1 settings -DNO_RECHECK
}

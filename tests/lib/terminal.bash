# shellcheck shell=bash
# A private tmux server, for tests of the full screen. Load it after lib/test.

# terminal COMMAND of tmux...
terminal() {
    tmux -u -f /dev/null -S "$TEST_DIRECTORY/tmux" "$@" 3>&- 4>&-
}

# bats shows the last screen only for a test that failed.
teardown() {
    if [[ -S $TEST_DIRECTORY/tmux ]]; then
        terminal capture-pane -p || true
        terminal kill-server || true
    fi
    test_teardown
}

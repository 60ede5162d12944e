#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/process.h"
#include "tests/unit/unit.h"

#define AMPLE_NS (60 * NS_PER_S)

static void await_stop(const struct child *child)
{
    assert_int_equal(waitid(P_PID, child->pid, &(siginfo_t){0}, WSTOPPED | WNOWAIT), 0);
}

TEST(a_stopped_helper_is_resumed)
{
    struct child child;
    if (child_fork(&child, NULL, NULL) == 0) {
        raise(SIGSTOP);
        _exit(7);
    }
    await_stop(&child);
    assert_true(child_await(&child, AMPLE_NS));
    assert_int_equal(child.status, W_EXITCODE(7, 0));
}

TEST(a_helper_that_ignores_its_signal_is_killed_with_its_group)
{
    prctl(PR_SET_CHILD_SUBREAPER, true);
    struct child child;
    if (child_fork(&child, "stubborn", NULL) == 0) {
        signal(SIGTERM, SIG_IGN);
        if (fork())
            raise(SIGSTOP);
        sleep(AMPLE_NS / NS_PER_S);
        _exit(EXIT_SUCCESS);
    }
    await_stop(&child);
    pid_t group = child.pid;
    assert_false(child_end(&child, SIGTERM, 20 * NS_PER_MS));
    assert_int_equal(child.status, W_EXITCODE(0, SIGKILL));
    assert_int_equal(kill(-group, 0), -1);
}

static int status_after_hangup(sighandler_t inherited)
{
    struct child child;
    if (child_fork(&child, NULL, NULL) == 0) {
        signal(SIGHUP, inherited);
        interrupt_catch();
        raise(SIGHUP);
        _exit(interrupt_received());
    }
    assert_true(child_await(&child, AMPLE_NS));
    return child.status;
}

TEST(a_hangup_is_an_interrupt_except_under_nohup)
{
    assert_int_equal(status_after_hangup(SIG_DFL), W_EXITCODE(true, 0));
    assert_int_equal(status_after_hangup(SIG_IGN), W_EXITCODE(false, 0));
}

TEST(a_helper_that_runs_out_of_time_exits_with_0)
{
    struct child child;
    if (child_fork(&child, NULL, NULL) == 0) {
        process_exit_within(1);
        sleep(AMPLE_NS / NS_PER_S);
        _exit(EXIT_FAILURE);
    }
    assert_true(child_await(&child, AMPLE_NS));
    assert_int_equal(child.status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stopped_helper_is_resumed),
        cmocka_unit_test(a_helper_that_ignores_its_signal_is_killed_with_its_group),
        cmocka_unit_test(a_hangup_is_an_interrupt_except_under_nohup),
        cmocka_unit_test(a_helper_that_runs_out_of_time_exits_with_0),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

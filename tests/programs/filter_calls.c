/*
 * filter_calls kill|refuse CALL... -- COMMAND...: runs the command under a system call filter, as
 * systemd's SystemCallFilter does. "kill-others" allows only the calls that are named.
 */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    int allows = strcmp(argv[1], "kill-others") == 0;
    uint32_t denial =
        strcmp(argv[1], "refuse") == 0 ? SCMP_ACT_ERRNO(EPERM) : SCMP_ACT_KILL_PROCESS;
    scmp_filter_ctx filter = seccomp_init(allows ? denial : SCMP_ACT_ALLOW);
    char **word = argv + 2;
    for (; *word && strcmp(*word, "--") != 0; word++)
        seccomp_rule_add(filter, allows ? SCMP_ACT_ALLOW : denial,
                         seccomp_syscall_resolve_name(*word), 0);
    if (*word && word[1] && seccomp_load(filter) == 0)
        execvp(word[1], word + 1);
    perror(argv[0]);
    return EXIT_FAILURE;
}

/* What a pgbench command asks for, and the log in which it lists its transactions. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pgbench_options {
    int program; /* its place in the command, or -1 if the command is something else */
    unsigned clients, seconds;
    bool counts_transactions, initializes, names_server, aggregates;
    bool has_d;             /* the option whose meaning depends on the version */
    const char *log_prefix; /* NULL unless the user wants a log too */
    double sampling_rate;
};

/* The result points into the command. Runs `pgbench --version` if the meaning depends on that. */
struct pgbench_options pgbench_options(char **command);

/* Parses the arguments as that major version of pgbench does. The first is the program. */
struct pgbench_options pgbench_arguments(char **arguments, unsigned version);

enum outcome { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_SKIPPED };

struct transaction {
    enum outcome outcome;
    uint64_t end_unix_ns, latency_ns; /* only one that is done has a latency */
};

typedef void transaction_taker(const struct transaction *transaction, void *data);

/* Follows the log files of all threads. If `is_ours`, frees their disk space as it reads. */
struct pgbench_log *pgbench_log_new(const char *prefix, pid_t pgbench, bool is_ours);
void pgbench_log_free(struct pgbench_log *log);

/* Returns whether pgbench has opened its log yet. */
bool pgbench_log_read(struct pgbench_log *log, transaction_taker *take, void *data);

/* The time up to which every thread has logged its transactions. */
uint64_t pgbench_log_complete_until(const struct pgbench_log *log);

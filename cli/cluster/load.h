/* One run of the user's load command. */
#pragma once

#include "cli/cluster/pgbench.h"
#include "cli/cluster/scratch.h"

#define CLIENTS_PLACEHOLDER "{clients}"

struct load {
    struct job *job;
    bool has_timer;                /* it is a pgbench with -T */
    struct pgbench_log *log;       /* NULL unless it lists its transactions */
    double weight;                 /* how many transactions each line of the log stands for */
    uint64_t logged_until_unix_ns; /* set by load_finish */
};

bool load_lists_transactions(const struct pgbench_options *pgbench);

/* The load must last `needed_ns`, unless the user has given it a limit of its own. */
bool load_start(struct load *load, struct scratch *scratch, char **command, unsigned clients,
                uint64_t needed_ns, GError **error);

/* Ends the load if it is still running, and reads the rest of its log. Fails if the load did. */
bool load_finish(struct load *load, transaction_taker *take, void *data, GError **error);

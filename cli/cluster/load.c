#include "cli/cluster/load.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "common/process.h"
#include "common/units.h"

/* We end pgbench ourselves, so its limit only has to outlast connecting and warming up. */
#define SPARE_SECONDS 600

#define FINISH_LIMIT_NS (30 * NS_PER_S)
#define INTERRUPTED_LIMIT_NS (3 * NS_PER_S)

bool load_lists_transactions(const struct pgbench_options *pgbench)
{
    return pgbench->program >= 0 && !pgbench->aggregates;
}

static char **with_clients(char **command, unsigned clients)
{
    char **words = g_strdupv(command);
    for (char **word = words; *word; word++) {
        GString *text = g_string_new(*word);
        g_string_replace(text, CLIENTS_PLACEHOLDER, words_printf("%u", clients).text, 0);
        g_free(*word);
        *word = g_string_free(text, FALSE);
    }
    return words;
}

bool load_start(struct load *load, struct scratch *scratch, char **command, unsigned clients,
                uint64_t needed_ns, GError **error)
{
    g_auto(GStrv) words = with_clients(command, clients);
    struct pgbench_options pgbench = pgbench_options(words);
    g_autofree char *logs = g_build_filename(scratch->path, "logs", NULL);
    g_autofree char *own_prefix = g_build_filename(logs, "pgbench", NULL);
    const char *prefix = pgbench.log_prefix ? pgbench.log_prefix : own_prefix;
    mkdir(logs, S_IRWXU);

    struct words seconds = words_printf("%" PRIu64, needed_ns / NS_PER_S + SPARE_SECONDS);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (int i = 0; words[i]; i++) {
        g_strv_builder_add(builder, words[i]);
        if (i == pgbench.program && !pgbench.seconds && !pgbench.counts_transactions)
            g_strv_builder_add_many(builder, "-T", seconds.text, NULL);
        if (i == pgbench.program && load_lists_transactions(&pgbench))
            g_strv_builder_add_many(builder, "--log", "--log-prefix", prefix, NULL);
    }
    g_auto(GStrv) whole = g_strv_builder_end(builder);
    *load = (struct load){
        .job = job_start(scratch, &(struct job_request){.command = whole, .end_signal = SIGTERM},
                         error),
        .has_timer = pgbench.program >= 0 && !pgbench.counts_transactions,
        .weight = pgbench.sampling_rate > 0 ? 1 / pgbench.sampling_rate : 1,
    };
    if (load->job && load_lists_transactions(&pgbench))
        load->log = pgbench_log_new(prefix, load->job->child.pid, !pgbench.log_prefix);
    return load->job;
}

/* SIGALRM tells pgbench that its -T is over, so it writes out its log and reports its errors. */
static bool end_pgbench(struct job *job)
{
    kill(job->child.pid, SIGALRM);
    for (uint64_t waited_ns = 0; waited_ns < FINISH_LIMIT_NS; waited_ns += INTERRUPTED_LIMIT_NS) {
        if (child_await(&job->child, INTERRUPTED_LIMIT_NS))
            return WIFEXITED(job->child.status);
        if (interrupt_received())
            break;
    }
    return false;
}

bool load_finish(struct load *load, transaction_taker *take, void *data, GError **error)
{
    bool had_ended = !child_is_running(&load->job->child);
    bool ended_when_asked = !had_ended && load->has_timer && end_pgbench(load->job);
    job_end(load->job);

    load->logged_until_unix_ns = UINT64_MAX;
    if (load->log) {
        pgbench_log_read(load->log, take, data);
        if (!ended_when_asked || load->job->child.status != 0)
            load->logged_until_unix_ns = pgbench_log_complete_until(load->log);
        g_clear_pointer(&load->log, pgbench_log_free);
    }
    if (load->job->child.status == 0 || !(had_ended || ended_when_asked))
        return true;
    return job_fail(load->job, "the load failed", "check that the command works by itself", error);
}

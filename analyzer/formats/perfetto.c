/* Single waits in the JSON trace event format of Perfetto. Each is written as it is read. */
#include <inttypes.h>
#include <jansson.h>

#include "analyzer/formats/format.h"

#define WAIT_KEYS "kind,mode,instance,object,database,site,stack,query,strategy,holder"
#define RELEASE_KEYS "lock,holder_site,holder_stack,holder_query"
#define MOST_QUOTED_VALUES 16384
#define LARGE_FILE_BYTES 500000000

/* Hosts share pids. Those of the second host get this added, which leaves them readable. */
#define PIDS_PER_HOST 10000000

struct process {
    const char *host, *backend_type;
};

struct writer {
    struct wait_writer wait_writer;
    FILE *out;
    GString *line;
    struct grouping name_key, wait_keys, release_keys;
    GHashTable *quoted;    /* JSON for interned names and stacks, which repeat a lot */
    GHashTable *processes; /* by track */
    GPtrArray *hosts;
    uint64_t events, arrows, bytes;
    uint64_t sweeps; /* as of the entries of `quoted` */
};

static void append_text(struct writer *writer, const char *text)
{
    json_auto_t *string = json_string(text);
    g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    g_string_append(writer->line, quoted);
}

static void append_value(struct writer *writer, const struct key *key,
                         const struct context *context)
{
    bool is_interned =
        key->type == VALUE_NAME || key->type == VALUE_QUERY || key->type == VALUE_STACK;
    void *identity = (void *)key->of(context).name;
    const char *known = is_interned ? g_hash_table_lookup(writer->quoted, identity) : NULL;
    g_autofree char *text = known ? NULL : key_text(key, context);
    if (known || key_is_numeric(key)) {
        g_string_append(writer->line, known ?: text);
        return;
    }
    size_t start = writer->line->len;
    append_text(writer, text);
    if (g_hash_table_size(writer->quoted) == MOST_QUOTED_VALUES)
        g_hash_table_remove_all(writer->quoted);
    if (is_interned)
        g_hash_table_insert(writer->quoted, identity, g_strdup(writer->line->str + start));
}

static void append_keys(struct writer *writer, const struct grouping *keys,
                        const struct context *context)
{
    for (size_t i = 0; i < keys->count; i++) {
        if (!keys->keys[i]->of(context).bits)
            continue;
        g_string_append(g_string_append(writer->line, ",\""), keys->keys[i]->name);
        g_string_append(writer->line, "\":");
        append_value(writer, keys->keys[i], context);
    }
}

/* `before` is the JSON that leads up to the number. */
static void append_number(struct writer *writer, const char *before, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    g_string_append(g_string_append(writer->line, before), digits);
}

/* The format counts in microseconds. A double would lose the last digits. */
static void append_time(struct writer *writer, const char *before, uint64_t ns)
{
    char fraction[sizeof ".999"];
    snprintf(fraction, sizeof fraction, ".%03u", (unsigned)(ns % 1000));
    append_number(writer, before, ns / 1000);
    g_string_append(writer->line, fraction);
}

/* Nothing is written before the first event, so that a trace that is refused leaves no output. */
static void begin_event(struct writer *writer, const char *fields, uint64_t track, uint64_t time_ns)
{
    g_string_assign(writer->line, writer->events++ ? ",\n{" : "{\"traceEvents\":[\n{");
    g_string_append(writer->line, fields);
    append_number(writer, ",\"pid\":", track);
    append_number(writer, ",\"tid\":", track);
    append_time(writer, ",\"ts\":", time_ns);
}

static void end_event(struct writer *writer, const char *closing)
{
    fputs(g_string_append(writer->line, closing)->str, writer->out);
    writer->bytes += writer->line->len;
}

static uint64_t track_of(struct writer *writer, const char *host, uint64_t pid,
                         const char *backend_type)
{
    guint place = writer->hosts->len;
    if (!g_ptr_array_find(writer->hosts, host, &place))
        g_ptr_array_add(writer->hosts, (void *)host);
    uint64_t track = pid + (uint64_t)place * PIDS_PER_HOST;
    const struct process *known = g_hash_table_lookup(writer->processes, GSIZE_TO_POINTER(track));
    struct process process = {host, backend_type};
    if (!known || (backend_type && !known->backend_type))
        g_hash_table_insert(writer->processes, GSIZE_TO_POINTER(track),
                            g_memdup2(&process, sizeof process));
    return track;
}

/* Perfetto points an arrow at the start of a slice, so the end of the wait needs one of its own. */
static void write_arrow(struct writer *writer, const struct counted_wait *wait, uint64_t track)
{
    const struct context *context = &wait->context;
    begin_event(writer, "\"ph\":\"X\",\"cat\":\"handover\",\"name\":\"release\",\"dur\":0",
                track_of(writer, context->host, context->holder_pid, NULL), wait->release_ns);
    append_number(writer, ",\"flow_out\":true,\"bind_id\":", ++writer->arrows);
    append_number(writer, ",\"args\":{\"waiter\":", context->pid);
    append_keys(writer, &writer->release_keys, context);
    end_event(writer, "}}");
    begin_event(writer, "\"ph\":\"X\",\"cat\":\"handover\",\"name\":\"resume\",\"dur\":0", track,
                wait->amount.to_ns);
    append_number(writer, ",\"flow_in\":true,\"bind_id\":", writer->arrows);
    end_event(writer, "}");
}

static void write_wait(struct wait_writer *wait_writer, const struct counted_wait *wait)
{
    struct writer *writer = (struct writer *)wait_writer;
    const struct context *context = &wait->context;
    const struct amount *amount = &wait->amount;
    if (writer->sweeps != context_sweeps())
        g_hash_table_remove_all(writer->quoted);
    writer->sweeps = context_sweeps();
    uint64_t track = track_of(writer, context->host, context->pid, context->backend_type);
    /* When the waits of a sample happened is not known, so they get no length. */
    if (wait->is_sample) {
        begin_event(writer, "\"ph\":\"i\",\"s\":\"t\",\"cat\":\"short_waits\"", track,
                    amount->to_ns);
    } else {
        begin_event(writer, "\"ph\":\"X\",\"cat\":\"wait\"", track, amount->from_ns);
        append_time(writer, ",\"dur\":", amount->to_ns - amount->from_ns);
    }
    g_string_append(writer->line, ",\"name\":");
    append_value(writer, writer->name_key.keys[0], context);
    append_number(writer, ",\"args\":{\"count\":", amount->count);
    append_number(writer, ",\"wait_ns\":", amount->wait_ns);
    append_number(writer, ",\"sleep_ns\":", amount->sleep_ns);
    append_number(writer, ",\"woken_ns\":", amount->woken_ns);
    append_keys(writer, &writer->wait_keys, context);
    end_event(writer, amount->unfinished ? ",\"unfinished\":true}}" : "}}");
    if (wait->was_handed_over)
        write_arrow(writer, wait, track);
}

static void free_writer(struct wait_writer *wait_writer)
{
    struct writer *writer = (struct writer *)wait_writer;
    g_string_free(writer->line, TRUE);
    g_hash_table_unref(writer->quoted);
    g_hash_table_unref(writer->processes);
    g_ptr_array_unref(writer->hosts);
    g_free(writer);
}

static struct wait_writer *wait_writer_new(FILE *out)
{
    struct writer *writer = g_new(struct writer, 1);
    *writer = (struct writer){
        .wait_writer = {write_wait, free_writer},
        .out = out,
        .line = g_string_new(NULL),
        .quoted = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .hosts = g_ptr_array_new(),
        .name_key = grouping_of("lock"),
        .wait_keys = grouping_of(WAIT_KEYS),
        .release_keys = grouping_of(RELEASE_KEYS),
    };
    return &writer->wait_writer;
}

static void name_process(void *track, void *value, void *data)
{
    static const char *const namings[] = {"\"ph\":\"M\",\"name\":\"process_name\"",
                                          "\"ph\":\"M\",\"name\":\"thread_name\""};
    struct writer *writer = data;
    const struct process *process = value;
    g_autofree char *name = g_strjoin(" on ", process->backend_type ?: "postgres",
                                      writer->hosts->len > 1 ? process->host : NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(namings); i++) {
        begin_event(writer, namings[i], GPOINTER_TO_SIZE(track), 0);
        g_string_append(writer->line, ",\"args\":{\"name\":");
        append_text(writer, name);
        end_event(writer, "}}");
    }
}

static void write_mark(struct writer *writer, uint64_t time_ns, const char *name)
{
    begin_event(writer, "\"ph\":\"i\",\"s\":\"g\",\"cat\":\"mark\"", 0, time_ns);
    g_string_append(writer->line, ",\"name\":");
    append_text(writer, name);
    end_event(writer, "}");
}

static void finish_trace(FILE *out, const struct profile *profile)
{
    struct writer *writer = (struct writer *)profile->wait_writer;
    write_mark(writer, 0, "recording begins");
    for (guint i = 0; i < profile->checkpoints->len; i++) {
        const struct checkpoint_mark *mark =
            &g_array_index(profile->checkpoints, struct checkpoint_mark, i);
        write_mark(writer, mark->from_ns,
                   mark->from_ns ? "checkpoint begins" : "checkpoint is running");
        if (mark->to_ns != STILL_RUNNING)
            write_mark(writer, mark->to_ns, "checkpoint ends");
    }
    for (guint i = 0; i < profile->strategy_marks->len; i++) {
        const struct strategy_mark *mark =
            &g_array_index(profile->strategy_marks, struct strategy_mark, i);
        g_autofree char *name =
            g_strdup_printf("%s strategy: %s", mark->lock ?: mark->kind, mark->strategy);
        write_mark(writer, mark->after_ns, name);
    }
    g_hash_table_foreach(writer->processes, name_process, writer);
    fputs("\n],\"displayTimeUnit\":\"ns\"}\n", out);
    if (writer->bytes > LARGE_FILE_BYTES)
        fprintf(stderr,
                "pg_lockscope: note: a browser may not load %" PRIu64
                " MB; narrow it with --since, --until, --where or --min-wait.\n",
                writer->bytes / 1000000);
}

const struct format format_perfetto = {
    .id = {"perfetto", ".perfetto.json"},
    .default_keys = "lock",
    .new_wait_writer = wait_writer_new,
    .write = finish_trace,
};

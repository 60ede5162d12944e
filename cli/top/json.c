#include "analyzer/formats/json.h"
#include "cli/top/views.h"

#define HOLDER_KEYS "pid,backend_type,mode,site"
#define WAIT_KEYS                                                                                  \
    HOLDER_KEYS "," LOCK_KEYS ",instance,address,object,database,relation,fork,block,query,"       \
                "query_id,stack"

static json_t *context_json(const char *keys, const struct context *context)
{
    struct grouping grouping = grouping_of(keys);
    return keys_json(&grouping, context);
}

static json_t *samples_json(const GPtrArray *rows, const char *keys)
{
    json_t *list = json_array();
    uint64_t all_ns = rows_sum(rows).wait_ns;
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        json_t *item = context_json(keys, &row->context);
        json_object_update_new(item, json_pack("{sI sf}", "samples", (json_int_t)row->lengths.count,
                                               "share", (double)row->wait_ns / (double)all_ns));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *lock_json(const struct snapshot *snapshot, const struct lock_row *row)
{
    json_t *lock = context_json(LOCK_KEYS, &row->context);
    json_object_update_new(
        lock, json_pack("{sI sI si so so}", "wait_ns", (json_int_t)row->totals.wait_ns, "waits",
                        (json_int_t)row->totals.waits, "waiting", row->waiting, "acquisitions",
                        number_or_null(row->totals.acquisitions), "hold_ns",
                        number_or_null(wait_totals_mean_hold_ns(row->totals))));
    for (size_t i = 0; i < SAMPLE_ASPECTS; i++)
        json_object_set_new(lock, sample_layouts[i].name,
                            samples_json(breakdown_rows(snapshot->samples[i], &row->context),
                                         sample_layouts[i].keys));
    return lock;
}

static json_t *wait_json(const struct open_wait *wait)
{
    json_t *object = context_json(WAIT_KEYS, &wait->context), *holders = json_array();
    for (guint i = 0; i < wait->holders->len; i++)
        json_array_append_new(holders, context_json(HOLDER_KEYS, holder_at(wait, i)));
    json_object_update_new(
        object, json_pack("{sI so so}", "age_ns", (json_int_t)wait->age_ns, "holders", holders,
                          "next", number_or_null(wait->next ? wait->next->context.pid : 0)));
    return object;
}

void view_print_json(FILE *out, const struct snapshot *snapshot)
{
    json_t *locks = json_array(), *waits = json_array();
    for (guint i = 0; i < snapshot->locks->len; i++)
        json_array_append_new(
            locks, lock_json(snapshot, &g_array_index(snapshot->locks, struct lock_row, i)));
    for (guint i = 0; i < snapshot->waits->len; i++)
        json_array_append_new(waits, wait_json(wait_at(snapshot->waits, i)));

    const struct overview *overview = &snapshot->overview;
    json_auto_t *all = json_pack(
        "{si ss? ss ss sb sI sI sI sI so so so so}", "pid", snapshot->pid, "server_version",
        overview->server_version, "spin", snapshot->strategies[FAMILY_SPINLOCK], "lwlock",
        snapshot->strategies[FAMILY_LWLOCK], "recording", snapshot->is_recording,
        "untracked_processes", (json_int_t)overview->untracked_processes, "unix_time_ns",
        (json_int_t)overview->unix_time_ns, "duration_ns", (json_int_t)overview->duration_ns,
        "wait_ns", (json_int_t)snapshot->wait_ns, "activity", activity_json(overview), "alerts",
        alerts_json(snapshot->alerts), "locks", locks, "in_progress", waits);
    json_object_set_new(all, "blind_spots", blind_spots_json(overview->blind_spots));
    json_object_set_new(all, "caveats", caveats_json(overview_caveats(overview)));
    json_dumpf(all, out, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    fputc('\n', out);
}

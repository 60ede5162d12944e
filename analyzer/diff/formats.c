/* A comparison for programs and browsers. */
#include "analyzer/diff/diff.h"
#include "analyzer/formats/format.h"
#include "analyzer/formats/json.h"
#include "analyzer/formats/page.h"

PAGE_EMBED(diff_script, PAGE_FILE("analyzer/formats/page/diff.js"));

#define CHANGE_MEASURES 7

struct change_measures {
    struct {
        const char *name;
        double value;
    } each[CHANGE_MEASURES];
};

static struct change_measures measures_of(const struct difference *change)
{
    const struct rates *before = &change->sides[BEFORE], *after = &change->sides[AFTER];
    return (struct change_measures){{
        {"change_ns_per_s", change_growth(change)},
        {"before_ns_per_s", before->wait_ns},
        {"after_ns_per_s", after->wait_ns},
        {"before_waits_per_s", before->waits},
        {"after_waits_per_s", after->waits},
        {"before_p99_ns", (double)before->p99_ns},
        {"after_p99_ns", (double)after->p99_ns},
    }};
}

static json_t *change_json(const struct diff *diff, const struct difference *change)
{
    json_t *object = keys_json(&diff->profiles[BEFORE]->grouping, change->context);
    struct change_measures measures = measures_of(change);
    for (size_t i = 0; i < CHANGE_MEASURES; i++)
        json_object_set_new(object, measures.each[i].name, json_real(measures.each[i].value));
    return object;
}

static json_t *rows_json(const struct diff *diff)
{
    json_t *rows = json_array();
    g_autoptr(GArray) changes = diff_changes(diff);
    for (guint i = 0; i < changes->len; i++)
        json_array_append_new(rows,
                              change_json(diff, &g_array_index(changes, struct difference, i)));
    return rows;
}

static json_t *header_json(const struct diff *diff)
{
    struct difference total = diff_total(diff);
    json_t *notes = caveats_json(diff_caveats(diff));
    json_t *header = json_pack("{sf sO so}", "change_ns_per_s", change_growth(&total), "notes",
                               notes, "caveats", notes);
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        const struct overview *overview = &profile->overview;
        json_object_set_new(
            header, side_names[side],
            json_pack("{ss ss? ss? sI sI sI sf sI so}", "trace", diff->traces[side], "host",
                      overview->host, "server_version", overview->server_version, "duration_ns",
                      (json_int_t)overview->duration_ns, "waits", (json_int_t)profile->waits,
                      "wait_ns", (json_int_t)profile->wait_ns, "ns_per_s",
                      total.sides[side].wait_ns, "lost_waits", (json_int_t)overview->lost_waits,
                      "filter", filter_json(overview->filter)));
    }
    return header;
}

/* Row by row, as a report's. */
void diff_write_json(FILE *out, const struct diff *diff)
{
    json_write_and_free(out, "{", header_json(diff), JSON_EMBED);
    fputs(", \"rows\": [", out);
    g_autoptr(GArray) changes = diff_changes(diff);
    for (guint i = 0; i < changes->len; i++)
        json_write_and_free(out, i ? ",\n" : "\n",
                            change_json(diff, &g_array_index(changes, struct difference, i)), 0);
    fputs("\n]}\n", out);
}

void diff_write_csv(FILE *out, const struct diff *diff)
{
    const struct grouping *keys = &diff->profiles[BEFORE]->grouping;
    for (size_t i = 0; i < keys->count; i++)
        fprintf(out, "%s,", keys->keys[i]->name);
    struct change_measures measures = measures_of(&(struct difference){0});
    for (size_t i = 0; i < CHANGE_MEASURES; i++)
        fprintf(out, "%s%c", measures.each[i].name, i + 1 < CHANGE_MEASURES ? ',' : '\n');
    g_autoptr(GArray) changes = diff_changes(diff);
    for (guint place = 0; place < changes->len; place++) {
        const struct difference *change = &g_array_index(changes, struct difference, place);
        csv_write_keys(out, keys, change->context);
        measures = measures_of(change);
        for (size_t i = 0; i < CHANGE_MEASURES; i++)
            fprintf(out, "%.12g%c", measures.each[i].value, i + 1 < CHANGE_MEASURES ? ',' : '\n');
    }
}

void diff_write_folded(FILE *out, const struct diff *diff)
{
    g_autoptr(GArray) changes = diff_changes(diff);
    for (guint i = 0; i < changes->len; i++) {
        const struct difference *change = &g_array_index(changes, struct difference, i);
        g_autofree char *path = folded_path(&diff->profiles[BEFORE]->grouping, change->context);
        fprintf(out, "%s %.0f %.0f\n", path, change->sides[BEFORE].wait_ns,
                change->sides[AFTER].wait_ns);
    }
}

/* The lightest changes beyond this become one frame, which keeps the page small. */
#define MOST_PAGE_BYTES (6 << 20)

static json_t *paths_json(const struct diff *diff)
{
    json_t *paths = json_array();
    g_autoptr(GArray) changes = diff_changes(diff);
    double rest[SIDES] = {0};
    size_t bytes = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct difference *change = &g_array_index(changes, struct difference, i);
        double before = change->sides[BEFORE].wait_ns, after = change->sides[AFTER].wait_ns;
        if (bytes >= MOST_PAGE_BYTES) {
            rest[BEFORE] += before;
            rest[AFTER] += after;
            continue;
        }
        g_autofree char *path = folded_path(&diff->profiles[BEFORE]->grouping, change->context);
        json_t *entry = json_pack("[s f f]", path, before, after);
        bytes += json_dumpb(entry, NULL, 0, JSON_COMPACT);
        json_array_append_new(paths, entry);
    }
    if (rest[BEFORE] || rest[AFTER])
        json_array_append_new(paths, json_pack("[s f f]", OTHERS_NAME, rest[BEFORE], rest[AFTER]));
    return paths;
}

void diff_write_html(FILE *out, const struct diff *diff)
{
    g_autoptr(Profile) before = profile_regroup_by(diff->profiles[BEFORE], "lock");
    g_autoptr(Profile) after = profile_regroup_by(diff->profiles[AFTER], "lock");
    json_auto_t *data = header_json(diff);
    json_object_set_new(data, "locks", rows_json(&(struct diff){.profiles = {before, after}}));
    json_object_set_new(data, "paths", paths_json(diff));
    page_write(out, "Lock waits, before and after", data, diff_script);
}

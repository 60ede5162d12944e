#include "analyzer/diff/diff.h"

#include <math.h>

#include "common/units.h"

const char *const side_names[SIDES] = {"before", "after"};

static struct rates rates_of(const struct profile *profile, uint64_t wait_ns, uint64_t waits)
{
    double seconds = (double)profile->overview.duration_ns / NS_PER_S;
    return (struct rates){.wait_ns = (double)wait_ns / seconds, .waits = (double)waits / seconds};
}

struct change_measures change_measures(const struct difference *change)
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

static int by_falling_change(const void *left_change, const void *right_change)
{
    double left = fabs(change_growth(left_change)), right = fabs(change_growth(right_change));
    return (left < right) - (left > right);
}

GArray *diff_changes(const struct diff *diff)
{
    GArray *changes = g_array_new(FALSE, TRUE, sizeof(struct difference));
    /* Numbers each distinct row in the order in which it first comes. */
    g_autoptr(Profile) both = profile_new(&diff->profiles[BEFORE]->grouping);
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        g_autoptr(GPtrArray) rows = profile_ranking(profile);
        for (guint i = 0; i < rows->len; i++) {
            const struct row *row = rows->pdata[i];
            size_t place = profile_row(both, &row->context)->number;
            g_array_set_size(changes, both->rows_made);
            struct difference *change = &g_array_index(changes, struct difference, place);
            change->context = &row->context;
            change->sides[side] = rates_of(profile, row->wait_ns, row->lengths.count);
            change->sides[side].p99_ns = histogram_percentile(&row->lengths, 99);
        }
    }
    g_array_sort(changes, by_falling_change);
    return changes;
}

struct difference diff_total(const struct diff *diff)
{
    struct difference total = {0};
    for (enum side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        total.sides[side] = rates_of(profile, profile->wait_ns, profile->waits);
    }
    return total;
}

/* Whether some row's relation has only its number, or else whether some row's has a name. */
static bool has_relation(const struct profile *profile, bool by_number)
{
    if (!grouping_has(&profile->grouping, "relation") &&
        !grouping_has(&profile->grouping, "instance"))
        return false;
    g_autoptr(GPtrArray) rows = profile_ranking(profile);
    for (guint i = 0; i < rows->len; i++) {
        const char *relation = ((const struct row *)rows->pdata[i])->context.target.relation;
        if (relation && is_only_number(relation) == by_number)
            return true;
    }
    return false;
}

GStrv diff_caveats(const struct diff *diff)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (enum side side = 0; side < SIDES; side++) {
        g_auto(GStrv) caveats = overview_caveats(&diff->profiles[side]->overview);
        for (char **caveat = caveats; *caveat; caveat++) {
            g_autofree char *text =
                g_strconcat(side == BEFORE ? "Before: " : "After: ", *caveat, NULL);
            g_strv_builder_add(all, text);
        }
    }
    const struct profile *before = diff->profiles[BEFORE], *after = diff->profiles[AFTER];
    if (before->overview.server_version != after->overview.server_version)
        g_strv_builder_add(all, "The versions differ. A lock or function that was renamed shows as "
                                "one row that is gone and one that is new.");
    if ((has_relation(before, true) && has_relation(after, false)) ||
        (has_relation(before, false) && has_relation(after, true)))
        g_strv_builder_add(all,
                           "Some relations have only a number. If the other trace names one of "
                           "them, it shows as one row that is gone and one that is new.");
    return g_strv_builder_end(all);
}

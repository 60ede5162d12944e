/*
 * A row that was merged away starts from zero when its next wait comes. A stack or query with many
 * short waits could then lose to the same old rows every time, however much it adds up to. So, as
 * in the Space-Saving algorithm, a new row gets a head start: the greatest weight that was merged
 * away so far, which is the most that it can have lost. It counts only in choosing the rows to
 * keep.
 */
#include "analyzer/count/thinning.h"

#define MOST_ROWS (1u << 14)

static uint64_t weight_of(const struct row *row)
{
    return row->wait_ns + row->head_start_ns;
}

static int by_falling_weight(const void *left_place, const void *right_place)
{
    const struct row *left = *(struct row *const *)left_place;
    const struct row *right = *(struct row *const *)right_place;
    return compare_numbers(weight_of(right), weight_of(left))
               ?: compare_numbers(left->number, right->number);
}

static GPtrArray *rows_of(const struct profile *profile)
{
    GPtrArray *rows = g_ptr_array_sized_new(g_hash_table_size(profile->rows));
    GHashTableIter all;
    g_hash_table_iter_init(&all, profile->rows);
    for (void *row; g_hash_table_iter_next(&all, &row, NULL);)
        g_ptr_array_add(rows, row);
    return rows;
}

/* Merges the row into that of the context and frees it, unless they are the same. */
static void move_row(struct profile *profile, struct row *row, const struct context *context,
                     uint64_t lost_ns)
{
    struct row *into = profile_row(profile, context);
    if (into == row)
        return;
    if (!into->lengths.count)
        into->head_start_ns = row->head_start_ns;
    row_merge(into, row);
    g_hash_table_remove(profile->rows, row);
    profile->head_start_ns = MAX(profile->head_start_ns, lost_ns);
}

/* A stack, and the rows that have it. */
struct stack_rows {
    const struct call_stack *stack;
    uint64_t wait_ns, head_start_ns;
    size_t first_number;
    bool is_light;
};

static int by_falling_stack_weight(const void *left_place, const void *right_place)
{
    const struct stack_rows *left = *(struct stack_rows *const *)left_place;
    const struct stack_rows *right = *(struct stack_rows *const *)right_place;
    return compare_numbers(right->wait_ns + right->head_start_ns,
                           left->wait_ns + left->head_start_ns)
               ?: compare_numbers(left->first_number, right->first_number);
}

/*
 * Folds the lighter half of the stacks, if it is stacks that make the rows many. A stack is weighed
 * over all its rows. Those keep their other keys, since one hot block or query may be behind them
 * all. A detail also keeps the sites, which the summary of a lock lists.
 */
static void fold_light_stacks(struct profile *profile, const struct key *key)
{
    g_autoptr(GPtrArray) rows = rows_of(profile);
    g_autofree struct stack_rows *each = g_new(struct stack_rows, rows->len);
    g_autofree struct stack_rows **of_row = g_new(struct stack_rows *, rows->len);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    g_autoptr(GHashTable) index = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        const struct call_stack *stack = key->of(&row->context).stack;
        struct stack_rows *sum = g_hash_table_lookup(index, stack);
        if (!sum) {
            sum = &each[stacks->len];
            *sum = (struct stack_rows){.stack = stack, .first_number = SIZE_MAX};
            g_ptr_array_add(stacks, sum);
            g_hash_table_insert(index, (void *)stack, sum);
        }
        sum->wait_ns += row->wait_ns;
        if (row->number < sum->first_number) {
            sum->first_number = row->number;
            sum->head_start_ns = row->head_start_ns;
        }
        of_row[i] = sum;
    }
    if (stacks->len <= rows->len / 4)
        return;

    g_ptr_array_sort(stacks, by_falling_stack_weight);
    for (guint i = stacks->len / 2; i < stacks->len; i++)
        ((struct stack_rows *)stacks->pdata[i])->is_light = true;
    for (guint i = 0; i < rows->len; i++) {
        const struct stack_rows *sum = of_row[i];
        if (!sum->is_light)
            continue;
        struct context context = ((struct row *)rows->pdata[i])->context;
        *(key->splits_waits ? &context.holder_stack : &context.stack) =
            stack_folded(sum->stack, profile->is_detail ? SITE_DEPTH : 0);
        move_row(profile, rows->pdata[i], &context, sum->wait_ns + sum->head_start_ns);
    }
    profile->overview.has_folded_stacks = true;
}

/*
 * Replaces the instance and the queries with OTHERS_NAME, and all but `depth` frames of the stacks.
 * If not even the site stays, the relation goes too.
 */
static void fold_context(struct context *context, size_t depth)
{
    const char *others = name_intern(OTHERS_NAME);
    struct target *target = &context->target;
    /* The partitions of a lock are few, so they stay apart. */
    if (!target->partitions) {
        target->address = 0;
        target->instance =
            (struct instance){target->instance.name ? g_quark_from_string(others) : 0, 0};
    }
    target->object = name_first_word(target->object);
    context->query = context->query ? others : NULL;
    context->query_id = 0;
    context->holder_query = context->holder_query ? others : NULL;
    context->stack = stack_folded(context->stack, depth);
    context->holder_stack = stack_folded(context->holder_stack, depth);
    if (depth < SITE_DEPTH && target->relation)
        target->relation = others;
}

static void fold_light_rows(struct profile *profile, size_t depth)
{
    g_autoptr(GPtrArray) rows = rows_of(profile);
    g_ptr_array_sort(rows, by_falling_weight);
    for (guint i = rows->len / 2; i < rows->len; i++) {
        struct row *row = rows->pdata[i];
        struct context context = row->context;
        /* Thousands of blocks can be busy at once, and head starts would make them alternate. */
        bool is_block =
            context.target.instance.block_plus_one && grouping_has(row->grouping, "instance");
        uint64_t lost_ns = is_block ? 0 : weight_of(row);
        fold_context(&context, depth);
        move_row(profile, row, &context, lost_ns);
    }
}

bool profile_thin(struct profile *profile)
{
    /* A timeline makes a row eight times as large. */
    guint usual_rows = profile->has_timeline ? MOST_ROWS / 2 : MOST_ROWS;
    guint rows = g_hash_table_size(profile->rows);
    if (rows < MAX(usual_rows, profile->thin_at_rows) ||
        !(profile->is_detail || profile->is_bounded))
        return false;

    for (size_t i = 0; i < profile->grouping.count; i++)
        if (profile->grouping.keys[i]->type == VALUE_STACK)
            fold_light_stacks(profile, profile->grouping.keys[i]);
    if (g_hash_table_size(profile->rows) > rows / 3 * 2)
        fold_light_rows(profile, SIZE_MAX);
    if (g_hash_table_size(profile->rows) > usual_rows) {
        fold_light_rows(profile, SITE_DEPTH);
        profile->overview.has_folded_stacks = true;
    }
    /* The first frame always stays: it tells whether a wait ends with taking the lock. */
    if (g_hash_table_size(profile->rows) > usual_rows)
        fold_light_rows(profile, 1);
    profile->thin_at_rows = g_hash_table_size(profile->rows) * 3 / 2;
    return true;
}

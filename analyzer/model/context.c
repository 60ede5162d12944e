#include "analyzer/model/context.h"

static void visit_transient(const struct context *context, void (*on_name)(const char *),
                            void (*on_stack)(const struct call_stack *))
{
    on_name(context->query);
    on_name(context->holder_query);
    on_name(context->target.object);
    on_name(context->target.relation);
    on_stack(context->stack);
    on_stack(context->holder_stack);
}

void context_keep(const struct context *context)
{
    visit_transient(context, name_keep, stack_keep);
}

void context_release(const struct context *context)
{
    visit_transient(context, name_release, stack_release);
}

const char *kind_name(enum wait_kind kind)
{
    return wait_kinds[kind].key;
}

const struct wait_kind_info *context_kind(const struct context *context)
{
    static const struct wait_kind_info unknown = {.family = NO_FAMILY};
    for (enum wait_kind kind = 0; kind < KIND_COUNT; kind++)
        if (context->kind == kind_name(kind))
            return &wait_kinds[kind];
    return &unknown;
}

const char *mode_name(enum wait_kind kind, enum lock_mode mode)
{
    static const char *const names[] = {
        [MODE_EXCLUSIVE] = "exclusive",
        [MODE_SHARED] = "shared",
        [MODE_UNTIL_FREE] = "until_free",
    };
    return wait_kinds[kind].has_modes ? names[mode] : NULL;
}

#include "analyzer/count/context_ref.h"

struct context_ref *context_ref_new(const struct context *context)
{
    struct context_ref context_ref = {.references = 1, .context = *context};
    context_keep(context);
    return g_memdup2(&context_ref, sizeof context_ref);
}

struct context_ref *context_ref_keep(struct context_ref *context_ref)
{
    context_ref->references++;
    return context_ref;
}

void context_ref_release(void *data)
{
    struct context_ref *context_ref = data;
    if (context_ref && --context_ref->references == 0) {
        context_release(&context_ref->context);
        g_free(context_ref);
    }
}

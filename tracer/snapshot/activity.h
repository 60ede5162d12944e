/* What the server's active processes are doing, sampled from their slots. */
#pragma once

#include "tracer/schema.h"
#include "tracer/server/live.h"

struct activity_sampler;

struct activity_sampler *activity_sampler_new(const struct live *live);
void activity_sampler_free(struct activity_sampler *sampler);

/* Adds weight_ns, the time that this sample stands for, to the class of each active process. */
void activity_sample(struct activity_sampler *sampler, uint64_t weight_ns,
                     uint64_t ns[ACTIVITY_CLASSES]);

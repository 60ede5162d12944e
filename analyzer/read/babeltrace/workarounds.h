/* A child process that turns CTF into plain events. */
#pragma once

#include <sys/types.h>

#include "analyzer/read/babeltrace/ctf.h"

struct decoder_process {
    pid_t pid;
    FILE *pipe;
    char *buffer;
    struct event_storage storage;
};

bool decoder_start(struct decoder_process *process, const struct ctf_source *source,
                   GError **error);

/* The event is valid until the next call. EVENT_END is the last. */
bool decoder_next(struct decoder_process *process, struct event *event, GError **error);

/* Ends it wherever it is. Does nothing to one that is all zeros, and leaves it so. */
void decoder_stop(struct decoder_process *process);

/* A trace's directory: lent to the server's user while LTTng writes, and then the caller's. */
#pragma once

#include <stdint.h>

#include "tracer/server.h"

/* Returns a descriptor of the new directory, or -1. Never uses one that exists. */
int trace_directory_create(const char *path, const struct server *server, GError **error);

uint64_t trace_directory_bytes(int directory);

void trace_directory_take_back(int directory, const struct server *server);

/* Removes everything in it. */
void trace_directory_empty(int directory);

/* Its parts are chunks, which LTTng puts in archives/, or snapshots. */
#define SNAPSHOT_PREFIX "snapshot-"

/* Removes the oldest parts, but never the newest, until the rest fits. */
void trace_directory_trim(int directory, uint64_t max_bytes);

/* Gives each part a link to a file at the top. */
void trace_directory_share(int directory, const char *name);

/*
 * A trace's directory. LTTng writes as the server's user, so root gives that user a staging
 * directory inside the trace, and moves its contents up at the end. The user never gets a
 * descriptor of the trace itself, whose ".." would bypass the permissions of the path to it.
 */
#pragma once

#include <stdint.h>

#include "tracer/server/server.h"

#define STAGING_DIRECTORY "recording"

/* Returns a descriptor of the new directory, or -1. Never uses one that exists. */
int trace_directory_create(const char *path, GError **error);

/* Returns the directory for LTTng to write to, or -1. For the server's user, it is the trace. */
int trace_directory_open_staging(int directory, const struct server *server, GError **error);
void trace_directory_close_staging(int directory, int staging, const struct server *server);

/* The server may share the disk and would stop if it filled up, so a recording ends before that. */
bool trace_directory_disk_is_nearly_full(int directory);
bool trace_directory_disk_is_full(int directory);

uint64_t trace_directory_bytes(int directory);

/* Removes everything in it. */
void trace_directory_empty(int directory);

/* The parts of a trace are its chunks, which LTTng puts in archives/, or its snapshots. */
#define SNAPSHOT_PREFIX "snapshot-"

/* Removes the oldest parts, but never the newest, until the rest fits. */
void trace_directory_trim(int directory, uint64_t max_bytes);

/* Hard-links a file at the top of the trace into each part that belongs to `owner`. */
void trace_directory_link_into_parts(int directory, const char *name, uid_t owner);

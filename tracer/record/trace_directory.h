/*
 * A trace's directory. LTTng writes as the server's user, so root lends that user a directory
 * inside the trace, and at the end moves its contents up. The trace itself stays closed, or its
 * descriptor would lead, by way of "..", past whatever guards the directory that it is in.
 */
#pragma once

#include <stdint.h>

#include "tracer/server/server.h"

#define STAGING_DIRECTORY "recording"

/* Returns a descriptor of the new directory, or -1. Never uses one that exists. */
int trace_directory_create(const char *path, GError **error);

/* Returns the directory that the server's user is to write to, which may be the same, or -1. */
int trace_directory_open_staging(int directory, const struct server *server, GError **error);
void trace_directory_close_staging(int directory, int staging, const struct server *server);

/* The server may share the disk, and stops when that is really full. */
bool trace_directory_disk_is_full(int directory);

/* So full that writes will have failed, of which LTTng says nothing. */
bool trace_directory_disk_has_run_out(int directory);

uint64_t trace_directory_bytes(int directory);

/* Removes everything in it. */
void trace_directory_empty(int directory);

/* Its parts are chunks, which LTTng puts in archives/, or snapshots. */
#define SNAPSHOT_PREFIX "snapshot-"

/* Removes the oldest parts, but never the newest, until the rest fits. */
void trace_directory_trim(int directory, uint64_t max_bytes);

/* Gives each part that `owner` has made a link to a file at the top. */
void trace_directory_share(int directory, const char *name, uid_t owner);

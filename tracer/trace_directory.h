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

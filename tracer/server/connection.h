/* Reaching the chosen server as a client. */
#pragma once

#include "common/units.h"
#include "tracer/server/server.h"

/*
 * A busy backend publishes its transaction counts once a second. So COUNT_LAG_NS after a switch,
 * all transactions of the previous strategy have been counted. Over a whole number of periods, the
 * counts that are unpublished at the start and at the end cancel out.
 */
#define COUNT_LAG_NS (1200 * NS_PER_MS)
#define COUNT_PERIOD_NS NS_PER_S

struct pg_conn;

/* Points PGHOST and PGPORT at the server, unless the user has said where to connect. */
bool connection_set_defaults(const struct server *server, GError **error);

/* Fails if the PG* variables lead to any other server. */
struct pg_conn *connection_open(const struct server *server, GError **error);
void connection_close(struct pg_conn *connection);

/* In all databases. Each call is itself one commit, which the next call sees. */
bool connection_count(struct pg_conn *connection, uint64_t *commits, uint64_t *rollbacks,
                      GError **error);

/* Reading a table with SELECT, so that each value has the very text that it has from the binlog. */
#pragma once

#include "connectors/mysql/ddl/definition.h"
#include "connectors/mysql/values/charset.h"

struct scan;

/* Sends the query. The client is good for nothing else until the last row has been read, and only
 * for closing if the scan is freed before that. The client's `failure` tells why the server has
 * refused, here or at a read. The definition is not kept. */
struct scan *scan_start(struct client *client, struct charsets *charsets,
                        const struct definition *table, struct error *error);
/* The same for the rows that meet a condition, which may be NULL. */
struct scan *scan_start_where(struct client *client, struct charsets *charsets,
                              const struct definition *table, const char *condition, bool locks,
                              struct error *error);
/* Comes before the client is closed, and never waits for the rows that are left. */
void scan_free(struct scan *scan);

/* Appends whole rows in the bulk format until `out` has `size` bytes. Returns how many, 0 at the
 * end, or -1. */
int scan_read(struct scan *scan, GString *out, size_t size, struct error *error);

/* The event trigger that a superuser's channel keeps on its source. It adds a new table to the
 * publication in the transaction that creates it, and puts a note of each DDL statement into the
 * stream. Without it, surveys find the same things a moment later. */
#pragma once

#include "connectors/postgres/shape.h"

enum {
    TRIGGER_KEY_SIZE = 24
};

/* Creates or updates it, and gets the key that signs its notes. If the role may not, `key` is
 * empty. */
int trigger_install(struct link *sql, const struct source_setup *setup, char key[TRIGGER_KEY_SIZE],
                    struct error *error);
int trigger_remove(struct link *sql, const struct source_setup *setup, struct error *error);

struct trigger_note {
    char **fields;
    uint32_t oid;      /* 0 if the statement was about no table */
    const char *shape; /* empty if the table is gone */
    bool had_rows;
    bool is_subject; /* the statement was about this table, not just about a partition of it */
    const char *sql; /* empty if it cannot be shown */
};

/* False for a message that the trigger did not write: any role can write one. Otherwise the caller
 * frees `fields`. */
bool trigger_read_note(const char *key, struct slice message, struct trigger_note *note);

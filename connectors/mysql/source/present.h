/* What DDL leaves open about a chosen table, and only the server can say: its engine, which may be
 * the session's default or a substitute, and which of its virtual columns are unsteady.
 *
 * The answer is of the present. A statement that has changed it since is still to come in the
 * binlog, and gives a gap. */
#pragma once

#include "connectors/mysql/source/register.h"

enum engine_knowledge {
    ENGINE_IS_KNOWN,
    /* Every server has InnoDB, and only MariaDB's enforce_storage_engine puts another in its place.
     * That is believed if it cannot be captured. */
    ENGINE_IS_LIKELY,
    ENGINE_IS_OPEN,
};

/* Whether the table's engine is one that the server gave later than `place`. */
bool present_engine_is_in_doubt(const struct table_register *tables, const struct table_name *table,
                                const struct coordinates *place);

/* Completes the definition, and sets `engine_since` if it takes the engine. Returns 1; 0 if the
 * definition has gone by an engine that treats foreign keys otherwise; or -1. */
int present_complete(struct table_register *tables, struct definition *table,
                     enum engine_knowledge engine, struct coordinates *engine_since,
                     struct error *error);

/* The same for the definitions that a catalog has kept, which may be an earlier release's. */
int present_complete_all(struct table_register *tables, struct error *error);

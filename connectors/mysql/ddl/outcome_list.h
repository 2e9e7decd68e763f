/* The tables as one statement has left them so far. */
#pragma once

#include "connectors/mysql/ddl/ddl.h"

struct outcome_list {
    GHashTable *before; /* struct definition or NULL, by schema_identity */
    GArray *outcomes;   /* struct outcome */
    GHashTable *places; /* in `outcomes`, by schema_identity */
};

void outcome_list_start(struct outcome_list *list, GHashTable *before);
GArray *outcome_list_finish(struct outcome_list *list);

bool outcome_list_has(const struct outcome_list *list, struct table_name table);
/* NULL if there is no such table, or its definition is unknown. */
const struct definition *outcome_list_find(const struct outcome_list *list,
                                           struct table_name table);

/* Takes over the definition. Without one, the table is dropped or else counts as rewritten. */
void outcome_list_put(struct outcome_list *list, enum outcome_kind kind, struct table_name table,
                      struct definition *definition);

/* In these two, the foreign keys that refer to the table follow. */
void outcome_list_rename(struct outcome_list *list, struct table_name from, struct table_name to);
void outcome_list_rename_columns(struct outcome_list *list, const struct ddl_plan *plan);

void outcome_list_drop_database(struct outcome_list *list, const char *database);

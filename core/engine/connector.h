/* What an engine offers. A connector is thin: the core owns retries, batching and order.
 * Whatever waits runs on a task, and waits only through it. */
#pragma once

#include "core/base/config.h"
#include "core/base/task.h"
#include "core/model/schema.h"

#include <stdbool.h>

struct checkpoint;

/* What is to be known of a log that is the only way to its tables' rows. */
struct history {
    bool lacks_start; /* some of the source's first records were gone */
    bool may_repeat;  /* changes may come again, as after a crash of their producer */
    /* It has rows from MySQL by a producer that does not tell of cascades; and those have come in
     * no certain order. */
    bool hides_cascades;
    bool is_scattered;
};

struct connector {
    const char *const *schemes; /* of the URL; the first is the usual one, and names its dialect */
    const char *url_form;       /* for a hint */

    /* Looks at a connection's config without connecting. */
    int (*check_settings)(const struct config *connection, struct error *error);
    int (*test)(struct task *task, const struct config *connection, struct error *error);

    /* The one namespace that a checked connection's URL confines it to, or NULL. The caller frees
     * it. The call may be NULL too. */
    char *(*sole_namespace)(const struct config *connection);

    /* An applier needs one of these two. */
    const struct target_ops *target;
    const struct publisher_ops *publisher;
    const struct counter_ops *counters; /* NULL for an engine that has none */
    const struct query_ops *query;      /* NULL for an engine that answers no queries */
    const struct store_ops *store;      /* NULL for an engine that can be no store */
    /* Whether a column that a record has described has a type of this engine's own, whose name is
     * safe in its SQL. May be NULL. */
    bool (*knows_type)(const struct schema *schema, const struct column *column);

    /* The rest is NULL for an engine that is no source. */

    /* Describes a column of one of its own schemas; of an array, the elements. It sets no labels.
     */
    void (*measure_column)(const struct schema *schema, const struct column *column,
                           struct extent *extent);
    /* These two are NULL if its positions have no order. */
    bool (*is_position)(const char *text);
    int (*compare_positions)(const char *a, const char *b);
    /* Whether two positions count along one server's log. NULL if a channel cannot move to
     * another without a gap. */
    bool (*share_history)(const char *a, const char *b);
    /* Appends the word that stands in a trail for a namespace of the source, of a-z 0-9 . and at
     * most 40 long. */
    void (*name_place)(const struct checkpoint *checkpoint, const char *namespace, GString *trail);
    /* NULL if the channel sees the marks that appliers leave on its source; else the remedy. */
    const char *(*misses_marks)(const struct checkpoint *checkpoint);
    /* A quick guess at the rows that the tables have, in all. */
    int (*estimate_rows)(struct task *task, const struct config *connection,
                         const GPtrArray *schemas, uint64_t *rows, struct error *error);
    /* Appends lines to a channel's `status`. May be NULL. */
    void (*show_checkpoint)(const struct checkpoint *checkpoint, GString *status);

    const struct peer_ops *peer; /* may be NULL */
    const struct source_ops *source;
    /* A source has one of these two. */
    const struct snapshot_ops *snapshot;
    struct history (*describe_history)(const struct checkpoint *checkpoint);
};

/* Before the tree is opened. */
void connector_register(const struct connector *connector);

/* The connector for a connection's URL. */
const struct connector *connector_find(const struct config *connection, struct error *error);

/* The same, for a connection's config that has been checked. */
const struct connector *connector_of(const struct config *connection);

/* The connector whose SQL a schema's type names are in, or NULL. */
const struct connector *connector_of_dialect(const char *dialect);

/* As measure_column, for a schema of any dialect. */
void connector_measure_any(const struct schema *schema, const struct column *column,
                           struct extent *extent);

/* Fails with ENOTSUP unless the source's present rows can be read. `what` needs them. */
int connector_check_snapshots(const struct config *source, const char *what, struct error *error);

/* As sole_namespace. */
char *connector_sole_namespace(const struct config *connection);

/* Sets `password` from the keys `password` and `password_file`, or to NULL. The caller frees it. */
int connector_password(const struct config *connection, char **password, struct error *error);

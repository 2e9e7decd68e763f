#include "core/apply/trail.h"

/* Follows the word for a source whose channel misses marks, where a trail therefore starts anew. */
#define BLIND ".x"

/* Any role on a source can make a trail long, so that must not stop an applier. */
static void forget_oldest(GString *trail)
{
    while (trail->len >= TRAIL_SIZE)
        g_string_erase(trail, 0, (gssize)strcspn(trail->str, ",") + 1);
}

static const char *extend(struct worker *worker, const struct applied_table *table,
                          const char *before)
{
    g_autoptr(GString) trail = g_string_new(before);
    struct log_state log;

    log_get_state(worker->job->log, &log);
    g_string_append(trail, *before != '\0' ? "," : "");
    worker->source->name_place(&log.checkpoint, table->state.source_namespace, trail);
    if (worker->source->misses_marks(&log.checkpoint) != NULL)
        g_string_append(trail, BLIND);
    forget_oldest(trail);

    char *known = g_hash_table_lookup(worker->trails, trail->str);
    if (known == NULL)
        g_hash_table_add(worker->trails, known = g_strdup(trail->str));
    return known;
}

const char *trail_start(struct worker *worker, const struct applied_table *table)
{
    return extend(worker, table, "");
}

static int fail_as_blind(const struct applied_table *table, struct error *error)
{
    error_set(error, ELOOP,
              "the changes of %s.%s go round a ring, through a database whose channel cannot tell "
              "an applier's changes from others",
              table->state.source_namespace, table->state.source_name);
    error->class = ERROR_FATAL;
    return error_hint(error, "replicate it one way only, and verify it. A ring needs PostgreSQL 14 "
                             "or later, and a binlog that has the apply_position_schema");
}

static int has_been_at_target(struct worker *worker, const struct applied_table *table,
                              const char *trail, struct error *error)
{
    if (worker->ops == NULL || worker->ops->is_place == NULL)
        return 0;

    g_auto(GStrv) places = g_strsplit(trail, ",", -1);
    for (char **place = places; *place != NULL; place++) {
        bool is_blind = g_str_has_suffix(*place, BLIND);
        if (is_blind)
            (*place)[strlen(*place) - strlen(BLIND)] = '\0';

        int found = worker->ops->is_place(worker->target, table->state.namespace, *place, error);
        if (found != 0)
            return found > 0 && is_blind ? fail_as_blind(table, error) : found;
    }
    return 0;
}

int trail_take(struct worker *worker, struct applied_table *table, const struct event *event,
               struct error *error)
{
    int is_echo = has_been_at_target(worker, table, event->trail, error);

    if (is_echo < 0)
        return -1;
    g_free(table->trail_before);
    table->trail_before = g_strdup(event->trail);
    table->trail = extend(worker, table, event->trail);
    table->is_echo = is_echo;
    worker->report.is_in_ring |= table->is_echo;
    return 0;
}

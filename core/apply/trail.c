#include "core/apply/trail.h"

static const char *extend(struct worker *worker, const struct applied_table *table,
                          const char *before)
{
    g_autoptr(GString) trail = g_string_new(before);
    struct log_state log;

    log_get_state(worker->job->log, &log);
    g_string_append(trail, *before != '\0' ? "," : "");
    worker->source->name_place(&log.checkpoint, table->state.source_namespace, trail);

    char *known = g_hash_table_lookup(worker->trails, trail->str);
    if (known == NULL)
        g_hash_table_add(worker->trails, known = g_strdup(trail->str));
    return known;
}

const char *trail_start(struct worker *worker, const struct applied_table *table)
{
    return extend(worker, table, "");
}

static int has_been_at_target(struct worker *worker, const struct applied_table *table,
                              const char *trail, struct error *error)
{
    g_auto(GStrv) places = g_strsplit(trail, ",", -1);
    int found = 0;

    for (char **place = places; found == 0 && worker->ops->is_place != NULL && *place != NULL;
         place++)
        found = worker->ops->is_place(worker->target, table->state.namespace, *place, error);
    return found;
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
    if (is_echo || strlen(table->trail) < TRAIL_SIZE)
        return 0;
    error_set(error, ELOOP, "a change to %s has passed through too many databases",
              event->change.schema->label);
    error_hint(error, "shorten the chain of appliers");
    error->class = ERROR_CONFLICT;
    g_clear_pointer(&table->trail_before, g_free);
    return -1;
}

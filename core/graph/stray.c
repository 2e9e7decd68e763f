#include "core/graph/stray.h"

#include "core/apply/tables.h"
#include "core/apply/trail.h"
#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/standing.h"
#include "core/tree/errand.h"
#include "core/watch/alarms.h"

#include <inttypes.h>

struct search {
    struct apply_job *job;
    uint64_t cutover_trx;
    uint64_t next_trx;
    char *table; /* the label of the one that has been changed, or NULL */
};

static bool passes_rules(struct worker *worker, struct applied_table *table,
                         const struct change *change)
{
    struct change projected;
    struct error ignored;

    if (table->projection == NULL ||
        table->projection->from->fingerprint != change->schema->fingerprint) {
        table_unbind(worker, table);
        table->projection = projection_new(worker->rules, change->schema, &ignored);
    }
    return table->projection == NULL ||
           projection_change(table->projection, change, &projected, &ignored) != 0;
}

/* Returns 1 or 0, or -1. */
static int would_apply(struct worker *worker, const struct event *event, struct error *error)
{
    const struct change *change = &event->change;
    struct applied_table *table = tables_get(worker, change->schema);

    if (!(worker->applied_ops >> change->op & 1) ||
        (change->op == OP_DDL && config_is(worker->job->config, "ddl", "ignore")))
        return 0;
    if (!trail_is_current(table, event) && trail_take(worker, table, event, error) != 0)
        return -1;
    return !table->is_echo && (change->op >= OP_TRUNCATE || passes_rules(worker, table, change));
}

/* Connects to the target only for a table that the applier has. */
static int run(struct task *task, void *data, struct error *error)
{
    struct search *search = data;
    g_autoptr(selection_t) selection = selection_new(search->job->config);
    g_autoptr(cursor_t) cursor = cursor_new(search->job->log);
    g_auto(worker_t) worker = {0};
    struct event event;
    int found = cursor_seek_trx(cursor, search->next_trx, error);

    while (found >= 0 && (found = cursor_next(cursor, &event, error)) > 0) {
        const struct schema *schema = event.change.schema;
        bool is_chosen =
            schema->name[0] != '\0' && selection_has(selection, schema->namespace, schema->name);
        if (task_check(task, error) != 0 || (is_chosen && worker.job == NULL &&
                                             worker_open(&worker, task, search->job, error) != 0))
            return -1;
        found = is_chosen ? would_apply(&worker, &event, error) : 0;
        if (found > 0) {
            search->table = g_strdup(schema->label);
            return 0;
        }
        search->next_trx += found == 0 && event.last;
    }
    return found;
}

static void note_findings(struct cutover *cutover, const struct search *search,
                          const struct error *error)
{
    g_clear_pointer(&cutover->alarm, g_free);
    cutover->unseen_trx = search->next_trx;
    cutover->is_proven = search->table != NULL;
    if (cutover->is_proven)
        cutover->alarm = g_strdup_printf("trx %" PRIu64 " has changed %s on the source",
                                         search->next_trx, search->table);
    else if (error != NULL)
        cutover->alarm = g_strdup_printf("cannot tell whether the target needs trx %" PRIu64 ": %s",
                                         search->next_trx, error->message);
}

static void finish(struct object *applier, void *data, const struct error *error)
{
    g_autofree struct search *search = data;
    struct cutover *cutover = &applier_of(applier)->cutover;

    if (cutover->trx == search->cutover_trx)
        note_findings(cutover, search, error);
    apply_job_unref(search->job);
    g_free(search->table);
}

void stray_watch(struct object *applier)
{
    static const struct errand_calls calls = {run, finish};
    struct cutover *cutover = &applier_of(applier)->cutover;
    const struct object *channel = applier_active_channel(applier);
    struct log_state log;
    struct error error;

    if (!cutover_is_done(applier) || cutover->is_proven || channel == NULL ||
        applier->is_being_removed || errands_include(applier, &calls))
        return;
    log_get_state(channel_of(channel)->log, &log);
    if (log.end.trx <= cutover->unseen_trx)
        return;

    struct search search = {applier_new_job(applier, false, &error), cutover->trx,
                            .next_trx = cutover->unseen_trx};
    if (search.job != NULL)
        errand_start(applier, NULL, &calls, g_memdup2(&search, sizeof search));
    else
        note_findings(cutover, &search, &error);
}

void stray_raise_alarm(struct object *applier)
{
    const char *text = applier_of(applier)->cutover.alarm;

    if (text != NULL)
        alarm_raise(applier, "changed_after_cutover", "%s", text);
}

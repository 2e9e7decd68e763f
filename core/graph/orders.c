#include "core/graph/orders.h"

#include "core/base/words.h"
#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/standing.h"
#include "core/model/selection.h"

#include <inttypes.h>

enum order {
    ORDER_RESTART = 1,
    ORDER_SKIP,
    ORDER_COPY
};

/* `skip` and `copy` keep to the active configs. Takes over the argument. */
static void issue(struct object *applier, enum order order, bool from_drafts, char *argument,
                  struct request *request)
{
    struct error error;
    struct plan plan;

    if (plan_make(&plan, applier, from_drafts, &error) != 0) {
        g_free(argument);
        request_finish(request, &error);
        return;
    }
    plan.options = order;
    plan.argument = argument;
    supervisor_restart_on(applier, &plan, request);
}

/* An offset inside a transaction stands for the whole of it. */
static int find_trx(struct object *channel, const struct seek_target *target, uint64_t *trx,
                    struct error *error)
{
    g_autoptr(cursor_t) cursor = cursor_new(channel_of(channel)->log);
    struct log_state log;
    struct event event;
    uint64_t offset;

    if (seek_resolve(channel, target, &offset, error) != 0)
        return -1;
    log_get_state(channel_of(channel)->log, &log);
    event.trx = log.end.trx;
    if (offset < log.end.offset &&
        (cursor_seek_offset(cursor, offset, error) != 0 || cursor_next(cursor, &event, error) < 0))
        return -1;
    *trx = event.trx;
    return 0;
}

void orders_restart_at(struct object *applier, const char *place, struct request *request)
{
    struct seek_target target;
    struct error error;
    struct object *channel = applier_drafted_channel(applier, &error);
    uint64_t trx;

    if (channel == NULL || seek_parse(place, g_get_real_time(), &target, &error) != 0 ||
        (target.kind != SEEK_TO_SNAPSHOT && find_trx(channel, &target, &trx, &error) != 0))
        request_finish(request, &error);
    else if (target.kind == SEEK_TO_SNAPSHOT)
        issue(applier, ORDER_COPY, true, NULL, request);
    else
        issue(applier, ORDER_RESTART, true, g_strdup_printf("%" PRIu64, trx), request);
}

static int check_stuck_on(const struct applier *applier, const char *text, struct error *error)
{
    uint64_t trx;

    if (applier->stuck_trx <= applier->report.position.trx) {
        error_set(error, EINVAL, "this applier is not stuck on a transaction");
        return error_hint(error, "to go on at another place, write `restart trx:N`");
    }
    if (text != NULL && words_to_number(text, &trx) && trx == applier->stuck_trx)
        return 0;
    error_set(error, EINVAL, "skip takes the transaction that the applier is stuck on");
    return error_hint(error, "write `skip %" PRIu64 "`", applier->stuck_trx);
}

void orders_skip(struct object *applier, const char *trx, struct request *request)
{
    struct error error;

    if (!supervisor_should_run(applier))
        cutover_refuse_as_stopped(applier, request);
    else if (check_stuck_on(applier_of(applier), trx, &error) != 0)
        request_finish(request, &error);
    else
        issue(applier, ORDER_SKIP, false, g_strdup(trx), request);
}

bool applier_table_is_named(const struct schema *schema, const char *name)
{
    return strcmp(name, schema->label) == 0 || strcmp(name, schema->name) == 0;
}

GPtrArray *applier_tables_named(const struct config *config, const GPtrArray *schemas,
                                const char *name, struct error *error)
{
    g_autoptr(selection_t) selection = selection_new(config);
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func(schema_unref);

    for (guint i = 0; i < schemas->len; i++) {
        struct schema *schema = schemas->pdata[i];
        if (!selection_has(selection, schema->namespace, schema->name))
            continue;
        g_ptr_array_add(labels, schema->label);
        if (name == NULL || applier_table_is_named(schema, name))
            g_ptr_array_add(named, schema_ref(schema));
    }
    if (name == NULL || named->len == 1)
        return g_steal_pointer(&named);
    if (named->len == 0) {
        words_unknown("table", name, labels, error);
    } else {
        error_set(error, EINVAL, "%u schemas have a table %s", named->len, name);
        error_hint(error, "write it as %s", ((struct schema *)named->pdata[0])->label);
    }
    return NULL;
}

void orders_copy(struct object *applier, const char *table, struct request *request)
{
    struct object *channel = applier_active_channel(applier);
    struct error error;

    if (!supervisor_should_run(applier) || channel == NULL) {
        cutover_refuse_as_stopped(applier, request);
        return;
    }

    g_autoptr(config_ref_t) source = channel_source(channel, &error);
    g_autoptr(GPtrArray) named =
        source != NULL && connector_check_snapshots(source, "a copy", &error) == 0
            ? applier_tables_named(applier->active, channel_of(channel)->tables, table, &error)
            : NULL;
    if (named != NULL)
        issue(applier, ORDER_COPY, false, g_strdup(table), request);
    else
        request_finish(request, &error);
}

int orders_give(const struct plan *plan, struct apply_job *job, struct error *error)
{
    if (plan->options == ORDER_RESTART)
        words_to_number(plan->argument, &job->restart_trx);
    if (plan->options == ORDER_SKIP)
        words_to_number(plan->argument, &job->skip_trx);
    if (plan->options != ORDER_COPY)
        return 0;
    if (connector_check_snapshots(job->source, "a copy", error) != 0)
        return -1;
    job->copy_again = applier_tables_named(plan->config, job->tables, plan->argument, error);
    return job->copy_again != NULL ? 0 : -1;
}

#include "core/apply/place.h"

#include "core/apply/batch.h"
#include "core/apply/delivery.h"
#include "core/apply/newcomer.h"
#include "core/apply/replay.h"
#include "core/apply/resolver.h"
#include "core/apply/retelling.h"
#include "core/apply/tables.h"
#include "core/apply/until.h"

#include <inttypes.h>

static int refuse_position(const struct worker *worker, struct error *error)
{
    const struct apply_position *position = &worker->report.position;

    error_set(error, ESTALE,
              "the target's position row for source_id %s says trx %" PRIu64
              " at %s, which is not in this channel's log",
              worker->job->source_id, position->trx,
              position->internal_id[0] != '\0' ? position->internal_id : "no position");
    return error_hint(error, "the channel was made anew, or restored from a backup: choose another "
                             "source_id, with `copy = replace`");
}

/* For a transaction that the log has, or the last one before those. */
static int find_internal_id(struct worker *worker, struct apply_position *position,
                            struct error *error)
{
    struct log_state log;
    struct event event;

    log_get_state(worker->job->log, &log);
    event.position = log.first.last_position;
    if (position->trx + 1 != log.first.trx &&
        (cursor_seek_trx(worker->cursor, position->trx, error) != 0 ||
         cursor_next(worker->cursor, &event, error) < 0))
        return -1;
    g_strlcpy(position->internal_id, event.position, sizeof position->internal_id);
    return 0;
}

/* Numbers repeat in a recreated or restored log, so the row's position must be found there too. */
static int check_position(struct worker *worker, struct error *error)
{
    const struct apply_position *position = &worker->report.position;
    struct log_state log;

    log_get_state(worker->job->log, &log);
    if (position->trx >= log.end.trx)
        return refuse_position(worker, error);
    if (position->trx + 1 < log.first.trx) {
        cursor_fail_as_trimmed(&log.first, error);
        error_wrap(error, "the target is at trx %" PRIu64, position->trx);
        return error_hint(error, "copy again: delete its %s, set `copy = replace`, and restart",
                          worker->delivery->position_noun);
    }
    if (position->internal_id[0] == '\0')
        return 0;

    struct apply_position logged = {.trx = position->trx};
    if (find_internal_id(worker, &logged, error) != 0)
        return -1;
    return strcmp(logged.internal_id, position->internal_id) == 0 ? 0
                                                                  : refuse_position(worker, error);
}

/* A copy will hold everything that is in the log by now. */
static void choose_position(struct worker *worker)
{
    struct apply_position *position = &worker->report.position;
    struct log_state log;

    log_get_state(worker->job->log, &log);
    const struct mark *start = worker_copies(worker) ? &log.end : &log.first;
    position->trx = start->trx - 1;
    g_strlcpy(position->internal_id, start->last_position, sizeof position->internal_id);
}

static void expect_arrival(struct worker *worker, uint64_t trx)
{
    if (trx > worker->report.position.trx &&
        (worker->next_arrival == 0 || trx < worker->next_arrival))
        worker->next_arrival = trx;
}

void place_consider(struct worker *worker, const GPtrArray *schemas)
{
    worker->next_arrival = 0;
    for (guint i = 0; worker_has_snapshots(worker) && i < schemas->len; i++) {
        struct applied_table *table = tables_get(worker, schemas->pdata[i]);
        if (newcomer_is_awaited(worker, table)) {
            expect_arrival(worker, newcomer_arrival(worker, table));
            continue;
        }
        if (table->latest == NULL)
            table_note_schema(table, table->state.schema != NULL ? table->state.schema
                                                                 : schemas->pdata[i]);
        if (table->is_selected && !table->is_aside && !table_is_followed(worker, table))
            table_want_copy(worker, table,
                            newcomer_arrival(worker, table) != 0 ? table->latest
                                                                 : schemas->pdata[i]);
    }
}

static bool will_move(const struct worker *worker)
{
    return !worker->report.is_ready && worker->job->restart_trx != 0;
}

/* Returns 1 if there is a position row; 0; or -1. `states` keeps those that are of no more use. */
static int load(struct worker *worker, GArray *states, struct error *error)
{
    batch_clear(worker->batch);
    resolver_forget(worker->resolver);
    tables_forget_all(worker);
    worker->is_positioned = false;
    worker->row_by_row_until = worker->resolves_until = worker->suspect_trx = 0;
    g_array_set_clear_func(states, copy_state_clear);

    int found = worker->delivery->load(worker, states, error);
    tables_take_states(worker, states);
    if (found == 0)
        choose_position(worker);
    worker->first_trx =
        will_move(worker) ? worker->job->restart_trx : worker->report.position.trx + 1;
    return found >= 0 && newcomers_load(worker, error) == 0 ? found : -1;
}

static int check_names(const struct worker *worker, const GPtrArray *schemas, struct error *error)
{
    if (selection_check_captured(worker->selection, schemas, worker_has_snapshots(worker), error) !=
        0)
        return -1;
    return rules_check_tables(worker->rules, schemas, error);
}

static bool is_ordered_again(const struct apply_job *job, const struct schema *schema)
{
    for (guint i = 0; job->copy_again != NULL && i < job->copy_again->len; i++) {
        if (((struct schema *)job->copy_again->pdata[i])->table_id == schema->table_id)
            return true;
    }
    return false;
}

static bool will_copy(struct worker *worker, const GPtrArray *schemas)
{
    for (guint i = 0; worker_copies(worker) && i < schemas->len; i++) {
        const struct applied_table *table = tables_get(worker, schemas->pdata[i]);
        if (table->is_selected && !table_is_followed(worker, table) &&
            !newcomer_is_awaited(worker, table))
            return true;
    }
    return worker->job->copy_again != NULL;
}

/* Goes on after a failure that is about one table. Returns -1 after any other. */
static int check_tables(struct worker *worker, const GPtrArray *schemas, struct precheck *precheck,
                        struct error *error)
{
    unsigned existing = 0;

    if (check_names(worker, schemas, error) != 0)
        precheck_fail(precheck, error);
    if ((will_copy(worker, schemas) && until_check_copy(worker->job, error) != 0) ||
        retelling_check(worker, schemas, error) != 0)
        precheck_fail(precheck, error);
    for (guint i = 0; i < schemas->len; i++) {
        struct applied_table *table = tables_get(worker, schemas->pdata[i]);
        if (!table->is_selected || newcomer_is_awaited(worker, table) ||
            is_ordered_again(worker->job, schemas->pdata[i]))
            continue;

        int is_there =
            worker->delivery->check_table(worker, table, schemas->pdata[i], precheck, error);
        struct error lost;
        if (is_there < 0 && worker->delivery->rollback(worker, &lost) != 0)
            return -1;
        if (is_there < 0)
            precheck_fail(precheck, error);
        existing += is_there > 0;
    }
    precheck_pass(precheck, "%u %ss of the target can take the source's rows", existing,
                  worker->delivery->holder_noun);
    return 0;
}

void apply_job_check(struct task *task, struct apply_job *job, struct precheck *precheck)
{
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(struct copy_state));
    g_auto(worker_t) worker;
    struct error error;

    job->only_checks = true;

    int found = worker_open(&worker, task, job, &error) == 0 ? load(&worker, states, &error) : -1;
    if (found >= 0)
        precheck_pass(precheck, "the position %s can be used", worker.delivery->holder_noun);
    if (found > 0 && check_position(&worker, &error) != 0)
        precheck_fail(precheck, &error);
    if (found < 0 || check_tables(&worker, job->tables, precheck, &error) != 0)
        precheck_fail(precheck, &error);
}

static int check_start(struct worker *worker, const GPtrArray *schemas, struct error *error)
{
    g_autoptr(precheck_t) precheck = precheck_new();

    if (check_tables(worker, schemas, precheck, error) != 0)
        return -1;
    if (precheck->failures == 0)
        return 0;
    *error = precheck->first_failure;
    error->class = ERROR_FATAL;
    return -1;
}

static int move_position(struct worker *worker, uint64_t next_trx, struct error *error)
{
    struct apply_position moved = worker->report.position;

    moved.trx = next_trx - 1;
    if (find_internal_id(worker, &moved, error) != 0 ||
        worker->delivery->move(worker, &moved, error) != 0)
        return -1;
    worker->report.position = moved;
    return 0;
}

static int skip(struct worker *worker, uint64_t trx, struct error *error)
{
    uint64_t next = worker->report.position.trx + 1;

    if (trx == next)
        return worker->delivery->skip(worker, error);
    error_set(error, EINVAL, "the next transaction to apply is %" PRIu64 ", not %" PRIu64, next,
              trx);
    return error_hint(error, "see stuck_trx in status");
}

static int carry_out_orders(struct worker *worker, struct error *error)
{
    const struct apply_job *job = worker->job;

    if ((job->restart_trx != 0 && move_position(worker, job->restart_trx, error) != 0) ||
        (job->skip_trx != 0 && skip(worker, job->skip_trx, error) != 0))
        return -1;
    for (guint i = 0; job->copy_again != NULL && i < job->copy_again->len; i++) {
        struct applied_table *table = tables_get(worker, job->copy_again->pdata[i]);
        if (table->is_selected && table_make_pending(worker, table, error) != 0)
            return -1;
    }
    return 0;
}

/* The channel no longer lists one that has been dropped meanwhile, and a copy finds that out. */
static void want_pending(struct worker *worker)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);

    for (GList *each = tables; each != NULL; each = each->next) {
        struct applied_table *table = each->data;
        if (!table->state.is_pending || !table_is_ours(worker, table))
            continue;

        g_autoptr(schema_ref_t) name = table_source_name(table, "");
        if (apply_job_captures(worker->job, name))
            table_want_copy(worker, table, name);
    }
}

int place_find(struct worker *worker, const GPtrArray *schemas, struct error *error)
{
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(struct copy_state));
    const struct apply_job *job = worker->job;
    bool is_first = !worker->report.is_ready;
    bool checks = is_first && job->is_attended && job->skip_trx == 0;
    int found = load(worker, states, error);

    if (found < 0 || (found > 0 && !will_move(worker) && check_position(worker, error) != 0) ||
        replay_resume(worker, error) != 0 || (checks && check_start(worker, schemas, error) != 0) ||
        (found == 0 && worker->delivery->create(worker, error) != 0) ||
        tables_drop_states(worker, states, error) != 0 ||
        (is_first && carry_out_orders(worker, error) != 0))
        return -1;
    place_consider(worker, schemas);
    if (worker_has_snapshots(worker))
        want_pending(worker);
    worker->report.is_ready = true;
    return 0;
}

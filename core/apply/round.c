#include "core/apply/round.h"

#include "core/apply/cascade.h"
#include "core/apply/difference.h"
#include "core/apply/follow.h"
#include "core/apply/newcomer.h"
#include "core/apply/refusal.h"
#include "core/apply/resolver.h"
#include "core/apply/scope.h"
#include "core/apply/tables.h"
#include "core/apply/trail.h"
#include "core/model/gap.h"

enum {
    BATCH_BYTES = 6 << 20,
    LONGEST_ROUND_US = G_USEC_PER_SEC
};

void round_clear(struct round *round)
{
    g_clear_pointer(&round->cascades, cascades_free);
    g_clear_pointer(&round->wider, schema_unref);
}

static size_t held_bytes(const struct worker *worker)
{
    return batch_size(worker->batch) + resolver_size(worker->resolver);
}

bool round_is_nearly_full(const struct round *round)
{
    return round->is_full || held_bytes(round->worker) >= BATCH_BYTES / 4 * 3 ||
           (round->began_at != 0 && g_get_monotonic_time() - round->began_at >= LONGEST_ROUND_US);
}

bool round_is_empty(const struct round *round)
{
    return round->began_at == 0 && held_bytes(round->worker) == 0;
}

static int begin(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (round->began_at != 0)
        return 0;
    if (ledger_begin(worker->ledger, worker->report.position.trx, error) != 0)
        return -1;
    round->began_at = g_get_monotonic_time();
    return 0;
}

static int flush(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (begin(round, error) != 0 ||
        (round->resolves && resolver_flush(worker->resolver, &round->failure, error) != 0) ||
        batch_flush(worker->batch, worker, &round->failure, error) != 0)
        return -1;
    return cascades_are_pending(round->cascades) ? cascades_carry_out(round->cascades, error) : 0;
}

static bool is_reached_by(void *cascades, const struct applied_table *table)
{
    return cascades_concern(cascades, table);
}

/* The target's foreign keys do not act, so the changes of other tables can wait. */
static int flush_cascades(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (round->resolves || round->is_row_by_row || worker->has_triggers)
        return flush(round, error);
    if (begin(round, error) != 0 || batch_flush_some(worker->batch, worker, is_reached_by,
                                                     round->cascades, &round->failure, error) != 0)
        return -1;
    return cascades_carry_out(round->cascades, error);
}

static int flush_table(struct round *round, struct error *error)
{
    return round->table->net_changes != NULL || resolver_size(round->worker->resolver) > 0
               ? flush(round, error)
               : 0;
}

static int blame(struct round *round, const struct event *event)
{
    round->failure = (struct batch_failure){round->table, event->trx};
    return -1;
}

static int take_gap(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;

    if (round_is_void(round) && !worker_copies(worker))
        return 0;
    if (worker_copies_again(worker)) {
        table_want_copy(worker, round->table, event->change.schema);
        return 0;
    }
    refuse_gap(worker, event, error);
    return blame(round, event);
}

/* Without a source to ask, a ddl event may be the first to tell of a table. */
static bool announces(const struct worker *worker, const struct change *ddl)
{
    return !worker_has_snapshots(worker) && ddl->schema->columns->len > 0;
}

static int take_ddl(struct round *round, const struct event *event, struct error *error)
{
    const struct schema *schema = event->change.schema;

    if (round_is_void(round) || newcomer_comes_with(round->worker, round->table, event) ||
        (announces(round->worker, &event->change) && event->change.sql.data == NULL &&
         round->table->state.schema != NULL &&
         difference_is_none(round->table->state.schema, schema)))
        return 0;
    if (!config_is(round->worker->job->config, "ddl", "stop"))
        return schema->columns->len > 0 ||
                       follow_check_drop(round->worker, round->table, error) == 0
                   ? 0
                   : blame(round, event);
    refuse_ddl(event, error);
    return blame(round, event);
}

/* What the batch holds of the table was made for its former binding, and goes first. So does
 * everything that was netted before a table with triggers came to light. */
static int bind(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    struct applied_table *table = round->table;
    bool had_triggers = worker->has_triggers;

    if (table_is_bound_to(table, event->change.schema))
        return 0;
    if (flush_table(round, error) != 0)
        return -1;
    if (table_bind(worker, table, event->change.schema, error) != 0)
        return blame(round, event);
    return worker->has_triggers && !had_triggers ? flush(round, error) : 0;
}

static void note_delete(struct round *round, const struct event *event)
{
    bool is_alone = round->deleting_trx != event->trx || round->deleted_from == round->table;

    round->deleting_trx = event->trx;
    round->deleted_from = is_alone ? round->table : NULL;
}

/* A DELETE that joins a parent to its children may log a child that the cascade has just removed.
 * That is looked into only by a round that takes care anyway, as after a failure. */
static bool may_be_gone(const struct round *round, const struct change *change)
{
    return (round->is_row_by_row || round->resolves) && change->op == OP_DELETE &&
           round->deleted_from == NULL && schema_goes_with_parent(change->schema);
}

static int add_change(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    struct applied_table *table = round->table;
    struct event projected = *event;
    int passes = projection_change(table->projection, &event->change, &projected.change, error);
    bool in_order = round->is_row_by_row || worker->has_triggers || table->keeps_order;

    if (passes < 0 || (passes > 0 && projected.change.after.data != NULL &&
                       table_check_values(table, projected.change.after, error) != 0))
        return blame(round, event);
    if (passes > 0 && may_be_gone(round, &event->change))
        passes = PASSES_TENTATIVELY;
    if (passes == PASSES_TENTATIVELY && !round->resolves && flush(round, error) != 0)
        return -1;
    round->resolves |= passes == PASSES_TENTATIVELY;
    if (passes == PASSES_TENTATIVELY)
        resolver_add_tentative(worker->resolver, table, &projected, in_order);
    else if (passes > 0 && round->resolves)
        resolver_add(worker->resolver, table, &projected, in_order);
    else if (passes > 0)
        batch_add(worker->batch, table, &projected, in_order);
    return 0;
}

static int erase_rows(struct round *round, const struct event *event, struct error *error)
{
    struct erasure erasure = gap_erasure(&event->change);
    g_autofree char *column = g_strndup(erasure.column.data, erasure.column.length);
    int place = projection_plain_column(round->table->projection, column);

    return place >= 0
               ? table_erase_own(round->worker, round->table, (size_t)place, erasure.value, error)
               : refuse_gap(round->worker, event, error);
}

static int truncate_table(struct round *round, const struct event *event, struct error *error)
{
    if (flush(round, error) != 0)
        return -1;
    if ((event->change.op == OP_GAP
             ? erase_rows(round, event, error)
             : table_empty_own(round->worker, round->table, round->table->trail, error)) == 0)
        return 0;
    error_wrap(error, "cannot truncate %s", event->change.schema->label);
    return blame(round, event);
}

static void count_table(struct round *round)
{
    struct worker *worker = round->worker;

    worker->rounds += round->tables++ == 0;
    round->table->round = worker->rounds;
    round->is_full |= worker->ops->most_tables != NULL &&
                      round->tables >= worker->ops->most_tables(worker->target);
}

static int apply_change(struct round *round, const struct event *event, struct error *error)
{
    struct applied_table *table = round->table;

    if (round->tables == 0 || table->round != round->worker->rounds)
        count_table(round);
    if (bind(round, event, error) != 0)
        return -1;
    if (!table->bound->exists) {
        table_want_copy(round->worker, table, event->change.schema);
        return 0;
    }
    return event->change.op >= OP_TRUNCATE ? truncate_table(round, event, error)
                                           : add_change(round, event, error);
}

static void skip_event(struct round *round, const struct event *event)
{
    struct worker *worker = round->worker;

    if (event->change.op == OP_GAP && worker_copies_again(worker))
        g_ptr_array_add(round->skipped_gaps, round->table);
    if (event->change.op < OP_GAP && !round->table->is_echo)
        resolver_note_skipped(worker->resolver, event);
}

static bool is_passed_over(const struct round *round, const struct event *event)
{
    return round->catches_up ? !table_is_owed(round->table, event->trx) : round->table->is_aside;
}

static int apply_event(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    const struct change *change = &event->change;
    struct applied_table *table = round->table;
    enum op op = gap_cause_of(change) == GAP_ERASURE ? OP_TRUNCATE : change->op;

    if (!table->is_selected || is_passed_over(round, event) ||
        table_copy_holds(worker, table, event))
        return 0;
    /* A channel logs the DDL even of tables that it has ceased to capture. */
    if (change->op == OP_DDL && !apply_job_captures(worker->job, change->schema))
        return 0;
    if (!trail_is_current(table, event) &&
        (flush_table(round, error) != 0 ||
         (trail_take(worker, table, event, error) != 0 && blame(round, event) != 0)))
        return -1;
    if (!table_is_followed(worker, table)) {
        if ((change->op != OP_DDL || table_is_ours(worker, table) ||
             newcomer_comes_with(worker, table, event) || announces(worker, change)) &&
            !table->is_echo)
            table_want_copy(worker, table, change->schema);
        return 0;
    }
    if (change->op == OP_DDL)
        follow_note(worker, table, change, table->is_echo || round->skips);
    if (round->skips)
        skip_event(round, event);
    if (round->skips || table->is_echo || !(worker->applied_ops >> op & 1))
        return 0;
    if (op == OP_GAP)
        return take_gap(round, event, error);
    if (change->op == OP_DDL && take_ddl(round, event, error) != 0)
        return -1;
    if (round_is_void(round) || (change->op == OP_DDL && change->schema->columns->len == 0))
        return 0;
    if (follow_is_due(worker, table, change->schema)) {
        round->to_widen = table;
        round->wider = schema_ref(change->schema);
        round->is_ddl = change->op == OP_DDL;
        return 0;
    }
    return change->op == OP_DDL ? 0 : apply_change(round, event, error);
}

/* A parent's change sets off its cascades whether or not the parent itself is applied. */
static bool sets_off_cascade(const struct round *round, const struct event *event)
{
    return event->change.schema->cascades->len > 0 && !round_is_void(round) && !round->skips &&
           (round->worker->applied_ops >> event->change.op & 1) &&
           change_sets_off_cascade(&event->change);
}

int round_take(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    const struct schema *schema = event->change.schema;

    if (cascades_are_pending(round->cascades) && !cascades_can_join(round->cascades, event) &&
        flush_cascades(round, error) != 0)
        return -1;
    if (!round_is_void(round) && cascades_must_finish(round->cascades, &event->change) &&
        round_finish(round, error) != 0)
        return -1;
    if (round->table == NULL || round->table_id != schema->table_id) {
        round->table_id = schema->table_id;
        round->table = tables_get(worker, schema);
    }
    if (round->table->latest != schema && (!round->catches_up || !is_passed_over(round, event)))
        table_note_schema(round->table, schema);
    if (event->change.op == OP_DELETE)
        note_delete(round, event);
    if (apply_event(round, event, error) != 0)
        return -1;
    if (sets_off_cascade(round, event)) {
        round->cascades =
            round->cascades != NULL ? round->cascades : cascades_new(worker, round->catches_up);
        cascades_add(round->cascades, event);
    }
    if (event->last && cascades_are_pending(round->cascades) && flush_cascades(round, error) != 0)
        return -1;
    if (held_bytes(worker) < BATCH_BYTES)
        return 0;
    round->is_full = true;
    worker_report(worker);
    return flush(round, error);
}

int round_finish(struct round *round, struct error *error)
{
    if (flush(round, error) != 0)
        return -1;
    return round->cascades != NULL ? cascades_finish(round->cascades, error) : 0;
}

int round_undo(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    batch_clear(worker->batch);
    resolver_forget(worker->resolver);
    follow_forget(worker);
    worker->is_positioned = false;
    if (round->began_at == 0)
        return 0;
    round->began_at = 0;
    return worker->ops->rollback(worker->target, error);
}

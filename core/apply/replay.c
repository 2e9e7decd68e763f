#include "core/apply/replay.h"

#include "core/apply/batch.h"
#include "core/apply/cascade.h"
#include "core/apply/tables.h"

#include <inttypes.h>

enum {
    BATCH_BYTES = 6 << 20,
    ROUND_EVENTS = 200000,
    LOOK_AHEAD_EVENTS = 1000000
};

struct round {
    struct worker *worker;
    bool is_row_by_row;
    bool has_begun;
    bool is_full;
    uint64_t events;
    uint64_t trx; /* the latest that was read, perhaps in part */
    struct apply_position reached;
    struct batch_failure failure;
    struct cascades *cascades; /* NULL until one is set off */

    uint64_t table_id; /* of the latest event */
    struct applied_table *table;
};

static int flush(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (!round->has_begun && ledger_begin(worker->ledger, worker->report.position.trx, error) != 0)
        return -1;
    round->has_begun = true;
    if (batch_flush(worker->batch, worker, &round->failure, error) != 0)
        return -1;
    return cascades_are_pending(round->cascades) ? cascades_carry_out(round->cascades, error) : 0;
}

static int blame(struct round *round, const struct event *event)
{
    round->failure = (struct batch_failure){round->table, event->trx};
    return -1;
}

static int refuse_gap(struct round *round, const struct event *event, struct error *error)
{
    error_set(error, ENOTRECOVERABLE, "%s has changed in ways that the log does not hold",
              event->change.schema->label);
    error_hint(error, "set `copy = replace` and restart, to copy it again; or exclude it");
    error->class = ERROR_CONFLICT;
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
    if (table->net_changes != NULL && flush(round, error) != 0)
        return -1;
    if (table_bind(worker, table, event->change.schema, error) != 0)
        return blame(round, event);
    return worker->has_triggers && !had_triggers ? flush(round, error) : 0;
}

static int add_change(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    struct applied_table *table = round->table;
    struct event projected = *event;
    int passes = projection_change(table->projection, &event->change, &projected.change, error);

    if (passes < 0 || (passes > 0 && projected.change.after.data != NULL &&
                       table_check_values(table, projected.change.after, error) != 0))
        return blame(round, event);
    if (passes > 0)
        batch_add(worker->batch, table, &projected,
                  round->is_row_by_row || worker->has_triggers || table->keeps_order);
    return 0;
}

static int apply_event(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    const struct change *change = &event->change;
    struct applied_table *table = round->table;

    if (!table->is_selected || change->op == OP_DDL || table_copy_holds(worker, table, event))
        return 0;
    if (change->op == OP_GAP && !worker_copies(worker))
        return worker->to_copy->len > 0 ? 0 : refuse_gap(round, event, error);
    if (change->op == OP_GAP || !table_is_followed(worker, table))
        table_want_copy(worker, table, change->schema);
    if (worker->to_copy->len > 0)
        return 0;

    if (bind(round, event, error) != 0)
        return -1;
    if (!table->bound->exists) {
        table_want_copy(worker, table, change->schema);
        return 0;
    }
    if (change->op == OP_TRUNCATE) {
        if (flush(round, error) != 0)
            return -1;
        if (ledger_empty_table(worker->ledger, table->bound, error) == 0)
            return 0;
        error_wrap(error, "cannot truncate %s", change->schema->label);
        return blame(round, event);
    }
    return add_change(round, event, error);
}

/* A parent's change sets off its cascades whether or not the parent itself is applied. */
static int take_event(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    const struct schema *schema = event->change.schema;

    if (cascades_are_pending(round->cascades) && !cascades_can_join(round->cascades, event) &&
        flush(round, error) != 0)
        return -1;
    if (round->table == NULL || round->table_id != schema->table_id) {
        round->table_id = schema->table_id;
        round->table = tables_get(worker, schema);
    }
    if (round->table->latest != schema)
        table_note_schema(round->table, schema);
    if (apply_event(round, event, error) != 0)
        return -1;
    if (schema->cascades->len > 0 && worker->to_copy->len == 0 &&
        change_sets_off_cascade(&event->change)) {
        round->cascades = round->cascades != NULL ? round->cascades : cascades_new(worker);
        cascades_add(round->cascades, event);
    }
    if (batch_size(worker->batch) < BATCH_BYTES)
        return 0;
    round->is_full = true;
    worker_report(worker);
    return flush(round, error);
}

static int read_events(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;
    struct event event;
    int found;

    while ((found = cursor_next(worker->cursor, &event, error)) > 0) {
        round->trx = event.trx;
        round->is_full |= ++round->events >= ROUND_EVENTS;
        if (take_event(round, &event, error) != 0)
            return -1;
        if (!event.last)
            continue;
        round->reached.trx = event.trx;
        g_strlcpy(round->reached.internal_id, event.position, sizeof round->reached.internal_id);
        if (round->is_full || event.trx == worker->row_by_row_until ||
            batch_size(worker->batch) >= BATCH_BYTES / 4 * 3)
            break;
    }
    return found < 0 ? -1 : 0;
}

static int undo(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    batch_clear(worker->batch);
    worker->is_positioned = false;
    return round->has_begun ? worker->ops->rollback(worker->target, error) : 0;
}

static int play(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (!worker->is_positioned &&
        cursor_seek_trx(worker->cursor, worker->report.position.trx + 1, error) != 0)
        return -1;
    worker->is_positioned = true;
    if (read_events(round, error) != 0)
        return -1;
    if (round->events == 0)
        return 0;
    if (worker->to_copy->len == 0 &&
        (flush(round, error) != 0 ||
         (round->cascades != NULL && cascades_finish(round->cascades, error) != 0)))
        return -1;
    if (worker->to_copy->len > 0)
        return undo(round, error) == 0 ? 1 : -1;
    if (ledger_commit(worker->ledger, &round->reached, error) != 0)
        return -1;
    worker->report.position = round->reached;
    worker->report.is_healthy = true;
    return 1;
}

/* A change that does not fit may follow from something that the channel noticed only later. */
static bool copy_if_gap_follows(struct worker *worker, struct applied_table *table)
{
    struct error ignored;
    struct event event;

    if (table == NULL || !worker_copies(worker) ||
        cursor_seek_trx(worker->cursor, worker->report.position.trx + 1, &ignored) != 0)
        return false;
    for (int i = 0; i < LOOK_AHEAD_EVENTS && cursor_next(worker->cursor, &event, &ignored) > 0;
         i++) {
        if (event.change.op == OP_GAP && tables_get(worker, event.change.schema) == table &&
            !table_copy_holds(worker, table, &event)) {
            table_want_copy(worker, table, event.change.schema);
            return true;
        }
    }
    return false;
}

int replay_advance(struct worker *worker, struct error *error)
{
    uint64_t next_trx = worker->report.position.trx + 1;
    struct round round = {.worker = worker,
                          .is_row_by_row = next_trx <= worker->row_by_row_until,
                          .reached = worker->report.position};
    int result = play(&round, error);

    cascades_free(round.cascades);
    if (result >= 0 || error->class != ERROR_CONFLICT)
        return result;

    struct error conflict = *error;
    if (undo(&round, error) != 0)
        return -1;
    if (!round.is_row_by_row) {
        if (round.failure.table != NULL)
            round.failure.table->keeps_order = true;
        worker->row_by_row_until = round.trx;
        return 1;
    }

    /* A failure with no row to blame, as at the commit, is narrowed down by halves. */
    if (round.failure.trx > next_trx || (round.failure.trx == 0 && round.trx > next_trx)) {
        worker->row_by_row_until =
            round.failure.trx != 0 ? round.failure.trx - 1 : next_trx + (round.trx - next_trx) / 2;
        return 1;
    }
    if (copy_if_gap_follows(worker, round.failure.table))
        return 1;

    struct event first;
    bool is_found = cursor_seek_trx(worker->cursor, next_trx, error) == 0 &&
                    cursor_next(worker->cursor, &first, error) > 0;
    worker->report.stuck_trx = next_trx;
    *error = conflict;
    error->class = ERROR_FATAL;
    return error_wrap(error, "stuck on trx %" PRIu64 " at %s", next_trx,
                      is_found ? first.position : "an unknown position");
}

#include "core/apply/replay.h"

#include "core/apply/debt.h"
#include "core/apply/follow.h"
#include "core/apply/laggards.h"
#include "core/apply/resolver.h"
#include "core/apply/round.h"
#include "core/apply/tables.h"
#include "core/apply/until.h"

#include <inttypes.h>

enum {
    ROUND_EVENTS = 200000,
    LOOK_AHEAD_EVENTS = 1000000
};

/* Returns 1 if the round must end before the transaction that this event begins; 0; or -1. */
static int ends_before(struct round *round, const struct event *event, struct error *error)
{
    struct worker *worker = round->worker;
    const char *held_at = worker->hold.point;

    if (until_is_passed_by(worker, event))
        return round->events > 0 || until_reach(worker, event, error) == 0 ? 1 : -1;
    if (*held_at != '\0' && worker->source->compare_positions(event->position, held_at) >= 0)
        return 1;
    /* DDL mostly needs the target outside a transaction. */
    return round->events > 0 &&
           (event->trx == worker->cut_before ||
            (event->change.op == OP_DDL && event->change.schema->name[0] != '\0' &&
             tables_get(worker, event->change.schema)->is_selected));
}

/* Returns 1 if a transaction that was begun turns out to lie beyond `until`; 0; or -1. */
static int read_events(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;
    struct event event;
    int found;

    while ((found = cursor_next(worker->cursor, &event, error)) > 0) {
        int ends = event.trx != round->trx ? ends_before(round, &event, error) : 0;
        if (ends != 0) {
            cursor_put_back(worker->cursor);
            return MIN(ends, 0);
        }
        if (until_is_passed_by(worker, &event)) {
            worker->until_trx = event.trx;
            return 1;
        }
        round->trx = event.trx;
        round->is_full |= ++round->events >= ROUND_EVENTS;
        if (round_take(round, &event, error) != 0)
            return -1;
        if (!event.last)
            continue;
        round->reached.trx = event.trx;
        g_strlcpy(round->reached.internal_id, event.position, sizeof round->reached.internal_id);
        if (round_is_nearly_full(round) || event.trx == worker->row_by_row_until ||
            round_is_void(round) || round->skips || worker->unsettled->len > 0)
            break;
    }
    return MIN(found, 0);
}

/* What precedes the transaction that has made it void is applied first, so that the applier gets on
 * however often a copy is wanted. A gap in that transaction makes widening needless. */
static int give_way(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (round_undo(round, error) != 0)
        return -1;
    if (round->trx > worker->report.position.trx + 1) {
        worker->cut_before = round->trx;
        tables_forget_wishes(worker);
        worker->awaits_aside = false;
        return 1;
    }
    if (worker->to_copy->len > 0 || worker->awaits_aside)
        return 1;
    round->failure = (struct batch_failure){round->to_widen, round->trx};
    return follow_widen(worker, round->to_widen, round->wider, round->is_ddl, error) == 0 ? 1 : -1;
}

static int commit(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (follow_record(worker, error) != 0 || resolver_publish(worker->resolver, error) != 0 ||
        ledger_commit(worker->ledger, &round->reached, error) != 0)
        return -1;
    worker->report.position = round->reached;
    worker_note_health(worker);
    return 0;
}

static int play(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;

    if (!worker->is_positioned &&
        cursor_seek_trx(worker->cursor, worker->report.position.trx + 1, error) != 0)
        return -1;
    worker->is_positioned = true;

    int is_cut = read_events(round, error);
    if (is_cut < 0 || round->events == 0)
        return MIN(is_cut, 0);
    if (is_cut)
        return round_undo(round, error) == 0 ? 1 : -1;
    if (round_is_void(round))
        return give_way(round, error);
    /* Without rows to wait for, tables are narrowed first, so that a refusal can be skipped. */
    if (round_is_empty(round) && follow_settle(worker, error) != 0) {
        round->failure.trx = round->trx;
        return -1;
    }
    if (round_finish(round, error) != 0)
        return -1;
    if (round_is_void(round))
        return round_undo(round, error) == 0 ? 1 : -1;
    return commit(round, error) == 0 ? 1 : -1;
}

/* A change that does not fit may follow from something that the channel noticed only later. */
static bool copy_if_gap_follows(struct worker *worker, struct applied_table *table)
{
    struct error ignored;
    struct event event;

    if (table == NULL || !worker_copies_again(worker) || worker->job->has_until ||
        config_is(worker->job->config, "ddl", "stop") ||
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

/* A survey notices that a NOT NULL has been lifted only after the first nulls. If the target
 * refuses, the row's own error is the one to show. */
static void relax_if_ddl_follows(struct worker *worker, struct applied_table *table)
{
    struct error ignored;
    struct event event;

    if (table == NULL || !follow_alters(worker) ||
        cursor_seek_trx(worker->cursor, worker->report.position.trx + 1, &ignored) != 0)
        return;
    for (int i = 0; i < LOOK_AHEAD_EVENTS && cursor_next(worker->cursor, &event, &ignored) > 0;
         i++) {
        const struct schema *schema = event.change.schema;
        if (event.change.op != OP_DDL || event.change.sql.data != NULL ||
            schema->columns->len == 0 || tables_get(worker, schema) != table)
            continue;
        if (follow_relax(worker, table, schema, &ignored) != 0)
            worker->ops->rollback(worker->target, &ignored);
        return;
    }
}

int replay_get_stuck(struct worker *worker, uint64_t trx, const struct error *conflict,
                     struct error *error)
{
    struct event first;
    bool is_found = cursor_seek_trx(worker->cursor, trx, error) == 0 &&
                    cursor_next(worker->cursor, &first, error) > 0;

    worker->report.stuck_trx = trx;
    *error = *conflict;
    error->class = ERROR_FATAL;
    return error_wrap(error, "stuck on trx %" PRIu64 " at %s", trx,
                      is_found ? first.position : "an unknown position");
}

/* A round that the target refuses is tried again with more care: with a look at the target's rows
 * if conflicts are to be settled, then row by row, and then only up to the row's transaction. */
static int recover(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;
    uint64_t next_trx = worker->report.position.trx + 1;
    uint64_t blamed = round->failure.trx;
    bool is_next = blamed != 0 ? blamed == next_trx : round->trx == next_trx;
    struct error conflict = *error;

    if (round->is_row_by_row && is_next)
        resolver_publish_stuck(worker->resolver, next_trx);
    if (round_undo(round, error) != 0)
        return -1;
    if (!round->is_row_by_row && conflict.code == EINVAL &&
        follow_labels(worker, round->failure.table, error) != 0)
        return -1;
    if (!round->resolves && resolver_settles(worker->resolver)) {
        worker->resolves_until = round->trx;
    } else if (!round->is_row_by_row) {
        if (round->failure.table != NULL)
            round->failure.table->keeps_order = true;
        worker->row_by_row_until = round->trx;
    } else if (!is_next) {
        /* A failure with no row to blame, as at the commit, is narrowed down by halves. */
        worker->row_by_row_until =
            blamed != 0 ? blamed - 1 : next_trx + (round->trx - next_trx) / 2;
        worker->suspect_trx = blamed;
    } else if (worker_has_aside(worker) && worker_fires_triggers(worker)) {
        /* It may have been refused for want of the rows that are being copied. */
        worker->awaits_aside = true;
    } else if (!copy_if_gap_follows(worker, round->failure.table)) {
        relax_if_ddl_follows(worker, round->failure.table);
        if (round->resolves || worker->suspect_trx == next_trx)
            return replay_get_stuck(worker, next_trx, &conflict, error);
        worker->suspect_trx = worker->row_by_row_until = next_trx;
    }
    return 1;
}

static struct round new_round(struct worker *worker)
{
    uint64_t next_trx = worker->report.position.trx + 1;

    if (next_trx == worker->suspect_trx)
        worker->row_by_row_until = next_trx;
    return (struct round){.worker = worker,
                          .is_row_by_row = next_trx <= worker->row_by_row_until,
                          .resolves = resolver_sees_all(worker->resolver) ||
                                      next_trx <= worker->resolves_until ||
                                      next_trx == worker->suspect_trx,
                          .reached = worker->report.position};
}

static int settle(struct worker *worker, struct error *error)
{
    if (follow_settle(worker, error) == 0)
        return 0;
    if (error->class == ERROR_CONFLICT)
        error->class = ERROR_FATAL;
    return -1;
}

int replay_resume(struct worker *worker, struct error *error)
{
    return debt_recall_all(worker, error) == 0 ? settle(worker, error) : -1;
}

int replay_advance(struct worker *worker, struct error *error)
{
    if (laggards_admit(worker, error) != 0)
        return -1;

    g_auto(round_t) round = new_round(worker);
    int result = worker->awaits_aside ? 0 : play(&round, error);

    worker->has_replayed = true;
    if (result < 0)
        return error->class == ERROR_CONFLICT ? recover(&round, error) : -1;
    return settle(worker, error) != 0 ? -1 : result;
}

int replay_skip(struct worker *worker, struct error *error)
{
    g_autoptr(GPtrArray) gaps = g_ptr_array_new();
    g_auto(round_t)
        round = {worker, .skips = true, .skipped_gaps = gaps, .reached = worker->report.position};

    worker->is_positioned = false;
    if (cursor_seek_trx(worker->cursor, worker->report.position.trx + 1, error) != 0 ||
        read_events(&round, error) < 0)
        return -1;
    for (guint i = 0; i < gaps->len; i++) {
        if (table_make_pending(worker, gaps->pdata[i], error) != 0)
            return -1;
    }
    if (round_finish(&round, error) != 0 || commit(&round, error) != 0)
        return -1;
    return settle(worker, error);
}

static struct laggard *laggard_at(const struct worker *worker, guint index)
{
    return &g_array_index(worker->laggards, struct laggard, index);
}

/* Gives the tables the states in which they go on, and the laggards the pending ones; or back. */
static void swap_states(struct worker *worker)
{
    for (guint i = 0; i < worker->laggards->len; i++) {
        struct laggard *laggard = laggard_at(worker, i);
        struct copy_state other = laggard->table->state;
        laggard->table->state = laggard->state;
        laggard->table->judged_trx = 0;
        laggard->state = other;
    }
}

static bool is_hindered(const struct round *round)
{
    return round_is_void(round) || round->worker->unsettled->len > 0;
}

/* Returns 1; 0 if it is hindered; or -1. */
static int play_owed(struct round *round, struct error *error)
{
    struct worker *worker = round->worker;
    uint64_t last = worker->report.position.trx;
    uint64_t first = UINT64_MAX;
    struct event event;

    for (guint i = 0; i < worker->laggards->len; i++)
        first = MIN(first, laggard_at(worker, i)->table->owed_from);

    int found = first <= last;
    if (found && cursor_seek_trx(worker->cursor, first, error) != 0)
        return -1;
    while (found > 0 && !is_hindered(round) &&
           (found = cursor_next(worker->cursor, &event, error)) > 0 && event.trx <= last) {
        if (round_take(round, &event, error) != 0)
            return -1;
    }
    if (found < 0 || (!is_hindered(round) && round_finish(round, error) != 0))
        return -1;
    if (is_hindered(round))
        return 0;
    for (guint i = 0; i < worker->laggards->len; i++) {
        const struct laggard *laggard = laggard_at(worker, i);
        if (ledger_set_state(worker->ledger, &laggard->state, &laggard->table->state, error) != 0)
            return -1;
    }
    return commit(round, error) == 0 ? 1 : -1;
}

static struct applied_table *find_hindering(const struct round *round)
{
    const struct worker *worker = round->worker;

    if (round->to_widen != NULL)
        return round->to_widen;
    if (worker->unsettled->len > 0)
        return worker->unsettled->pdata[0];
    return worker->to_copy->len > 0 ? worker->to_copy->pdata[0] : round->failure.table;
}

int replay_catch_up(struct worker *worker, bool is_row_by_row, struct hindrance *hindrance,
                    struct error *error)
{
    g_auto(round_t) round = {worker, is_row_by_row, resolver_settles(worker->resolver),
                             .catches_up = true, .reached = worker->report.position};

    worker->is_positioned = false;
    swap_states(worker);

    int result = play_owed(&round, error);
    swap_states(worker);
    for (guint i = 0; result > 0 && i < worker->laggards->len; i++)
        table_take_state(laggard_at(worker, i)->table, &laggard_at(worker, i)->state);
    if (result > 0 || (result < 0 && error->class != ERROR_CONFLICT))
        return result;
    *hindrance = (struct hindrance){find_hindering(&round), result < 0};
    tables_forget_wishes(worker);
    return round_undo(&round, error);
}

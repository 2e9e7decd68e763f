#include "core/publish/flow.h"

#include "core/apply/replay.h"
#include "core/apply/resolver.h"
#include "core/apply/until.h"
#include "core/publish/notes.h"
#include "core/publish/outbox.h"
#include "core/publish/relay.h"

#include <inttypes.h>

enum {
    LONGEST_ROUND_US = G_USEC_PER_SEC,
    EVENTS_BETWEEN_LOOKS = 16 /* at the clock */
};

struct flow {
    struct relay relay;
    uint64_t end_trx; /* it stops before this one */
    uint64_t trx;     /* the latest that was read, perhaps in part */
    uint64_t events;
    int64_t report_at;
    bool is_full;
};

/* What has been committed cannot be taken back, so the transaction that holds an offset has to be
 * known before it is begun. */
static int locate_until(struct worker *worker, const struct log_state *log, struct error *error)
{
    const struct seek_target *until = &worker->job->until;
    struct event event;

    if (!worker->job->has_until || until->kind != SEEK_TO_OFFSET || worker->until_trx != 0 ||
        until->number < log->first.offset || until->number >= log->end.offset)
        return 0;
    worker->is_positioned = false;
    if (cursor_seek_offset(worker->cursor, until->number, error) != 0 ||
        cursor_next(worker->cursor, &event, error) < 0)
        return -1;
    worker->until_trx = event.trx;
    return 0;
}

static int start(struct flow *flow, struct worker *worker, struct error *error)
{
    struct log_state log;

    log_get_state(worker->job->log, &log);
    *flow = (struct flow){{worker->publication, .reached = worker->report.position},
                          log.end.trx,
                          worker->report.position.trx,
                          .report_at = g_get_monotonic_time() + LONGEST_ROUND_US};
    if (locate_until(worker, &log, error) != 0 ||
        (!worker->is_positioned && cursor_seek_trx(worker->cursor, flow->trx + 1, error) != 0))
        return -1;
    worker->is_positioned = true;
    return 0;
}

/* Returns 1 if the round must end before the transaction that this event begins; 0; or -1. */
static int ends_before(const struct flow *flow, const struct event *event, struct error *error)
{
    struct worker *worker = flow->relay.publication->worker;
    const struct part *part = &flow->relay.publication->part;

    if (event->trx >= flow->end_trx)
        return 1;
    if (until_is_passed_by(worker, event))
        return flow->events > 0 || until_reach(worker, event, error) == 0 ? 1 : -1;
    if (part->next_offset == 0 || part->position_hash == g_str_hash(event->position))
        return flow->events > 0 &&
               (flow->is_full || event->trx == worker->cut_before || worker->to_copy->len > 0);
    error_set(error, ESTALE,
              "a part of trx %" PRIu64
              " has been published, which this channel's log does not have",
              event->trx);
    return error_hint(error, "choose another source_id, with `copy = replace`");
}

static int look_at_clock(struct flow *flow, struct error *error)
{
    struct publication *publication = flow->relay.publication;

    flow->relay.time_used = publication->ops->time_used(publication->publisher);
    flow->is_full |= flow->relay.time_used >= TIME_TO_SPLIT / 4;
    if (g_get_monotonic_time() >= flow->report_at) {
        flow->report_at = g_get_monotonic_time() + LONGEST_ROUND_US;
        flow->is_full = true;
        worker_report(publication->worker);
    }
    return task_check(publication->worker->task, error);
}

static int take(struct flow *flow, const struct event *event, struct error *error)
{
    struct publication *publication = flow->relay.publication;
    struct apply_position *reached = &flow->relay.reached;

    flow->trx = event->trx;
    if (++flow->events % EVENTS_BETWEEN_LOOKS == 0 && look_at_clock(flow, error) != 0)
        return -1;
    if (event->offset >= publication->part.next_offset &&
        relay_take(&flow->relay, event, error) != 0)
        return -1;
    if (!event->last)
        return 0;
    publication->part = (struct part){0};
    reached->trx = event->trx;
    g_strlcpy(reached->internal_id, event->position, sizeof reached->internal_id);
    return outbox_finish(publication, error);
}

/* Returns 1 if it has committed something; 0; or -1. */
static int play(struct flow *flow, struct error *error)
{
    struct worker *worker = flow->relay.publication->worker;
    struct event event;
    int found;

    while ((found = cursor_next(worker->cursor, &event, error)) > 0) {
        int ends = event.trx != flow->trx ? ends_before(flow, &event, error) : 0;
        if (ends > 0) {
            cursor_put_back(worker->cursor);
            break;
        }
        if (ends < 0 || take(flow, &event, error) != 0)
            return -1;
    }
    if (found < 0 || flow->events == 0)
        return MIN(found, 0);
    if (resolver_publish(worker->resolver, error) != 0 || relay_commit(&flow->relay, error) != 0)
        return -1;
    worker_note_health(worker);
    return 1;
}

/* What precedes a transaction that is refused is published once more, and committed without it. */
int flow_advance(struct worker *worker, struct error *error)
{
    struct flow flow;
    int result = start(&flow, worker, error) == 0 ? play(&flow, error) : -1;

    if (result >= 0 || error->class != ERROR_CONFLICT)
        return result;
    if (flow.trx == worker->report.position.trx + 1) {
        struct error conflict = *error;
        return replay_get_stuck(worker, flow.trx, &conflict, error);
    }
    worker->cut_before = flow.trx;
    error->class = ERROR_RETRY;
    return -1;
}

int flow_skip(struct worker *worker, struct error *error)
{
    struct flow flow;

    if (start(&flow, worker, error) != 0)
        return -1;
    notes_leap(worker->publication);
    flow.relay.skips = true;
    flow.end_trx = flow.trx + 2;
    return MIN(play(&flow, error), 0);
}

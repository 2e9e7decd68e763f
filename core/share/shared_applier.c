/* Which mount works at a shared applier. */
#include "core/apply/until.h"
#include "core/base/lock.h"
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/dispatch.h"
#include "core/share/shared_applier_parts.h"
#include "core/share/sharing.h"
#include "core/share/terms.h"
#include "core/tree/kinds.h"

struct shared_applier *shared_applier_new(struct object *applier)
{
    struct shared_applier *shared = g_new0(struct shared_applier, 1);

    shared->object = applier;
    shared->name = g_strjoin("/", applier_kind.noun, applier->parent->name, applier->name, NULL);
    shared->seat = (struct seat){.object = applier, .changed = shared_applier_review};
    shared->nonce = g_strdup_printf("%08x%08x:", g_random_int(), g_random_int());
    g_mutex_init(&shared->lock);
    return shared;
}

void shared_applier_free(struct shared_applier *shared)
{
    g_free(shared->name);
    g_free(shared->agreement.agreed);
    g_free(shared->nonce);
    g_mutex_clear(&shared->lock);
    g_free(shared);
}

struct shared_applier *shared_applier_enter(struct object *applier, const struct plan *plan)
{
    static const char *const local[] = {"target", "alarm_delay", NULL};
    struct shared_applier *shared = shared_of(applier);
    struct error ignored;
    struct object *channel =
        object_find(applier, &channel_kind, config_text(plan->config, "channel"), &ignored);

    if (!shared->keeps_seat || plan->is_attended || sharing_board(channel) == NULL)
        seat_leave(&shared->seat);
    shared->keeps_seat = false;
    if (sharing_board(channel) == NULL)
        return NULL;
    shared->channel = object_ref(channel);
    shared->terms = terms_of(plan->config, applier_kind.keys, local, plan->connection);
    shared->is_attended = plan->is_attended;
    shared->insists = plan->options != 0;
    shared->began = g_get_monotonic_time();
    shared->asked_ticket = 0;
    shared->verdict = VERDICT_PENDING;
    shared->seat.failure.code = 0;
    sharing_tick(channel);
    return shared;
}

void shared_applier_exit(struct shared_applier *shared)
{
    if (shared == NULL)
        return;
    if (!shared->keeps_seat || !supervisor_should_run(shared->object))
        seat_leave(&shared->seat);
    shared->verdict = VERDICT_PENDING;
    g_clear_pointer(&shared->channel, object_unref);
    g_clear_pointer(&shared->terms, g_free);
    g_clear_pointer(&shared->posted, g_free);
}

static enum verdict read_verdict(struct shared_applier *shared, struct error *error)
{
    LOCK_FOR_BLOCK(&shared->lock);

    if (shared->verdict == VERDICT_REFUSED)
        *error = shared->refusal;
    return shared->verdict;
}

int shared_applier_await(struct task *task, struct shared_applier *shared, struct error *error)
{
    enum verdict verdict;

    task_notify(task);
    task_set_waiting_on(task, "the election of the mount that applies");
    while ((verdict = read_verdict(shared, error)) != VERDICT_WORK) {
        if (verdict == VERDICT_STANDBY)
            task_clear_waiting_on(task);
        if (verdict == VERDICT_REFUSED || task_wait(task, -1, 0, -1, error) < 0)
            return -1;
    }
    task_clear_waiting_on(task);
    return 0;
}

static void give_verdict(struct shared_applier *shared, enum verdict verdict,
                         const struct error *refusal)
{
    LOCK_FOR_BLOCK(&shared->lock);

    shared->verdict = verdict;
    if (refusal != NULL)
        shared->refusal = *refusal;
    supervisor_wake(shared->object);
}

/* A worker that is past the gate is ended, and its successor meets the obstacle. */
static void refuse(struct shared_applier *shared, const struct error *error)
{
    if (shared->verdict != VERDICT_WORK)
        give_verdict(shared, VERDICT_REFUSED, error);
    else if (supervisor_is_ready(shared->object))
        supervisor_relaunch(shared->object);
}

static void become_standby(struct shared_applier *shared)
{
    give_verdict(shared, VERDICT_STANDBY, NULL);
    until_take_up(shared->object, supervisor_job(shared->object));
    cutover_forget(shared->object);
    supervisor_set_ready(shared->object);
}

/* A standby starts afresh when its turn comes, since its job has grown old. */
static void follow_election(struct shared_applier *shared, const struct board *board)
{
    struct error lost;

    turn_fail_as_lost(&lost);
    shared->insists |= agreement_exists(board, shared->name) &&
                       !agreement_holds(board, shared->name, shared->terms);
    if (shared->seat.failure.code != 0 && shared->seat.failure.code != ESTALE) {
        refuse(shared, &shared->seat.failure);
        return;
    }
    seat_take(&shared->seat, shared->channel, shared->name,
              shared->insists ? INSIST : SENIOR_FIRST);

    enum turn_state state = seat_state(&shared->seat);
    if (state == TURN_HELD && shared->verdict == VERDICT_STANDBY) {
        shared->keeps_seat = true;
        supervisor_relaunch(shared->object);
    } else if (state == TURN_HELD) {
        give_verdict(shared, VERDICT_WORK, NULL);
    } else if (state == TURN_WAITING && shared->insists) {
        refuse(shared, &lost);
    } else if (state == TURN_WAITING && shared->verdict == VERDICT_PENDING) {
        become_standby(shared);
    }
}

/* Terms become everybody's only once they have passed the checks of a start. */
static int settle(struct shared_applier *shared, struct board *board, struct error *error)
{
    if (shared->is_attended)
        applier_exchange_lift_halt(shared, board);
    shared->is_attended = false;
    return agreement_adopt(&shared->agreement, shared->object, board, shared->name, shared->terms,
                           error);
}

static void review_attempt(struct shared_applier *shared, struct board *board)
{
    struct object *applier = shared->object;
    struct error error;

    if (applier_exchange_is_halted(shared, board)) {
        supervisor_stop(applier, request_new(NULL, NULL));
        return;
    }
    if (agreement_check(&shared->agreement, applier, board, shared->name, shared->terms,
                        shared->is_attended, &error) != 0) {
        refuse(shared, &error);
        return;
    }
    if (shared->verdict != VERDICT_WORK)
        follow_election(shared, board);
    if (!supervisor_is_ready(applier))
        return;
    if (settle(shared, board, &error) != 0)
        refuse(shared, &error);
    else if (shared->verdict == VERDICT_WORK)
        applier_exchange_as_worker(shared, board);
    else if (shared->verdict == VERDICT_STANDBY)
        applier_exchange_as_standby(shared, board);
}

void shared_applier_review(struct object *applier)
{
    if (applier->is_gone || applier->is_being_removed || applier->is_broken)
        return;

    struct shared_applier *shared = shared_of(applier);
    struct board *board = sharing_board(shared->channel);
    struct error error;

    if (shared->channel == NULL && supervisor_job(applier) == NULL) {
        seat_leave(&shared->seat);
        applier_exchange_at_rest(applier);
    }
    if (shared->channel == NULL || !supervisor_is_running(applier) ||
        shared->verdict == VERDICT_REFUSED)
        return;
    turn_fail_as_lost(&error);
    if (board == NULL && supervisor_is_ready(applier))
        supervisor_relaunch(applier);
    else if (board == NULL ||
             (shared->verdict == VERDICT_WORK && seat_state(&shared->seat) != TURN_HELD))
        refuse(shared, &error);
    else if (board_is_current(board))
        review_attempt(shared, board);
    else if (board_failure(board) != NULL && shared->verdict != VERDICT_WORK)
        refuse(shared, board_failure(board));
}

void shared_appliers_review(struct object *channel)
{
    g_autoptr(GPtrArray) appliers = object_descendants(object_root(channel), &applier_kind);

    for (guint i = 0; i < appliers->len; i++)
        shared_applier_review(appliers->pdata[i]);
}

bool shared_applier_stands_by(const struct object *applier)
{
    return shared_of(applier)->verdict == VERDICT_STANDBY;
}

void shared_applier_status(struct object *applier, GString *out)
{
    enum verdict verdict = shared_of(applier)->verdict;

    if (sharing_board(applier_active_channel(applier)) != NULL)
        g_string_append_printf(out, "role %s\n",
                               verdict == VERDICT_WORK      ? "applying"
                               : verdict == VERDICT_STANDBY ? "standby"
                                                            : "none");
}

/* The default source_id of a shared channel's applier is another, which has no position. */
int shared_appliers_check_newly(struct object *channel, struct error *error)
{
    g_autoptr(GPtrArray) appliers = object_descendants(object_root(channel), &applier_kind);

    for (guint i = 0; i < appliers->len; i++) {
        struct object *applier = appliers->pdata[i];
        if (applier->is_broken || applier_active_channel(applier) != channel ||
            (config_text(applier->active, "source_id") != NULL && !supervisor_should_run(applier)))
            continue;
        g_autofree char *id = applier_source_id(applier, applier->active, channel->id);
        error_set(error, EBUSY, "%s is not ready for its channel to be shared", applier->path);
        return error_hint(error,
                          "have `source_id = %s` in its config, here and on the other mounts; "
                          "restart it, and stop it until the channel has started",
                          id);
    }
    return 0;
}

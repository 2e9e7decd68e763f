#include "core/share/shared_applier.h"

#include "core/apply/until.h"
#include "core/base/lock.h"
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/dispatch.h"
#include "core/graph/standing.h"
#include "core/share/agreement.h"
#include "core/share/applier_note.h"
#include "core/share/parting.h"
#include "core/share/seat.h"
#include "core/share/sharing.h"
#include "core/share/terms.h"
#include "core/tree/kinds.h"

#include <inttypes.h>

enum {
    POST_INTERVAL_US = G_USEC_PER_SEC / 2,
    REPOST_INTERVAL_US = 10 * G_USEC_PER_SEC
};

enum verdict {
    VERDICT_PENDING,
    VERDICT_STANDBY,
    VERDICT_WORK,
    VERDICT_REFUSED
};

struct shared_applier {
    struct object *object;
    char *name; /* on the board */
    struct agreement agreement;
    struct seat seat;
    bool keeps_seat;     /* for the next attempt */
    char *nonce;         /* tells this daemon's questions from an earlier one's */
    GHashTable *answers; /* to be given when the sync under way has ended */

    /* Of the present attempt. */
    struct object *channel; /* NULL if there is none */
    char *terms;
    bool is_attended; /* and not yet ready */
    bool insists;
    int64_t began;
    uint64_t asked_ticket;
    char *posted;
    int64_t posted_at;

    GMutex lock; /* for the worker's reading of these */
    enum verdict verdict;
    struct error refusal;
};

static struct shared_applier *shared_of(const struct object *applier)
{
    return applier_of(applier)->shared;
}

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

static void post(struct object *applier, struct board *board, const char *what, const char *mount,
                 const char *text, struct request *request)
{
    g_autofree char *key = applier_note_key(applier, what, mount);

    board_post(board, key, text, request);
}

static void post_position(struct shared_applier *shared, struct board *board, bool is_urgent)
{
    g_autofree char *text = applier_note_position(shared->object, shared->channel);
    int64_t age = g_get_monotonic_time() - shared->posted_at;
    bool is_new =
        g_strcmp0(text, shared->posted) != 0 || applier_note_find(shared->object, board) == NULL;

    if (!is_urgent && shared->posted != NULL &&
        age < (is_new ? POST_INTERVAL_US : REPOST_INTERVAL_US))
        return;
    post(shared->object, board, "at", NULL, text, NULL);
    standing_set_text(&shared->posted, text);
    shared->posted_at = g_get_monotonic_time();
}

static void on_synced(void *data, const struct error *error)
{
    struct object *applier = data;
    struct shared_applier *shared = shared_of(applier);
    g_autoptr(GHashTable) answers = g_steal_pointer(&shared->answers);
    struct board *board = sharing_board(shared->channel);
    GHashTableIter each;
    char *text;
    char *key;

    if (error == NULL && board != NULL && shared->verdict == VERDICT_WORK) {
        post_position(shared, board, true);
        g_hash_table_iter_init(&each, answers);
        while (g_hash_table_iter_next(&each, (void **)&key, (void **)&text))
            board_post(board, key, text, NULL);
    }
    object_unref(applier);
}

static void work(struct shared_applier *shared, struct board *board)
{
    post_position(shared, board, false);
    if (shared->answers != NULL)
        return;
    shared->answers = applier_note_questions(shared->object, board);
    if (shared->answers != NULL)
        applier_sync(shared->object, request_new(on_synced, object_ref(shared->object)));
}

static void stand_by(struct shared_applier *shared, struct board *board)
{
    struct object *applier = shared->object;
    const char *mount = sharing_of(shared->channel)->mount;
    const struct note *position = applier_note_find(applier, board);
    g_autofree char *key = applier_note_key(applier, "answer", mount);
    const struct note *answer = board_get(board, key);

    if (position != NULL && applier_note_take(applier, shared->channel, position) &&
        position->received >= shared->began)
        supervisor_set_healthy(applier, NULL);
    if (shared->asked_ticket < applier_of(applier)->sync_ticket) {
        shared->asked_ticket = applier_of(applier)->sync_ticket;
        g_autofree char *text = g_strdup_printf("%s%" PRIu64, shared->nonce, shared->asked_ticket);
        post(applier, board, "ask", mount, text, NULL);
    }
    if (answer != NULL && g_str_has_prefix(answer->text, shared->nonce))
        supervisor_satisfy(applier,
                           g_ascii_strtoull(answer->text + strlen(shared->nonce), NULL, 10), NULL);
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

static bool is_halted(const struct shared_applier *shared, const struct board *board)
{
    g_autofree char *key = applier_note_key(shared->object, "halt", NULL);
    const struct note *note = board_get(board, key);

    return note != NULL && !shared->is_attended && !board_is_posting(board, key) &&
           strcmp(note->text, sharing_of(shared->channel)->mount) != 0;
}

static void ignore(void *data G_GNUC_UNUSED, const struct error *error G_GNUC_UNUSED)
{
}

/* Terms become everybody's only once they have passed the checks of a start. */
static int settle(struct shared_applier *shared, struct board *board, struct error *error)
{
    if (shared->is_attended)
        post(shared->object, board, "halt", NULL, NULL, NULL);
    shared->is_attended = false;
    return agreement_adopt(&shared->agreement, shared->object, board, shared->name, shared->terms,
                           error);
}

static void review_attempt(struct shared_applier *shared, struct board *board)
{
    struct object *applier = shared->object;
    struct error error;

    if (is_halted(shared, board)) {
        supervisor_stop(applier, request_new(ignore, NULL));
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
        work(shared, board);
    else if (shared->verdict == VERDICT_STANDBY)
        stand_by(shared, board);
}

/* One that is stopped here still holds the log, as it would without a store. */
static void review_at_rest(struct object *applier)
{
    struct object *channel = applier_active_channel(applier);
    struct board *board = sharing_board(channel);

    seat_leave(&shared_of(applier)->seat);
    if (board == NULL || !board_is_current(board))
        return;

    g_autofree char *key = applier_note_key(applier, "at", NULL);
    const struct note *position = board_get(board, key);
    if (board_is_posting(board, key))
        return;
    if (position != NULL && !applier_note_is_own(position, channel)) {
        if (!cutover_is_done(applier) && !applier_of(applier)->is_at_until)
            applier_note_take(applier, channel, position);
        return;
    }

    g_autofree char *text = applier_note_position(applier, channel);
    if (position == NULL || strcmp(position->text, text) != 0)
        board_post(board, key, text, NULL);
}

void shared_applier_review(struct object *applier)
{
    if (applier->is_gone || applier->is_being_removed || applier->is_broken)
        return;

    struct shared_applier *shared = shared_of(applier);
    struct board *board = sharing_board(shared->channel);
    struct error error;

    if (shared->channel == NULL && supervisor_job(applier) == NULL)
        review_at_rest(applier);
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

void shared_applier_halt_others(struct object *applier, struct request *request)
{
    struct object *channel = applier_active_channel(applier);

    if (sharing_board(channel) != NULL)
        post(applier, sharing_board(channel), "halt", NULL, sharing_of(channel)->mount, request);
    else
        request_finish(request, NULL);
}

/* The mounts that still have it post its position and its terms again. */
static void leave(struct object *applier, struct board *board)
{
    const char *mount = sharing_of(applier_active_channel(applier))->mount;

    post(applier, board, "at", NULL, NULL, NULL);
    post(applier, board, "ask", mount, NULL, NULL);
    post(applier, board, "answer", mount, NULL, NULL);
    agreement_dissolve(board, shared_of(applier)->name);
}

void shared_applier_release(struct object *applier, struct request *request)
{
    parting_start(applier, applier->is_broken ? NULL : applier_active_channel(applier), leave,
                  request);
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

#include "core/share/member.h"

#include "core/share/follower.h"
#include "core/share/sender.h"
#include "core/share/terms.h"

#include <inttypes.h>
#include <sys/random.h>

#define CAPTURE_TURN "capture"

enum {
    FOLLOW_WAIT_MS = 1000
};

void member_free(struct member *member)
{
    if (member == NULL)
        return;
    store_place_clear(&member->place);
    membership_clear(&member->membership);
    g_free(member->terms);
    g_free(member);
}

struct store_place member_notes_place(const struct store_place *place, uint64_t id)
{
    return (struct store_place){config_ref(place->connection),
                                g_strdup_printf("%s.%016" PRIx64, place->topic, id)};
}

int member_take_id(struct capture *capture, uint64_t id, struct error *error)
{
    struct member *member = capture->member;

    member->membership.id = id;
    if (membership_save(&member->membership, capture->directory, error) != 0)
        return -1;
    log_set_id(capture->log, id);
    capture_rename(capture, id);
    atomic_store(&member->id, id);
    return 0;
}

static void stand(struct task *task, struct member *member, enum precedence precedence)
{
    turn_init(&member->turn, &member->place, CAPTURE_TURN, precedence, member->takeover);
    member->turn.listener = task;
    member->election = task_fork(task, turn_run, &member->turn);
}

/* Gives the election's own error. */
static int withdraw(struct member *member, struct error *error)
{
    if (member->election == NULL)
        return 0;
    task_cancel(member->election);
    task_join(g_steal_pointer(&member->election), error);
    turn_clear(&member->turn);
    return -1;
}

int member_check_turn(struct member *member, struct error *error)
{
    if (member->election != NULL && task_has_ended(member->election))
        return withdraw(member, error);
    return turn_state(&member->turn) == TURN_HELD ? 0 : turn_fail_as_lost(error);
}

static int check_terms(const struct capture *capture, struct error *error)
{
    const struct member *member = capture->member;

    return terms_check(member->terms, member->membership.terms,
                       capture->setup.is_attended ? member->membership.agreed : NULL, error);
}

/* New terms, and going past a gap, are up to the mount that captures. */
static bool must_capture(const struct capture *capture)
{
    const struct member *member = capture->member;

    return capture->setup.skips_gap || (*member->membership.terms != '\0' &&
                                        strcmp(member->terms, member->membership.terms) != 0);
}

static int note_agreement(struct capture *capture, struct error *error)
{
    struct member *member = capture->member;

    if (strcmp(member->membership.agreed, member->terms) == 0)
        return 0;
    g_free(member->membership.agreed);
    member->membership.agreed = g_strdup(member->terms);
    return membership_save(&member->membership, capture->directory, error);
}

/* With other terms than the store's it keeps its copy current, but does not stand. */
static int consider(struct task *task, struct capture *capture, struct follower *follower,
                    struct error *error)
{
    struct member *member = capture->member;
    struct error objection;

    if (check_terms(capture, &objection) != 0) {
        withdraw(member, error);
        *error = objection;
        if (capture->setup.is_attended)
            return -1;
        follower_report(follower, &objection);
        return 0;
    }
    if (member->election == NULL)
        stand(task, member, must_capture(capture) ? INSIST : SENIOR_FIRST);
    if (task_has_ended(member->election))
        return withdraw(member, error);
    if (turn_state(&member->turn) != TURN_WAITING || *member->membership.terms == '\0')
        return 0;
    if (must_capture(capture))
        return turn_fail_as_lost(error);
    if (note_agreement(capture, error) != 0)
        return -1;
    capture->setup.is_attended = false;
    task_clear_waiting_on(task);
    follower_report(follower, NULL);
    return 0;
}

static int follow_until_elected(struct task *task, struct capture *capture,
                                struct follower *follower, struct error *error)
{
    task_set_waiting_on(task, "the election of the mount that captures");
    while (consider(task, capture, follower, error) == 0) {
        if (turn_state(&capture->member->turn) == TURN_HELD)
            return 0;
        if (follower_step(follower, FOLLOW_WAIT_MS, error) != 0)
            break;
    }
    return -1;
}

static int fail_as_released(struct error *error)
{
    error_wrap(error, "the channel has been released on another mount, or the store has lost it");
    return error_hint(error, "check that `store` leads to the right cluster; else echo abandon > "
                             "control, which leaves this copy to be read or removed");
}

/* Nothing is made in the store for a channel that fails its checks. */
static struct follower *join(struct task *task, struct capture *capture, struct error *error)
{
    const struct member *member = capture->member;
    bool is_other =
        log_has_begun(capture->log) && follower_check_identity(task, capture, error) != 0;
    g_autoptr(follower_t) follower = is_other ? NULL : follower_open(task, capture, error);
    bool is_missing = follower == NULL && error->code == ENOENT;

    if (is_missing && member->membership.bases->len > 0) {
        fail_as_released(error);
        return NULL;
    }
    if (!is_missing && (follower == NULL || follower_catch_up(follower, 0, error) != 0))
        return NULL;
    if (capture->setup.is_attended &&
        (check_terms(capture, error) != 0 || capture_precheck(task, capture, error) != 0))
        return NULL;
    if (!is_missing)
        return g_steal_pointer(&follower);
    if (store_ops_at(&member->place)->create(task, &member->place, false, error) != 0)
        return NULL;
    return follower_open(task, capture, error);
}

/* The id is in the store before anything is made on the source, so that a successor finds that. A
 * log that has not begun gets a new one, since its mount may yet go on without the store. */
static int found(struct task *task, struct capture *capture, struct sender *sender,
                 struct error *error)
{
    const struct member *member = capture->member;
    uint64_t id = log_id(capture->log);

    if (!log_has_begun(capture->log) && member->membership.id == 0 &&
        getrandom(&id, sizeof id, 0) != sizeof id)
        return error_system(error, "cannot draw a random id");

    struct store_place notes = member_notes_place(&member->place, id);
    int result = store_ops_at(&notes)->create(task, &notes, true, error);
    store_place_clear(&notes);
    return result == 0 && member_take_id(capture, id, error) == 0 ? sender_send_base(sender, error)
                                                                  : -1;
}

/* Once the predecessor is fenced, all that it has committed comes before a new record. */
static struct sender *take_over(struct task *task, struct capture *capture,
                                struct follower *follower, struct error *error)
{
    uint64_t position;

    task_set_waiting_on(task, "the store to be handed over");

    g_autoptr(sender_t) sender = sender_open(task, capture, error);
    if (sender == NULL || sender_probe(sender, &position, error) != 0 ||
        follower_catch_up(follower, position + 1, error) != 0)
        return NULL;
    return g_steal_pointer(&sender);
}

static int serve(struct task *task, struct capture *capture, struct error *error)
{
    struct member *member = capture->member;
    g_autoptr(follower_t) follower = join(task, capture, error);

    if (follower == NULL || follow_until_elected(task, capture, follower, error) != 0)
        return -1;

    g_autoptr(sender_t) sender = take_over(task, capture, follower, error);
    g_clear_pointer(&follower, follower_close);
    if (sender == NULL || check_terms(capture, error) != 0 ||
        (member->membership.bases->len == 0 && found(task, capture, sender, error) != 0))
        return -1;
    atomic_store(&member->role, MEMBER_CAPTURING);
    return capture_run(task, capture, sender, error);
}

int member_run(struct task *task, struct capture *capture, struct error *error)
{
    struct member *member = capture->member;
    struct error ignored;

    if (membership_load(&member->membership, capture->directory, error) != 0)
        return -1;
    if (!log_has_begun(capture->log))
        membership_rewind(&member->membership);
    serve(task, capture, error);
    atomic_store(&member->role, MEMBER_IDLE);
    withdraw(member, &ignored);
    /* To lose the turn is no failure: the next attempt follows. */
    return error->code == ESTALE && capture->report.is_ready ? 0 : -1;
}

static int await_turn(struct task *task, struct member *member, struct error *error)
{
    stand(task, member, SENIOR_FIRST);
    while (turn_state(&member->turn) == TURN_UNDECIDED && !task_has_ended(member->election)) {
        if (task_wait(task, -1, 0, FOLLOW_WAIT_MS, error) < 0)
            return -1;
    }
    if (turn_state(&member->turn) != TURN_WAITING)
        return member_check_turn(member, error);
    error_set(error, EBUSY, "another mount still runs this channel");
    return error_hint(error, "stop it on every mount first");
}

/* The topic may be gone, or be a later channel's of the same name. */
static int release_source_and_log(struct task *task, struct capture *capture, struct error *error)
{
    struct member *member = capture->member;
    bool has_topic = follower_check_identity(task, capture, error) == 0;

    if (has_topic ? await_turn(task, member, error) != 0
                  : error->code != ENOENT && error->code != EEXIST)
        return -1;

    g_autoptr(sender_t) sender = has_topic ? sender_open(task, capture, error) : NULL;
    if (has_topic && sender == NULL)
        return -1;
    if (connector_of(capture->setup.connection)->source->release(task, &capture->setup, error) != 0)
        return error_wrap(error, "cannot remove %s from the source", capture->setup.name);
    return has_topic ? store_ops_at(&member->place)->remove(task, &member->place, error) : 0;
}

int member_release(struct task *task, struct capture *capture, struct error *error)
{
    struct member *member = capture->member;
    struct error ignored;

    if (membership_load(&member->membership, capture->directory, error) != 0)
        return -1;

    struct store_place notes = member_notes_place(&member->place, member->membership.id);
    int result = release_source_and_log(task, capture, error);
    withdraw(member, &ignored);
    if (result == 0)
        result = store_ops_at(&notes)->remove(task, &notes, error);
    store_place_clear(&notes);
    return result;
}

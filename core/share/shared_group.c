/* Which mount's reader of a shared group is the active one. */
#include "core/channel/group_reader.h"
#include "core/channel/saver.h"
#include "core/share/shared_group_parts.h"
#include "core/share/sharing.h"
#include "core/share/terms.h"
#include "core/tree/kinds.h"
#include "core/tree/stream.h"

struct shared_group *shared_group_new(struct object *group)
{
    struct shared_group *shared = g_new0(struct shared_group, 1);

    shared->name = g_strconcat(group_kind.noun, "/", group->name, NULL);
    shared->seat = (struct seat){.object = group, .changed = shared_group_review};
    return shared;
}

void shared_group_free(struct shared_group *shared)
{
    if (shared == NULL)
        return;
    g_free(shared->name);
    g_free(shared->agreement.agreed);
    config_unref(shared->config);
    g_free(shared->terms);
    g_free(shared);
}

/* Filters must be alike, since a group moves past what they hide. */
static const char *own_terms(const struct object *group)
{
    static const struct config_key keys[] = {FILTER_KEYS, {0}};
    struct shared_group *shared = shared_of(group);

    if (shared->config != group->active) {
        config_unref(shared->config);
        g_free(shared->terms);
        shared->config = config_ref(group->active);
        shared->terms = terms_of(group->active, keys, (const char *const[]){NULL}, NULL);
    }
    return shared->terms;
}

bool shared_group_agrees(const struct object *group)
{
    const struct board *board = sharing_board(group->parent);

    return board == NULL || (board_is_current(board) && shared_of(group)->is_attached &&
                             agreement_holds(board, shared_of(group)->name, own_terms(group)));
}

static void review_terms(struct object *group, struct board *board)
{
    struct shared_group *shared = shared_of(group);
    const char *terms = own_terms(group);
    struct error *objection = &shared->objection;

    if (agreement_check(&shared->agreement, group, board, shared->name, terms, true, objection) ==
            0 &&
        agreement_adopt(&shared->agreement, group, board, shared->name, terms, objection) == 0)
        objection->code = 0;
}

static char *waiting_key(const struct object *group, const char *mount)
{
    return g_strconcat("waits/", shared_of(group)->name, "/", mount, NULL);
}

/* It is said again and again, so that a dead mount's word lapses. */
static void announce_standbys(struct object *group, struct board *board)
{
    const struct sharing *sharing = sharing_of(group->parent);
    struct shared_group *shared = shared_of(group);
    unsigned count = seat_state(&shared->seat) == TURN_WAITING ? group->streams.length : 0;
    int64_t now = g_get_monotonic_time();

    if (count == shared->announced_standbys &&
        (count == 0 || now - shared->announced_at < (int64_t)sharing->takeover))
        return;

    g_autofree char *key = waiting_key(group, sharing->mount);
    g_autofree char *text = count > 0 ? g_strdup_printf("%u", count) : NULL;
    board_post(board, key, text, NULL);
    shared->announced_standbys = count;
    shared->announced_at = now;
}

unsigned shared_group_standbys(const struct object *group)
{
    const struct board *board = sharing_board(group->parent);
    unsigned count = 0;

    if (board == NULL)
        return 0;

    const struct sharing *sharing = sharing_of(group->parent);
    g_autofree char *prefix = waiting_key(group, "");
    for (GTreeNode *node = board_first(board, prefix); node; node = board_next(node, prefix)) {
        const struct note *note = g_tree_node_value(node);
        if (!g_str_has_suffix(g_tree_node_key(node), sharing->mount) &&
            g_get_monotonic_time() - note->received < 3 * (int64_t)sharing->takeover)
            count += (unsigned)g_ascii_strtoull(note->text, NULL, 10);
    }
    return count;
}

void shared_group_yield(struct object *group)
{
    struct shared_group *shared = shared_of(group);

    shared->rests_until = g_get_monotonic_time() + (int64_t)sharing_of(group->parent)->takeover;
    shared_group_review(group);
}

static void review_seat(struct object *group, struct board *board)
{
    struct shared_group *shared = shared_of(group);
    bool is_wanted = board != NULL && group->streams.length > 0 && shared->objection.code == 0 &&
                     g_get_monotonic_time() >= shared->rests_until;

    if (!is_wanted)
        seat_leave(&shared->seat);
    else if (board_is_current(board) &&
             (shared->seat.failure.code == 0 || shared->seat.failure.code == ESTALE))
        seat_take(&shared->seat, group->parent, shared->name, SENIOR_FIRST);

    bool has_turn = board == NULL || seat_state(&shared->seat) == TURN_HELD;
    if (has_turn != shared->has_turn)
        group_readers_displace(group);
    shared->has_turn = has_turn;
}

/* Readers outlast a broker's failure, and meanwhile `status` says why they wait. */
static void review_condition(struct object *group, const struct board *board)
{
    struct shared_group *shared = shared_of(group);
    const struct error *failure = board != NULL ? board_failure(board) : NULL;
    bool waits = board != NULL && group->streams.length > 0;

    if (failure == NULL && shared->seat.failure.code != 0 && shared->seat.failure.code != ESTALE)
        failure = &shared->seat.failure;
    if (waits && failure != NULL) {
        shared->is_troubled = true;
        object_set_condition(group, failure);
    } else if (shared->is_troubled && (!waits || seat_state(&shared->seat) != TURN_UNDECIDED)) {
        shared->is_troubled = false;
        object_set_condition(group, NULL);
    }
}

void shared_group_review(struct object *group)
{
    struct board *board = sharing_board(group->parent);

    if (group->is_gone || group->is_being_removed || group->is_broken)
        return;
    if (board == NULL && !shared_of(group)->is_attached) {
        shared_of(group)->has_turn = true;
        return;
    }
    shared_of(group)->objection.code = 0;
    if (board != NULL && board_is_current(board)) {
        shared_offset_review(group, board);
        if (group->streams.length > 0)
            review_terms(group, board);
    }
    review_seat(group, board);
    if (board != NULL && board_is_current(board))
        announce_standbys(group, board);
    review_condition(group, board);
    streams_wake(group);
}

void shared_groups_review(struct object *channel, const char *name)
{
    g_autoptr(GPtrArray) groups = name == NULL ? object_descendants(channel, &group_kind) : NULL;
    struct object *named = name != NULL ? object_child(channel, &group_kind, name) : NULL;

    for (guint i = 0; groups != NULL && i < groups->len; i++)
        shared_group_review(groups->pdata[i]);
    if (named != NULL)
        shared_group_review(named);
}

void shared_group_tick(struct object *group)
{
    if (sharing_board(group->parent) == NULL)
        return;
    shared_of(group)->seat.failure.code = 0;
    shared_group_review(group);
    if (shared_of(group)->is_attached && has_unsettled_seek(group))
        saver_save(group, NULL);
}

int shared_group_admit(struct object *group, struct error *error)
{
    const struct shared_group *shared = shared_of(group);
    int failure = shared->seat.failure.code;

    if (sharing_board(group->parent) == NULL)
        return 1;
    if (shared->objection.code != 0 || failure == EINVAL || failure == EACCES) {
        *error = shared->objection.code != 0 ? shared->objection : shared->seat.failure;
        return -1;
    }
    return shared->has_turn && seat_state(&shared->seat) == TURN_HELD && shared_group_agrees(group);
}

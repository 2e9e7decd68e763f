#include "core/share/shared_group.h"

#include "core/channel/channel.h"
#include "core/channel/group.h"
#include "core/channel/group_reader.h"
#include "core/channel/saver.h"
#include "core/share/agreement.h"
#include "core/share/group_note.h"
#include "core/share/parting.h"
#include "core/share/seat.h"
#include "core/share/sharing.h"
#include "core/share/terms.h"
#include "core/tree/kinds.h"
#include "core/tree/stream.h"

struct shared_group {
    char *name; /* on the board */
    bool is_attached;
    uint64_t epoch;
    unsigned settled_seeks; /* the group's, as far as the store has them */
    unsigned posted_seeks;

    struct agreement agreement;
    struct config *config; /* that the terms are of */
    char *terms;
    struct error objection;

    struct seat seat;
    bool has_turn;
    bool is_troubled;
    int64_t rests_until;
    unsigned announced_standbys;
    int64_t announced_at;
};

static struct shared_group *shared_of(const struct object *group)
{
    return group_of(group)->shared;
}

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

static char *own_key(const struct object *group)
{
    return group_note_key(group->name, sharing_of(group->parent)->mount);
}

static bool has_unsettled_seek(const struct object *group)
{
    return group_of(group)->seeks != shared_of(group)->settled_seeks;
}

static void post(struct object *group, struct request *request)
{
    g_autofree char *key = own_key(group);
    g_autofree char *text = group_note_text(&(struct group_note){
        shared_of(group)->epoch, has_unsettled_seek(group), false, group_of(group)->bookmark});

    board_post(sharing_board(group->parent), key, text, request);
}

/* At first the store's word counts alone: the local bookmark is only a copy. */
static void take_bookmark(struct object *object, const struct group_note *merged)
{
    struct group *group = group_of(object);
    struct shared_group *shared = group->shared;
    struct group_note own = {.epoch = shared->epoch, .bookmark = group->bookmark};

    if (!shared->is_attached) {
        own = *merged;
        own.bookmark.version = group->bookmark.version;
    }
    group_note_merge(&own, merged);

    bool is_moved = own.epoch != shared->epoch || !shared->is_attached;
    if (is_moved || own.bookmark.offset != group->bookmark.offset)
        group->progress_time = g_get_monotonic_time();
    group->bookmark = own.bookmark;
    shared->epoch = own.epoch;
    if (!is_moved)
        return;
    group->snapshot_is_read = false;
    shared->settled_seeks = ++group->seeks;
    streams_wake(object);
}

static void review_bookmark(struct object *group, struct board *board)
{
    struct shared_group *shared = shared_of(group);
    g_autofree char *key = own_key(group);
    struct group_note merged;

    if (!shared->is_attached)
        shared->settled_seeks = group_of(group)->seeks;
    if (has_unsettled_seek(group))
        return;

    bool is_known = group_notes_merge(board, group->name, &merged) >= 0;
    if (is_known)
        take_bookmark(group, &merged);
    shared->is_attached = true;
    if ((!is_known || merged.has_left || board_get(board, key) == NULL) &&
        !board_is_posting(board, key))
        post(group, NULL);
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
        seat_take(&shared->seat, group->parent, shared->name, KEEP_HOLDER);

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
        review_bookmark(group, board);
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

void shared_groups_start_with_log(struct object *channel)
{
    g_autoptr(GPtrArray) groups = object_descendants(channel, &group_kind);
    struct log_state log;

    log_get_state(channel_of(channel)->log, &log);
    for (guint i = 0; i < groups->len; i++) {
        const struct object *group = groups->pdata[i];
        if (!group->is_broken && !shared_of(group)->is_attached)
            group_of(group)->bookmark.offset = log.first.offset;
    }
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

struct deferral {
    struct object *group;
    GStrv lines;
    struct request *request;
    void (*take)(struct object *group, char **lines, struct request *request);
};

static void take_deferred(void *data, const struct error *error)
{
    g_autofree struct deferral *deferral = data;
    struct error unusable;

    if (error == NULL && object_check_usable(deferral->group, &unusable) != 0)
        error = &unusable;
    if (error == NULL) {
        deferral->take(deferral->group, deferral->lines, deferral->request);
    } else {
        object_set_outcome(deferral->group, error);
        request_finish(deferral->request, error);
    }
    g_strfreev(deferral->lines);
    object_unref(deferral->group);
}

bool shared_group_defers(struct object *group, char **lines, struct request *request,
                         void (*take)(struct object *group, char **lines, struct request *request))
{
    struct board *board = sharing_board(group->parent);
    struct error unusable;

    if (board == NULL || object_check_usable(group, &unusable) != 0 ||
        (board_is_current(board) && shared_of(group)->is_attached))
        return false;

    struct deferral deferral = {object_ref(group), g_strdupv(lines), request, take};
    sharing_tick(group->parent);
    board_refresh(board,
                  request_step(request, take_deferred, g_memdup2(&deferral, sizeof deferral)));
    return true;
}

static void on_published(struct object *group, struct request *request, const struct error *error)
{
    struct shared_group *shared = shared_of(group);
    g_autofree char *key = own_key(group);
    struct group_note own;

    if (error == NULL && shared->settled_seeks != shared->posted_seeks &&
        group_note_parse(board_get(sharing_of(group->parent)->board, key), &own)) {
        shared->epoch = own.epoch;
        shared->settled_seeks = shared->posted_seeks;
        shared_group_review(group);
    }
    request_finish(request, error);
}

void shared_group_publish(struct object *group, struct request *request)
{
    struct shared_group *shared = shared_of(group);
    struct error unusable;

    if (sharing_board(group->parent) == NULL || !shared->is_attached) {
        request_finish(request, NULL);
    } else if (object_check_usable(group, &unusable) != 0) {
        request_finish(request, &unusable);
    } else {
        shared->posted_seeks = group_of(group)->seeks;
        post(group,
             has_unsettled_seek(group) ? object_then(group, request, on_published) : request);
    }
}

/* The offset is forgotten only with the last mount that has had the group. */
static void leave(struct object *group, struct board *board)
{
    g_autofree char *key = own_key(group);
    g_autofree char *prefix = group_note_key(group->name, "");
    struct group_note note;
    bool is_counted = group_note_parse(board_get(board, key), &note) && !note.has_left;

    if (group_notes_merge(board, group->name, &note) > is_counted) {
        note.has_left = true;
        g_autofree char *text = group_note_text(&note);
        board_post(board, key, text, NULL);
        return;
    }
    for (GTreeNode *node = board_first(board, prefix); node; node = board_next(node, prefix))
        board_post(board, g_tree_node_key(node), NULL, NULL);
    agreement_dissolve(board, shared_of(group)->name);
}

void shared_group_release(struct object *group, struct request *request)
{
    parting_start(group, group->is_broken ? NULL : group->parent, leave, request);
}

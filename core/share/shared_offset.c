/* A shared group's one offset, of which each mount posts its own idea. */
#include "core/channel/channel.h"
#include "core/share/group_note.h"
#include "core/share/parting.h"
#include "core/share/shared_group_parts.h"
#include "core/share/sharing.h"
#include "core/tree/kinds.h"
#include "core/tree/stream.h"

static char *own_key(const struct object *group)
{
    return group_note_key(group->name, sharing_of(group->parent)->mount);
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

void shared_offset_review(struct object *group, struct board *board)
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

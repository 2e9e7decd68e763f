/* What the mounts tell each other of a shared applier: its position, syncs, and a halt. */
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/dispatch.h"
#include "core/graph/standing.h"
#include "core/share/applier_note.h"
#include "core/share/parting.h"
#include "core/share/shared_applier_parts.h"
#include "core/share/sharing.h"

#include <inttypes.h>

enum {
    POST_INTERVAL_US = G_USEC_PER_SEC / 2,
    REPOST_INTERVAL_US = 10 * G_USEC_PER_SEC
};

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

void applier_exchange_as_worker(struct shared_applier *shared, struct board *board)
{
    post_position(shared, board, false);
    if (shared->answers != NULL)
        return;
    shared->answers = applier_note_questions(shared->object, board);
    if (shared->answers != NULL)
        applier_sync(shared->object, request_new(on_synced, object_ref(shared->object)));
}

void applier_exchange_as_standby(struct shared_applier *shared, struct board *board)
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

/* One that is stopped here still holds the log, as it would without a store. */
void applier_exchange_at_rest(struct object *applier)
{
    struct object *channel = applier_active_channel(applier);
    struct board *board = sharing_board(channel);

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

bool applier_exchange_is_halted(const struct shared_applier *shared, const struct board *board)
{
    g_autofree char *key = applier_note_key(shared->object, "halt", NULL);
    const struct note *note = board_get(board, key);

    return note != NULL && !shared->is_attended && !board_is_posting(board, key) &&
           strcmp(note->text, sharing_of(shared->channel)->mount) != 0;
}

void applier_exchange_lift_halt(struct shared_applier *shared, struct board *board)
{
    post(shared->object, board, "halt", NULL, NULL, NULL);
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

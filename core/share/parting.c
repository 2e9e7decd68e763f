#include "core/share/parting.h"

#include "core/share/sharing.h"

struct parting {
    struct object *object;
    struct object *channel;
    parting_words *words; /* NULL once they are said */
    struct request *request;
};

static void finish(struct parting *parting, const struct error *error)
{
    struct error failure;

    if (error != NULL && error->code != EINTR) {
        failure = *error;
        error_wrap(&failure, "cannot tell the other mounts");
        error_hint(&failure,
                   "rmdir again once the store can be reached; if it is gone for good, first "
                   "echo abandon > %s/control",
                   parting->channel->path);
        error = &failure;
    }
    request_finish(parting->request, error != NULL && error->code == ENOENT ? NULL : error);
    object_unref(parting->channel);
    g_free(parting);
}

static void on_refreshed(void *data, const struct error *error)
{
    struct parting *parting = data;
    struct board *board = sharing_board(parting->channel);

    if (error != NULL || board == NULL || parting->words == NULL) {
        finish(parting, error);
        return;
    }
    parting->words(parting->object, board);
    parting->words = NULL;
    board_refresh(board, request_step(parting->request, on_refreshed, parting));
}

void parting_start(struct object *object, struct object *channel, parting_words *words,
                   struct request *request)
{
    if (sharing_board(channel) == NULL) {
        request_finish(request, NULL);
        return;
    }

    struct parting parting = {object, object_ref(channel), words, request};
    sharing_tick(channel);
    board_refresh(sharing_board(channel),
                  request_step(request, on_refreshed, g_memdup2(&parting, sizeof parting)));
}

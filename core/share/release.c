#include "core/share/release.h"

#include "core/channel/upkeep.h"
#include "core/share/member.h"
#include "core/share/sharing.h"
#include "core/tree/errand.h"

static int run(struct task *task, void *capture, struct error *error)
{
    return member_release(task, capture, error);
}

static void finish(struct object *channel G_GNUC_UNUSED, void *capture,
                   const struct error *error G_GNUC_UNUSED)
{
    upkeep_free_capture(capture);
}

static const struct errand_calls calls = {run, finish};

bool release_is_under_way(const struct object *channel)
{
    return errands_include(channel, &calls);
}

static void forget(struct object *channel, struct request *request, const struct error *error)
{
    if (error == NULL)
        upkeep_abandon(channel, request);
    else
        request_finish(request, error);
}

/* The drafts count, so that an address that has changed can be mended first. */
static struct capture *new_capture(struct object *channel, struct error *error)
{
    struct capture *capture = NULL;
    struct plan plan;

    if (plan_make(&plan, channel, true, error) != 0)
        return NULL;
    if (plan.store == NULL) {
        error_set(error, EINVAL, "config has no `store`");
        error_hint(error, "put that back");
    } else {
        capture = upkeep_new_capture(channel, &plan);
        capture->member = sharing_new_member(channel, &plan);
    }
    plan_clear(&plan);
    return capture;
}

static void release_stopped(struct object *channel, struct request *request,
                            const struct error *error)
{
    struct error failure;
    struct capture *capture = error == NULL ? new_capture(channel, &failure) : NULL;

    /* librdkafka may never finish closing a consumer whose topic has just been deleted. */
    if (capture != NULL && sharing_board(channel) != NULL)
        board_disconnect(sharing_board(channel));
    if (capture != NULL)
        errand_start(channel, object_then(channel, request, forget), &calls, capture);
    else
        request_finish(request, error != NULL ? error : &failure);
}

void release_verb(struct object *channel, struct request *request)
{
    struct error error;

    if (sharing_board(channel) != NULL) {
        supervisor_stop(channel, object_then(channel, request, release_stopped));
        return;
    }
    error_set(&error, EINVAL, "this channel is in no store");
    error_hint(&error, "rmdir removes it, and what it has made on the source");
    request_finish(request, sharing_is_on(channel) ? NULL : &error);
}

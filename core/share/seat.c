#include "core/share/seat.h"

#include "core/share/sharing.h"
#include "core/tree/errand.h"

static int run(struct task *task, void *seat, struct error *error)
{
    return turn_run(task, &((struct seat *)seat)->turn, error);
}

static void on_progressed(void *data);

/* It may have been asked for an earlier turn. */
static void on_informed(void *data, const struct error *error)
{
    struct seat *seat = data;
    struct object *object = seat->object;
    bool is_for_this_turn = seat->is_informed;

    seat->is_informing = false;
    if (error != NULL && is_for_this_turn) {
        seat->failure = *error;
        seat_leave(seat);
    }
    on_progressed(seat);
    object_unref(object);
}

static void on_progressed(void *data)
{
    struct seat *seat = data;

    if (seat->task != NULL && !seat->is_leaving && !seat->is_informed && !seat->is_informing &&
        turn_state(&seat->turn) == TURN_HELD) {
        seat->is_informed = seat->is_informing = true;
        object_ref(seat->object);
        board_refresh(sharing_of(seat->channel)->board, request_new(on_informed, seat));
    } else {
        seat->changed(seat->object);
    }
}

static void on_ended(struct object *object, void *data, const struct error *error)
{
    struct seat *seat = data;

    if (!seat->is_leaving)
        seat->failure = *error;
    seat->task = NULL;
    seat->is_leaving = seat->is_informed = false;
    turn_clear(&seat->turn);
    g_clear_pointer(&seat->channel, object_unref);
    seat->changed(object);
}

void seat_take(struct seat *seat, struct object *channel, const char *name,
               enum precedence precedence)
{
    static const struct errand_calls calls = {run, on_ended};
    const struct sharing *sharing = sharing_of(channel);

    if (seat->task != NULL || seat->object->is_gone || seat->object->is_being_removed)
        return;
    seat->failure.code = 0;
    seat->channel = object_ref(channel);
    turn_init(&seat->turn, board_place(sharing->board), name, precedence, sharing->takeover);
    seat->task = errand_start_reporting(seat->object, &calls, on_progressed, seat);
}

void seat_leave(struct seat *seat)
{
    if (seat->task == NULL)
        return;
    seat->is_leaving = true;
    task_cancel(seat->task);
}

enum turn_state seat_state(const struct seat *seat)
{
    enum turn_state state = seat->is_leaving ? TURN_UNDECIDED : turn_state(&seat->turn);

    return state == TURN_HELD && (!seat->is_informed || seat->is_informing) ? TURN_UNDECIDED
                                                                            : state;
}

#include "core/share/turn.h"

#include <inttypes.h>

static char *rank_for(enum precedence precedence)
{
    int64_t now = g_get_real_time();

    return g_strdup_printf("%d%016" PRIx64, precedence != INSIST,
                           precedence == INSIST ? INT64_MAX - now : now);
}

void turn_init(struct turn *turn, const struct store_place *place, const char *name,
               enum precedence precedence, uint64_t timeout)
{
    *turn = (struct turn){
        .place = {config_ref(place->connection), g_strdup(place->topic)},
        .candidacy = {g_strdelimit(g_strconcat(place->topic, ".", name, NULL), "/", '.'),
                      rank_for(precedence), (int)(timeout / G_TIME_SPAN_MILLISECOND)},
        .precedence = precedence,
    };
}

void turn_clear(struct turn *turn)
{
    store_place_clear(&turn->place);
    g_free(turn->candidacy.name);
    g_free(turn->candidacy.rank);
    *turn = (struct turn){0};
}

enum turn_state turn_state(const struct turn *turn)
{
    enum turn_state state = atomic_load(&turn->state);

    return state == TURN_HELD && g_get_monotonic_time() >= atomic_load(&turn->valid_until)
               ? TURN_UNDECIDED
               : state;
}

int turn_fail_as_lost(struct error *error)
{
    error_set(error, ESTALE, "another mount has taken over");
    return error_hint(error, "try again; if this mount was only slow, raise `takeover`");
}

static void announce(struct turn *turn, enum turn_state state)
{
    if (atomic_exchange(&turn->state, (int)state) == (int)state)
        return;
    if (turn->listener != NULL)
        task_wake(turn->listener);
    else
        task_notify(turn->task);
}

/* After a pause the store's client still believes in a turn that may have passed on. */
static int tell(void *data, enum turn_state state, struct error *error)
{
    struct turn *turn = data;
    int64_t lease = turn->candidacy.timeout_ms * G_TIME_SPAN_MILLISECOND * 3 / 4;

    if (atomic_load(&turn->state) == TURN_HELD &&
        (state != TURN_HELD || turn_state(turn) != TURN_HELD)) {
        announce(turn, TURN_UNDECIDED);
        return turn_fail_as_lost(error);
    }
    atomic_store(&turn->valid_until, g_get_monotonic_time() + lease);
    announce(turn, state);
    return 0;
}

int turn_run(struct task *task, void *data, struct error *error)
{
    struct turn *turn = data;
    const struct store_ops *ops = store_ops_at(&turn->place);

    turn->task = task;
    /* Who has been away has lost its seniority. */
    while (ops->stand(task, &turn->place, &turn->candidacy, tell, turn, error) == 0) {
        g_free(turn->candidacy.rank);
        turn->candidacy.rank = rank_for(turn->precedence);
    }
    atomic_store(&turn->state, TURN_UNDECIDED);
    return -1;
}

#include "core/share/sharing.h"

#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/share/member.h"
#include "core/share/release.h"
#include "core/share/shared_applier.h"
#include "core/share/shared_group.h"
#include "core/share/terms.h"
#include "core/tree/draft.h"
#include "core/tree/kinds.h"
#include "core/tree/stream.h"

#include <inttypes.h>

#define SYNC_KEY "sync"

/* A sync's ticket is the position of its note, which means the same on every mount. All lie above
 * those that a channel has given out before it had a store. */
#define FIRST_TICKET ((uint64_t)1 << 40)

struct sharing *sharing_of(const struct object *channel)
{
    return channel_of(channel)->sharing;
}

bool sharing_is_on(const struct object *channel)
{
    return channel != NULL && !channel->is_broken && sharing_of(channel)->id != 0;
}

struct board *sharing_board(const struct object *channel)
{
    return sharing_is_on(channel) && !sharing_of(channel)->is_released ? sharing_of(channel)->board
                                                                       : NULL;
}

static void hear_of_sync(struct object *channel)
{
    struct sharing *sharing = sharing_of(channel);
    const struct note *note = board_get(sharing->board, SYNC_KEY);
    struct capture *capture = supervisor_job(channel);

    if (note == NULL || FIRST_TICKET + 1 + note->position <= sharing->asked_ticket)
        return;
    sharing->asked_ticket = FIRST_TICKET + 1 + note->position;
    if (capture != NULL && capture->member != NULL)
        atomic_store(&capture->wanted_ticket, sharing->asked_ticket);
    supervisor_wake(channel);
}

/* Other keys are the note's topic, the kind of object, its name, and perhaps a mount. */
static void hear(struct object *channel, const char *key)
{
    g_auto(GStrv) parts = g_strsplit(key != NULL ? key : "", "/", 4);
    bool is_about_object = g_strv_length(parts) >= 3;

    if (channel->is_gone)
        return;
    hear_of_sync(channel);
    if (key == NULL || (is_about_object && strcmp(parts[1], group_kind.noun) == 0))
        shared_groups_review(channel, key != NULL ? parts[2] : NULL);
    if (key == NULL || (is_about_object && strcmp(parts[1], applier_kind.noun) == 0))
        shared_appliers_review(channel);
}

int sharing_open(struct object *channel, struct error *error)
{
    struct sharing *sharing = channel_of(channel)->sharing = g_new0(struct sharing, 1);
    g_auto(membership_t) membership;

    sharing->board = board_new(channel, hear);
    sharing->asked_ticket = FIRST_TICKET;
    g_snprintf(sharing->mount, sizeof sharing->mount, "%016" PRIx64, channel->id);
    if (membership_load(&membership, channel->directory, error) != 0)
        return -1;
    sharing->id = membership.id;
    sharing->is_released = membership.is_released;
    if (sharing->id != 0)
        log_set_id(channel_of(channel)->log, sharing->id);
    return 0;
}

void sharing_free(struct sharing *sharing)
{
    if (sharing == NULL)
        return;
    board_free(sharing->board);
    g_free(sharing);
}

int sharing_check_config(const struct config *config, struct error *error)
{
    uint64_t takeover = config_number(config, "takeover");

    if (takeover >= G_TIME_SPAN_SECOND && takeover <= 30 * G_TIME_SPAN_MINUTE)
        return 0;
    error_set(error, EINVAL, "takeover is not from 1s to 30m");
    return error_hint(error, "write, for example: takeover = 10s");
}

int sharing_check_store(const struct config *connection, struct error *error)
{
    if (connector_of(connection)->store != NULL)
        return 0;
    error_set(error, EINVAL, "%s can be no store", connector_of(connection)->schemes[0]);
    return error_hint(error, "name a Kafka connection in `store`");
}

static struct store_place place_of(const struct object *channel, struct config *connection)
{
    return (struct store_place){config_ref(connection),
                                g_strconcat(STORE_TOPIC_PREFIX, channel->name, NULL)};
}

static void connect_board(struct object *channel, struct config *connection)
{
    struct sharing *sharing = sharing_of(channel);
    struct store_place place = place_of(channel, connection);

    board_connect(sharing->board, member_notes_place(&place, sharing->id));
    store_place_clear(&place);
}

/* A stopped channel has no attempt to take the connection from. */
void sharing_tick(struct object *channel)
{
    struct sharing *sharing = sharing_of(channel);
    struct error ignored;

    if (sharing_board(channel) == NULL || release_is_under_way(channel))
        return;
    if (board_place(sharing->board)->connection != NULL) {
        board_tick(sharing->board);
        return;
    }

    bool is_active = channel->active != NULL && config_text(channel->active, "store") != NULL;
    g_autoptr(config_ref_t) config =
        is_active ? config_ref(channel->active) : draft_parse(channel, &ignored);
    const char *name = config != NULL ? config_text(config, "store") : NULL;
    g_autoptr(config_ref_t) connection =
        name != NULL ? plan_connection(channel, name, false, sharing_check_store, &ignored) : NULL;
    if (connection == NULL)
        return;
    sharing->takeover = config_number(config, "takeover");
    connect_board(channel, connection);
}

static const struct member *running_member(const struct object *channel)
{
    const struct capture *capture = supervisor_job(channel);

    return capture != NULL ? capture->member : NULL;
}

void sharing_status(struct object *channel, GString *out)
{
    static const char *const roles[] = {"none", "following", "capturing"};
    const struct member *member = running_member(channel);
    int role = member != NULL && supervisor_is_ready(channel) ? member->role : MEMBER_IDLE;

    if (sharing_is_on(channel))
        g_string_append_printf(out, "role %s\n",
                               sharing_of(channel)->is_released ? "released" : roles[role]);
}

static int set_membership(struct object *channel, uint64_t id, bool is_released,
                          struct error *error)
{
    struct sharing *sharing = sharing_of(channel);
    g_auto(membership_t) membership;

    if (membership_load(&membership, channel->directory, error) != 0)
        return -1;
    membership.id = id;
    membership.is_released = is_released;
    if (membership_save(&membership, channel->directory, error) != 0)
        return -1;
    sharing->id = id;
    sharing->is_released = is_released;
    log_set_id(channel_of(channel)->log, id != 0 ? id : channel->id);
    board_disconnect(sharing->board);
    hear(channel, NULL);
    return 0;
}

int sharing_give_up(struct object *channel, struct error *error)
{
    return sharing_is_on(channel) ? set_membership(channel, sharing_of(channel)->id, true, error)
                                  : 0;
}

/* Two captures of one slot, or one without it, would each miss changes. */
static int check_free_to_start(struct object *channel, bool has_store, struct error *error)
{
    const struct sharing *sharing = sharing_of(channel);

    if (sharing->id == 0)
        return has_store ? shared_appliers_check_newly(channel, error) : 0;
    if (has_store && !sharing->is_released)
        return 0;
    if (!log_has_begun(channel_of(channel)->log))
        return set_membership(channel, 0, false, error);
    if (sharing->is_released) {
        error_set(error, EINVAL, "this channel has been released from its store");
        return error_hint(error, "rmdir it, and make a new one");
    }
    error_set(error, EINVAL, "this channel's log is shared, and its config has no `store`");
    return error_hint(error, "put that back; a channel without a store must be a new one");
}

struct member *sharing_new_member(const struct object *channel, const struct plan *plan)
{
    static const char *const local[] = {"source",   "store",       "takeover", "retention",
                                        "max_size", "alarm_delay", NULL};
    struct member *member = g_new0(struct member, 1);

    member->place = place_of(channel, plan->store);
    member->terms = terms_of(plan->config, channel_kind.keys, local, plan->connection);
    member->takeover = config_number(plan->config, "takeover");
    member->id = sharing_of(channel)->id;
    return member;
}

/* A reader that went on by its place in the file would pass over the hole. */
static void cut_off_readers(struct object *channel)
{
    g_autoptr(GPtrArray) tables = object_descendants(channel, &table_kind);

    streams_cut_off(channel, ERANGE);
    for (guint i = 0; i < tables->len; i++)
        streams_cut_off(tables->pdata[i], ERANGE);
}

int sharing_equip(struct object *channel, const struct plan *plan, struct capture *capture,
                  struct error *error)
{
    if (check_free_to_start(channel, plan->store != NULL, error) != 0)
        return -1;
    capture_rename(capture, log_id(capture->log));
    if (plan->store == NULL)
        return 0;
    capture->member = sharing_new_member(channel, plan);
    capture->wanted_ticket = sharing_of(channel)->asked_ticket;
    sharing_tick(channel);
    return 0;
}

void sharing_take_report(struct object *channel, struct capture *capture,
                         const struct capture_report *report)
{
    struct sharing *sharing = sharing_of(channel);
    struct member *member = capture->member;

    if (member == NULL)
        return;
    if (atomic_exchange(&member->has_jumped, false)) {
        if (channel_of(channel)->next_offset > 1)
            cut_off_readers(channel);
        else
            shared_groups_start_with_log(channel);
    }
    if (!report->is_ready) {
        sharing->id = member->id;
        return;
    }
    if (!supervisor_is_ready(channel) && supervisor_is_running(channel)) {
        sharing->id = member->id;
        sharing->takeover = member->takeover;
        connect_board(channel, member->place.connection);
    }
    if (report->synced_ticket >= sharing->synced_ticket) {
        sharing->synced_ticket = report->synced_ticket;
        sharing->trouble = report->trouble;
    }
}

bool sharing_takes_sync(const struct object *channel)
{
    return sharing_is_on(channel) || running_member(channel) != NULL;
}

/* The answer may have overtaken the question. */
static void await_answer(struct object *channel, struct request *request, const struct error *error)
{
    const struct sharing *sharing = sharing_of(channel);

    if (error != NULL) {
        request_finish(request, error);
        return;
    }
    request->ticket = sharing->asked_ticket;
    if (supervisor_await(channel, request) && supervisor_is_ready(channel))
        supervisor_satisfy(channel, sharing->synced_ticket,
                           sharing->trouble.code != 0 ? &sharing->trouble : NULL);
}

void sharing_sync(struct object *channel, struct request *request)
{
    if (!supervisor_should_run(channel) && !supervisor_is_running(channel)) {
        supervisor_refuse_as_stopped(channel, request);
        return;
    }
    sharing_tick(channel);
    board_post(sharing_of(channel)->board, SYNC_KEY, sharing_of(channel)->mount,
               object_then(channel, request, await_answer));
}

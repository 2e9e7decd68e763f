#include "core/channel/retention.h"

#include "core/base/store.h"
#include "core/channel/channel.h"
#include "core/channel/group.h"
#include "core/graph/applier.h"
#include "core/share/applier_note.h"
#include "core/share/group_note.h"
#include "core/share/sharing.h"
#include "core/tree/root.h"

struct rule {
    int64_t expired_before;
    uint64_t needed_offset;
    uint64_t needed_trx;
};

static bool is_expired_and_unneeded(const struct mark *end, void *data)
{
    const struct rule *rule = data;

    return end->latest_time < rule->expired_before && end->offset <= rule->needed_offset &&
           end->trx <= rule->needed_trx;
}

void retention_enforce_size(struct object *object)
{
    uint64_t max_size = object->active != NULL ? config_number(object->active, "max_size") : 0;
    struct log *log = channel_of(object)->log;
    struct log_state state;

    while (max_size > 0) {
        log_get_state(log, &state);
        if (state.disk_bytes <= max_size || !log_trim(log, log_always, NULL))
            break;
    }
}

static void respect_other_mounts(const struct board *board, struct rule *rule)
{
    bool is_known = board_is_current(board);

    rule->needed_offset = MIN(rule->needed_offset, is_known ? group_notes_needed_offset(board) : 0);
    rule->needed_trx = MIN(rule->needed_trx, is_known ? applier_notes_needed_trx(board) : 0);
}

void retention_enforce(struct object *object)
{
    struct log *log = channel_of(object)->log;
    struct log_state state;

    log_get_state(log, &state);
    if (object->active == NULL || !state.can_trim)
        return;

    struct rule rule = {g_get_real_time() - (int64_t)config_number(object->active, "retention"),
                        groups_needed_offset(object), appliers_needed_trx(object)};
    if (sharing_board(object) != NULL)
        respect_other_mounts(sharing_board(object), &rule);
    while (log_trim(log, is_expired_and_unneeded, &rule))
        continue;

    uint64_t min_free = config_number(root_of(object)->settings, "min_free");
    rule.needed_offset = rule.needed_trx = UINT64_MAX;
    while (store_free_bytes(object->directory) < min_free &&
           log_trim(log, is_expired_and_unneeded, &rule))
        continue;
    retention_enforce_size(object);
}

#include "core/share/follower.h"

#include "core/base/lock.h"
#include "core/share/batch.h"
#include "core/share/member.h"
#include "core/share/spools.h"

#include <inttypes.h>

enum {
    CATCH_UP_WAIT_MS = 20
};

/* The batch that is being read. */
struct incoming {
    bool is_open;
    bool is_known;  /* the log has its events already */
    bool has_block; /* and has taken one */
    bool has_seal;
    bool has_files;
    struct base base; /* its offset is 0 unless the batch is one */
    struct catalog *catalog;
};

struct follower {
    struct task *task;
    struct capture *capture;
    struct membership *membership;
    const struct store_ops *ops;
    struct store_reader *reader;
    struct log_writer *log;

    bool needs_base; /* it does not go on from where the copy ends */
    bool has_passed_batches;
    bool is_caught_up;
    bool has_heard_live; /* a batch has come since then */
    GString *items;
    struct incoming batch;
    struct seal next_seal;
    struct seal seal; /* of the latest whole batch; its `terms` are NULL before the first */
};

static int open_log(struct follower *follower, struct error *error)
{
    log_writer_close(follower->log);
    follower->log = log_writer_open(follower->capture->log, error);
    if (follower->log == NULL)
        return -1;
    log_set_min_free(follower->log, follower->capture->min_free);
    return 0;
}

struct follower *follower_open(struct task *task, struct capture *capture, struct error *error)
{
    struct member *member = capture->member;
    g_autoptr(follower_t) follower = g_new0(struct follower, 1);

    follower->task = task;
    follower->capture = capture;
    follower->membership = &member->membership;
    follower->ops = store_ops_at(&member->place);
    follower->items = g_string_new(NULL);
    follower->reader =
        follower->ops->open_reader(task, &member->place, member->membership.position, error);
    if (follower->reader == NULL || open_log(follower, error) != 0)
        return NULL;
    follower->needs_base =
        member->membership.position == 0 || follower->reader->next != member->membership.position;
    atomic_store(&member->role, MEMBER_FOLLOWING);
    return g_steal_pointer(&follower);
}

void follower_close(struct follower *follower)
{
    g_clear_pointer(&follower->reader, follower->ops->close_reader);
    log_writer_close(follower->log);
    g_string_free(follower->items, TRUE);
    catalog_free(follower->batch.catalog);
    seal_clear(&follower->next_seal);
    seal_clear(&follower->seal);
    g_free(follower);
}

static int fail_as_malformed(struct error *error)
{
    return error_set(error, EBADMSG, "it is not cdcfs's, or damaged");
}

static int fail_as_another(const struct capture *capture, struct error *error)
{
    error_set(error, EEXIST, "the topic %s holds another channel's log than this one",
              capture->member->place.topic);
    return error_hint(error, "to join that channel, rmdir this one and make it anew; to share "
                             "this one, release the other first");
}

static int fail_as_left_behind(struct follower *follower, uint64_t first, struct error *error)
{
    error_set(error, ESOURCEGAP,
              "gap: this copy ends before offset %" PRIu64 ", and the store goes on at %" PRIu64,
              log_writer_offset(follower->log), first);
    return error_hint(error, "`echo skip-gap > control` drops this copy's events, and copies what "
                             "the store retains; the other mounts lose nothing");
}

static int start_anew(struct follower *follower, const struct mark *start,
                      const struct checkpoint *checkpoint, struct error *error)
{
    struct capture *capture = follower->capture;

    if (log_has_begun(capture->log) && !capture->setup.skips_gap)
        return fail_as_left_behind(follower, start->offset, error);
    capture->setup.skips_gap = false;
    g_clear_pointer(&follower->log, log_writer_close);
    if (log_restart(capture->log, start, checkpoint, error) != 0)
        return -1;
    atomic_store(&capture->member->has_jumped, true);
    task_notify(follower->task);
    return open_log(follower, error);
}

/* The next block needs no earlier one, so a segment may start here. */
static int take_base(struct follower *follower, struct slice item, struct error *error)
{
    uint64_t end = log_writer_offset(follower->log);
    struct checkpoint checkpoint;
    struct mark start;

    if (!base_decode(item, &start, &checkpoint))
        return fail_as_malformed(error);
    follower->batch.base.offset = start.offset;
    if (start.offset != end)
        return start.offset > end ? start_anew(follower, &start, &checkpoint, error) : 0;
    if (log_sync(follower->log, &checkpoint, error) != 0)
        return -1;
    return log_roll(follower->log, 0, 0, error);
}

static int take_block(struct follower *follower, struct slice item, struct error *error)
{
    struct incoming *batch = &follower->batch;
    struct reader in = reader_of(item);
    uint64_t seed = reader_little_endian(&in, sizeof seed);
    struct slice stored = reader_rest(&in);

    if (stored.length < BLOCK_HEADER_SIZE)
        return fail_as_malformed(error);
    batch->is_known |=
        !batch->has_block && block_first_offset(stored) < log_writer_offset(follower->log);
    batch->has_block = !batch->is_known;
    return batch->is_known ? 0 : log_append_block(follower->log, stored, seed, error);
}

static int take_item(struct follower *follower, unsigned kind, struct slice item,
                     struct error *error)
{
    struct incoming *batch = &follower->batch;

    batch->has_files |= kind == ITEM_CATALOG || kind == ITEM_SPOOL;
    switch (kind) {
    case ITEM_BASE:
        return take_base(follower, item, error);
    case ITEM_BLOCK:
        return take_block(follower, item, error);
    case ITEM_SPOOL:
        return spools_receive(follower->capture->directory, item, error);
    case ITEM_CATALOG:
        catalog_free(batch->catalog);
        batch->catalog = catalog_decode(item);
        return batch->catalog != NULL ? 0 : fail_as_malformed(error);
    case ITEM_SEAL:
        batch->has_seal = seal_decode(&follower->next_seal, item);
        return batch->has_seal ? 0 : fail_as_malformed(error);
    default:
        return fail_as_malformed(error);
    }
}

static int take_whole_items(struct follower *follower, struct error *error)
{
    GString *items = follower->items;
    size_t taken = 0;

    while (items->len - taken >= ITEM_HEADER_SIZE) {
        struct reader in = reader_of((struct slice){items->str + taken, items->len - taken});
        unsigned kind = reader_byte(&in);
        struct slice item = reader_take(&in, reader_little_endian(&in, sizeof(uint64_t)));
        if (in.overrun)
            break;
        if (take_item(follower, kind, item, error) != 0)
            return -1;
        taken += ITEM_HEADER_SIZE + item.length;
    }
    if (taken > 0)
        g_string_erase(items, 0, (gssize)taken);
    return 0;
}

static void report_log(struct follower *follower, const struct catalog *catalog)
{
    struct capture_report *report = &follower->capture->report;
    LOCK_FOR_BLOCK(&follower->capture->lock);

    if (catalog != NULL) {
        g_clear_pointer(&report->tables, g_ptr_array_unref);
        report->tables = catalog_captured(catalog);
    }
    report->next_offset = log_writer_offset(follower->log);
    task_notify(follower->task);
}

/* The position is saved last, and whenever a batch has more than the log can tell it has seen. */
static int finish_batch(struct follower *follower, uint64_t position, struct error *error)
{
    struct membership *membership = follower->membership;
    const char *directory = follower->capture->directory;
    struct incoming *batch = &follower->batch;

    if (!batch->has_seal || follower->items->len > 0)
        return fail_as_malformed(error);
    seal_clear(&follower->seal);
    follower->seal = follower->next_seal;
    follower->next_seal = (struct seal){0};
    follower->has_heard_live = follower->is_caught_up;
    batch->is_open = batch->has_block = false;
    if ((batch->catalog != NULL && catalog_save(batch->catalog, directory, error) != 0) ||
        spools_keep(directory, follower->seal.spools, error) != 0)
        return -1;
    report_log(follower, batch->catalog);
    membership->position = position + 1;
    if (batch->base.offset != 0) {
        struct log_state log;
        log_get_state(follower->capture->log, &log);
        membership_add_base(membership, batch->base);
        membership_pass_bases(membership, log.first.offset);
    }
    if (!batch->has_files && strcmp(membership->terms, follower->seal.terms) == 0)
        return 0;
    g_free(membership->terms);
    membership->terms = g_strdup(follower->seal.terms);
    return membership_save(membership, directory, error);
}

/* A batch without an end was a dead mount's. Closing the writer drops its blocks. */
static int begin_batch(struct follower *follower, uint64_t id, uint64_t position,
                       struct error *error)
{
    struct capture *capture = follower->capture;
    bool has_leftovers = follower->batch.has_block;

    if (id != follower->membership->id) {
        if (log_has_begun(capture->log) && id != log_id(capture->log))
            return fail_as_another(capture, error);
        if (member_take_id(capture, id, error) != 0)
            return -1;
    }
    catalog_free(follower->batch.catalog);
    follower->batch = (struct incoming){.is_open = true, .base.position = position};
    bytes_reset(&follower->items, 2 * (size_t)STORE_LARGEST_VALUE);
    return has_leftovers ? open_log(follower, error) : 0;
}

struct header {
    unsigned flags;
    uint64_t id;
    struct slice content;
};

static int read_header(struct slice value, struct header *header, struct error *error)
{
    if (value.length < RECORD_HEADER_SIZE)
        return fail_as_malformed(error);

    struct reader in = reader_of(value);
    unsigned version = reader_byte(&in);
    header->flags = reader_byte(&in);
    header->id = reader_little_endian(&in, sizeof header->id);
    header->content = reader_rest(&in);
    if (version == BATCH_FORMAT_VERSION)
        return 0;
    return error_set(error, EBADMSG, "it has format %u, and this cdcfs reads %d", version,
                     BATCH_FORMAT_VERSION);
}

static int take_record(struct follower *follower, const struct store_record *record,
                       struct error *error)
{
    struct header header;

    if (read_header(record->value, &header, error) != 0)
        return -1;
    if (header.content.length == 0)
        return 0;
    follower->needs_base &= !(header.flags & RECORD_OF_BASE);
    if (follower->needs_base) {
        follower->has_passed_batches = true;
        return 0;
    }
    if ((header.flags & RECORD_FIRST) &&
        begin_batch(follower, header.id, record->position, error) != 0)
        return -1;
    if (!follower->batch.is_open)
        return fail_as_malformed(error);
    bytes_put(follower->items, header.content.data, header.content.length);
    if (take_whole_items(follower, error) != 0)
        return -1;
    return header.flags & RECORD_LAST ? finish_batch(follower, record->position, error) : 0;
}

static int blame(const struct store_place *place, uint64_t position, struct error *error)
{
    if (error->code != EBADMSG)
        return -1;
    error_wrap(error, "cannot take offset %" PRIu64 " of the topic %s", position, place->topic);
    return error_hint(error, "run the same cdcfs on all mounts, and let nothing else write there");
}

int follower_step(struct follower *follower, int milliseconds, struct error *error)
{
    struct store_record record;
    int found = follower->ops->read(follower->reader, milliseconds, &record, error);

    if (found <= 0 || take_record(follower, &record, error) == 0)
        return MIN(found, 0);
    return blame(&follower->capture->member->place, record.position, error);
}

static int check_end(const struct follower *follower, struct error *error)
{
    struct log_state log;

    log_get_state(follower->capture->log, &log);
    if (follower->needs_base
            ? !follower->has_passed_batches && follower->membership->bases->len == 0
            : follower->seal.terms == NULL || follower->seal.next_offset == log.end.offset)
        return 0;
    error_set(error, EIO, "the topic %s has lost records that a copy needs",
              follower->capture->member->place.topic);
    return error_hint(error, "leave its retention to cdcfs. If no mount can run the channel, "
                             "release it, and make it anew");
}

int follower_catch_up(struct follower *follower, uint64_t position, struct error *error)
{
    task_set_waiting_on(follower->task, "the events that the store has");
    while (follower->reader->next < MAX(position, follower->reader->initial_end)) {
        if (follower_step(follower, CATCH_UP_WAIT_MS, error) != 0)
            return -1;
    }
    task_clear_waiting_on(follower->task);
    follower->is_caught_up = true;
    return check_end(follower, error);
}

void follower_report(struct follower *follower, const struct error *objection)
{
    struct capture_report *report = &follower->capture->report;
    const struct seal *seal = &follower->seal;
    int64_t silence = seal->time != 0 ? g_get_real_time() - seal->time : 0;
    struct log_state log;

    log_get_state(follower->capture->log, &log);
    LOCK_FOR_BLOCK(&follower->capture->lock);
    report->is_ready = true;
    report->is_healthy = follower->has_heard_live || objection != NULL;
    report->next_offset = log.end.offset;
    report->synced_ticket = MAX(report->synced_ticket, seal->synced_ticket);
    report->delay = seal->delay + (silence > 2 * (int64_t)HEARTBEAT_US ? silence : 0);
    report->retained = seal->retained;
    report->trouble = objection != NULL ? *objection : seal->trouble;
    task_notify(follower->task);
}

static int check_identity(struct task *task, struct capture *capture, struct error *error)
{
    const struct member *member = capture->member;
    const struct store_ops *ops = store_ops_at(&member->place);
    struct store_reader *reader = ops->open_reader(task, &member->place, 0, error);
    struct header header = {0};
    struct store_record record;
    int found = reader != NULL ? 0 : -1;

    while (found >= 0 && header.id == 0 && reader->next < reader->initial_end) {
        found = ops->read(reader, CATCH_UP_WAIT_MS, &record, error);
        if (found > 0 && read_header(record.value, &header, error) != 0)
            found = blame(&member->place, record.position, error);
    }
    g_clear_pointer(&reader, ops->close_reader);
    if (found >= 0 && header.id != 0 && header.id != log_id(capture->log))
        return fail_as_another(capture, error);
    return MIN(found, 0);
}

/* The capturing mount may trim the topic just as its first record is asked for. */
int follower_check_identity(struct task *task, struct capture *capture, struct error *error)
{
    enum {
        MOST_TRIES = 3
    };

    for (int tries = 1; check_identity(task, capture, error) != 0; tries++) {
        if (error->code != ERANGE || tries == MOST_TRIES)
            return -1;
    }
    return 0;
}

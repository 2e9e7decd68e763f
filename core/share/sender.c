#include "core/share/sender.h"

#include "core/share/batch.h"
#include "core/share/member.h"
#include "core/share/spools.h"

enum {
    TRANSACTION_SIZE = 4 << 20,
    PIECE_SIZE = STORE_LARGEST_VALUE - RECORD_HEADER_SIZE,
    MOST_BATCHES_A_BASE = 1 << 15, /* so that an idle channel's topic can be trimmed too */
};

struct sender {
    struct capture *capture;
    struct member *member;
    const struct store_ops *ops;
    struct store_writer *writer;
    struct log_writer *log;

    GString *items; /* of the batch, as far as they are not sent */
    GString *scratch;
    unsigned flags;          /* of its next record */
    uint64_t batch_position; /* of its first */
    struct seal seal;        /* the latest */
    int64_t sent_at;
    bool has_news_for_membership;

    uint64_t based_segment;
    unsigned batches_since_base;
    uint64_t trimmed_position;
    int64_t trimmed_at;
};

static int put_record(struct sender *sender, unsigned flags, struct slice content,
                      struct error *error)
{
    g_autoptr(GString) record = g_string_sized_new(RECORD_HEADER_SIZE + content.length);

    bytes_put_byte(record, BATCH_FORMAT_VERSION);
    bytes_put_byte(record, (int)flags);
    batch_put_fixed(record, sender->member->membership.id);
    bytes_put(record, content.data, content.length);
    return sender->ops->put(sender->writer, (struct slice){0}, slice_of(record), error);
}

int sender_probe(struct sender *sender, uint64_t *position, struct error *error)
{
    if (put_record(sender, 0, slice_of_text(""), error) != 0)
        return -1;
    return sender->ops->commit(sender->writer, position, position, error);
}

static int confirm_turn(void *sender, struct error *error)
{
    return sender_probe(sender, &(uint64_t){0}, error);
}

struct sender *sender_open(struct task *task, struct capture *capture, struct error *error)
{
    struct member *member = capture->member;
    const struct store_ops *ops = store_ops_at(&member->place);
    struct store_writer *writer = ops->open_writer(task, &member->place, true, error);

    if (writer == NULL)
        return NULL;

    struct sender *sender = g_new(struct sender, 1);
    *sender = (struct sender){.capture = capture,
                              .member = member,
                              .ops = ops,
                              .writer = writer,
                              .items = g_string_new(NULL),
                              .scratch = g_string_new(NULL),
                              .flags = RECORD_FIRST};
    capture->setup.confirm_turn = confirm_turn;
    capture->setup.turn = sender;
    return sender;
}

void sender_close(struct sender *sender)
{
    sender->capture->setup.confirm_turn = NULL;
    sender->ops->close_writer(sender->writer);
    g_string_free(sender->items, TRUE);
    g_string_free(sender->scratch, TRUE);
    seal_clear(&sender->seal);
    g_free(sender);
}

/* Commits a stretch of the items. */
static int transact(struct sender *sender, struct slice stretch, bool ends_batch,
                    struct error *error)
{
    bool begins_batch = sender->flags & RECORD_FIRST;
    uint64_t first;
    uint64_t last;

    for (size_t at = 0; at < stretch.length; at += PIECE_SIZE) {
        struct slice piece = {stretch.data + at, MIN(PIECE_SIZE, stretch.length - at)};
        bool is_last = ends_batch && at + piece.length == stretch.length;
        if (put_record(sender, sender->flags | (is_last ? RECORD_LAST : 0), piece, error) != 0)
            return -1;
        sender->flags = is_last ? RECORD_FIRST : 0;
    }
    if (sender->ops->commit(sender->writer, &first, &last, error) != 0)
        return -1;
    if (begins_batch)
        sender->batch_position = first;
    if (ends_batch) {
        sender->member->membership.position = last + 1;
        sender->sent_at = g_get_monotonic_time();
        sender->batches_since_base++;
    }
    return 0;
}

static int flush(struct sender *sender, bool ends_batch, struct error *error)
{
    const GString *items = sender->items;

    for (size_t at = 0; at < items->len; at += 2 * (size_t)TRANSACTION_SIZE) {
        struct slice stretch = {items->str + at,
                                MIN(2 * (size_t)TRANSACTION_SIZE, items->len - at)};
        if (transact(sender, stretch, ends_batch && at + stretch.length == items->len, error) != 0)
            return -1;
    }
    bytes_reset(&sender->items, 4 * (size_t)TRANSACTION_SIZE);
    return 0;
}

/* The item's content follows. */
static int begin_item(struct sender *sender, enum item_kind kind, size_t size, struct error *error)
{
    if (sender->items->len >= TRANSACTION_SIZE && flush(sender, false, error) != 0)
        return -1;
    bytes_put_byte(sender->items, (int)kind);
    batch_put_fixed(sender->items, size);
    return 0;
}

static int put_item(struct sender *sender, enum item_kind kind, struct slice content,
                    struct error *error)
{
    if (begin_item(sender, kind, content.length, error) != 0)
        return -1;
    bytes_put(sender->items, content.data, content.length);
    return 0;
}

static int put_scratch(struct sender *sender, enum item_kind kind, struct error *error)
{
    int result = put_item(sender, kind, slice_of(sender->scratch), error);

    bytes_reset(&sender->scratch, PIECE_SIZE);
    return result;
}

static int put_spool(void *sender, struct slice item, struct error *error)
{
    return put_item(sender, ITEM_SPOOL, item, error);
}

static int put_new_spools(struct sender *sender, struct error *error)
{
    const char *directory = sender->capture->directory;
    g_auto(GStrv) sent = sender->seal.spools;

    sender->seal.spools = spools_list(directory, error);
    if (sender->seal.spools == NULL)
        return -1;
    for (char **name = sender->seal.spools; *name != NULL; name++) {
        if (sent != NULL && g_strv_contains((const char *const *)sent, *name))
            continue;
        sender->has_news_for_membership = true;
        if (spools_send(directory, *name, put_spool, sender, error) != 0)
            return -1;
    }
    return 0;
}

/* Terms bind only from the first checkpoint on. */
static int put_state(struct sender *sender, const struct catalog *catalog, uint64_t next_offset,
                     bool has_begun, struct error *error)
{
    struct seal *seal = &sender->seal;

    if (catalog != NULL) {
        catalog_encode(catalog, sender->scratch);
        sender->has_news_for_membership = true;
    }
    if ((catalog != NULL && put_scratch(sender, ITEM_CATALOG, error) != 0) ||
        put_new_spools(sender, error) != 0)
        return -1;
    g_free(seal->terms);
    seal->terms = g_strdup(has_begun ? sender->member->terms : "");
    seal->next_offset = next_offset;
    seal->time = g_get_real_time();
    seal_encode(seal, sender->scratch);
    return put_scratch(sender, ITEM_SEAL, error);
}

/* Once the local files have what the batch has. Until then, a restart reads the batch back. */
static int update_membership(struct sender *sender, struct error *error)
{
    struct membership *membership = &sender->member->membership;
    const char *terms = sender->seal.terms;

    if (terms == NULL ||
        (!sender->has_news_for_membership && strcmp(membership->terms, terms) == 0 &&
         strcmp(membership->agreed, terms) == 0))
        return 0;
    sender->has_news_for_membership = false;
    g_free(membership->terms);
    g_free(membership->agreed);
    membership->terms = g_strdup(terms);
    membership->agreed = g_strdup(terms);
    return membership_save(membership, sender->capture->directory, error);
}

int sender_send_base(struct sender *sender, struct error *error)
{
    struct capture *capture = sender->capture;
    g_autoptr(catalog_t) catalog = catalog_load(capture->directory, error);
    struct log_state log;

    log_get_state(capture->log, &log);
    base_encode(&log, sender->scratch);
    sender->flags |= RECORD_OF_BASE;
    g_clear_pointer(&sender->seal.spools, g_strfreev);
    if (catalog == NULL || put_scratch(sender, ITEM_BASE, error) != 0 ||
        put_state(sender, catalog, log.end.offset, log_has_begun(capture->log), error) != 0 ||
        flush(sender, true, error) != 0)
        return -1;
    sender->batches_since_base = 0;
    membership_add_base(&sender->member->membership,
                        (struct base){sender->batch_position, log.end.offset});
    return update_membership(sender, error);
}

static int take_block(void *data, struct slice stored, uint64_t seed, bool has_checkpoint,
                      struct error *error)
{
    struct sender *sender = data;

    if (begin_item(sender, ITEM_BLOCK, sizeof seed + stored.length, error) != 0)
        return -1;
    batch_put_fixed(sender->items, seed);
    bytes_put(sender->items, stored.data, stored.length);
    return has_checkpoint ? flush(sender, true, error) : 0;
}

void sender_attach(struct sender *sender, struct log_writer *log)
{
    sender->log = log;
    sender->based_segment = log_writer_segment(log);
    log_set_mirror(log, take_block, sender);
}

int sender_sync(struct sender *sender, const struct checkpoint *checkpoint,
                const struct catalog *catalog, const struct source *source, uint64_t synced_ticket,
                struct error *error)
{
    struct seal *seal = &sender->seal;

    seal->synced_ticket = synced_ticket;
    seal->delay = source->is_behind ? source->delay : 0;
    seal->retained = source->retained;
    seal->trouble = source->trouble;
    if (put_state(sender, catalog->is_changed ? catalog : NULL, log_writer_offset(sender->log),
                  true, error) != 0)
        return -1;
    return checkpoint != NULL ? log_sync(sender->log, checkpoint, error)
                              : flush(sender, true, error);
}

bool sender_is_due(const struct sender *sender, int64_t now)
{
    return now - sender->sent_at >= HEARTBEAT_US;
}

static int trim(struct sender *sender, struct error *error)
{
    struct log_state log;

    sender->trimmed_at = sender->sent_at;
    log_get_state(sender->capture->log, &log);

    uint64_t position = membership_pass_bases(&sender->member->membership, log.first.offset);
    if (position <= sender->trimmed_position)
        return 0;
    sender->trimmed_position = position;
    return sender->ops->trim(sender->writer, position, error);
}

int sender_tend(struct sender *sender, struct error *error)
{
    if (member_check_turn(sender->member, error) != 0 || update_membership(sender, error) != 0)
        return -1;
    if (log_has_unsynced_events(sender->log))
        return 0;
    if (sender->based_segment != log_writer_segment(sender->log) ||
        sender->batches_since_base >= MOST_BATCHES_A_BASE) {
        sender->based_segment = log_writer_segment(sender->log);
        log_start_span(sender->log);
        if (sender_send_base(sender, error) != 0)
            return -1;
    }
    return sender->sent_at - sender->trimmed_at >= HEARTBEAT_US ? trim(sender, error) : 0;
}

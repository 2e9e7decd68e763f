/* Reading a deep backlog through SQL. Each stretch is only peeked at; the slot is advanced once
 * the stretch is durable in the log. */
#include "connectors/postgres/transport.h"

#include "connectors/postgres/provision.h"
#include "connectors/postgres/slot.h"

#include <poll.h>

/* In bytes of WAL. The server gathers a whole stretch before it sends any, so the first is short,
 * to get readers going and to see the messages, and none is longer than its temporary file should
 * be. */
enum {
    DEEP = 4 << 20,
    FIRST_STRETCH = 4 << 20,
    LONGEST_STRETCH = 512 << 20,
    GROWTH = 8
};

enum {
    LARGE_MESSAGE = 1024,
    COPY_HEADER_SIZE = 19,
    PROBE_AFTER_MS = 8000
};

/* Before these releases, advancing a slot could let catalog rows go that decoding still needs. */
static bool may_advance(const struct link *link)
{
    static const int mended[] = {130021, 140018, 150013, 160009, 170005};
    int version = PQserverVersion(link->connection);

    for (size_t i = 0; i < G_N_ELEMENTS(mended); i++) {
        if (version / 10000 == mended[i] / 10000)
            return version >= mended[i];
    }
    return true;
}

/* Each call decodes again from the slot's restart position, which a long transaction holds back. */
static uint64_t overhead_of(const struct slot_state *slot)
{
    return slot->retained.bytes - MIN(slot->retained.bytes, slot->wal_end - slot->confirmed);
}

static uint64_t depth_of(const struct transport *self, const struct slot_state *slot)
{
    return slot->wal_end - MIN(slot->wal_end, self->decoder->resume.watermark);
}

/* With large messages, the server's temporary file costs more than its system calls. */
static bool is_deep(struct transport *self, const struct slot_state *slot)
{
    bool are_large = self->sampled_bytes > self->sampled_messages * LARGE_MESSAGE;

    self->sampled_bytes = self->sampled_messages = 0;
    return !are_large && depth_of(self, slot) >= MAX(DEEP, overhead_of(slot) / 4);
}

int backlog_is_deep(struct transport *self, struct error *error)
{
    struct slot_state slot;

    if (!may_advance(self->sql))
        return 0;
    if (slot_examine(self->sql, setup_slot(self->setup), &slot, error) != 0)
        return -1;
    return is_deep(self, &slot);
}

int backlog_start(struct transport *self, struct error *error)
{
    struct error optional;

    self->link = link_open(self->sql->task, self->setup->connection, LINK_SQL, error);
    if (self->link == NULL)
        return -1;
    /* So that the server lets go of the slot soon after a kill. Not every server can. */
    if (PQserverVersion(self->link->connection) >= 140000)
        link_run(self->link, &optional, "SET client_connection_check_interval = '200ms'");
    self->link->sqlstate[0] = '\0';
    self->stretch_size = FIRST_STRETCH;
    self->stretch_end = 0;
    return 0;
}

/* The server is silent while it decodes, so the other link asks whether it is still there. */
static int await_input(struct transport *self, struct error *error)
{
    int64_t probe_at = g_get_monotonic_time() + PROBE_AFTER_MS * G_TIME_SPAN_MILLISECOND;
    int ready;

    while ((ready = task_wait(self->link->task, PQsocket(self->link->connection), POLLIN,
                              PROBE_AFTER_MS, error)) == 0) {
        if (g_get_monotonic_time() >= probe_at)
            return link_run(self->sql, error, "SELECT");
    }
    if (ready < 0)
        return -1;
    return PQconsumeInput(self->link->connection) ? 0 : link_fail(self->link, NULL, error);
}

static int run(struct transport *self, const char *sql, struct error *error)
{
    if (!PQsendQuery(self->link->connection, sql))
        return link_fail(self->link, NULL, error);
    if (link_flush(self->link, error) != 0)
        return -1;
    while (PQisBusy(self->link->connection)) {
        if (await_input(self, error) != 0)
            return -1;
    }

    g_autoptr(PGresult) result = link_collect(self->link, error);
    return result != NULL ? 0 : -1;
}

static int advance(struct transport *self, const char *slot, struct error *error)
{
    char position[LSN_SIZE];
    g_autofree char *sql = g_strdup_printf("SELECT pg_replication_slot_advance(%s, '%s')", slot,
                                           lsn_format(self->durable, position));

    return run(self, sql, error);
}

static int peek(struct transport *self, const char *slot, struct error *error)
{
    g_autofree char *publication = link_identifier(self->link, setup_publication(self->setup));
    g_autofree char *names = link_literal(self->link, publication);
    char end[LSN_SIZE];
    g_autofree char *sql = g_strdup_printf(
        "COPY (SELECT data FROM pg_logical_slot_peek_binary_changes(%s, '%s', NULL,"
        " 'proto_version', '1', 'publication_names', %s%s)) TO STDOUT (FORMAT binary)",
        slot, lsn_format(self->stretch_end, end), names,
        transport_has_messages(self) ? ", 'messages', 'true'" : "");

    self->is_past_header = false;
    return run(self, sql, error);
}

/* Returns 0 if a stretch has been asked for, BACKLOG_IS_READ, or -1. */
static int start_stretch(struct transport *self, struct error *error)
{
    const struct decoder *decoder = self->decoder;
    g_autofree char *name = link_literal(self->link, setup_slot(self->setup));
    struct slot_state slot;

    if (provision_check_slot(self->sql, self->setup, &decoder->resume, &slot, error) != 0)
        return -1;
    if (decoder->is_verified && self->durable > slot.confirmed &&
        (advance(self, name, error) != 0 ||
         slot_examine(self->sql, setup_slot(self->setup), &slot, error) != 0))
        return -1;
    if (!is_deep(self, &slot))
        return BACKLOG_IS_READ;

    uint64_t size = MAX(self->stretch_size, overhead_of(&slot));
    self->stretch_end =
        depth_of(self, &slot) <= size + size / 2 ? slot.wal_end : decoder->resume.watermark + size;
    self->stretch_size = MIN(self->stretch_size * GROWTH, LONGEST_STRETCH);
    self->source->is_behind = true;
    return peek(self, name, error);
}

/* The server reads on to the end of the record that the stretch ends in. */
static int finish_stretch(struct transport *self, struct error *error)
{
    g_autoptr(PGresult) result = link_collect(self->link, error);

    if (result == NULL || decoder_advance(self->decoder, self->stretch_end, error) != 0)
        return -1;
    self->stretch_end = 0;
    self->source->wants_answer = true;
    return 0;
}

/* A row is a count of fields, which is -1 at the end, and the one field with its length. */
static int take_row(struct transport *self, struct slice row, struct error *error)
{
    struct reader in = reader_of(row);

    reader_take(&in, self->is_past_header ? 0 : COPY_HEADER_SIZE);
    self->is_past_header = true;
    if (reader_big_endian(&in, 2) != 1)
        return 0;
    return transport_deliver(self, reader_take(&in, reader_big_endian(&in, 4)), error);
}

static int read_transaction(struct transport *self, struct error *error)
{
    int result = self->stretch_end == 0 ? start_stretch(self, error) : 0;

    while (result == 0) {
        char *row;
        int length = PQgetCopyData(self->link->connection, &row, true);
        if (length < 0)
            return length == -1 ? finish_stretch(self, error) : link_fail(self->link, NULL, error);
        if (length == 0) {
            result = await_input(self, error);
            continue;
        }

        bool was_in_transaction = self->decoder->is_in_transaction;
        result = take_row(self, (struct slice){row, (size_t)length}, error);
        PQfreemem(row);
        if (result == 0 && !self->decoder->is_in_transaction) {
            /* A stretch also ends so, perhaps without having had any commit. */
            if (was_in_transaction)
                self->source->delay = g_get_real_time() - self->decoder->commit_time;
            return 1;
        }
    }
    return result;
}

/* What the server refuses here, such as a large temporary file, it may still stream. */
int backlog_read_transaction(struct transport *self, struct error *error)
{
    int result = read_transaction(self, error);

    if (result < 0 && self->link->sqlstate[0] != '\0' && !self->decoder->is_in_transaction &&
        PQstatus(self->link->connection) == CONNECTION_OK)
        return BACKLOG_IS_REFUSED;
    return result;
}

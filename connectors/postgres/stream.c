/* Logical replication's streaming protocol. */
#include "connectors/postgres/transport.h"

#include <poll.h>

enum {
    BEHIND_US = 100 * 1000,
    NAP_US = 1000,
    LONG_TRANSACTION = 256, /* messages */
    PING_AFTER_US = 4 * G_USEC_PER_SEC,
    PROBE_AFTER_US = 8 * G_USEC_PER_SEC,
};

/* Until what the slot sends again has been checked, it must not move: that is the evidence. */
static int send_status(struct transport *self, bool wants_reply, struct error *error)
{
    uint64_t flushed = GUINT64_TO_BE(self->decoder->is_verified ? self->durable : 0);
    uint64_t fields[] = {flushed, flushed, flushed,
                         GUINT64_TO_BE((uint64_t)(g_get_real_time() - POSTGRES_EPOCH_US))};
    char message[1 + sizeof fields + 1] = {'r'};

    memcpy(message + 1, fields, sizeof fields);
    message[sizeof message - 1] = (char)wants_reply;
    if (PQputCopyData(self->link->connection, message, sizeof message) != 1)
        return link_fail(self->link, NULL, error);
    return link_flush(self->link, error);
}

/* A sender can be silent for long while it decodes, but not while it says that it is idle. */
static int probe_sender(struct transport *self, struct error *error)
{
    g_autoptr(PGresult) sender =
        link_query(self->sql, error,
                   "SELECT FROM pg_stat_activity WHERE pid = %d"
                   " AND coalesce(wait_event, '') !~* '^WalSender(Main|WaitForWal|WriteData)$'",
                   PQbackendPID(self->link->connection));

    if (sender == NULL)
        return -1;
    self->heard_at = g_get_monotonic_time();
    if (PQntuples(sender) > 0)
        return 0;

    int has_spoken =
        task_wait(self->link->task, PQsocket(self->link->connection), POLLIN, 1000, error);
    if (has_spoken != 0)
        return has_spoken < 0 ? -1 : 0;
    error_set(error, ETIMEDOUT, "the source has stopped sending, and does not answer");
    return error_hint(error, "check the server and the network; cdcfs reconnects by itself");
}

int stream_wait(struct transport *self, int milliseconds, struct error *error)
{
    int64_t now = g_get_monotonic_time();

    if (self->has_heard)
        self->heard_at = now;
    self->has_heard = false;
    if (now - self->heard_at >= PROBE_AFTER_US && self->pinged_at > self->heard_at &&
        probe_sender(self, error) != 0)
        return -1;
    if (now - MAX(self->heard_at, self->pinged_at) >= PING_AFTER_US) {
        self->pinged_at = now;
        return send_status(self, true, error);
    }
    return task_wait(self->link->task, PQsocket(self->link->connection), POLLIN, milliseconds,
                     error) < 0
               ? -1
               : 0;
}

static int take_message(struct transport *self, struct slice message, struct error *error)
{
    struct decoder *decoder = self->decoder;
    struct reader in = reader_of(message);

    self->has_heard = true;
    if (reader_byte(&in) == 'w') {
        reader_take(&in, 2 * sizeof(uint64_t));
        struct reader sent = reader_of(reader_take(&in, sizeof(uint64_t)));
        bool was_in_transaction = decoder->is_in_transaction;
        if (transport_deliver(self, reader_take(&in, (size_t)(in.end - in.at)), error) != 0)
            return -1;
        self->messages = was_in_transaction ? self->messages + 1 : 0;
        if (decoder->is_in_transaction && !was_in_transaction) {
            self->source->delay =
                (int64_t)reader_big_endian(&sent, 8) + POSTGRES_EPOCH_US - decoder->commit_time;
            self->source->is_behind = self->source->delay > BEHIND_US;
        }
        return 0;
    }

    uint64_t position = reader_big_endian(&in, 8);
    reader_take(&in, sizeof(uint64_t));
    if (reader_byte(&in) != 0) {
        self->source->wants_answer = true;
        if (decoder->is_in_transaction && send_status(self, false, error) != 0)
            return -1;
    }
    return decoder_advance(decoder, position, error);
}

static int fail_as_ended(struct transport *self, int state, struct error *error)
{
    g_autoptr(PGresult) result = state == -1 ? link_collect(self->link, error) : NULL;

    if (state != -1 || result != NULL)
        link_fail(self->link, NULL, error);
    if (link_failed_with(self->link, "22021") || link_failed_with(self->link, "22P05")) {
        error_wrap(error, "gap: the source cannot send a change as UTF-8");
        return fail_as_gap(error);
    }
    return error_wrap(error, "the stream has ended");
}

/* Returns 1 if it took a message, 0 if none has arrived, or -1. */
static int receive(struct transport *self, struct error *error)
{
    PGconn *connection = self->link->connection;
    char *message;
    int length = PQgetCopyData(connection, &message, true);

    if (length == 0 && task_check(self->link->task, error) != 0)
        return -1;
    if (length == 0)
        length = PQconsumeInput(connection) ? PQgetCopyData(connection, &message, true) : -2;
    if (length <= 0)
        return length == 0 ? 0 : fail_as_ended(self, length, error);

    int result = take_message(self, (struct slice){message, (size_t)length}, error);
    PQfreemem(message);
    return result == 0 ? 1 : -1;
}

static bool has_input(const struct transport *self)
{
    return poll(&(struct pollfd){PQsocket(self->link->connection), POLLIN, 0}, 1, 0) > 0;
}

/* The sender's cost is mostly waking this reader, once a message. So while there is a backlog, it
 * naps instead of waiting on the socket, and lets the data pile up. */
int stream_read_transaction(struct transport *self, struct error *error)
{
    bool has_napped = false;

    for (;;) {
        int got = receive(self, error);
        bool is_between = !self->decoder->is_in_transaction;
        if (got < 0 || (got > 0 && is_between))
            return got;
        has_napped &= got == 0;
        if (got > 0 || has_input(self))
            continue;
        if (!has_napped &&
            (self->source->is_behind || (!is_between && self->messages > LONG_TRANSACTION))) {
            g_usleep(NAP_US);
            has_napped = true;
        } else if (is_between) {
            self->source->is_behind = false;
            return 0;
        } else if (stream_wait(self, 1000, error) != 0) {
            return -1;
        }
    }
}

int stream_start(struct transport *self, struct error *error)
{
    const struct source_setup *setup = self->setup;
    struct link *link = self->link;
    g_autofree char *slot = link_identifier(link, setup_slot(setup));
    g_autofree char *publication = link_identifier(link, setup_publication(setup));
    g_autoptr(GString) names = g_string_new(publication);

    /* The replication grammar has no E'' strings, which libpq's escaping may give. */
    g_string_replace(names, "'", "''", 0);
    link->is_streaming = true;
    self->has_heard = true;
    return link_run(
        link, error,
        "START_REPLICATION SLOT %s LOGICAL 0/0 (proto_version '1', publication_names '%s'%s)", slot,
        names->str, transport_has_messages(self) ? ", messages 'true'" : "");
}

int stream_acknowledge(struct transport *self, struct error *error)
{
    return send_status(self, false, error);
}

/* The two ways in which a slot's messages reach the decoder. Only one is open at a time.
 *
 * The stream is prompt, but costs the server a system call for each message. A backlog of small
 * messages is read several times quicker through SQL, a stretch of WAL at a time. */
#pragma once

#include "connectors/postgres/pgoutput.h"

struct transport {
    struct source *source; /* whose is_behind, delay and wants_answer it keeps */
    const struct source_setup *setup;
    struct decoder *decoder;
    struct link *sql;
    struct link *link; /* its own */
    uint64_t durable;  /* the position that may be acknowledged */

    /* Of the messages since the depth was last judged. */
    uint64_t sampled_bytes;
    uint64_t sampled_messages;

    /* The stream's. */
    uint64_t messages; /* in the present transaction */
    bool has_heard;    /* since the last wait */
    int64_t heard_at;
    int64_t pinged_at;

    /* The backlog's. */
    uint64_t stretch_size;
    uint64_t stretch_end; /* 0 between stretches */
    bool is_past_header;
};

/* stream.c. `link` is a replication link. */
int stream_start(struct transport *transport, struct error *error);
int stream_read_transaction(struct transport *transport, struct error *error);
int stream_wait(struct transport *transport, int milliseconds, struct error *error);
int stream_acknowledge(struct transport *transport, struct error *error);

/* backlog.c */

/* Returns 1 if so much is waiting that the stream should make way; 0; or -1. */
int backlog_is_deep(struct transport *transport, struct error *error);

/* Opens `link`, once the stream's has been closed. */
int backlog_start(struct transport *transport, struct error *error);

enum {
    BACKLOG_IS_READ = 2,
    BACKLOG_IS_REFUSED = 3
};

/* As a source's `read`. With the two further results, the stream takes over again. */
int backlog_read_transaction(struct transport *transport, struct error *error);

static inline int transport_deliver(struct transport *transport, struct slice message,
                                    struct error *error)
{
    transport->sampled_bytes += message.length;
    transport->sampled_messages++;
    return decoder_take(transport->decoder, message, error);
}

/* Whether this server sends logical messages, and so the event trigger's notes. */
static inline bool transport_has_messages(const struct transport *transport)
{
    return !transport->decoder->resume.misses_messages;
}

/* An open file whose content is made as it is read. It keeps a window of that content, fills it on
 * the pool, and parks the reads that have to wait. */
#pragma once

#include "core/base/bytes.h"
#include "core/tree/object.h"

/* What a read does when there is nothing to give. */
enum stream_patience {
    STREAM_WAIT,
    STREAM_EAGAIN,
    STREAM_END
};

struct stream_read {
    uint64_t offset;
    size_t size;
    enum stream_patience patience;
    struct slice result; /* valid while the request is being finished */
};

/* All run on the loop, and never during a fill, but for `fill` itself. */
struct stream_ops {
    /* May cut or drop the window. Returns 1 to go on, 0 if it is not this reader's turn, or -1.
     * May be NULL. */
    int (*prepare)(struct stream *stream, uint64_t offset, struct error *error);
    /* Whether a fill could bring the window nearer to holding `offset`. NULL if it never fills. */
    bool (*has_more)(struct stream *stream, uint64_t offset);
    /* On the pool. Extends the window towards holding `from` up to `to`, and may stop short. */
    int (*fill)(struct stream *stream, uint64_t from, uint64_t to, struct error *error);
    /* Whether that would only render a few lines that were just written, which is quicker than
     * handing it to the pool. May be NULL. */
    bool (*is_quick)(struct stream *stream);
    /* The reader has been given everything before `end`. May be NULL. */
    void (*delivered)(struct stream *stream, uint64_t end);
    /* The file is closed or cut off. May be NULL, may come twice, and may come during a fill. */
    void (*closed)(struct stream *stream);
    void (*free)(struct stream *stream);
};

/* A kind of stream embeds this as its first member. */
struct stream {
    const struct stream_ops *ops;
    struct object *object;
    bool follows;
    GString *window;
    uint64_t window_start;
    bool starts_inside_line;

    uint64_t next_read;
    bool is_filling;
    bool is_closed;
    int cut_off;          /* the errno of every later read */
    struct error failure; /* of the latest fill, until a read has got it */
    GQueue reads;
    GList link;

    void (*on_readable)(void *data);
    void *readable_data;
    bool owes_notice; /* the reader has found nothing to read */
};

void stream_init(struct stream *stream, const struct stream_ops *ops, struct object *object,
                 bool follows);
void stream_close(struct stream *stream);

static inline uint64_t stream_window_end(const struct stream *stream)
{
    return stream->window_start + stream->window->len;
}

/* For `prepare`: forgets what follows the line that a reader at `offset` has begun. */
void stream_cut_at_line(struct stream *stream, uint64_t offset);

/* The request's data must start with a struct stream_read. */
void stream_read(struct stream *stream, struct request *request);

/* Whether a read would not wait. From now on, `on_readable` is called whenever that becomes so
 * after a poll or a read has found nothing. */
bool stream_poll(struct stream *stream, void (*on_readable)(void *data), void *data);

/* Looks again whether parked reads can be answered. */
void stream_wake(struct stream *stream);
void streams_wake(struct object *object);
void streams_cut_off(struct object *object, int code);

#include "core/tree/stream.h"

#include "core/base/offload.h"

/* The kernel splits a larger read into requests of about 1 MiB. */
enum {
    READ_AHEAD = 64 << 10,
    LARGE_READ = 512 << 10
};

struct fill {
    struct stream *stream;
    uint64_t from;
    uint64_t to;
    struct error error;
};

void stream_init(struct stream *stream, const struct stream_ops *ops, struct object *object,
                 bool follows)
{
    *stream = (struct stream){.ops = ops,
                              .object = object_ref(object),
                              .follows = follows,
                              .window = g_string_new(NULL),
                              .link.data = stream};
    g_queue_push_tail_link(&object->streams, &stream->link);
}

static void free_stream(struct stream *stream)
{
    struct object *object = stream->object;

    g_string_free(stream->window, TRUE);
    stream->ops->free(stream);
    object_unref(object);
}

void stream_close(struct stream *stream)
{
    g_queue_unlink(&stream->object->streams, &stream->link);
    stream->is_closed = true;
    if (stream->ops->closed != NULL)
        stream->ops->closed(stream);
    if (!stream->is_filling)
        free_stream(stream);
}

static void run_fill(void *data)
{
    struct fill *fill = data;

    if (fill->stream->ops->fill(fill->stream, fill->from, fill->to, &fill->error) == 0)
        fill->error.code = 0;
}

static void finish_fill(struct fill *fill)
{
    fill->stream->is_filling = false;
    if (fill->error.code != 0)
        fill->stream->failure = fill->error;
    g_free(fill);
}

static void on_filled(void *fill)
{
    struct stream *stream = ((struct fill *)fill)->stream;

    finish_fill(fill);
    if (stream->is_closed)
        free_stream(stream);
    else
        stream_wake(stream);
}

/* A reader may step back within its latest read, as bash does, but no further. */
static void drop_before(struct stream *stream, uint64_t offset)
{
    size_t count = MIN(offset - MIN(offset, stream->window_start), stream->window->len);

    if (count > 0)
        stream->starts_inside_line = stream->window->str[count - 1] != '\n';
    g_string_erase(stream->window, 0, (gssize)count);
    stream->window_start += count;
}

void stream_cut_at_line(struct stream *stream, uint64_t offset)
{
    drop_before(stream, offset);
    const char *end = stream->starts_inside_line ? strchr(stream->window->str, '\n') : NULL;
    g_string_truncate(stream->window, end != NULL ? (size_t)(end + 1 - stream->window->str) : 0);
    stream->failure.code = 0;
}

/* Returns whether it is done already. */
static bool fill_window(struct stream *stream, uint64_t offset, size_t size, bool may_be_quick)
{
    struct fill *fill = g_new(struct fill, 1);

    drop_before(stream, offset);
    fill->stream = stream;
    fill->from = offset;
    fill->to = offset + MAX(size, READ_AHEAD);
    stream->is_filling = true;
    if (may_be_quick && stream->ops->is_quick != NULL && stream->ops->is_quick(stream)) {
        run_fill(fill);
        finish_fill(fill);
    } else {
        offload(run_fill, on_filled, fill);
    }
    return !stream->is_filling;
}

static size_t bytes_at(const struct stream *stream, uint64_t offset)
{
    uint64_t end = stream_window_end(stream);

    return offset >= stream->window_start && offset < end ? end - offset : 0;
}

static void deliver(struct stream *stream, struct request *request, size_t length)
{
    struct stream_read *read = request->data;

    read->result =
        (struct slice){stream->window->str + (read->offset - stream->window_start), length};
    stream->next_read = read->offset + length;
    if (stream->ops->delivered != NULL)
        stream->ops->delivered(stream, stream->next_read);
    request_finish(request, NULL);
}

static void fail(struct stream *stream, struct request *request, const struct error *error)
{
    object_set_outcome(stream->object, error);
    request_finish(request, error);
}

/* Returns whether the read has been answered. */
static bool answer_with_nothing(struct stream *stream, struct request *request,
                                enum stream_patience patience)
{
    /* With edge-triggered epoll, as in Go, the reader now waits without polling again. */
    stream->owes_notice |= patience == STREAM_EAGAIN;
    if (patience == STREAM_EAGAIN)
        request_fail(request, EAGAIN, "nothing to read yet");
    else if (patience == STREAM_END)
        request_finish(request, NULL);
    return patience != STREAM_WAIT;
}

static bool has_more(struct stream *stream, uint64_t offset)
{
    return stream->ops->has_more != NULL && stream->ops->has_more(stream, offset);
}

static int prepare(struct stream *stream, uint64_t offset, struct error *error)
{
    return stream->ops->prepare != NULL ? stream->ops->prepare(stream, offset, error) : 1;
}

/* Returns whether the read has been answered. */
static bool serve(struct stream *stream, struct request *request)
{
    const struct stream_read *read = request->data;
    struct error error;
    int turn = prepare(stream, read->offset, &error);

    if (turn == 0)
        return answer_with_nothing(stream, request,
                                   read->patience == STREAM_EAGAIN ? STREAM_EAGAIN : STREAM_WAIT);
    if (turn < 0) {
        fail(stream, request, &error);
        return true;
    }

    size_t available = bytes_at(stream, read->offset);
    bool can_fill = available <= read->size && stream->failure.code == 0 &&
                    has_more(stream, read->offset + available);
    if (can_fill && (available < read->size || read->size >= LARGE_READ)) {
        if (!fill_window(stream, read->offset, read->size + 1, available == 0))
            return false;
        available = bytes_at(stream, read->offset);
        if (available == 0 && stream->failure.code == 0 && has_more(stream, read->offset))
            return fill_window(stream, read->offset, read->size + 1, false);
    }
    if (available > 0) {
        /* After a full answer the kernel would ask for the rest of a larger read, and the reader
         * would wait there with this part in hand. */
        bool is_exactly_all = available == read->size && available >= LARGE_READ;
        deliver(stream, request, MIN(available, read->size) - is_exactly_all);
        return true;
    }
    if (stream->failure.code != 0) {
        error = stream->failure;
        stream->failure.code = 0;
        fail(stream, request, &error);
        return true;
    }
    if (stream->window->allocated_len > READ_AHEAD && read->offset >= stream_window_end(stream)) {
        drop_before(stream, read->offset);
        bytes_reset(&stream->window, 0);
    }
    stream->next_read = read->offset;
    return answer_with_nothing(stream, request, stream->follows ? read->patience : STREAM_END);
}

/* Fills ahead if need be, so that "readable" is true even where a filter hides what is new. */
static bool is_readable(struct stream *stream)
{
    struct error error;

    if (stream->cut_off != 0)
        return true;
    if (stream->is_filling)
        return false;

    int turn = prepare(stream, stream->next_read, &error);
    if (turn <= 0)
        return turn < 0;
    if (!stream->follows || stream->failure.code != 0 || bytes_at(stream, stream->next_read) > 0)
        return true;
    if (has_more(stream, stream->next_read))
        fill_window(stream, stream->next_read, 0, false);
    return false;
}

void stream_wake(struct stream *stream)
{
    struct error error;

    if (stream->cut_off != 0) {
        error_set(&error, stream->cut_off, "the file is gone");
        request_finish_all(&stream->reads, &error);
    }
    while (!stream->is_filling && stream->reads.head != NULL &&
           serve(stream, stream->reads.head->data))
        continue;
    if (stream->on_readable != NULL && stream->owes_notice && is_readable(stream)) {
        stream->owes_notice = false;
        stream->on_readable(stream->readable_data);
    }
}

void stream_read(struct stream *stream, struct request *request)
{
    request_park(request, &stream->reads);
    stream_wake(stream);
}

bool stream_poll(struct stream *stream, void (*on_readable)(void *data), void *data)
{
    stream->on_readable = on_readable;
    stream->readable_data = data;
    stream->owes_notice = !is_readable(stream);
    return !stream->owes_notice;
}

void streams_wake(struct object *object)
{
    for (GList *link = object->streams.head; link != NULL; link = link->next)
        stream_wake(link->data);
}

void streams_cut_off(struct object *object, int code)
{
    for (GList *link = object->streams.head; link != NULL; link = link->next)
        ((struct stream *)link->data)->cut_off = code;
    for (GList *link = object->streams.head; link != NULL; link = link->next) {
        struct stream *stream = link->data;
        if (stream->ops->closed != NULL)
            stream->ops->closed(stream);
    }
    streams_wake(object);
}

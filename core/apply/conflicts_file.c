#include "core/apply/conflicts_file.h"

#include "core/base/store.h"
#include "core/tree/stream.h"

#include <fcntl.h>
#include <unistd.h>

#define STORED_FILE "conflicts"

/* The stored file starts with this. Bytes are numbered from the first that was ever written. What
 * lies beyond `end` is a write that is under way, or was cut short. */
struct heading {
    uint64_t first;
    uint64_t end;
    uint64_t stamp;
    int64_t modified;
};

struct stored {
    int fd; /* -1 if there is no file yet */
    struct heading heading;
};

static void stored_close(struct stored *stored)
{
    if (stored->fd >= 0)
        close(stored->fd);
}

typedef struct stored stored_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stored_t, stored_close)

static int stored_open(struct stored *stored, const char *directory, int flags, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, STORED_FILE, NULL);

    *stored = (struct stored){.fd = open(path, flags | O_CLOEXEC)};
    if (stored->fd < 0
            ? errno == ENOENT
            : store_read_at(stored->fd, &stored->heading, sizeof stored->heading, 0) == 0)
        return 0;
    return error_system(error, "cannot read %s", path);
}

static uint64_t place_of(const struct stored *stored, uint64_t byte)
{
    return sizeof stored->heading + byte - stored->heading.first;
}

static int stored_read(const struct stored *stored, uint64_t from, uint64_t to, GString *out,
                       struct error *error)
{
    char *at = bytes_room(out, to - from);

    if (store_read_at(stored->fd, at, to - from, place_of(stored, from)) != 0)
        return error_system(error, "cannot read `conflicts`");
    bytes_done(out, at + (to - from));
    return 0;
}

size_t conflicts_shorten(GString *text, size_t start, size_t most)
{
    if (text->len - start <= most)
        return 0;

    const char *end = memchr(text->str + text->len - most - 1, '\n', most + 1);
    size_t count = (end != NULL ? (size_t)(end + 1 - text->str) : text->len) - start;
    g_string_erase(text, (gssize)start, (gssize)count);
    return count;
}

static int rewrite(const struct stored *stored, const char *directory, struct heading heading,
                   struct slice lines, struct error *error)
{
    const uint64_t kept = CONFLICTS_LIMIT / 2;
    g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), sizeof heading);

    if (heading.end - heading.first > kept)
        heading.first = MIN(heading.end - kept - 1, stored->heading.end);
    if (stored_read(stored, heading.first, stored->heading.end, text, error) != 0)
        return -1;
    bytes_put(text, lines.data, lines.length);
    heading.first += conflicts_shorten(text, sizeof heading, kept);
    memcpy(text->str, &heading, sizeof heading);
    return store_write(directory, STORED_FILE, slice_of(text), error);
}

int conflicts_append(const char *directory, struct slice lines, uint64_t stamp, struct error *error)
{
    g_auto(stored_t) stored;

    if (stored_open(&stored, directory, O_RDWR, error) != 0)
        return -1;
    if (stamp != 0 && stamp == stored.heading.stamp)
        return 0;

    struct heading heading = {stored.heading.first, stored.heading.end + lines.length, stamp,
                              g_get_real_time()};
    if (stored.fd < 0 || heading.end - heading.first > CONFLICTS_LIMIT)
        return rewrite(&stored, directory, heading, lines, error);
    if (store_overwrite(stored.fd, lines.data, lines.length,
                        place_of(&stored, stored.heading.end)) != 0 ||
        store_overwrite(stored.fd, &heading, sizeof heading, 0) != 0)
        return error_system(error, "cannot write `conflicts`");
    return 0;
}

/* A file that cannot be read fails at the open. */
void conflicts_measure(struct object *applier, struct file_span *extent)
{
    g_auto(stored_t) stored;
    struct error ignored;

    stored_open(&stored, applier->directory, O_RDONLY, &ignored);
    *extent = (struct file_span){stored.heading.first, stored.heading.end,
                                 MAX(stored.heading.modified, applier->modified)};
}

static bool has_more(struct stream *stream, uint64_t offset)
{
    struct file_span extent;

    conflicts_measure(stream->object, &extent);
    return offset < extent.end;
}

static int fill(struct stream *stream, uint64_t from, uint64_t to, struct error *error)
{
    g_auto(stored_t) stored;

    if (stored_open(&stored, stream->object->directory, O_RDONLY, error) != 0)
        return -1;
    if (from < stored.heading.first) {
        error_set(error, ERANGE, "that part of `conflicts` is no longer kept");
        return error_hint(error, "open it again");
    }
    stream->window_start = from;
    return stored_read(&stored, from, MAX(from, MIN(to, stored.heading.end)),
                       g_string_truncate(stream->window, 0), error);
}

static void free_stream(struct stream *stream)
{
    g_free(stream);
}

struct stream *conflicts_open(struct object *applier, const struct file_kind *file,
                              const struct opener *opener, struct error *error)
{
    static const struct stream_ops ops = {.has_more = has_more, .fill = fill, .free = free_stream};
    g_auto(stored_t) stored;

    if (stored_open(&stored, applier->directory, O_RDONLY, error) != 0)
        return NULL;

    struct stream *stream = g_new(struct stream, 1);
    stream_init(stream, &ops, applier, file->follows);
    stream->next_read = opener->first;
    return stream;
}

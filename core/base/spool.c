#include "core/base/spool.h"

#include "core/base/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 1 << 20,
    HEAD_SIZE = 5 /* the tag, and the length in four bytes */
};

/* A record lies wholly in the file or wholly in the tail. */
struct spool {
    const char *directory;
    int fd;
    uint64_t file_size;
    GString *tail;

    uint64_t read_position;
    GString *window; /* a part of the file */
    uint64_t window_start;
};

struct spool *spool_new(const char *directory)
{
    struct spool *spool = g_new(struct spool, 1);

    *spool =
        (struct spool){directory, -1, .tail = g_string_new(NULL), .window = g_string_new(NULL)};
    return spool;
}

void spool_free(void *data)
{
    struct spool *spool = data;

    if (spool == NULL)
        return;
    spool_cut(spool, 0);
    g_string_free(spool->tail, TRUE);
    g_string_free(spool->window, TRUE);
    g_free(spool);
}

static int extend_file(struct spool *spool, struct slice bytes, struct error *error)
{
    if (spool->fd < 0) {
        g_autofree char *path = g_build_filename(spool->directory, "spool-XXXXXX", NULL);
        spool->fd = mkostemp(path, O_CLOEXEC);
        if (spool->fd >= 0)
            unlink(path);
    }
    if (spool->fd < 0 ||
        store_write_at(spool->fd, bytes.data, bytes.length, spool->file_size) != 0) {
        error_system(error, "cannot write a temporary file in %s", spool->directory);
        return error_hint(error, "free some space there; this is tried again by itself");
    }
    spool->file_size += bytes.length;
    return 0;
}

int spool_add(struct spool *spool, uint8_t tag, struct slice record, struct error *error)
{
    uint32_t length = GUINT32_TO_LE((uint32_t)record.length);

    bytes_put_byte(spool->tail, tag);
    bytes_put(spool->tail, &length, sizeof length);
    if (spool->tail->len + record.length <= BUFFER_SIZE) {
        bytes_put(spool->tail, record.data, record.length);
        return 0;
    }
    if (extend_file(spool, slice_of(spool->tail), error) != 0)
        return -1;
    g_string_truncate(spool->tail, 0);
    return extend_file(spool, record, error);
}

uint64_t spool_size(const struct spool *spool)
{
    return spool->file_size + spool->tail->len;
}

void spool_cut(struct spool *spool, uint64_t size)
{
    spool->file_size = MIN(spool->file_size, size);
    g_string_truncate(spool->tail, size - spool->file_size);
    if (spool->fd >= 0 && spool->file_size == 0) {
        close(spool->fd);
        spool->fd = -1;
    }
    bytes_reset(&spool->window, BUFFER_SIZE / 8);
    spool->read_position = spool->window_start = 0;
}

/* The bytes from `position` on; at least `length` of them, unless the spool is damaged. */
static int view(struct spool *spool, uint64_t position, uint64_t length, struct reader *bytes,
                struct error *error)
{
    const GString *buffer = spool->tail;
    uint64_t start = spool->file_size;

    if (position < spool->file_size) {
        if (position < spool->window_start ||
            position + length > spool->window_start + spool->window->len) {
            g_string_set_size(spool->window,
                              MIN(MAX(length, BUFFER_SIZE), spool->file_size - position));
            spool->window_start = position;
            if (store_read_at(spool->fd, spool->window->str, spool->window->len, position) != 0)
                return error_system(error, "cannot read a temporary file");
        }
        buffer = spool->window;
        start = spool->window_start;
    }
    *bytes = reader_of(slice_of(buffer));
    reader_take(bytes, position - start);
    return 0;
}

int spool_next(struct spool *spool, uint8_t *tag, struct slice *record, struct error *error)
{
    struct reader bytes;

    if (spool->read_position >= spool_size(spool))
        return 0;
    if (view(spool, spool->read_position, HEAD_SIZE, &bytes, error) != 0)
        return -1;
    *tag = (uint8_t)reader_byte(&bytes);

    uint64_t length = reader_little_endian(&bytes, HEAD_SIZE - 1);
    bool is_cut = bytes.overrun;
    if (view(spool, spool->read_position + HEAD_SIZE, length, &bytes, error) != 0)
        return -1;
    *record = reader_take(&bytes, length);
    spool->read_position += HEAD_SIZE + length;
    return is_cut || bytes.overrun ? error_set(error, EIO, "a spooled record is cut short") : 1;
}

static int copy_to(struct spool *spool, int fd, struct error *error)
{
    struct reader bytes;

    for (uint64_t done = 0; done < spool_size(spool); done += (uint64_t)(bytes.end - bytes.at)) {
        if (view(spool, done, 1, &bytes, error) != 0 ||
            store_write_at(fd, bytes.at, (size_t)(bytes.end - bytes.at), done) != 0)
            return -1;
    }
    return fdatasync(fd);
}

int spool_save(struct spool *spool, const char *path, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int result = fd >= 0 && copy_to(spool, fd, error) == 0
                     ? 0
                     : error_system(error, "cannot write %s", path);

    if (fd >= 0)
        close(fd);
    return result;
}

struct spool *spool_load(const char *path, struct error *error)
{
    struct spool *spool = spool_new(NULL);
    struct stat status;

    spool->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (spool->fd < 0 || fstat(spool->fd, &status) != 0) {
        error_system(error, "cannot read %s", path);
        spool_free(spool);
        return NULL;
    }
    spool->file_size = (uint64_t)status.st_size;
    return spool;
}

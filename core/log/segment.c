#include "core/log/segment.h"

#include "core/base/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* Little-endian. */
struct file_header {
    char magic[8];
    uint64_t version;
    uint64_t log_id;
    uint64_t number;
};

static char *file_name(const struct segment_name *name, const char *extension)
{
    return g_strdup_printf("%012" PRIu64 ".%s", name->number, extension);
}

static char *path_of(const struct segment_name *name, const char *extension)
{
    g_autofree char *file = file_name(name, extension);

    return g_build_filename(name->directory, file, NULL);
}

static struct file_header header_of(const struct segment_name *name)
{
    return (struct file_header){{'c', 'd', 'c', 'f', 's', 'l', 'o', 'g'},
                                GUINT64_TO_LE((uint64_t)LOG_FORMAT_VERSION),
                                GUINT64_TO_LE(name->log_id),
                                GUINT64_TO_LE(name->number)};
}

uint64_t segment_seed(const struct segment_name *name)
{
    return name->log_id + name->number;
}

int segment_open_file(const struct segment_name *name, int flags, struct error *error)
{
    g_autofree char *path = path_of(name, "log");
    int fd = open(path, flags | O_CLOEXEC);

    return fd >= 0 ? fd : error_system(error, "cannot open log segment %s", path);
}

GMappedFile *segment_map_index(const struct segment_name *name)
{
    g_autofree char *path = path_of(name, "index");

    return g_mapped_file_new(path, FALSE, NULL);
}

void segment_delete(const struct segment_name *name)
{
    g_autofree char *index = path_of(name, "index");
    g_autofree char *log = path_of(name, "log");

    unlink(index);
    unlink(log);
}

int segment_blame(const struct segment_name *name, uint64_t position, struct error *error)
{
    g_autofree char *path = path_of(name, "log");

    error->code = EIO;
    error_wrap(error, "log segment %s is damaged at byte %" PRIu64, path, position);
    return error_hint(error, "check the disk, and restore this file from a backup; or else make a "
                             "new channel, and let its appliers copy again");
}

int segment_create(const struct segment_name *name, const struct mark *start,
                   const struct checkpoint *checkpoint, struct error *error)
{
    g_autofree char *file = file_name(name, "log");
    g_autoptr(GString) records = g_string_new(NULL);
    g_autoptr(GString) content = g_string_new(NULL);
    struct block block = {BLOCK_KEY, start->offset, start->trx, 0, records};
    struct file_header header = header_of(name);

    block_put_transaction(&block, start->latest_time, start->last_position);
    block_put_checkpoint(&block, checkpoint);
    block_pack(&block, segment_seed(name), content);
    g_string_prepend_len(content, (const char *)&header, sizeof header);
    segment_delete(name);
    return store_write(name->directory, file, slice_of(content), error);
}

int segment_extend_index(const struct segment_name *name, const GString *entries,
                         uint64_t *index_size, struct error *error)
{
    if (entries->len == 0)
        return 0;

    g_autofree char *path = path_of(name, "index");
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int result = 0;
    if (fd < 0 || store_write_at(fd, entries->str, entries->len, *index_size) != 0)
        result = error_system(error, "cannot write %s", path);
    else
        *index_size += entries->len;
    if (fd >= 0)
        close(fd);
    return result;
}

/* A segment's file while it is being opened. */
struct opening {
    struct segment *segment;
    int fd;
    uint64_t size;
    struct block block;
    GMappedFile *index;
};

static void finish_opening(struct opening *opening)
{
    if (opening->fd >= 0)
        close(opening->fd);
    g_string_free(opening->block.records, TRUE);
    g_clear_pointer(&opening->index, g_mapped_file_unref);
    segment_free(opening->segment);
}

static struct slice index_of(const struct opening *opening)
{
    if (opening->index == NULL || g_mapped_file_get_length(opening->index) == 0)
        return (struct slice){"", 0};
    return (struct slice){g_mapped_file_get_contents(opening->index),
                          g_mapped_file_get_length(opening->index)};
}

static int load_block(struct opening *opening, uint64_t position, struct error *error)
{
    return block_load(&opening->block, opening->fd, position, opening->size,
                      segment_seed(&opening->segment->name), error);
}

static int check_header(const struct opening *opening, struct error *error)
{
    const struct segment_name *name = &opening->segment->name;
    struct file_header expected = header_of(name);
    struct file_header header = {0};

    store_read_at(opening->fd, &header, sizeof header, 0);
    if (memcmp(&header, &expected, sizeof header) == 0)
        return 0;
    if (memcmp(header.magic, expected.magic, sizeof header.magic) == 0 &&
        GUINT64_FROM_LE(header.version) > LOG_FORMAT_VERSION) {
        error_set(error, EPROTO, "the log in %s has format %" PRIu64 ", and this cdcfs reads %d",
                  name->directory, GUINT64_FROM_LE(header.version), LOG_FORMAT_VERSION);
        return error_hint(error, "use the newer cdcfs that wrote it");
    }
    error_set(error, EBADMSG, "its header is not this log's");
    return segment_blame(name, 0, error);
}

/* The first block has no events; it says what came before the segment. */
static int read_start(struct opening *opening, struct error *error)
{
    struct mark *start = &opening->segment->start;
    struct block_reader reader;
    struct event event;

    start->file_position = sizeof(struct file_header);
    if (load_block(opening, start->file_position, error) != 0)
        return segment_blame(&opening->segment->name, start->file_position, error);
    block_reader_init(&reader);
    block_reader_enter(&reader, &opening->block);
    start->offset = reader.next_offset;
    start->trx = reader.next_trx;
    int result = block_reader_next(&reader, &event, error);
    start->latest_time = reader.time;
    g_strlcpy(start->last_position, reader.position, sizeof start->last_position);
    block_reader_clear(&reader);
    return result < 0 ? segment_blame(&opening->segment->name, start->file_position, error) : 0;
}

static int start_opening(struct opening *opening, const struct segment_name *name,
                         struct error *error)
{
    struct stat status;

    *opening = (struct opening){.segment = g_new0(struct segment, 1),
                                .block.records = g_string_new(NULL),
                                .index = segment_map_index(name)};
    opening->segment->name = *name;
    opening->segment->bytes = tally_new();
    opening->fd = segment_open_file(name, O_RDWR, error);
    if (opening->fd < 0)
        return -1;
    if (fstat(opening->fd, &status) != 0)
        return error_system(error, "cannot examine a segment in %s", name->directory);
    opening->size = (uint64_t)status.st_size;
    return check_header(opening, error) == 0 ? read_start(opening, error) : -1;
}

/* Returns an indexer at the end of the index's good entries, and drops the others. */
static struct indexer *follow_index(struct opening *opening)
{
    struct segment *segment = opening->segment;
    uint64_t seed = segment_seed(&segment->name);
    g_autofree char *path = path_of(&segment->name, "index");
    g_autoptr(GArray) total = tally_new();
    g_autoptr(GArray) bytes = tally_new();
    struct index_entry entry = {.bytes = bytes};
    struct slice index = index_of(opening);
    struct reader in = reader_of(index);
    struct mark reached = segment->start;

    while (index_read_next(&in, seed, &entry) && !entry.is_summary &&
           entry.end.file_position < opening->size) {
        reached = entry.end;
        tally_add_all(total, bytes);
        segment->index_size = (uint64_t)(in.at - index.data);
    }
    if (segment->index_size < index.length && truncate(path, (off_t)segment->index_size) != 0)
        g_warning("cannot shorten %s: %s", path, g_strerror(errno));

    struct indexer *indexer = indexer_new(&reached, seed);
    tally_add_all(indexer->indexed_bytes, total);
    return indexer;
}

/* Reads the blocks that the index does not cover. The segment's end becomes the last checkpoint
 * among them, also if a later block is bad. */
static int scan(struct opening *opening, struct indexer *indexer, GString *entries,
                struct error *error)
{
    struct segment *segment = opening->segment;

    while (indexer->end.file_position < opening->size) {
        if (load_block(opening, indexer->end.file_position, error) != 0 ||
            indexer_add_block(indexer, &opening->block, error) != 0)
            return -1;
        if (opening->block.flags & BLOCK_CHECKPOINT) {
            indexer_take_entries(indexer, entries);
            segment->end = indexer->end;
            g_array_unref(segment->bytes);
            segment->bytes = indexer_total_bytes(indexer);
        }
    }
    if (segment->end.file_position != opening->size)
        return error_set(error, EBADMSG, "it ends inside a transaction");
    return 0;
}

/* Indexes a segment that must be whole, and returns the indexer at its end. */
static struct indexer *index_whole(struct opening *opening, bool with_summary, struct error *error)
{
    struct segment *segment = opening->segment;
    g_autoptr(indexer_t) indexer = follow_index(opening);
    g_autoptr(GString) entries = g_string_new(NULL);

    if (scan(opening, indexer, entries, error) != 0) {
        segment_blame(&segment->name, indexer->end.file_position, error);
        return NULL;
    }
    if (with_summary)
        indexer_take_summary(indexer, entries);
    /* A finished segment can do with a shorter index, so that a log opens on a full disk. */
    if (segment_extend_index(&segment->name, entries, &segment->index_size, error) != 0 &&
        !with_summary)
        return NULL;
    return g_steal_pointer(&indexer);
}

static int open_finished(struct opening *opening, struct error *error)
{
    struct segment *segment = opening->segment;
    struct index_entry summary = {.bytes = segment->bytes};

    if (index_read_summary(index_of(opening), segment_seed(&segment->name), &summary)) {
        segment->end = summary.end;
        segment->index_size = index_of(opening).length;
        return 0;
    }
    g_autoptr(indexer_t) indexer = index_whole(opening, true, error);
    return indexer != NULL ? 0 : -1;
}

struct segment *segment_open_finished(const struct segment_name *name, struct error *error)
{
    struct opening opening;
    struct segment *segment = NULL;

    if (start_opening(&opening, name, error) == 0 && open_finished(&opening, error) == 0)
        segment = g_steal_pointer(&opening.segment);
    finish_opening(&opening);
    return segment;
}

/* What follows the last known sync may be only in the page cache, even marked clean there after a
 * failed sync. So it is written once more before readers see it. */
static int make_durable(struct opening *opening, uint64_t from, uint64_t end, struct error *error)
{
    enum {
        PIECE = 256 << 10
    };
    g_autofree char *piece = g_malloc(PIECE);
    bool failed = end < opening->size && ftruncate(opening->fd, (off_t)end) != 0;

    for (uint64_t at = from; !failed && at < end; at += PIECE) {
        size_t length = MIN(PIECE, end - at);
        failed = store_read_at(opening->fd, piece, length, at) != 0 ||
                 store_write_at(opening->fd, piece, length, at) != 0;
    }
    if (failed || (from < opening->size && fdatasync(opening->fd) != 0))
        return error_system(error, "cannot recover the log in %s",
                            opening->segment->name.directory);
    opening->size = end;
    return 0;
}

static int open_last(struct opening *opening, uint64_t known_durable, struct checkpoint *checkpoint,
                     struct error *error)
{
    struct segment *segment = opening->segment;
    g_autoptr(indexer_t) indexer = follow_index(opening);
    g_autoptr(GString) entries = g_string_new(NULL);

    /* An entry is written only once the block after it is durable. */
    known_durable = MAX(known_durable, indexer->end.file_position + 1);
    if (scan(opening, indexer, entries, error) == 0)
        error_set(error, EBADMSG, "its end is missing");
    if (error->code != EBADMSG || segment->end.file_position < known_durable)
        return segment_blame(&segment->name, indexer->end.file_position, error);
    *checkpoint = indexer->checkpoint;
    if (make_durable(opening, known_durable, segment->end.file_position, error) != 0)
        return -1;

    /* On a full disk the log still opens, with a shorter index. */
    segment_extend_index(&segment->name, entries, &segment->index_size, error);
    return 0;
}

struct segment *segment_open_last(const struct segment_name *name, uint64_t known_durable,
                                  struct checkpoint *checkpoint, struct error *error)
{
    struct opening opening;
    struct segment *segment = NULL;

    if (start_opening(&opening, name, error) == 0 &&
        open_last(&opening, known_durable, checkpoint, error) == 0)
        segment = g_steal_pointer(&opening.segment);
    finish_opening(&opening);
    return segment;
}

struct indexer *segment_resume(const struct segment *segment, uint64_t *index_size,
                               struct error *error)
{
    uint64_t end = segment->end.file_position;
    struct indexer *indexer = NULL;
    struct opening opening;

    if (start_opening(&opening, &segment->name, error) == 0 &&
        make_durable(&opening, end, end, error) == 0)
        indexer = index_whole(&opening, false, error);
    *index_size = opening.segment->index_size;
    finish_opening(&opening);
    return indexer;
}

void segment_free(void *data)
{
    struct segment *segment = data;

    if (segment != NULL)
        g_array_unref(segment->bytes);
    g_free(segment);
}

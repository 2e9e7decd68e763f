#include "core/log/writer.h"

#include "core/base/lock.h"
#include "core/base/store.h"
#include "core/log/private.h"

#include <fcntl.h>
#include <unistd.h>

/* A key block about this often, in bytes of records, bounds the work of a seek. */
enum {
    BLOCK_TARGET = 128 << 10,
    SPAN_TARGET = 128 << 10,
    SPACE_CHECK_EVERY = 256 << 10
};

enum {
    SMALLEST_SEGMENT = 16 << 10
};

struct log_writer {
    struct log *log;
    struct segment_name segment;
    uint64_t segment_first_offset;
    int64_t segment_first_time; /* when it got its first event */
    int fd;
    struct indexer *indexer;
    uint64_t index_size;

    struct block block;
    GString *stored;
    GHashTable *slots; /* schema -> 1 + its slot in this span */
    GHashTable *news;  /* the schemas used since the last sync */
    size_t span_size;
    size_t span_schemas_size;

    uint64_t offset;
    uint64_t trx;
    int64_t time;
    char position[POSITION_SIZE];
    bool block_has_transaction; /* the open transaction has a record in this block */
    size_t latest_change;
    char trail[TRAIL_SIZE];
    bool is_trail_suspended;
    bool owes_trail; /* the block's next change would be read with another */

    log_mirror *mirror;
    void *mirror_data;

    uint64_t min_free;
    uint64_t written_since_space_check;
};

static void start_block(struct log_writer *writer, bool is_key)
{
    bytes_reset(&writer->block.records, BLOCK_TARGET);
    bytes_reset(&writer->stored, BLOCK_TARGET);
    writer->offset = writer->block.first_offset = writer->indexer->end.offset;
    writer->trx = writer->block.first_trx = writer->indexer->end.trx;
    writer->block.flags = is_key ? BLOCK_KEY : 0;
    writer->block_has_transaction = false;
    writer->latest_change = SIZE_MAX;
    if (is_key) {
        g_hash_table_remove_all(writer->slots);
        writer->span_size = writer->span_schemas_size = 0;
    }
}

static void leave_segment(struct log_writer *writer)
{
    if (writer->fd >= 0)
        close(writer->fd);
    writer->fd = -1;
    g_clear_pointer(&writer->indexer, indexer_free);
}

/* Only the writer changes the last segment, so it may read it without the lock. */
static int enter_last_segment(struct log_writer *writer, struct error *error)
{
    g_mutex_lock(&writer->log->lock);
    const struct segment *segment = log_last_segment(writer->log);
    g_mutex_unlock(&writer->log->lock);

    leave_segment(writer);
    writer->segment = segment->name;
    writer->segment_first_offset = segment->start.offset;
    writer->segment_first_time =
        segment->end.offset > segment->start.offset ? segment->end.latest_time : 0;
    writer->indexer = segment_resume(segment, &writer->index_size, error);
    if (writer->indexer == NULL)
        return -1;
    start_block(writer, true);
    writer->fd = segment_open_file(&writer->segment, O_WRONLY, error);
    return writer->fd >= 0 ? 0 : -1;
}

struct log_writer *log_writer_open(struct log *log, struct error *error)
{
    struct log_writer *writer = g_new0(struct log_writer, 1);

    writer->log = log_ref(log);
    writer->fd = -1;
    writer->block.records = g_string_new(NULL);
    writer->stored = g_string_new(NULL);
    writer->slots = g_hash_table_new_full(NULL, NULL, schema_unref, NULL);
    writer->news = schema_set_new();
    if (enter_last_segment(writer, error) == 0)
        return writer;
    log_writer_close(writer);
    return NULL;
}

/* Gives the space back at once. If this fails, the next writer or the next mount does it. */
static void discard_unsynced(struct log_writer *writer)
{
    LOCK_FOR_BLOCK(&writer->log->lock);

    if (ftruncate(writer->fd, (off_t)log_last_segment(writer->log)->end.file_position) != 0)
        g_warning("cannot shorten the log in %s: %s", writer->log->directory, g_strerror(errno));
}

void log_writer_close(struct log_writer *writer)
{
    if (writer == NULL)
        return;
    if (writer->fd >= 0)
        discard_unsynced(writer);
    leave_segment(writer);
    g_hash_table_unref(writer->slots);
    g_hash_table_unref(writer->news);
    g_string_free(writer->block.records, TRUE);
    g_string_free(writer->stored, TRUE);
    log_unref(writer->log);
    g_free(writer);
}

void log_set_min_free(struct log_writer *writer, uint64_t bytes)
{
    writer->min_free = bytes;
}

int log_check_space(const struct log_writer *writer, struct error *error)
{
    uint64_t left = store_free_bytes(writer->log->directory);

    if (left >= writer->min_free)
        return 0;

    g_autofree char *left_text = g_format_size_full(left, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *least_text = g_format_size_full(writer->min_free, G_FORMAT_SIZE_IEC_UNITS);
    error_set(error, ENOSPC, "capture is paused: the disk has %s of space left, and min_free is %s",
              left_text, least_text);
    return error_hint(error, "free some space, or lower min_free in cdcfs.conf; meanwhile the "
                             "source keeps the changes, and capture resumes by itself");
}

static int store_block(struct log_writer *writer, struct error *error)
{
    uint64_t position = writer->indexer->end.file_position;

    writer->written_since_space_check += writer->stored->len;
    if (writer->written_since_space_check >= SPACE_CHECK_EVERY) {
        writer->written_since_space_check = 0;
        if (log_check_space(writer, error) != 0)
            return -1;
    }
    if (writer->mirror != NULL &&
        writer->mirror(writer->mirror_data, slice_of(writer->stored),
                       segment_seed(&writer->segment), writer->block.flags & BLOCK_CHECKPOINT,
                       error) != 0)
        return -1;
    if (store_write_at(writer->fd, writer->stored->str, writer->stored->len, position) != 0)
        return error_system(error, "cannot write the log in %s", writer->log->directory);
    bytes_reset(&writer->stored, BLOCK_TARGET);
    if (indexer_add_block(writer->indexer, &writer->block, error) != 0)
        return -1;

    /* With very many tables, spans grow so that repeating the schemas stays a small part. */
    writer->span_size += BLOCK_HEADER_SIZE + writer->block.records->len;
    start_block(writer, writer->span_size >= MAX(SPAN_TARGET, 4 * writer->span_schemas_size) ||
                            writer->span_size >= 256 * (size_t)SPAN_TARGET);
    return 0;
}

static int write_block(struct log_writer *writer, struct error *error)
{
    block_pack(&writer->block, segment_seed(&writer->segment), writer->stored);
    return store_block(writer, error);
}

void log_begin(struct log_writer *writer, int64_t time, const char *position)
{
    writer->time = time;
    g_strlcpy(writer->position, position, sizeof writer->position);
    writer->trail[0] = '\0';
}

static bool is_trail(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if (!g_ascii_islower(c) && !g_ascii_isdigit(c) && c != '.' && c != ',')
            return false;
    }
    return text.length > 0 && text.length < TRAIL_SIZE;
}

void log_set_trail(struct log_writer *writer, struct slice trail)
{
    if (!is_trail(trail))
        return;
    memcpy(writer->trail, trail.data, trail.length);
    writer->trail[trail.length] = '\0';
    writer->owes_trail = true;
}

void log_suspend_trail(struct log_writer *writer, bool is_suspended)
{
    writer->is_trail_suspended = is_suspended;
    writer->owes_trail = writer->trail[0] != '\0';
}

static unsigned slot_of(struct log_writer *writer, const struct schema *schema)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->slots, schema));

    schema_set_add(writer->news, schema);
    if (number == 0) {
        number = g_hash_table_size(writer->slots) + 1;
        g_hash_table_insert(writer->slots, schema_ref(schema), GUINT_TO_POINTER(number));
        block_put_schema(&writer->block, schema);
        writer->span_schemas_size += schema->encoded->len;
    }
    return number - 1;
}

/* A full block is written before the next change, not after its own last one, which may yet
 * turn out to be the last of its transaction. */
int log_append(struct log_writer *writer, const struct change *change, struct error *error)
{
    if (writer->block.records->len >= BLOCK_TARGET && write_block(writer, error) != 0)
        return -1;
    if (!writer->block_has_transaction) {
        block_put_transaction(&writer->block, writer->time, writer->position);
        writer->owes_trail = writer->trail[0] != '\0';
    }
    if (writer->owes_trail)
        block_put_trail(&writer->block, writer->is_trail_suspended ? "" : writer->trail);
    writer->owes_trail = false;
    writer->block_has_transaction = true;
    writer->offset++;
    writer->latest_change =
        block_put_change(&writer->block, slot_of(writer, change->schema), change);
    return 0;
}

void log_commit(struct log_writer *writer)
{
    if (writer->block_has_transaction)
        block_mark_last(&writer->block, writer->latest_change);
    writer->trx += writer->block_has_transaction;
    writer->block_has_transaction = false;
}

uint64_t log_writer_trx(const struct log_writer *writer)
{
    return writer->trx;
}

bool log_has_unsynced_events(const struct log_writer *writer)
{
    return writer->latest_change != SIZE_MAX;
}

static int sync_and_publish(struct log_writer *writer, struct error *error)
{
    g_autoptr(GString) entries = g_string_new(NULL);

    if (fdatasync(writer->fd) != 0) {
        error_system(error, "cannot sync the log in %s", writer->log->directory);
        return error_hint(error, "check the disk; the source still has these changes");
    }
    indexer_take_entries(writer->indexer, entries);
    if (segment_extend_index(&writer->segment, entries, &writer->index_size, error) != 0)
        return -1;
    log_publish(writer->log, writer->indexer, writer->index_size, writer->news);
    if (writer->segment_first_time == 0 &&
        writer->indexer->end.offset > writer->segment_first_offset)
        writer->segment_first_time = g_get_real_time();
    return 0;
}

int log_sync(struct log_writer *writer, const struct checkpoint *checkpoint, struct error *error)
{
    block_put_checkpoint(&writer->block, checkpoint);
    return write_block(writer, error) == 0 ? sync_and_publish(writer, error) : -1;
}

void log_set_mirror(struct log_writer *writer, log_mirror *mirror, void *data)
{
    writer->mirror = mirror;
    writer->mirror_data = data;
}

/* Its news are all the tables of its span, which is near enough. */
int log_append_block(struct log_writer *writer, struct slice stored, uint64_t seed,
                     struct error *error)
{
    const GPtrArray *schemas = writer->indexer->reader.schemas;
    uint64_t offset = writer->offset;

    bytes_put(writer->stored, stored.data, stored.length);
    if (block_unpack(&writer->block, writer->stored, seed, error) != 0)
        return -1;
    block_seal(writer->stored, segment_seed(&writer->segment));

    bool has_checkpoint = writer->block.flags & BLOCK_CHECKPOINT;
    if (store_block(writer, error) != 0)
        return -1;
    for (guint i = 0; writer->offset > offset && i < schemas->len; i++)
        schema_set_add(writer->news, schemas->pdata[i]);
    return has_checkpoint ? sync_and_publish(writer, error) : 0;
}

uint64_t log_writer_offset(const struct log_writer *writer)
{
    return writer->offset;
}

uint64_t log_writer_segment(const struct log_writer *writer)
{
    return writer->segment.number;
}

void log_start_span(struct log_writer *writer)
{
    start_block(writer, true);
}

int log_roll(struct log_writer *writer, uint64_t size, uint64_t age, struct error *error)
{
    struct indexer *indexer = writer->indexer;
    struct segment_name next = writer->segment;
    struct checkpoint checkpoint;

    bool is_old = writer->segment_first_time != 0 &&
                  g_get_real_time() - writer->segment_first_time >= (int64_t)age;
    bool is_large = indexer->end.file_position >= MAX(size, SMALLEST_SEGMENT);
    if (writer->block.records->len > 0 || !(is_large || is_old))
        return 0;

    next.number++;
    struct segment *segment = segment_create(&next, &indexer->end, &indexer->checkpoint, error) == 0
                                  ? segment_open_last(&next, 0, &checkpoint, error)
                                  : NULL;
    if (segment == NULL) {
        segment_delete(&next);
        return -1;
    }

    /* Without its summary, the old segment is merely indexed again at the next mount. */
    g_autoptr(GString) summary = g_string_new(NULL);
    indexer_take_summary(indexer, summary);
    segment_extend_index(&writer->segment, summary, &writer->index_size, error);
    log_add_segment(writer->log, segment);
    return enter_last_segment(writer, error);
}

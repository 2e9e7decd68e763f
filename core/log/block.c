#include "core/log/block.h"

#include "core/base/store.h"

#include <xxhash.h>
#include <zstd.h>

/* Smaller blocks gain too little from compression to pay for it. */
enum {
    COMPRESS_FROM = 512,
    COMPRESSION_LEVEL = 1,
    /* Rows repeat their neighbours, so remembering few matches is quicker and hardly larger. */
    MATCH_TABLE_BITS = 10,
    USUAL_SIZE = 256 << 10
};

/* A record's first byte. */
enum {
    RECORD_SCHEMA = 1,
    RECORD_TRANSACTION = 2,
    RECORD_CHECKPOINT = 3,
    RECORD_TRAIL = 4,

    RECORD_CHANGE = 0x80, /* with the op in the low three bits, and these: */
    CHANGE_LAST = 0x40,
    CHANGE_HAS_AFTER = 0x20,
    CHANGE_HAS_BEFORE = 0x10,
    CHANGE_BEFORE_IS_WHOLE = 0x08,
    CHANGE_OP = 0x07,
};

/* Little-endian. */
struct header {
    uint64_t checksum; /* of the rest of the header and of the payload */
    uint32_t payload_size;
    uint32_t records_size;
    uint64_t first_offset;
    uint64_t first_trx;
    uint64_t flags;
};
G_STATIC_ASSERT(sizeof(struct header) == BLOCK_HEADER_SIZE);

/* What each thread keeps between blocks. */
struct workspace {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    GString *stored;
};

static void free_workspace(void *data)
{
    struct workspace *workspace = data;

    ZSTD_freeCCtx(workspace->compressor);
    ZSTD_freeDCtx(workspace->decompressor);
    g_string_free(workspace->stored, TRUE);
    g_free(workspace);
}

static struct workspace *this_threads_workspace(void)
{
    static GPrivate key = G_PRIVATE_INIT(free_workspace);
    struct workspace *workspace = g_private_get(&key);

    if (workspace == NULL) {
        workspace = g_new(struct workspace, 1);
        *workspace = (struct workspace){ZSTD_createCCtx(), ZSTD_createDCtx(), g_string_new(NULL)};
        ZSTD_CCtx_setParameter(workspace->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(workspace->compressor, ZSTD_c_hashLog, MATCH_TABLE_BITS);
        g_private_set(&key, workspace);
    }
    return workspace;
}

void block_put_schema(struct block *block, const struct schema *schema)
{
    bytes_put_byte(block->records, RECORD_SCHEMA);
    bytes_put_counted(block->records, slice_of(schema->encoded));
}

void block_put_transaction(struct block *block, int64_t time, const char *position)
{
    bytes_put_byte(block->records, RECORD_TRANSACTION);
    bytes_put_varint(block->records, (uint64_t)time);
    bytes_put_text(block->records, position);
}

void block_put_trail(struct block *block, const char *trail)
{
    bytes_put_byte(block->records, RECORD_TRAIL);
    bytes_put_text(block->records, trail);
}

size_t block_put_change(struct block *block, unsigned slot, const struct change *change)
{
    size_t start = block->records->len;
    struct slice after = op_has_text(change->op) ? change->sql : change->after;

    bytes_put_byte(block->records, (int)(RECORD_CHANGE | change->op) |
                                       (change->before.data != NULL ? CHANGE_HAS_BEFORE : 0) |
                                       (change->before_is_whole ? CHANGE_BEFORE_IS_WHOLE : 0) |
                                       (after.data != NULL ? CHANGE_HAS_AFTER : 0));
    bytes_put_varint(block->records, slot);
    if (change->before.data != NULL)
        bytes_put_counted(block->records, change->before);
    if (after.data != NULL)
        bytes_put_counted(block->records, after);
    return start;
}

void block_mark_last(struct block *block, size_t change)
{
    block->records->str[change] |= CHANGE_LAST;
}

void block_put_checkpoint(struct block *block, const struct checkpoint *checkpoint)
{
    bytes_put_byte(block->records, RECORD_CHECKPOINT);
    bytes_put_text(block->records, checkpoint->position);
    bytes_put_text(block->records, checkpoint->resume);
    block->flags |= BLOCK_CHECKPOINT;
}

static uint64_t checksum_of(const GString *stored, uint64_t seed)
{
    return XXH3_64bits_withSeed(stored->str + sizeof(uint64_t), stored->len - sizeof(uint64_t),
                                seed);
}

void block_seal(GString *stored, uint64_t seed)
{
    memcpy(stored->str, &(uint64_t){GUINT64_TO_LE(checksum_of(stored, seed))}, sizeof(uint64_t));
}

void block_pack(struct block *block, uint64_t seed, GString *stored)
{
    const GString *records = block->records;
    size_t size = records->len;

    g_string_set_size(stored, BLOCK_HEADER_SIZE + records->len);
    char *payload = stored->str + BLOCK_HEADER_SIZE;
    if (records->len >= COMPRESS_FROM)
        size = ZSTD_compress2(this_threads_workspace()->compressor, payload, records->len,
                              records->str, records->len);
    if (ZSTD_isError(size) || size == records->len) {
        size = records->len;
        memcpy(payload, records->str, size);
    } else {
        block->flags |= BLOCK_COMPRESSED;
    }
    g_string_truncate(stored, BLOCK_HEADER_SIZE + size);
    block->stored_size = stored->len;

    struct header header = {
        .payload_size = GUINT32_TO_LE((uint32_t)size),
        .records_size = GUINT32_TO_LE((uint32_t)records->len),
        .first_offset = GUINT64_TO_LE(block->first_offset),
        .first_trx = GUINT64_TO_LE(block->first_trx),
        .flags = GUINT64_TO_LE((uint64_t)block->flags),
    };
    memcpy(stored->str, &header, sizeof header);
    block_seal(stored, seed);
}

static int fail_to_read(struct error *error)
{
    return errno == ENODATA ? error_set(error, EBADMSG, "a block is cut short")
                            : error_system(error, "cannot read");
}

static struct header header_of(const char *stored)
{
    struct header header;

    memcpy(&header, stored, sizeof header);
    return header;
}

uint64_t block_first_offset(struct slice stored)
{
    return GUINT64_FROM_LE(header_of(stored.data).first_offset);
}

int block_unpack(struct block *block, const GString *stored, uint64_t seed, struct error *error)
{
    struct workspace *workspace = this_threads_workspace();
    struct header header = header_of(stored->str);
    struct slice payload = {stored->str + BLOCK_HEADER_SIZE, stored->len - BLOCK_HEADER_SIZE};
    size_t size = GUINT32_FROM_LE(header.records_size);

    if (checksum_of(stored, seed) != GUINT64_FROM_LE(header.checksum))
        return error_set(error, EBADMSG, "a block has a wrong checksum");
    block->flags = (unsigned)GUINT64_FROM_LE(header.flags);
    block->first_offset = GUINT64_FROM_LE(header.first_offset);
    block->first_trx = GUINT64_FROM_LE(header.first_trx);
    block->stored_size = stored->len;
    bytes_reset(&block->records, USUAL_SIZE);
    if (!(block->flags & BLOCK_COMPRESSED)) {
        bytes_put(block->records, payload.data, payload.length);
        return 0;
    }
    if (ZSTD_getFrameContentSize(payload.data, payload.length) != size ||
        ZSTD_decompressDCtx(workspace->decompressor, g_string_set_size(block->records, size)->str,
                            size, payload.data, payload.length) != size)
        return error_set(error, EBADMSG, "a block does not decompress");
    return 0;
}

int block_load(struct block *block, int fd, uint64_t position, uint64_t limit, uint64_t seed,
               struct error *error)
{
    struct workspace *workspace = this_threads_workspace();
    struct header header;

    if (store_read_at(fd, &header, sizeof header, position) != 0)
        return fail_to_read(error);
    size_t size = sizeof header + GUINT32_FROM_LE(header.payload_size);
    if (position + size > limit)
        return error_set(error, EBADMSG, "a block is cut short");

    int result;
    g_string_set_size(workspace->stored, size);
    if (store_read_at(fd, workspace->stored->str, size, position) != 0)
        result = fail_to_read(error);
    else
        result = block_unpack(block, workspace->stored, seed, error);
    bytes_reset(&workspace->stored, USUAL_SIZE);
    return result;
}

void block_reader_init(struct block_reader *reader)
{
    *reader = (struct block_reader){.schemas = g_ptr_array_new_with_free_func(schema_unref)};
}

void block_reader_clear(struct block_reader *reader)
{
    g_ptr_array_unref(reader->schemas);
}

void block_reader_enter(struct block_reader *reader, const struct block *block)
{
    if (block->flags & BLOCK_KEY)
        g_ptr_array_set_size(reader->schemas, 0);
    reader->records = reader_of(slice_of(block->records));
    reader->next_offset = block->first_offset;
    reader->next_trx = block->first_trx;
}

static bool read_change(struct block_reader *reader, unsigned tag, struct event *event)
{
    struct reader *in = &reader->records;
    uint64_t slot = reader_varint(in);
    enum op op = tag & CHANGE_OP;
    struct change *change = &event->change;

    if (slot >= reader->schemas->len || op >= OP_COUNT)
        return false;
    *change = (struct change){op, .schema = reader->schemas->pdata[slot]};
    if (tag & CHANGE_HAS_BEFORE) {
        change->before = reader_counted(in);
        change->before_is_whole = tag & CHANGE_BEFORE_IS_WHOLE;
    }
    if (tag & CHANGE_HAS_AFTER)
        *(op_has_text(op) ? &change->sql : &change->after) = reader_counted(in);
    event->offset = reader->next_offset++;
    event->trx = reader->next_trx;
    event->last = tag & CHANGE_LAST;
    event->time = reader->time;
    event->position = reader->position;
    event->trail = reader->trail;
    reader->next_trx += event->last;
    return !in->overrun;
}

static bool read_other_record(struct block_reader *reader, unsigned tag)
{
    struct reader *in = &reader->records;

    if (tag == RECORD_TRANSACTION) {
        reader->time = (int64_t)reader_varint(in);
        reader_text_into(in, reader->position, sizeof reader->position);
        reader->trail[0] = '\0';
    } else if (tag == RECORD_TRAIL) {
        reader_text_into(in, reader->trail, sizeof reader->trail);
    } else if (tag == RECORD_SCHEMA) {
        struct schema *schema = schema_decode(reader_counted(in));
        if (schema == NULL)
            return false;
        g_ptr_array_add(reader->schemas, schema);
    } else if (tag == RECORD_CHECKPOINT) {
        struct checkpoint unwanted;
        struct checkpoint *checkpoint = reader->checkpoint ? reader->checkpoint : &unwanted;
        reader_text_into(in, checkpoint->position, sizeof checkpoint->position);
        reader_text_into(in, checkpoint->resume, sizeof checkpoint->resume);
    } else {
        return false;
    }
    return !in->overrun;
}

int block_reader_next(struct block_reader *reader, struct event *event, struct error *error)
{
    while (reader_has_more(&reader->records)) {
        unsigned tag = reader_byte(&reader->records);
        bool is_change = tag & RECORD_CHANGE;
        if (!(is_change ? read_change(reader, tag, event) : read_other_record(reader, tag)))
            return error_set(error, EBADMSG, "a block holds a malformed record");
        if (is_change)
            return 1;
    }
    return 0;
}

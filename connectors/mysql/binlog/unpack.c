#include "connectors/mysql/binlog/unpack.h"

#include "connectors/mysql/binlog/wire.h"

#include <zlib.h>
#include <zstd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

/* The first byte says how many more hold the length. */
int unpack_bytes(struct slice packed, GString *out, struct error *error)
{
    struct reader in = reader_of(packed);
    uLongf length = (uint32_t)reader_big_endian(&in, reader_byte(&in) & 7);
    struct slice deflated = reader_rest(&in);

    if (length <= ZLIB_BEST_RATIO * deflated.length) {
        g_string_set_size(out, length);
        if (uncompress((Bytef *)out->str, &length, (const Bytef *)deflated.data, deflated.length) ==
                Z_OK &&
            length == out->len)
            return 0;
    }
    return binlog_fail_as_malformed("an event that cannot be uncompressed", error);
}

/* Passes the fields that precede the data, and returns whether that is compressed at all. */
static bool read_payload_header(struct reader *in)
{
    enum {
        END = 0,
        COMPRESSION = 2,
        ZSTD = 0
    };
    bool is_compressed = true;

    for (uint64_t field; (field = reader_packed(in)) != END;) {
        struct slice value = reader_take(in, reader_packed(in));
        if (field == COMPRESSION)
            is_compressed = value.length == 1 && value.data[0] == ZSTD;
    }
    return is_compressed;
}

/* Takes the whole events from the start of `bytes`, and returns how long they were; or -1. */
static int64_t take_whole_events(struct slice bytes,
                                 int (*take)(void *, const struct binlog_event *, struct error *),
                                 void *data, struct error *error)
{
    struct binlog_event event;
    size_t done = 0;

    while (binlog_event_parse((struct slice){bytes.data + done, bytes.length - done}, &event) &&
           event.size <= bytes.length - done) {
        if (event.size < BINLOG_HEADER_SIZE || event.type == BINLOG_PAYLOAD)
            return binlog_fail_as_malformed("an impossible event in a transaction's payload",
                                            error);
        event.body.length = event.size - BINLOG_HEADER_SIZE;
        if (take(data, &event, error) != 0)
            return -1;
        done += event.size;
    }
    return (int64_t)done;
}

static int check_end(size_t bytes_left, struct error *error)
{
    return bytes_left == 0 ? 0 : binlog_fail_as_malformed("a compressed event cut short", error);
}

int unpack_transaction(struct slice payload,
                       int (*take)(void *data, const struct binlog_event *event,
                                   struct error *error),
                       void *data, struct error *error)
{
    enum {
        STEP = 64 << 10
    };
    struct reader in = reader_of(payload);
    bool is_compressed = read_payload_header(&in);
    struct slice packed = reader_rest(&in);

    if (!is_compressed) {
        int64_t taken = take_whole_events(packed, take, data, error);
        return taken < 0 ? -1 : check_end(packed.length - (size_t)taken, error);
    }

    g_autoptr(ZSTD_DCtx) context = ZSTD_createDCtx();
    g_autoptr(GString) unread = g_string_new(NULL);
    ZSTD_inBuffer input = {packed.data, packed.length, 0};
    for (bool may_have_more = true; may_have_more;) {
        ZSTD_outBuffer output = {bytes_room(unread, STEP), STEP, 0};
        if (ZSTD_isError(ZSTD_decompressStream(context, &output, &input)))
            return binlog_fail_as_malformed("a transaction that cannot be uncompressed", error);
        bytes_done(unread, (char *)output.dst + output.pos);
        may_have_more = input.pos < input.size || output.pos == STEP;

        int64_t taken = take_whole_events(slice_of(unread), take, data, error);
        if (taken < 0)
            return -1;
        if (taken > 0)
            g_string_erase(unread, 0, taken);
    }
    return check_end(unread->len, error);
}

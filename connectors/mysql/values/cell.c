#include "connectors/mysql/values/cell.h"

#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/values/address.h"
#include "connectors/mysql/values/conversion.h"
#include "connectors/mysql/values/decimal.h"
#include "connectors/mysql/values/json_diff.h"
#include "connectors/mysql/values/temporal.h"
#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/real.h"

#include <zlib.h>

enum {
    USUAL_SCRATCH_SIZE = 4096
};

void scratch_init(struct scratch *scratch)
{
    scratch->raw = g_string_new(NULL);
    scratch->converted = g_string_new(NULL);
}

void scratch_clear(struct scratch *scratch)
{
    g_string_free(scratch->raw, TRUE);
    g_string_free(scratch->converted, TRUE);
}

void scratch_trim(struct scratch *scratch)
{
    bytes_reset(&scratch->raw, USUAL_SCRATCH_SIZE);
    bytes_reset(&scratch->converted, USUAL_SCRATCH_SIZE);
}

static inline struct slice take_counted(const struct cell *cell, struct reader *image)
{
    return reader_take(image, reader_little_endian(image, cell->size));
}

static char *write_moment(char *at, const struct cell *cell, struct reader *image)
{
    struct moment moment = cell->format == CELL_MOMENT
                               ? moment_take(image, cell->type, cell->scale)
                               : moment_take_old(image, cell->type, cell->scale);

    return moment_write(at, &moment, cell->type);
}

static char *write_address(char *at, const struct cell *cell, struct reader *image)
{
    struct slice bytes = take_counted(cell, image);

    if (bytes.length <= address_size(cell->type))
        return address_write(at, cell->type, bytes);
    image->overrun = true;
    return at;
}

static inline char *write_short(char *at, const struct cell *cell, struct reader *image)
{
    switch (cell->format) {
    case CELL_SIGNED:
        return digits_write_signed(at, reader_little_endian(image, cell->size), cell->size);
    case CELL_YEAR: {
        unsigned year = reader_byte(image);
        return digits_write(at, year > 0 ? 1900 + year : 0);
    }
    case CELL_BIT:
        return digits_write(at, reader_big_endian(image, cell->size));
    case CELL_DECIMAL:
        return packed_decimal_write(at, image, cell->length, cell->scale);
    case CELL_FLOAT:
        return real_write_float(at, real_take_float(image));
    case CELL_DOUBLE:
        return real_write_double(at, real_take_double(image));
    case CELL_MOMENT:
    case CELL_OLD_MOMENT:
        return write_moment(at, cell, image);
    case CELL_ADDRESS:
        return write_address(at, cell, image);
    default:
        return digits_write(at, reader_little_endian(image, cell->size));
    }
}

/* The text is written in place, since its head in the row is known to be one byte. */
static inline void take_short(const struct cell *cell, struct reader *image, GString *row)
{
    G_STATIC_ASSERT(VALUE_TEXT + SHORT_TEXT_MAX < 0x80);
    char *text = bytes_room(row, 1 + SHORT_TEXT_MAX) + 1;
    char *end = write_short(text, cell, image);

    text[-1] = (char)(VALUE_TEXT + (end - text));
    bytes_done(row, end);
}

static bool inflate_exactly(struct slice packed, bool is_bare, GString *out)
{
    z_stream stream = {
        .next_in = (Bytef *)packed.data,
        .avail_in = (uInt)packed.length,
        .next_out = (Bytef *)out->str,
        .avail_out = (uInt)out->len,
    };

    if (inflateInit2(&stream, is_bare ? -MAX_WBITS : MAX_WBITS) != Z_OK)
        return false;
    bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    (void)inflateEnd(&stream);
    return is_whole;
}

/* A value of a COMPRESSED column starts with a byte that is 0 if it is stored as it is. Otherwise
 * that gives the method, whether zlib's header is left out, and the size of the true length. */
static struct slice expand(struct slice stored, struct reader *image, GString *scratch)
{
    const unsigned zlib_method = 8;
    struct reader in = reader_of(stored);
    unsigned header = reader_byte(&in);

    if (header == 0)
        return reader_rest(&in);
    uint64_t length = reader_big_endian(&in, header & 7);
    if (header >> 4 == zlib_method && length <= MIN(UINT32_MAX, ZLIB_BEST_RATIO * stored.length) &&
        inflate_exactly(reader_rest(&in), header & 8, g_string_set_size(scratch, length)))
        return slice_of(scratch);
    image->overrun = true;
    return (struct slice){"", 0};
}

static inline struct slice take_string(const struct cell *cell, struct reader *image,
                                       struct scratch *scratch)
{
    struct slice stored = take_counted(cell, image);

    return cell->is_compressed ? expand(stored, image, scratch->raw) : stored;
}

void row_put_binary(GString *row, struct slice bytes, size_t least)
{
    size_t padding = least > bytes.length ? least - bytes.length : 0;
    size_t length = strlen("\\x") + 2 * (bytes.length + padding);
    char *at = varint_write(bytes_room(row, VARINT_MAX + length), VALUE_TEXT + length);

    at = hex_write(stpcpy(at, "\\x"), bytes);
    bytes_done(row, (char *)memset(at, '0', 2 * padding) + 2 * padding);
}

static struct slice label_at(const struct cell *cell, uint64_t place, struct reader *image)
{
    struct slice label = {"", 0};

    if (place < cell->labels->len)
        label.data = g_bytes_get_data(cell->labels->pdata[place], &label.length);
    else
        image->overrun = true;
    return label;
}

static struct slice take_enum(const struct cell *cell, struct reader *image)
{
    uint64_t number = reader_little_endian(image, cell->size);

    return number > 0 ? label_at(cell, number - 1, image) : (struct slice){"", 0};
}

/* As in a SELECT, no comma follows an empty first label. */
static struct slice take_set(const struct cell *cell, struct reader *image, GString *text)
{
    g_string_truncate(text, 0);
    for (uint64_t bits = reader_little_endian(image, cell->size); bits != 0; bits &= bits - 1) {
        struct slice label = label_at(cell, (uint64_t)__builtin_ctzll(bits), image);
        if (text->len > 0)
            bytes_put_byte(text, ',');
        bytes_put(text, label.data, label.length);
    }
    return slice_of(text);
}

static struct slice print_json(struct slice document, struct slice differences,
                               struct reader *image, struct scratch *scratch)
{
    if (!json_print_changed(g_string_truncate(scratch->raw, 0), document, differences))
        image->overrun = true;
    return charset_to_utf8(&charset_utf8, slice_of(scratch->raw), scratch->converted);
}

void cell_take(const struct cell *cell, struct reader *image, struct scratch *scratch, GString *row)
{
    struct slice text;

    switch (cell->format) {
    case CELL_TEXT:
        text =
            charset_to_utf8(cell->charset, take_string(cell, image, scratch), scratch->converted);
        break;
    case CELL_ENUM:
        text = take_enum(cell, image);
        break;
    case CELL_SET:
        text = take_set(cell, image, scratch->raw);
        break;
    case CELL_JSON:
        text = print_json(take_counted(cell, image), (struct slice){"", 0}, image, scratch);
        break;
    case CELL_BINARY:
        row_put_binary(row, take_string(cell, image, scratch), cell->length);
        return;
    default:
        take_short(cell, image, row);
        return;
    }
    row_put(row, (struct value){VALUE_TEXT, text});
}

void cell_take_differences(const struct cell *cell, struct slice old_document, struct reader *image,
                           struct scratch *scratch, GString *row)
{
    struct slice text = print_json(old_document, take_counted(cell, image), image, scratch);

    row_put(row, (struct value){VALUE_TEXT, text});
}

struct slice cell_skip(const struct cell *cell, struct reader *image)
{
    char unwanted[SHORT_TEXT_MAX];

    if (cell->format >= CELL_TEXT)
        return take_counted(cell, image);
    write_short(unwanted, cell, image);
    return (struct slice){"", 0};
}

/* Debezium's maps, geometries and vectors. */
#include "core/format/coding.h"

#include "core/base/digits.h"
#include "core/base/json.h"
#include "core/base/reading.h"
#include "core/base/real.h"
#include "core/model/render.h"

/* Little-endian, and of the type Point. */
#define WKB_POINT_START "\1\1\0\0\0"

/* Copies a string in quotes, in which a backslash escapes any character. */
static void copy_quoted(struct reader *in, GString *scratch, GString *out)
{
    g_string_truncate(scratch, 0);
    reader_skip(in, "\"");
    while (reader_has_more(in) && !reader_skip(in, "\"")) {
        reader_skip(in, "\\");
        bytes_put_byte(scratch, (int)reader_byte(in));
    }
    json_put_string(out, slice_of(scratch));
}

/* The object is made at the end of `out`, and then replaced by a string that holds it. */
bool put_pairs(const struct stencil_field *field, struct slice text, GString *out)
{
    GString *scratch = field->style->scratch;
    size_t start = out->len;

    bytes_put_byte(out, '{');
    for (struct reader in = reader_of(text); reader_has_more(&in);) {
        copy_quoted(&in, scratch, out);
        reader_skip(&in, "=>");
        bytes_put_byte(out, ':');
        if (reader_skip(&in, "NULL"))
            bytes_put_literal(out, "null");
        else
            copy_quoted(&in, scratch, out);
        if (reader_skip(&in, ", "))
            bytes_put_byte(out, ',');
    }
    bytes_put_byte(out, '}');
    bytes_put(g_string_truncate(scratch, 0), out->str + start, out->len - start);
    json_put_string(g_string_truncate(out, start), slice_of(scratch));
    return true;
}

static void put_double(double number, GString *out)
{
    char text[SHORT_TEXT_MAX];

    render_scalar(TYPE_FLOAT,
                  (struct slice){text, (size_t)(real_write_double(text, number) - text)}, out);
}

static void put_shape(struct slice wkb, uint64_t srid, GString *out)
{
    bytes_put_literal(out, "\"wkb\":");
    json_put_base64(out, wkb);
    bytes_put_literal(out, ",\"srid\":");
    render_number(srid != 0 ? srid : NO_NUMBER, out);
}

static void put_wkb_point(struct slice wkb, uint64_t srid, GString *out)
{
    struct reader in = reader_of(wkb);

    reader_take(&in, sizeof WKB_POINT_START - 1);
    bytes_put_literal(out, "{\"x\":");
    put_double(real_take_double(&in), out);
    bytes_put_literal(out, ",\"y\":");
    put_double(real_take_double(&in), out);
    bytes_put_byte(out, ',');
    put_shape(wkb, srid, out);
    bytes_put_byte(out, '}');
}

static void add_coordinate(GString *wkb, const char *start, const char *end)
{
    double number = real_read_double((struct slice){start, (size_t)(end - start)});
    uint64_t bits;

    memcpy(&bits, &number, sizeof bits);
    bytes_put(wkb, &(uint64_t){GUINT64_TO_LE(bits)}, sizeof bits);
}

bool put_point_text(const struct stencil_field *field, struct slice text, GString *out)
{
    GString *wkb = g_string_truncate(field->style->scratch, 0);
    const char *comma = memchr(text.data, ',', text.length);

    if (comma == NULL)
        return false;
    bytes_put_literal(wkb, WKB_POINT_START);
    add_coordinate(wkb, text.data + 1, comma);
    add_coordinate(wkb, comma + 1, text.data + text.length);
    put_wkb_point(slice_of(wkb), 0, out);
    return true;
}

bool put_point(const struct stencil_field *field, struct slice text, GString *out)
{
    struct reader in = reader_of(stencil_bytes_of(field, text));
    uint64_t srid = reader_little_endian(&in, sizeof(uint32_t));

    put_wkb_point(reader_rest(&in), srid, out);
    return true;
}

bool put_geometry(const struct stencil_field *field, struct slice text, GString *out)
{
    struct reader in = reader_of(stencil_bytes_of(field, text));
    uint64_t srid = reader_little_endian(&in, sizeof(uint32_t));

    bytes_put_byte(out, '{');
    put_shape(reader_rest(&in), srid, out);
    bytes_put_literal(out, ",\"extensions\":null}");
    return true;
}

bool put_vector(const struct stencil_field *field, struct slice text, GString *out)
{
    struct reader in = reader_of(stencil_bytes_of(field, text));
    char number[SHORT_TEXT_MAX];

    bytes_put_byte(out, '[');
    while (reader_has_more(&in)) {
        char *end = real_write_float(number, real_take_float(&in));
        render_scalar(TYPE_FLOAT, (struct slice){number, (size_t)(end - number)}, out);
        if (reader_has_more(&in))
            bytes_put_byte(out, ',');
    }
    bytes_put_byte(out, ']');
    return true;
}

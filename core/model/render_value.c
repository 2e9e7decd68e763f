/* From a value's canonical text to JSON that is exact in jq and JavaScript. */
#include "core/model/render.h"

#include "core/base/hex.h"
#include "core/base/json.h"
#include "core/model/render_plain.h"

static void put_float(struct slice text, GString *out)
{
    if (text.length > 0 && g_ascii_isdigit(text.data[text.length - 1]))
        bytes_put(out, text.data, text.length);
    else
        json_put_string(out, text);
}

static void put_money(struct slice text, GString *out)
{
    bytes_put_byte(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        if (g_ascii_isdigit(text.data[i]) || text.data[i] == '-' || text.data[i] == '.')
            bytes_put_byte(out, text.data[i]);
    }
    bytes_put_byte(out, '"');
}

static void put_binary(struct slice text, GString *out)
{
    unsigned char piece[3 * 1024];
    char *at = bytes_room(out, text.length / 6 * 4 + 16);
    int state = 0;
    int saved = 0;

    *at++ = '"';
    for (size_t next = 2; next + 1 < text.length;) {
        size_t count = MIN(sizeof piece, (text.length - next) / 2);
        for (size_t i = 0; i < count; i++, next += 2)
            piece[i] = (unsigned char)hex_byte(text.data + next);
        at += g_base64_encode_step(piece, count, FALSE, at, &state, &saved);
    }
    at += g_base64_encode_close(FALSE, at, &state, &saved);
    *at++ = '"';
    bytes_done(out, at);
}

/* What RFC 3339 cannot say stays: " BC", long years and the infinities. */
char *render_mend_timestamp(char *start, char *end)
{
    const ptrdiff_t date = strlen("\"2000-01-01");
    const size_t utc = strlen("+00");
    char *blank = end - start > date && start[date] == ' '
                      ? start + date
                      : memchr(start, ' ', (size_t)(end - start));

    if (blank == NULL)
        return end;
    *blank = 'T';
    if ((size_t)(end - blank) > utc + 1 && memcmp(end - 1 - utc, "+00", utc) == 0)
        return bytes_write_literal(end - 1 - utc, "Z\"");

    char *zone = memchr(blank, '+', (size_t)(end - blank));
    if (zone == NULL || (size_t)(end - zone) < utc || memcmp(zone, "+00", utc) != 0)
        return end;
    *zone = 'Z';
    memmove(zone + 1, zone + utc, (size_t)(end - zone) - utc);
    return end - (utc - 1);
}

static void put_time_with_zone(struct slice text, GString *out)
{
    const size_t hours = strlen("+02");
    const char *zone = text.length > hours ? text.data + text.length - hours : "";

    json_put_string(out, text);
    if (*zone != '+' && *zone != '-')
        return;
    bool utc = memcmp(zone, "+00", hours) == 0;
    g_string_truncate(out, out->len - 1 - (utc ? hours : 0));
    g_string_append(out, utc ? "Z\"" : ":00\"");
}

static inline void put_scalar(enum value_type type, struct slice text, GString *out)
{
    char *end = render_plain(bytes_room(out, text.length + QUOTES), type, text);

    if (end != NULL) {
        bytes_done(out, end);
        return;
    }
    switch (type) {
    case TYPE_BOOLEAN:
        g_string_append(out, text.length > 0 && text.data[0] == 't' ? "true" : "false");
        break;
    case TYPE_FLOAT:
        put_float(text, out);
        break;
    case TYPE_MONEY:
        put_money(text, out);
        break;
    case TYPE_BINARY:
        put_binary(text, out);
        break;
    case TYPE_TIME_TZ:
        put_time_with_zone(text, out);
        break;
    default:
        json_put_string(out, text);
    }
}

/* `at` is behind the opening quote, and is moved behind the closing one. */
static struct slice take_quoted(const char **at, const char *end, GString **unescaped)
{
    const char *start = *at;
    const char *next = start;

    while (next < end && *next != '"' && *next != '\\')
        next++;

    struct slice element = {start, (size_t)(next - start)};
    if (next < end && *next == '\\') {
        *unescaped = *unescaped != NULL ? g_string_truncate(*unescaped, 0) : g_string_new(NULL);
        for (next = start; next < end && *next != '"'; next++) {
            next += *next == '\\' && next + 1 < end;
            bytes_put_byte(*unescaped, *next);
        }
        element = slice_of(*unescaped);
    }
    *at = next < end ? next + 1 : end;
    return element;
}

static struct slice take_bare(const char **at, const char *end, char delimiter)
{
    const char *start = *at;

    while (*at < end && **at != delimiter && **at != '}')
        (*at)++;
    return (struct slice){start, (size_t)(*at - start)};
}

bool render_array(const struct array_writer *writer, struct slice text, GString *out)
{
    const char *end = text.data + text.length;
    /* Bounds such as [0:2]= may come first; JSON has no place for them. */
    const char *at = memchr(text.data, '{', text.length);

    while (at != NULL && at < end) {
        if (*at == '{' || *at == '}') {
            bytes_put_byte(out, *at++ == '{' ? '[' : ']');
        } else if (*at == writer->delimiter) {
            bytes_put_byte(out, ',');
            at++;
        } else {
            bool is_quoted = *at == '"';
            at += is_quoted;
            struct slice element = is_quoted ? take_quoted(&at, end, writer->unescaped)
                                             : take_bare(&at, end, writer->delimiter);
            if (!is_quoted && slice_equal(element, slice_of_text("NULL")))
                bytes_put_literal(out, "null");
            else if (!writer->put(writer->data, element, out))
                return false;
        }
    }
    return true;
}

static bool put_element(const void *column, struct slice text, GString *out)
{
    put_scalar(((const struct column *)column)->type, text, out);
    return true;
}

static void put_array(const struct column *column, struct slice text, GString *out)
{
    g_autoptr(GString) unescaped = NULL;

    render_array(&(struct array_writer){column->array_delimiter, put_element, column, &unescaped},
                 text, out);
}

void render_scalar(enum value_type type, struct slice text, GString *out)
{
    put_scalar(type, text, out);
}

void render_value(const struct column *column, struct slice text, GString *out)
{
    if (column->array_delimiter != 0)
        put_array(column, text, out);
    else
        put_scalar(column->type, text, out);
}

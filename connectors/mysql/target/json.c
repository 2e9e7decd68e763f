/* Documents for MySQL's json type. Its parser reads every fraction as a double, and may miss the
 * last digit of that: 0.9999999999999999 becomes 1.0. SQL's own numbers arrive exactly, so a
 * document with such numbers is built with JSON_OBJECT and JSON_ARRAY. */
#include "connectors/mysql/target/target.h"

#include "core/base/digits.h"
#include "core/base/reading.h"
#include "core/base/real.h"
#include "core/model/decimal.h"

enum {
    SAFE_DIGITS = 15,
    DOUBLE_DIGITS = 17,
    LONGEST_DOUBLE = 48,
    MOST_DEPTH = 100, /* the server's */
};

static bool take_byte(struct reader *in, char byte)
{
    while (reader_has_more(in) && g_ascii_isspace(*in->at))
        in->at++;
    return reader_has_more(in) && *in->at == byte && reader_byte(in);
}

/* From after the opening quote. The result has both quotes. */
static struct slice take_string(struct reader *in)
{
    const char *start = in->at - 1;

    for (unsigned byte; (byte = reader_byte(in)) != '"' && !in->overrun;) {
        if (byte == '\\')
            reader_byte(in);
    }
    return (struct slice){start, (size_t)(in->at - start)};
}

struct number {
    struct slice text;
    struct decimal parts;
};

static bool take_number(struct reader *in, struct number *number)
{
    const char *start = in->at;
    struct decimal parts = decimal_take(in);

    *number = (struct number){{start, (size_t)(in->at - start)}, parts};
    return parts.class == DECIMAL_FINITE && *start != '+' && parts.width > 0 &&
           parts.has_point == (parts.scale > 0);
}

static bool is_hard(const struct decimal *number)
{
    bool has_needless_zero = number->scale > MAX(number->fraction.length, 1);

    return number->has_exponent || has_needless_zero ||
           number->width + number->scale > (number->scale > 0 ? SAFE_DIGITS : DOUBLE_DIGITS);
}

static bool has_hard_number(struct slice document)
{
    struct number number;

    for (struct reader in = reader_of(document); reader_has_more(&in);) {
        if (!g_ascii_isdigit(*in.at)) {
            if (reader_byte(&in) == '"')
                take_string(&in);
        } else if (take_number(&in, &number) && is_hard(&number.parts)) {
            return true;
        }
    }
    return false;
}

/* Whether the server would show some double in just this way. If not, it is a decimal. */
static bool is_double(const struct number *number)
{
    char shown[SHORT_TEXT_MAX];

    if (number->parts.scale == 0 || number->text.length > LONGEST_DOUBLE)
        return false;

    char *end = real_write_json(shown, real_read_double(number->text));
    return slice_equal(number->text, (struct slice){shown, (size_t)(end - shown)});
}

static bool build_string(struct reader *in, GString *sql)
{
    struct slice quoted = take_string(in);

    if (in->overrun)
        return false;
    if (memchr(quoted.data, '\\', quoted.length) == NULL) {
        client_put_text(sql, (struct slice){quoted.data + 1, quoted.length - 2});
        return true;
    }
    bytes_put_literal(sql, "JSON_UNQUOTE(");
    client_put_text(sql, quoted);
    bytes_put_byte(sql, ')');
    return true;
}

static bool build_scalar(struct reader *in, GString *sql)
{
    const char *start = in->at;
    struct number number;

    if (reader_skip(in, "true") || reader_skip(in, "false") || reader_skip(in, "null")) {
        bytes_put(sql, start, (size_t)(in->at - start));
        return true;
    }
    if (!take_number(in, &number))
        return false;
    bytes_put(sql, number.text.data, number.text.length);
    if (!number.parts.has_exponent && is_double(&number))
        bytes_put_literal(sql, "e0");
    return true;
}

static bool build_value(struct reader *in, unsigned depth, GString *sql);

static bool build_members(struct reader *in, char end, unsigned depth, GString *sql)
{
    bool is_empty = take_byte(in, end);

    g_string_append(sql, end == '}' ? "JSON_OBJECT(" : "JSON_ARRAY(");
    for (bool has_more = !is_empty; has_more;) {
        if (end == '}') {
            if (!take_byte(in, '"') || !build_string(in, sql) || !take_byte(in, ':'))
                return false;
            bytes_put_byte(sql, ',');
        }
        if (depth >= MOST_DEPTH || !build_value(in, depth + 1, sql))
            return false;
        has_more = take_byte(in, ',');
        if (has_more)
            bytes_put_byte(sql, ',');
    }
    bytes_put_byte(sql, ')');
    return is_empty || take_byte(in, end);
}

static bool build_value(struct reader *in, unsigned depth, GString *sql)
{
    if (take_byte(in, '{'))
        return build_members(in, '}', depth, sql);
    if (take_byte(in, '['))
        return build_members(in, ']', depth, sql);
    return take_byte(in, '"') ? build_string(in, sql) : build_scalar(in, sql);
}

/* What is no document goes as a text, for the server to refuse. */
void literal_put_json(struct slice document, GString *sql)
{
    struct reader in = reader_of(document);
    size_t start = sql->len;

    if (has_hard_number(document)) {
        bytes_put_literal(sql, "CAST(");
        if (build_value(&in, 0, sql) && !take_byte(&in, ' ') && !reader_has_more(&in)) {
            bytes_put_literal(sql, " AS JSON)");
            return;
        }
        g_string_truncate(sql, start);
    }
    client_put_text(sql, document);
}

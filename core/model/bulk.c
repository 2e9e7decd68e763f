#include "core/model/bulk.h"

#include "core/base/escape.h"

static const char letters[] = "btnvfr"; /* for the bytes from \b to \r */

static inline char *write_escape(char *at, unsigned char byte)
{
    if (byte >= '\b')
        *at++ = '\\';
    *at++ = (char)(byte >= '\b' && byte <= '\r' ? letters[byte - '\b'] : byte);
    return at;
}

void bulk_put_row(GString *out, struct slice row)
{
    for (struct reader values = reader_of(row); reader_has_more(&values);) {
        struct value value = row_next(&values);
        if (value.kind == VALUE_TEXT)
            put_escaped(out, value.text, (struct specials){'\r' + 1, '\\'}, write_escape);
        else
            bytes_put_literal(out, "\\N");
        if (reader_has_more(&values))
            bytes_put_byte(out, '\t');
    }
    bytes_put_byte(out, '\n');
}

static void take_value(struct slice field, GString *row)
{
    if (slice_equal(field, (struct slice){"\\N", 2})) {
        row_put(row, (struct value){.kind = VALUE_NULL});
        return;
    }
    if (memchr(field.data, '\\', field.length) == NULL) {
        row_put(row, (struct value){VALUE_TEXT, field});
        return;
    }

    g_autoptr(GString) text = g_string_sized_new(field.length);
    for (size_t i = 0; i < field.length; i++) {
        bool is_escape = field.data[i] == '\\' && i + 1 < field.length;
        const char *letter = is_escape ? memchr(letters, field.data[++i], strlen(letters)) : NULL;
        bytes_put_byte(text, letter != NULL ? '\b' + (int)(letter - letters) : field.data[i]);
    }
    row_put(row, (struct value){VALUE_TEXT, slice_of(text)});
}

static struct slice take_until(struct reader *in, char separator)
{
    const char *end = memchr(in->at, separator, (size_t)(in->end - in->at));
    struct slice part = reader_take(in, (size_t)((end != NULL ? end : in->end) - in->at));

    reader_take(in, end != NULL);
    return part;
}

void bulk_take_row(struct reader *lines, size_t columns, GString *row)
{
    struct reader line = reader_of(take_until(lines, '\n'));

    for (size_t i = 0; i < columns; i++)
        take_value(take_until(&line, '\t'), row);
}

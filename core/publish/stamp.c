#include "core/publish/stamp.h"

#include "core/base/digits.h"
#include "core/base/hex.h"

enum {
    ID_DIGITS = 16
};

static char *write_id(char *at, uint64_t id)
{
    uint64_t bytes = GUINT64_TO_BE(id);

    return hex_write(at, (struct slice){(const char *)&bytes, sizeof bytes});
}

void stamp_put(const struct stamp *stamp, GString *out)
{
    char *at = write_id(bytes_room(out, SHORT_TEXT_MAX), stamp->stream);

    *at++ = ' ';
    at = digits_write(at, stamp->number);
    bytes_done(out, write_id(stpcpy(at, stamp->is_end ? " 1 " : " 0 "), stamp->run));
    bytes_put_byte(out, ' ');
    bytes_put(out, stamp->trail.data, stamp->trail.length);
    if (stamp->schema.length == 0)
        return;
    bytes_put_byte(out, ' ');
    bytes_put(out, stamp->schema.data, stamp->schema.length);
}

/* Takes the blank after it too. */
static struct slice take_word(struct reader *text)
{
    const char *blank = memchr(text->at, ' ', (size_t)(text->end - text->at));
    struct slice word = reader_take(text, (uint64_t)((blank ?: text->end) - text->at));

    reader_take(text, blank != NULL);
    return word;
}

static uint64_t take_number(struct reader *text, unsigned base, unsigned most_digits)
{
    struct slice word = take_word(text);
    uint64_t number = 0;

    for (size_t i = 0; i < word.length; i++) {
        text->overrun |= (unsigned)g_ascii_xdigit_value(word.data[i]) >= base;
        number = number * base + hex_value(word.data[i]);
    }
    text->overrun |= word.length == 0 || word.length > most_digits;
    return number;
}

bool stamp_parse(struct slice text, struct stamp *stamp)
{
    struct reader fields = reader_of(text);

    stamp->stream = take_number(&fields, 16, ID_DIGITS);
    stamp->number = take_number(&fields, 10, LONGEST_INTEGER - 1);
    stamp->is_end = take_number(&fields, 2, 1) == 1;
    stamp->run = take_number(&fields, 16, ID_DIGITS);
    stamp->trail = take_word(&fields);
    stamp->schema = reader_rest(&fields);
    return !fields.overrun;
}

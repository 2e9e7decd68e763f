#include "core/base/json.h"

#include "core/base/digits.h"
#include "core/base/escape.h"
#include "core/base/hex.h"
#include "core/base/reading.h"

static inline char *write_escape(char *at, unsigned char byte)
{
    static const char letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n',  ['\f'] = 'f',
        ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
    };

    *at++ = '\\';
    if (letters[byte] != 0) {
        *at++ = letters[byte];
        return at;
    }
    return hex_write(mempcpy(at, "u00", 3), (struct slice){(const char *)&byte, 1});
}

void json_put_string(GString *out, struct slice text)
{
    bytes_put_byte(out, '"');
    put_escaped(out, text, JSON_SPECIALS, write_escape);
    bytes_put_byte(out, '"');
}

void json_put_text(GString *out, const char *text)
{
    json_put_string(out, (struct slice){text, strlen(text)});
}

void json_put_number(GString *out, uint64_t number)
{
    bytes_done(out, digits_write(bytes_room(out, LONGEST_INTEGER), number));
}

void json_put_signed(GString *out, int64_t number)
{
    bytes_done(out, digits_write_signed(bytes_room(out, LONGEST_INTEGER), (uint64_t)number,
                                        sizeof number));
}

void json_put_base64(GString *out, struct slice bytes)
{
    char *at = bytes_room(out, bytes.length / 3 * 4 + 16);
    int state = 0;
    int saved = 0;

    *at++ = '"';
    at += g_base64_encode_step((const guchar *)bytes.data, bytes.length, FALSE, at, &state, &saved);
    at += g_base64_encode_close(FALSE, at, &state, &saved);
    *at++ = '"';
    bytes_done(out, at);
}

/* Of UTF-16. */
static gunichar take_unit(struct reader *text)
{
    static const char letters[] = "bfnrt\"\\/";
    static const char meanings[] = "\b\f\n\r\t\"\\/";
    unsigned letter = reader_byte(text);
    gunichar unit = 0;

    if (letter != 'u') {
        const char *known = memchr(letters, (int)letter, strlen(letters));
        text->overrun |= known == NULL;
        return known != NULL ? (gunichar)meanings[known - letters] : letter;
    }
    for (size_t i = 0; i < strlen("ffff"); i++) {
        char digit = (char)reader_byte(text);
        text->overrun |= !g_ascii_isxdigit(digit);
        unit = unit << 4 | (hex_value(digit) & 15);
    }
    return unit;
}

gunichar json_take_escape(struct reader *text)
{
    gunichar high = take_unit(text);
    struct reader ahead = *text;
    gunichar low = high >> 10 == 0xd800 >> 10 && reader_skip(&ahead, "\\") ? take_unit(&ahead) : 0;

    if (low >> 10 != 0xdc00 >> 10)
        return high;
    *text = ahead;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

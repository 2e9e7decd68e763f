#include "connectors/mysql/binlog/coordinates.h"

#include "core/base/digits.h"

/* Other bytes of a file's name are written as %XX, so that a position needs no quoting. */
static bool is_plain(char byte)
{
    return g_ascii_isalnum(byte) || byte == '.' || byte == '-' || byte == '_';
}

bool coordinates_parse(const char *text, struct coordinates *coordinates)
{
    const char *colon = strchr(text, ':');
    char *end;

    *coordinates = (struct coordinates){.epoch = 1};
    if (colon == NULL || !g_ascii_isdigit(colon[1]))
        return false;

    g_autofree char *file = g_uri_unescape_segment(text, colon, NULL);
    g_strlcpy(coordinates->file, file != NULL ? file : "", sizeof coordinates->file);
    coordinates->offset = g_ascii_strtoull(colon + 1, &end, 10);
    if (*end == '@' && g_ascii_isdigit(end[1]))
        coordinates->epoch = (unsigned)g_ascii_strtoull(end + 1, &end, 10);
    return *end == '\0' && coordinates_file_number(coordinates->file) > 0;
}

char *coordinates_format(const struct coordinates *coordinates, char text[POSITION_SIZE])
{
    enum {
        ROOM_FOR_NUMBERS = 40
    };
    char *at = text;

    for (const char *byte = coordinates->file;
         *byte != '\0' && at < text + POSITION_SIZE - ROOM_FOR_NUMBERS; byte++) {
        if (is_plain(*byte))
            *at++ = *byte;
        else
            at += g_snprintf(at, sizeof "%00", "%%%02X", (unsigned char)*byte);
    }
    at = digits_write(stpcpy(at, ":"), coordinates->offset);
    if (coordinates->epoch > 1)
        at = digits_write(stpcpy(at, "@"), coordinates->epoch);
    *at = '\0';
    return text;
}

uint64_t coordinates_file_number(const char *file)
{
    const char *dot = strrchr(file, '.');

    return dot != NULL ? g_ascii_strtoull(dot + 1, NULL, 10) : 0;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

int coordinates_compare(const struct coordinates *a, const struct coordinates *b)
{
    int order = compare(a->epoch, b->epoch);

    if (order == 0 && strcmp(a->file, b->file) != 0)
        order = compare(coordinates_file_number(a->file), coordinates_file_number(b->file));
    return order != 0 ? order : compare(a->offset, b->offset);
}

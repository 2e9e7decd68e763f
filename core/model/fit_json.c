/* Whether a column that stores JSON parsed would keep a document. It need not be valid. */
#include "core/model/fit_parts.h"

#include "core/base/json.h"

struct scan {
    struct reader text;
    unsigned lacks;
    /* Hashes of the keys of the objects that are open, each object's after a 0; or NULL. */
    GArray *keys;
    uint64_t last_string;
};

static uint64_t hash_bytes(uint64_t hash, const char *bytes, int count)
{
    for (int i = 0; i < count; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3;
    return hash;
}

/* Hashes what the string means, so that "a" equals "\u0061". */
static enum misfit take_string(struct scan *scan)
{
    uint64_t hash = 0xcbf29ce484222325;

    while (reader_has_more(&scan->text) && *scan->text.at != '"') {
        char bytes[6] = {*scan->text.at++};
        int count = 1;
        if (bytes[0] == '\\') {
            gunichar character = json_take_escape(&scan->text);
            if (character == 0 && (scan->lacks & LACKS_NUL_CHARACTER))
                return MISFIT_JSON_NUL;
            count = g_unichar_to_utf8(character, bytes);
        }
        hash = hash_bytes(hash, bytes, count);
    }
    reader_byte(&scan->text);
    scan->last_string = MAX(hash, 1);
    return FITS;
}

static int compare_hashes(const void *a, const void *b)
{
    uint64_t one = *(const uint64_t *)a;
    uint64_t other = *(const uint64_t *)b;

    return (one > other) - (one < other);
}

static enum misfit close_object(GArray *keys)
{
    uint64_t *hashes = (uint64_t *)keys->data;
    guint start = keys->len;

    while (start > 0 && hashes[start - 1] != 0)
        start--;
    if (keys->len - start > 1)
        qsort(hashes + start, keys->len - start, sizeof *hashes, compare_hashes);
    for (guint i = start + 1; i < keys->len; i++) {
        if (hashes[i] == hashes[i - 1])
            return MISFIT_JSON_KEYS;
    }
    g_array_set_size(keys, start > 0 ? start - 1 : 0);
    return FITS;
}

static enum misfit take_number(struct scan *scan, const char *start)
{
    struct reader *text = &scan->text;

    while (reader_has_more(text) &&
           (g_ascii_isalnum(*text->at) || *text->at == '.' || *text->at == '+' || *text->at == '-'))
        text->at++;
    return misfit_is_long_json_number((struct slice){start, (size_t)(text->at - start)})
               ? MISFIT_JSON_NUMBER
               : FITS;
}

static enum misfit take_token(struct scan *scan)
{
    const char *start = scan->text.at++;

    if (*start == '"')
        return take_string(scan);
    if ((scan->lacks & LACKS_LONG_JSON_NUMBERS) && (*start == '-' || g_ascii_isdigit(*start)))
        return take_number(scan, start);
    if (scan->keys != NULL && (*start == '{' || *start == ':')) {
        uint64_t key = *start == ':' ? scan->last_string : 0;
        g_array_append_val(scan->keys, key);
    }
    return scan->keys != NULL && *start == '}' ? close_object(scan->keys) : FITS;
}

enum misfit misfit_of_json(unsigned lacks, struct slice text)
{
    if (!(lacks & (LACKS_LONG_JSON_NUMBERS | LACKS_REPEATED_JSON_KEYS)) &&
        (!(lacks & LACKS_NUL_CHARACTER) ||
         memmem(text.data, text.length, "\\u0000", strlen("\\u0000")) == NULL))
        return FITS;

    g_autoptr(GArray) keys =
        lacks & LACKS_REPEATED_JSON_KEYS ? g_array_new(FALSE, FALSE, sizeof(uint64_t)) : NULL;
    struct scan scan = {reader_of(text), lacks, keys, 0};
    enum misfit misfit = FITS;
    while (misfit == FITS && reader_has_more(&scan.text))
        misfit = take_token(&scan);
    return misfit;
}

/* A JSON document without its blanks, with its strings and numbers by their meaning, and with the
 * members of each object in the order of their keys. */
#include "core/base/json.h"
#include "core/base/reading.h"
#include "core/rules/normal_parts.h"

/* Neither occurs in UTF-8. */
enum {
    STRING_EDGE = 0xfe,
    NUMBER_EDGE = 0xfd,
};

struct document {
    struct reader text;
    GString *out;
    GString *brackets; /* those that are open */
    GArray *starts;    /* size_t: where in `out` the members of each open object start, after a 0 */
};

static bool put_string(struct reader *text, GString *out)
{
    bytes_put_byte(out, STRING_EDGE);
    while (reader_has_more(text) && *text->at != '"') {
        if (reader_skip(text, "\\"))
            g_string_append_unichar(out, json_take_escape(text));
        else
            bytes_put_byte(out, *text->at++);
    }
    bytes_put_byte(out, STRING_EDGE);
    return reader_skip(text, "\"");
}

static bool put_word(struct reader *text, GString *out)
{
    const char *start = text->at - 1;

    while (reader_has_more(text) &&
           (g_ascii_isalnum(*text->at) || *text->at == '.' || *text->at == '+' || *text->at == '-'))
        text->at++;

    struct slice word = {start, (size_t)(text->at - start)};
    bytes_put_byte(out, NUMBER_EDGE);
    if (*start == '-' || g_ascii_isdigit(*start))
        return normal_put_number(word, out);
    bytes_put_byte(out, '?');
    bytes_put(out, word.data, word.length);
    return true;
}

static struct slice key_of(struct slice member)
{
    const char *end =
        member.length > 1 ? memchr(member.data + 1, STRING_EDGE, member.length - 1) : NULL;

    return (struct slice){member.data, end != NULL ? (size_t)(end - member.data) : 0};
}

/* Members that have the same key keep their order, since the last is the one that counts. */
static int compare_members(const void *a, const void *b)
{
    const struct slice *one = a;
    const struct slice *other = b;
    int order = slice_compare(key_of(*one), key_of(*other));

    return order != 0 ? order : (one->data > other->data) - (one->data < other->data);
}

/* Each member ends in a comma. */
static void sort_members(GString *out, const size_t *starts, size_t count)
{
    g_autofree char *copy = g_memdup2(out->str + starts[0], out->len - starts[0]);
    g_autofree struct slice *members = g_new(struct slice, count);
    char *at = out->str + starts[0];

    for (size_t i = 0; i < count; i++)
        members[i] = (struct slice){copy + (starts[i] - starts[0]),
                                    (i + 1 < count ? starts[i + 1] : out->len) - starts[i]};
    qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, members[i].data, members[i].length);
}

static void end_object(struct document *document)
{
    const size_t *starts = &g_array_index(document->starts, size_t, 0);
    guint first = document->starts->len;

    while (starts[first - 1] != 0)
        first--;
    bytes_put_byte(document->out, ',');
    if (document->starts->len - first > 1)
        sort_members(document->out, starts + first, document->starts->len - first);
    g_array_set_size(document->starts, first - 1);
}

static bool put_punctuation(struct document *document, char mark)
{
    GString *brackets = document->brackets;
    const char *open = brackets->len > 0 ? &brackets->str[brackets->len - 1] : "";
    bool starts_member = mark == '{' || (mark == ',' && *open == '{');

    if (mark == '{' || mark == '[') {
        bytes_put_byte(brackets, mark);
    } else if (mark == '}' || mark == ']') {
        if (*open != (mark == '}' ? '{' : '['))
            return false;
        g_string_truncate(brackets, brackets->len - 1);
    }
    if (mark == '{')
        g_array_append_vals(document->starts, &(size_t){0}, 1);
    if (mark == '}')
        end_object(document);
    bytes_put_byte(document->out, mark);
    if (starts_member)
        g_array_append_vals(document->starts, &(size_t){document->out->len}, 1);
    return true;
}

static bool put_token(struct document *document)
{
    static const char punctuation[] = "{}[],:";
    char first = *document->text.at++;

    if (first == '"')
        return put_string(&document->text, document->out);
    if (memchr(punctuation, first, strlen(punctuation)) != NULL)
        return put_punctuation(document, first);
    return g_ascii_isspace(first) || put_word(&document->text, document->out);
}

bool normal_put_json(struct slice text, GString *out)
{
    g_autoptr(GString) brackets = g_string_new(NULL);
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(size_t));
    struct document document = {reader_of(text), out, brackets, starts};

    while (reader_has_more(&document.text)) {
        if (!put_token(&document))
            return false;
    }
    return brackets->len == 0;
}

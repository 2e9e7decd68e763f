#include "core/decode/document.h"

#include "core/base/arena.h"
#include "core/base/json.h"
#include "core/base/json_unicode.h"
#include "core/base/reading.h"

#include <yajl/yajl_parse.h>

enum {
    MOST_BYTES = 256 << 20,
    MOST_NODES = 4 << 20,
    MOST_DEPTH = 64,
    USUAL_NODES = 64 << 10,
};

struct document {
    yajl_handle parser; /* it reads one document after another, until one fails */
    struct slice input;
    struct arena arena; /* for texts that had escapes */
    struct json_node *nodes;
    uint32_t count;
    uint32_t room;
    uint32_t open[MOST_DEPTH];
    unsigned depth;
    struct slice name;
    const char *flaw;
};

static struct slice keep(struct document *document, const void *data, size_t length)
{
    struct slice text = {data, length};

    return (uintptr_t)data - (uintptr_t)document->input.data < document->input.length
               ? text
               : arena_copy(&document->arena, text);
}

static int stop(struct document *document, const char *flaw)
{
    document->flaw = flaw;
    return 0;
}

static int add(struct document *document, enum node_kind kind, struct slice text)
{
    if (document->depth == 0 && document->count > 0)
        return stop(document, "holds more than one JSON document");
    if (document->count == MOST_NODES)
        return stop(document, "has more than 4,194,304 JSON values");
    if (document->count == document->room) {
        document->room = MAX(2 * document->room, 256);
        document->nodes = g_renew(struct json_node, document->nodes, document->room);
    }
    if (document->depth > 0)
        document->nodes[document->open[document->depth - 1]].count++;
    document->nodes[document->count++] = (struct json_node){kind, 1, 0, document->name, text};
    return 1;
}

static int on_null(void *data)
{
    return add(data, NODE_NULL, slice_of_text(""));
}

static int on_boolean(void *data, int is_true)
{
    return add(data, NODE_BOOLEAN, slice_of_text(is_true ? "true" : "false"));
}

static int on_number(void *data, const char *text, size_t length)
{
    return add(data, NODE_NUMBER, keep(data, text, length));
}

static int on_string(void *data, const unsigned char *text, size_t length)
{
    return add(data, NODE_STRING, keep(data, text, length));
}

static int on_name(void *data, const unsigned char *text, size_t length)
{
    ((struct document *)data)->name = keep(data, text, length);
    return 1;
}

static int enter(struct document *document, enum node_kind kind)
{
    if (document->depth == MOST_DEPTH)
        return stop(document, "is nested more than 64 levels deep");
    if (!add(document, kind, slice_of_text("")))
        return 0;
    document->open[document->depth++] = document->count - 1;
    return 1;
}

static int on_object(void *data)
{
    return enter(data, NODE_OBJECT);
}

static int on_array(void *data)
{
    return enter(data, NODE_ARRAY);
}

static int on_end(void *data)
{
    struct document *document = data;
    uint32_t first = document->open[--document->depth];

    document->nodes[first].size = document->count - first;
    return 1;
}

struct document *document_new(void)
{
    return g_new0(struct document, 1);
}

void document_free(struct document *document)
{
    g_clear_pointer(&document->parser, yajl_free);
    arena_clear(&document->arena);
    g_free(document->nodes);
    g_free(document);
}

static void reset(struct document *document, struct slice text)
{
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,      NULL,
                                             on_number, on_string,  on_object, on_name,
                                             on_end,    on_array,   on_end};

    if (document->room > USUAL_NODES) {
        g_clear_pointer(&document->nodes, g_free);
        document->room = 0;
    }
    if (document->parser == NULL) {
        document->parser = yajl_alloc(&callbacks, NULL, document);
        yajl_config(document->parser, yajl_allow_multiple_values, 1);
        yajl_config(document->parser, yajl_dont_validate_strings, 1);
    }
    arena_clear(&document->arena);
    document->input = text;
    document->count = document->depth = 0;
    document->flaw = "is no JSON";
}

/* The line's end completes a number, and is an error in a string that was left open. */
static bool parse(struct document *document, struct slice text)
{
    if (text.length > MOST_BYTES)
        return stop(document, "is larger than 256M");
    if (!json_is_unicode(text))
        return stop(document, "is no JSON in UTF-8");
    return yajl_parse(document->parser, (const unsigned char *)text.data, text.length) ==
               yajl_status_ok &&
           yajl_parse(document->parser, (const unsigned char *)"\n", 1) == yajl_status_ok &&
           document->depth == 0 && document->count > 0;
}

const struct json_node *document_parse(struct document *document, struct slice text,
                                       struct error *error)
{
    reset(document, text);
    if (parse(document, text))
        return document->nodes;
    g_clear_pointer(&document->parser, yajl_free);
    error_format(error, EBADMSG, "%s", document->flaw);
    return NULL;
}

const struct json_node *node_seek(const struct json_node *object, struct slice name,
                                  const struct json_node **next)
{
    const struct json_node *found = *next != NULL ? *next : object + 1;

    if (object->kind != NODE_OBJECT)
        return NULL;
    for (uint32_t i = 0; i < object->count; i++, found += found->size) {
        if (found == object + object->size)
            found = object + 1;
        if (slice_equal(found->name, name)) {
            *next = found + found->size;
            return found;
        }
    }
    return NULL;
}

const struct json_node *node_get(const struct json_node *object, const char *name)
{
    static const struct json_node missing = {NODE_NULL, 1, 0, {"", 0}, {"", 0}};
    const struct json_node *next = NULL;

    return node_seek(object, slice_of_text(name), &next) ?: &missing;
}

bool node_to_integer(const struct json_node *node, int64_t *number)
{
    struct reader in = reader_of(node->text);
    bool is_negative = reader_skip(&in, "-");
    struct slice digits = reader_digits(&in);

    *number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        int digit = digits.data[i] - '0';
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, is_negative ? -digit : digit, number))
            return false;
    }
    return digits.length > 0 && !reader_has_more(&in);
}

void node_put(const struct json_node *node, GString *out)
{
    bool is_object = node->kind == NODE_OBJECT;

    if (node->kind == NODE_STRING) {
        json_put_string(out, node->text);
    } else if (node->kind == NODE_NULL) {
        bytes_put_literal(out, "null");
    } else if (node->kind < NODE_ARRAY) {
        bytes_put(out, node->text.data, node->text.length);
    } else {
        bytes_put_byte(out, is_object ? '{' : '[');
        FOR_EACH_NODE (child, node) {
            if (child > node + 1)
                bytes_put_byte(out, ',');
            if (is_object) {
                json_put_string(out, child->name);
                bytes_put_byte(out, ':');
            }
            node_put(child, out);
        }
        bytes_put_byte(out, is_object ? '}' : ']');
    }
}

/* A JSON document as a flat array of nodes, each followed by those inside it. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

enum node_kind {
    NODE_NULL,
    NODE_BOOLEAN,
    NODE_NUMBER,
    NODE_STRING,
    NODE_ARRAY,
    NODE_OBJECT,
};

struct json_node {
    enum node_kind kind;
    uint32_t size;     /* itself, and all inside it */
    uint32_t count;    /* of its members or elements */
    struct slice name; /* of a member */
    struct slice text; /* of a string; of a number or a boolean as it was written */
};

struct document;

struct document *document_new(void);
void document_free(struct document *document);

/* The root, which borrows from the text and lasts until the next call. Fails with EBADMSG, in words
 * that follow "its value", and hold nothing of the text. */
const struct json_node *document_parse(struct document *document, struct slice text,
                                       struct error *error);

#define FOR_EACH_NODE(child, parent)                                                               \
    for (const struct json_node *(child) = (parent) + 1; (child) < (parent) + (parent)->size;      \
         (child) += (child)->size)

/* What is not there is a null, which has no members. */
const struct json_node *node_get(const struct json_node *object, const char *name);

/* NULL if it is not there. It is quick if members are asked for in their order, with the same
 * `next`, which starts as NULL. */
const struct json_node *node_seek(const struct json_node *object, struct slice name,
                                  const struct json_node **next);

static inline bool node_is(const struct json_node *node, const char *text)
{
    return slice_equal(node->text, slice_of_text(text));
}

/* For a number or a string that is an integer of 64 bits. */
bool node_to_integer(const struct json_node *node, int64_t *number);

/* Appends it as JSON. */
void node_put(const struct json_node *node, GString *out);

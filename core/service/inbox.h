/* What a caller has written, cut into requests. Start with zeros and an empty `text`. */
#pragma once

#include "core/base/bytes.h"

struct inbox {
    GString *text;
    size_t taken;
    size_t whole;     /* where the line that is not yet ended starts */
    bool is_skipping; /* the rest of a line that is too long */

    /* How far the JSON of that line has been looked at, and what is open there. */
    size_t scanned;
    long depth;
    bool is_in_string;
    bool is_escaped;
};

/* A line that is too long for a request ends where that is sure, and its rest is dropped. */
void inbox_add(struct inbox *inbox, struct slice bytes);
/* Replaces `line` with the next that is not blank, if there is one. */
bool inbox_take(struct inbox *inbox, GString *line);
void inbox_clear(struct inbox *inbox);

/* What the line that is not yet ended holds. */
enum inbox_rest {
    REST_NOTHING,
    REST_OPEN,   /* part of a value */
    REST_SCALAR, /* a number or a word, which could go on */
    REST_CLOSED,
};

enum inbox_rest inbox_rest(struct inbox *inbox);
void inbox_end_line(struct inbox *inbox);

static inline size_t inbox_size(const struct inbox *inbox)
{
    return inbox->text->len - inbox->taken;
}

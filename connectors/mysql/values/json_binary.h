/* MySQL's binary form of JSON. Every function is safe on any bytes. */
#pragma once

#include "core/base/bytes.h"

enum {
    JSON_MOST_DEPTH = 100
};

struct json_part {
    unsigned type;
    struct slice bytes; /* they may go on beyond the value */
};

/* An object or an array, for going through its members. */
struct json_members {
    bool is_object;
    size_t count;
    size_t word; /* the size of a count or an offset */
    struct slice bytes;
};

/* A whole document, which starts with its type. An empty one is null. */
struct json_part json_part_of(struct slice document);

/* False for a scalar, or if the bytes are malformed. */
bool json_part_open(struct json_part part, struct json_members *members);
/* `key` is empty in an array. False if the bytes are malformed. */
bool json_members_get(const struct json_members *members, size_t place, struct slice *key,
                      struct json_part *value);

struct json_printer {
    GString *out;
    /* The bytes that are left to print. Offsets could lead to the same bytes again and again. */
    size_t budget;
    unsigned depth;
};

/* These append what SELECT prints, and are false if the bytes are malformed. */
bool json_print_part(struct json_printer *printer, struct json_part part);
/* What stands before a member's value. */
bool json_print_lead(struct json_printer *printer, bool is_object, size_t place, struct slice key);

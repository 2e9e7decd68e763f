/* From a value that a caller has given to the canonical text of its field. */
#pragma once

#include "core/service/job.h"

enum given_kind {
    GIVEN_NULL,
    GIVEN_BOOLEAN, /* true or false */
    GIVEN_NUMBER,
    GIVEN_STRING,
    GIVEN_DOCUMENT, /* an object or an array, as JSON */
    GIVEN_WORD,     /* from a config or a verb, where nothing tells a number from a string */
};

/* The datum's text is in `arena`. Fails with EINVAL, in words that do not hold the value. */
int given_convert(const struct attribute *field, enum given_kind kind, struct slice text,
                  struct arena *arena, struct datum *datum, struct error *error);

/* Whether the text is a canonical integer of 64 bits. */
bool given_to_integer(struct slice text, int64_t *number);

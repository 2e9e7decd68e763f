/* A column as one record has it, and the reading of its values. */
#pragma once

#include "core/decode/document.h"
#include "core/model/event.h"
#include "core/model/standard.h"

/* How a record writes a value. */
enum coding {
    CODING_PLAIN,    /* as an event does, or as text */
    CODING_UNSCALED, /* a decimal's digits as an integer in base64 */
    CODING_SCALED,   /* the same beside its scale */
    CODING_DAYS,     /* since 1970 */
    CODING_CLOCK,    /* time since midnight, in `unit`s */
    CODING_EPOCH,    /* time since 1970, in `unit`s */
    CODING_SPAN,     /* an interval in microseconds */
    CODING_ZULU,     /* a date or a time without a zone, with a Z after it */
    CODING_BITS,     /* in base64, the lowest first */
    CODING_GEOMETRY, /* its WKB beside its SRID */
    CODING_LATIN1,   /* bytes as characters */
    CODING_LABEL,    /* an enum's label by its number */
    CODING_LABELS,   /* a set's labels as a mask */
};

/* The digits of a second that a unit has. */
enum {
    UNIT_MILLI = 3,
    UNIT_MICRO = 6,
    UNIT_NANO = 9
};

struct record_field {
    struct slice name;
    struct standard_type type;
    enum coding coding;
    int unit; /* of a time; the scale of a decimal; the number of bits */
    GStrv labels;
    bool not_null;
    bool has_default;
};

/* An array of struct record_field that owns their names and labels. */
GArray *record_fields_new(void);
/* The new one lasts until the next call. */
struct record_field *record_fields_add(GArray *fields, struct slice name);

/* Gives the fields, which borrow their names, the members of a row, with types that hold their
 * values exactly. With `has_quoted_integers`, a string may be an integer beyond 2^53. */
void record_fields_infer(GArray *fields, const struct json_node *row, bool has_quoted_integers);

/* NULL if there is none. It looks at `place` first. */
struct record_field *record_fields_find(const GArray *fields, struct slice name, guint place);

/* Appends the canonical text of a value that is not null, or returns false. Without a field, the
 * value is plain and of the column's type. */
bool field_read_value(const struct column *column, const struct record_field *field,
                      const struct json_node *value, GString *out);

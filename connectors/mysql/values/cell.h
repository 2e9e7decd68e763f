/* One value of a row image, and its canonical text. */
#pragma once

#include "connectors/mysql/field.h"
#include "connectors/mysql/values/charset.h"
#include "core/model/event.h"

enum cell_format {
    CELL_SIGNED,
    CELL_UNSIGNED,
    CELL_YEAR,
    CELL_BIT,
    CELL_DECIMAL,
    CELL_FLOAT,
    CELL_DOUBLE,
    CELL_MOMENT,
    CELL_OLD_MOMENT,
    CELL_ENUM,
    CELL_SET,
    /* These start with their length. */
    CELL_TEXT,
    CELL_BINARY,
    CELL_ADDRESS,
    CELL_JSON,
};

/* How a column's values are stored. */
struct cell {
    enum cell_format format;
    enum field_type type;
    unsigned size;   /* of an integer, an enum or a set, or of a length: 1 to 8 */
    unsigned length; /* the digits of a decimal, or the bytes that a binary is padded to */
    unsigned scale;
    bool is_compressed;
    const struct charset *charset;
    GPtrArray *labels; /* GBytes, in UTF-8 */
};

/* Room for values on their way. */
struct scratch {
    GString *raw;
    GString *converted;
};

void scratch_init(struct scratch *scratch);
void scratch_clear(struct scratch *scratch);
/* Gives back what a large value has taken. */
void scratch_trim(struct scratch *scratch);

/* Takes a value that is not null, and appends it to a row. Malformed bytes set `overrun`. */
void cell_take(const struct cell *cell, struct reader *image, struct scratch *scratch,
               GString *row);
/* The same for a JSON value that is logged as differences to the old one. */
void cell_take_differences(const struct cell *cell, struct slice old_document, struct reader *image,
                           struct scratch *scratch, GString *row);

/* Takes a value that is not null. Returns its bytes if it starts with their length. */
struct slice cell_skip(const struct cell *cell, struct reader *image);

/* Appends binary data to a row, with zeros up to `least` bytes. */
void row_put_binary(GString *row, struct slice bytes, size_t least);

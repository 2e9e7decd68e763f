/* How a table's rows are laid out in the binlog, according to a TABLE_MAP event. */
#pragma once

#include "connectors/mysql/ddl/definition.h"
#include "connectors/mysql/values/charset.h"
#include "core/model/event.h"

/* The parser's own struct starts with this one. */
struct layout {
    GArray *fields;       /* struct field, without those that the server hides from every query */
    size_t logged_fields; /* with them: as many as a whole row has */
    bool has_history;     /* the table is system-versioned */
};

/* `columns` is the event from its column count on, without the checksum. `known` is what the DDL
 * says of the table, or NULL; it only tells what MariaDB leaves out, such as a uuid from a binary.
 * Fails with ENODATA if the event was logged without binlog_row_metadata = FULL. */
struct layout *layout_parse(struct slice columns, const struct client *server,
                            struct charsets *charsets, const struct definition *known,
                            struct error *error);
void layout_free(struct layout *layout);

/* Takes one whole row image, null bitmap first, and appends its fields' canonical text as a row.
 * Fails with EBADMSG, and never reads out of bounds, whatever the bytes. */
int layout_take_row(struct layout *layout, struct reader *image, GString *row, struct error *error);

/* With `has_history`: whether the row image at hand is a past version, which no query shows. */
bool layout_is_history(const struct layout *layout, struct reader image);

/* The same as layout_take_row for the new image in a PARTIAL_UPDATE_ROWS event, which starts with
 * the value options, and may have JSON values as differences to those in `old_image`. */
int layout_take_partial_row(struct layout *layout, struct slice old_image, struct reader *image,
                            GString *row, struct error *error);

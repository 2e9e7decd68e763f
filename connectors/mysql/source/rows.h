/* Turns table maps and row events into changes. */
#pragma once

#include "connectors/mysql/source/register.h"

struct row_decoder;

struct row_decoder *row_decoder_new(struct table_register *tables, struct charsets *charsets);
void row_decoder_free(struct row_decoder *decoder);

bool rows_are_in(enum binlog_type type);

/* Between transactions. */
void rows_forget_old_maps(struct row_decoder *decoder);

/* Each takes a table map or a row event. */

/* Returns 1 if the channel needs the event; 0; or -1. If its rows cannot be read whole, `obstacle`
 * says why; else its code is 0. */
int rows_examine(struct row_decoder *decoder, enum binlog_type type, struct slice body,
                 struct error *obstacle, struct error *error);
/* Appends its changes to the log's open transaction, or a gap for those that cannot be read. */
int rows_log(struct row_decoder *decoder, enum binlog_type type, struct slice body,
             struct error *error);

/* The identities of the captured tables that the event examined last may have changed through a
 * MERGE table. */
const GPtrArray *rows_merged_parts(const struct row_decoder *decoder);

/* Turns a stretch of the log into the lines that one file shows. */
#pragma once

#include "core/channel/filter.h"
#include "core/format/encoder.h"
#include "core/log/cursor.h"
#include "core/tree/stream.h"

struct line_place {
    uint64_t start; /* in the stream */
    uint64_t end;
    uint64_t offset;
};

struct lines {
    struct cursor *cursor;
    struct filter *filter;
    struct encoder *encoder;
    GArray *places; /* if not NULL, gets a struct line_place for the lines of each event */
};

/* For the JSON lines of one table, or of ALL_TABLES. */
void lines_init_plain(struct lines *lines, struct log *log, uint64_t table);

/* Appends whole lines to the stream's window until that reaches `to`, the cursor reaches
 * `end_offset`, or a fair share of work is done. */
int lines_fill(struct lines *lines, struct stream *stream, uint64_t to, uint64_t end_offset,
               struct error *error);

void lines_clear(struct lines *lines);

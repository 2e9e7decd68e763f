/* The marks by which a binlog shows where an applier's changes came from.
 *
 * Rows follow a row of the copy-state table that names no database, and has the trail as its
 * internal_id. A statement starts with a comment. The server logs a DROP TABLE in its own words, so
 * that one names a table that does not exist for each place. */
#pragma once

#include "connectors/mysql/binlog/query.h"
#include "core/log/writer.h"

/* Around the trail in the comment. */
#define MARK_START "/* cdcfs via "
#define MARK_END " */ "

/* Appends the names to a DROP TABLE IF EXISTS. */
void mark_put_names(GString *sql, const char *database, const char *trail);

/* Whether rows that are inserted into a table of this name may be marks. */
bool marks_are_in(const char *table);

/* If there is a mark, these set the trail of the log's open transaction. */
void mark_take_row(struct log_writer *log, const struct change *insert);
/* Also removes it from the statement's text. */
void mark_take_query(struct log_writer *log, struct query *query);

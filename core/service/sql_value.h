/* Between datums and SQLite's values. Integers, booleans and floats are numbers there, binary data
 * is a blob, and all else is its canonical text. */
#pragma once

#include "core/service/job.h"

#include <sqlite3.h>

/* These borrow the datum's text. */
void sql_value_give(sqlite3_context *context, const struct datum *datum, GString *scratch);
void sql_value_bind(sqlite3_stmt *statement, int number, const struct datum *datum,
                    GString *scratch);

/* The datum borrows from the value or from `arena`. It gets the field's type if it can be of that.
 * Text need not be UTF-8. */
struct datum sql_value_take(sqlite3_value *value, const struct attribute *field,
                            struct arena *arena);

/* Appends a column's type, in words that also tell sql_value_recall the field's. */
void sql_value_declare(const struct attribute *field, GString *sql);
void sql_value_recall(const char *declared, struct attribute *field);

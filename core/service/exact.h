/* Makes a transform's query mean in SQLite what it says. SQLite has no decimals: it would compute
 * with them as floats, and compare the results of functions as text. */
#pragma once

#include "core/service/job.h"

/* The query with ?N for each :name, where N counts the job's parameters from 1. Fails on an unknown
 * one, and on a second statement. The caller frees it. */
char *exact_number_params(const struct job *job, const char *query, struct error *error);

/* Takes the result of that, which SQLite has accepted. `decimals` gets the names that AS gives to
 * decimals, and `decimal_columns` whether any part of the query gives one in each place. The caller
 * frees the result. */
char *exact_rewrite(const struct job *job, const struct stage *stage, const char *sql,
                    GHashTable *decimals, bool *decimal_columns, unsigned column_count);

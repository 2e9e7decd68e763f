/* The bulk format, in which existing rows travel: a line a row, the canonical values separated by
 * tabs, \N for null, and \\ \b \f \n \r \t \v for those characters. Like engines pass it straight
 * through. */
#pragma once

#include "core/model/event.h"

/* Appends a row, which has no absent value, as a line. */
void bulk_put_row(GString *out, struct slice row);

/* Takes one line and appends it as a row. */
void bulk_take_row(struct reader *lines, size_t columns, GString *row);

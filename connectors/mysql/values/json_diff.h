/* The differences that MySQL logs in place of a JSON value with binlog_row_value_options set. */
#pragma once

#include "core/base/bytes.h"

/* Appends what SELECT prints for a binary document once the differences, if any, are applied. False
 * if either is malformed, or if they do not fit each other. */
bool json_print_changed(GString *out, struct slice document, struct slice differences);

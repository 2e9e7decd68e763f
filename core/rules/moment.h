/* Dates and times, from the ways in which SQLite and people write them to canonical text. */
#pragma once

#include "core/base/bytes.h"
#include "core/model/type.h"

/* Appends the text as a value of one of the types from TYPE_DATE to TYPE_INSTANT, or returns false.
 * An instant without a zone is in UTC. Whether the calendar has the day is the target's concern. */
bool moment_put(enum value_type type, struct slice text, GString *out);

/* Values by their meaning, whichever engine or column type has held them. A column here is a
 * projection's, with its extent. Text that is no value of its type equals only itself. */
#pragma once

#include "core/model/event.h"

/* Appends, as row_put does, bytes that are the same for two values if and only if they mean the
 * same. They are good for comparing and hashing, and are no text. */
void normal_put(const struct column *column, struct value value, GString *row);

/* The order of two canonical texts: numbers by value, dates and times by time, and all else by
 * its bytes. */
int normal_compare(const struct column *column, struct slice a, struct slice b);

/* Appends, as row_put does, a value that a target's column of another type has given, as canonical
 * text if it can be: 1 as t, 19.00 as 19, an instant with its zone. It undoes fit_spell. */
void normal_put_canonical(const struct column *column, struct value value, GString *row);

/* Whether render_value can show the text. A target may hold others. */
bool normal_is_value(const struct column *column, struct slice text);

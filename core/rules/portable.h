/* Arrays, money and times with a zone, in forms that every engine has. */
#pragma once

#include "core/model/schema.h"

bool portable_is_needed(const struct column *column);

/* Gives a column that needs it, with its extent, the type of its portable form. */
void portable_retype(struct column *column);

/* Appends a value of the source's column in that form. */
void portable_put(const struct column *column, struct slice text, GString *out);

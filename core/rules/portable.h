/* Arrays, money and times with a zone, in forms that every engine has. */
#pragma once

#include "core/model/schema.h"

enum {
    MONEY_SCALE = 2
};

bool portable_is_needed(const struct column *column);
bool portable_changes_text(const struct column *column);

/* Gives a column that needs it, with its extent, the type of its portable form. */
void portable_retype(struct column *column);

/* Appends a value whose text changes, in that form. */
void portable_put(const struct column *column, struct slice text, GString *out);

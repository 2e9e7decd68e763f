/* The packed form of a DECIMAL, in rows and in JSON. */
#pragma once

#include "core/base/bytes.h"

bool packed_decimal_is_possible(unsigned precision, unsigned scale);

/* Takes one of a possible shape, writes it with all `scale` digits, and returns the text's end.
 * Bytes that are no decimal set the reader's `overrun`. */
char *packed_decimal_write(char *at, struct reader *in, unsigned precision, unsigned scale);

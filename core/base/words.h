/* Reading what people type: numbers, sizes, durations, and names that they nearly got right. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Digits only. */
bool words_to_number(const char *text, uint64_t *number);

/* The same, but one that is too large becomes the largest, and so is out of any range. */
bool words_to_offset(const char *text, uint64_t *offset);

/* `64M`, `10G`, in bytes. */
int words_to_size(const char *text, uint64_t *bytes, struct error *error);

/* `500ms`, `30s`, `10m`, `24h`, `7d`, in microseconds. */
int words_to_duration(const char *text, uint64_t *microseconds, struct error *error);

/* Fails with EINVAL because `word` is no known `noun`; the hint has the nearest of `known`. */
int words_unknown(const char *noun, const char *word, const GPtrArray *known, struct error *error);

/* The word's place among `known`, whatever its case, and with _ or . for any -. Else it fails as
 * words_unknown. */
int words_choose(const char *noun, const char *word, const char *const *known, struct error *error);

/* strcmp, for the keys of a GTree. */
int words_compare(const void *a, const void *b, void *unused);

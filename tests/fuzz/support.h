/* What the fuzzers share. */
#pragma once

#include "core/base/reading.h"
#include "core/engine/source.h"
#include "tests/fuzz/input.h"

/* Each fuzzer defines this. The parts are GBytes, each in memory of just its size. */
void fuzz(unsigned variant, const GPtrArray *parts);

/* Empty if there are fewer. */
struct slice part_at(const GPtrArray *parts, guint place);
/* Up to its first NUL. The caller frees it. */
char *part_text(const GPtrArray *parts, guint place);

/* Makes a finding, which shows the bytes, unless `holds`. */
#define require(holds, bytes) ((holds) ? (void)0 : fail_with(#holds, bytes))
_Noreturn void fail_with(const char *claim, struct slice bytes);

/* Any number of values, in UTF-8. */
bool is_json(struct slice text);
/* A failure must say what it is. */
void check_error(const struct error *error);

/* It is removed at exit. */
const char *scratch_directory(void);

/* The config must be valid. */
struct config *config_of(const struct kind *kind, const char *text);

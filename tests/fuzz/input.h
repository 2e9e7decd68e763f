/* What the fuzzers and the recorder of their seeds agree on. An input is one byte that chooses a
 * variant, and then parts with PART_END after each. Unlike a length, that survives mutations. */
#pragma once

#include "core/tree/kinds.h"

#define PART_END "\n--8<--\n"

/* Sends other files' calls of the function to fake_NAME, which can call real_NAME. The Makefile
 * looks for these lines. */
#define INTERCEPT(name)                                                                            \
    extern __typeof__(name) fake_##name __asm__("__wrap_" #name),                                  \
        real_##name __asm__("__real_" #name)

/* The variants of MySQL's inputs are sets of these. */
enum {
    VARIANT_MARIADB = 1,
    VARIANT_FOLDS_NAMES = 2,
    VARIANT_TOLERANT = 4,
    VARIANT_PARTIAL = 8,
    VARIANT_ANSI_QUOTES = 16,
    VARIANT_NO_BACKSLASHES = 32,
    VARIANT_OTHER_TYPES = 64,
    VARIANT_STRICT = 128,
};

/* The variants of a config. */
static const struct kind *const configured_kinds[] = {&connection_kind, &channel_kind, &group_kind,
                                                      &applier_kind, &service_kind};

/* The variants of Kafka's records. */
static const char *const record_formats[] = {"json", "debezium", "canal"};

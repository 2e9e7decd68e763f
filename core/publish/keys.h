/* The keys of an applier that publishes. */
#pragma once

#include "core/format/encoder.h"

#define PUBLISHING_KEYS                                                                            \
    {"topic", CONFIG_TEXT, .fallback = "{channel}.{schema}.{table}"},                              \
        {"partition_by", CONFIG_CHOICE, .fallback = "key", .choices = "key table none"},           \
        {.name = "partitions"},                                                                    \
        {"compression", CONFIG_CHOICE, .fallback = "lz4", .choices = "none lz4 zstd snappy gzip"}, \
        {"transaction_timeout", CONFIG_DURATION, .fallback = "10m"}, FORMAT_KEYS

/* Refuses the keys that mean nothing on the applier's target, and wrong values of these. */
int publishing_check_keys(const struct config *applier, const struct config *target,
                          struct error *error);

/* `partitions`, or 0 if it is not given. */
int publishing_partitions(const struct config *applier);

/* `topic` with its placeholders filled in. The caller frees it. */
char *publishing_fill_topic(const struct config *applier, const char *namespace, const char *name);

/* Topics as a channel's source. */
#pragma once

#include "core/engine/source.h"

extern const struct source_ops kafka_source_ops;

/* As in struct connector. */
struct history kafka_describe_history(const struct checkpoint *checkpoint);
void kafka_name_place(const struct checkpoint *checkpoint, const char *namespace, GString *trail);
const char *kafka_misses_marks(const struct checkpoint *checkpoint);

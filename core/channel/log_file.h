/* `events` and `history`, of a channel or of one of its tables: seekable, with a true size. */
#pragma once

#include "core/tree/object.h"

#define LOG_FILES                                                                                  \
    {"events", .open = log_file_open, .measure = log_file_measure, .follows = true,                \
     .who = ROLE_READER},                                                                          \
    {                                                                                              \
        "history", .open = log_file_open, .measure = log_file_measure, .who = ROLE_READER          \
    }

struct stream *log_file_open(struct object *object, const struct file_kind *file,
                             const struct opener *opener, struct error *error);
void log_file_measure(struct object *object, struct file_span *extent);

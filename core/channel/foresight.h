/* Renders the stretches of a channel's file that lie before a reader on other cores, while the
 * reader takes what is there. The index says where each stretch begins. */
#pragma once

#include "core/channel/lines.h"

/* NULL on one core, or if enough readers have one: each holds some megabytes. */
struct foresight *foresight_new(struct log *log);
/* Waits for what is being rendered. */
void foresight_free(struct foresight *foresight);

enum {
    STRETCH_SIZE = 4 << 20
};

/* Has stretches rendered from `next` on, or after those that are under way, short of `end`. */
void foresight_plan(struct foresight *foresight, uint64_t next, uint64_t end);

/* If a stretch has the byte at `from`, waits for it, and exchanges it for the stream's window, and
 * the lines that stand at its end for `lines`. Says whether it did. */
bool foresight_take(struct foresight *foresight, uint64_t from, struct stream *stream,
                    struct lines *lines);

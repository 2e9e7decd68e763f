/* For the fuzzers of sources: a channel whose log checks each change, and keeps none. */
#pragma once

#include "tests/fuzz/support.h"

struct channel_stand_in {
    struct source_setup setup;
    struct source_output output;
};

/* With `trusts_values`, the source passes on a server's text unread, so that what is no value of
 * its type is no finding. */
void capture_start(struct channel_stand_in *channel, const char *config, bool trusts_values);
void capture_end(struct channel_stand_in *channel);

/* The row must have a value for each column, and every format must give valid JSON. */
void check_change(const struct change *change);

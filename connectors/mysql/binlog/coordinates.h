/* A place in a server's binlog, and its text: `binlog.000003:1234`. Once a channel has moved to a
 * log with other numbers, its positions end in @2, @3 and so on, so that they keep growing. */
#pragma once

#include "core/model/event.h"

struct coordinates {
    unsigned epoch; /* from 1 */
    char file[256];
    uint64_t offset;
};

bool coordinates_parse(const char *text, struct coordinates *coordinates);
/* Returns `text`. */
char *coordinates_format(const struct coordinates *coordinates, char text[POSITION_SIZE]);

/* By number, since binlog.1000000 follows binlog.999999. */
int coordinates_compare(const struct coordinates *a, const struct coordinates *b);
uint64_t coordinates_file_number(const char *file);

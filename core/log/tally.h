/* A number for each table, such as the bytes of its events file. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Stands for the channel as a whole, where a schema's `table_id` stands for one table. */
enum {
    ALL_TABLES = 0
};

/* A tally is a GArray of these, sorted by table. */
struct tally_item {
    uint64_t table;
    uint64_t count;
};

GArray *tally_new(void);
uint64_t tally_get(const GArray *tally, uint64_t table);
/* The table's count, starting at 0. The pointer lasts until another table is added. */
uint64_t *tally_at(GArray *tally, uint64_t table);
void tally_add_all(GArray *tally, const GArray *other);

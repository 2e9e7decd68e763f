#include "connectors/postgres/read.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int postgres_start_reading(struct target *target, struct error *error)
{
    return error_set(error, ENOSYS, "unfinished");
}
int postgres_read_rows(struct target *target, struct target_table *table, const char *condition,
                       bool locks, int (*take)(void *data, struct slice row, struct error *error),
                       void *data, struct error *error)
{
    return error_set(error, ENOSYS, "unfinished");
}

#include "connectors/sqlite/read.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int lite_start_reading(struct target *target, struct error *error)
{
    return error_set(error, ENOSYS, "unfinished");
}
int lite_read_rows(struct target *target, struct target_table *table, const char *condition,
                   bool locks, int (*take)(void *data, struct slice row, struct error *error),
                   void *data, struct error *error)
{
    return error_set(error, ENOSYS, "unfinished");
}

#include "connectors/sqlite/alter.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int lite_alter(struct target *target, const struct alteration *alteration, struct error *error)
{
    return error_set(error, ENOSYS, "unfinished");
}

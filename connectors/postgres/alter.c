#include "connectors/postgres/alter.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int postgres_alter(struct target *target, const struct alteration *alteration, struct error *error)
{
    return error_set(error, ENOSYS, "unfinished");
}

#include "connectors/mysql/target_alter.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int server_alter(struct target *target, const struct alteration *alteration, struct error *error)
{
    return error_set(error, ENOSYS, "unfinished");
}

#include "connectors/mysql/target_mark.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int server_mark(struct target *target, const char *trail, struct error *error)
{
    return 0;
}
int server_is_place(struct target *target, const char *namespace, const char *place,
                    struct error *error)
{
    return 0;
}

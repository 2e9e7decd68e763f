#include "connectors/postgres/mark.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int postgres_mark(struct target *target, const char *trail, struct error *error)
{
    return 0;
}
int postgres_is_place(struct target *target, const char *namespace, const char *place,
                      struct error *error)
{
    return 0;
}

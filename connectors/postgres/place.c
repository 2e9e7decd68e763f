#include "connectors/postgres/place.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
void postgres_name_place(const struct checkpoint *checkpoint, const char *namespace, GString *trail)
{
}

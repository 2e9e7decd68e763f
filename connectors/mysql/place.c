#include "connectors/mysql/place.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
void server_name_place(const struct checkpoint *checkpoint, const char *namespace, GString *trail)
{
}

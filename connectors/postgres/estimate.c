#include "connectors/postgres/estimate.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
int postgres_estimate_rows(struct task *task, const struct config *connection,
                           const GPtrArray *schemas, uint64_t *rows, struct error *error)
{
    return 0;
}

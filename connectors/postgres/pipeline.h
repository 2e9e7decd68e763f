/* Sending a target's statements with their parameters, and collecting many answers at once. */
#pragma once

#include "connectors/postgres/target.h"

/* How much is sent before the answers are collected. */
enum {
    PIPELINE_DEPTH = 512,
    PIPELINE_BYTES = 1 << 20
};

/* All in binary form, which for text is the text itself. The values are borrowed. */
struct parameters {
    int count;
    const char **values;
    int *lengths;
    int *formats;
};

struct parameters parameters_new(size_t most);
void parameters_add(struct parameters *parameters, struct value value);
void parameters_clear(struct parameters *parameters);

typedef struct parameters parameters_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(parameters_t, parameters_clear)

/* `statement` is the name of a prepared one, or else SQL. It also works outside a pipeline. */
int pipeline_send(struct link *link, const char *statement, bool is_prepared,
                  const struct parameters *parameters, struct error *error);

/* Judges the answer to the statement that was sent for the item with this index. */
typedef int answer_check(struct target *target, const void *items, size_t index, PGresult *result,
                         struct error *error);

/* Reads every answer, and leaves pipeline mode. `done` is the index of the first item that was
 * sent, and is moved past those before the first failure. */
int pipeline_collect(struct target *target, answer_check *check, const void *items, size_t *done,
                     struct error *error);

static inline uint64_t result_affected(PGresult *result)
{
    return g_ascii_strtoull(PQcmdTuples(result), NULL, 10);
}

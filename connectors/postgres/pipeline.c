#include "connectors/postgres/pipeline.h"

struct parameters parameters_new(size_t most)
{
    struct parameters parameters = {0, g_new(const char *, most + 1), g_new(int, most + 1),
                                    g_new(int, most + 1)};

    return parameters;
}

void parameters_add(struct parameters *parameters, struct value value)
{
    parameters->values[parameters->count] = value.kind == VALUE_TEXT ? value.text.data : NULL;
    parameters->lengths[parameters->count] = (int)value.text.length;
    parameters->formats[parameters->count++] = 1;
}

static size_t parameters_size(const struct parameters *parameters)
{
    size_t size = 0;

    for (int i = 0; i < parameters->count; i++)
        size += (size_t)parameters->lengths[i];
    return size;
}

void parameters_clear(struct parameters *parameters)
{
    g_free(parameters->values);
    g_free(parameters->lengths);
    g_free(parameters->formats);
}

int pipeline_send(struct link *link, const char *statement, bool is_prepared,
                  const struct parameters *parameters, struct error *error)
{
    if (link_start_sending(link, parameters_size(parameters), error) != 0)
        return -1;

    bool is_sent =
        is_prepared
            ? PQsendQueryPrepared(link->connection, statement, parameters->count,
                                  parameters->values, parameters->lengths, parameters->formats, 0)
            : PQsendQueryParams(link->connection, statement, parameters->count, NULL,
                                parameters->values, parameters->lengths, parameters->formats, 0);
    return link_stop_sending(link, is_sent, error);
}

int pipeline_collect(struct target *target, answer_check *check, const void *items, size_t *done,
                     struct error *error)
{
    struct link *link = target->link;
    bool has_failed = false;
    struct error lost;

    if (!PQpipelineSync(link->connection))
        return link_fail(link, NULL, error);
    if (link_flush(link, error) != 0)
        return -1;
    for (;;) {
        if (link_await_result(link, &lost) != 0 ||
            (PQstatus(link->connection) == CONNECTION_BAD && link_fail(link, NULL, &lost) != 0)) {
            *error = lost;
            return -1;
        }

        g_autoptr(PGresult) result = PQgetResult(link->connection);
        if (result != NULL && PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            break;
        if (result != NULL && !has_failed) {
            has_failed = check(target, items, *done, result, error) != 0;
            *done += !has_failed;
        }
    }
    if (!PQexitPipelineMode(link->connection))
        return link_fail(link, NULL, error);
    return has_failed ? -1 : 0;
}

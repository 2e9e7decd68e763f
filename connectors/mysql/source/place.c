#include "connectors/mysql/source/place.h"

#include "connectors/mysql/source/progress.h"

#include <inttypes.h>
#include <xxhash.h>

void server_put_place(const char *identity, const char *database, GString *trail)
{
    uint64_t hash =
        XXH3_64bits_withSeed(database, strlen(database), g_ascii_strtoull(identity, NULL, 16));

    g_string_append_printf(trail, "%" PRIx64, hash);
}

void server_name_place(const struct checkpoint *checkpoint, const char *namespace, GString *trail)
{
    g_auto(progress_t) progress;

    progress_parse(checkpoint, &progress);
    server_put_place(progress.identity, namespace, trail);
}

const char *server_misses_marks(const struct checkpoint *checkpoint)
{
    g_auto(progress_t) progress;

    return progress_parse(checkpoint, &progress) && progress.misses_marks
               ? "set apply_position_schema, in every connection to it, to a database that passes "
                 "its binlog's filters, and restart its channel and its appliers"
               : NULL;
}

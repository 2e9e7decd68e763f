#include "connectors/postgres/postgres.h"

#include "connectors/postgres/counter.h"
#include "connectors/postgres/estimate.h"
#include "connectors/postgres/link.h"
#include "connectors/postgres/measure.h"
#include "connectors/postgres/peer.h"
#include "connectors/postgres/place.h"
#include "connectors/postgres/query.h"
#include "connectors/postgres/resume.h"
#include "connectors/postgres/snapshot.h"
#include "connectors/postgres/source.h"
#include "connectors/postgres/target.h"
#include "core/model/standard.h"

static int test(struct task *task, const struct config *connection, struct error *error)
{
    g_autoptr(link_t) link = link_open(task, connection, LINK_SQL, error);

    return link != NULL ? 0 : -1;
}

static bool is_position(const char *text)
{
    return g_regex_match_simple("^[0-9a-f]{1,8}/[0-9a-f]{1,8}$", text, G_REGEX_CASELESS, 0);
}

static int compare_positions(const char *a, const char *b)
{
    uint64_t one = lsn_parse(a);
    uint64_t other = lsn_parse(b);

    return (one > other) - (one < other);
}

/* The standard types have its names, but may have more values, such as text with a NUL. So they
 * count only where an extent would say too little. */
static bool knows_type(const struct schema *schema, const struct column *column)
{
    static const char built_in[] = "^([a-z0-9]+|double precision|(character|bit) varying)"
                                   "(\\(\\d+(,-?\\d+)?\\))?( with(out)? time zone)?(\\[])?\\z";
    bool is_own = schema_is_standard(schema)
                      ? column->array_delimiter != 0 || column->type == TYPE_TIME_TZ ||
                            standard_type_of(column).kind == STANDARD_INTERVAL
                      : strcmp(schema->dialect, DIALECT) == 0;

    for (guint i = 0; is_own && i < schema->custom_types->len; i++)
        is_own =
            !g_str_has_prefix(column->type_name,
                              g_array_index(schema->custom_types, struct custom_type, i).type_name);
    return is_own && g_regex_match_simple(built_in, column->type_name, 0, 0);
}

const struct connector postgres_connector = {
    .schemes = (const char *const[]){DIALECT, "postgres", NULL},
    .url_form = DIALECT "://user@host:port/database",
    .check_settings = link_check_settings,
    .test = test,
    .knows_type = knows_type,
    .measure_column = measure_postgres_column,
    .is_position = is_position,
    .compare_positions = compare_positions,
    .estimate_rows = postgres_estimate_rows,
    .name_place = postgres_name_place,
    .misses_marks = postgres_misses_marks,
    .peer = &postgres_peer_ops,
    .source = &postgres_source_ops,
    .snapshot = &postgres_snapshot_ops,
    .target = &postgres_target_ops,
    .query = &postgres_query_ops,
    .counters = &postgres_counter_ops,
};

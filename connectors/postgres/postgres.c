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

const struct connector postgres_connector = {
    .schemes = (const char *const[]){DIALECT, "postgres", NULL},
    .url_form = DIALECT "://user@host:port/database",
    .check_settings = link_check_settings,
    .test = test,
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

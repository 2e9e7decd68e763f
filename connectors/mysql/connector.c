#include "connectors/mysql/connector.h"

#include "connectors/mysql/client.h"
#include "connectors/mysql/counter.h"
#include "connectors/mysql/field.h"
#include "connectors/mysql/peer.h"
#include "connectors/mysql/query/query.h"
#include "connectors/mysql/source/estimate.h"
#include "connectors/mysql/source/place.h"
#include "connectors/mysql/source/progress.h"
#include "connectors/mysql/source/snapshot.h"
#include "connectors/mysql/source/source.h"
#include "connectors/mysql/target/target.h"

static int test(struct task *task, const struct config *connection, struct error *error)
{
    g_autoptr(client_t) client = client_open(task, connection, CLIENT_BRIEF, error);

    return client != NULL ? 0 : -1;
}

static bool is_position(const char *text)
{
    struct coordinates coordinates;

    return coordinates_parse(text, &coordinates);
}

static int compare_positions(const char *a, const char *b)
{
    struct coordinates one;
    struct coordinates other;

    coordinates_parse(a, &one);
    coordinates_parse(b, &other);
    return coordinates_compare(&one, &other);
}

static bool share_history(const char *a, const char *b)
{
    struct coordinates one;
    struct coordinates other;

    return coordinates_parse(a, &one) && coordinates_parse(b, &other) && one.epoch == other.epoch;
}

static void show_checkpoint(const struct checkpoint *checkpoint, GString *status)
{
    g_auto(progress_t) progress;

    if (!progress_parse(checkpoint, &progress) || !progress.has_gtids ||
        gtids_are_empty(progress.gtids))
        return;
    gtids_format(progress.gtids, g_string_append(status, "gtids "));
    g_string_append_c(status, '\n');
}

const struct connector mysql_connector = {
    .schemes = (const char *const[]){MYSQL_DIALECT, "mariadb", NULL},
    .url_form = MYSQL_DIALECT "://user@host:port/database",
    .check_settings = client_check_settings,
    .test = test,
    .sole_namespace = client_database,
    .target = &mysql_target_ops,
    .query = &server_query_ops,
    .counters = &server_counter_ops,
    .knows_type = field_knows_type,
    .measure_column = field_measure_column,
    .is_position = is_position,
    .compare_positions = compare_positions,
    .share_history = share_history,
    .show_checkpoint = show_checkpoint,
    .estimate_rows = server_estimate_rows,
    .name_place = server_name_place,
    .misses_marks = server_misses_marks,
    .peer = &mysql_peer_ops,
    .source = &mysql_source_ops,
    .snapshot = &mysql_snapshot_ops,
};

#include "connectors/postgres/witness.h"

#include "connectors/postgres/resume.h"

#include <inttypes.h>

/* In `once_captured`, before a root's oid and `until`. It outlasts a restart; the rows do not. */
#define WATCH_PREFIX "watched "
#define SQLSTATE_CANCELLED "57014"
/* It waits for a lock for less time than the application takes to see a deadlock. */
#define IMPATIENT_SQL "SET LOCAL lock_timeout = '500ms'; SET LOCAL statement_timeout = '5s';"

struct witness {
    uint32_t leaf;
    uint32_t since; /* the transaction that has made its storage, if any has */
    unsigned count; /* of rows like it that the stream has left there; 0 if it proves nothing */
};

/* A row's identity is its key, or else all of it. */
struct watch {
    uint32_t root;
    struct schema *schema; /* of the identities; NULL before the first change */

    /* Of the open transaction. */
    GHashTable *witnesses; /* identity -> struct witness */
    GHashTable *leaves;    /* those that have had their first change */
    bool is_truncated;
    bool is_in_doubt;

    /* Of earlier ones. */
    GHashTable *awaited; /* the identities that no insert may bring... */
    bool awaits_any;
    uint64_t until; /* ...in a transaction that commits before this; or 0 */
};

static GString *copy_identity(const GString *identity)
{
    return g_string_new_len(identity->str, (gssize)identity->len);
}

static void free_identity(void *identity)
{
    g_string_free(identity, TRUE);
}

static GHashTable *new_by_identity(void)
{
    return g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal,
                                 free_identity, g_free);
}

static void free_watch(void *data)
{
    struct watch *watch = data;

    schema_unref(watch->schema);
    g_hash_table_unref(watch->witnesses);
    g_hash_table_unref(watch->leaves);
    g_hash_table_unref(watch->awaited);
    g_free(watch);
}

static struct watch *watch_of(struct witnesses *witnesses, uint32_t root)
{
    struct watch *watch = g_hash_table_lookup(witnesses->roots, GUINT_TO_POINTER(root));

    if (watch != NULL)
        return watch;
    watch = g_new(struct watch, 1);
    *watch = (struct watch){root, .witnesses = new_by_identity(),
                            .leaves = g_hash_table_new(NULL, NULL), .awaited = new_by_identity()};
    g_hash_table_insert(witnesses->roots, GUINT_TO_POINTER(root), watch);
    return watch;
}

static char *catalog_key(const struct watch *watch)
{
    return g_strdup_printf(WATCH_PREFIX "%u %" PRIu64, watch->root, watch->until);
}

/* With 0, nothing is awaited any more. */
static void await_until(struct catalog *catalog, struct watch *watch, uint64_t until)
{
    g_autofree char *key = catalog_key(watch);

    catalog->is_changed |= g_hash_table_remove(catalog->once_captured, key);
    watch->until = until;
    if (until != 0) {
        catalog->is_changed |= g_hash_table_add(catalog->once_captured, catalog_key(watch));
    } else {
        g_hash_table_remove_all(watch->awaited);
        watch->awaits_any = false;
    }
}

void witnesses_init(struct witnesses *witnesses, struct tracker *tracker)
{
    GHashTableIter each;
    char *key;

    *witnesses = (struct witnesses){tracker, g_hash_table_new_full(NULL, NULL, NULL, free_watch),
                                    g_string_new(NULL), g_string_new(NULL)};
    g_hash_table_iter_init(&each, tracker->output.catalog->once_captured);
    while (g_hash_table_iter_next(&each, (void **)&key, NULL)) {
        if (!g_str_has_prefix(key, WATCH_PREFIX))
            continue;

        struct watch *watch =
            watch_of(witnesses, (uint32_t)g_ascii_strtoull(key + strlen(WATCH_PREFIX), &key, 10));
        watch->until = g_ascii_strtoull(key, NULL, 10);
        watch->awaits_any = true;
    }
}

void witnesses_clear(struct witnesses *witnesses)
{
    g_hash_table_unref(witnesses->roots);
    g_string_free(witnesses->before, TRUE);
    g_string_free(witnesses->after, TRUE);
}

/* The witnesses of this transaction stay, since a partition that is emptied in place may not be
 * announced again. */
void witnesses_take_truncation(struct witnesses *witnesses, uint32_t root)
{
    struct watch *watch = watch_of(witnesses, root);

    watch->is_truncated = true;
    g_hash_table_remove_all(watch->leaves);
    await_until(witnesses->tracker->output.catalog, watch, 0);
}

static bool identifies(const struct schema *schema, guint place)
{
    return !schema->has_key || schema_column(schema, place)->key_rank > 0;
}

static void identify(const struct schema *schema, struct slice row, GString *identity)
{
    struct reader values = reader_of(row);

    g_string_truncate(identity, 0);
    for (guint i = 0; row.data != NULL && i < schema->columns->len; i++) {
        struct value value = row_next(&values);
        if (identifies(schema, i))
            row_put(identity, value);
    }
}

/* The caller frees it. */
static char *identifying_columns(const struct schema *schema)
{
    GString *columns = g_string_new(NULL);

    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        if (identifies(schema, i))
            g_string_append_printf(columns, "%s\t%s\n", column->name, column->type_name);
    }
    return g_string_free(columns, FALSE);
}

static void take_schema(struct watch *watch, const struct schema *schema)
{
    g_autofree char *before = identifying_columns(watch->schema != NULL ? watch->schema : schema);
    g_autofree char *after = identifying_columns(schema);

    if (strcmp(before, after) != 0) {
        watch->is_in_doubt |= g_hash_table_size(watch->witnesses) > 0;
        watch->awaits_any |= watch->until != 0;
    }
    schema_unref(watch->schema);
    watch->schema = schema_ref((struct schema *)schema);
}

/* Returns the transaction that has made the partition's storage if it may be the open one, or 0. A
 * subtransaction's id is later than its parent's, and the stream does not tell it. */
static uint32_t maker_of(const struct witnesses *witnesses, uint32_t root, struct partition leaf)
{
    const struct watch *watch = g_hash_table_lookup(witnesses->roots, GUINT_TO_POINTER(root));
    uint32_t xid = witnesses->tracker->xid;

    if (watch != NULL && watch->is_truncated)
        return xid;
    return (int32_t)(leaf.since - xid) >= 0 ? leaf.since : 0;
}

static void add_witness(struct watch *watch, const GString *identity, struct witness witness)
{
    watch->is_in_doubt |= !g_hash_table_insert(watch->witnesses, copy_identity(identity),
                                               g_memdup2(&witness, sizeof witness));
}

/* A row that is updated stays in its partition, so the last one of a kind hands its role on. */
static void take_identities(struct watch *watch, const GString *before, const GString *after)
{
    struct witness *left = g_hash_table_lookup(watch->witnesses, before);
    struct witness *joined = g_hash_table_lookup(watch->witnesses, after);

    watch->is_in_doubt |=
        after->len > 0 && (watch->awaits_any || g_hash_table_contains(watch->awaited, after));
    if (joined != NULL && joined->count > 0)
        joined->count++;
    if (left == NULL || left->count == 0 || --left->count > 0 || after->len == 0)
        return;
    add_witness(watch, after, (struct witness){left->leaf, left->since, 1});
    g_hash_table_remove(watch->witnesses, before);
}

void witnesses_take_change(struct witnesses *witnesses, uint32_t root, struct partition leaf,
                           const struct change *change)
{
    uint32_t since = leaf.oid != 0 ? maker_of(witnesses, root, leaf) : 0;
    struct watch *watch = since != 0
                              ? watch_of(witnesses, root)
                              : g_hash_table_lookup(witnesses->roots, GUINT_TO_POINTER(root));

    if (watch == NULL)
        return;

    bool is_first = since != 0 && g_hash_table_add(watch->leaves, GUINT_TO_POINTER(leaf.oid));
    if (watch->schema != change->schema)
        take_schema(watch, change->schema);
    if ((change->op == OP_UPDATE && change->before.data == NULL) ||
        (!is_first && watch->until == 0 && g_hash_table_size(watch->witnesses) == 0))
        return;
    identify(change->schema, change->before, witnesses->before);
    identify(change->schema, change->after, witnesses->after);
    if (!g_string_equal(witnesses->before, witnesses->after))
        take_identities(watch, witnesses->before, witnesses->after);
    if (is_first && change->op == OP_INSERT)
        add_witness(watch, witnesses->after, (struct witness){leaf.oid, since, 1});
}

/* Texts are compared, since a type may have no equality. The caller frees it. */
static char *condition_for(const struct link *sql, const struct schema *schema,
                           const GString *identity)
{
    GString *condition = g_string_new(NULL);
    struct reader values = reader_of(slice_of(identity));

    for (guint i = 0; i < schema->columns->len; i++) {
        if (!identifies(schema, i))
            continue;

        struct value value = row_next(&values);
        g_autofree char *name = link_identifier(sql, schema_column(schema, i)->name);
        g_string_append_printf(condition, " AND num_nulls(%s) = %d", name,
                               value.kind != VALUE_TEXT);
        if (value.kind != VALUE_TEXT)
            continue;

        g_autofree char *hash = g_compute_checksum_for_data(
            G_CHECKSUM_SHA256, (const guchar *)value.text.data, value.text.length);
        g_string_append_printf(condition, " AND sha256(convert_to(concat(%s), 'UTF8')) = '\\x%s'",
                               name, hash);
    }
    return g_string_free(condition, FALSE);
}

/* Returns 1 if the source has merely not answered; or -1. */
static int doubt_after(const struct link *sql, const struct error *error)
{
    return error->class != ERROR_FATAL || link_failed_with(sql, SQLSTATE_CANCELLED) ? 1 : -1;
}

/* The scan starts where a first row is, and ends at it. Returns 1 if the witness may be gone; 0; or
 * -1. */
static int examine(struct tracker *tracker, struct watch *watch, const GString *identity,
                   const struct witness *witness, struct error *error)
{
    struct link *sql = tracker->sql;
    g_autoptr(PGresult) place =
        link_query(sql, error,
                   "SELECT age('%u'::xid) < 0, (SELECT CASE WHEN has_table_privilege(oid, 'SELECT')"
                   " AND has_schema_privilege(relnamespace, 'USAGE') THEN oid ELSE %u END::regclass"
                   " FROM pg_class WHERE oid = %u)",
                   witness->since, watch->root, witness->leaf);

    if (place == NULL)
        return doubt_after(sql, error);
    /* An id from the future is that of a partition so old that ids have wrapped around. */
    if (result_is_true(place, 0, 0))
        return 0;
    if (witness->count == 0 || PQgetisnull(place, 0, 1))
        return 1;

    g_autofree char *condition = condition_for(sql, watch->schema, identity);
    g_autoptr(PGresult) found = link_query(
        sql, error,
        IMPATIENT_SQL
        " SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0;"
        " SELECT count(*), bool_and(writer = '%u'), pg_current_wal_insert_lsn()"
        " FROM (SELECT xmin FROM %s WHERE tableoid = %u%s LIMIT %u) alike (writer)",
        tracker->xid, PQgetvalue(place, 0, 1), witness->leaf, condition, witness->count);
    if (found == NULL)
        return doubt_after(sql, error);
    if (result_number(found, 0, 0) < witness->count)
        return 1;
    if (!result_is_true(found, 0, 1)) {
        g_hash_table_insert(watch->awaited, copy_identity(identity), NULL);
        await_until(tracker->output.catalog, watch, lsn_parse(PQgetvalue(found, 0, 2)));
    }
    return 0;
}

/* A transaction that truncates a table may go on to fill it while it is unlogged. The stream then
 * has no row, and the table starts with one of that transaction. Returns 1 if it may; 0; or -1. */
static int examine_emptied(struct tracker *tracker, uint32_t oid, struct error *error)
{
    const struct catalog_entry *entry = tracker_entry(tracker, oid);
    g_autoptr(shape_t) shape = tracker->has_notes ? NULL : shape_parse(entry->memo);

    if (shape == NULL || !shape->is_unlisted || shape->is_partitioned)
        return 0;
    if (tracker_await_settled(tracker, error) != 0)
        return -1;

    g_autofree char *table = link_table_name(tracker->sql, shape->namespace, shape->name);
    g_autoptr(PGresult) found =
        link_query(tracker->sql, error,
                   IMPATIENT_SQL " SELECT FROM ONLY %s WHERE ctid = '(0,1)' AND xmin = '%u'", table,
                   tracker->xid);
    return found != NULL ? PQntuples(found) > 0 : doubt_after(tracker->sql, error);
}

static int check(struct tracker *tracker, struct watch *watch, struct error *error)
{
    const struct catalog_entry *entry = tracker_entry(tracker, watch->root);
    bool is_captured = entry != NULL && entry->is_captured;
    int doubt = is_captured && watch->is_in_doubt;
    const struct witness *witness;
    const GString *identity;
    GHashTableIter each;

    if (is_captured && g_hash_table_size(watch->witnesses) > 0 &&
        tracker_await_settled(tracker, error) != 0)
        return -1;
    if (is_captured && doubt == 0 && watch->is_truncated && watch->schema == NULL)
        doubt = examine_emptied(tracker, watch->root, error);
    g_hash_table_iter_init(&each, watch->witnesses);
    while (is_captured && doubt == 0 && watch->schema != NULL &&
           g_hash_table_iter_next(&each, (void **)&identity, (void **)&witness))
        doubt = examine(tracker, watch, identity, witness, error);
    if (doubt < 0 || (doubt > 0 && tracker_put_gap(tracker, entry->schema, error) != 0))
        return -1;
    if (doubt > 0)
        await_until(tracker->output.catalog, watch, 0);
    g_hash_table_remove_all(watch->witnesses);
    g_hash_table_remove_all(watch->leaves);
    watch->is_truncated = watch->is_in_doubt = false;
    return 0;
}

int witnesses_check(struct witnesses *witnesses, struct error *error)
{
    struct watch *watch;
    GHashTableIter each;

    g_hash_table_iter_init(&each, witnesses->roots);
    while (g_hash_table_iter_next(&each, NULL, (void **)&watch)) {
        log_suspend_trail(witnesses->tracker->output.log, true);

        int result = check(witnesses->tracker, watch, error);
        log_suspend_trail(witnesses->tracker->output.log, false);
        if (result != 0)
            return -1;
        if (watch->until == 0)
            g_hash_table_iter_remove(&each);
    }
    return 0;
}

void witnesses_begin(struct witnesses *witnesses, uint64_t commit)
{
    struct watch *watch;
    GHashTableIter each;

    g_hash_table_iter_init(&each, witnesses->roots);
    while (g_hash_table_iter_next(&each, NULL, (void **)&watch)) {
        if (commit >= watch->until)
            await_until(witnesses->tracker->output.catalog, watch, 0);
    }
}

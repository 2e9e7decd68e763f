#include "connectors/postgres/tracker.h"

#include "connectors/postgres/unseen.h"

enum {
    KEY_SIZE = 12
};

static const char *key_of(uint32_t oid, char key[KEY_SIZE])
{
    g_snprintf(key, KEY_SIZE, "%u", oid);
    return key;
}

static void free_sighting(void *data)
{
    struct sighting *sighting = data;

    g_free((char *)sighting->shape);
    g_free(sighting);
}

void tracker_init(struct tracker *tracker, struct link *sql, const struct source_setup *setup,
                  struct source_output output)
{
    *tracker = (struct tracker){
        .sql = sql,
        .setup = setup,
        .output = output,
        .types = types_new(sql),
        .pending = g_hash_table_new_full(NULL, NULL, NULL, free_sighting),
        .truncated = g_hash_table_new(NULL, NULL),
        .unsettled = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .dropped = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .wants_scan = true,
    };
}

void tracker_clear(struct tracker *tracker)
{
    g_clear_pointer(&tracker->types, types_free);
    g_clear_pointer(&tracker->pending, g_hash_table_unref);
    g_clear_pointer(&tracker->truncated, g_hash_table_unref);
    g_clear_pointer(&tracker->unsettled, g_array_unref);
    g_clear_pointer(&tracker->dropped, g_array_unref);
}

const struct catalog_entry *tracker_entry(const struct tracker *tracker, uint32_t oid)
{
    char key[KEY_SIZE];

    return catalog_get(tracker->output.catalog, key_of(oid, key));
}

static void put_entry(struct tracker *tracker, uint32_t oid, struct schema *schema,
                      const char *memo, bool is_captured)
{
    char key[KEY_SIZE];

    catalog_put(tracker->output.catalog, key_of(oid, key),
                &(struct catalog_entry){schema, (char *)memo, is_captured});
}

int tracker_put_gap(struct tracker *tracker, const struct schema *schema, struct error *error)
{
    return log_append(tracker->output.log, &(struct change){.op = OP_GAP, .schema = schema}, error);
}

static int put_ddl(struct tracker *tracker, const struct schema *schema, const char *sql,
                   struct error *error)
{
    struct change change = {.op = OP_DDL, .schema = schema};

    if (sql != NULL && *sql != '\0')
        change.sql = (struct slice){sql, strlen(sql)};
    return log_append(tracker->output.log, &change, error);
}

static int put_ddl_without_columns(struct tracker *tracker, const char *namespace, const char *name,
                                   const char *sql, struct error *error)
{
    g_autoptr(schema_ref_t) schema = schema_seal(schema_new(DIALECT, namespace, name));

    return put_ddl(tracker, schema, sql, error);
}

static bool is_captured(const struct tracker *tracker, const struct shape *shape)
{
    return *shape->membership != '\0' &&
           selection_has(tracker->setup->tables, shape->namespace, shape->name);
}

/* Whether a reader of events could tell them apart. */
static bool look_alike(const struct schema *a, const struct schema *b)
{
    if (strcmp(a->identity, b->identity) != 0 || a->columns->len != b->columns->len)
        return false;
    for (guint i = 0; i < a->columns->len; i++) {
        const struct column *one = schema_column(a, i);
        const struct column *other = schema_column(b, i);
        if (strcmp(one->name, other->name) != 0 || strcmp(one->type_name, other->type_name) != 0 ||
            one->not_null != other->not_null || (one->key_rank > 0) != (other->key_rank > 0))
            return false;
    }
    return true;
}

static int take_drop(struct tracker *tracker, const struct sighting *sighting, struct error *error)
{
    const struct catalog_entry *entry = tracker_entry(tracker, sighting->oid);
    char key[KEY_SIZE];

    if (sighting->oid == 0)
        return put_ddl_without_columns(tracker, "", "", sighting->sql, error);
    g_array_append_val(tracker->dropped, sighting->oid);
    if (entry == NULL)
        return 0;
    if (put_ddl_without_columns(tracker, entry->schema->namespace, entry->schema->name,
                                sighting->sql, error) != 0)
        return -1;
    g_hash_table_remove(tracker->truncated, GUINT_TO_POINTER(sighting->oid));
    catalog_remove(tracker->output.catalog, key_of(sighting->oid, key));
    return 0;
}

static struct schema *schema_of(struct tracker *tracker, const struct shape *shape,
                                struct error *error)
{
    if (shape != NULL)
        return types_make_schema(tracker->types, shape->namespace, shape->name, shape->columns,
                                 error);
    error_set(error, EPROTO, "the source's catalog gave a description that cannot be read");
    return NULL;
}

/* A renamed table is gone under its old name, unless another has that by now. */
static int put_departure(struct tracker *tracker, const struct catalog_entry *entry,
                         const char *sql, struct error *error)
{
    g_autoptr(GList) entries = g_hash_table_get_values(tracker->output.catalog->entries);

    for (GList *each = entries; each != NULL; each = each->next) {
        const struct catalog_entry *other = each->data;
        if (other != entry && strcmp(other->schema->identity, entry->schema->identity) == 0)
            return 0;
    }
    return put_ddl_without_columns(tracker, entry->schema->namespace, entry->schema->name, sql,
                                   error);
}

/* What to remember of a sighting that may be from later than the rows. Where they differ, the next
 * survey must find news although the catalog has not changed. The caller frees it. */
static char *memo_of(const char *shape, const struct schema *shown, const struct schema *sighted)
{
    return g_strconcat(shape, look_alike(shown, sighted) ? "" : " ", NULL);
}

/* `shown`, if not NULL, is what the stream's rows have now, where the sighting is from later. */
static int take(struct tracker *tracker, const struct sighting *sighting, struct schema *shown,
                struct error *error)
{
    if (*sighting->shape == '\0')
        return take_drop(tracker, sighting, error);

    const struct catalog_entry *entry = tracker_entry(tracker, sighting->oid);
    g_autoptr(shape_t) shape = shape_parse(sighting->shape);
    g_autoptr(schema_ref_t) sighted = schema_of(tracker, shape, error);
    if (sighted == NULL)
        return -1;

    struct schema *schema = shown != NULL ? shown : sighted;
    bool captured = is_captured(tracker, shape);
    int gap = captured ? unseen_changes(tracker, sighting, shape, error) : 0;
    if (gap == 0 && captured && entry != NULL && shown != NULL)
        gap = unseen_renames(entry->schema, shown, sighted);
    if (gap == 0 && captured && shown != NULL)
        gap = unseen_truncations(entry, shape);

    /* It has borrowed a name, whose owner gets these rows, and will come back as a stranger. */
    bool has_borrowed = gap == 0 && captured && strcmp(schema->identity, sighted->identity) != 0;
    g_autofree char *memo = has_borrowed ? g_strdup("") : memo_of(sighting->shape, schema, sighted);

    bool is_renamed = entry == NULL || strcmp(entry->schema->identity, schema->identity) != 0;
    bool has_new_types = captured && entry != NULL && !schema_has_same_types(entry->schema, schema);
    /* A partition's columns change with its parent's, which has its own event. */
    bool is_news = sighting->is_subject || is_renamed ||
                   (!look_alike(entry->schema, schema) && (captured || !shape->is_partition)) ||
                   has_new_types;
    if (gap < 0 ||
        (is_renamed && entry != NULL && entry->is_captured &&
         put_departure(tracker, entry, sighting->sql, error) != 0) ||
        (is_news && put_ddl(tracker, schema, sighting->sql, error) != 0) ||
        ((gap > 0 || has_borrowed) &&
         tracker_put_gap(tracker, gap > 0 ? sighted : schema, error) != 0))
        return -1;
    tracker->types_version += has_new_types;
    put_entry(tracker, sighting->oid, schema, memo, captured);
    return 0;
}

static void unsettle(struct tracker *tracker)
{
    const GArray *xids = tracker->unsettled;

    if (xids->len == 0 || g_array_index(xids, uint32_t, xids->len - 1) != tracker->xid)
        g_array_append_val(tracker->unsettled, tracker->xid);
}

int tracker_is_settled(struct tracker *tracker, struct error *error)
{
    g_autoptr(GString) xids = g_string_new("0");

    if (tracker->unsettled->len == 0)
        return 1;
    for (guint i = 0; i < tracker->unsettled->len; i++)
        g_string_append_printf(xids, ",%u", g_array_index(tracker->unsettled, uint32_t, i));

    g_autoptr(PGresult) open = link_query(tracker->sql, error,
                                          "SELECT transactionid FROM pg_locks WHERE transactionid "
                                          "= ANY ('{%s}') AND mode = 'ExclusiveLock' AND granted",
                                          xids->str);
    if (open == NULL)
        return -1;
    g_array_set_size(tracker->unsettled, (guint)PQntuples(open));
    for (int row = 0; row < PQntuples(open); row++)
        g_array_index(tracker->unsettled, uint32_t, row) = (uint32_t)result_number(open, row, 0);
    return PQntuples(open) == 0;
}

int tracker_await_settled(struct tracker *tracker, struct error *error)
{
    enum {
        TRIES = 500,
        PAUSE_MS = 10
    };
    int is_settled = 0;

    unsettle(tracker);
    for (int try = 0; try < TRIES && (is_settled = tracker_is_settled(tracker, error)) == 0;
         try++) {
        if (task_wait(tracker->sql->task, -1, 0, PAUSE_MS, error) < 0)
            return -1;
    }
    return is_settled < 0 ? -1 : 0;
}

static void outdate_pending(struct tracker *tracker, uint32_t oid)
{
    unsettle(tracker);
    g_hash_table_remove(tracker->pending, GUINT_TO_POINTER(oid));
    tracker->wants_scan = true;
}

int tracker_take(struct tracker *tracker, const struct sighting *sighting, struct error *error)
{
    outdate_pending(tracker, sighting->oid);
    types_forget(tracker->types);
    /* Its columns may have types that the same transaction has made. */
    if (*sighting->shape != '\0' && tracker_await_settled(tracker, error) != 0)
        return -1;
    return take(tracker, sighting, NULL, error);
}

void tracker_take_truncation(struct tracker *tracker, uint32_t oid)
{
    outdate_pending(tracker, oid);
    g_hash_table_insert(tracker->truncated, GUINT_TO_POINTER(oid), GUINT_TO_POINTER(tracker->xid));
}

/* It may get its name back before any survey sees it without. */
void tracker_take_dropped_change(struct tracker *tracker, uint32_t oid)
{
    const struct catalog_entry *entry = tracker_entry(tracker, oid);

    if (entry != NULL && entry->is_captured) {
        put_entry(tracker, oid, entry->schema, "", false);
        outdate_pending(tracker, oid);
    }
}

/* The table's shape as it is now, which is empty if it is gone. The caller frees it. */
static char *fetch_shape(struct tracker *tracker, uint32_t oid, struct error *error)
{
    g_autofree char *condition = g_strdup_printf("c.oid = %u", oid);
    g_autofree char *query = shape_query(tracker->sql, tracker->setup, condition);
    g_autoptr(PGresult) now = tracker_await_settled(tracker, error) == 0
                                  ? link_query(tracker->sql, error, "%s", query)
                                  : NULL;

    if (now == NULL)
        return NULL;
    return g_strdup(PQntuples(now) > 0 ? PQgetvalue(now, 0, SHAPE_TEXT) : "");
}

/* A partition can come and go between two surveys, and take rows that are in the log with it. */
int tracker_take_partition(struct tracker *tracker, uint32_t root, struct partition *leaf,
                           struct error *error)
{
    const struct catalog_entry *entry = tracker_entry(tracker, root);
    g_autoptr(shape_t) known = entry != NULL ? shape_parse(entry->memo) : NULL;

    leaf->since = known != NULL ? shape_leaf_since(known, leaf->oid) : 0;
    if (known == NULL || leaf->since != 0)
        return 0;

    g_autoptr(schema_ref_t) shown = schema_ref(entry->schema);
    g_autofree char *text = fetch_shape(tracker, root, error);
    g_autoptr(shape_t) now = text != NULL ? shape_parse(text) : NULL;
    if (text == NULL)
        return -1;
    outdate_pending(tracker, root);
    if (now != NULL && take(tracker, &(struct sighting){root, .shape = text}, shown, error) != 0)
        return -1;
    leaf->since = now != NULL ? shape_leaf_since(now, leaf->oid) : 0;
    return now != NULL && shape_has_leaf_since_birth(now, leaf->oid)
               ? 0
               : tracker_put_gap(tracker, shown, error);
}

void tracker_defer(struct tracker *tracker, const struct sighting *sighting)
{
    const struct catalog_entry *entry = tracker_entry(tracker, sighting->oid);
    struct sighting kept = {sighting->oid, NULL, .rows = sighting->rows};

    if (entry != NULL && strcmp(entry->memo, sighting->shape) == 0) {
        bool is_chosen =
            selection_has(tracker->setup->tables, entry->schema->namespace, entry->schema->name);
        g_autoptr(shape_t) shape =
            is_chosen != entry->is_captured ? shape_parse(entry->memo) : NULL;
        if (*entry->memo != '\0' &&
            (shape == NULL || is_captured(tracker, shape) == entry->is_captured))
            return;
    }
    /* What was learnt when the table was added holds for as long as its shape does. */
    const struct sighting *earlier =
        g_hash_table_lookup(tracker->pending, GUINT_TO_POINTER(kept.oid));
    if (earlier != NULL && kept.rows == ROWS_UNKNOWN &&
        strcmp(earlier->shape, sighting->shape) == 0)
        return;
    kept.shape = g_strdup(sighting->shape);
    g_hash_table_insert(tracker->pending, GUINT_TO_POINTER(kept.oid),
                        g_memdup2(&kept, sizeof kept));
}

/* Drops come first, since a new table may have taken the name. */
static int compare_sightings(const void *a, const void *b)
{
    const struct sighting *one = a;
    const struct sighting *other = b;
    int by_kind = (*one->shape != '\0') - (*other->shape != '\0');

    return by_kind != 0 ? by_kind : (one->oid > other->oid) - (one->oid < other->oid);
}

/* All of them, or only the drop of a table that had this identity. */
static int take_pending(struct tracker *tracker, const char *dropped, struct error *error)
{
    g_autoptr(GList) sightings =
        g_list_sort(g_hash_table_get_values(tracker->pending), compare_sightings);

    for (GList *each = sightings; each != NULL; each = each->next) {
        const struct sighting *sighting = each->data;
        const struct catalog_entry *entry = dropped ? tracker_entry(tracker, sighting->oid) : NULL;
        if (dropped != NULL && *sighting->shape != '\0')
            break;
        if (dropped != NULL && (entry == NULL || strcmp(entry->schema->identity, dropped) != 0))
            continue;
        if (take(tracker, sighting, NULL, error) != 0)
            return -1;
        g_hash_table_remove(tracker->pending, GUINT_TO_POINTER(sighting->oid));
    }
    return 0;
}

int tracker_take_pending(struct tracker *tracker, struct error *error)
{
    return take_pending(tracker, NULL, error);
}

int tracker_start_over(struct tracker *tracker, const PGresult *shapes, bool after_gap,
                       struct error *error)
{
    g_autoptr(GPtrArray) former = catalog_captured(tracker->output.catalog);
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    catalog_remove_all(tracker->output.catalog);
    for (int row = 0; row < PQntuples(shapes); row++) {
        g_autoptr(shape_t) shape = shape_parse(PQgetvalue(shapes, row, SHAPE_TEXT));
        g_autoptr(schema_ref_t) schema = schema_of(tracker, shape, error);
        if (schema == NULL || (after_gap && is_captured(tracker, shape) &&
                               tracker_put_gap(tracker, schema, error) != 0))
            return -1;
        put_entry(tracker, (uint32_t)result_number(shapes, row, SHAPE_OID), schema, shape->text,
                  is_captured(tracker, shape));
        g_hash_table_add(present, g_strdup(schema->identity));
    }
    for (guint i = 0; after_gap && i < former->len; i++) {
        const struct schema *gone = former->pdata[i];
        if (!g_hash_table_contains(present, gone->identity) &&
            put_ddl_without_columns(tracker, gone->namespace, gone->name, NULL, error) != 0)
            return -1;
    }
    return 0;
}

/* The rows are those of a table that the catalog does not have so, and that has been dropped. */
static int take_bygone(struct tracker *tracker, uint32_t oid, struct schema *schema,
                       struct error *error)
{
    if (put_ddl(tracker, schema, NULL, error) != 0 || tracker_put_gap(tracker, schema, error) != 0)
        return -1;
    put_entry(tracker, oid, schema, "", true);
    return 0;
}

/* No note has told of this change, so the source is asked. Its answer may be from later than the
 * rows, and then brings forward a gap that is still to come. */
static struct schema *take_surprise(struct tracker *tracker, const struct relation *relation,
                                    struct error *error)
{
    const struct sighting *pending =
        g_hash_table_lookup(tracker->pending, GUINT_TO_POINTER(relation->oid));
    g_autofree char *now = fetch_shape(tracker, relation->oid, error);

    if (now == NULL)
        return NULL;

    const struct catalog_entry *entry = tracker_entry(tracker, relation->oid);
    /* That it was empty says nothing about the rows that a later change to its shape has met. */
    bool is_as_pending = pending != NULL && strcmp(pending->shape, now) == 0;
    struct sighting sighting = {relation->oid, now,
                                .rows = is_as_pending ? pending->rows : ROWS_UNKNOWN};
    bool is_gone = *sighting.shape == '\0';
    g_autoptr(schema_ref_t) schema = relation_make_schema(
        tracker->types, relation, is_gone && entry != NULL ? entry->memo : sighting.shape, error);
    outdate_pending(tracker, relation->oid);
    if (schema == NULL || take_pending(tracker, schema->identity, error) != 0 ||
        (is_gone ? take_bygone(tracker, relation->oid, schema, error)
                 : take(tracker, &sighting, schema, error)) != 0)
        return NULL;
    return g_steal_pointer(&schema);
}

struct schema *tracker_take_relation(struct tracker *tracker, const struct relation *relation,
                                     struct error *error)
{
    const struct catalog_entry *entry = tracker_entry(tracker, relation->oid);

    if (entry == NULL || !entry->is_captured)
        return take_surprise(tracker, relation, error);

    g_autoptr(schema_ref_t) schema =
        relation_make_schema(tracker->types, relation, entry->memo, error);
    if (schema != NULL && schema->fingerprint == entry->schema->fingerprint)
        return schema_ref(entry->schema);
    if (schema == NULL || look_alike(schema, entry->schema))
        return g_steal_pointer(&schema);
    return take_surprise(tracker, relation, error);
}

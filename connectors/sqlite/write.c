/* Writing changes. SQLite is in the process, so a set is just its rows one by one, unless each
 * would scan the table. */
#include "connectors/sqlite/target.h"

enum {
    FEWEST_FOR_ONE_SCAN = 4
};

/* The rows of a set that are alike in the columns that they are found by. */
struct sought {
    struct slice row;
    size_t unfound;
};

struct place {
    int64_t rowid;
    struct slice row;
};

static void free_identity(void *identity)
{
    g_string_free(identity, TRUE);
}

/* Returns identities -> struct sought. */
static GHashTable *gather_sought(struct target *target, const struct lite_table *table,
                                 const struct slice *rows, size_t count)
{
    const struct schema *schema = table->table.schema;
    GHashTable *all = g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal,
                                            free_identity, g_free);
    g_autoptr(GString) identity = g_string_new(NULL);

    for (size_t row = 0; row < count; row++) {
        struct reader values = reader_of(rows[row]);
        g_string_truncate(identity, 0);
        for (guint i = 0; i < schema->columns->len; i++) {
            struct value value = row_next(&values);
            if (lite_matches_by(schema, i))
                lite_put_identity(
                    lite_table_store(table, i, value, g_string_truncate(target->blobs, 0)),
                    identity);
        }

        struct sought *sought = g_hash_table_lookup(all, identity);
        if (sought == NULL) {
            sought = g_new0(struct sought, 1);
            g_hash_table_insert(all, g_string_new_len(identity->str, (gssize)identity->len),
                                sought);
        }
        sought->row = rows[row];
        sought->unfound++;
    }
    return all;
}

static sqlite3_stmt *prepare_scan(struct target *target, const struct lite_table *table,
                                  struct error *error)
{
    const struct schema *schema = table->table.schema;
    g_autoptr(GString) sql = g_string_new("SELECT ");

    g_string_append(sql, table->rowid);
    for (guint i = 0; i < schema->columns->len; i++) {
        if (lite_matches_by(schema, i))
            lite_put_name(schema_column(schema, i)->name, g_string_append(sql, ", "));
    }
    lite_put_name(schema->name, g_string_append(sql, " FROM "));
    return lite_prepare(target->lite, sql->str, error);
}

/* Without a key, each given row picks one of its equals. With one, it must have no second. */
static int find_places(struct target *target, const struct lite_table *table,
                       const struct slice *rows, size_t count, GArray *places, struct error *error)
{
    bool has_key = table->table.schema->has_key;
    g_autoptr(GHashTable) all = gather_sought(target, table, rows, count);
    g_autoptr(GString) identity = g_string_new(NULL);
    g_autoptr(sqlite3_stmt) scan = prepare_scan(target, table, error);
    int stepped = scan != NULL ? 1 : -1;

    while (stepped > 0 && (has_key || places->len < count) &&
           (stepped = lite_step(target->lite, scan, error)) > 0) {
        g_string_truncate(identity, 0);
        for (int i = 1; i < sqlite3_column_count(scan); i++)
            lite_put_identity(lite_stored_in(scan, i), identity);

        struct sought *sought = g_hash_table_lookup(all, identity);
        if (sought != NULL && sought->unfound == 0 && has_key)
            return target_miscount(2, error);
        if (sought == NULL || sought->unfound == 0)
            continue;
        struct place place = {sqlite3_column_int64(scan, 0), sought->row};
        g_array_append_val(places, place);
        sought->unfound--;
    }
    return stepped < 0 ? -1 : 0;
}

static int write_one(struct target *target, struct lite_table *table, enum op op, struct slice row,
                     const int64_t *rowid, uint64_t *affected, struct error *error)
{
    int64_t changed =
        lite_change(target, table, &(struct change){.op = op, .after = row}, rowid, error);

    if (changed < 0 || changed > 1)
        return changed < 0 ? -1 : target_miscount((uint64_t)changed, error);
    *affected += (uint64_t)changed;
    return 0;
}

static int write_after_one_scan(struct target *target, struct lite_table *table, enum op op,
                                const struct slice *rows, size_t count, uint64_t *affected,
                                struct error *error)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));

    if (find_places(target, table, rows, count, places, error) != 0)
        return -1;
    for (guint i = 0; i < places->len; i++) {
        const struct place *place = &g_array_index(places, struct place, i);
        if (write_one(target, table, op, place->row, &place->rowid, affected, error) != 0)
            return -1;
    }
    return 0;
}

int lite_write_set(struct target *target, struct target_table *base, enum op op,
                   const struct slice *rows, size_t count, uint64_t *affected, struct error *error)
{
    struct lite_table *table = lite_table(base);

    *affected = 0;
    if (op != OP_INSERT && !table->is_indexed && table->rowid != NULL &&
        count >= FEWEST_FOR_ONE_SCAN)
        return write_after_one_scan(target, table, op, rows, count, affected, error);
    for (size_t i = 0; i < count; i++) {
        if (write_one(target, table, op, rows[i], NULL, affected, error) != 0)
            return -1;
    }
    return 0;
}

int lite_write_rows(struct target *target, const struct row_change *changes, size_t count,
                    size_t *failed, struct error *error)
{
    for (*failed = 0; *failed < count; (*failed)++) {
        const struct row_change *row = &changes[*failed];
        int64_t changed = lite_change(target, lite_table(row->table), &row->change, NULL, error);
        if (changed < 0 || (changed != 1 && !target->is_application))
            return changed < 0 ? -1 : target_miscount((uint64_t)changed, error);
    }
    return 0;
}

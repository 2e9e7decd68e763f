#include "core/apply/orphans.h"

#include "core/apply/cascade_sql.h"
#include "core/model/cascade.h"

enum {
    MOST_ORPHANS = 10000
};

struct watch {
    struct applied_table *child;
    GStrv child_columns;
    char *condition; /* true of its orphans */
    const struct applied_table *parent;
    GStrv parent_columns;
    /* What the keys that have left look like -> the key, or NULL if there are several. */
    GHashTable *looks;
};

struct orphans {
    struct worker *worker;
    GPtrArray *watches;
};

static void free_watch(void *data)
{
    struct watch *watch = data;

    g_strfreev(watch->child_columns);
    g_strfreev(watch->parent_columns);
    g_free(watch->condition);
    g_hash_table_unref(watch->looks);
    g_free(watch);
}

struct orphans *orphans_new(struct worker *worker)
{
    struct orphans orphans = {worker, g_ptr_array_new_with_free_func(free_watch)};

    return g_memdup2(&orphans, sizeof orphans);
}

void orphans_free(struct orphans *orphans)
{
    g_ptr_array_unref(orphans->watches);
    g_free(orphans);
}

/* Beyond ASCII, collations differ too much to say what is unlike. */
#define LIKE_ANY "?"

/* Two keys that any collation takes for equal look the same, unless one looks like any. */
static char *look_of(struct slice key)
{
    GString *look = g_string_new(NULL);

    for (struct reader values = reader_of(key); reader_has_more(&values);) {
        struct slice text = row_next(&values).text;
        for (size_t i = 0; i < text.length; i++) {
            if (text.data[i] & 0x80)
                return g_string_free(g_string_assign(look, LIKE_ANY), FALSE);
            if (g_ascii_isalnum(text.data[i]))
                bytes_put_byte(look, g_ascii_tolower(text.data[i]));
        }
    }
    return g_string_free(look, FALSE);
}

/* Whether a key of another spelling has left that the source may take for this one. */
static bool resembles_one(const struct watch *watch, struct slice key)
{
    g_autofree char *look = look_of(key);
    GBytes *gone = NULL;

    if (strcmp(look, LIKE_ANY) == 0 || g_hash_table_contains(watch->looks, LIKE_ANY))
        return true;
    return g_hash_table_lookup_extended(watch->looks, look, NULL, (void **)&gone) &&
           (gone == NULL || !slice_equal(slice_of_bytes(gone), key));
}

static struct watch *find_watch(const struct orphans *orphans, const char *condition)
{
    for (guint i = 0; i < orphans->watches->len; i++) {
        struct watch *watch = orphans->watches->pdata[i];
        if (strcmp(watch->condition, condition) == 0)
            return watch;
    }
    return NULL;
}

void orphans_watch(struct orphans *orphans, const struct cascade *cascade,
                   struct applied_table *parent, struct applied_table *child, const GPtrArray *keys)
{
    g_autofree char *condition = cascade_sql_is_orphan(orphans->worker, cascade, parent, child);
    struct watch *watch = find_watch(orphans, condition);

    if (watch == NULL) {
        watch = g_new(struct watch, 1);
        *watch = (struct watch){
            child,
            g_strdupv(cascade->child.columns),
            g_steal_pointer(&condition),
            parent,
            g_strdupv(cascade->parent.columns),
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref)};
        g_ptr_array_add(orphans->watches, watch);
    }
    for (guint i = 0; i < keys->len; i++) {
        struct slice key = slice_of_bytes(keys->pdata[i]);
        g_hash_table_insert(watch->looks, look_of(key),
                            resembles_one(watch, key) ? NULL : g_bytes_ref(keys->pdata[i]));
    }
}

bool orphans_may_be_adopted(const struct orphans *orphans, const struct change *change)
{
    for (guint i = 0; change->after.data != NULL && i < orphans->watches->len; i++) {
        const struct watch *watch = orphans->watches->pdata[i];
        const struct copy_state *parent = &watch->parent->state;
        if (strcmp(parent->source_name, change->schema->name) != 0 ||
            strcmp(parent->source_namespace, change->schema->namespace) != 0)
            continue;

        g_autoptr(GString) key = g_string_new(NULL);
        bool is_new = change->op == OP_INSERT;
        for (char **column = watch->parent_columns; *column != NULL; column++) {
            row_put(key, row_value_named(change->schema, change->after, *column));
            is_new = is_new || change_alters(change, *column);
        }
        if (is_new && resembles_one(watch, slice_of(key)))
            return true;
    }
    return false;
}

/* Returns 1 or 0, or -1. An orphan that resembles no key that has left was one before. */
static int has_new_orphan(struct worker *worker, const struct watch *watch, struct error *error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    if (watch->child->bound == NULL || !cascade_sql_can_read(watch->child, watch->child_columns))
        return 1;
    if (cascade_sql_read_keys(worker, watch->child, watch->child_columns, watch->condition,
                              MOST_ORPHANS, keys, error) != 0)
        return -1;
    for (guint i = 0; i < keys->len; i++) {
        if (resembles_one(watch, slice_of_bytes(keys->pdata[i])))
            return 1;
    }
    return keys->len == MOST_ORPHANS;
}

int orphans_search(struct orphans *orphans, GPtrArray *stale, struct error *error)
{
    for (guint i = 0; i < orphans->watches->len; i++) {
        const struct watch *watch = orphans->watches->pdata[i];
        int has_one = has_new_orphan(orphans->worker, watch, error);
        if (has_one < 0)
            return -1;
        if (has_one)
            g_ptr_array_add(stale, watch->child);
    }
    g_ptr_array_set_size(orphans->watches, 0);
    return 0;
}

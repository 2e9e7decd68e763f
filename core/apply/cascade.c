#include "core/apply/cascade.h"

#include "core/apply/cascade_sql.h"
#include "core/apply/laggards.h"
#include "core/apply/orphans.h"
#include "core/apply/tables.h"

enum {
    KEYS_A_STATEMENT = 200,
    MOST_KEYS_READ = 50000, /* of the rows that one statement's cascade goes on from */
    DEEPEST = 16,           /* MySQL itself gives up at 15 */
};

struct cascades {
    struct worker *worker;
    bool catches_up;
    struct schema *schema; /* of the pending changes */
    struct event event;    /* the first of them, without its rows */
    char position[POSITION_SIZE];
    GPtrArray *old_rows;  /* GBytes */
    GHashTable *assigned; /* by a pending update; see struct effect */
    struct orphans *orphans;
};

/* What happens to some rows of a table. */
struct effect {
    const struct cascade *cascade; /* by which they are reached */
    GHashTable *assigned; /* column -> GBytes, or NULL for null; NULL if they are deleted */
    unsigned depth;
};

static void unref_bytes(void *bytes)
{
    g_bytes_unref(bytes);
}

static GHashTable *new_assignments(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, unref_bytes);
}

struct cascades *cascades_new(struct worker *worker, bool catches_up)
{
    struct cascades *cascades = g_new0(struct cascades, 1);

    cascades->worker = worker;
    cascades->catches_up = catches_up;
    cascades->old_rows = g_ptr_array_new_with_free_func(unref_bytes);
    cascades->orphans = orphans_new(worker);
    return cascades;
}

static void forget_pending(struct cascades *cascades)
{
    g_clear_pointer(&cascades->assigned, g_hash_table_unref);
    g_clear_pointer(&cascades->schema, schema_unref);
    g_ptr_array_set_size(cascades->old_rows, 0);
}

void cascades_free(struct cascades *cascades)
{
    if (cascades == NULL)
        return;
    forget_pending(cascades);
    g_ptr_array_unref(cascades->old_rows);
    orphans_free(cascades->orphans);
    g_free(cascades);
}

bool cascades_are_pending(const struct cascades *cascades)
{
    return cascades != NULL && cascades->schema != NULL;
}

bool cascades_concern(const struct cascades *cascades, const struct applied_table *table)
{
    const struct copy_state *name = &table->state;

    for (guint i = 0; i < cascades->schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(cascades->schema, i);
        if (cascade_end_is(&cascade->child, name->source_namespace, name->source_name))
            return true;
    }
    return false;
}

bool cascades_can_join(const struct cascades *cascades, const struct event *event)
{
    return event->change.op == OP_DELETE && cascades->assigned == NULL &&
           event->trx == cascades->event.trx && cascades->old_rows->len < KEYS_A_STATEMENT &&
           event->change.schema->fingerprint == cascades->schema->fingerprint;
}

void cascades_add(struct cascades *cascades, const struct event *event)
{
    const struct change *change = &event->change;

    if (cascades->schema == NULL) {
        cascades->schema = schema_ref(change->schema);
        g_strlcpy(cascades->position, event->position, sizeof cascades->position);
        cascades->event = (struct event){
            .change.op = change->op, .trx = event->trx, .position = cascades->position};
    }
    g_ptr_array_add(cascades->old_rows, g_bytes_new(change->before.data, change->before.length));
    if (change->op != OP_UPDATE)
        return;
    cascades->assigned = new_assignments();
    for (guint i = 0; i < cascades->schema->columns->len; i++) {
        char *column = schema_column(cascades->schema, i)->name;
        struct value new = row_value_named(change->schema, change->after, column);
        if (change_alters(change, column))
            g_hash_table_insert(cascades->assigned, column,
                                new.kind == VALUE_TEXT ? g_bytes_new(new.text.data, new.text.length)
                                                       : NULL);
    }
}

/* Whether the key acts when its parent's rows get `assigned`. If so, fills in `effect`. */
static bool find_effect(const struct cascade *cascade, GHashTable *assigned, struct effect *effect)
{
    enum cascade_action action = assigned == NULL ? cascade->on_delete : cascade->on_update;
    bool acts = assigned == NULL;

    for (guint i = 0; !acts && cascade->parent.columns[i] != NULL; i++)
        acts = g_hash_table_contains(assigned, cascade->parent.columns[i]);
    if (!acts || action == CASCADE_NOTHING)
        return false;
    effect->cascade = cascade;
    effect->assigned = assigned == NULL && action == CASCADE_FOLLOW ? NULL : new_assignments();
    for (guint i = 0; effect->assigned != NULL && cascade->child.columns[i] != NULL; i++) {
        GBytes *value = NULL;
        if (action == CASCADE_SET_NULL ||
            g_hash_table_lookup_extended(assigned, cascade->parent.columns[i], NULL,
                                         (void **)&value))
            g_hash_table_insert(effect->assigned, cascade->child.columns[i],
                                value != NULL ? g_bytes_ref(value) : NULL);
    }
    return true;
}

static void clear_effect(void *effect)
{
    g_clear_pointer(&((struct effect *)effect)->assigned, g_hash_table_unref);
}

/* What follows when some rows of a table get `assigned`. */
static GArray *effects_of(const struct cascades *cascades, const char *namespace, const char *name,
                          GHashTable *assigned, unsigned depth)
{
    GArray *effects = g_array_new(FALSE, FALSE, sizeof(struct effect));

    g_array_set_clear_func(effects, clear_effect);
    for (guint i = 0; i < cascades->schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(cascades->schema, i);
        struct effect effect = {.depth = depth};
        if (cascade_end_is(&cascade->parent, namespace, name) &&
            find_effect(cascade, assigned, &effect))
            g_array_append_val(effects, effect);
    }
    return effects;
}

static GArray *effects_after(const struct cascades *cascades, const struct effect *effect)
{
    const struct cascade_end *child = &effect->cascade->child;

    return effects_of(cascades, child->namespace, child->name, effect->assigned, effect->depth + 1);
}

/* The table, if the target has its rows as they were at the pending changes. */
static struct applied_table *table_in_step(struct cascades *cascades, const struct cascade_end *end)
{
    struct applied_table *table = tables_get_named(cascades->worker, end->namespace, end->name);

    return table->is_selected && table->latest != NULL &&
                   table_is_followed(cascades->worker, table) &&
                   (!cascades->catches_up || table_is_owed(table, cascades->event.trx)) &&
                   !table_copy_holds(cascades->worker, table, &cascades->event)
               ? table
               : NULL;
}

/* The stream must wait for a table that is aside. */
static int copy_again(struct cascades *cascades, struct applied_table *table, struct error *error)
{
    struct worker *worker = cascades->worker;

    worker->awaits_aside |= table->is_aside && !cascades->catches_up;
    if (worker->awaits_aside)
        return 0;
    if (worker_copies_again(worker)) {
        table_want_copy(worker, table, table->latest);
        return 0;
    }
    error_set(error, ENOTRECOVERABLE,
              "a foreign key has changed %s in ways that cannot be told from the target's rows",
              table->latest->label);
    error_hint(error, "set `copy = replace` and restart, to copy it again; or exclude it");
    error->class = ERROR_CONFLICT;
    return -1;
}

/* Effects with the same text lead on in the same ways. */
static char *describe(const struct effect *effect)
{
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%p", (void *)effect->cascade);
    for (char **column = effect->cascade->child.columns;
         effect->assigned != NULL && *column != NULL; column++)
        g_string_append_c(text, g_hash_table_contains(effect->assigned, *column) ? '+' : '-');
    return g_string_free(text, FALSE);
}

static void trace(const struct cascades *cascades, const struct effect *effect, GHashTable *seen,
                  GPtrArray *reached)
{
    if (!g_hash_table_add(seen, describe(effect)))
        return;

    g_autoptr(GArray) effects = effects_after(cascades, effect);
    g_ptr_array_add(reached, (void *)effect->cascade);
    for (guint i = 0; i < effects->len; i++)
        trace(cascades, &g_array_index(effects, struct effect, i), seen, reached);
}

/* The foreign keys (struct cascade) that the effect may set off, and its own. */
static GPtrArray *reach_of(const struct cascades *cascades, const struct effect *effect)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *reached = g_ptr_array_new();

    trace(cascades, effect, seen, reached);
    return reached;
}

/* For an effect on rows that are not known. */
static int give_up_from(struct cascades *cascades, const struct effect *effect, struct error *error)
{
    g_autoptr(GPtrArray) reached = reach_of(cascades, effect);

    for (guint i = 0; i < reached->len; i++) {
        const struct cascade *cascade = reached->pdata[i];
        struct applied_table *table = table_in_step(cascades, &cascade->child);
        if (table != NULL && copy_again(cascades, table, error) != 0)
            return -1;
    }
    return 0;
}

/* Returns 1 and the table if it is in step and has these columns as the source does; 0; or -1. */
static int find_table(struct cascades *cascades, const struct cascade_end *end,
                      struct applied_table **found, struct error *error)
{
    struct applied_table *table = *found = table_in_step(cascades, end);

    if (table == NULL)
        return 0;
    if (table->bound == NULL && table_bind(cascades->worker, table, table->latest, error) != 0)
        return -1;
    return table->bound->exists && cascade_sql_can_name(table, end->columns);
}

/* Returns 1 if the children that the keys' text misses will be found, or there are none; 0; or -1.
 */
static int watch_orphans(struct cascades *cascades, const struct cascade *cascade,
                         const GPtrArray *keys, struct applied_table *child, struct error *error)
{
    struct applied_table *parent;

    if (!cascade->is_loose || child->bound->keeps_collations)
        return 1;

    int is_found = find_table(cascades, &cascade->parent, &parent, error);
    if (is_found <= 0 || parent->projection->filters)
        return MIN(is_found, 0);
    orphans_watch(cascades->orphans, cascade, parent, child, keys);
    return 1;
}

static int carry_out(struct cascades *cascades, const struct effect *effect, const GPtrArray *keys,
                     struct error *error);

/* Gathers the keys by which `next` reaches further, from the rows that meet the condition. Returns
 * 1; 0 if they cannot be known; or -1. */
static int read_keys(struct cascades *cascades, struct applied_table *table, const char *condition,
                     const struct effect *next, GPtrArray *keys, struct error *error)
{
    char **columns = next->cascade->parent.columns;

    if (table->projection->filters || next->depth > DEEPEST ||
        !cascade_sql_can_read(table, columns))
        return 0;
    if (cascade_sql_read_keys(cascades->worker, table, columns, condition, MOST_KEYS_READ + 1, keys,
                              error) != 0)
        return -1;
    return keys->len <= MOST_KEYS_READ;
}

static void free_keys(void *keys)
{
    if (keys != NULL)
        g_ptr_array_unref(keys);
}

/* The rows change before the cascade goes on from them, so that a ring of rows ends it. */
static int change_rows(struct cascades *cascades, const struct effect *effect,
                       struct applied_table *table, const char *condition, struct error *error)
{
    g_autoptr(GArray) effects = effects_after(cascades, effect);
    g_autoptr(GPtrArray) keys_of_each = g_ptr_array_new_with_free_func(free_keys);

    for (guint i = 0; i < effects->len; i++) {
        g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(unref_bytes);
        int is_known = read_keys(cascades, table, condition,
                                 &g_array_index(effects, struct effect, i), keys, error);
        if (is_known < 0)
            return -1;
        g_ptr_array_add(keys_of_each, is_known ? g_steal_pointer(&keys) : NULL);
    }
    if (cascade_sql_change(cascades->worker, table, effect->assigned, condition, error) != 0)
        return -1;
    for (guint i = 0; i < effects->len; i++) {
        if (carry_out(cascades, &g_array_index(effects, struct effect, i), keys_of_each->pdata[i],
                      error) != 0)
            return -1;
    }
    return 0;
}

/* Each of `keys` is a row of the values that the children refer to. NULL if they are not known. */
static int carry_out(struct cascades *cascades, const struct effect *effect, const GPtrArray *keys,
                     struct error *error)
{
    const struct cascade *cascade = effect->cascade;
    struct applied_table *table = NULL;

    if (keys != NULL && keys->len == 0)
        return 0;

    bool is_known =
        keys != NULL && !cascade->is_opaque && (effect->assigned == NULL || !cascade->feeds_others);
    int is_able = is_known ? find_table(cascades, &cascade->child, &table, error) : 0;
    if (is_able > 0)
        is_able = watch_orphans(cascades, cascade, keys, table, error);
    if (is_able <= 0)
        return is_able < 0 ? -1 : give_up_from(cascades, effect, error);
    for (guint first = 0; first < keys->len; first += KEYS_A_STATEMENT) {
        g_autofree char *condition = cascade_sql_condition(
            cascades->worker, table, cascade->child.columns, (GBytes **)keys->pdata + first,
            MIN(keys->len - first, KEYS_A_STATEMENT));
        if (change_rows(cascades, effect, table, condition, error) != 0)
            return error_wrap(error, "foreign key %s", cascade->name);
    }
    return 0;
}

/* Nothing refers to a key that has a null. */
static GPtrArray *pending_keys(const struct cascades *cascades, char **columns)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(unref_bytes);

    for (guint i = 0; i < cascades->old_rows->len; i++) {
        g_autoptr(GString) key = g_string_new(NULL);
        struct slice row = slice_of_bytes(cascades->old_rows->pdata[i]);
        bool has_null = false;
        for (char **column = columns; *column != NULL; column++) {
            struct value value = row_value_named(cascades->schema, row, *column);
            has_null |= value.kind != VALUE_TEXT;
            row_put(key, value);
        }
        if (!has_null)
            g_ptr_array_add(keys, g_bytes_new(key->str, key->len));
    }
    return keys;
}

static bool is_due(struct cascades *cascades, const struct effect *effect)
{
    if (!worker_has_aside(cascades->worker))
        return true;

    g_autoptr(GPtrArray) reached = reach_of(cascades, effect);
    return cascades->catches_up ? laggards_are_owed(cascades->worker, reached, cascades->event.trx)
                                : !laggards_put_off(cascades->worker, reached);
}

int cascades_carry_out(struct cascades *cascades, struct error *error)
{
    const struct schema *schema = cascades->schema;
    g_autoptr(GArray) effects =
        effects_of(cascades, schema->namespace, schema->name, cascades->assigned, 1);

    for (guint i = 0; i < effects->len; i++) {
        const struct effect *effect = &g_array_index(effects, struct effect, i);
        g_autoptr(GPtrArray) keys = pending_keys(cascades, effect->cascade->parent.columns);
        if (keys->len > 0 && is_due(cascades, effect) &&
            carry_out(cascades, effect, keys, error) != 0)
            return error_wrap(error, "cannot carry out a cascade from %s", schema->label);
    }
    g_clear_pointer(&effects, g_array_unref);
    forget_pending(cascades);
    return 0;
}

/* Below an orphan that the cascade should have reached, any table may be stale. */
static int copy_with_descendants(struct cascades *cascades, struct applied_table *child,
                                 struct error *error)
{
    const struct schema *schema = child->latest;

    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade_end *end = &schema_cascade(schema, i)->child;
        struct applied_table *table = tables_get_named(cascades->worker, end->namespace, end->name);
        if (table->is_selected && table->latest != NULL && copy_again(cascades, table, error) != 0)
            return -1;
    }
    return copy_again(cascades, child, error);
}

bool cascades_must_finish(const struct cascades *cascades, const struct change *next)
{
    return cascades != NULL && orphans_may_be_adopted(cascades->orphans, next);
}

int cascades_finish(struct cascades *cascades, struct error *error)
{
    g_autoptr(GPtrArray) stale = g_ptr_array_new();

    if (orphans_search(cascades->orphans, stale, error) != 0)
        return -1;
    for (guint i = 0; i < stale->len; i++) {
        if (copy_with_descendants(cascades, stale->pdata[i], error) != 0)
            return -1;
    }
    return 0;
}

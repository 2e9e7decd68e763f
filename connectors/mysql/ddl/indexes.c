/* What a plan makes of a table's indexes. */
#include "connectors/mysql/ddl/ddl.h"

enum {
    MOST_INDEXES = 256,
    MOST_PARTS = 64,
};

static struct table_index *find_index(const struct definition *table, const char *name,
                                      bool is_period)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        struct table_index *index = table->indexes->pdata[i];
        if ((index->kind == INDEX_PERIOD) == is_period && field_names_match(index->name, name))
            return index;
    }
    return NULL;
}

/* The index of a foreign key may have had the name that an unnamed index was thought to get. */
static bool may_be_misnamed(const struct definition *table, const char *name)
{
    g_autofree char *folded = g_utf8_strdown(name, -1);

    for (guint i = 0; table->has_had_foreign_keys && i < table->indexes->len; i++) {
        const struct table_index *index = table->indexes->pdata[i];
        g_autofree char *stem = g_utf8_strdown(index->name, (gssize)strcspn(index->name, "_"));
        if (index->kind == INDEX_UNIQUE && index->is_named_by_server &&
            g_str_has_prefix(folded, stem))
            return true;
    }
    return false;
}

static bool has_foreign_key(const struct definition *table, const char *name)
{
    for (guint i = 0; i < table->foreign_keys->len; i++) {
        if (field_names_match(g_array_index(table->foreign_keys, struct foreign_key, i).name, name))
            return true;
    }
    return false;
}

static bool is_about(const struct ddl_edit *edit, const struct definition *old,
                     const struct table_index *index)
{
    if (!field_names_match(edit->name, index->name))
        return false;
    if (index->kind == INDEX_PERIOD)
        return edit->kind == DDL_DROP_PERIOD;
    if (edit->kind == DDL_DROP_CONSTRAINT)
        return index->kind != INDEX_PLAIN && !has_foreign_key(old, edit->name);
    return edit->kind == DDL_DROP_INDEX || edit->kind == DDL_RENAME_INDEX;
}

/* NULL if the index is dropped. */
static const char *name_after(const struct ddl_plan *plan, const struct definition *old,
                              const struct table_index *index)
{
    for (guint i = 0; i < plan->edits->len; i++) {
        const struct ddl_edit *edit = &g_array_index(plan->edits, struct ddl_edit, i);
        if (is_about(edit, old, index))
            return edit->new_name;
    }
    return index->name;
}

/* An index finds its column by name: it takes the first that had the name or is added with it. */
static const char *column_after(const struct definition *old, const char *const *names,
                                const struct definition *table, const char *column)
{
    int place = fields_find(old->fields, column);
    int added = fields_find(table->fields, column);

    if (place < 0)
        return column;
    for (guint i = 0; i < old->fields->len; i++) {
        if (names[i] != NULL && field_names_match(names[i], column))
            added = -1;
    }
    if (names[place] != NULL && (added < 0 || fields_find(table->fields, names[place]) < added))
        return names[place];
    return added >= 0 ? column : NULL;
}

static void carry_indexes(const struct ddl_plan *plan, const struct definition *old,
                          const char *const *names, struct definition *table)
{
    for (guint i = 0; i < old->indexes->len; i++) {
        const struct table_index *index = old->indexes->pdata[i];
        const char *name = name_after(plan, old, index);
        if (name == NULL)
            continue;

        struct table_index *copy = table_indexes_add(table->indexes, index->kind, name);
        copy->is_named_by_server = index->is_named_by_server && name == index->name;
        for (guint j = 0; j < index->parts->len; j++) {
            const char *column = column_after(old, names, table, ddl_part_at(index, j)->column);
            if (column != NULL)
                table_index_add_part(copy, column, ddl_part_at(index, j)->prefix);
        }
        if (copy->parts->len == 0)
            g_ptr_array_remove_index(table->indexes, table->indexes->len - 1);
    }
}

static char *make_name(const struct definition *table, const struct table_index *index)
{
    const struct field *first = ddl_field_of(table, ddl_part_at(index, 0));
    const char *stem = first != NULL ? first->name : "functional_index";
    char *name = g_strdup(stem);

    for (unsigned number = 2;
         find_index(table, name, false) != NULL || field_names_match(name, DDL_PRIMARY); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", stem, number);
    }
    return name;
}

static void add_index(const struct ddl_plan *plan, const struct table_index *index,
                      struct definition *table)
{
    const char *wanted = index->name != NULL ? index->name : ddl_part_at(index, 0)->column;
    g_autofree char *name = index->name != NULL ? g_strdup(index->name) : make_name(table, index);

    if (g_hash_table_contains(plan->conditional, index->parts)) {
        table->has_doubtful_indexes |= index->kind == INDEX_UNIQUE && table->has_had_foreign_keys;
        if (find_index(table, wanted, false) != NULL)
            return;
    }

    struct table_index *copy = table_indexes_add(table->indexes, index->kind, name);
    copy->is_named_by_server = index->name == NULL;
    copy->is_hashed = index->is_hashed;
    for (guint i = 0; i < index->parts->len; i++)
        table_index_add_part(copy, ddl_part_at(index, i)->column, ddl_part_at(index, i)->prefix);
}

static bool has_part(const struct table_index *index, const char *column)
{
    for (guint i = 0; i < index->parts->len; i++) {
        if (field_names_match(ddl_part_at(index, i)->column, column))
            return true;
    }
    return false;
}

/* MariaDB puts a period's columns in its place, and the end of the system's in each unique key. */
static void add_period_parts(const struct definition *table, struct table_index *index)
{
    const struct index_part *last = ddl_part_at(index, index->parts->len - 1);
    const struct table_index *period =
        last->prefix == DDL_WITHOUT_OVERLAPS ? find_index(table, last->column, true) : NULL;
    const struct table_index *system = find_index(table, "system_time", true);

    if (period != NULL)
        g_array_set_size(index->parts, index->parts->len - 1);
    if (system != NULL && !has_part(index, ddl_part_at(system, 0)->column))
        table_index_add_part(index, ddl_part_at(system, 0)->column, 0);
    for (guint i = 0; period != NULL && i < period->parts->len; i++)
        table_index_add_part(index, ddl_part_at(period, i)->column, 0);
}

static bool settle_parts(const struct definition *table, struct table_index *index)
{
    if (index->kind <= INDEX_UNIQUE)
        add_period_parts(table, index);
    for (guint i = 0; i < index->parts->len; i++) {
        struct index_part *part = ddl_part_at(index, i);
        struct field *field = ddl_field_of(table, part);
        if (field == NULL) {
            if (*part->column != '\0' || index->kind == INDEX_PRIMARY)
                return false;
            continue;
        }
        field->not_null |= index->kind == INDEX_PRIMARY || index->kind == INDEX_PERIOD;
        if (!ddl_is_long_text(field->type) && !ddl_is_blob(field->type) &&
            (part->prefix >= field->length || field->type < FIELD_CHAR))
            part->prefix = 0;
    }
    return true;
}

bool ddl_apply_indexes(const struct ddl_plan *plan, const struct definition *old,
                       const char *const *names, struct definition *table)
{
    if (old->indexes->len + plan->indexes->len > MOST_INDEXES)
        return false;
    for (guint i = 0; i < plan->edits->len; i++) {
        const struct ddl_edit *edit = &g_array_index(plan->edits, struct ddl_edit, i);
        if (edit->kind == DDL_DROP_INDEX || edit->kind == DDL_RENAME_INDEX ||
            edit->kind == DDL_DROP_CONSTRAINT)
            table->has_doubtful_indexes |= may_be_misnamed(old, edit->name);
    }
    g_ptr_array_set_size(table->indexes, 0);
    carry_indexes(plan, old, names, table);
    for (guint i = 0; i < plan->indexes->len; i++) {
        const struct table_index *index = plan->indexes->pdata[i];
        if (index->parts->len > MOST_PARTS)
            return false;
        add_index(plan, index, table);
    }
    for (guint i = 0; i < table->indexes->len; i++) {
        if (!settle_parts(table, table->indexes->pdata[i]))
            return false;
    }
    return ddl_choose_key(plan, old, table);
}

/* What a plan makes of a table's columns, by the steps that the servers take. */
#include "connectors/mysql/ddl/ddl.h"

enum {
    MOST_ITEMS = 4096 /* of any kind in a table or a plan; no table has more columns */
};

struct work {
    const struct ddl_plan *plan;
    const struct definition *old;
    struct definition *table;
    const char **names; /* for each old field its new name, or NULL */
    bool keeps_rows;
};

static void clear_column(void *data)
{
    struct ddl_column *column = data;

    field_clear(&column->field);
}

void ddl_plan_start(struct ddl_plan *plan, const struct statement_text *text,
                    struct table_name table)
{
    *plan = (struct ddl_plan){
        .text = text,
        .table = table,
        .columns = g_array_new(FALSE, FALSE, sizeof(struct ddl_column)),
        .edits = g_array_new(FALSE, FALSE, sizeof(struct ddl_edit)),
        .indexes = table_indexes_new(),
        .foreign_keys = foreign_keys_new(),
        .conditional = g_hash_table_new(NULL, NULL),
    };
    g_array_set_clear_func(plan->columns, clear_column);
}

void ddl_plan_clear(struct ddl_plan *plan)
{
    g_clear_pointer(&plan->columns, g_array_unref);
    g_clear_pointer(&plan->edits, g_array_unref);
    g_clear_pointer(&plan->indexes, g_ptr_array_unref);
    g_clear_pointer(&plan->foreign_keys, g_array_unref);
    g_clear_pointer(&plan->conditional, g_hash_table_unref);
}

static struct ddl_column *column_at(const struct ddl_plan *plan, guint place)
{
    return &g_array_index(plan->columns, struct ddl_column, place);
}

struct ddl_column *ddl_plan_add_column(struct ddl_plan *plan, const char *name)
{
    struct ddl_column column = {.field.name = g_strdup(name)};

    g_array_append_val(plan->columns, column);
    return column_at(plan, plan->columns->len - 1);
}

struct table_index *ddl_plan_add_index(struct ddl_plan *plan, enum index_kind kind,
                                       const char *name, bool is_conditional)
{
    struct table_index *index =
        table_indexes_add(plan->indexes, kind, kind == INDEX_PRIMARY ? DDL_PRIMARY : name);

    if (is_conditional)
        g_hash_table_add(plan->conditional, index->parts);
    return index;
}

static bool is_dropped(const struct ddl_plan *plan, const char *name)
{
    for (guint i = 0; i < plan->edits->len; i++) {
        const struct ddl_edit *edit = &g_array_index(plan->edits, struct ddl_edit, i);
        if (edit->kind == DDL_DROP_COLUMN && field_names_match(edit->name, name))
            return true;
    }
    return false;
}

static const struct ddl_column *find_change(const struct ddl_plan *plan, const char *old_name)
{
    for (guint i = 0; i < plan->columns->len; i++) {
        const struct ddl_column *column = column_at(plan, i);
        if (column->old_name != NULL && field_names_match(column->old_name, old_name))
            return column;
    }
    return NULL;
}

static struct field *append_field(struct work *work, const struct field *field)
{
    fields_add(work->table->fields, field);
    return fields_at(work->table->fields, work->table->fields->len - 1);
}

static bool append_column(struct work *work, const struct ddl_column *column)
{
    struct field *field = append_field(work, &column->field);

    /* Beside CONVERT TO, a column's own charset and a text's size are in doubt. */
    return ddl_settle_text(column, work->table->collation, field) &&
           (work->plan->conversion.charset == NULL ||
            (column->text.charset == NULL && column->text.collation == NULL &&
             !ddl_is_long_text(field->type)));
}

/* The old columns, in their old order. */
static bool carry_columns(struct work *work)
{
    for (guint i = 0; i < work->old->fields->len; i++) {
        struct field field = *fields_at(work->old->fields, i);
        if (is_dropped(work->plan, field.name))
            continue;

        const struct ddl_column *change = find_change(work->plan, field.name);
        if (change != NULL)
            field.name = change->field.name;
        work->names[i] = field.name;
        if (change == NULL || change->is_only_renamed) {
            append_field(work, &field);
            continue;
        }
        /* Two spellings of an expression cannot be compared. */
        work->keeps_rows &= !change->field.is_generated;
        if (!append_column(work, change))
            return false;
    }
    return true;
}

static bool move_field(GArray *fields, const struct ddl_column *column)
{
    int from = fields_find(fields, column->field.name);
    int before = column->after != NULL ? fields_find(fields, column->after) : -1;

    if (!column->is_first && column->after == NULL)
        return true;
    if (from < 0 || from == before || (column->after != NULL && before < 0))
        return false;

    struct field field = *fields_at(fields, (size_t)from);
    *fields_at(fields, (size_t)from) = (struct field){0};
    g_array_remove_index(fields, (guint)from);
    g_array_insert_val(fields, (guint)(before < from ? before + 1 : before), field);
    return true;
}

/* MariaDB may still add the keys of a column that it leaves out. */
static bool may_leave_out(const struct ddl_column *column)
{
    return column->is_conditional && !column->is_primary && !column->is_unique &&
           !column->has_reference;
}

static bool place_column(struct work *work, const struct ddl_column *column)
{
    const GArray *old = work->old->fields;
    const struct field *field = &column->field;

    if (column->old_name != NULL) {
        if (fields_find(old, column->old_name) < 0)
            return may_leave_out(column);
        return find_change(work->plan, column->old_name) == column &&
               !is_dropped(work->plan, column->old_name) && move_field(work->table->fields, column);
    }

    bool was_there = fields_find(old, field->name) >= 0;
    if (fields_find(work->table->fields, field->name) >= 0 || (was_there && column->is_conditional))
        return may_leave_out(column);
    work->keeps_rows &=
        !was_there && !column->has_default && !field->is_generated && !field->is_auto_increment;
    return append_column(work, column) && move_field(work->table->fields, column);
}

static bool check_column_edits(struct work *work)
{
    for (guint i = 0; i < work->plan->edits->len; i++) {
        const struct ddl_edit *edit = &g_array_index(work->plan->edits, struct ddl_edit, i);
        if (fields_find(work->old->fields, edit->name) >= 0)
            continue;
        if (edit->kind == DDL_DROP_COLUMN && !edit->is_conditional)
            return false;
        /* It may be the default of a column that is being added. */
        if (edit->kind == DDL_TOUCH_COLUMN && fields_find(work->table->fields, edit->name) >= 0)
            work->keeps_rows = false;
    }
    return true;
}

static bool apply_columns(struct work *work)
{
    const GArray *fields = work->table->fields;
    g_autofree char *conversion = ddl_collation(work->plan->conversion, false, NULL);

    g_array_set_size(work->table->fields, 0);
    if (!carry_columns(work))
        return false;
    for (guint i = 0; i < work->plan->columns->len; i++) {
        if (!place_column(work, column_at(work->plan, i)))
            return false;
    }
    for (guint i = 0; i < fields->len; i++) {
        struct field *field = fields_at(fields, i);
        if (fields_find(fields, field->name) != (int)i ||
            (conversion != NULL && !ddl_convert_text(conversion, field)))
            return false;
    }
    return fields->len > 0 && fields->len <= MOST_ITEMS && check_column_edits(work);
}

/* NULL is the server's default engine. */
static bool stores_rows(const char *engine)
{
    static const char *const engines[] = {"innodb", "myisam", "aria", "rocksdb", NULL};

    return engine == NULL || g_strv_contains(engines, engine);
}

static void apply_options(struct work *work)
{
    const struct ddl_plan *plan = work->plan;
    struct definition *table = work->table;
    g_autofree char *converted = ddl_collation(plan->conversion, false, work->old->collation);

    g_free(table->collation);
    table->collation = ddl_collation(plan->defaults, false, converted);
    if (plan->engine != NULL && g_strcmp0(plan->engine, table->engine) != 0) {
        work->keeps_rows &= stores_rows(table->engine) && stores_rows(plan->engine);
        g_free(table->engine);
        table->engine = g_strdup(plan->engine);
    }
    if (plan->sets_kind)
        table->kind = plan->kind;
    work->keeps_rows &= table->kind == work->old->kind;
}

/* A generated column may compare texts, and so depend on their collations. */
static bool keeps_values(const struct work *work)
{
    bool has_generated = false;
    bool has_new_collation = false;

    for (guint i = 0; i < work->table->fields->len; i++) {
        const struct field *field = fields_at(work->table->fields, i);
        int place = fields_find(work->old->fields, field->name);
        if (place < 0) {
            if (field->not_null)
                return false;
            continue;
        }

        const struct field *old = fields_at(work->old->fields, (size_t)place);
        if (!ddl_keeps_values(old, field, work->plan->text->is_strict))
            return false;
        has_generated |= field->is_generated;
        has_new_collation |= g_strcmp0(old->collation, field->collation) != 0;
    }
    for (guint i = 0; i < work->old->fields->len; i++) {
        const char *name = work->names[i];
        if (name != NULL && strcmp(name, fields_at(work->old->fields, i)->name) != 0)
            return false;
    }
    return !has_generated || !has_new_collation;
}

static bool may_copy_rows(const struct work *work)
{
    const struct definition *table = work->table;
    bool may_copy = work->plan->may_copy ||
                    g_strcmp0(work->old->engine ?: "innodb", "innodb") != 0 ||
                    g_strcmp0(table->engine ?: "innodb", "innodb") != 0;

    for (guint i = 0; !may_copy && i < table->fields->len; i++) {
        const struct field *field = fields_at(table->fields, i);
        const struct field *old = fields_named(work->old->fields, field->name);
        may_copy = old != NULL && !ddl_keeps_storage(old, field);
    }
    return may_copy;
}

/* A copy of the rows may alter times even in the columns that the statement does not name. */
static bool keeps_times(const struct work *work)
{
    const struct statement_text *text = work->plan->text;

    for (guint i = 0; i < work->old->fields->len; i++) {
        enum field_type type = fields_at(work->old->fields, i)->type;
        if (type == FIELD_TIMESTAMP
                ? text->shifts_instants
                : (type == FIELD_DATE || type == FIELD_DATETIME) && text->zeroes_dates)
            return !may_copy_rows(work);
    }
    return true;
}

struct definition *ddl_plan_apply(const struct ddl_plan *plan, const struct definition *old,
                                  bool *keeps_rows)
{
    g_autoptr(definition_t) table = definition_copy(old);
    g_autofree const char **names = g_new0(const char *, old->fields->len + 1);
    struct work work = {plan, old, table, names, .keeps_rows = !plan->changes_rows};

    *keeps_rows = false;
    if (plan->is_obscure || plan->columns->len > MOST_ITEMS || plan->edits->len > MOST_ITEMS ||
        plan->foreign_keys->len > MOST_ITEMS)
        return NULL;
    apply_options(&work);
    if (!apply_columns(&work) || !ddl_apply_foreign_keys(plan, old, table) ||
        !ddl_apply_indexes(plan, old, names, table))
        return NULL;
    *keeps_rows = work.keeps_rows && keeps_values(&work) && keeps_times(&work);
    return g_steal_pointer(&table);
}

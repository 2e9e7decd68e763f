/* Binding a schema's columns to those of an existing table. */
#include "connectors/mysql/target/target.h"

#include "core/model/fit.h"

/* What SHOW COLUMNS and SHOW INDEX give. */
enum {
    COLUMN_NAME = 0,
    COLUMN_TYPE = 1,
    COLUMN_EXTRA = 5,
    INDEX_IS_PLAIN = 1,
    INDEX_NAME = 2,
    INDEX_RANK = 3,
    INDEX_COLUMN = 4,
};

static enum literal_form form_of(const struct extent *extent)
{
    switch (extent->type) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return LITERAL_NUMBER;
    case TYPE_FLOAT:
        return extent->bits == 32 ? LITERAL_FLOAT : LITERAL_DOUBLE;
    case TYPE_TEXT:
        return LITERAL_TEXT;
    case TYPE_BINARY:
        return LITERAL_BYTES;
    case TYPE_JSON:
        return LITERAL_JSON;
    default:
        return LITERAL_TEMPORAL;
    }
}

static bool is_loose(const struct field *field, const struct column *source)
{
    const char *collation = field->collation;

    return collation != NULL && field->labels == NULL &&
           !g_str_has_suffix(collation, "_nopad_bin") &&
           !g_str_has_suffix(collation, "_0900_bin") &&
           !(source->is_native && g_strcmp0(collation, source->collation) == 0);
}

/* Whether the target's is the source's own type, or an enum or a set with more labels at the end.
 */
static bool is_same_type(const struct field *field, const char *type_name,
                         const struct column *source)
{
    g_autofree char *shown = field_type_as_shown(source->type_name);
    size_t length = strlen(shown) - (field->labels != NULL ? strlen(")") : 0);

    return source->is_native && !source->extent.is_unsure &&
           strncmp(type_name, shown, length) == 0 &&
           (type_name[length] == '\0' || field->labels != NULL);
}

/* These read 5 as 2005, or reorder or respell a text, without a warning. */
static bool takes_only_its_like(const struct field *field)
{
    return field->type == FIELD_YEAR || field->type == FIELD_SET || field->type >= FIELD_UUID;
}

bool binding_holds(const struct field *field, const struct column *source)
{
    g_autofree char *type_name = field_type_name(field);
    struct extent room;

    field_measure(field, &room);
    room.lacks &= ~(unsigned)LACKS_NULL;
    return is_same_type(field, type_name, source) ||
           (!takes_only_its_like(field) && fit_is_certain(&source->extent, &room));
}

/* The statement that would give the table this column as a created one has it. */
static char *remedy_for(struct target *target, const struct bound_table *table, const char *action,
                        const struct column *source, struct error *error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    struct column_type type;
    int result = column_type_choose(target, source, &type, error);

    g_string_printf(sql, "ALTER TABLE %s %s COLUMN ", table->name, action);
    client_put_name(sql, source->name);
    g_string_append_c(sql, ' ');
    if (result == 0)
        column_type_put(&type, sql);
    column_type_clear(&type);
    return result == 0 ? g_strdup(sql->str) : NULL;
}

static int check_type(struct target *target, const struct bound_table *table,
                      const struct bound_column *column, struct extent *extent, struct error *error)
{
    const struct column *source = column->source;
    const struct field *field = column->field;
    g_autofree char *type_name = field_type_name(field);
    bool is_same = is_same_type(field, type_name, source);
    bool is_uuid = field->type == FIELD_UUID && strcmp(source->type_name, "uuid") == 0;

    if (is_same && (field->labels != NULL || field->type == FIELD_JSON)) {
        /* Even an enum's empty value and a document's long decimals arrive. */
        *extent = source->extent;
        extent->lacks =
            (extent->lacks & ~(unsigned)LACKS_NULL) | (field->not_null ? LACKS_NULL : 0);
    }
    if (is_same || is_uuid || target->is_application ||
        (!takes_only_its_like(field) && fit_is_possible(&source->extent, extent)))
        return 0;

    g_autofree char *alter = remedy_for(target, table, "MODIFY", source, error);
    if (alter == NULL)
        return -1;

    g_autofree char *remedy = g_strconcat(alter, source->not_null ? " NOT NULL;" : ";", NULL);
    return target_alters_column(table->table.schema, source, type_name, remedy, error);
}

static int bind_column(struct target *target, struct bound_table *table,
                       const struct column *source, struct error *error)
{
    int place = fields_find(table->definition->fields, source->name);
    struct extent *extent = &table->table.extents[table->column_count];

    if (place < 0) {
        g_autofree char *add = remedy_for(target, table, "ADD", source, error);
        return add != NULL ? target_lacks_column(table->table.schema, source, add, error) : -1;
    }

    const struct field *field = fields_at(table->definition->fields, (size_t)place);
    struct bound_column *column = &table->columns[table->column_count++];
    GString *name = g_string_new(NULL);
    client_put_name(name, field->name);
    field_measure(field, extent);
    if (extent->type == TYPE_FLOAT && (target->client->is_mariadb || field->rounds))
        extent->lacks |= LACKS_NEGATIVE_ZERO;
    *column = (struct bound_column){
        .field = field,
        .source = source,
        .name = g_string_free(name, FALSE),
        .type = extent->type,
        .form = form_of(extent),
        .is_loose = is_loose(field, source),
        .rounds_to = -1,
    };
    table->table.keeps_collations &= g_strcmp0(field->collation, source->collation) == 0;
    if (field->is_generated && source->key_rank == 0) {
        *extent = source->extent;
        return 0;
    }
    if (!field->is_generated)
        g_string_append_printf(table->insert_head, "%s%s", table->insert_head->len > 0 ? "," : "",
                               column->name);
    table->needs_value_check |= field->type == FIELD_ENUM || field->rounds ||
                                (field->type == FIELD_YEAR && target->is_application);
    return check_type(target, table, column, extent, error);
}

static struct bound_column *find_column(const struct bound_table *table, const char *name)
{
    for (size_t i = 0; name != NULL && i < table->column_count; i++) {
        if (strcmp(table->columns[i].field->name, name) == 0)
            return &table->columns[i];
    }
    return NULL;
}

static int check_computed(const struct bound_table *table, struct error *error)
{
    const struct schema *schema = table->table.schema;
    const GArray *fields = table->definition->fields;

    for (guint i = 0; i < schema->computed->len; i++) {
        const struct computed_column *computed =
            &g_array_index(schema->computed, struct computed_column, i);
        int place = fields_find(fields, computed->name);
        if (place >= 0 && !fields_at(fields, (size_t)place)->is_generated)
            return target_goes_stale(schema, computed, error);
    }
    return 0;
}

static void note_other_columns(struct bound_table *table)
{
    const GArray *fields = table->definition->fields;

    for (guint i = 0; i < fields->len; i++) {
        const struct field *field = fields_at(fields, i);
        if (field->is_generated || find_column(table, field->name) != NULL)
            continue;
        if (field->key_rank > 0 && g_str_has_prefix(field->name, KEY_HASH_COLUMN)) {
            table->has_key_hash = true;
            client_put_name(g_string_append(table->pinned, ", "), field->name);
            g_string_append(table->pinned, "=DEFAULT");
        } else if (!field->is_auto_increment || !g_str_has_prefix(field->name, ROW_ID_COLUMN)) {
            table->table.has_extra_columns = true;
        }
    }
}

static int read_column_details(struct client *client, struct bound_table *table,
                               struct error *error)
{
    g_autoptr(MYSQL_RES) found = client_query(client, error, "SHOW COLUMNS FROM %s", table->name);

    if (found == NULL)
        return -1;
    for (MYSQL_ROW row; (row = mysql_fetch_row(found)) != NULL;) {
        struct bound_column *column = find_column(table, row[COLUMN_NAME]);
        const char *comma = strchr(row[COLUMN_TYPE], ',');
        if (row[COLUMN_EXTRA] != NULL && strcasestr(row[COLUMN_EXTRA], "on update") != NULL) {
            client_put_name(g_string_append(table->pinned, ", "), row[COLUMN_NAME]);
            client_put_name(g_string_append_c(table->pinned, '='), row[COLUMN_NAME]);
        }
        if (column != NULL && column->field->rounds && comma != NULL)
            column->rounds_to = (int)g_ascii_strtoll(comma + 1, NULL, 10);
    }
    table->table.pinned = table->pinned->len > 0 ? table->pinned->str : NULL;
    return 0;
}

/* The parts of an index come one after another. */
static int read_indexes(struct client *client, struct bound_table *table, struct error *error)
{
    g_autoptr(MYSQL_RES) found = client_query(client, error, "SHOW INDEX FROM %s", table->name);
    bool is_on_key = false;

    if (found == NULL)
        return -1;
    for (MYSQL_ROW row; (row = mysql_fetch_row(found)) != NULL;) {
        struct bound_column *column = find_column(table, row[INDEX_COLUMN]);
        bool is_unique = *row[INDEX_IS_PLAIN] == '0';
        if (strcmp(row[INDEX_RANK], "1") == 0) {
            table->has_unique_key |= is_on_key;
            is_on_key = is_unique;
            if (column != NULL)
                column->leads_index = true;
        }
        is_on_key &= column != NULL ? column->source->key_rank > 0 && !column->field->is_generated
                                    : table->has_key_hash && row[INDEX_COLUMN] != NULL &&
                                          g_str_has_prefix(row[INDEX_COLUMN], KEY_HASH_COLUMN);
        if (is_unique && column != NULL && column->is_loose)
            g_hash_table_insert(table->loose_indexes, g_strdup(row[INDEX_NAME]), column);
    }
    table->has_unique_key |= is_on_key;
    return 0;
}

int binding_take_columns(struct target *target, struct bound_table *table, struct error *error)
{
    const struct schema *schema = table->table.schema;

    table->table.keeps_collations = true;
    table->columns = g_new0(struct bound_column, schema->columns->len);
    table->table.extents = g_new0(struct extent, schema->columns->len);
    for (guint i = 0; i < schema->columns->len; i++) {
        if (bind_column(target, table, schema_column(schema, i), error) != 0)
            return -1;
    }
    g_string_append(g_string_prepend(table->insert_head, " ("), ") VALUES ");
    table->table.extents = fit_keep_uncertain(schema, table->table.extents);
    note_other_columns(table);
    if (check_computed(table, error) != 0 || read_column_details(target->client, table, error) != 0)
        return -1;
    if (target->is_application) {
        g_string_truncate(table->pinned, 0);
        table->table.pinned = NULL;
    }
    return read_indexes(target->client, table, error);
}

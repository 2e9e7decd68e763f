#include "connectors/mysql/values/layout.h"

#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/values/conversion.h"
#include "connectors/mysql/values/describe.h"

struct slot {
    struct cell cell;
    bool is_hidden;
};

struct parsed_layout {
    struct layout layout;
    struct slot *slots; /* one for each logged field */
    size_t json_fields;
    size_t row_end; /* the slot, with `has_history` */
    struct scratch scratch;
};

/* MariaDB logs the hash that it keeps for a unique key that is too long for an index. A column of
 * the user's may have such a name too. MySQL does not log the columns of its functional indexes. */
static bool is_hidden(const struct description *it)
{
    return it->is_mariadb && it->declared == NULL && it->column->type == LOGGED_BIGINT &&
           it->column->key_rank == 0 &&
           g_regex_match_simple("^DB_ROW_HASH_[0-9]+$", it->field->name, 0, 0);
}

/* MariaDB adds these to a versioned table that declares no period. */
static bool is_implicit(const struct description *it, const char *name)
{
    return it->declared == NULL && strcmp(it->field->name, name) == 0;
}

static void look_for_period(struct parsed_layout *parsed, const struct description *it,
                            struct slot *slot, const struct definition *known)
{
    if (known == NULL || known->kind != DEFINITION_VERSIONED_TABLE ||
        it->column->type != LOGGED_TIMESTAMP)
        return;

    bool is_implicit_end = is_implicit(it, "row_end");
    slot->is_hidden = is_implicit_end || is_implicit(it, "row_start");
    if (is_implicit_end || (it->declared != NULL && it->declared == definition_row_end(known))) {
        parsed->layout.has_history = true;
        parsed->row_end = (size_t)(slot - parsed->slots);
    }
}

/* The key is that of the current rows, without a hidden end of their period. */
static void close_ranks(struct parsed_layout *parsed, const GArray *logged)
{
    unsigned rank = g_array_index(logged, struct logged_column, parsed->row_end).key_rank;

    for (guint i = 0; rank > 0 && i < parsed->layout.fields->len; i++) {
        struct field *field = fields_at(parsed->layout.fields, i);
        field->key_rank -= field->key_rank > rank;
    }
}

static int add_column(struct parsed_layout *parsed, struct description it, struct slot *slot,
                      const struct definition *known, struct error *error)
{
    struct slice name = charset_to_utf8(&charset_utf8, it.column->name, parsed->scratch.converted);
    struct field field = {.name = g_strndup(name.data, name.length)};

    it.declared =
        known != NULL && known->fields != NULL ? fields_named(known->fields, field.name) : NULL;
    it.field = &field;
    it.cell = &slot->cell;
    int result = describe_logged_column(&it, error);
    slot->is_hidden = is_hidden(&it);
    look_for_period(parsed, &it, slot, known);
    slot->is_hidden |= it.declared != NULL && it.declared->is_unsteady;
    parsed->json_fields += slot->cell.format == CELL_JSON;
    if (result < 0)
        error_format_context(error, "column %s", field.name);
    else if (!slot->is_hidden)
        fields_add(parsed->layout.fields, &field);
    field_clear(&field);
    return result;
}

struct layout *layout_parse(struct slice columns, const struct client *server,
                            struct charsets *charsets, const struct definition *known,
                            struct error *error)
{
    g_autoptr(GArray) logged = table_map_columns(columns, server, error);
    struct description description = {.is_mariadb = server->is_mariadb, .charsets = charsets};

    if (logged == NULL)
        return NULL;

    struct parsed_layout *parsed = g_new0(struct parsed_layout, 1);
    parsed->layout = (struct layout){fields_new(), .logged_fields = logged->len};
    parsed->slots = g_new0(struct slot, logged->len);
    scratch_init(&parsed->scratch);
    for (guint i = 0; i < logged->len; i++) {
        description.column = &g_array_index(logged, struct logged_column, i);
        if (add_column(parsed, description, &parsed->slots[i], known, error) < 0) {
            layout_free(&parsed->layout);
            return NULL;
        }
    }
    if (parsed->layout.has_history && parsed->slots[parsed->row_end].is_hidden)
        close_ranks(parsed, logged);
    return &parsed->layout;
}

void layout_free(struct layout *layout)
{
    struct parsed_layout *parsed = (struct parsed_layout *)layout;

    if (layout == NULL)
        return;
    for (size_t i = 0; i < layout->logged_fields; i++)
        g_clear_pointer(&parsed->slots[i].cell.labels, g_ptr_array_unref);
    g_array_unref(layout->fields);
    scratch_clear(&parsed->scratch);
    g_free(parsed->slots);
    g_free(parsed);
}

static inline struct slice take_bitmap(struct reader *image, size_t bits)
{
    return reader_take(image, (bits + 7) / 8);
}

static inline bool has_bit(struct slice bitmap, size_t place)
{
    return place / 8 < bitmap.length && (bitmap.data[place / 8] >> place % 8 & 1);
}

static inline void take_field(struct parsed_layout *parsed, const struct slot *slot, bool is_null,
                              struct reader *image, GString *row)
{
    if (G_UNLIKELY(slot->is_hidden)) {
        if (!is_null)
            cell_skip(&slot->cell, image);
    } else if (is_null) {
        row_put(row, (struct value){.kind = VALUE_NULL});
    } else {
        cell_take(&slot->cell, image, &parsed->scratch, row);
    }
}

static int finish_row(struct parsed_layout *parsed, const struct reader *image, struct error *error)
{
    scratch_trim(&parsed->scratch);
    if (G_LIKELY(!image->overrun))
        return 0;
    return error_set(error, EBADMSG, "a row in the binary log does not fit its table's columns");
}

int layout_take_row(struct layout *layout, struct reader *image, GString *row, struct error *error)
{
    struct parsed_layout *parsed = (struct parsed_layout *)layout;
    struct slice nulls = take_bitmap(image, layout->logged_fields);

    for (size_t i = 0; i < layout->logged_fields; i++)
        take_field(parsed, &parsed->slots[i], has_bit(nulls, i), image, row);
    return finish_row(parsed, image, error);
}

/* A current row ends at the latest time that a timestamp holds: in 2038, or from 11.5 on in 2106.
 */
bool layout_is_history(const struct layout *layout, struct reader image)
{
    const struct parsed_layout *parsed = (const struct parsed_layout *)layout;
    struct slice nulls = take_bitmap(&image, layout->logged_fields);

    for (size_t i = 0; i < parsed->row_end; i++) {
        if (!has_bit(nulls, i))
            cell_skip(&parsed->slots[i].cell, &image);
    }

    uint64_t seconds = reader_big_endian(&image, 4);
    return (seconds != INT32_MAX && seconds != UINT32_MAX) ||
           reader_big_endian(&image, 3) != G_USEC_PER_SEC - 1;
}

int layout_take_partial_row(struct layout *layout, struct slice old_image, struct reader *image,
                            GString *row, struct error *error)
{
    const uint64_t partial_json = 1;
    struct parsed_layout *parsed = (struct parsed_layout *)layout;
    uint64_t options = reader_packed(image);
    struct slice partial = take_bitmap(image, options == partial_json ? parsed->json_fields : 0);
    struct slice nulls = take_bitmap(image, layout->logged_fields);
    struct reader old = reader_of(old_image);
    struct slice old_nulls = take_bitmap(&old, layout->logged_fields);

    for (size_t i = 0, json_place = 0; i < layout->logged_fields; i++) {
        const struct slot *slot = &parsed->slots[i];
        bool is_partial = slot->cell.format == CELL_JSON && has_bit(partial, json_place++);
        bool was_null = has_bit(old_nulls, i);
        struct slice old_value = was_null ? (struct slice){"", 0} : cell_skip(&slot->cell, &old);
        if (is_partial && !has_bit(nulls, i)) {
            cell_take_differences(&slot->cell, old_value, image, &parsed->scratch, row);
            image->overrun |= was_null;
        } else {
            take_field(parsed, slot, has_bit(nulls, i), image, row);
        }
    }
    image->overrun |= old.overrun || options > partial_json;
    return finish_row(parsed, image, error);
}

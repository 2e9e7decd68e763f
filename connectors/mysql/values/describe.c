#include "connectors/mysql/values/describe.h"

#include "connectors/mysql/binlog/wire.h"
#include "connectors/mysql/values/address.h"
#include "connectors/mysql/values/decimal.h"
#include "connectors/mysql/values/temporal.h"

/* What follows from the logged type alone. */
static const struct {
    enum field_type type;
    enum cell_format format;
    unsigned char size;
} types[] = {
    [LOGGED_TINYINT] = {FIELD_TINYINT, CELL_SIGNED, 1},
    [LOGGED_SMALLINT] = {FIELD_SMALLINT, CELL_SIGNED, 2},
    [LOGGED_MEDIUMINT] = {FIELD_MEDIUMINT, CELL_SIGNED, 3},
    [LOGGED_INT] = {FIELD_INT, CELL_SIGNED, 4},
    [LOGGED_BIGINT] = {FIELD_BIGINT, CELL_SIGNED, 8},
    [LOGGED_YEAR] = {FIELD_YEAR, CELL_YEAR, 0},
    [LOGGED_BIT] = {FIELD_BIT, CELL_BIT, 0},
    [LOGGED_DECIMAL] = {FIELD_DECIMAL, CELL_DECIMAL, 0},
    [LOGGED_FLOAT] = {FIELD_FLOAT, CELL_FLOAT, 0},
    [LOGGED_DOUBLE] = {FIELD_DOUBLE, CELL_DOUBLE, 0},
    [LOGGED_DATE] = {FIELD_DATE, CELL_MOMENT, 0},
    [LOGGED_TIME] = {FIELD_TIME, CELL_MOMENT, 0},
    [LOGGED_DATETIME] = {FIELD_DATETIME, CELL_MOMENT, 0},
    [LOGGED_TIMESTAMP] = {FIELD_TIMESTAMP, CELL_MOMENT, 0},
    [LOGGED_OLD_TIME] = {FIELD_TIME, CELL_OLD_MOMENT, 0},
    [LOGGED_OLD_DATETIME] = {FIELD_DATETIME, CELL_OLD_MOMENT, 0},
    [LOGGED_OLD_TIMESTAMP] = {FIELD_TIMESTAMP, CELL_OLD_MOMENT, 0},
    [LOGGED_CHAR] = {FIELD_CHAR, CELL_TEXT, 0},
    [LOGGED_VARCHAR] = {FIELD_VARCHAR, CELL_TEXT, 0},
    [LOGGED_COMPRESSED_VARCHAR] = {FIELD_VARCHAR, CELL_TEXT, 0},
    [LOGGED_BLOB] = {FIELD_TEXT, CELL_TEXT, 0},
    [LOGGED_COMPRESSED_BLOB] = {FIELD_TEXT, CELL_TEXT, 0},
    [LOGGED_ENUM] = {FIELD_ENUM, CELL_ENUM, 0},
    [LOGGED_SET] = {FIELD_SET, CELL_SET, 0},
    [LOGGED_JSON] = {FIELD_JSON, CELL_JSON, 0},
    [LOGGED_GEOMETRY] = {FIELD_GEOMETRY, CELL_BINARY, 0},
    [LOGGED_VECTOR] = {FIELD_VECTOR, CELL_BINARY, 0},
};

static int require(bool is_possible, struct error *error)
{
    return is_possible ? 0 : table_map_malformed(error);
}

static int take_size(const struct description *it, unsigned most, struct error *error)
{
    it->cell->size = it->column->details;
    return require(it->cell->size > 0 && it->cell->size <= most, error);
}

static int describe_bit(const struct description *it, struct error *error)
{
    it->field->length = 8 * (it->column->details >> 8) + (it->column->details & 0xff);
    it->cell->size = (it->field->length + 7) / 8;
    return require(it->cell->size > 0 && it->cell->size <= sizeof(uint64_t), error);
}

static int describe_decimal(const struct description *it, struct error *error)
{
    it->cell->length = it->field->length = it->column->details & 0xff;
    it->field->scale = it->column->details >> 8;
    return require(packed_decimal_is_possible(it->field->length, it->field->scale), error);
}

/* MariaDB logs its old formats alike whatever their fraction, on which their size depends. */
static int describe_old_moment(const struct description *it, struct error *error)
{
    if (!it->is_mariadb)
        return 0;
    if (it->declared != NULL && it->declared->type == it->field->type &&
        it->declared->scale <= MOST_TIME_SCALE) {
        it->field->scale = it->declared->scale;
        return 0;
    }
    error_format(error, ENOTSUP,
                 "it is in the temporal format of MariaDB 5.3, whose size the binary log omits");
    return error_hint(error, "SET GLOBAL mysql56_temporal_format = ON, rebuild the table with "
                             "ALTER TABLE ... FORCE, and write skip-gap to the channel");
}

/* Some of MariaDB's types are logged as the binary strings that hold them. */
static void describe_binary(const struct description *it)
{
    const struct field *declared = it->declared;
    struct field *field = it->field;

    it->cell->format = CELL_BINARY;
    field->type += FIELD_BINARY - FIELD_CHAR;
    if (field->type == FIELD_BINARY)
        it->cell->length = field->length;
    if (declared == NULL || field->length == 0)
        return;
    if (field->type == FIELD_BINARY && field->length == address_size(declared->type))
        it->cell->format = CELL_ADDRESS;
    else if (field->type != FIELD_VARBINARY || declared->type != FIELD_VECTOR ||
             field->length != declared->length * sizeof(float))
        return;
    field->type = declared->type;
    field->length = declared->length;
}

static const struct collation *find_collation(const struct description *it, struct error *error)
{
    const struct collation *collation = collation_by_id(it->charsets, it->column->collation, error);

    if (collation != NULL)
        it->cell->charset = collation->charset;
    return collation;
}

static int describe_string(const struct description *it, struct error *error)
{
    const struct logged_column *column = it->column;
    const struct collation *collation = find_collation(it, error);

    if (collation == NULL)
        return -1;
    it->cell->is_compressed =
        column->type == LOGGED_COMPRESSED_VARCHAR || column->type == LOGGED_COMPRESSED_BLOB;
    if (it->field->type == FIELD_TEXT) {
        if (take_size(it, 4, error) < 0)
            return -1;
        it->field->type = FIELD_TINYTEXT + it->cell->size - 1;
    } else {
        it->cell->size = column->details > 0xff ? 2 : 1;
        it->field->length =
            (column->details - it->cell->is_compressed) / collation->bytes_per_character;
    }
    if (collation->is_binary)
        describe_binary(it);
    else
        it->field->collation = g_strdup(collation->name);
    return 0;
}

static int describe_labels(const struct description *it, struct error *error)
{
    const struct collation *collation = find_collation(it, error);
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    g_autoptr(GString) scratch = g_string_new(NULL);

    if (collation == NULL)
        return -1;
    it->cell->labels = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (struct reader in = reader_of(it->column->labels); reader_has_more(&in);) {
        struct slice label =
            charset_to_utf8(collation->charset, reader_take(&in, reader_packed(&in)), scratch);
        g_autofree char *text = g_strndup(label.data, label.length);
        g_ptr_array_add(it->cell->labels, g_bytes_new(label.data, label.length));
        g_strv_builder_add(labels, text);
    }
    it->field->labels = g_strv_builder_end(labels);
    it->field->collation = g_strdup(collation->name);
    return take_size(it, sizeof(uint64_t), error);
}

/* A geometry or a vector. */
static int describe_blob(const struct description *it, struct error *error)
{
    if (it->field->type == FIELD_VECTOR)
        it->field->length = it->column->subtype;
    else if (it->column->subtype <= FIELD_GEOMETRYCOLLECTION - FIELD_GEOMETRY)
        it->field->type += it->column->subtype;
    return take_size(it, 4, error);
}

static int describe_details(const struct description *it, struct error *error)
{
    switch (it->cell->format) {
    case CELL_SIGNED:
        it->field->is_unsigned = it->column->is_unsigned;
        it->cell->format = it->column->is_unsigned ? CELL_UNSIGNED : CELL_SIGNED;
        return 0;
    case CELL_BIT:
        return describe_bit(it, error);
    case CELL_DECIMAL:
        return describe_decimal(it, error);
    case CELL_MOMENT:
        it->field->scale = it->column->details;
        return require(it->field->scale <= MOST_TIME_SCALE, error);
    case CELL_OLD_MOMENT:
        return describe_old_moment(it, error);
    case CELL_TEXT:
        return describe_string(it, error);
    case CELL_ENUM:
    case CELL_SET:
        return describe_labels(it, error);
    case CELL_JSON:
        return take_size(it, 4, error);
    case CELL_BINARY:
        return describe_blob(it, error);
    default:
        return 0;
    }
}

int describe_logged_column(const struct description *description, struct error *error)
{
    const struct logged_column *column = description->column;
    struct field *field = description->field;
    struct cell *cell = description->cell;

    field->type = types[column->type].type;
    field->not_null = !column->is_nullable;
    field->key_rank = column->key_rank;
    cell->format = types[column->type].format;
    cell->size = types[column->type].size;
    if (describe_details(description, error) < 0)
        return -1;
    cell->type = field->type;
    cell->scale = field->scale;
    return 0;
}

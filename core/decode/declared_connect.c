#include "core/decode/declared.h"

struct meaning {
    const char *name;
    enum standard_kind kind;
    enum coding coding;
    int unit;
};

static const struct meaning literal_types[] = {
    {"boolean", .kind = STANDARD_BOOLEAN}, {"int8", .kind = STANDARD_SMALLINT},
    {"int16", .kind = STANDARD_SMALLINT},  {"int32", .kind = STANDARD_INTEGER},
    {"int64", .kind = STANDARD_BIGINT},    {"float", .kind = STANDARD_REAL},
    {"float32", .kind = STANDARD_REAL},    {"double", .kind = STANDARD_DOUBLE},
    {"float64", .kind = STANDARD_DOUBLE},  {"string", .kind = STANDARD_TEXT},
    {"bytes", .kind = STANDARD_BINARY},    {0},
};

#define CONNECT "org.apache.kafka.connect.data."
#define TIME "io.debezium.time."
#define DATA "io.debezium.data."

/* No other engine has nanoseconds, so only text holds them. */
static const struct meaning logical_types[] = {
    {CONNECT "Decimal", STANDARD_NUMERIC, .coding = CODING_UNSCALED},
    {CONNECT "Date", STANDARD_DATE, .coding = CODING_DAYS},
    {CONNECT "Time", STANDARD_TIME, CODING_CLOCK, UNIT_MILLI},
    {CONNECT "Timestamp", STANDARD_DATETIME, CODING_EPOCH, UNIT_MILLI},
    {TIME "Date", STANDARD_DATE, .coding = CODING_DAYS},
    {TIME "Time", STANDARD_TIME, CODING_CLOCK, UNIT_MILLI},
    {TIME "MicroTime", STANDARD_TIME, CODING_CLOCK, UNIT_MICRO},
    {TIME "NanoTime", STANDARD_TEXT, CODING_CLOCK, UNIT_NANO},
    {TIME "Timestamp", STANDARD_DATETIME, CODING_EPOCH, UNIT_MILLI},
    {TIME "MicroTimestamp", STANDARD_DATETIME, CODING_EPOCH, UNIT_MICRO},
    {TIME "NanoTimestamp", STANDARD_TEXT, CODING_EPOCH, UNIT_NANO},
    {TIME "IsoDate", STANDARD_DATE, .coding = CODING_ZULU},
    {TIME "IsoTime", STANDARD_TIME, .coding = CODING_ZULU},
    {TIME "IsoTimestamp", STANDARD_DATETIME, .coding = CODING_ZULU},
    {TIME "ZonedTime", .kind = STANDARD_TIME_TZ},
    {TIME "ZonedTimestamp", .kind = STANDARD_INSTANT},
    {TIME "Interval", .kind = STANDARD_INTERVAL},
    {TIME "MicroDuration", STANDARD_INTERVAL, .coding = CODING_SPAN},
    {DATA "VariableScaleDecimal", STANDARD_NUMERIC, .coding = CODING_SCALED},
    {DATA "Bits", STANDARD_TEXT, .coding = CODING_BITS},
    {DATA "Json", .kind = STANDARD_JSON},
    {DATA "Uuid", .kind = STANDARD_UUID},
    {DATA "geometry.Geometry", STANDARD_BINARY, .coding = CODING_GEOMETRY},
    {DATA "geometry.Geography", STANDARD_BINARY, .coding = CODING_GEOMETRY},
    {DATA "geometry.Point", STANDARD_BINARY, .coding = CODING_GEOMETRY},
    {0},
};

static const struct meaning *look_up(const struct meaning *table, const struct json_node *name)
{
    while (table->name != NULL && !node_is(name, table->name))
        table++;
    return table->name != NULL ? table : NULL;
}

/* 0 if there is none. */
static int parameter(const struct json_node *schema, const char *name)
{
    int64_t number;

    return node_to_integer(node_get(node_get(schema, "parameters"), name), &number)
               ? (int)CLAMP(number, -INT32_MAX, INT32_MAX)
               : 0;
}

static void size_decimal(const struct json_node *schema, struct record_field *field)
{
    int precision = parameter(schema, "connect.decimal.precision");

    field->unit = parameter(schema, "scale");
    if (field->unit >= 0 && precision >= field->unit) {
        field->type.length = (unsigned)precision;
        field->type.scale = (unsigned)field->unit;
    }
}

/* A logical type that is not listed, such as Enum, Year or Xml, means what its literal type does.
 * Structs and maps stay JSON. */
static void describe(const struct json_node *schema, bool is_mysql, struct record_field *field)
{
    static const struct meaning other = {.kind = STANDARD_JSON};
    bool is_array = node_is(node_get(schema, "type"), "array");

    while (node_is(node_get(schema, "type"), "array"))
        schema = node_get(schema, "items");

    const struct meaning *meaning = look_up(logical_types, node_get(schema, "name"))
                                        ?: look_up(literal_types, node_get(schema, "type"));
    field->type.is_array = is_array && meaning != NULL;
    meaning = meaning ?: &other;
    field->type.kind = meaning->kind;
    field->coding = meaning->coding;
    field->unit = meaning->coding == CODING_BITS ? parameter(schema, "length") : meaning->unit;
    if (field->coding == CODING_UNSCALED)
        size_decimal(schema, field);
    if (is_mysql && field->coding == CODING_BITS)
        field->type.kind = field->unit < 64 ? STANDARD_BIGINT : STANDARD_UNSIGNED;
    if (is_mysql && field->type.kind == STANDARD_TIME)
        field->type.kind = STANDARD_DURATION;
}

static const struct json_node *find_field(const struct json_node *schema, const char *name)
{
    const struct json_node *fields = node_get(schema, "fields");

    FOR_EACH_NODE (field, fields) {
        if (node_is(node_get(field, "field"), name))
            return field;
    }
    return node_get(fields, name);
}

static GArray *describe_all(const struct json_node *row, bool is_mysql)
{
    const struct json_node *columns = node_get(row, "fields");

    if (columns->count == 0)
        return NULL;

    GArray *fields = record_fields_new();
    FOR_EACH_NODE (column, columns) {
        struct record_field *field = record_fields_add(fields, node_get(column, "field")->text);
        describe(column, is_mysql, field);
        field->not_null = node_is(node_get(column, "optional"), "false");
        field->has_default = node_get(column, "default")->kind != NODE_NULL;
    }
    return fields;
}

GArray *declared_by_connect(const struct json_node *envelope)
{
    const struct json_node *source = node_get(find_field(envelope, "source"), "name");
    bool is_mysql = node_is(source, "io.debezium.connector.mysql.Source") ||
                    node_is(source, "io.debezium.connector.mariadb.Source");

    return describe_all(find_field(envelope, "after"), is_mysql)
               ?: describe_all(find_field(envelope, "before"), is_mysql);
}

GArray *declared_by_connect_key(const struct json_node *key)
{
    return describe_all(key, false);
}

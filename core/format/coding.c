#include "core/format/coding.h"

#include "core/base/json.h"

#define DATA "io.debezium.data."
#define TIME "io.debezium.time."
#define TYPE(type, optional) "{\"type\":\"" type "\",\"optional\":" optional
#define MEMBER(type, optional, name) TYPE(type, optional) ",\"field\":\"" name "\"}"

enum {
    MILLISECONDS = 3
};

// clang-format off
static const char point_members[] = "\"fields\":["
    MEMBER("double", "false", "x") "," MEMBER("double", "false", "y") ","
    MEMBER("bytes", "true", "wkb") "," MEMBER("int32", "true", "srid") "]";
static const char geometry_members[] = "\"fields\":["
    MEMBER("bytes", "false", "wkb") "," MEMBER("int32", "true", "srid") ","
    TYPE("map", "true") ",\"keys\":" TYPE("string", "false") "},\"values\":" TYPE("string", "false") "},"
    "\"field\":\"extensions\"}]";
// clang-format on

static const struct coding string = {"string", .put = put_as_string};
static const struct coding string_as_in_events = {"string", .put = put_as_in_events};
static const struct coding decimal = {"bytes", "org.apache.kafka.connect.data.Decimal",
                                      .put = put_decimal};
static const struct coding bit = {"boolean", .put = put_bit};

static const struct coding by_flavor[FLAVOR_COUNT] = {
    [FLAVOR_UUID] = {"string", DATA "Uuid", .put = put_as_string},
    [FLAVOR_XML] = {"string", DATA "Xml", .put = put_as_string},
    [FLAVOR_ENUM] = {"string", DATA "Enum", .put = put_as_string},
    [FLAVOR_SET] = {"string", DATA "EnumSet", .put = put_as_string},
    [FLAVOR_YEAR] = {"int32", TIME "Year", .put = put_digits},
    [FLAVOR_BITS] = {"bytes", DATA "Bits", .put = put_bits},
    [FLAVOR_BIT_STRING] = {"bytes", DATA "Bits", .put = put_bit_string},
    [FLAVOR_INTERVAL] = {"int64", TIME "MicroDuration", .put = put_duration},
    [FLAVOR_PAIRS] = {"string", DATA "Json", .put = put_pairs},
    [FLAVOR_TREE_PATH] = {"string", DATA "Ltree", .put = put_as_string},
    [FLAVOR_POINT_TEXT] = {"struct", DATA "geometry.Point", put_point_text, point_members},
    [FLAVOR_POINT] = {"struct", DATA "geometry.Point", put_point, point_members},
    [FLAVOR_GEOMETRY] = {"struct", DATA "geometry.Geometry", put_geometry, geometry_members},
    [FLAVOR_VECTOR] = {"array", DATA "FloatVector", put_vector,
                       "\"items\":{\"type\":\"float\",\"optional\":false}"},
};

static const struct coding *flavored_coding(const struct stencil_field *field)
{
    enum flavor flavor = field->nature.flavor;

    if ((flavor == FLAVOR_BITS || flavor == FLAVOR_BIT_STRING) && field->nature.bits == 1)
        return &bit;
    if ((flavor == FLAVOR_BIT_STRING || flavor == FLAVOR_INTERVAL) && !field->style->is_native)
        return &string;
    return &by_flavor[flavor];
}

static const struct coding *integer_coding(const struct stencil_field *field)
{
    static const struct coding int8 = {"int8", .put = put_digits};
    static const struct coding int16 = {"int16", .put = put_digits};
    static const struct coding int32 = {"int32", .put = put_digits};
    static const struct coding int64 = {"int64", .put = put_digits};
    static const struct coding checked = {"int64", .put = put_int64};
    unsigned bits = stencil_signed_bits(field);

    if (bits > 64 && field->style->has_envelope)
        return field->style->is_native ? &checked : &string;
    if (bits > 32)
        return &int64;
    if (bits > 16)
        return &int32;
    return bits > 8 ? &int16 : &int8;
}

static const struct coding *decimal_coding(const struct stencil_field *field)
{
    static const struct coding variable = {
        "struct", DATA "VariableScaleDecimal", put_variable_decimal,
        "\"fields\":[" MEMBER("int32", "false", "scale") "," MEMBER("bytes", "false", "value") "]"};

    if (!field->style->is_native)
        return &string_as_in_events;
    return field->extent.has_scale ? &decimal : &variable;
}

/* A time that may be longer than a day is always in microseconds. */
static const struct coding *native_time_coding(const struct stencil_field *field)
{
    static const struct coding date = {"int32", TIME "Date", .put = put_days};
    static const struct coding time = {"int32", TIME "Time", .put = put_time_millis};
    static const struct coding micro_time = {"int64", TIME "MicroTime", .put = put_time_micros};
    static const struct coding zoned_time = {"string", TIME "ZonedTime", .put = put_zoned_time};
    static const struct coding stamp = {"int64", TIME "Timestamp", .put = put_timestamp_millis};
    static const struct coding micro_stamp = {"int64", TIME "MicroTimestamp",
                                              .put = put_timestamp_micros};
    static const struct coding zoned_stamp = {"string", TIME "ZonedTimestamp",
                                              .put = put_zoned_timestamp};
    bool is_coarse = field->extent.has_scale && field->extent.scale <= MILLISECONDS;

    switch (field->column->type) {
    case TYPE_DATE:
        return &date;
    case TYPE_TIME:
        return is_coarse && (field->extent.lacks & LACKS_LONG_TIMES) != 0 ? &time : &micro_time;
    case TYPE_TIME_TZ:
        return &zoned_time;
    case TYPE_DATETIME:
        return is_coarse ? &stamp : &micro_stamp;
    default:
        return &zoned_stamp;
    }
}

static const struct coding *time_coding(const struct stencil_field *field)
{
    static const struct coding instant = {"string", .put = put_sql_instant};

    if (field->style->is_native)
        return native_time_coding(field);
    if (field->column->type == TYPE_INSTANT)
        return &instant;
    return field->column->type == TYPE_TIME_TZ ? &string_as_in_events : &string;
}

const struct coding *coding_for(const struct stencil_field *field)
{
    static const struct coding boolean = {"boolean", .put = put_as_in_events};
    static const struct coding float32 = {"float", .put = put_as_in_events};
    static const struct coding float64 = {"double", .put = put_as_in_events};
    static const struct coding bytes = {"bytes", .put = put_as_in_events};
    static const struct coding json = {"string", DATA "Json", .put = put_as_string};

    if (field->nature.flavor != FLAVOR_PLAIN)
        return flavored_coding(field);
    switch (field->column->type) {
    case TYPE_TEXT:
        return &string;
    case TYPE_BOOLEAN:
        return &boolean;
    case TYPE_INTEGER:
        return integer_coding(field);
    case TYPE_FLOAT:
        return field->extent.bits == 32 ? &float32 : &float64;
    case TYPE_DECIMAL:
    case TYPE_MONEY:
        return decimal_coding(field);
    case TYPE_BINARY:
        return &bytes;
    case TYPE_JSON:
        return &json;
    default:
        return time_coding(field);
    }
}

static void put_parameters(const struct stencil_field *field, GString *out)
{
    if (field->coding == &decimal) {
        g_string_append_printf(out, ",\"parameters\":{\"scale\":\"%d\"", field->extent.scale);
        if (field->column->type == TYPE_DECIMAL)
            g_string_append_printf(out, ",\"connect.decimal.precision\":\"%u\"",
                                   field->extent.digits);
        bytes_put_byte(out, '}');
    } else if (field->nature.labels != NULL) {
        g_autofree char *allowed = g_strjoinv(",", field->nature.labels);
        bytes_put_literal(out, ",\"parameters\":{\"allowed\":");
        json_put_text(out, allowed);
        bytes_put_byte(out, '}');
    } else if (field->coding->put == put_bits || field->coding->put == put_bit_string) {
        g_string_append_printf(out, ",\"parameters\":{\"length\":\"%u\"}",
                               field->nature.bits > 0 ? field->nature.bits : INT32_MAX);
    }
}

/* Without the braces. */
static void put_scalar_schema(const struct stencil_field *field, bool is_optional, GString *out)
{
    const struct coding *coding = field->coding;

    g_string_append_printf(out, "\"type\":\"%s\",", coding->type);
    if (coding->members != NULL)
        g_string_append_printf(out, "%s,", coding->members);
    g_string_append_printf(out, "\"optional\":%s", is_optional ? "true" : "false");
    if (coding->name != NULL)
        g_string_append_printf(out, ",\"name\":\"%s\",\"version\":%d", coding->name,
                               coding->members == geometry_members ? 2 : 1);
    put_parameters(field, out);
}

/* No field has a default, which Kafka Connect would put in the place of a null. */
void coding_put_schema(const struct stencil_field *field, GString *out)
{
    const struct column *column = field->column;

    bytes_put_byte(out, '{');
    if (column->array_delimiter != 0) {
        bytes_put_literal(out, "\"type\":\"array\",\"items\":{");
        put_scalar_schema(field, true, out);
        g_string_append_printf(out, "},\"optional\":%s", column->not_null ? "false" : "true");
    } else {
        put_scalar_schema(field, !column->not_null, out);
    }
    bytes_put_literal(out, ",\"field\":");
    json_put_text(out, column->name);
    bytes_put_byte(out, '}');
}

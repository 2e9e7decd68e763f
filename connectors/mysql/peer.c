#include "connectors/mysql/peer.h"

#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/field.h"
#include "core/base/json.h"

static enum flavor flavor_of(enum field_type type)
{
    switch (type) {
    case FIELD_YEAR:
        return FLAVOR_YEAR;
    case FIELD_BIT:
        return FLAVOR_BITS;
    case FIELD_ENUM:
        return FLAVOR_ENUM;
    case FIELD_SET:
        return FLAVOR_SET;
    case FIELD_UUID:
        return FLAVOR_UUID;
    case FIELD_VECTOR:
        return FLAVOR_VECTOR;
    case FIELD_POINT:
        return FLAVOR_POINT;
    default:
        return type >= FIELD_GEOMETRY && type <= FIELD_GEOMETRYCOLLECTION ? FLAVOR_GEOMETRY
                                                                          : FLAVOR_PLAIN;
    }
}

static void describe(const struct schema *schema G_GNUC_UNUSED, const struct column *column,
                     struct nature *nature)
{
    struct field field;

    if (field_from_column(column, &field))
        *nature = (struct nature){flavor_of(field.type), field.length, field.labels};
}

static void put_origin(const char *position, GString *out)
{
    struct coordinates place;

    if (!coordinates_parse(position, &place))
        place = (struct coordinates){0};
    bytes_put_literal(out, ",\"server_id\":0,\"gtid\":null,\"file\":");
    json_put_text(out, place.file);
    bytes_put_literal(out, ",\"pos\":");
    json_put_number(out, place.offset);
    bytes_put_literal(out, ",\"row\":0,\"thread\":null,\"query\":null");
}

const struct peer_ops mysql_peer_ops = {
    .describe = describe,
    .origin_fields = (const struct origin_field[]){{"server_id", "int64", false},
                                                   {"gtid", "string", true},
                                                   {"file", "string", false},
                                                   {"pos", "int64", false},
                                                   {"row", "int32", false},
                                                   {"thread", "int64", true},
                                                   {"query", "string", true},
                                                   {0}},
    .put_origin = put_origin,
    .has_canal_types = true,
};

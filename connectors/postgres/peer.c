#include "connectors/postgres/peer.h"

#include "connectors/postgres/measure.h"
#include "connectors/postgres/resume.h"
#include "core/base/json.h"
#include "core/base/reading.h"

/* Of 'it''s' or E'back\\slash'. */
static void take_literal(struct reader *in, GString *text)
{
    reader_skip(in, "E");
    reader_skip(in, "'");
    while (reader_has_more(in)) {
        if (reader_skip(in, "''") || reader_skip(in, "\\\\"))
            bytes_put_byte(text, in->at[-1]);
        else if (reader_skip(in, "'"))
            return;
        else
            bytes_put_byte(text, (int)reader_byte(in));
    }
}

static GStrv read_labels(struct slice literals)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    g_autoptr(GString) label = g_string_new(NULL);

    for (struct reader in = reader_of(literals); reader_has_more(&in); reader_skip(&in, ", ")) {
        take_literal(&in, g_string_truncate(label, 0));
        g_strv_builder_add(labels, label->str);
    }
    return g_strv_builder_end(labels);
}

/* Of the user's types, only an extension's and a table's have no definition. */
static enum flavor custom_flavor(const struct custom_type *type, struct nature *nature)
{
    struct slice labels = custom_type_labels(type);
    const char *dot = strrchr(type->type_name, '.');
    const char *name = dot != NULL ? dot + 1 : type->type_name;

    if (labels.data != NULL) {
        nature->labels = read_labels(labels);
        return FLAVOR_ENUM;
    }
    if (custom_type_is_spelled_out(type))
        return FLAVOR_PLAIN;
    if (strcmp(name, "hstore") == 0)
        return FLAVOR_PAIRS;
    return strcmp(name, "ltree") == 0 ? FLAVOR_TREE_PATH : FLAVOR_PLAIN;
}

static void describe(const struct schema *schema, const struct column *column,
                     struct nature *nature)
{
    static const struct {
        const char *name;
        enum flavor flavor;
    } built_in[] = {
        {"uuid", FLAVOR_UUID},        {"xml", FLAVOR_XML},           {"bit", FLAVOR_BIT_STRING},
        {"point", FLAVOR_POINT_TEXT}, {"interval", FLAVOR_INTERVAL},
    };
    g_autofree char *name = measure_base_name(schema, column->type_name);
    struct slice word = {name, strcspn(name, " (")};
    const char *modifier = strchr(name, '(');

    if (column->type != TYPE_TEXT || g_str_has_suffix(name, "[]"))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
        if (slice_equal(word, slice_of_text(built_in[i].name)))
            nature->flavor = built_in[i].flavor;
    }
    if (nature->flavor == FLAVOR_BIT_STRING && modifier != NULL)
        nature->bits = (unsigned)strtoul(modifier + 1, NULL, 10);
    for (guint i = 0; i < schema->custom_types->len; i++) {
        const struct custom_type *type =
            &g_array_index(schema->custom_types, struct custom_type, i);
        if (strcmp(type->type_name, name) == 0)
            nature->flavor = custom_flavor(type, nature);
    }
}

static const char *option_value(const PQconninfoOption *options, const char *keyword)
{
    while (options != NULL && options->keyword != NULL && strcmp(options->keyword, keyword) != 0)
        options++;
    return options != NULL ? options->val : NULL;
}

/* As in libpq, it is the user's name unless the URL has another. */
static char *database(const struct config *connection)
{
    PQconninfoOption *options = PQconninfoParse(config_text(connection, "url"), NULL);
    const char *named = option_value(options, "dbname");
    char *name = g_strdup(named != NULL ? named : option_value(options, "user"));

    PQconninfoFree(options);
    return name;
}

static void put_origin(const char *position, GString *out)
{
    bytes_put_literal(out, ",\"txId\":null,\"lsn\":");
    json_put_number(out, lsn_parse(position));
    bytes_put_literal(out, ",\"xmin\":null,\"origin\":null,\"origin_lsn\":null");
}

const struct peer_ops postgres_peer_ops = {
    .describe = describe,
    .database = database,
    .origin_fields = (const struct origin_field[]){{"txId", "int64", true},
                                                   {"lsn", "int64", true},
                                                   {"xmin", "int64", true},
                                                   {"origin", "string", true},
                                                   {"origin_lsn", "int64", true},
                                                   {0}},
    .put_origin = put_origin,
};

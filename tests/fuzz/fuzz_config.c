/* The config of each kind of object, in the first part: its values, URLs, secrets and rules. */
#include "connectors/mysql/url.h"
#include "core/base/secrets.h"
#include "core/publish/keys.h"
#include "core/rules/projection.h"
#include "core/tree/draft.h"
#include "tests/fuzz/support.h"

#include <libpq-fe.h>

static void check_masking(const char *text)
{
    g_autofree char *masked = secrets_mask(text);
    g_autofree char *restored = secrets_restore(masked, text);

    if (strstr(text, SECRET_MASK) == NULL)
        require(strcmp(restored, text) == 0, slice_of_text(restored));
}

/* Text that stands there twice may also be something else than the password. */
static void check_hidden(const struct config *connection, const char *password)
{
    const char *text = config_source(connection);
    g_autofree char *masked = secrets_mask(text);

    if (password != NULL && strchr(password, '*') == NULL && *password != '\0' &&
        strstr(text, password) == g_strrstr(text, password))
        require(strstr(masked, password) == NULL, slice_of_text(masked));
}

static void check_passwords(const struct config *connection)
{
    PQconninfoOption *options = PQconninfoParse(config_text(connection, "url"), NULL);
    const char *dialect = connector_of(connection)->schemes[0];
    g_auto(server_url_t) mysql = {0};

    check_hidden(connection, config_text(connection, "password"));
    if (g_str_equal(dialect, "mysql") &&
        server_url_parse(connection, &mysql, &(struct error){0}) == 0)
        check_hidden(connection, mysql.password);
    for (PQconninfoOption *each = options; each != NULL && each->keyword != NULL; each++) {
        if (g_str_equal(dialect, "postgresql") && g_str_has_suffix(each->keyword, "password"))
            check_hidden(connection, each->val);
    }
    PQconninfoFree(options);
}

static struct schema *sample_table(void)
{
    static const struct column columns[] = {
        {"id", "integer", TYPE_INTEGER, .not_null = true, .key_rank = 1},
        {"a", "text", .type = TYPE_TEXT},
        {"b", "numeric(10,2)", .type = TYPE_DECIMAL},
    };
    struct schema *schema = schema_new("postgresql", "public", "t");

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        struct column copy = columns[i];
        copy.name = g_strdup(copy.name);
        copy.type_name = g_strdup(copy.type_name);
        g_array_append_val(schema->columns, copy);
    }
    return schema_seal(schema);
}

/* Nothing connects: these only tell the rules which engines they are for. */
static int read_rules(const struct config *applier, struct error *error)
{
    g_autoptr(config_ref_t) source = config_of(&connection_kind, "url = postgresql:///source");
    g_autoptr(config_ref_t) target = config_of(&connection_kind, "url = sqlite:///target");
    g_autoptr(schema_ref_t) schema = sample_table();
    struct rules *rules = rules_new(applier, source, target, error);
    struct projection *projection = rules != NULL ? projection_new(rules, schema, error) : NULL;
    int result = projection != NULL ? 0 : -1;

    g_clear_pointer(&projection, projection_free);
    g_clear_pointer(&rules, rules_free);
    g_free(publishing_fill_topic(applier, "public", "t"));
    return result;
}

static void read_selection(const struct config *config)
{
    g_autoptr(selection_t) selection = selection_new(config);

    selection_has(selection, "public", "t");
    g_free(selection_as_regex(selection, false));
    g_free(selection_as_regex(selection, true));
}

void fuzz(unsigned variant, const GPtrArray *parts)
{
    const struct kind *kind = configured_kinds[variant % G_N_ELEMENTS(configured_kinds)];
    g_autofree char *text = part_text(parts, 0);
    struct error error = {0};
    g_autoptr(config_ref_t) config = draft_parse_text(kind, part_at(parts, 0), &error);

    check_masking(text);
    g_free(config_peek(text, "source"));
    if (config == NULL || (kind == &applier_kind && read_rules(config, &error) != 0))
        check_error(&error);
    else if (kind == &connection_kind)
        check_passwords(config);
    else if (kind != &service_kind)
        read_selection(config);
}

#include "core/service/heading.h"

#include "core/base/json.h"
#include "core/base/words.h"
#include "core/model/decimal.h"
#include "core/service/given.h"

enum {
    MOST_DIGITS = 1000
};

static void clear_field(void *data)
{
    struct attribute *field = data;

    g_free(field->name);
    g_string_free(field->json_name, TRUE);
}

GArray *heading_new(void)
{
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct attribute));

    g_array_set_clear_func(fields, clear_field);
    return fields;
}

struct attribute *heading_add(GArray *fields, const char *name, struct error *error)
{
    if (heading_find_folded(fields, name) >= 0) {
        error_set(error, EINVAL, "the name \"%s\" comes twice", name);
        error_hint(error, "give one of them another name; in a query, with AS");
        return NULL;
    }
    if (fields->len == MOST_FIELDS) {
        error_set(error, EINVAL, "there are more than %d columns", MOST_FIELDS);
        error_hint(error, "take only those that are needed");
        return NULL;
    }

    struct attribute field = {g_strdup(name), .json_name = g_string_new(NULL)};
    json_put_text(field.json_name, name);
    bytes_put_byte(field.json_name, ':');
    g_array_append_val(fields, field);
    return heading_at(fields, fields->len - 1);
}

int heading_add_schema(GArray *fields, const struct schema *schema, struct error *error)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        struct attribute *field = heading_add(fields, column->name, error);
        if (field == NULL)
            return -1;
        field->is_typed = *column->type_name != '\0';
        field->array_delimiter = column->array_delimiter;
        field->type = column->type == TYPE_MONEY && column->array_delimiter == 0 ? TYPE_DECIMAL
                                                                                 : column->type;
    }
    return 0;
}

int heading_find(const GArray *fields, struct slice name)
{
    for (guint i = 0; i < fields->len; i++) {
        if (slice_equal(slice_of_text(heading_at(fields, i)->name), name))
            return (int)i;
    }
    return -1;
}

int heading_find_folded(const GArray *fields, const char *name)
{
    for (guint i = 0; i < fields->len; i++) {
        if (g_ascii_strcasecmp(heading_at(fields, i)->name, name) == 0)
            return (int)i;
    }
    return -1;
}

int heading_refuse(const GArray *fields, const GArray *more, const char *noun, const char *name,
                   struct error *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (guint i = 0; i < fields->len; i++)
        g_ptr_array_add(known, heading_at(fields, i)->name);
    for (guint i = 0; more != NULL && i < more->len; i++)
        g_ptr_array_add(known, heading_at(more, i)->name);
    return words_unknown(noun, name, known, error);
}

static int set_type(struct attribute *field, const char *name, struct error *error)
{
    static const struct {
        const char *name;
        enum value_type type;
    } types[] = {
        {"text", TYPE_TEXT},           {"integer", TYPE_INTEGER},   {"real", TYPE_FLOAT},
        {"decimal", TYPE_DECIMAL},     {"boolean", TYPE_BOOLEAN},   {"date", TYPE_DATE},
        {"time", TYPE_TIME},           {"datetime", TYPE_DATETIME}, {"instant", TYPE_INSTANT},
        {"json", TYPE_JSON},           {"binary", TYPE_BINARY},     {"int", TYPE_INTEGER},
        {"bigint", TYPE_INTEGER},      {"float", TYPE_FLOAT},       {"double", TYPE_FLOAT},
        {"numeric", TYPE_DECIMAL},     {"bool", TYPE_BOOLEAN},      {"timestamp", TYPE_DATETIME},
        {"timestamptz", TYPE_INSTANT}, {"blob", TYPE_BINARY},
    };
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    field->is_typed = true;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        field->type = types[i].type;
        if (g_ascii_strcasecmp(types[i].name, name) == 0)
            return 0;
        g_ptr_array_add(known, (char *)types[i].name);
    }
    return words_unknown("type", name, known, error);
}

static char *part_of(const GMatchInfo *match, const char *name)
{
    char *part = g_match_info_fetch_named(match, name);

    return part != NULL ? part : g_strdup("");
}

static int declare(GArray *fields, const GMatchInfo *match, struct error *error)
{
    g_autofree char *bare = part_of(match, "bare");
    g_autofree char *quoted = part_of(match, "quoted");
    g_autofree char *type = part_of(match, "type");
    g_autofree char *digits = part_of(match, "digits");
    g_autofree char *scale = part_of(match, "scale");
    g_autofree char *not_null = part_of(match, "not_null");
    g_autoptr(GString) name = g_string_new(*bare != '\0' ? bare : quoted);

    g_string_replace(name, "\"\"", "\"", 0);

    struct attribute *field = heading_add(fields, name->str, error);
    if (field == NULL || set_type(field, *type != '\0' ? type : "text", error) != 0)
        return error_wrap(error, "%s", name->str);
    field->not_null = *not_null != '\0';
    field->digits = (unsigned)g_ascii_strtoull(digits, NULL, 10);
    field->scale = (unsigned)g_ascii_strtoull(scale, NULL, 10);
    if (*digits == '\0' || (field->type == TYPE_DECIMAL && field->digits > 0 &&
                            field->digits <= MOST_DIGITS && field->scale <= field->digits))
        return 0;
    error_set(error, EINVAL, "%s: this is no size of a decimal", name->str);
    return error_hint(error, "only a decimal has a size, as in decimal(10,2)");
}

int heading_declare(GArray *fields, const char *declarations, struct error *error)
{
    g_autoptr(GRegex) declaration =
        g_regex_new("\\s*(?:\"(?<quoted>(?:[^\"]|\"\")++)\"|(?<bare>[^\\s,\"]++))"
                    "(?:\\s+(?!not\\s)(?<type>\\w++)"
                    "(?:\\s*\\(\\s*(?<digits>\\d{1,4})\\s*(?:,\\s*(?<scale>\\d{1,4})\\s*)?\\))?)?"
                    "(?<not_null>\\s+not\\s+null)?\\s*(?:,|$|\\s[;#].*)",
                    G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL);

    for (int length; *declarations != '\0'; declarations += length) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(declaration, declarations, 0, &match)) {
            error_set(error, EINVAL, "\"%.60s\" is not a name and a type", declarations);
            return error_hint(error, "write id integer not null, \"first name\" text");
        }
        if (declare(fields, match, error) != 0)
            return -1;
        g_match_info_fetch_pos(match, 0, NULL, &length);
    }
    return 0;
}

static int assign(struct job *job, size_t place, const char *text, struct error *error)
{
    const struct attribute *param = heading_at(job->params, place);

    if (given_convert(param, GIVEN_WORD, slice_of_text(text), &job->texts,
                      &g_array_index(job->param_values, struct datum, place), error) != 0)
        return error_wrap(error, "parameter %s", param->name);
    return 0;
}

/* Not 007, which is more likely a code. */
static bool looks_like_number(const char *written, const char *value)
{
    return g_regex_match_simple("^-?(0|[1-9][0-9]*)(\\.[0-9]+)?$", value, 0, 0) &&
           *written == *value;
}

int params_declare(struct job *job, const struct config *section, struct error *error)
{
    const GPtrArray *keys = config_section_keys(section);

    g_array_set_size(job->param_values, keys->len);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        const char *written = config_text(section, key);
        g_autofree char *value = config_bare_value(written);
        if (heading_declare(job->params, key, error) != 0)
            return -1;
        if (job->params->len != i + 1) {
            error_set(error, EINVAL, "\"%s\" is more than one parameter", key);
            return error_hint(error, "give each its own line");
        }

        struct attribute *param = heading_at(job->params, i);
        param->is_typed = strpbrk(key, " \t") != NULL || !looks_like_number(written, value);
        bool is_empty = strcmp(value, "''") == 0 || strcmp(value, "\"\"") == 0;
        if (*written != '\0' && assign(job, i, is_empty ? "" : value, error) != 0)
            return -1;
    }
    return 0;
}

int params_assign(struct job *job, const char *assignments, struct error *error)
{
    g_auto(GStrv) words = NULL;

    if (*assignments == '\0')
        return 0;

    bool is_parsed = g_shell_parse_argv(assignments, NULL, &words, NULL);
    for (char **word = words; is_parsed && *word != NULL; word++) {
        char *equals = strchr(*word, '=');
        is_parsed = equals != NULL;
        if (!is_parsed)
            break;
        *equals = '\0';

        int place = heading_find_folded(job->params, *word);
        if (place < 0)
            return heading_refuse(job->params, NULL, "parameter", *word, error);
        if (assign(job, (size_t)place, equals + 1, error) != 0)
            return -1;
    }
    if (is_parsed)
        return 0;
    error_set(error, EINVAL, "what follows the verb is not name=value");
    return error_hint(error, "write start country=FR city='Le Mans'");
}

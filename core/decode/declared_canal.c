#include "core/decode/declared.h"

static const struct {
    const char *pattern;
    enum standard_kind kind;
    enum coding coding;
} types[] = {
    {"bool(ean)?", .kind = STANDARD_BOOLEAN},
    {"bigint\\b.*unsigned|bit", .kind = STANDARD_UNSIGNED},
    {"bigint|int(eger)?\\b.*unsigned", .kind = STANDARD_BIGINT},
    {"int(eger)?|mediumint|smallint\\b.*unsigned", .kind = STANDARD_INTEGER},
    {"smallint|tinyint|year", .kind = STANDARD_SMALLINT},
    {"float", .kind = STANDARD_REAL},
    {"double|real", .kind = STANDARD_DOUBLE},
    {"decimal|numeric", .kind = STANDARD_NUMERIC},
    {"(var)?char", .kind = STANDARD_VARCHAR},
    {"(var)?binary|[a-z]*blob|geom[a-z]*|(multi)?(point|linestring|polygon)|vector",
     STANDARD_BINARY, CODING_LATIN1},
    {"enum", STANDARD_TEXT, CODING_LABEL},
    {"set", STANDARD_TEXT, CODING_LABELS},
    {"json", .kind = STANDARD_JSON},
    {"date", .kind = STANDARD_DATE},
    {"time", .kind = STANDARD_DURATION},
    {"datetime|timestamp", .kind = STANDARD_DATETIME},
};

/* From the parenthesis of enum('a','it''s'). */
static GStrv read_labels(const char *at)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    while ((at = strchr(at, '\'')) != NULL) {
        g_autoptr(GString) label = g_string_new(NULL);
        for (at++; *at != '\0' && (*at != '\'' || at[1] == '\''); at++) {
            at += (*at == '\'' || *at == '\\') && at[1] == *at;
            g_string_append_c(label, *at);
        }
        g_strv_builder_add(labels, label->str);
        at += *at != '\0';
    }
    return g_strv_builder_end(labels);
}

static void read_parameters(const char *open, struct record_field *field)
{
    struct standard_type *type = &field->type;
    char *rest;

    if (field->coding == CODING_LABEL || field->coding == CODING_LABELS) {
        field->labels = read_labels(open);
        field->coding = *field->labels != NULL ? field->coding : CODING_PLAIN;
    } else if (*open == '(' && (type->kind == STANDARD_NUMERIC || type->kind == STANDARD_VARCHAR)) {
        type->length = (unsigned)strtoul(open + 1, &rest, 10);
        if (*rest == ',' && type->kind == STANDARD_NUMERIC)
            type->scale = (unsigned)strtoul(rest + 1, NULL, 10);
    }
    if (type->scale > type->length)
        type->length = type->scale = 0;
    if (type->kind == STANDARD_VARCHAR && type->length == 0)
        type->kind = STANDARD_TEXT;
}

static void describe(const char *name, bool is_text, struct record_field *field)
{
    field->type.kind = STANDARD_TEXT;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autofree char *pattern = g_strdup_printf("^(%s)\\b", types[i].pattern);
        if (!g_regex_match_simple(pattern, name, G_REGEX_CASELESS, 0))
            continue;
        field->type.kind = types[i].kind;
        field->coding = is_text ? CODING_PLAIN : types[i].coding;
        break;
    }
    /* Canal itself writes a timestamp in the zone of its own host, and does not name that. */
    if (is_text && g_ascii_strncasecmp(name, "timestamp", strlen("timestamp")) == 0)
        field->type.kind = STANDARD_INSTANT;
    read_parameters(strchrnul(name, '('), field);
}

GArray *declared_by_canal(const struct json_node *types_by_name, bool is_text)
{
    GArray *fields = record_fields_new();

    FOR_EACH_NODE (type, types_by_name) {
        g_autofree char *name = g_strndup(type->text.data, type->text.length);
        describe(name, is_text, record_fields_add(fields, type->name));
    }
    return fields;
}

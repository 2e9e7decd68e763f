#include "core/rules/rule.h"

#include "core/base/reading.h"
#include "core/base/words.h"
#include "core/rules/tokens.h"

#define WILDCARDS "*?"

static void skip_blanks(struct reader *in)
{
    while (reader_has_more(in) && g_unichar_isspace(g_utf8_get_char(in->at)))
        in->at = g_utf8_next_char(in->at);
}

static bool take_symbol(struct reader *in, const char *symbol)
{
    skip_blanks(in);
    return reader_skip(in, symbol);
}

static void take_quoted_name(struct reader *in, GString *name)
{
    const char quote[] = {*in->at++, '\0'};

    while (!in->overrun && (!reader_skip(in, quote) || g_str_has_prefix(in->at, quote)))
        bytes_put_byte(name, (int)reader_byte(in));
}

/* It ends before a blank, a comment or any punctuation of the rules. */
static void take_bare_name(struct reader *in, GString *name)
{
    while (reader_has_more(in) && strchr(".:=,;'\"`<>", *in->at) == NULL &&
           !g_str_has_prefix(in->at, "->") && !g_unichar_isspace(g_utf8_get_char(in->at))) {
        g_string_append_unichar(name, g_utf8_get_char(in->at));
        in->at = g_utf8_next_char(in->at);
    }
}

/* Here and below, a mismatch sets `overrun`. */
static char *take_name(struct reader *in)
{
    GString *name = g_string_new(NULL);

    skip_blanks(in);
    if (*in->at == '"' || *in->at == '`')
        take_quoted_name(in, name);
    else
        take_bare_name(in, name);
    in->overrun |= name->len == 0;
    return g_string_free(name, FALSE);
}

/* Names with dots between them. The last goes to the last of the `count` places, and so on.
 * Returns how many there were. */
static size_t take_path(struct reader *in, char **const *places, size_t count)
{
    size_t found = 0;

    do {
        in->overrun |= ++found > count;
        g_free(*places[0]);
        for (size_t i = 0; i + 1 < count; i++)
            *places[i] = *places[i + 1];
        *places[count - 1] = take_name(in);
    } while (!in->overrun && reader_skip(in, "."));
    return found;
}

static void expect(struct reader *in, const char *symbol)
{
    bool is_there = take_symbol(in, symbol);

    in->overrun |= !is_there;
}

/* A * in the new name needs something to stand for. */
static bool is_new_name(const char *name)
{
    return name == NULL || (strchr(name, '?') == NULL && strchr(name, '*') == strrchr(name, '*'));
}

static void take_rename(struct reader *in, struct rule *rule)
{
    if (take_path(in, (char **[]){&rule->namespace, &rule->table, &rule->column}, 3) < 3) {
        rule->kind = RULE_RENAME_TABLE;
        rule->namespace = g_steal_pointer(&rule->table);
        rule->table = g_steal_pointer(&rule->column);
    }
    expect(in, "->");
    take_path(in, (char **[]){&rule->new_namespace, &rule->new_name}, 2);
    if (rule->kind == RULE_RENAME_TABLE)
        in->overrun |= !is_new_name(rule->new_namespace) || !is_new_name(rule->new_name);
    else
        in->overrun |= rule->new_namespace != NULL;
}

static void take_omit(struct reader *in, struct rule *rule)
{
    size_t count = take_path(in, (char **[]){&rule->namespace, &rule->table, &rule->column}, 3);

    in->overrun |= count < 2;
}

static int find_type(struct rule *rule, const char *word, struct error *error)
{
    static const char *const names[TYPE_COUNT] = {
        [TYPE_TEXT] = "text",         [TYPE_BOOLEAN] = "boolean", [TYPE_INTEGER] = "integer",
        [TYPE_FLOAT] = "float",       [TYPE_DECIMAL] = "decimal", [TYPE_BINARY] = "binary",
        [TYPE_JSON] = "json",         [TYPE_DATE] = "date",       [TYPE_TIME] = "time",
        [TYPE_DATETIME] = "datetime", [TYPE_INSTANT] = "instant"};
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (enum value_type type = 0; type < TYPE_COUNT; type++) {
        if (names[type] == NULL)
            continue;
        if (g_ascii_strcasecmp(names[type], word) == 0) {
            rule->type = type;
            rule->type_name = names[type];
            return 0;
        }
        g_ptr_array_add(known, (char *)names[type]);
    }
    return words_unknown("type", word, known, error);
}

static int take_expression_rule(struct reader *in, struct rule *rule, struct error *error)
{
    g_autofree char *type = NULL;

    take_path(in, (char **[]){&rule->namespace, &rule->table}, 2);
    expect(in, ":");
    if (rule->kind == RULE_SET) {
        rule->column = take_name(in);
        if (!take_symbol(in, "=")) {
            type = take_name(in);
            expect(in, "=");
        }
    }
    skip_blanks(in);
    in->overrun |= !reader_has_more(in);
    if (in->overrun)
        return 0;
    rule->sql = g_strdup(reader_rest(in).data);

    g_autoptr(GArray) tokens = tokens_split(rule->sql, error);
    if (tokens == NULL)
        return -1;
    return type != NULL ? find_type(rule, type, error) : 0;
}

/* 007 is none, or it would be the same tag as 7. */
static bool is_plain_integer(const char *text)
{
    g_autofree char *again = g_strdup_printf("%" G_GINT64_FORMAT, g_ascii_strtoll(text, NULL, 10));

    return strcmp(again, text) == 0;
}

static int take_tag(struct reader *in, struct rule *rule, struct error *error)
{
    g_autoptr(GString) value = g_string_new(NULL);

    rule->table = g_strdup("*");
    rule->new_name = take_name(in);
    expect(in, ":");
    skip_blanks(in);

    bool is_quoted = *in->at == '\'' || *in->at == '"';
    if (is_quoted)
        take_quoted_name(in, value);
    else
        g_string_assign(value, reader_rest(in).data);
    in->overrun |= value->len == 0 || (!is_quoted && strpbrk(value->str, ",:") != NULL);
    rule->type = !is_quoted && is_plain_integer(value->str) ? TYPE_INTEGER : TYPE_TEXT;
    rule->type_name = rule->type == TYPE_INTEGER ? "integer" : "text";
    rule->value = g_strdup(value->str);
    if (g_utf8_strlen(value->str, -1) <= TAG_CHARACTERS)
        return 0;
    error_set(error, EINVAL, "the value is too long");
    return error_hint(error, "use at most %d characters", TAG_CHARACTERS);
}

static int parse(struct rule *rule, const char *key, const char *text, struct error *error)
{
    struct reader in = reader_of(slice_of_text(text));
    const char *form;

    if (strcmp(key, "rename") == 0) {
        rule->kind = RULE_RENAME_COLUMN;
        form = "`public.* -> staging.*`, `public.t -> u` or `public.t.a -> b`";
        take_rename(&in, rule);
    } else if (strcmp(key, "omit") == 0) {
        rule->kind = RULE_OMIT;
        form = "`public.t.password`";
        take_omit(&in, rule);
    } else if (strcmp(key, "tag") == 0) {
        rule->kind = RULE_TAG;
        form = "`shard: 3` or `region: 'eu, west'`";
        if (take_tag(&in, rule, error) != 0)
            return -1;
    } else {
        rule->kind = strcmp(key, "set") == 0 ? RULE_SET : RULE_WHERE;
        form = rule->kind == RULE_SET ? "`public.t: email = lower(email)`"
                                      : "`public.t: status <> 'draft'`";
        if (take_expression_rule(&in, rule, error) != 0)
            return -1;
    }
    if (!in.overrun && !reader_has_more(&in))
        return 0;
    error_set(error, EINVAL, "this is not of the form %s", form);
    return error_hint(error, "write one rule a line, comments on lines of their own, and double "
                             "quotes only around a name with blanks or punctuation");
}

int rule_blame(const struct rule *rule, struct error *error)
{
    error_wrap(error, "%s", rule->label);
    return error_private(error, "a rule in config cannot be applied");
}

struct rule *rule_parse(const char *key, const char *text, struct error *error)
{
    enum {
        MOST_QUOTED = 200
    };
    struct rule *rule = g_new0(struct rule, 1);

    rule->label = g_strdup_printf("`%s = %.*s%s`", key, MOST_QUOTED, text,
                                  strlen(text) > MOST_QUOTED ? "..." : "");
    if (parse(rule, key, text, error) == 0)
        return rule;
    rule_blame(rule, error);
    rule_free(rule);
    return NULL;
}

void rule_free(void *data)
{
    struct rule *rule = data;

    g_free(rule->label);
    g_free(rule->namespace);
    g_free(rule->table);
    g_free(rule->column);
    g_free(rule->new_namespace);
    g_free(rule->new_name);
    g_free(rule->sql);
    g_free(rule->value);
    g_free(rule);
}

bool rule_is_glob(const struct rule *rule)
{
    return strpbrk(rule->table, WILDCARDS) != NULL ||
           (rule->namespace != NULL && strpbrk(rule->namespace, WILDCARDS) != NULL);
}

bool rule_matches(const struct rule *rule, const char *namespace, const char *name)
{
    return g_pattern_match_simple(rule->table, name) &&
           (rule->namespace == NULL || g_pattern_match_simple(rule->namespace, namespace));
}

char *rule_rename(const char *name, const char *glob, const char *new_name)
{
    const char *star = new_name != NULL ? strchr(new_name, '*') : NULL;
    size_t start = 0;
    size_t end = strlen(name);

    if (star == NULL)
        return g_strdup(new_name != NULL ? new_name : name);
    if (glob != NULL && strpbrk(glob, WILDCARDS) != NULL) {
        start = strcspn(glob, WILDCARDS);
        for (const char *at = strchr(glob, '\0'); strchr(WILDCARDS, at[-1]) == NULL; at--)
            end--;
    }
    return g_strdup_printf("%.*s%.*s%s", (int)(star - new_name), new_name, (int)(end - start),
                           name + start, star + 1);
}

#include "core/rules/rules.h"

#include "core/base/words.h"

static int check_namespace(const struct rules *rules, const struct rule *rule, struct error *error)
{
    const char *named = rule->new_namespace;

    if (rules->sole_namespace == NULL || named == NULL || strcmp(named, "*") == 0 ||
        strcmp(named, rules->sole_namespace) == 0 || g_strcmp0(named, rule->namespace) == 0)
        return 0;
    error_set(error, EINVAL, "%s: the target's URL confines it to %s", rule->label,
              rules->sole_namespace);
    return error_hint(error, "give only the table's new name, or change the URL");
}

static int add_rules(struct rules *rules, const struct config *applier, const char *key,
                     struct error *error)
{
    g_auto(GStrv) lines = config_list(applier, key);

    for (char **line = lines; *line != NULL; line++) {
        struct rule *rule = rule_parse(key, *line, error);
        if (rule == NULL)
            return -1;
        g_ptr_array_add(rules->all, rule);
        if (check_namespace(rules, rule, error) != 0)
            return -1;
        if (rule->sql != NULL && rules->evaluator == NULL &&
            (rules->evaluator = evaluator_new(error)) == NULL)
            return -1;
    }
    return 0;
}

static int add_tag(struct rules *rules, const char *text, struct error *error)
{
    if (text == NULL)
        return 0;
    rules->tag = rule_parse("tag", text, error);
    if (rules->tag == NULL)
        return -1;
    g_ptr_array_add(rules->all, (void *)rules->tag);
    return 0;
}

struct rules *rules_new(const struct config *applier, const struct config *source,
                        const struct config *target, struct error *error)
{
    static const struct config_key keys[] = {RULE_KEYS};
    struct rules *rules = g_new0(struct rules, 1);

    rules->all = g_ptr_array_new_with_free_func(rule_free);
    rules->source = connector_of(source);
    rules->target = connector_of(target);
    rules->is_like =
        rules->source == connector_of(target) || connector_of(target)->publisher != NULL;
    rules->sole_namespace = connector_sole_namespace(target);

    int result = add_tag(rules, config_text(applier, "tag"), error);
    for (size_t i = 0; result == 0 && i < G_N_ELEMENTS(keys); i++)
        result = add_rules(rules, applier, keys[i].name, error);
    if (result != 0)
        g_clear_pointer(&rules, rules_free);
    return rules;
}

void rules_free(struct rules *rules)
{
    if (rules == NULL)
        return;
    g_ptr_array_unref(rules->all);
    g_free(rules->sole_namespace);
    evaluator_unref(rules->evaluator);
    g_free(rules);
}

static void list_columns(const struct schema *schema, GPtrArray *names)
{
    for (guint i = 0; i < schema->columns->len; i++)
        g_ptr_array_add(names, schema_column(schema, i)->name);
    for (guint i = 0; i < schema->computed->len; i++)
        g_ptr_array_add(names, g_array_index(schema->computed, struct computed_column, i).name);
}

bool rules_know_column(const struct schema *schema, const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    list_columns(schema, names);
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

int rules_refuse_column(const struct rule *rule, const struct schema *const *schemas, size_t count,
                        struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < count; i++)
        list_columns(schemas[i], names);
    return words_unknown("column", rule->column, names, error);
}

static int refuse_table(const struct rule *rule, const GPtrArray *schemas, struct error *error)
{
    bool has_namespace = rule->namespace != NULL;
    g_autofree char *label = g_strjoin(".", has_namespace ? rule->namespace : rule->table,
                                       has_namespace ? rule->table : NULL, NULL);
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (guint i = 0; i < schemas->len; i++) {
        const struct schema *schema = schemas->pdata[i];
        g_ptr_array_add(known, has_namespace ? schema->label : schema->name);
    }
    return words_unknown("table", label, known, error);
}

/* On a source without tables, a glob may wait for the first. */
static int check_rule(const struct rule *rule, const GPtrArray *schemas, struct error *error)
{
    bool needs_column = rule->kind == RULE_OMIT || rule->kind == RULE_RENAME_COLUMN;
    g_autoptr(GPtrArray) matched = g_ptr_array_new();

    for (guint i = 0; i < schemas->len; i++) {
        struct schema *schema = schemas->pdata[i];
        if (!rule_matches(rule, schema->namespace, schema->name))
            continue;
        if (!needs_column || rules_know_column(schema, rule->column))
            return 0;
        g_ptr_array_add(matched, schema);
    }
    if (matched->len > 0)
        return rules_refuse_column(rule, (const struct schema *const *)matched->pdata, matched->len,
                                   error);
    return schemas->len == 0 && rule_is_glob(rule) ? 0 : refuse_table(rule, schemas, error);
}

int rules_check_tables(const struct rules *rules, const GPtrArray *schemas, struct error *error)
{
    for (guint i = 0; i < rules->all->len; i++) {
        const struct rule *rule = rules->all->pdata[i];
        if (check_rule(rule, schemas, error) != 0)
            return rule_blame(rule, error);
    }
    return 0;
}

/* A name goes before a glob, and then a later rule before an earlier. */
static const struct rule *find_renaming(const struct rules *rules, const char *namespace,
                                        const char *name)
{
    const struct rule *found = NULL;

    for (guint i = 0; i < rules->all->len; i++) {
        const struct rule *rule = rules->all->pdata[i];
        if (rule->kind == RULE_RENAME_TABLE && rule_matches(rule, namespace, name) &&
            (found == NULL || rule_is_glob(found) || !rule_is_glob(rule)))
            found = rule;
    }
    return found;
}

void rules_name_table(const struct rules *rules, const char *namespace, const char *name,
                      char **target_namespace, char **target_name)
{
    static const struct rule none;
    const struct rule *found = find_renaming(rules, namespace, name);
    const struct rule *rule = found != NULL ? found : &none;

    *target_name = rule_rename(name, rule->table, rule->new_name);
    *target_namespace = rules->sole_namespace != NULL
                            ? g_strdup(rules->sole_namespace)
                            : rule_rename(namespace, rule->namespace, rule->new_namespace);
}

struct expression *rules_compile(struct evaluator *evaluator, const struct rule *rule,
                                 const struct schema *input, const char *why_stable,
                                 struct error *error)
{
    enum expression_use use = rule->kind == RULE_WHERE ? EXPRESSION_CONDITION : EXPRESSION_VALUE;
    struct expression *expression = expression_new(evaluator, input, rule->sql, use, error);

    if (expression != NULL && why_stable != NULL && expression_is_volatile(expression)) {
        error_format(error, EINVAL, "it may give another result for the same row, although %s",
                     why_stable);
        error_format_hint(error, "leave out the clock, the time zone and random numbers");
        g_clear_pointer(&expression, expression_free);
    }
    if (expression == NULL)
        rule_blame(rule, error);
    return expression;
}

#include "core/rules/rules.h"

struct rules *rules_new(const struct config *applier G_GNUC_UNUSED, const struct config *source,
                        const struct config *target, struct error *error G_GNUC_UNUSED)
{
    struct rules *rules = g_new0(struct rules, 1);

    rules->source = connector_of(source);
    rules->is_like = rules->source == connector_of(target);
    rules->sole_namespace = connector_sole_namespace(target);
    return rules;
}

void rules_free(struct rules *rules)
{
    if (rules == NULL)
        return;
    g_free(rules->sole_namespace);
    g_free(rules);
}

int rules_check_tables(const struct rules *rules G_GNUC_UNUSED,
                       const GPtrArray *schemas G_GNUC_UNUSED, struct error *error G_GNUC_UNUSED)
{
    return 0;
}

void rules_name_table(const struct rules *rules, const char *namespace, const char *name,
                      char **target_namespace, char **target_name)
{
    *target_namespace = g_strdup(rules->sole_namespace != NULL ? rules->sole_namespace : namespace);
    *target_name = g_strdup(name);
}

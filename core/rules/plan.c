#include "core/rules/plan.h"

static void clear_filter(void *filter)
{
    expression_free(((struct filter_rule *)filter)->expression);
}

static bool reads_outside_key(const struct plan *plan, const struct setter *setter)
{
    for (guint i = 0; i < plan->measured->columns->len; i++) {
        if (schema_column(plan->measured, i)->key_rank == 0 && setter_reads(setter, i))
            return true;
    }
    return false;
}

static int compile_sets(struct plan *plan, struct error *error)
{
    plan->setters = g_new0(struct setter *, plan->outlets->len);
    plan->changes_values = plan->outlets->len != plan->measured->columns->len;
    for (guint i = 0; i < plan->outlets->len; i++) {
        const struct outlet *outlet = plan_outlet(plan, i);
        plan->changes_values |= outlet->sets != NULL || outlet->source < 0 || outlet->is_converted;
        if (outlet->sets == NULL)
            continue;
        plan->setters[i] = setter_new(plan->evaluator, plan->measured, outlet, error);
        if (plan->setters[i] == NULL)
            return -1;
        plan->key_reads_other_columns |=
            outlet->form.key_rank > 0 && reads_outside_key(plan, plan->setters[i]);
    }
    return 0;
}

static int compile_filters(struct plan *plan, struct error *error)
{
    for (guint i = 0; i < plan->rules->len; i++) {
        const struct rule *rule = plan->rules->pdata[i];
        if (rule->kind != RULE_WHERE ||
            !rule_matches(rule, plan->measured->namespace, plan->measured->name))
            continue;

        struct filter_rule filter = {
            rule, rules_compile(plan->evaluator, rule, plan->measured,
                                "it has to tell which rows the target was given", error)};
        if (filter.expression == NULL)
            return -1;
        g_array_append_val(plan->filters, filter);
    }
    return 0;
}

static struct plan *new_plan(const struct rules *rules, const struct schema *from)
{
    struct plan *plan = g_new0(struct plan, 1);

    plan->projection.from = schema_ref(from);
    plan->measured = shape_measure(rules, from);
    plan->rules = g_ptr_array_ref(rules->all);
    plan->evaluator = rules->evaluator;
    plan->outlets = shape_new_outlets();
    plan->filters = g_array_new(FALSE, FALSE, sizeof(struct filter_rule));
    g_array_set_clear_func(plan->filters, clear_filter);
    plan->old_values = g_new0(struct value, from->columns->len + 1);
    plan->new_values = g_new0(struct value, from->columns->len + 1);
    plan->before = g_string_new(NULL);
    plan->after = g_string_new(NULL);
    plan->converted = g_string_new(NULL);
    return plan;
}

struct projection *projection_new(struct rules *rules, const struct schema *from,
                                  struct error *error)
{
    struct plan *plan = new_plan(rules, from);
    struct projection *projection = &plan->projection;

    projection->to = shape_make(rules, plan->measured, plan->outlets, error);
    if (projection->to == NULL || compile_sets(plan, error) != 0 ||
        compile_filters(plan, error) != 0) {
        error_format_context(error, "%s", from->label);
        error->class = ERROR_CONFLICT;
        projection_free(projection);
        return NULL;
    }
    projection->has_tag = rules->tag != NULL;
    if (projection->has_tag) {
        projection->tag_column = plan->outlets->len - 1;
        projection->tag = plan_outlet(plan, projection->tag_column)->constant;
    }
    projection->filters = plan->filters->len > 0;
    projection->is_verbatim = !projection->filters && !plan->changes_values;
    return projection;
}

void projection_free(struct projection *projection)
{
    struct plan *plan = (struct plan *)projection;

    if (projection == NULL)
        return;
    for (guint i = 0; plan->setters != NULL && i < plan->outlets->len; i++)
        setter_free(plan->setters[i]);
    g_free(plan->setters);
    g_array_unref(plan->filters);
    g_array_unref(plan->outlets);
    g_ptr_array_unref(plan->rules);
    schema_unref(plan->measured);
    schema_unref(projection->from);
    schema_unref(projection->to);
    g_free(plan->old_values);
    g_free(plan->new_values);
    g_string_free(plan->before, TRUE);
    g_string_free(plan->after, TRUE);
    g_string_free(plan->converted, TRUE);
    g_free(plan);
}

bool projection_is_volatile(const struct projection *projection, size_t column)
{
    const struct setter *setter = ((const struct plan *)projection)->setters[column];

    return setter != NULL && setter_is_volatile(setter);
}

int projection_plain_column(const struct projection *projection, const char *name)
{
    const struct plan *plan = (const struct plan *)projection;
    int source = schema_find_column(projection->from, name);
    int place = -1;

    for (guint i = 0; source >= 0 && i < plan->filters->len; i++) {
        if (expression_reads(g_array_index(plan->filters, struct filter_rule, i).expression,
                             (size_t)source))
            return -1;
    }
    for (guint i = 0; source >= 0 && i < plan->outlets->len; i++) {
        const struct outlet *outlet = plan_outlet(plan, i);
        if (outlet->sets != NULL && setter_reads(plan->setters[i], (size_t)source))
            return -1;
        if (outlet->source == source && outlet->sets == NULL && !outlet->is_converted)
            place = (int)i;
    }
    return place;
}

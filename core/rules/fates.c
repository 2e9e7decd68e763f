#include "core/rules/fates.h"

/* Whether they differ only in letter case, or are long and differ by one slip of the finger. */
static bool is_slip(const char *a, const char *b)
{
    enum {
        SHORTEST = 5
    };
    size_t a_left = strlen(a);
    size_t b_left = strlen(b);

    if (MAX(a_left, b_left) < SHORTEST)
        return g_ascii_strcasecmp(a, b) == 0;
    for (; *a != '\0' && g_ascii_tolower(*a) == g_ascii_tolower(*b); a_left--, b_left--) {
        a++;
        b++;
    }
    while (a_left > 0 && b_left > 0 &&
           g_ascii_tolower(a[a_left - 1]) == g_ascii_tolower(b[b_left - 1])) {
        a_left--;
        b_left--;
    }
    if (a_left == 2 && b_left == 2)
        return a[0] == b[1] && a[1] == b[0];
    return a_left <= 1 && b_left <= 1 && (a_left == 0 || !g_ascii_isdigit(*a)) &&
           (b_left == 0 || !g_ascii_isdigit(*b));
}

/* A misspelt mask would add a column, and let the real one through. */
static int check_new_column(const struct rule *rule, const struct schema *from, struct error *error)
{
    for (guint i = 0; rule->type_name == NULL && i < from->columns->len; i++) {
        const char *name = schema_column(from, i)->name;
        if (!is_slip(name, rule->column))
            continue;
        error_set(error, EINVAL, "unknown column \"%s\"", rule->column);
        return error_hint(error,
                          "did you mean \"%s\"? To add a column, give its type: %s text = ...",
                          name, rule->column);
    }
    return 0;
}

static void free_fate(void *data)
{
    struct fate *fate = data;

    g_clear_pointer(&fate->sets, g_ptr_array_unref);
    g_free(fate);
}

static int refuse_rival(const struct rule *rival, struct error *error)
{
    error_set(error, EINVAL, "it contradicts %s", rival->label);
    return error_hint(error, "remove one of the two");
}

static int add_fate(struct fates *fates, const struct rule *rule, struct error *error)
{
    struct fate *fate = g_hash_table_lookup(fates->by_name, rule->column);

    if (fate == NULL)
        g_hash_table_insert(fates->by_name, rule->column, fate = g_new0(struct fate, 1));
    if (rule->kind == RULE_SET) {
        fate->sets = fate->sets != NULL ? fate->sets : g_ptr_array_new();
        g_ptr_array_add(fate->sets, (void *)rule);
    } else if (rule->kind == RULE_OMIT) {
        fate->omit = rule;
    } else if (fate->rename != NULL && strcmp(fate->rename->new_name, rule->new_name) != 0) {
        return refuse_rival(fate->rename, error);
    } else {
        fate->rename = rule;
    }
    if (fate->omit != NULL && fate->sets != NULL)
        return refuse_rival(rule == fate->omit ? fate->sets->pdata[0] : fate->omit, error);
    return 0;
}

static int take_rule(struct fates *fates, const struct rule *rule, const struct schema *from,
                     struct error *error)
{
    bool is_known = rules_know_column(from, rule->column);

    if (rule->kind != RULE_SET && !is_known)
        return rule_is_glob(rule) ? 0 : rules_refuse_column(rule, &from, 1, error);
    if (rule->kind == RULE_SET && schema_find_column(from, rule->column) < 0 &&
        fates_of(fates, rule->column).sets == NULL) {
        if (!is_known && check_new_column(rule, from, error) != 0)
            return -1;
        g_ptr_array_add(fates->added, rule->column);
    }
    return add_fate(fates, rule, error);
}

int fates_gather(struct fates *fates, const struct rules *rules, const struct schema *from,
                 struct error *error)
{
    fates->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_fate);
    fates->added = g_ptr_array_new();
    for (guint i = 0; i < rules->all->len; i++) {
        const struct rule *rule = rules->all->pdata[i];
        if (rule->column != NULL && rule_matches(rule, from->namespace, from->name) &&
            take_rule(fates, rule, from, error) != 0)
            return rule_blame(rule, error);
    }
    return 0;
}

void fates_clear(struct fates *fates)
{
    g_hash_table_unref(fates->by_name);
    g_ptr_array_unref(fates->added);
}

struct fate fates_of(const struct fates *fates, const char *column)
{
    const struct fate *fate = g_hash_table_lookup(fates->by_name, column);

    return fate != NULL ? *fate : (struct fate){0};
}

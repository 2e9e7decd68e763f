#include "core/channel/filter.h"

#include "core/format/encoder.h"
#include "core/log/tally.h"

enum verdict {
    UNDECIDED,
    SHOWN,
    HIDDEN
};

struct filter {
    uint64_t only_table; /* or else: */
    struct selection *tables;
    GArray *verdicts; /* a tally, since matching globs is slow */
    unsigned ops;
};

struct filter *filter_from_config(const struct config *config)
{
    g_auto(GStrv) ops = config_list(config, "ops");
    unsigned with_lines = format_ops(config);

    if (config_is(config, "tables", "*") && config_is(config, "exclude", "") && ops[0] == NULL &&
        with_lines == ~0U)
        return NULL;

    struct filter *filter = g_new0(struct filter, 1);
    filter->tables = selection_new(config);
    filter->verdicts = tally_new();
    for (enum op op = 0; op < OP_COUNT; op++) {
        if (ops[0] == NULL || op == OP_GAP || g_strv_contains((const char **)ops, op_name(op)))
            filter->ops |= with_lines & 1U << op;
    }
    return filter;
}

struct filter *filter_for_table(uint64_t table_id)
{
    struct filter filter = {.only_table = table_id, .ops = ~0U};

    return table_id != ALL_TABLES ? g_memdup2(&filter, sizeof filter) : NULL;
}

void filter_free(struct filter *filter)
{
    if (filter == NULL)
        return;
    selection_free(filter->tables);
    g_clear_pointer(&filter->verdicts, g_array_unref);
    g_free(filter);
}

bool filter_shows_table(struct filter *filter, const struct schema *schema)
{
    if (filter == NULL)
        return true;
    if (filter->tables == NULL)
        return schema->table_id == filter->only_table;

    uint64_t *verdict = tally_at(filter->verdicts, schema->table_id);
    if (*verdict == UNDECIDED)
        *verdict = selection_has(filter->tables, schema->namespace, schema->name) ? SHOWN : HIDDEN;
    return *verdict == SHOWN;
}

bool filter_shows(struct filter *filter, const struct change *change)
{
    return filter == NULL ||
           ((filter->ops & 1U << change->op) && filter_shows_table(filter, change->schema));
}

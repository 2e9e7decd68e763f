/* Rows and changes on their way through a plan. */
#include "core/model/render.h"
#include "core/rules/plan.h"
#include "core/rules/portable.h"

enum {
    USUAL_ROW = 4 << 10
};

/* What a row is for, which decides what may be absent in it. */
enum role {
    ROLE_OLD,
    ROLE_INSERTED,
    ROLE_UPDATED,
};

static const struct value absent = {VALUE_ABSENT, {"", 0}};

static struct value *values_of(const struct plan *plan, enum role role)
{
    return role == ROLE_OLD ? plan->old_values : plan->new_values;
}

static void split_row(const struct plan *plan, struct slice row, struct value *values)
{
    struct reader in = reader_of(row);

    for (guint i = 0; i < plan->measured->columns->len; i++)
        values[i] = row_next(&in);
}

/* An update without an old row has kept its key. */
static void split_old_row(struct plan *plan, const struct change *change)
{
    if (change->before.data != NULL) {
        split_row(plan, change->before, plan->old_values);
        return;
    }
    for (guint i = 0; i < plan->measured->columns->len; i++)
        plan->old_values[i] =
            schema_column(plan->measured, i)->key_rank > 0 ? plan->new_values[i] : absent;
}

static int refuse_absence(const struct plan *plan, const char *who, enum role role, size_t column,
                          struct error *error)
{
    error_set(error, ENODATA, "%s needs the %s value of %s, which the source did not send", who,
              role == ROLE_OLD ? "old" : "unchanged", schema_column(plan->measured, column)->name);
    return error_hint(error,
                      "have the source send whole rows (REPLICA IDENTITY FULL, which `prepare` "
                      "sets on a channel with `before = full`); then drop the table on the "
                      "target and restart, to copy it anew");
}

/* Returns 1 or 0, or -1; or PASSES_TENTATIVELY for an old row of which only the key is known. One
 * filter that says no makes up for others that cannot tell. */
static int passes(const struct plan *plan, enum role role, struct error *error)
{
    const struct rule *undecided = NULL;
    size_t absent_column = 0;

    for (guint i = 0; i < plan->filters->len; i++) {
        const struct filter_rule *filter = &g_array_index(plan->filters, struct filter_rule, i);
        struct expression_outcome outcome;
        if (expression_run(filter->expression, values_of(plan, role), &outcome, error) != 0)
            return rule_blame(filter->rule, error);
        if (outcome.kind == OUTCOME_UNKNOWN) {
            undecided = filter->rule;
            absent_column = outcome.absent_column;
        } else if (outcome.integer == 0) {
            return 0;
        }
    }
    if (undecided != NULL && role == ROLE_OLD && plan->measured->has_key)
        return PASSES_TENTATIVELY;
    return undecided == NULL ? 1
                             : refuse_absence(plan, undecided->label, role, absent_column, error);
}

static bool reads_only_unchanged(const struct plan *plan, const struct setter *setter)
{
    for (guint i = 0; i < plan->measured->columns->len; i++) {
        struct value old = plan->old_values[i];
        struct value new = plan->new_values[i];
        if (new.kind != VALUE_ABSENT &&
            (old.kind != new.kind || !slice_equal(old.text, new.text)) && setter_reads(setter, i))
            return false;
    }
    return true;
}

static int compute(struct plan *plan, size_t place, enum role role, struct value *value,
                   struct error *error)
{
    const struct outlet *outlet = plan_outlet(plan, place);
    bool identifies = shape_identifies(plan->measured, outlet);
    struct set_result result;

    *value = absent;
    if (role == ROLE_OLD && !identifies)
        return 0;
    if (setter_run(plan->setters[place], values_of(plan, role), &result, error) != 0)
        return -1;
    if (result.value.kind == VALUE_ABSENT &&
        (role != ROLE_UPDATED || identifies || !reads_only_unchanged(plan, plan->setters[place])))
        return refuse_absence(plan, result.rule->label, role, result.absent_column, error);
    if (result.value.kind == VALUE_NULL && outlet->form.key_rank > 0) {
        error_set(error, EINVAL, "%s: it gives null for a column of the key", result.rule->label);
        return error_hint(error,
                          "give such rows a value with coalesce, or leave them out with `where`");
    }
    *value = result.value;
    return 0;
}

static int convert(struct plan *plan, const struct outlet *outlet, struct value *value,
                   struct error *error)
{
    bytes_reset(&plan->converted, USUAL_ROW);
    portable_put(&outlet->form, value->text, plan->converted);
    value->text = slice_of(plan->converted);
    if (outlet->sets == NULL || outlet->form.array_delimiter == 0 ||
        evaluator_is_json(plan->evaluator, value->text))
        return 0;
    error_set(error, EINVAL, "`set` gives %s text that is no value of %s", outlet->form.name,
              outlet->form.type_name);
    return error_hint(error, "make it give text such as '{1,2}'");
}

/* Replaces the source's row, whose values have been split; or makes the old one that it lacks. */
static int map_row(struct plan *plan, enum role role, struct slice *row, struct error *error)
{
    GString **out = role == ROLE_OLD ? &plan->before : &plan->after;

    if (!plan->changes_values && row->data != NULL)
        return 0;
    bytes_reset(out, USUAL_ROW);
    for (guint i = 0; i < plan->outlets->len; i++) {
        const struct outlet *outlet = plan_outlet(plan, i);
        struct value value;
        if (outlet->constant.data != NULL)
            value = (struct value){VALUE_TEXT, outlet->constant};
        else if (outlet->sets == NULL)
            value = values_of(plan, role)[outlet->source];
        else if (compute(plan, i, role, &value, error) != 0)
            return -1;
        if (outlet->is_converted && value.kind == VALUE_TEXT &&
            convert(plan, outlet, &value, error) != 0)
            return -1;
        row_put(*out, value);
    }
    *row = slice_of(*out);
    return 0;
}

static int check_is_whole(const struct plan *plan, struct error *error)
{
    for (guint i = 0; i < plan->outlets->len; i++) {
        const struct outlet *outlet = plan_outlet(plan, i);
        if (outlet->sets == NULL && outlet->source >= 0 &&
            plan->new_values[outlet->source].kind == VALUE_ABSENT)
            return refuse_absence(plan, "it has come to pass `where`, and its insert",
                                  ROLE_INSERTED, (size_t)outlet->source, error);
    }
    return 0;
}

/* `change` starts as the source's. */
static int project(struct plan *plan, struct change *change, struct error *error)
{
    enum op op = change->op;

    if (op != OP_DELETE)
        split_row(plan, change->after, plan->new_values);
    if (op != OP_INSERT)
        split_old_row(plan, change);

    int was_in = op != OP_INSERT ? passes(plan, ROLE_OLD, error) : 0;
    int is_in = op != OP_DELETE && was_in >= 0 ? passes(plan, ROLE_UPDATED, error) : 0;
    if (was_in < 0 || is_in < 0)
        return -1;
    if (!was_in && !is_in)
        return 0;

    change->op = !was_in ? OP_INSERT : is_in ? OP_UPDATE : OP_DELETE;
    if (!was_in) {
        change->before = (struct slice){0};
        change->before_is_whole = false;
    } else if (change->before.data != NULL || plan->key_reads_other_columns || !is_in) {
        if (map_row(plan, ROLE_OLD, &change->before, error) != 0)
            return -1;
    }
    if (!is_in) {
        change->after = (struct slice){0};
        return was_in;
    }
    if (change->op != op && check_is_whole(plan, error) != 0)
        return -1;
    if (map_row(plan, was_in ? ROLE_UPDATED : ROLE_INSERTED, &change->after, error) != 0)
        return -1;
    return was_in ? was_in : 1;
}

int projection_change(struct projection *projection, const struct change *change,
                      struct change *projected, struct error *error)
{
    struct slice identity = change_identity(change);

    *projected = *change;
    projected->schema = projection->to;

    int result = projection->is_verbatim ? 1 : project((struct plan *)projection, projected, error);
    if (result >= 0)
        return result;
    error->class = ERROR_CONFLICT;
    error_private(error, "the applier's rules cannot be applied to it");
    return render_blame_row("", projection->from, identity, "", error);
}

int projection_row(struct projection *projection, struct slice row, struct slice *projected,
                   struct error *error)
{
    struct change insert = {OP_INSERT, projection->from, .after = row};
    int result = projection_change(projection, &insert, &insert, error);

    *projected = insert.after;
    return result;
}

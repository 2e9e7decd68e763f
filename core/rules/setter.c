#include "core/rules/setter.h"

#include "core/rules/canonical.h"

enum {
    USUAL_VALUE = 1 << 10
};

struct step {
    const struct rule *rule;
    struct expression *expression;
    struct column form; /* of its result */
    GString *text;
};

struct setter {
    struct evaluator *evaluator;
    size_t slot; /* the column's place in the row that later steps see */
    size_t count;
    struct step steps[];
};

/* The source's columns, with `form` in that place or after them. */
static struct schema *input_with(const struct schema *measured, size_t slot,
                                 const struct column *form)
{
    struct schema *input = schema_new(measured->dialect, measured->namespace, measured->name);

    for (size_t i = 0; i < MAX(measured->columns->len, slot + 1); i++) {
        struct column column = shape_copy_column(i == slot ? form : schema_column(measured, i));
        g_array_append_val(input->columns, column);
    }
    return schema_seal(input);
}

struct setter *setter_new(struct evaluator *evaluator, const struct schema *measured,
                          const struct outlet *outlet, struct error *error)
{
    struct setter *setter = g_malloc0(sizeof *setter + outlet->sets->len * sizeof(struct step));
    struct column form = outlet->initial;
    const char *why_stable =
        shape_identifies(measured, outlet) ? "the target finds rows by this column" : NULL;

    setter->evaluator = evaluator;
    setter->slot = outlet->source >= 0 ? (size_t)outlet->source : measured->columns->len;
    for (guint i = 0; i < outlet->sets->len; i++) {
        const struct rule *rule = outlet->sets->pdata[i];
        g_autoptr(schema_ref_t) input =
            i > 0 ? input_with(measured, setter->slot, &form) : schema_ref(measured);
        struct expression *expression = rules_compile(evaluator, rule, input, why_stable, error);
        if (expression == NULL) {
            setter_free(setter);
            return NULL;
        }
        shape_retype(&form, rule);
        setter->steps[setter->count++] = (struct step){rule, expression, form, g_string_new(NULL)};
    }
    return setter;
}

void setter_free(struct setter *setter)
{
    for (size_t i = 0; setter != NULL && i < setter->count; i++) {
        expression_free(setter->steps[i].expression);
        g_string_free(setter->steps[i].text, TRUE);
    }
    g_free(setter);
}

bool setter_is_volatile(const struct setter *setter)
{
    for (size_t i = 0; i < setter->count; i++) {
        if (expression_is_volatile(setter->steps[i].expression))
            return true;
    }
    return false;
}

bool setter_reads(const struct setter *setter, size_t column)
{
    for (size_t i = 0; i < (column == setter->slot ? 1 : setter->count); i++) {
        if (expression_reads(setter->steps[i].expression, column))
            return true;
    }
    return false;
}

static int take_step(struct setter *setter, struct step *step, const struct value *row,
                     struct set_result *result, struct error *error)
{
    struct expression_outcome outcome;

    if (expression_run(step->expression, row, &outcome, error) != 0)
        return -1;
    if (outcome.kind == OUTCOME_UNKNOWN) {
        /* If it lacks the result of the step before, the cause is known already. */
        if (step == setter->steps || outcome.absent_column != setter->slot)
            *result =
                (struct set_result){{VALUE_ABSENT, {"", 0}}, step->rule, outcome.absent_column};
        return 0;
    }
    *result = (struct set_result){{VALUE_NULL, {"", 0}}, .rule = step->rule};
    if (outcome.kind == OUTCOME_NULL)
        return 0;
    bytes_reset(&step->text, USUAL_VALUE);
    if (canonical_put(setter->evaluator, &step->form, &outcome, step->text, error) != 0)
        return -1;
    result->value = (struct value){VALUE_TEXT, slice_of(step->text)};
    return 0;
}

int setter_run(struct setter *setter, struct value *row, struct set_result *result,
               struct error *error)
{
    struct value original = row[setter->slot];
    size_t done = 0;

    while (done < setter->count &&
           take_step(setter, &setter->steps[done], row, result, error) == 0) {
        row[setter->slot] = result->value;
        done++;
    }
    row[setter->slot] = original;
    return done == setter->count ? 0 : rule_blame(setter->steps[done].rule, error);
}

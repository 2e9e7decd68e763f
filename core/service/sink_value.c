#include "core/service/sink_value.h"

#include "core/base/real.h"
#include "core/model/decimal.h"
#include "core/model/fit.h"
#include "core/model/fit_parts.h"
#include "core/rules/canonical.h"
#include "core/rules/normal.h"
#include "core/rules/portable.h"

static bool is_exact_number(enum value_type type)
{
    return type == TYPE_INTEGER || type == TYPE_DECIMAL || type == TYPE_MONEY;
}

/* The value as a column of another type would be given it. `room` may come to hold the text. */
static struct slice respell(const struct datum *value, const struct column *column, GString **room)
{
    struct column own = {.type = value->type, .array_delimiter = value->array_delimiter};
    struct slice text = datum_text(value);

    if (column->array_delimiter != 0 || (own.type == column->type && own.array_delimiter == 0))
        return text;
    if (portable_changes_text(&own)) {
        portable_put(&own, text, *room = g_string_new(NULL));
        return slice_of(*room);
    }
    if (own.type == TYPE_BOOLEAN && (column->type == TYPE_TEXT || column->type == TYPE_JSON))
        return slice_of_text(*text.data == 't' ? "true" : "false");
    if (own.type == TYPE_BOOLEAN)
        return fit_spell(TYPE_BOOLEAN, TYPE_INTEGER, text);
    if (own.type != TYPE_FLOAT || !is_exact_number(column->type) ||
        (column->type == TYPE_INTEGER && memchr(text.data, 'e', text.length) == NULL))
        return text;

    g_autofree char *digits = decimal_of_float(real_read_double(text));
    struct decimal number = decimal_parse(slice_of_text(digits));
    /* Its sure digits must at least reach the point. */
    if (number.whole.length > FLOAT_DIGITS && decimal_compare(text, slice_of_text(digits)) != 0)
        return slice_of_text("");
    decimal_put(&number, 0, *room = g_string_new(NULL));
    return slice_of(*room);
}

/* A float column must give back the number that it was given, or a float's sure digits. */
static bool reads_back(struct slice given, bool is_float, struct slice stored)
{
    if (decimal_compare(given, stored) == 0)
        return true;

    g_autofree char *digits = is_float ? decimal_of_float(real_read_double(given)) : NULL;
    return digits != NULL && decimal_compare(slice_of_text(digits), stored) == 0;
}

static bool put_as(struct evaluator *evaluator, const struct column *column, struct slice text,
                   bool is_float, GString *out)
{
    size_t start = out->len;
    struct error unused;

    if (column->type == TYPE_BINARY && column->array_delimiter == 0) {
        bytes_put(out, text.data, text.length);
        return normal_is_value(column, text);
    }
    if (canonical_put(evaluator, column, &(struct expression_outcome){OUTCOME_TEXT, .bytes = text},
                      out, &unused) != 0)
        return false;
    return column->type != TYPE_FLOAT || column->array_delimiter != 0 ||
           reads_back(text, is_float, (struct slice){out->str + start, out->len - start});
}

/* The server would round numbers and times in an array too, and no writer looks into one. */
static bool elements_fit(struct evaluator *evaluator, const struct column *column, const char *text)
{
    struct column element = *column;
    g_autoptr(GString) canonical = g_string_new(NULL);
    g_auto(GStrv) items = g_strsplit_set(strchrnul(text, '{'), "{},\"", -1);

    element.array_delimiter = 0;
    for (char **item = items; *item != NULL; item++) {
        if (*g_strstrip(*item) == '\0' || g_ascii_strcasecmp(*item, "NULL") == 0)
            continue;
        if (!put_as(evaluator, &element, slice_of_text(*item), false,
                    g_string_truncate(canonical, 0)) ||
            misfit_of(&column->extent, &column->extent, slice_of(canonical)) != FITS)
            return false;
    }
    return true;
}

bool sink_value_put(struct evaluator *evaluator, const struct column *column,
                    const struct datum *value, GString *out)
{
    enum value_type type = column->type;
    g_autoptr(GString) room = NULL;
    size_t start = out->len;

    if (value->type == TYPE_BINARY && value->array_delimiter == 0 && type != TYPE_BINARY)
        return false;
    if (!put_as(evaluator, column, respell(value, column, &room), value->type == TYPE_FLOAT, out))
        return false;
    return column->array_delimiter == 0 ||
           (type != TYPE_FLOAT && type != TYPE_DECIMAL && type < TYPE_DATE) ||
           elements_fit(evaluator, column, out->str + start);
}

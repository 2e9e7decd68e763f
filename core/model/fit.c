#include "core/model/fit_parts.h"
#include "core/model/render.h"

enum {
    LACKS_OF_NUMBERS = LACKS_NAN | LACKS_INFINITY | LACKS_LONG_NUMBERS,
    LACKS_OF_DATES = LACKS_INFINITY | LACKS_ZERO_DATES | LACKS_FAR_YEARS | LACKS_FAR_INSTANTS,
    LACKS_OF_CHARACTERS = LACKS_NUL_CHARACTER | LACKS_ASTRAL_CHARACTERS | LACKS_TRAILING_BLANKS,
    LACKS_OF_JSON = LACKS_NUL_CHARACTER | LACKS_LONG_JSON_NUMBERS | LACKS_REPEATED_JSON_KEYS,
};

bool fit_is_possible(const struct extent *source, const struct extent *target)
{
    static const unsigned also_takes[TYPE_COUNT] = {
        [TYPE_TEXT] = ~(1U << TYPE_BINARY),
        [TYPE_BOOLEAN] = 1 << TYPE_INTEGER,
        [TYPE_INTEGER] = 1 << TYPE_BOOLEAN | 1 << TYPE_DECIMAL,
        [TYPE_DECIMAL] = 1 << TYPE_INTEGER,
        [TYPE_JSON] = 1 << TYPE_TEXT, /* the server refuses what is no document */
        [TYPE_DATETIME] = 1 << TYPE_INSTANT,
    };

    return source->type == target->type || source->is_null ||
           (also_takes[target->type] >> source->type & 1) != 0;
}

/* For limits, where 0 is none. */
static bool is_within(uint64_t source, uint64_t target)
{
    return target == 0 || (source > 0 && source <= target);
}

static bool has_all_labels(const struct extent *source, const struct extent *target)
{
    for (char *const *label = source->labels; label != NULL && *label != NULL; label++) {
        if (misfit_of(source, target, slice_of_text(*label)) != FITS)
            return false;
    }
    return source->labels != NULL;
}

static bool text_is_certain(const struct extent *source, const struct extent *target, unsigned open)
{
    bool is_text = source->type == TYPE_TEXT;
    uint64_t characters = source->characters > 0 ? source->characters : source->bytes;
    uint64_t bytes = source->bytes > 0 ? source->bytes : LONGEST_CHARACTER * source->characters;

    if (source->labels != NULL || target->labels != NULL)
        return has_all_labels(source, target);
    if (extent_ignores_blanks(source))
        open &= ~(unsigned)(LACKS_TRAILING_BLANKS | LACKS_SHORT_VALUES);
    if (!is_text && source->type != TYPE_JSON)
        open &= ~(unsigned)LACKS_OF_CHARACTERS;
    if (source->type >= TYPE_DATE)
        open &= ~(unsigned)LACKS_NUMERIC_TEXT;
    return (open & (LACKS_OF_CHARACTERS | LACKS_SHORT_VALUES | LACKS_ALL_BUT_UUIDS |
                    LACKS_NUMERIC_TEXT)) == 0 &&
           is_within(is_text ? characters : 0, target->characters) &&
           is_within(is_text ? bytes : 0, target->bytes);
}

static bool integer_is_certain(const struct extent *source, const struct extent *target)
{
    uint64_t most = MAX(extent_limit(source, false), extent_limit(source, true));
    bool is_in_bits = extent_limit(source, false) <= extent_limit(target, false) &&
                      extent_limit(source, true) <= extent_limit(target, true);
    int digits = 0;

    if (source->type == TYPE_INTEGER && source->bits == 0)
        return target->type == TYPE_DECIMAL
                   ? target->digits == 0 && target->scale >= 0 &&
                         !(target->lacks & LACKS_LONG_NUMBERS)
                   : target->type == TYPE_INTEGER && target->bits == 0 && !target->is_unsigned;
    if (target->type != TYPE_DECIMAL)
        return is_in_bits ||
               (target->type == TYPE_INTEGER && target->bits == 0 && !target->is_unsigned);
    for (; most > 0; most /= 10)
        digits++;
    if ((target->lacks & LACKS_LONG_NUMBERS) && digits > FLOAT_DIGITS &&
        !(target->bits > 0 && is_in_bits))
        return false;
    return target->scale >= 0 && (!target->is_unsigned || source->is_unsigned) &&
           (target->digits == 0 || digits <= (int)target->digits - target->scale);
}

static bool decimal_is_certain(const struct extent *source, const struct extent *target,
                               unsigned open)
{
    bool is_bounded = source->digits > 0 && source->has_scale;

    if (is_bounded && source->digits <= FLOAT_DIGITS && source->scale >= 0)
        open &= ~(unsigned)LACKS_LONG_NUMBERS;
    return target->type != TYPE_INTEGER && (open & LACKS_OF_NUMBERS) == 0 &&
           (!target->is_unsigned || source->is_unsigned) &&
           (!target->has_scale || (source->has_scale && source->scale <= target->scale)) &&
           (target->digits == 0 || (is_bounded && (int)source->digits - source->scale <=
                                                      (int)target->digits - target->scale));
}

static bool keeps_fraction(const struct extent *source, const struct extent *target)
{
    return !target->has_scale ||
           (source->has_scale ? source->scale : MICROSECONDS) <= target->scale;
}

static bool is_certain(const struct extent *source, const struct extent *target)
{
    unsigned open = target->lacks & ~source->lacks;

    if ((open & LACKS_NULL) || !fit_is_possible(source, target))
        return false;
    if (target->type == TYPE_TEXT)
        return text_is_certain(source, target, open);
    switch (source->type) {
    case TYPE_TEXT:
        return (target->lacks & LACKS_OF_JSON) == 0 && (source->lacks & LACKS_NUL_CHARACTER) &&
               target->bytes == 0;
    case TYPE_JSON:
        return (open & LACKS_OF_JSON) == 0 && is_within(source->bytes, target->bytes);
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        return integer_is_certain(source, target);
    case TYPE_FLOAT:
        return (open & (LACKS_OF_NUMBERS | LACKS_NEGATIVE_ZERO)) == 0 &&
               extent_bits(source) <= extent_bits(target) &&
               (!target->is_unsigned || source->is_unsigned);
    case TYPE_DECIMAL:
        return decimal_is_certain(source, target, open);
    case TYPE_BINARY:
        return is_within(source->bytes, target->bytes) &&
               (!(target->lacks & LACKS_SHORT_VALUES) ||
                ((source->lacks & LACKS_SHORT_VALUES) && source->bytes == target->bytes));
    case TYPE_MONEY:
        return true;
    case TYPE_DATE:
        return (open & LACKS_OF_DATES) == 0;
    case TYPE_TIME:
    case TYPE_TIME_TZ:
        return (open & LACKS_LONG_TIMES) == 0 && keeps_fraction(source, target);
    default:
        return (open & LACKS_OF_DATES) == 0 && keeps_fraction(source, target);
    }
}

bool fit_is_certain(const struct extent *source, const struct extent *target)
{
    struct extent any = {source->type, .lacks = source->lacks & LACKS_NULL};

    return is_certain(source->is_unsure ? &any : source, target);
}

struct extent *fit_keep_uncertain(const struct schema *schema, struct extent *targets)
{
    bool all_fit = true;

    for (guint i = 0; i < schema->columns->len; i++) {
        if (fit_is_certain(&schema_column(schema, i)->extent, &targets[i]))
            targets[i] = (struct extent){0};
        else
            all_fit = false;
    }
    if (all_fit)
        g_clear_pointer(&targets, g_free);
    return targets;
}

int fit_check_row(const struct schema *schema, const struct extent *targets, struct slice row,
                  const char *origin, struct error *error)
{
    struct reader values = reader_of(row);

    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        struct value value = row_next(&values);
        enum misfit misfit = FITS;
        if (value.kind == VALUE_TEXT)
            misfit = misfit_of(&column->extent, &targets[i], value.text);
        else if (value.kind == VALUE_NULL && (targets[i].lacks & LACKS_NULL))
            misfit = MISFIT_NULL;
        if (G_UNLIKELY(misfit != FITS)) {
            g_autofree char *name = render_row_name(schema, row);
            misfit_explain(misfit, column, &targets[i], name, origin, error);
            return error_private(error, "a row of %s does not fit the target's column %s",
                                 schema->label, column->name);
        }
    }
    return 0;
}

bool fit_needs_spelling(enum value_type source, enum value_type target)
{
    return source != target &&
           (target == TYPE_BOOLEAN || target == TYPE_INTEGER || target == TYPE_DATETIME);
}

struct slice fit_spell(enum value_type source, enum value_type target, struct slice text)
{
    const size_t zone = strlen("+00");

    if (!fit_needs_spelling(source, target) || text.length == 0)
        return text;
    if (target == TYPE_BOOLEAN)
        return (struct slice){text.data[0] == '1' ? "t" : "f", 1};
    if (source == TYPE_BOOLEAN)
        return (struct slice){text.data[0] == 't' ? "1" : "0", 1};
    if (target == TYPE_INTEGER) {
        const char *point = memchr(text.data, '.', text.length);
        text.length = point != NULL ? (size_t)(point - text.data) : text.length;
    } else if (text.length > zone && text.data[text.length - zone] == '+') {
        text.length -= zone;
    }
    return text;
}

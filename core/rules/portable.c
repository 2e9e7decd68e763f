#include "core/rules/portable.h"

#include "core/base/json.h"
#include "core/model/render.h"

enum {
    MONEY_DIGITS = 19,
    LONGEST_TIME_WITH_ZONE = sizeof "08:30:00.123456+02:30:15" - 1,
};

bool portable_changes_text(const struct column *column)
{
    return column->array_delimiter != 0 || column->type == TYPE_MONEY;
}

bool portable_is_needed(const struct column *column)
{
    return portable_changes_text(column) || column->type == TYPE_TIME_TZ;
}

static struct extent portable_extent(const struct column *column)
{
    if (column->array_delimiter != 0)
        return (struct extent){TYPE_JSON, .lacks = LACKS_NUL_CHARACTER | LACKS_LONG_JSON_NUMBERS};
    if (column->type == TYPE_MONEY)
        return (struct extent){TYPE_DECIMAL, .lacks = LACKS_NAN | LACKS_INFINITY, .has_scale = true,
                               .scale = MONEY_SCALE, .digits = MONEY_DIGITS};
    return (struct extent){
        TYPE_TEXT, .lacks = LACKS_NUL_CHARACTER | LACKS_ASTRAL_CHARACTERS | LACKS_TRAILING_BLANKS,
        .characters = LONGEST_TIME_WITH_ZONE};
}

void portable_retype(struct column *column)
{
    column->extent = portable_extent(column);
    column->type = column->extent.type;
    column->array_delimiter = 0;
}

static void put_amount(struct slice money, GString *out)
{
    for (size_t i = 0; i < money.length; i++) {
        if (money.data[i] != '$' && money.data[i] != ',')
            bytes_put_byte(out, money.data[i]);
    }
}

void portable_put(const struct column *column, struct slice text, GString *out)
{
    if (column->array_delimiter == 0)
        put_amount(text, out);
    else if (text.length > 0 && text.data[0] == '[') /* JSON has no place for bounds: [0:1]={1,2} */
        json_put_string(out, text);
    else
        render_value(column, text, out);
}

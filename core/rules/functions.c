/* What expressions have beyond SQLite's own functions. */
#include "core/model/decimal.h"
#include "core/model/fit.h"
#include "core/rules/evaluator.h"

#include <float.h>
#include <math.h>

enum {
    MOST_PLACES = 1000,
    UNICHAR_ROOM = 6,
};

/* Its data is NULL for a null. */
static struct slice text_of(sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);

    return (struct slice){text, (size_t)sqlite3_value_bytes(value)};
}

static void give_text(sqlite3_context *context, GString *text)
{
    size_t length = text->len;

    sqlite3_result_text64(context, g_string_free(text, FALSE), length, g_free, SQLITE_UTF8);
}

/* Bytes that are no UTF-8 stay as they are. */
static void change_case(sqlite3_context *context, struct slice text, bool to_upper)
{
    if (text.data == NULL)
        return;

    GString *out = g_string_sized_new(text.length + UNICHAR_ROOM);
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        char *room = bytes_room(out, UNICHAR_ROOM);
        gunichar character = (*at & 0x80) != 0 ? g_utf8_get_char_validated(at, end - at) : 0;
        if (character == 0 || !g_unichar_validate(character)) {
            *room++ = (char)(to_upper ? g_ascii_toupper(*at) : g_ascii_tolower(*at));
            at++;
        } else {
            room += g_unichar_to_utf8((to_upper ? g_unichar_toupper : g_unichar_tolower)(character),
                                      room);
            at = g_utf8_next_char(at);
        }
        bytes_done(out, room);
    }
    give_text(context, out);
}

static void lower(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    change_case(context, text_of(arguments[0]), false);
}

static void upper(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    change_case(context, text_of(arguments[0]), true);
}

static void without_nul(sqlite3_context *context, int count G_GNUC_UNUSED,
                        sqlite3_value **arguments)
{
    struct slice text = text_of(arguments[0]);

    if (text.data == NULL)
        return;

    GString *out = g_string_sized_new(text.length);
    for (size_t at = 0; at < text.length; at++) {
        size_t length = strnlen(text.data + at, text.length - at);
        bytes_put(out, text.data + at, length);
        at += length;
    }
    give_text(context, out);
}

/* Only the digits that a float is sure of count, so that 19.9 * 3 is 59.7, and 1.005 rounds up. */
static char *float_as_decimal(double real)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    if (isinf(real))
        return g_strdup(real < 0 ? "-Infinity" : "Infinity");
    g_snprintf(text, sizeof text, "%.*e", DBL_DIG - 1, real);
    long exponent = decimal_parse(slice_of_text(text)).exponent;
    return g_strdup_printf("%.*f", (int)MAX(DBL_DIG - 1 - exponent, 0), real);
}

static void round_decimal(sqlite3_context *context, int count G_GNUC_UNUSED,
                          sqlite3_value **arguments)
{
    bool is_float = sqlite3_value_type(arguments[0]) == SQLITE_FLOAT;
    g_autofree char *digits =
        is_float ? float_as_decimal(sqlite3_value_double(arguments[0])) : NULL;
    struct slice text = is_float ? slice_of_text(digits) : text_of(arguments[0]);
    struct decimal number = decimal_parse(text);
    int64_t places = sqlite3_value_int64(arguments[1]);

    if (text.data == NULL || sqlite3_value_type(arguments[1]) == SQLITE_NULL)
        return;
    if (number.class == DECIMAL_NO_NUMBER || number.exponent != 0 || places < 0 ||
        places > MOST_PLACES) {
        sqlite3_result_error(context, "round_decimal takes a plain number, and 0 to 1000 places",
                             -1);
        return;
    }

    GString *out = g_string_new(NULL);
    decimal_put_rounded(&number, (size_t)places, out);
    give_text(context, out);
}

static void is_date(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    struct slice text = text_of(arguments[0]);

    if (text.data != NULL)
        sqlite3_result_int(context, fit_is_calendar_date(text));
}

static void exact(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    if (sqlite3_value_type(arguments[0]) == SQLITE_FLOAT)
        sqlite3_result_error(context, FLOAT_IS_NO_DECIMAL, -1);
    else
        sqlite3_result_value(context, arguments[0]);
}

static int collate_decimals(void *data G_GNUC_UNUSED, int a_length, const void *a, int b_length,
                            const void *b)
{
    return decimal_compare((struct slice){a, (size_t)a_length},
                           (struct slice){b, (size_t)b_length});
}

int functions_register(sqlite3 *db)
{
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *context, int count, sqlite3_value **arguments);
    } functions[] = {
        {"lower", 1, lower},
        {"upper", 1, upper},
        {"without_nul", 1, without_nul},
        {"round_decimal", 2, round_decimal},
        {"is_date", 1, is_date},
        {EXACT_FUNCTION, 1, exact},
    };
    int code = sqlite3_create_collation(db, DECIMAL_COLLATION, SQLITE_UTF8, NULL, collate_decimals);

    for (size_t i = 0; code == SQLITE_OK && i < G_N_ELEMENTS(functions); i++)
        code = sqlite3_create_function(db, functions[i].name, functions[i].arguments,
                                       SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
                                       functions[i].call, NULL, NULL);
    return code;
}

/* What expressions have beyond SQLite's own functions. */
#include "core/model/decimal.h"
#include "core/model/fit.h"
#include "core/rules/evaluator.h"
#include "core/rules/functions_parts.h"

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
    static const struct function others[] = {
        {"is_date", 1, .call = is_date},
        {EXACT_FUNCTION, 1, .call = exact},
        {0},
    };
    const struct function *const lists[] = {text_functions, regex_functions, likeness_functions,
                                            decimal_functions, others};
    int code = sqlite3_create_collation(db, DECIMAL_COLLATION, SQLITE_UTF8, NULL, collate_decimals);

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const struct function *each = lists[i]; code == SQLITE_OK && each->name != NULL;
             each++)
            code = sqlite3_create_function(db, each->name, each->arguments, FUNCTION_FLAGS,
                                           (void *)each, each->call, NULL, NULL);
    }
    return code == SQLITE_OK ? functions_register_aggregates(db) : code;
}

void function_fail(sqlite3_context *context, const char *format, ...)
{
    g_autoptr(GString) message = g_string_new(function_of(context)->name);
    va_list arguments;

    va_start(arguments, format);
    g_string_append_vprintf(g_string_append_c(message, ' '), format, arguments);
    va_end(arguments);
    sqlite3_result_error(context, message->str, -1);
}

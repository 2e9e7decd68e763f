#include "core/engine/precheck.h"

struct precheck *precheck_new(void)
{
    struct precheck *precheck = g_new0(struct precheck, 1);

    precheck->text = g_string_new(NULL);
    return precheck;
}

void precheck_free(struct precheck *precheck)
{
    if (precheck != NULL)
        g_string_free(precheck->text, TRUE);
    g_free(precheck);
}

G_GNUC_PRINTF(3, 0)
static void add_line(struct precheck *precheck, const char *outcome, const char *format,
                     va_list arguments)
{
    g_autofree char *line = g_strdup_vprintf(format, arguments);

    g_string_append_printf(precheck->text, "%s %s\n", outcome, g_strdelimit(line, "\r\n", ' '));
}

void precheck_pass(struct precheck *precheck, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_line(precheck, "passed", format, arguments);
    va_end(arguments);
}

void precheck_note(struct precheck *precheck, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_line(precheck, "note  ", format, arguments);
    va_end(arguments);
}

void precheck_fail(struct precheck *precheck, const struct error *failure)
{
    g_string_append_printf(precheck->text, "failed %s\n", failure->message);
    if (failure->hint[0] != '\0')
        g_string_append_printf(precheck->text, "       hint: %s\n", failure->hint);
    if (precheck->failures++ == 0)
        precheck->first_failure = *failure;
}

int precheck_result(const struct precheck *precheck, struct error *error)
{
    if (precheck->failures == 0)
        return 0;
    *error = precheck->first_failure;
    if (precheck->failures > 1) {
        error_set(error, error->code, "%s (and %u more: see precheck)",
                  precheck->first_failure.message, precheck->failures - 1);
        error_hint(error, "%s", precheck->first_failure.hint);
        error_private(error, "%s", precheck->first_failure.censored);
    }
    return -1;
}

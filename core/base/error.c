#include "core/base/error.h"

#include <stdarg.h>
#include <string.h>

/* Keeps the text on one line and valid UTF-8, also where it was cut to fit. */
static void format_line(char *line, size_t size, const char *format, va_list arguments)
{
    const char *end;

    g_vsnprintf(line, size, format, arguments);
    while (!g_utf8_validate(line, -1, &end))
        line[end - line] = '?';
    for (char *at = line; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    g_strchomp(line);
}

static void start(struct error *error, int code)
{
    error->code = code;
    error->class = ERROR_FATAL;
    error->hint[0] = '\0';
    error->censored[0] = '\0';
}

static void append_cause(struct error *error, const char *cause)
{
    g_strlcat(error->message, ": ", sizeof error->message);
    g_strlcat(error->message, cause, sizeof error->message);

    const char *end;
    g_utf8_validate(error->message, -1, &end);
    error->message[end - error->message] = '\0';
}

void error_format(struct error *error, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_line(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    start(error, code);
}

void error_format_system(struct error *error, const char *format, ...)
{
    va_list arguments;

    start(error, errno);
    va_start(arguments, format);
    format_line(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, g_strerror(error->code));
    if (error->code == ENOSPC || error->code == EDQUOT)
        error_format_hint(error, "free some space on the disk that holds the state directory");
}

void error_format_hint(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_line(error->hint, sizeof error->hint, format, arguments);
    va_end(arguments);
}

void error_format_context(struct error *error, const char *format, ...)
{
    g_autofree char *cause = g_strdup(error->message);
    va_list arguments;

    va_start(arguments, format);
    format_line(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    if (error->censored[0] != '\0') {
        g_autofree char *censored = g_strdup(error->censored);
        error_format_censored(error, "%s: %s", error->message, censored);
    }
    append_cause(error, cause);
}

void error_format_censored(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_line(error->censored, sizeof error->censored, format, arguments);
    va_end(arguments);
}

int error_wrap_private(struct error *error, const char *context, const char *censored)
{
    g_autofree char *cause =
        g_strdup(error->censored[0] != '\0' ? error->censored : error->message);

    error_wrap(error, "%s", context);
    return error_private(error, "%s: %s", censored, cause);
}

struct error *error_censor(struct error *error)
{
    if (error->code != 0 && error->censored[0] != '\0') {
        g_strlcpy(error->message, error->censored, sizeof error->message);
        error_hint(error, "the admin role can read the details and the remedy");
    }
    return error;
}

void error_show(const struct error *error, GString *out)
{
    if (error->code == 0)
        return;
    g_string_append_printf(out, "%s\n", error->message);
    if (error->hint[0] != '\0')
        g_string_append_printf(out, "hint: %s\n", error->hint);
}

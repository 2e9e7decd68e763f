/* Errors as values: an errno for the caller, a cause and a remedy for the person. */
#pragma once

#include <errno.h>
#include <glib.h>

/* What the caller may do about a failure. */
enum error_class {
    ERROR_FATAL,    /* nothing, until the cause is removed */
    ERROR_RETRY,    /* what the work was based on has changed: read it again and repeat */
    ERROR_CONFLICT, /* the server refused the data, and the connection is still good */
};

struct error {
    int code; /* 0 when there is no error */
    enum error_class class;
    char message[1024];
    char hint[1024];
    /* If those two may quote a row or a rule: what to tell someone who may see neither. */
    char censored[256];
};

void error_format(struct error *error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_format_system(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_format_hint(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_format_context(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_format_censored(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline int error_result(void)
{
    return -1;
}

/* Each of these yields -1, so that a failing function can end in `return error_set(...)`. */

/* Starts a new error of the fatal class. */
#define error_set(error, code, ...) (error_format(error, code, __VA_ARGS__), error_result())
/* Starts a new error from errno, whose description is appended. */
#define error_system(error, ...) (error_format_system(error, __VA_ARGS__), error_result())
/* Says what to do about the error. */
#define error_hint(error, ...) (error_format_hint(error, __VA_ARGS__), error_result())
/* Puts "context: " before the message. */
#define error_wrap(error, ...) (error_format_context(error, __VA_ARGS__), error_result())
/* Says that the error may quote a row, a request or a rule, and gives its cause without them. */
#define error_private(error, ...) (error_format_censored(error, __VA_ARGS__), error_result())

/* error_wrap with a context that may quote those, and one that does not. */
int error_wrap_private(struct error *error, const char *context, const char *censored);

/* Takes out what is private, and returns the error. */
struct error *error_censor(struct error *error);

/* Puts an error that has been started in the class ERROR_CONFLICT. */
static inline int error_as_conflict(struct error *error)
{
    error->class = ERROR_CONFLICT;
    return -1;
}

/* Appends the text of an `error` file: nothing if there is no error. */
void error_show(const struct error *error, GString *out);

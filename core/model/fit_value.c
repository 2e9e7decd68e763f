/* Whether one value fits: text, binary data, dates and times. */
#include "core/model/fit_parts.h"

#include "core/base/reading.h"

static bool has_astral_character(struct slice text)
{
    bool found = false;

    for (size_t i = 0; i < text.length; i++)
        found |= (unsigned char)text.data[i] >= 0xf0;
    return found;
}

static size_t count_characters(struct slice text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.length; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

static bool is_label(char *const *labels, struct slice text)
{
    while (*labels != NULL && !slice_equal(slice_of_text(*labels), text))
        labels++;
    return *labels != NULL;
}

static bool is_uuid(struct slice text)
{
    static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    bool matches = text.length == strlen(form);

    for (size_t i = 0; matches && i < text.length; i++)
        matches = form[i] == '-' ? text.data[i] == '-'
                                 : g_ascii_isxdigit(text.data[i]) && !g_ascii_isupper(text.data[i]);
    return matches;
}

static enum misfit misfit_of_characters(const struct extent *source, const struct extent *target,
                                        struct slice text)
{
    unsigned lacks = target->lacks;

    if (extent_ignores_blanks(source) && extent_ignores_blanks(target)) {
        text = slice_without_trailing(text, ' ');
        lacks &= ~(unsigned)LACKS_SHORT_VALUES;
    }
    if ((lacks & LACKS_NUL_CHARACTER) && memchr(text.data, '\0', text.length) != NULL)
        return MISFIT_NUL;
    if ((lacks & LACKS_ALL_BUT_UUIDS) && !is_uuid(text))
        return MISFIT_UUID;
    if ((lacks & LACKS_ASTRAL_CHARACTERS) && has_astral_character(text))
        return MISFIT_ASTRAL;
    if (target->characters > 0 && text.length > target->characters &&
        count_characters(text) > target->characters)
        return MISFIT_CHARACTERS;
    if (target->bytes > 0 && text.length > target->bytes)
        return MISFIT_BYTES;
    if ((lacks & LACKS_TRAILING_BLANKS) && text.length > 0 && text.data[text.length - 1] == ' ')
        return MISFIT_TRAILING_BLANKS;
    if ((lacks & LACKS_SHORT_VALUES) && count_characters(text) < target->characters)
        return MISFIT_SHORT;
    if ((lacks & LACKS_NUMERIC_TEXT) && misfit_is_numeric_text(target, text))
        return MISFIT_NUMERIC_TEXT;
    return FITS;
}

static enum misfit misfit_of_binary(const struct extent *target, struct slice text)
{
    size_t bytes = (MAX(text.length, strlen("\\x")) - strlen("\\x")) / 2;

    if (target->bytes > 0 && bytes > target->bytes)
        return MISFIT_BYTES;
    return (target->lacks & LACKS_SHORT_VALUES) && bytes < target->bytes ? MISFIT_SHORT : FITS;
}

static bool is_infinite_date(struct slice text)
{
    return text.length > 0 && text.data[text.length - 1] == 'y';
}

static bool has_far_year(struct slice text)
{
    return text.length < strlen("2027-01-02") || text.data[4] != '-' ||
           text.data[text.length - 1] == 'C';
}

static unsigned two_digits(const char *at)
{
    return (unsigned)(at[0] - '0') * 10 + (unsigned)(at[1] - '0');
}

bool fit_is_calendar_date(struct slice text)
{
    if (has_far_year(text))
        return true;

    unsigned year = two_digits(text.data) * 100 + two_digits(text.data + 2);
    unsigned month = two_digits(text.data + 5);
    unsigned day = two_digits(text.data + 8);
    return year <= 9999 && month <= 12 && day <= 31 &&
           g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year);
}

static int compare_start(struct slice text, const char *start)
{
    return memcmp(text.data, start, MIN(text.length, strlen(start)));
}

static enum misfit misfit_of_fraction(const struct extent *target, struct slice text)
{
    const char *end = text.data + text.length;
    const char *point = target->has_scale ? memchr(text.data, '.', text.length) : NULL;

    for (const char *at = point != NULL ? point + 1 : end; at < end && g_ascii_isdigit(*at); at++) {
        if (at - point > target->scale && *at != '0')
            return MISFIT_SCALE;
    }
    return FITS;
}

static enum misfit misfit_of_date(const struct extent *target, struct slice text)
{
    unsigned lacks = target->lacks;

    if (is_infinite_date(text))
        return lacks & (LACKS_INFINITY | LACKS_FAR_INSTANTS) ? MISFIT_INFINITY : FITS;
    if ((lacks & (LACKS_FAR_YEARS | LACKS_FAR_INSTANTS)) && has_far_year(text))
        return MISFIT_FAR_YEAR;
    if ((lacks & LACKS_ZERO_DATES) && !fit_is_calendar_date(text))
        return MISFIT_ZERO_DATE;
    if ((lacks & LACKS_FAR_INSTANTS) && compare_start(text, "0000-00-00 00:00:00") != 0 &&
        (compare_start(text, FIRST_NEAR_INSTANT) < 0 ||
         compare_start(text, FIRST_FAR_INSTANT) >= 0))
        return MISFIT_FAR_INSTANT;
    return misfit_of_fraction(target, text);
}

static bool is_long_time(struct slice text)
{
    static const char midnight[] = "24:00:00";
    int order = compare_start(text, midnight);

    return text.length < strlen(midnight) || text.data[2] != ':' || order > 0 ||
           (order == 0 && text.length > strlen(midnight) && text.data[strlen(midnight)] == '.');
}

enum misfit misfit_of(const struct extent *source, const struct extent *target, struct slice text)
{
    switch (target->type) {
    case TYPE_TEXT:
        if (target->labels != NULL)
            return is_label(target->labels, text) ? FITS : MISFIT_LABEL;
        if ((target->lacks | target->characters | target->bytes) == 0)
            return FITS;
        return misfit_of_characters(source, target, text);
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return source->type == TYPE_BOOLEAN ? FITS : misfit_of_exact(target, text);
    case TYPE_FLOAT:
        return misfit_of_float(source, target, text);
    case TYPE_BINARY:
        return misfit_of_binary(target, text);
    case TYPE_JSON:
        if (source->type == TYPE_TEXT && memchr(text.data, '\0', text.length) != NULL)
            return MISFIT_NUL;
        if (target->bytes > 0 && text.length > target->bytes)
            return MISFIT_BYTES;
        return misfit_of_json(source->type == TYPE_JSON && !source->is_unsure
                                  ? target->lacks & ~source->lacks
                                  : target->lacks,
                              text);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_INSTANT:
        return misfit_of_date(target, text);
    case TYPE_TIME:
    case TYPE_TIME_TZ:
        if ((target->lacks & LACKS_LONG_TIMES) && is_long_time(text))
            return MISFIT_LONG_TIME;
        return misfit_of_fraction(target, text);
    default:
        return FITS;
    }
}

/* Exact arithmetic on decimals, which come and go as text. */
#include "core/base/real.h"
#include "core/model/decimal.h"
#include "core/rules/functions_parts.h"

#include <float.h>
#include <gmp.h>

enum {
    MOST_PLACES = 1000,
    MOST_DIGITS = 10000,
    MONEY_PLACES = 2,
    USUAL_PLACES = 16,
};

/* units / 10^scale */
struct amount {
    mpz_t units;
    size_t scale;
};

static void clear_amount(struct amount *amount)
{
    mpz_clear(amount->units);
}

typedef struct amount amount_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(amount_t, clear_amount)

static struct amount new_amount(void)
{
    struct amount zero = {0};

    mpz_init(zero.units);
    return zero;
}

static void round_decimal(sqlite3_context *context, int count G_GNUC_UNUSED,
                          sqlite3_value **arguments)
{
    bool is_float = sqlite3_value_type(arguments[0]) == SQLITE_FLOAT;
    g_autofree char *digits =
        is_float ? decimal_of_float(sqlite3_value_double(arguments[0])) : NULL;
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

/* A float counts as it does for round_decimal. If this returns false, the function has failed. */
static bool read_amount(sqlite3_context *context, sqlite3_value *value, struct amount *amount)
{
    bool is_float = sqlite3_value_type(value) == SQLITE_FLOAT;
    g_autofree char *rounded = is_float ? decimal_of_float(sqlite3_value_double(value)) : NULL;
    struct slice text = is_float ? slice_of_text(rounded) : text_of(value);
    struct decimal number = decimal_parse(text);

    amount->scale = is_float ? number.fraction.length : number.scale;
    if (number.class != DECIMAL_FINITE || number.exponent != 0 ||
        number.whole.length + amount->scale > MOST_DIGITS) {
        function_fail(context, "takes plain, finite numbers of at most %d digits", MOST_DIGITS);
        return false;
    }
    if (is_float && number.whole.length + MONEY_PLACES > DBL_DIG &&
        (number.whole.length > DBL_DIG || real_read_double(text) != sqlite3_value_double(value))) {
        function_fail(
            context,
            "takes no float so large that its cents are unsure; put a long number in quotes");
        return false;
    }

    g_autoptr(GString) digits = g_string_new(number.is_negative ? "-0" : "0");
    bytes_put(digits, number.whole.data, number.whole.length);
    bytes_put(digits, number.fraction.data, number.fraction.length);
    for (size_t i = number.fraction.length; i < amount->scale; i++)
        bytes_put_byte(digits, '0');
    mpz_set_str(amount->units, digits->str, 10);
    return true;
}

static GString *spell(const struct amount *amount)
{
    GString *text = g_string_sized_new(mpz_sizeinbase(amount->units, 10) + 2);
    size_t sign = mpz_sgn(amount->units) < 0;

    bytes_done(text, strchr(mpz_get_str(text->str, 10, amount->units), '\0'));
    while (text->len - sign <= amount->scale)
        g_string_insert_c(text, (gssize)sign, '0');
    return amount->scale > 0 ? g_string_insert_c(text, (gssize)(text->len - amount->scale), '.')
                             : text;
}

static void widen(struct amount *amount, size_t scale)
{
    if (scale <= amount->scale)
        return;

    g_auto(amount_t) factor = new_amount();
    mpz_ui_pow_ui(factor.units, 10, scale - amount->scale);
    mpz_mul(amount->units, amount->units, factor.units);
    amount->scale = scale;
}

static void align(struct amount *a, struct amount *b)
{
    widen(a, b->scale);
    widen(b, a->scale);
}

/* One more digit than is asked for decides the rounding. */
static void give_quotient(sqlite3_context *context, struct amount *a, struct amount *b,
                          int64_t places)
{
    if (places < 0 || places > MOST_PLACES) {
        function_fail(context, "takes 0 to %d places", MOST_PLACES);
        return;
    }
    align(a, b);
    widen(a, a->scale + (size_t)places + 1);
    mpz_tdiv_q(a->units, a->units, b->units);
    a->scale = (size_t)places + 1;

    g_autoptr(GString) longer = spell(a);
    struct decimal quotient = decimal_parse(slice_of(longer));
    GString *out = g_string_new(NULL);
    decimal_put_rounded(&quotient, (size_t)places, out);
    give_text(context, out);
}

/* A small quotient gets more, and none gets fewer than an operand has. */
static int64_t usual_places(const struct amount *a, const struct amount *b)
{
    int64_t order_of_a = (int64_t)mpz_sizeinbase(a->units, 10) - (int64_t)a->scale;
    int64_t order_of_b = (int64_t)mpz_sizeinbase(b->units, 10) - (int64_t)b->scale;
    int64_t places = USUAL_PLACES + MAX(order_of_b - order_of_a - 1, 0);

    return MIN(MAX(places, (int64_t)MAX(a->scale, b->scale)), MOST_PLACES);
}

static void absolute(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    g_auto(amount_t) amount = new_amount();

    if (has_null(count, arguments) || !read_amount(context, arguments[0], &amount))
        return;
    mpz_abs(amount.units, amount.units);
    give_text(context, spell(&amount));
}

enum operation {
    ADD,
    SUBTRACT,
    COMPARE,
    MULTIPLY,
    DIVIDE,
    REMAINDER
};

static void compute(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    enum operation operation = (enum operation)function_of(context)->variant;
    g_auto(amount_t) a = new_amount();
    g_auto(amount_t) b = new_amount();

    if (has_null(count, arguments) || !read_amount(context, arguments[0], &a) ||
        !read_amount(context, arguments[1], &b))
        return;
    if ((operation == DIVIDE || operation == REMAINDER) && mpz_sgn(b.units) == 0) {
        function_fail(context, "cannot divide by zero");
        return;
    }
    if (operation == DIVIDE) {
        give_quotient(context, &a, &b,
                      count > 2 ? sqlite3_value_int64(arguments[2]) : usual_places(&a, &b));
        return;
    }
    if (operation == MULTIPLY) {
        mpz_mul(a.units, a.units, b.units);
        a.scale += b.scale;
    } else {
        align(&a, &b);
        (operation == ADD         ? mpz_add
         : operation == REMAINDER ? mpz_tdiv_r
                                  : mpz_sub)(a.units, a.units, b.units);
    }
    if (operation == COMPARE)
        sqlite3_result_int(context, mpz_sgn(a.units));
    else
        give_text(context, spell(&a));
}

const struct function decimal_functions[] = {
    {"round_decimal", 2, .call = round_decimal}, {"decimal_add", 2, ADD, compute},
    {"decimal_sub", 2, SUBTRACT, compute},       {"decimal_mul", 2, MULTIPLY, compute},
    {"decimal_div", 3, DIVIDE, compute},         {"decimal_div", 2, DIVIDE, compute},
    {"decimal_mod", 2, REMAINDER, compute},      {"decimal_abs", 1, .call = absolute},
    {"decimal_cmp", 2, COMPARE, compute},        {0},
};

/* SQLite hands it out zeroed. */
struct sum {
    bool has_started;
    int64_t terms;
    struct amount total;
};

static void change_sum(sqlite3_context *context, sqlite3_value **arguments, int direction)
{
    g_auto(amount_t) term = new_amount();

    if (has_null(1, arguments) || !read_amount(context, arguments[0], &term))
        return;

    struct sum *sum = sqlite3_aggregate_context(context, sizeof *sum);
    if (sum == NULL) {
        sqlite3_result_error_nomem(context);
        return;
    }
    if (!sum->has_started)
        *sum = (struct sum){true, .total = new_amount()};
    align(&sum->total, &term);
    (direction > 0 ? mpz_add : mpz_sub)(sum->total.units, sum->total.units, term.units);
    sum->terms += direction;
}

static void add_term(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    change_sum(context, arguments, 1);
}

static void drop_term(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    change_sum(context, arguments, -1);
}

static void give_sum(sqlite3_context *context)
{
    const struct sum *sum = sqlite3_aggregate_context(context, 0);

    if (sum == NULL || sum->terms == 0)
        return;
    if (function_of(context)->variant == ADD) {
        give_text(context, spell(&sum->total));
        return;
    }

    g_auto(amount_t) total = new_amount();
    g_auto(amount_t) terms = new_amount();
    mpz_set(total.units, sum->total.units);
    total.scale = sum->total.scale;
    mpz_set_si(terms.units, sum->terms);
    give_quotient(context, &total, &terms, usual_places(&total, &terms));
}

static void finish_sum(sqlite3_context *context)
{
    struct sum *sum = sqlite3_aggregate_context(context, 0);

    give_sum(context);
    if (sum != NULL)
        clear_amount(&sum->total);
}

int functions_register_aggregates(sqlite3 *db)
{
    static const struct function all[] = {{"decimal_sum", 1, ADD, add_term},
                                          {"decimal_avg", 1, DIVIDE, add_term}};
    int code = SQLITE_OK;

    for (size_t i = 0; code == SQLITE_OK && i < G_N_ELEMENTS(all); i++)
        code = sqlite3_create_window_function(db, all[i].name, all[i].arguments, FUNCTION_FLAGS,
                                              (void *)&all[i], all[i].call, finish_sum, give_sum,
                                              drop_term, NULL);
    return code;
}

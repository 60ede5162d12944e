/* Panels, one below the other: scaling with the clients, and then every ratio with its interval. */
#include <math.h>

#include "cli/compare/results.h"
#include "common/units.h"

#define WIDTH 960
#define MARGIN 20
#define LINE 18
#define LETTER 7
#define SCALING_LEFT 90
#define SCALING_RIGHT 720
#define SCALING_HEIGHT 280
#define RATIOS_LEFT 410
#define RATIOS_RIGHT 730
#define WANTED_TICKS 5
#define GRID "#ddd"
#define INK "#222"

struct canvas {
    GString *body;
    double y;    /* the bottom of what has been drawn */
    double left; /* the left edge; below zero if a long label needs the room */
};

/* Okabe and Ito's colours, which the colour-blind can tell apart. */
static const char *colour_of(size_t candidate)
{
    static const char *const colours[] = {"#000000", "#e69f00", "#56b4e9", "#009e73",
                                          "#d55e00", "#0072b2", "#cc79a7"};
    return colours[candidate ? 1 + (candidate - 1) % (G_N_ELEMENTS(colours) - 1) : 0];
}

static void draw_text(struct canvas *canvas, double x, double y, const char *anchor,
                      const char *text)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_string_append_printf(canvas->body, "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n", x,
                           y + 4, anchor, escaped);
}

static void draw_line(struct canvas *canvas, double x1, double y1, double x2, double y2,
                      const char *colour, int width)
{
    g_string_append_printf(canvas->body,
                           "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%d'/>\n", x1,
                           y1, x2, y2, colour, width);
}

static void draw_dot(struct canvas *canvas, double x, double y, size_t candidate)
{
    g_string_append_printf(canvas->body, "<circle cx='%.1f' cy='%.1f' r='3.5' fill='%s'/>\n", x, y,
                           colour_of(candidate));
}

static void draw_title(struct canvas *canvas, const char *title)
{
    g_string_append(canvas->body, "<g font-size='15' font-weight='bold'>");
    draw_text(canvas, MARGIN, canvas->y + LINE, "start", title);
    g_string_append(canvas->body, "</g>\n");
    canvas->y += 2.5 * LINE;
}

/* Ticks `first` to `last`, at multiples of a round step. */
struct axis {
    double step;
    long first, last;
};

static struct axis axis_over(double low, double high)
{
    double rough = (high - low) / WANTED_TICKS, decade = pow(10, floor(log10(rough)));
    double step = decade * (rough > 5 * decade   ? 10
                            : rough > 2 * decade ? 5
                            : rough > decade     ? 2
                                                 : 1);
    return (struct axis){step, lround(floor(low / step)), lround(ceil(high / step))};
}

static double axis_place(struct axis axis, double value, double from, double to)
{
    double share = (value / axis.step - (double)axis.first) / (double)(axis.last - axis.first);
    return from + (to - from) * CLAMP(share, 0, 1);
}

static double tps_of(const struct scenario *scenario, size_t candidate)
{
    return counters_measure(&scenario->series[candidate].total, MEASURE_TPS);
}

/* The x of a number of clients, on a logarithmic scale. The points are in rising order. */
static double clients_place(const struct scenario *scenarios, guint count, guint index)
{
    double share = log((double)scenarios[index].clients / scenarios[0].clients) /
                   log((double)scenarios[count - 1].clients / scenarios[0].clients);
    return SCALING_LEFT + MARGIN + share * (SCALING_RIGHT - SCALING_LEFT - 2 * MARGIN);
}

static void draw_scaling(struct canvas *canvas, const struct plan *plan,
                         const struct scenario *scenarios, struct axis axis)
{
    const char *variant = scenarios->variant->name;
    g_autofree char *title =
        g_strconcat("Transactions a second", variant ? ", with " : NULL, variant, NULL);
    draw_title(canvas, title);
    double top = canvas->y, bottom = top + SCALING_HEIGHT;
    for (long tick = axis.first; tick <= axis.last; tick++) {
        double value = (double)tick * axis.step, y = axis_place(axis, value, bottom, top);
        draw_line(canvas, SCALING_LEFT, y, SCALING_RIGHT, y, tick ? GRID : INK, 1);
        draw_text(canvas, SCALING_LEFT - 8, y, "end",
                  axis.step < 1 ? words_printf("%g", value).text
                                : count_format(llround(value)).text);
    }
    guint count = plan->clients->len;
    for (guint i = 0; i < count; i++)
        draw_text(canvas, clients_place(scenarios, count, i), bottom + LINE, "middle",
                  count_format(scenarios[i].clients).text);
    draw_text(canvas, (SCALING_LEFT + SCALING_RIGHT) / 2.0, bottom + 2 * LINE, "middle", "clients");

    for (size_t candidate = 0; candidate < plan->candidate_count; candidate++) {
        double last_x = 0, last_y = 0, key_y = top + (double)candidate * LINE;
        for (guint i = 0; i < count && scenario_is_measured(&scenarios[i]); i++) {
            double x = clients_place(scenarios, count, i);
            double y = axis_place(axis, tps_of(&scenarios[i], candidate), bottom, top);
            if (i > 0)
                draw_line(canvas, last_x, last_y, x, y, colour_of(candidate), 2);
            draw_dot(canvas, last_x = x, last_y = y, candidate);
        }
        draw_dot(canvas, SCALING_RIGHT + MARGIN, key_y, candidate);
        draw_text(canvas, SCALING_RIGHT + MARGIN + 10, key_y, "start",
                  plan->candidates[candidate].name);
    }
    canvas->y = MAX(bottom + 3 * LINE, top + (double)plan->candidate_count * LINE);
}

/* All on one scale, so that the variants can be compared by eye. */
static void draw_scalings(struct canvas *canvas, const struct comparison *comparison)
{
    const struct plan *plan = &comparison->plan;
    double most = 1;
    for (guint i = 0; i < comparison->measured->len; i++)
        for (size_t candidate = 0; candidate < plan->candidate_count; candidate++)
            most = fmax(most, tps_of(comparison->measured->pdata[i], candidate));
    for (guint variant = 0; variant < plan->variants->len; variant++)
        draw_scaling(canvas, plan, comparison_scenario(comparison, variant, 0), axis_over(0, most));
}

struct ratio_row {
    const struct scenario *scenario;
    size_t candidate;
    struct ratio ratio;
    const char *verdict;
};

static GArray *ratio_rows(const struct comparison *comparison, bool of_variants)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct ratio_row));
    for (guint i = 0; i < comparison->measured->len; i++) {
        const struct scenario *scenario = comparison->measured->pdata[i];
        for (size_t candidate = 0; candidate < comparison->plan.candidate_count; candidate++) {
            const struct series *series = &scenario->series[candidate];
            struct ratio_row row = {scenario, candidate, series->to_stock[MEASURE_TPS],
                                    candidate_verdict(&comparison->plan, scenario, candidate)};
            if (of_variants)
                row = (struct ratio_row){scenario, candidate, series->to_first_variant,
                                         ratio_verdict(series->to_first_variant)};
            if (!isnan(row.ratio.value))
                g_array_append_val(rows, row);
        }
    }
    return rows;
}

static void draw_ratio_row(struct canvas *canvas, const struct plan *plan,
                           const struct ratio_row *row, struct axis axis, double y)
{
    g_autofree char *name = scenario_name(row->scenario);
    g_autofree char *label =
        g_strconcat(name, *name ? ": " : "", plan->candidates[row->candidate].name, NULL);
    draw_text(canvas, RATIOS_LEFT - 12, y, "end", label);
    canvas->left = MIN(canvas->left, RATIOS_LEFT - MARGIN - LETTER * g_utf8_strlen(label, -1));
    if (!isnan(row->ratio.low))
        draw_line(canvas, axis_place(axis, row->ratio.low, RATIOS_LEFT, RATIOS_RIGHT), y,
                  axis_place(axis, row->ratio.high, RATIOS_LEFT, RATIOS_RIGHT), y,
                  colour_of(row->candidate), 2);
    draw_dot(canvas, axis_place(axis, row->ratio.value, RATIOS_LEFT, RATIOS_RIGHT), y,
             row->candidate);
    draw_text(canvas, RATIOS_RIGHT + 12, y, "start",
              words_printf("%.3fx, %s", row->ratio.value, row->verdict).text);
}

static void draw_ratios(struct canvas *canvas, const struct comparison *comparison,
                        bool of_variants)
{
    g_autoptr(GArray) rows = ratio_rows(comparison, of_variants);
    if (rows->len == 0)
        return;
    const char *base = of_variants ? comparison_scenario(comparison, 0, 0)->variant->name : "stock";
    g_autofree char *title = g_strdup_printf("Throughput against %s, with 95%% intervals", base);
    draw_title(canvas, title);

    double low = 0.99, high = 1.01;
    for (guint i = 0; i < rows->len; i++) {
        struct ratio ratio = g_array_index(rows, struct ratio_row, i).ratio;
        low = fmin(low, fmin(ratio.low, ratio.value));
        /* One very wide interval must not squeeze the others, so it may be cut off. */
        high = fmax(high, fmin(fmax(ratio.high, ratio.value), 2 * ratio.value));
    }
    struct axis axis = axis_over(low, high);
    double top = canvas->y - LINE / 2.0, bottom = top + rows->len * LINE;
    for (long tick = axis.first; tick <= axis.last; tick++) {
        double x = axis_place(axis, (double)tick * axis.step, RATIOS_LEFT, RATIOS_RIGHT);
        draw_line(canvas, x, top, x, bottom, GRID, 1);
        draw_text(canvas, x, bottom + 12, "middle",
                  words_printf("%gx", (double)tick * axis.step).text);
    }
    double even = axis_place(axis, 1, RATIOS_LEFT, RATIOS_RIGHT);
    draw_line(canvas, even, top, even, bottom, INK, 1);
    for (guint i = 0; i < rows->len; i++)
        draw_ratio_row(canvas, &comparison->plan, &g_array_index(rows, struct ratio_row, i), axis,
                       canvas->y + i * LINE);
    canvas->y = bottom + 2 * LINE;
}

void results_write_svg(FILE *out, const struct comparison *comparison)
{
    g_autoptr(GString) body = g_string_new(NULL);
    struct canvas canvas = {.body = body};
    if (comparison->plan.clients->len > 1)
        draw_scalings(&canvas, comparison);
    draw_ratios(&canvas, comparison, false);
    draw_ratios(&canvas, comparison, true);
    draw_text(&canvas, MARGIN, canvas.y += LINE / 2.0, "start", results_source(&comparison->plan));
    for (guint i = 0; i < comparison->notes->len; i++)
        draw_text(&canvas, MARGIN, canvas.y += LINE, "start", comparison->notes->pdata[i]);
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%.0f' height='%.0f' "
            "font-family='sans-serif' font-size='12' fill='" INK "'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n"
            "<g transform='translate(%.0f)'>\n%s</g>\n</svg>\n",
            WIDTH - canvas.left, canvas.y + MARGIN, fabs(canvas.left), body->str);
}

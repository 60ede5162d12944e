#include "cli/report/follow.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyzer/read/stream.h"
#include "common/process.h"
#include "common/text.h"

#define REDRAW_INTERVAL_US G_USEC_PER_SEC
#define PRINT_INTERVAL_US (5 * (gint64)G_USEC_PER_SEC)
#define USUAL_ROWS 24

#define HOME "\033[H"
#define ERASE_BELOW "\033[J"
#define CLIP_LINES "\033[?7l"
#define WRAP_LINES "\033[?7h"

struct display {
    format_writer *writer;
    bool is_terminal;
    gint64 due_us;
};

/* Shows as many of the report's first lines as fit the terminal. */
static void redraw(format_writer *writer, const struct profile *profile)
{
    g_autofree char *text = NULL;
    size_t length;
    FILE *memory = open_memstream(&text, &length);
    if (!memory)
        g_error("out of memory");
    writer(memory, profile);
    fclose(memory);

    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    int rows = size.ws_row ?: USUAL_ROWS;
    g_auto(GStrv) lines = g_strsplit(text, "\n", rows);
    fputs(HOME ERASE_BELOW CLIP_LINES, stdout);
    for (int row = 0; lines[row] && lines[row + 1]; row++)
        puts(lines[row]);
    fputs(WRAP_LINES "Following; Ctrl-C prints the whole report.", stdout);
}

static void show(const struct profile *profile, void *data)
{
    struct display *display = data;
    if (!display->writer || g_get_monotonic_time() < display->due_us ||
        !profile->overview.duration_ns)
        return;
    if (display->is_terminal) {
        redraw(display->writer, profile);
    } else {
        display->writer(stdout, profile);
        putchar('\n');
    }
    fflush(stdout);
    display->due_us =
        g_get_monotonic_time() + (display->is_terminal ? REDRAW_INTERVAL_US : PRINT_INTERVAL_US);
}

bool follow_stream(const char *address, struct profile *profile, format_writer *writer,
                   GError **error)
{
    g_auto(GStrv) sessions = stream_sessions(address, error);
    if (!sessions)
        return false;
    interrupt_catch();
    for (char **session = sessions; *session; session++) {
        g_autofree char *printable = text_printable(*session);
        fprintf(stderr, "Following %s; Ctrl-C stops.\n", printable);
    }
    struct display display = {writer, isatty(STDOUT_FILENO), 0};
    bool ok = stream_read(sessions, profile, show, &display, error);
    if (display.is_terminal && display.due_us)
        fputs(HOME ERASE_BELOW, stdout);
    return ok;
}

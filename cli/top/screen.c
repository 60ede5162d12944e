#include "cli/top/screen.h"

#include <curses.h>
#include <unistd.h>

#include "cli/top/views.h"
#include "common/fail.h"
#include "common/process.h"
#include "common/units.h"

#define FIRST_INTERVAL_NS (250 * NS_PER_MS)
#define ESCAPE 27
#define ESCAPE_DELAY_MS 50

/* The rows that a long header must leave to the tables, if the terminal is high enough. */
#define LEAST_BODY_ROWS 8

enum view { VIEW_TABLES, VIEW_LOCK, VIEW_WAIT, VIEW_HELP };
enum table { TABLE_LOCKS, TABLE_WAITS, TABLES };

struct screen {
    struct snapshot *shown; /* NULL until the first */
    bool is_paused, has_stopped;
    attr_t looks[STYLES];

    enum view view;
    enum table table;
    struct cursor {
        int row, first_shown;
    } cursors[TABLES];
    int scroll; /* of an opened view */

    struct context lock;
    /* A wait that has ended stays open, with the last snapshot that had it. */
    const struct open_wait *wait;
    struct snapshot *wait_snapshot;
};

static const char *const help[][2] = {
    {"LOST/S", "Time that processes spent waiting for the lock, per second. 3 s means that three "
               "were waiting, on average. Waits still in progress count."},
    {"NOW", "Processes waiting for it at this moment."},
    {"WAITS/S", "Waits that ended, per second."},
    {"TAKEN/S", "Acquisitions per second. Those of spinlocks are not seen."},
    {"CONTENDED", "The share of acquisitions that had to wait."},
    {"MEAN HOLD", "How long it was held, from a sample of the holds."},
    {"IN", "The function that asked for the lock."},
    {"HELD BY", "The holder's pid, how many more share the lock, and the function that took it."},
    {"Activity", "What the processes that were not idle were doing. CPU includes "
                 "waiting for one; heavyweight locks are those of pg_locks."},
    {"Relations",
     "A number stands where the server could not be asked for the name. Look it up "
     "with `SELECT 16390::regclass`, or a file with `SELECT pg_filenode_relation(0, 16390)`."},
    {"Keys", "Arrows, j, k, Page Up, Page Down, Home and End move. Tab goes to the other table. "
             "Enter opens a lock or a wait, and Esc closes it. Space pauses. q quits."},
};

static void put(int row, attr_t look, bool fills_row, const char *text)
{
    attrset(look);
    if (fills_row)
        mvhline(row, 0, ' ' | look, COLS);
    mvaddnstr(row, 0, text, (int)bytes_that_fit(text, COLS));
    attrset(A_NORMAL);
}

static void put_line(const struct screen *screen, int row, const struct layout *layout, int index,
                     bool is_chosen)
{
    const struct line *line = &g_array_index(layout->lines, struct line, index);
    put(row, is_chosen ? A_REVERSE : screen->looks[line->style],
        is_chosen || line->style == STYLE_HEADINGS, line->text);
}

/* Returns how many rows that took. */
static int put_lines(const struct screen *screen, int row, int rows, const struct layout *layout,
                     int first)
{
    int count = CLAMP((int)layout->lines->len - first, 0, MAX(rows, 0));
    for (int i = 0; i < count; i++)
        put_line(screen, row + i, layout, first + i, false);
    return count;
}

static int table_length(const struct screen *screen, enum table table)
{
    return (int)(table == TABLE_LOCKS ? screen->shown->locks : screen->shown->waits)->len;
}

static void put_table(struct screen *screen, enum table table, int row, int rows)
{
    if (rows < 1)
        return;
    g_auto(ScreenLayout) layout = layout_for_screen(COLS, LABEL_WIDTH);
    (table == TABLE_LOCKS ? view_locks : view_waits)(&layout, screen->shown);
    put_line(screen, row++, &layout, 0, false);
    rows--;

    struct cursor *cursor = &screen->cursors[table];
    int length = table_length(screen, table);
    cursor->row = MAX(MIN(cursor->row, length - 1), 0);
    cursor->first_shown = MAX(cursor->first_shown, cursor->row - rows + 1);
    cursor->first_shown = MAX(MIN(cursor->first_shown, MIN(cursor->row, length - rows)), 0);
    for (int i = cursor->first_shown; i < MIN(length, cursor->first_shown + rows); i++)
        put_line(screen, row++, &layout, i + 1, table == screen->table && i == cursor->row);
    if (!length && rows)
        put(row, A_NORMAL, false,
            view_calm(screen->shown,
                      table == TABLE_LOCKS ? "No lock was used." : "No wait is in progress."));
}

/* The split is fixed, so that nothing jumps about from one refresh to the next. */
static void put_tables(struct screen *screen, int row, int rows)
{
    if (rows < LEAST_BODY_ROWS) {
        put_table(screen, screen->table, row, rows);
        return;
    }
    int lock_rows = (rows - 2) / 2;
    put_table(screen, TABLE_LOCKS, row + 1, lock_rows);
    put_table(screen, TABLE_WAITS, row + lock_rows + 2, rows - lock_rows - 2);
}

/* Returns whether there is more below. */
static bool put_opened(struct screen *screen, int row, int rows)
{
    g_auto(ScreenLayout) layout = layout_for_screen(COLS, LABEL_WIDTH);
    if (screen->view == VIEW_LOCK) {
        view_lock(&layout, screen->shown, &screen->lock);
    } else if (screen->view == VIEW_WAIT) {
        if (screen->wait_snapshot != screen->shown)
            layout_wrap(&layout, STYLE_WARNING, LABEL_WIDTH, "Ended",
                        "This wait is over, and shown as it was last seen.");
        view_wait(&layout, screen->wait);
    } else {
        layout_line(&layout, STYLE_PLAIN, "");
        for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
            layout_wrap(&layout, STYLE_PLAIN, LABEL_WIDTH + 1, help[i][0], "%s", help[i][1]);
    }
    int hidden = MAX((int)layout.lines->len - rows, 0);
    screen->scroll = CLAMP(screen->scroll, 0, hidden);
    put_lines(screen, row, rows, &layout, screen->scroll);
    return screen->scroll < hidden;
}

/* Returns the rows taken. If room is short, the lines on the server give way to the alerts. */
static int put_header(const struct screen *screen, int rows)
{
    g_auto(ScreenLayout) server = layout_for_screen(COLS, LABEL_WIDTH),
                         news = layout_for_screen(COLS, LABEL_WIDTH);
    view_server(&server, screen->shown);
    if (screen->has_stopped)
        layout_wrap(&news, STYLE_ALARM, LABEL_WIDTH, "STOPPED",
                    "The server has stopped. This is the last that was seen of it.");
    if (screen->view == VIEW_TABLES)
        view_alerts(&news, screen->shown);
    int room = MAX(rows - LEAST_BODY_ROWS, rows / 2);
    int row = put_lines(screen, 0, room - (int)news.lines->len, &server, 0);
    return row + put_lines(screen, row, room - row, &news, 0);
}

static void put_footer(const struct screen *screen, bool has_more)
{
    const char *pause = screen->is_paused ? "Space resume" : "Space pause";
    struct words waits = count_of(screen->shown->waits->len, "wait", "waits");
    g_autofree char *text =
        screen->view == VIEW_TABLES
            ? g_strdup_printf("q quit  ? help  Enter open  Tab %s  %s  Up/Down move",
                              screen->table == TABLE_LOCKS ? waits.text : "locks", pause)
            : g_strdup_printf("q quit  Esc back  %s  Up/Down scroll%s", pause,
                              has_more ? "  (more below)" : "");
    g_autofree char *all = g_strconcat(screen->is_paused ? "PAUSED  " : "", text, NULL);
    put(LINES - 1, A_REVERSE, true, all);
}

static void draw(struct screen *screen)
{
    erase();
    if (screen->shown) {
        int row = put_header(screen, LINES - 1), rows = LINES - 1 - row;
        if (screen->view == VIEW_TABLES)
            put_tables(screen, row, rows);
        put_footer(screen, screen->view != VIEW_TABLES && put_opened(screen, row, rows));
    }
    refresh();
}

static const struct lock_row *chosen_lock(const struct screen *screen)
{
    return &g_array_index(screen->shown->locks, struct lock_row, screen->cursors[TABLE_LOCKS].row);
}

static void open_wait(struct screen *screen, const struct open_wait *wait)
{
    struct snapshot *earlier = screen->wait_snapshot;
    screen->wait_snapshot = g_rc_box_acquire(screen->shown);
    screen->wait = wait;
    g_clear_pointer(&earlier, snapshot_release);
}

static void open_chosen(struct screen *screen)
{
    if (screen->view != VIEW_TABLES || !table_length(screen, screen->table))
        return;
    screen->scroll = 0;
    screen->view = screen->table == TABLE_LOCKS ? VIEW_LOCK : VIEW_WAIT;
    if (screen->view == VIEW_LOCK)
        screen->lock = chosen_lock(screen)->context;
    else
        open_wait(screen, wait_at(screen->shown->waits, screen->cursors[TABLE_WAITS].row));
}

static void move_to(struct screen *screen, enum table table, int row)
{
    screen->cursors[table].row = MAX(MIN(row, table_length(screen, table) - 1), 0);
}

static void move_by(struct screen *screen, int rows)
{
    if (screen->view == VIEW_TABLES)
        move_to(screen, screen->table, screen->cursors[screen->table].row + rows);
    else
        screen->scroll += rows;
}

/* Below the first row, the cursor stays with its lock or wait. */
static void show(struct screen *screen, struct snapshot *snapshot)
{
    if (!screen->shown)
        screen->shown = g_rc_box_acquire(snapshot);
    int lock_row = screen->cursors[TABLE_LOCKS].row, wait_row = screen->cursors[TABLE_WAITS].row;
    const struct lock_row *lock =
        lock_row ? snapshot_lock(snapshot, &chosen_lock(screen)->context) : NULL;
    const struct open_wait *wait =
        wait_row ? open_waits_find(snapshot->waits, wait_at(screen->shown->waits, wait_row)) : NULL;
    snapshot_release(screen->shown);
    screen->shown = g_rc_box_acquire(snapshot);
    move_to(screen, TABLE_LOCKS, lock ? lock - (struct lock_row *)snapshot->locks->data : lock_row);
    move_to(screen, TABLE_WAITS, wait ? wait - wait_at(snapshot->waits, 0) : wait_row);
    if (screen->view == VIEW_WAIT && (wait = open_waits_find(snapshot->waits, screen->wait)))
        open_wait(screen, wait);
}

static int rows_to_move(int key)
{
    switch (key) {
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_PPAGE:
        return -LINES / 2;
    case KEY_NPAGE:
        return LINES / 2;
    case KEY_HOME:
        return -SLOT_LIMIT;
    case KEY_END:
        return SLOT_LIMIT;
    default:
        return 0;
    }
}

static void obey(struct screen *screen, int key)
{
    switch (key) {
    case '\n':
    case KEY_ENTER:
    case KEY_RIGHT:
        open_chosen(screen);
        break;
    case ESCAPE:
    case KEY_LEFT:
    case KEY_BACKSPACE:
        screen->view = VIEW_TABLES;
        break;
    case '\t':
        screen->table = (screen->table + (screen->view == VIEW_TABLES)) % TABLES;
        break;
    case ' ':
    case 'p':
        screen->is_paused = !screen->is_paused;
        break;
    case '?':
    case 'h':
        screen->view = VIEW_HELP;
        screen->scroll = 0;
        break;
    default:
        move_by(screen, rows_to_move(key));
    }
}

/* Waits until then, or for a key or a signal. Returns false if it is time to quit. */
static bool attend_to_user(struct screen *screen, uint64_t until_ns)
{
    uint64_t now = now_ns();
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    signals_poll(&input, 1, until_ns - MIN(until_ns, now));
    if (interrupt_received() || input.revents & ~POLLIN)
        return false;
    bool has_changed = false;
    for (int key; (key = getch()) != ERR; has_changed = true) {
        if (key == 'q' || key == 'Q')
            return false;
        if (screen->shown)
            obey(screen, key);
    }
    if (has_changed)
        draw(screen);
    return true;
}

static void choose_looks(attr_t looks[STYLES])
{
    static const short colours[STYLES] = {
        [STYLE_HEADINGS] = COLOR_CYAN, [STYLE_WARNING] = COLOR_YELLOW, [STYLE_ALARM] = COLOR_RED};
    const char *refusal = g_getenv("NO_COLOR");
    bool has_colour = !(refusal && *refusal) && start_color() == OK && use_default_colors() == OK;
    for (int style = STYLE_TITLE; style < STYLES; style++) {
        looks[style] = style == STYLE_HEADINGS ? A_BOLD | A_UNDERLINE : A_BOLD;
        if (has_colour && colours[style] && init_pair((short)style, colours[style], -1) == OK)
            looks[style] |= COLOR_PAIR(style);
    }
}

static bool run(struct screen *screen, struct watch *watch, uint64_t interval_ns, GError **error)
{
    uint64_t due_ns = now_ns() + MIN(interval_ns, FIRST_INTERVAL_NS);
    while (attend_to_user(screen, screen->has_stopped ? now_ns() + NS_PER_S
                                                      : watch_sample(watch, due_ns))) {
        if (screen->has_stopped || now_ns() < due_ns)
            continue;
        due_ns = now_ns() + interval_ns;
        screen->has_stopped = !watch_check_server(watch, NULL);
        g_autoptr(Snapshot) snapshot = watch_snapshot(watch, 0);
        if (!watch_check_segment(watch, error))
            return false;
        if (!screen->shown || !(screen->is_paused || screen->has_stopped))
            show(screen, snapshot);
        draw(screen);
    }
    return true;
}

bool screen_run(struct watch *watch, uint64_t interval_ns, GError **error)
{
    interrupt_catch();
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal || !tigetstr("cup")) {
        endwin();
        return fail(error,
                    "the terminal \"%.60s\" cannot show a full screen" HINT
                    "set TERM, for instance to xterm, or add --format text",
                    g_getenv("TERM") ?: "");
    }
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);

    struct screen screen = {0};
    choose_looks(screen.looks);
    bool ok = run(&screen, watch, interval_ns, error);
    endwin();
    delscreen(terminal);
    g_clear_pointer(&screen.shown, snapshot_release);
    g_clear_pointer(&screen.wait_snapshot, snapshot_release);
    return ok;
}

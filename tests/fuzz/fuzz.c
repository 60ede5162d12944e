#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#define ODD_BYTE 0xfe
#define LONGEST_TEXT_BYTES 48

static const uint8_t *input, *input_end;
static GStringChunk *texts;

/* The tool leaves to its exit what it needs until then. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:malloc_context_size=5:quarantine_size_mb=16";
}

/* GLib's own way to die is a breakpoint, which libFuzzer does not catch. */
static void fail_on_warning(G_GNUC_UNUSED const char *domain, GLogLevelFlags level,
                            const char *message, G_GNUC_UNUSED void *data)
{
    fprintf(stderr, "%s\n", message);
    g_assert(!(level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_default_handler(fail_on_warning, NULL);
    g_unsetenv("DEBUGINFOD_URLS");
    g_random_set_seed(0);
    input = data;
    input_end = data + size;
    texts = g_string_chunk_new(1);
    fuzz_one();
    g_string_chunk_free(texts);
    return 0;
}

size_t input_left(void)
{
    return input_end - input;
}

uint8_t take_byte(void)
{
    return input_left() ? *input++ : 0;
}

uint64_t take_bits(size_t bytes)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < bytes; i++)
        bits |= (uint64_t)take_byte() << 8 * i;
    return bits;
}

uint64_t take_odd(uint64_t usual)
{
    if (take_byte() != ODD_BYTE)
        return usual;
    static const int edges[] = {0, 8, 16, 20, 31, 32, 53, 62, 63};
    uint8_t way = take_byte() % 4;
    if (way == 0)
        return take_bits(sizeof usual);
    uint64_t edge = UINT64_C(1) << TAKE_FROM(edges);
    return way == 1 ? edge : way == 2 ? edge - 1 : -edge;
}

uint64_t take_ns(void)
{
    uint64_t digits = take_byte();
    return digits << take_byte() % 25;
}

const char *take_text(void)
{
    static const char *const usual[] = {
        "",          "LockManager",    "WALWrite",        "WALInsert",
        "ProcArray", "BufferContent",  "SubtransSLRU",    "BufferMapping",
        "relation",  "client backend", "partition 3",     "pgss_store (pg_stat_statements.c:9)",
        "advisory",  "LWLockAcquire",  "_bt_search",      "SELECT 'a' FROM \"t\" -- </script>",
        "stock",     "/lib/plugin.so", "=1,\"\033[2J;\n", "\xe6\xbc\xa2\xe2\x80\xae\xff"};
    uint8_t choice = take_byte();
    if (choice < UINT8_MAX / 8 * 7)
        return usual[choice % G_N_ELEMENTS(usual)];
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t left = take_byte() % LONGEST_TEXT_BYTES; left > 0; left--)
        g_string_append_c(text, (char)take_byte());
    for (int doublings = choice == UINT8_MAX ? 6 : 0; doublings > 0; doublings--)
        g_string_append(text, text->str);
    return g_string_chunk_insert(texts, text->str);
}

GBytes *take_rest(void)
{
    const uint8_t *start = input;
    input = input_end;
    return g_bytes_new(start, input_end - start);
}

static FILE *own_stdout;
static char *output;
static size_t output_bytes;

void output_begin(void)
{
    own_stdout = stdout;
    stdout = open_memstream(&output, &output_bytes);
}

void output_check_as(const char *format)
{
    fclose(stdout);
    stdout = own_stdout;
    g_autofree char *text = output;
    if (!output_bytes || strcmp(format, "pprof") == 0)
        return;
    g_assert(g_utf8_validate(text, (gssize)output_bytes, NULL));
    for (const char *at = text; *at; at++)
        g_assert(!g_ascii_iscntrl(*at) || strchr("\n\r\t", *at));
    if (strcmp(format, "json") == 0 || strcmp(format, "perfetto") == 0) {
        json_error_t error;
        json_auto_t *json = json_loads(text, 0, &error);
        if (!json)
            g_error("%s, in %.2000s", error.text, text + MAX(error.position - 200, 0));
    }
}

void check_verb(int (*verb)(int, char **, GError **), const char *format, const char **arguments)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (; *arguments; arguments++)
        g_ptr_array_add(words, (char *)*arguments);
    g_ptr_array_add(words, "--format");
    g_ptr_array_add(words, (char *)format);
    g_ptr_array_add(words, NULL);
    g_autoptr(GError) error = NULL;
    output_begin();
    int status = verb((int)words->len - 1, (char **)words->pdata, &error);
    g_assert(!status == !error);
    /* A format that writes during the read is cut short by a failure. */
    output_check_as(error && strcmp(format, "perfetto") == 0 ? "text" : format);
}

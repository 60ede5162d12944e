/* A trace's files into what reads them before libbabeltrace2. A repaired copy must be whole. */
#include "analyzer/read/babeltrace/workarounds.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analyzer/model/target.h"
#include "analyzer/read/locate.h"
#include "tests/fuzz/fuzz.h"
#include "tracer/schema.h"

/* Where a header has its two sizes in bits, and how wide they are. */
struct packet_form {
    uint32_t magic;
    size_t header_bytes, sizes_at, size_bytes;
};

static GString *take_packets(struct packet_form form)
{
    GString *file = g_string_new(NULL);
    for (int left = take_byte() % 4; left > 0; left--) {
        size_t content = form.header_bytes + take_byte() % 32, whole = content + take_byte() % 16;
        char *packet =
            memset(g_string_set_size(file, file->len + whole)->str + file->len - whole, 0, whole);
        uint64_t sizes[] = {take_odd(content * 8), take_odd(whole * 8)};
        memcpy(packet, &form.magic, sizeof form.magic);
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
            memcpy(packet + form.sizes_at + i * form.size_bytes, &sizes[i], form.size_bytes);
    }
    return file;
}

static GString *take_index(void)
{
    GString *file = g_string_new(NULL);
    uint64_t words[] = {0, take_odd(8), take_odd(0), take_odd(take_byte())};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_string_append_len(file, (char *)&(uint64_t){GUINT64_TO_BE(words[i])}, sizeof *words);
    return file;
}

/* Takes the content, and may cut it short or change a few of its bytes. */
static void put_file(const char *name, GString *content)
{
    if (take_byte() % 2)
        g_string_truncate(content, take_bits(2) % (content->len + 1));
    for (int left = take_byte() % 8 - 4; content->len && left > 0; left--) {
        size_t at = take_bits(2) % content->len;
        content->str[at] = (char)take_byte();
    }
    g_assert(g_file_set_contents_full(name, content->str, (gssize)content->len,
                                      G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, NULL));
    g_string_free(content, TRUE);
}

/* Writes into the working directory. */
void fuzz_one(void)
{
    g_mkdir_with_parents("trace/index", S_IRWXU);
    put_file("trace/stream", take_packets((struct packet_form){0xc1fc1fc1, 84, 48, 8}));
    put_file("trace/metadata", take_packets((struct packet_form){0x75d11d57, 37, 24, 4}));
    put_file("trace/index/stream.idx", take_index());
    put_file("trace/" SCHEMA_SNAPSHOT_FILE,
             g_string_new("{\"since_ns\": 12, \"reason\": \"a wait\"}"));
    put_file(
        "trace/" SCHEMA_NAMES_FILE,
        g_string_new("{\"databases\": [{\"oid\": 4294967295, \"name\": \"d\"}], \"relations\": "
                     "[{\"database\": 5, \"number\": 16, \"is_file\": true, \"name\": \"r\"}]}"));

    g_autoptr(GPtrArray) parts = locate_parts("trace", NULL);
    ctf_files_check(((struct trace_part *)parts->pdata[0])->directory, NULL);
    struct catalog *catalog = catalog_read("trace", &(bool){false});
    g_clear_pointer(&catalog, catalog_free);

    char *copy, *again = NULL;
    g_assert(repaired_copy_make("trace", &copy, NULL));
    g_assert(!copy || (repaired_copy_make(copy, &again, NULL) && !again));
    g_clear_pointer(&copy, repaired_copy_remove);
}

/*
 * synthetic_trace DIRECTORY < SCRIPT writes a CTF trace of one stream, also one that no recorder
 * would write. It knows nothing of the schema. Each line of the script is one of:
 *
 *     NAME FIELD=VALUE...   an event, of pg_lockscope unless NAME has a provider. A value is a
 *                           number, a list such as [1,2], or else text with C's escapes.
 *     !discard COUNT        ends the packet, after which LTTng dropped so many events
 *     !skip COUNT           ends the packet, and leaves out so many packets
 */
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_NAME (G_BYTE_ORDER == G_LITTLE_ENDIAN ? "le" : "be")
#define PACKET_BYTES (1 << 20)

static const char metadata_start[] =
    "/* CTF 1.8 */\n"
    "typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
    "trace { major = 1; minor = 8; byte_order = %s; };\n"
    "clock { name = monotonic; freq = 1000000000; };\n"
    "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;\n"
    "stream {\n"
    "    packet.context := struct { time timestamp_begin; time timestamp_end; u64 content_size;\n"
    "        u64 packet_size; u64 packet_seq_num; u64 events_discarded; };\n"
    "    event.header := struct { u64 id; time timestamp; };\n"
    "};\n";

static struct {
    uint64_t begin, end, content_bits, packet_bits, number, discarded;
} header;

static GString *metadata, *packet;
static GHashTable *class_ids; /* by the declaration of the name and fields */
static FILE *stream;

static void put_number(uint64_t number)
{
    g_string_append_len(packet, (const char *)&number, sizeof number);
}

static void end_packet(void)
{
    header.content_bits = header.packet_bits = 8 * (sizeof header + packet->len);
    fwrite(&header, sizeof header, 1, stream);
    fwrite(packet->str, 1, packet->len, stream);
    g_string_truncate(packet, 0);
    header.begin = ++header.end;
    header.number++;
}

static void put_field(GString *class, const char *name, const char *value)
{
    guint64 number;
    if (g_ascii_string_to_unsigned(value, 10, 0, UINT64_MAX, &number, NULL)) {
        g_string_append(g_string_append(g_string_append(class, " u64 _"), name), ";");
        put_number(number);
    } else if (*value == '[') {
        g_string_append_printf(class, " u64 n_%s; u64 _%s[n_%s];", name, name, name);
        g_auto(GStrv) items = g_strsplit(strcmp(value, "[]") == 0 ? "" : value + 1, ",", -1);
        put_number(g_strv_length(items));
        for (char **item = items; *item; item++)
            put_number(g_ascii_strtoull(*item, NULL, 10));
    } else {
        g_string_append_printf(class, " string _%s;", name);
        g_autofree char *text = g_strcompress(value);
        g_string_append_len(packet, text, (gssize)strlen(text) + 1);
    }
}

/* Events with the same name and fields share a class, whose id is the time of the first. */
static void put_event(char **words)
{
    size_t id_place = packet->len;
    put_number(0);
    put_number(++header.end);
    g_autoptr(GString) class = g_string_new(NULL);
    g_string_printf(class, "name = \"%s%s\"; fields := struct {",
                    strchr(words[0], ':') ? "" : "pg_lockscope:", words[0]);
    for (char **word = words + 1; *word; word++) {
        char *value = strchrnul(*word, '=');
        if (*value)
            *value++ = '\0';
        put_field(class, *word, value);
    }
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(class_ids, class->str));
    if (!id) {
        id = header.end;
        g_hash_table_insert(class_ids, g_strdup(class->str), GSIZE_TO_POINTER(id));
        g_string_append_printf(metadata, "event { id = %" G_GUINT64_FORMAT "; %s }; };\n", id,
                               class->str);
    }
    memcpy(packet->str + id_place, &id, sizeof id);
    if (packet->len >= PACKET_BYTES)
        end_packet();
}

static void follow(char **words)
{
    if (strcmp(words[0], "!discard") == 0) {
        header.discarded += g_ascii_strtoull(words[1], NULL, 10);
        end_packet();
    } else if (strcmp(words[0], "!skip") == 0) {
        end_packet();
        header.number += g_ascii_strtoull(words[1], NULL, 10);
    } else {
        put_event(words);
    }
}

static bool save(const char *directory, const char *name, const GString *content)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_set_contents_full(path, content->str, (gssize)content->len,
                                    G_FILE_SET_CONTENTS_NONE, 0644, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 2 || g_mkdir_with_parents(argv[1], 0755) != 0)
        return EXIT_FAILURE;
    metadata = g_string_new(NULL);
    class_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *stream_path = g_build_filename(argv[1], "stream", NULL);
    stream = fopen(stream_path, "w");
    if (!stream)
        return EXIT_FAILURE;
    packet = g_string_new(NULL);
    g_string_printf(metadata, metadata_start, BYTE_ORDER_NAME);

    g_autofree char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        /* Parsing as the shell does is most of the work for a large trace. */
        bool is_plain = !strpbrk(g_strstrip(line), "'\"\\#\t") && !strstr(line, "  ") && *line;
        g_auto(GStrv) words = is_plain ? g_strsplit(line, " ", -1) : NULL;
        if (!words && !g_shell_parse_argv(line, NULL, &words, NULL))
            return EXIT_FAILURE;
        follow(words);
    }
    end_packet();
    return fclose(stream) == 0 && save(argv[1], "metadata", metadata) ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Addresses come from the process's memory, since its files may have been upgraded on disk. */
#include "tracer/attach/addresses.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/inject.h"
#include "common/fail.h"
#include "preload/abi/versions.h"

#define HEADER_LIMIT 64
#define LIBRARY_LIMIT 1000
#define PART_LIMIT_BYTES (64 << 20)
#define DYNAMIC_LIMIT 256

/* The start of glibc's struct link_map. */
struct loaded_file {
    uint64_t bias, name, dynamic, next;
};

bool read_process_memory(pid_t pid, uint64_t address, void *out, size_t bytes)
{
    struct iovec ours = {out, bytes}, theirs = {(void *)address, bytes};
    return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)bytes;
}

static void *copy_part(pid_t pid, uint64_t address, size_t bytes)
{
    char *copy = bytes < PART_LIMIT_BYTES ? g_malloc0(bytes + 1) : NULL;
    if (copy && !read_process_memory(pid, address, copy, bytes))
        g_clear_pointer(&copy, g_free);
    return copy;
}

static uint64_t dynamic_value(pid_t pid, uint64_t dynamic, int64_t tag)
{
    Elf64_Dyn entry = {0};
    for (size_t i = 0; i < DYNAMIC_LIMIT &&
                       read_process_memory(pid, dynamic + i * sizeof entry, &entry, sizeof entry) &&
                       entry.d_tag != DT_NULL;
         i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* The symbol table has no stated length, so it is read until an entry is invalid. */
static uint64_t symbol_address(pid_t pid, const struct loaded_file *file, const char *name)
{
    uint64_t symbols = dynamic_value(pid, file->dynamic, DT_SYMTAB);
    size_t names_bytes = dynamic_value(pid, file->dynamic, DT_STRSZ);
    g_autofree char *names =
        copy_part(pid, dynamic_value(pid, file->dynamic, DT_STRTAB), names_bytes);
    Elf64_Sym batch[32];
    for (size_t first = 0; names && first < names_bytes; first += G_N_ELEMENTS(batch)) {
        if (!read_process_memory(pid, symbols + first * sizeof *batch, batch, sizeof batch))
            break;
        for (const Elf64_Sym *symbol = batch; symbol < batch + G_N_ELEMENTS(batch); symbol++) {
            if (symbol->st_name >= names_bytes)
                return 0;
            if (symbol->st_shndx != SHN_UNDEF && strcmp(names + symbol->st_name, name) == 0)
                return file->bias + symbol->st_value;
        }
    }
    return 0;
}

static bool read_header(pid_t pid, uint64_t headers, size_t count, uint32_t type, uint32_t flags,
                        Elf64_Phdr *header)
{
    for (size_t i = 0; i < MIN(count, HEADER_LIMIT); i++)
        if (read_process_memory(pid, headers + i * sizeof *header, header, sizeof *header) &&
            header->p_type == type && (header->p_flags & flags) == flags)
            return true;
    return false;
}

static uint64_t find_signal_return(pid_t pid, const struct loaded_file *library)
{
    Elf64_Ehdr start;
    Elf64_Phdr code;
    if (!read_process_memory(pid, library->bias, &start, sizeof start) ||
        !read_header(pid, library->bias + start.e_phoff, start.e_phnum, PT_LOAD, PF_X, &code))
        return 0;
    g_autofree char *copy = copy_part(pid, library->bias + code.p_vaddr, code.p_filesz);
    const char *found = copy ? memmem(copy, code.p_filesz, injector->signal_return_code,
                                      injector->signal_return_bytes)
                             : NULL;
    return found ? library->bias + code.p_vaddr + (found - copy) : 0;
}

/* Searches the ELF segments backwards, because constants come after the code. */
static void find_version(pid_t pid, uint64_t bias, uint64_t headers, size_t count, char *version,
                         size_t bytes)
{
    for (size_t i = MIN(count, HEADER_LIMIT); i-- > 0 && !*version;) {
        Elf64_Phdr part;
        if (!read_header(pid, headers + i * sizeof part, 1, PT_LOAD, PF_R, &part) ||
            part.p_flags & PF_W)
            continue;
        g_autofree char *copy = copy_part(pid, bias + part.p_vaddr, part.p_filesz);
        const char *found =
            copy ? memmem(copy, part.p_filesz, VERSION_PREFIX, strlen(VERSION_PREFIX)) : NULL;
        if (!found)
            continue;
        found += strlen(VERSION_PREFIX);
        g_strlcpy(version, found, MIN(bytes, strspn(found, G_CSET_DIGITS G_CSET_a_2_z ".") + 1));
    }
}

/* Finds the program's entry, which is the first in the dynamic loader's list of files. */
static bool read_program(const struct server *server, struct loaded_file *program,
                         struct server_addresses *addresses)
{
    Elf64_auxv_t vector[HEADER_LIMIT] = {0};
    uint64_t headers = 0, count = 0, first;
    int file = server_open(server, "auxv", O_RDONLY);
    ssize_t bytes = read(file, vector, sizeof vector);
    close(file);
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *vector; i++) {
        headers = vector[i].a_type == AT_PHDR ? vector[i].a_un.a_val : headers;
        count = vector[i].a_type == AT_PHNUM ? vector[i].a_un.a_val : count;
    }
    Elf64_Phdr own, dynamic;
    if (!read_header(server->pid, headers, count, PT_PHDR, 0, &own))
        return false;
    find_version(server->pid, headers - own.p_vaddr, headers, count, addresses->version,
                 sizeof addresses->version);
    return read_header(server->pid, headers, count, PT_DYNAMIC, 0, &dynamic) &&
           read_process_memory(
               server->pid,
               dynamic_value(server->pid, headers - own.p_vaddr + dynamic.p_vaddr, DT_DEBUG) +
                   sizeof first,
               &first, sizeof first) &&
           read_process_memory(server->pid, first, program, sizeof *program);
}

bool server_addresses_find(const struct server *server, struct server_addresses *addresses,
                           GError **error)
{
    pid_t pid = server->pid;
    struct loaded_file file;
    *addresses = (struct server_addresses){0};
    errno = 0;
    if (!read_program(server, &file, addresses))
        return fail(
            error,
            "cannot inspect the server with pid %d: %s" HINT
            "run this as root; Yama's kernel.yama.ptrace_scope must be below 3, and a "
            "container needs CAP_SYS_PTRACE. Or restart: pg_lockscope run -- pg_ctl restart",
            pid, g_strerror(errno));
    addresses->interrupt_holdoffs = symbol_address(pid, &file, "InterruptHoldoffCount");
    addresses->critical_sections = symbol_address(pid, &file, "CritSectionCount");
    for (int seen = 0;
         seen < LIBRARY_LIMIT && read_process_memory(pid, file.next, &file, sizeof file); seen++) {
        char path[256] = "";
        read_process_memory(pid, file.name, path, sizeof path - 1);
        if (g_str_has_suffix(path, injector->signal_return_file))
            addresses->signal_return = find_signal_return(pid, &file);
        if (!addresses->dlopen &&
            (g_str_has_suffix(path, "/libc.so.6") || g_str_has_suffix(path, "/libdl.so.2")))
            addresses->dlopen = symbol_address(pid, &file, "dlopen");
    }
    return (addresses->dlopen && addresses->signal_return && addresses->interrupt_holdoffs &&
            addresses->critical_sections && *addresses->version) ||
           fail(error,
                "the process with pid %d is not a PostgreSQL server that uses glibc, which attach "
                "needs" HINT "restart it with the library: pg_lockscope run -- pg_ctl restart",
                pid);
}

#include "preload/patch/executable.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/patch.h"

/* The first program header of this type; if an address is given, the one that covers it. */
static const Elf64_Phdr *header_in(const struct dl_phdr_info *image, uint32_t type,
                                   const void *address)
{
    for (const Elf64_Phdr *at = image->dlpi_phdr; at < image->dlpi_phdr + image->dlpi_phnum; at++)
        if (at->p_type == type &&
            (!address || (uintptr_t)address - image->dlpi_addr - at->p_vaddr < at->p_memsz))
            return at;
    return NULL;
}

struct search {
    const void *address;
    struct dl_phdr_info found;
};

static int keep_if_it_contains(struct dl_phdr_info *image, size_t size, void *state)
{
    (void)size;
    struct search *search = state;
    if (!header_in(image, PT_LOAD, search->address))
        return 0;
    search->found = *image;
    return 1;
}

/* The loaded file that holds an address. With NULL, the program, which the loader lists first. */
static struct dl_phdr_info image_at(const void *address)
{
    struct search search = {.address = address};
    dl_iterate_phdr(keep_if_it_contains, &search);
    return search.found;
}

static const Elf64_Phdr *find_header(uint32_t type, const void *address)
{
    struct dl_phdr_info program = image_at(NULL);
    return header_in(&program, type, address);
}

static void *loaded_at(uintptr_t file_address)
{
    return (void *)(image_at(NULL).dlpi_addr + file_address);
}

const char *executable_text_after(const char *prefix)
{
    struct dl_phdr_info program = image_at(NULL);
    /* Backwards, because constants follow the code, which need not be paged in for this. */
    for (int i = program.dlpi_phnum - 1; i >= 0; i--) {
        const Elf64_Phdr *part = &program.dlpi_phdr[i];
        if (part->p_type != PT_LOAD || (part->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        const char *found =
            memmem(loaded_at(part->p_vaddr), part->p_filesz, prefix, strlen(prefix));
        if (found)
            return found + strlen(prefix);
    }
    return NULL;
}

uint8_t *executable_start(void)
{
    return loaded_at(find_header(PT_LOAD, NULL)->p_vaddr);
}

bool executable_read_file(const void *address, void *out, size_t length)
{
    const Elf64_Phdr *part = find_header(PT_LOAD, address);
    int file = part ? open("/proc/self/exe", O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    off_t offset =
        (off_t)part->p_offset + ((const char *)address - (char *)loaded_at(part->p_vaddr));
    bool whole = pread(file, out, length, offset) == (ssize_t)length;
    close(file);
    return whole;
}

bool executable_part_around(const void *address, char **start, char **end)
{
    const Elf64_Phdr *part = find_header(PT_LOAD, address);
    if (part) {
        *start = loaded_at(part->p_vaddr);
        *end = *start + part->p_memsz;
    }
    return part;
}

int executable_protection(const void *address)
{
    struct dl_phdr_info image = image_at(address);
    /* The loader seals only the whole pages of the RELRO part. */
    const Elf64_Phdr *sealed = header_in(&image, PT_GNU_RELRO, address);
    uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
    if (sealed &&
        (uintptr_t)address < ((image.dlpi_addr + sealed->p_vaddr + sealed->p_memsz) & page_mask))
        return PROT_READ;
    uint32_t flags = header_in(&image, PT_LOAD, address)->p_flags;
    const Elf64_Phdr *properties = header_in(&image, PT_GNU_PROPERTY, NULL);
    int for_code = properties
                       ? patch_code_protection((void *)(image.dlpi_addr + properties->p_vaddr),
                                               properties->p_memsz)
                       : 0;
    return (flags & PF_R ? PROT_READ : 0) | (flags & PF_W ? PROT_WRITE : 0) |
           (flags & PF_X ? PROT_EXEC | for_code : 0);
}

/* glibc has already relocated the addresses in the dynamic section. */
static uintptr_t dynamic_value(const struct dl_phdr_info *image, int64_t tag)
{
    const Elf64_Dyn *entry =
        (void *)(image->dlpi_addr + header_in(image, PT_DYNAMIC, NULL)->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* dladdr1 would take a hundred times as long. */
size_t executable_function_bytes(const void *address)
{
    struct dl_phdr_info program = image_at(NULL);
    uintptr_t value = (uintptr_t)address - program.dlpi_addr;
    const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic_value(&program, DT_SYMTAB);
    char *start, *end;
    if (!find_header(PT_LOAD, address) || !executable_part_around(symbol, &start, &end))
        return 0;
    for (; (char *)(symbol + 1) <= end; symbol++)
        if (symbol->st_value == value && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            return symbol->st_size;
    return 0;
}

size_t executable_imports(const void *importer, const char *name, void **words[], size_t limit)
{
    static const int64_t tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    struct dl_phdr_info image = image_at(importer);
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_value(&image, DT_SYMTAB);
    const char *names = (const char *)dynamic_value(&image, DT_STRTAB);
    size_t found = 0;
    for (size_t table = 0; symbols && names && table < 2; table++) {
        const Elf64_Rela *relocations = (const Elf64_Rela *)dynamic_value(&image, tables[table][0]);
        size_t count =
            relocations ? dynamic_value(&image, tables[table][1]) / sizeof *relocations : 0;
        /* DT_RELA starts with its relative relocations, which are many and name no symbol. */
        for (size_t i = table ? dynamic_value(&image, DT_RELACOUNT) : 0; i < count && found < limit;
             i++)
            if (strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, name) == 0)
                words[found++] = (void **)(image.dlpi_addr + relocations[i].r_offset);
    }
    return found;
}

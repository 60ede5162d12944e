/* Patches hand-written functions with each kind of prologue, and runs them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/patch.h"

#define PAGE 4096
#define DATA_OFFSET 0x800 /* holds the int 40 */
#define STUB_OFFSET 0x400
#define HOOK_MARK 1000

/* The displacement of the data, from an instruction that ends at this offset. */
#define DATA_FROM(end) (DATA_OFFSET - (end)) & 0xff, (DATA_OFFSET - (end)) >> 8, 0, 0
#define CODE(...) {__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})

typedef int subject(int);

struct example {
    const char *name;
    uint8_t code[40];
    size_t size;
};

/* clang-format off */
static const struct example movable[] = {
    {"frame pointer",                     /* push %rbp; mov %rsp,%rbp; lea 2(%rdi),%eax; pop; ret */
     CODE(0x55, 0x48, 0x89, 0xe5, 0x8d, 0x47, 0x02, 0x5d, 0xc3)},
    {"landing pad",
     CODE(0xf3, 0x0f, 0x1e, 0xfa, 0x55, 0x48, 0x89, 0xe5, 0x8d, 0x47, 0x02, 0x5d, 0xc3)},
    {"stack adjustment",                  /* sub $24,%rsp; lea 2(%rdi),%eax; add $24,%rsp; ret */
     CODE(0x48, 0x83, 0xec, 0x18, 0x8d, 0x47, 0x02, 0x48, 0x83, 0xc4, 0x18, 0xc3)},
    {"relative address first",            /* lea data,%rax; mov (%rax),%eax; add %edi,%eax; nop; ret */
     CODE(0x48, 0x8d, 0x05, DATA_FROM(7), 0x8b, 0x00, 0x01, 0xf8, 0x90, 0xc3)},
    {"relative address and an immediate", /* push %rbx; cmpl $40,data; cmove %edi,%ebx; ... */
     CODE(0x53, 0x83, 0x3d, DATA_FROM(8), 40, 0x0f, 0x44, 0xdf, 0x89, 0xd8, 0x5b, 0xc3)},
    {"short jump",                        /* pause; jmp 1f; ud2; ud2; 1: mov %edi,%eax; ret */
     CODE(0xf3, 0x90, 0xeb, 0x04, 0x0f, 0x0b, 0x0f, 0x0b, 0x89, 0xf8, 0xc3)},
    {"short branch",                      /* test %edi,%edi; jle 1f; lea 7(%rdi),%eax; ret; 1: ... */
     CODE(0x85, 0xff, 0x7e, 0x04, 0x8d, 0x47, 0x07, 0xc3, 0x31, 0xc0, 0xc3)},
    {"near branch",
     CODE(0x85, 0xff, 0x0f, 0x8e, 4, 0, 0, 0, 0x8d, 0x47, 0x07, 0xc3, 0x31, 0xc0, 0xc3)},
};

static const struct example immovable[] = {
    {"first instruction changes an argument", CODE(0x31, 0xff, 0x8d, 0x47, 0x02, 0x90, 0x90, 0xc3)},
    {"first instruction writes memory", CODE(0x87, 0x17, 0x8d, 0x47, 0x02, 0x90, 0x90, 0xc3)},
    {"call", CODE(0x55, 0xe8, 0x00, 0x01, 0, 0, 0x5d, 0xc3)},
    {"loop instruction", CODE(0x55, 0xe2, 0x04, 0x90, 0x90, 0x90, 0x90, 0x5d, 0xc3)},
    {"branch into the patch", CODE(0x55, 0xff, 0xcf, 0x90, 0x90, 0x90, 0x7f, 0xf9, 0x5d, 0xc3)},
    {"too short", CODE(0x55, 0x5d, 0xc3)},
    {"undecodable", CODE(0x55, 0x48, 0x89, 0xe5, 0x8d, 0x47, 0x02, 0x5d, 0xc3, 0x06)},
};
/* clang-format on */

static struct entry_patch patch;

static int hook(int argument)
{
    return ((subject *)patch.original)(argument) + HOOK_MARK;
}

static const char *plan(const struct example *example, uint8_t *page)
{
    const int data = 40;
    memcpy(page, example->code, example->size);
    memcpy(page + DATA_OFFSET, &data, sizeof data);
    struct machine_function function = {page, example->code, example->size, 1};
    return patch_plan(&function, (struct diversion){.hook = hook}, page + STUB_OFFSET, &patch);
}

static void a_patched_function_goes_through_the_hook(void **page)
{
    uint8_t *code = *page;
    for (size_t i = 0; i < sizeof movable / sizeof *movable; i++) {
        const char *refusal = plan(&movable[i], code);
        if (refusal)
            fail_msg("%s: %s", movable[i].name, refusal);
        int negative = ((subject *)code)(-5), positive = ((subject *)code)(5);
        memcpy(code + patch.offset, patch.bytes, patch.length);
        assert_true(patch.offset > 0);
        assert_int_equal(((subject *)code)(-5), negative + HOOK_MARK);
        assert_int_equal(((subject *)code)(5), positive + HOOK_MARK);
    }
}

static void what_cannot_be_moved_is_refused(void **page)
{
    for (size_t i = 0; i < sizeof immovable / sizeof *immovable; i++) {
        if (!plan(&immovable[i], *page))
            fail_msg("%s: not refused", immovable[i].name);
        assert_memory_equal(*page, immovable[i].code, immovable[i].size);
    }
}

static int open_page(void **page)
{
    *page =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *page == MAP_FAILED || patch_decoder_open() != NULL;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_patched_function_goes_through_the_hook),
        cmocka_unit_test(what_cannot_be_moved_is_refused),
    };
    return cmocka_run_group_tests(tests, open_page, NULL);
}

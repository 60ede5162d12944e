/* Prologues into each CPU's planner. What it accepts must stay within the function and stub. */
#include "arch/patch.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

/* Instructions that prologues have, least significant byte first. Some lack their operands. */
static const uint32_t openings[] = {
#if defined FUZZ_aarch64
    0xd503245f, 0xd503233f, 0xa9be7bfd, 0xf81f0ff3, 0xd10043ff, 0x90000009, 0x10000049, 0xd503201f,
    0x14000002, 0x5400004b, 0x34000040, 0x37f80040, 0x94000008, 0x18000040, 0x7100001f, 0xd65f03c0,
#elif defined FUZZ_ppc64le
    0x3c4c0001, 0x38428000, 0x3c401000, 0x7c0802a6, 0xfbe1fff8, 0xf821ffd1, 0x2c030000, 0xe9220000,
    0x7c691b78, 0x48000008, 0x41800008, 0x48000009, 0x06100000, 0x60000000, 0x39200007, 0x4e800020,
#else
    0xfa1e0ff3, 0x55,   0x5741, 0xe58948, 0x18ec8348, 0x058d48, 0x3d83, 0x90f3,
    0x04eb,     0x047e, 0x8e0f, 0xff85,   0x04e2,     0xe8,     0xc031, 0xc3,
#endif
};

static GBytes *take_code(void)
{
    GByteArray *code = g_byte_array_new();
    for (int left = take_byte() % 16; left > 0; left--) {
        uint32_t word = TAKE_FROM(openings), change = take_byte();
        if (change % 4 == 0)
            word = change % 8 ? word ^ UINT32_C(1) << change / 8 : take_bits(sizeof word);
        size_t length = sizeof word;
#ifdef FUZZ_x86_64
        length = (g_bit_storage(word) + 7) / 8;
#endif
        g_byte_array_append(code, (uint8_t *)&word, length);
    }
    g_autoptr(GBytes) roomy = g_byte_array_free_to_bytes(code);
    return g_bytes_new(g_bytes_get_data(roomy, NULL), g_bytes_get_size(roomy));
}

#if defined FUZZ_ppc64le && !defined __powerpc64__
void call_hook(void)
{
}
#endif

void fuzz_one(void)
{
    static bool is_open;
    g_assert(is_open || !patch_decoder_open());
    is_open = true;

    g_autofree uint8_t *stub = g_malloc(PATCH_STUB_BYTES);
    g_autoptr(GBytes) code = take_code();
    struct machine_function function = {.argument_count = take_byte() % 9};
    function.code = g_bytes_get_data(code, &function.size) ?: "";
    int64_t distance = (int32_t)take_bits(sizeof(int32_t)) >> take_byte() % 32;
    function.address = (uint8_t *)((uintptr_t)stub + distance * 4);

    struct entry_patch patch;
    if (!patch_plan(&function, (struct diversion){.hook = fuzz_one, .gate = take_byte() % 3}, stub,
                    &patch)) {
        g_assert(patch.offset > 0 && patch.length <= PATCH_MAX_BYTES);
        g_assert(patch.offset + patch.length <= patch.moved && patch.moved <= function.size);
        g_assert((uint8_t *)patch.original > stub &&
                 (uint8_t *)patch.original < stub + PATCH_STUB_BYTES);
        g_assert(!patch_function_reaches(&function, function.address + patch.offset,
                                         function.address + patch.moved));
    }
    g_autoptr(GBytes) properties = take_rest();
    patch_code_protection(g_bytes_get_data(properties, NULL), g_bytes_get_size(properties));
}

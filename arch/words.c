#include "arch/words.h"

/* The instructions are simple enough to need no decoder. */
const char *patch_decoder_open(void)
{
    return NULL;
}

void patch_decoder_close(void)
{
}

bool patch_function_reaches(const struct machine_function *function, const uint8_t *first,
                            const uint8_t *end)
{
    for (size_t offset = 0; offset < function->size; offset += WORD_BYTES) {
        uintptr_t target =
            branch_target(word_at(function, offset), (uintptr_t)function->address + offset);
        if (target >= (uintptr_t)first && target < (uintptr_t)end)
            return true;
    }
    return false;
}

const char *plan_branch(const struct machine_function *function, size_t offset, uint32_t branch,
                        struct entry_patch *patch)
{
    patch->offset = offset;
    patch->length = WORD_BYTES;
    patch->moved = offset + WORD_BYTES;
    memcpy(patch->bytes, &branch, WORD_BYTES);
    if (!branch)
        return "its stub is out of reach";
    if (patch_function_reaches(function, function->address + offset,
                               function->address + patch->moved))
        return "it branches back into its first instructions";
    return NULL;
}

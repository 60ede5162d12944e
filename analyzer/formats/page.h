/* Self-contained HTML pages: the bundled libraries, our styles, some data and a script. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/*
 * Defines `name` as the text of some files, one after the other:
 * PAGE_EMBED(script, PAGE_FILE("analyzer/formats/page/a.js")
 * PAGE_FILE("analyzer/formats/page/b.js"));
 */
#define PAGE_FILE(path) ".incbin \"" path "\"\n.byte 10\n"
#define PAGE_EMBED(name, files)                                                                    \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" files        \
            ".byte 0\n.popsection");                                                               \
    extern const char(name)[]

/*
 * The script runs after page/common.js and page/flame.js, gets the data from pageData(), and fills
 * the body.
 */
void page_write(FILE *out, const char *title, const json_t *data, const char *script);

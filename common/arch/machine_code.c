#include "common/arch/machine_code.h"

#include <elf.h>
#include <string.h>

/* lea register, [rip + offset] */
static uint64_t x86_64_constant_at(const char *code, size_t size, uint64_t address)
{
    enum { OPCODE_SIZE = 3, LEA_SIZE = 7 };
    int32_t offset;

    if (size < LEA_SIZE || (code[0] & 0xfb) != 0x48 || (code[1] & 0xff) != 0x8d ||
        (code[2] & 0xc7) != 5)
        return 0;
    memcpy(&offset, code + OPCODE_SIZE, sizeof offset);
    return address + LEA_SIZE + (uint64_t)(int64_t)offset;
}

static uint32_t aarch64_instruction(const char *code)
{
    uint32_t instruction;

    memcpy(&instruction, code, sizeof instruction);
    return instruction;
}

/* adrp register, page; and a few instructions later, add other, register, offset */
static uint64_t aarch64_constant_at(const char *code, size_t size, uint64_t address)
{
    enum { WIDTH = 4, REACH = 16 * WIDTH, PAGE_BITS = 12, REGISTER = 31, SIGN = 1 << 20 };
    const uint32_t adrp_mask = 0x9f000000, adrp = 0x90000000;
    const uint32_t add_mask = 0xffc00000, add = 0x91000000;
    uint32_t first = size >= WIDTH && address % WIDTH == 0 ? aarch64_instruction(code) : 0;

    if ((first & adrp_mask) != adrp)
        return 0;

    uint64_t pages = ((first >> 5 & 0x7ffff) << 2 | (first >> 29 & 3)) ^ SIGN;
    uint64_t page = ((address >> PAGE_BITS) + pages - SIGN) << PAGE_BITS;

    for (size_t at = WIDTH; at + WIDTH <= size && at <= REACH; at += WIDTH) {
        uint32_t next = aarch64_instruction(code + at);

        if ((next & add_mask) == add && (next >> 5 & REGISTER) == (first & REGISTER))
            return page + (next >> 10 & 0xfff);
        /* Most instructions name the register that they overwrite in the same place. */
        if ((next & REGISTER) == (first & REGISTER))
            break;
    }
    return 0;
}

uint64_t machine_code_constant_at(unsigned machine, const char *code, size_t size, uint64_t address)
{
    return machine == EM_X86_64    ? x86_64_constant_at(code, size, address)
           : machine == EM_AARCH64 ? aarch64_constant_at(code, size, address)
                                   : 0;
}

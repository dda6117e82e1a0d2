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

uint64_t machine_code_constant_at(unsigned machine, const char *code, size_t size, uint64_t address)
{
    return machine == EM_X86_64 ? x86_64_constant_at(code, size, address) : 0;
}

/* Reading a program's instructions. The program may be from another processor than the reader. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * If the instruction at `code`, which is loaded at `address`, puts the address of a constant into a
 * register, returns that address; otherwise 0. `machine` is ELF's e_machine.
 */
uint64_t machine_code_constant_at(unsigned machine, const char *code, size_t size,
                                  uint64_t address);

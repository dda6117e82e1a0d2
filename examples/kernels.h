/*
 * Two kernels in PTX, so that a plain C compiler can build a CUDA program. Both take
 * (void *data, uint64_t bytes, uint64_t ns) and suit any one-dimensional launch:
 *
 *   bump     adds one to each 32-bit word of the data, then spins for that long
 *   inspect  reads each word, then spins for that long
 *
 * The simulated driver in tests/sim gives them the same meaning.
 */
#pragma once

#define KERNEL_PTX(name, after_load)                                                               \
    ".visible .entry " name "(.param .u64 data, .param .u64 bytes, .param .u64 ns) {\n"            \
    "  .reg .u32 %block, %size, %thread, %blocks, %word;\n"                                        \
    "  .reg .u64 %base, %limit, %at, %step, %address, %now, %end;\n"                               \
    "  .reg .pred %stop;\n"                                                                        \
    "  ld.param.u64 %base, [data]; ld.param.u64 %limit, [bytes]; shr.u64 %limit, %limit, 2;\n"     \
    "  mov.u32 %block, %ctaid.x; mov.u32 %size, %ntid.x;\n"                                        \
    "  mov.u32 %thread, %tid.x; mov.u32 %blocks, %nctaid.x;\n"                                     \
    "  cvt.u64.u32 %at, %thread; mad.wide.u32 %at, %block, %size, %at;\n"                          \
    "  mul.wide.u32 %step, %blocks, %size;\n"                                                      \
    "NEXT:\n"                                                                                      \
    "  setp.ge.u64 %stop, %at, %limit; @%stop bra TIME;\n"                                         \
    "  mad.lo.u64 %address, %at, 4, %base; ld.volatile.u32 %word, [%address];\n" after_load        \
    "  add.u64 %at, %at, %step; bra NEXT;\n"                                                       \
    "TIME:\n"                                                                                      \
    "  ld.param.u64 %end, [ns]; mov.u64 %now, %globaltimer; add.u64 %end, %end, %now;\n"           \
    "SPIN:\n"                                                                                      \
    "  mov.u64 %now, %globaltimer; setp.ge.u64 %stop, %now, %end; @!%stop bra SPIN;\n"             \
    "  ret;\n"                                                                                     \
    "}\n"

#define BUMP_PTX KERNEL_PTX("bump", "  add.u32 %word, %word, 1; st.u32 [%address], %word;\n")
#define INSPECT_PTX KERNEL_PTX("inspect", "")
#define KERNELS_PTX ".version 7.0\n.target sm_50\n.address_size 64\n" BUMP_PTX INSPECT_PTX

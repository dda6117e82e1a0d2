/* Finds the CPython that is in the process, if any, without linking it. Any thread. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Before the functions of python.h, which do nothing until then. It may be repeated. */
void python_attach(void);

/*
 * That takes the loader's lock, so it is tried again only once an interpreter has been opened. The
 * first of these is shown each library that starts late.
 */
void python_attach_expect(const struct dl_phdr_info *module);
void python_attach_if_expected(void);

/* For before the trace is open: it writes no note, and says whether the frames can be read. */
bool python_attach_quietly(void);

/* If the calling thread runs Python, has this called before its next bytecode. It must return 0. */
void python_call_soon(int (*function)(void *unused));

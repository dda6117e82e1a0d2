/* The version of Linux, which decides what is safe to ask of it. */
#pragma once

#define KERNEL_RELEASE(major, minor) ((major)*1000L + (minor))

/* 0 if it is not known. */
long kernel_version(void);

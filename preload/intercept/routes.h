/*
 * The ways by which a program comes to hold a driver function: linking, dlsym and
 * cuGetProcAddress. Linking reaches the exported stubs by itself; this covers the other two.
 */
#pragma once

/* The dlsym below ours, called on our behalf. Any thread, even before constructors have run. */
void *routes_real_dlsym(void *handle, const char *name);

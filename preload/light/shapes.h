/* Names a launch by asking the driver, once for each kernel and shape. Any thread, inside a hook.
 */
#pragma once

#include "preload/light/work.h"

/* Before the launch: sets the work's variant and family. Returns the key for shapes_define. */
uint64_t shapes_classify(struct light_work *work, const struct light_launch *launch);

/* After it has succeeded: sets the shape and name. Returns whether the kernel is a new one. */
bool shapes_define(struct light_work *work, const struct light_launch *launch, uint64_t key);

/* Code has been unloaded, so a handle may come to mean another kernel. */
void shapes_forget(void);

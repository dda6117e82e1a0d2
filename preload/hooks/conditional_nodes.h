/* What it takes to match the work in a graph's conditional nodes with its launch. Inside a hook. */
#pragma once

#include "collector/recording/thread.h"
#include "preload/driver/call.h"

void conditional_nodes_before_launch(CUgraphExec executable, CUstream stream,
                                     const struct origin *origin);

/* The program has given the driver a function to run on the host. */
void conditional_nodes_note_host_function(void);

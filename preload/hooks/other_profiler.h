/* Handing CUPTI over to a profiler inside the program, such as PyTorch's. Any thread. */
#pragma once

/* Before a graph is instantiated or launched. From then on cuprof never calls cuptiFinalize. */
void other_profiler_note_graph(void);

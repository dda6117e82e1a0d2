/* A process whose first thread calls pthread_exit ends with its last thread, cuprof's aside. */
#pragma once

/* From the first thread, as the library loads. */
void last_thread_prepare(void);

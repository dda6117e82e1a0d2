/* Gives long-idle blocks back while the program is not freeing anything itself. */
#pragma once

void reaper_start(void);
void reaper_stop(void);

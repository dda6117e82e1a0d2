/*
 * A DataLoader's spawned worker runs the script's top level again, which often asks whether there
 * is a GPU. So may the server that forks workers. That leaves a trace, but is no part of the run.
 */
#pragma once

#include "report/input/sources.h"

/* Takes those traces off the list, unless nothing else is on it. */
void idle_workers_drop(struct sources *sources);

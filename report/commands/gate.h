/* `cuprof report --fail-on`. */
#pragma once

#include "report/commands/gate_facts.h"

typedef VEC(const char *) failure_list;

struct gate {
    uint64_t named; /* a set of rules, each of which must be judged */
    bool has_any;   /* and all others that the run's level and hardware offer */
    struct gate_facts facts;
    failure_list of_job, of_processes;
};

/* Adds a list of names, which it takes apart. An unknown one is a usage error. */
void gate_parse_rules(struct gate *gate, char *list);

/* Call it before the report is shown, and the two share one reading of the traces. */
void gate_attach(struct gate *gate, struct run *run);

/* Says what fired, could not be judged or was left out. Returns the exit status. */
int gate_check(struct gate *gate);

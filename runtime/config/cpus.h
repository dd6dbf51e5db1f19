/* The CPUs that this thread may use, and lists of CPUs such as "0-3,8". The list "on" stands for
 * those that the calling thread's affinity allows. */
#ifndef RUNTIME_CONFIG_CPUS_H
#define RUNTIME_CONFIG_CPUS_H

/* One more than the highest CPU number on this machine. */
unsigned cpus_present(void);

/* How many CPUs the list names; 0 if it is malformed or names one that is not present. */
unsigned cpus_list_len(const char *list);

/* The CPU at an index of the list, which repeats without end; -1 if its length is 0. */
int cpus_list_at(const char *list, unsigned index);

#endif

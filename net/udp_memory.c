#include "net/udp_memory.h"

atomic_size_t udp_memory_used;

#include "net/udp/udp_memory.h"

atomic_size_t udp_memory_used;

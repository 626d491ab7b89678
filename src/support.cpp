#include "twill/support/memory.ipp"
#include "twill/support/thread_pool.ipp"

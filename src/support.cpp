#include "twill/support/memory.ipp"

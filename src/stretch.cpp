#include "twill/vm/jit/stretch/stretch.ipp"

#include "twill/builtins/front_end.ipp"
#include "twill/builtins/registry.ipp"

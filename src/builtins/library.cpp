#include "twill/builtins/library.ipp"

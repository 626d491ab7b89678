#include "twill/builtins/standard_library.ipp"

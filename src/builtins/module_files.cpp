#include "twill/builtins/module_files.ipp"

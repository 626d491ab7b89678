#include "twill/builtins/byte_scans.ipp"

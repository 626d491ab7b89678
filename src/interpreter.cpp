#include "twill/vm/interpreter.ipp"

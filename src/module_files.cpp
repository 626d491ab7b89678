#include "twill/module/assembler.ipp"
#include "twill/module/disassembler.ipp"
#include "twill/module/verifier.ipp"

#include "twill/builtins/tasks.ipp"
#include "twill/builtins/isolates.ipp"
#include "twill/builtins/parcels/pack.ipp"
#include "twill/builtins/parcels/unpack.ipp"

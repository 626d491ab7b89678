// What the kernels do outside their vector loops: choosing, blocking and sharing among threads.
#include "twill/kernels/copy.ipp"
#include "twill/kernels/dispatch.ipp"

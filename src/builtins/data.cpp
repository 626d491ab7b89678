#include "twill/builtins/boosting.ipp"
#include "twill/builtins/random.ipp"
#include "twill/builtins/random_stream.ipp"
